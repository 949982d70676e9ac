from pathlib import Path

import pytest
from hypothesis import settings

from tests.servers import Server

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--data", type=Path, help="folder of the public sets in docs/benchmarks.md")


@pytest.fixture
def data(request):
    if (folder := request.config.getoption("--data")) is None:
        pytest.skip("needs --data, a folder of public sets")
    return folder


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server")) as running:
        yield running.ready()


@pytest.fixture
def client(server):
    return server.client


@pytest.fixture
def start(tmp_path):
    """Starts servers of the test's own, with settings as keywords."""
    started = []

    def start(*arguments, folder=tmp_path, **settings):
        started.append(Server(folder, *arguments, **{"interactive_workers": 1, **settings}))
        return started[-1]

    yield start
    for each in started:
        each.stop()
