import os
import subprocess
import sys
import venv
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest
import yaml

from segmentd.core.jit import Loading
from tests.samples import finished, post, submit
from tests.servers import COMPILE_SECONDS, ROOT, answers, environment, free_port, require, until

COMPOSE = (ROOT / "docker-compose.yml").read_text()


def test_compose_accepts_the_file_and_publishes_only_the_api_on_loopback():
    subprocess.run([require("docker-compose"), "config", "--quiet"], cwd=ROOT, check=True)
    services = yaml.safe_load(COMPOSE)["services"]
    published = {name: each["ports"] for name, each in services.items() if "ports" in each}
    assert published == {"api": ["127.0.0.1:8000:8000"]}


def test_the_compose_commands_and_health_checks_work_as_plain_processes(tmp_path):
    require("redis-server")
    port, text = free_port(), COMPOSE
    for inside, here in {
        "${SEGMENTD_API_KEYS:-}": '""',
        "${SEGMENTD_CORS_ORIGINS:-}": '""',
        "//redis:": "//127.0.0.1:",
        "0.0.0.0": "127.0.0.1",
        "6379": free_port(),
        "8000": port,
        "/data": tmp_path,
        "/var/lib/segmentd": tmp_path,
        "/var/cache/segmentd": Loading.cache_dir,
    }.items():
        text = text.replace(inside, str(here))
    services = yaml.safe_load(text)["services"]
    services["redis"]["command"] += ["--bind", "127.0.0.1"]
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}

    def launch(name, command):
        env = environment() | path | services[name].get("environment", {})
        return subprocess.Popen(command, env=env, cwd=tmp_path, stdout=subprocess.DEVNULL)

    def is_healthy(name):
        return launch(name, services[name]["healthcheck"]["test"][1:]).wait() == 0

    with ExitStack() as stack:
        for name in "redis", "worker-interactive", "worker-bulk", "api":
            assert not is_healthy(name)
            process = stack.enter_context(launch(name, services[name]["command"]))
            stack.callback(process.terminate)
            until(lambda name=name: is_healthy(name), COMPILE_SECONDS)
        client = httpx.Client(base_url=f"http://127.0.0.1:{port}", headers={"host": "api:8000"})
        client.timeout = 120
        assert post(client, "slic", output="overlay.png").status_code == 200
        assert finished(client, submit(client, method="kmeans"))["status"] == "succeeded"
        assert answers(client, "/readyz")


@pytest.mark.skipif(not os.environ.get("CI"), reason="installs every dependency; set CI=true")
def test_a_wheel_serves_from_any_folder_with_only_its_own_dependencies(start, tmp_path):
    venv.create(tmp_path / "venv", with_pip=True)
    pip = [tmp_path / "venv/bin/pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT], check=True)
    (wheel,) = tmp_path.glob("segmentd-*.whl")
    subprocess.run([*pip, "install", "--constraint", ROOT / "constraints.txt", wheel], check=True)
    (tmp_path / "segmentd").mkdir()
    (tmp_path / "segmentd/__init__.py").write_text("raise SystemExit('the wrong package')")

    client = start(program=tmp_path / "venv/bin/segmentd").ready().client

    assert post(client, "slic").status_code == 200
    assert client.get("/swagger/swagger-ui.css").status_code == 200
