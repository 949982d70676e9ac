import pytest
from playwright.sync_api import sync_playwright

from tests.servers import require


@pytest.fixture(scope="module")
def browser():
    program = require("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)
