"""The manual is true: its examples run, its links lead somewhere, and it leaves nothing out."""

import importlib.util
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from docs import reference
from segmentd.core.outputs.catalogue import OUTPUTS
from segmentd.core.picture import Picture
from segmentd.core.pipeline import segment
from segmentd.core.registry import METHODS, Config
from segmentd.worker.settings import Settings
from tests.samples import CAT, PHOTOS, opened, run, saved
from tests.servers import ROOT, require

PAGES = {path.stem: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
# Each page that has examples for a server, with some of the files that they must leave.
RESULTS = {
    "README": ["overlay.png"],
    "tasks": ["cutout.png", "mask.png", "pieces/cat.coco.json", "report.csv", "results.zip"],
    "api": ["labels.png"],
    "command-line": ["results/cat.mean.png", "results/coffee.labels.png", "cat.cutout.png"],
    "random-walker": ["overlay.png"],
    "road": ["mask.png"],
}


def blocks(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", PAGES[page].read_text(), re.M | re.S)


def examples(page):
    return [each for each in blocks(page) if re.search("localhost:8000|segmentd run", each[1])]


@pytest.fixture
def folder(tmp_path):
    """The files that the examples speak of."""
    files = dict.fromkeys(["photo.jpg", "cat.jpg"], saved(CAT, "JPEG"))
    for name, rgb in ("cat", CAT), ("coffee", PHOTOS["coffee"]):
        files[f"photos/{name}.jpg"] = saved(rgb, "JPEG")
        files[f"truths/{name}.png"] = saved(run(rgb, "hierarchical").labels.astype(np.uint8))
    for name, content in (files | {"theirs.png": files["truths/cat.png"]}).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
    return tmp_path


@pytest.mark.parametrize("page", RESULTS)
def test_the_examples_run(page, server, folder):
    require("curl"), require("jq")
    address = f"localhost:{server.port}"
    search_path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    env = os.environ | {"PATH": search_path, "SEGMENTD_URL": address}
    strict = 'set -eo pipefail; curl() { command curl --fail-with-body "$@"; }\n'

    for language, text in examples(page):
        command = ["bash", "-c", strict + text] if language == "sh" else ["python", "-c", text]
        command[-1] = command[-1].replace("localhost:8000", address)
        done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
        assert done.returncode == 0, f"{text}\n{done.stdout}\n{done.stderr}"

    for name in RESULTS[page]:
        content = (folder / name).read_bytes()
        assert np.ptp(opened(content)) if name.endswith(".png") else content


def test_no_page_has_examples_that_are_not_run():
    assert {page for page in PAGES if examples(page)} == RESULTS.keys()


def test_the_new_method_works():
    ((_, text),) = blocks("architecture")
    exec(text, module := {})
    method = module["METHOD"]

    result = segment(Picture(CAT), Config(method, method.params(levels=2)))

    assert np.mean(result.labels == (CAT @ [0.299, 0.587, 0.114] >= 127.5)) > 0.999


@pytest.mark.parametrize("page", PAGES)
def test_commands_name_real_targets_and_modules(page):
    text, makefile = PAGES[page].read_text(), (ROOT / "Makefile").read_text()
    for target in re.findall(r"(?:^|`)make (\w+)", text, re.M):
        assert f"\n{target}:" in makefile
    modules = re.findall(r"python -m ([\w.]+)", text)
    modules += [f"training.{name}" for name in re.findall(r"MODEL=(\w+)", text)]
    modules += [f"benchmarks.{name}" for name in re.findall(r"--only ([a-z]+)['`]", text)]
    assert [name for name in modules if not importlib.util.find_spec(name)] == []


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    path = PAGES[page]
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", path.read_text()):
        target = path.parent / file if file else path
        assert target.exists(), file
        titles = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]


def test_the_reference_is_current():
    assert PAGES["reference"].read_text() == reference.page(), "run `make docs`"


def test_every_setting_output_method_and_page_is_listed():
    def missing(page, names):
        return [name for name in names if name not in PAGES[page].read_text()]

    assert missing("deployment", (f"`{name.upper()}`" for name in Settings.model_fields)) == []
    assert missing("api", (f"`{name}`" for name in OUTPUTS)) == []
    assert missing("choosing", (f"`{name}`" for name in METHODS)) == []
    assert missing("README", (f"docs/{page}.md" for page in PAGES if page != "README")) == []
