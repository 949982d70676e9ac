import re
import subprocess

from segmentd.core.outputs.catalogue import OUTPUTS
from segmentd.worker.settings import Settings
from tests.samples import CAT, opened, saved
from tests.servers import ROOT, require


def test_the_readmes_request_returns_a_picture(server, tmp_path):
    require("curl")
    (command,) = re.findall(r"^curl .*", (ROOT / "README.md").read_text(), re.MULTILINE)
    (tmp_path / "photo.jpg").write_bytes(saved(CAT, "JPEG"))

    subprocess.run(command.replace("8000", str(server.port)), shell=True, cwd=tmp_path, check=True)

    assert opened((tmp_path / "overlay.png").read_bytes()).shape == CAT.shape


def test_every_setting_and_output_is_documented():
    deployment, api = ((ROOT / f"docs/{page}.md").read_text() for page in ("deployment", "api"))
    assert [name for name in Settings.model_fields if f"`{name.upper()}`" not in deployment] == []
    assert [name for name in OUTPUTS if f"`{name}`" not in api] == []
