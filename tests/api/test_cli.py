import subprocess

import pytest

from tests.servers import SEGMENTD, environment


def error_line(*arguments, **settings):
    command = [SEGMENTD, *map(str, arguments)]
    done = subprocess.run(
        command, env=environment(**settings), capture_output=True, text=True, timeout=30
    )
    assert done.returncode == 1
    (line,) = (done.stdout + done.stderr).splitlines()
    return line


def test_a_taken_port(server, tmp_path):
    line = error_line("serve", "--port", server.port, "--data-dir", tmp_path)
    assert f"port {server.port}: Address already in use" in line


def test_a_second_server_on_one_folder(server):
    assert "already using" in error_line("serve", "--port", 0, "--data-dir", server.data_dir)
    assert server.client.get("/readyz").status_code == 200


def test_an_unwritable_folder(tmp_path):
    blocked = tmp_path / "file" / "data"  # Even root cannot make a folder in a file.
    blocked.parent.touch()
    assert str(blocked) in error_line("serve", "--port", 0, "--data-dir", blocked)
    assert "CACHE_DIR" in error_line("serve", port=0, data_dir=tmp_path, cache_dir=blocked)


@pytest.mark.parametrize("command", ["serve", "api"])
def test_an_open_address_needs_keys_or_consent(command, tmp_path):
    assert "--no-auth" in error_line(command, "--host", "0.0.0.0", port=0, data_dir=tmp_path)


@pytest.mark.parametrize("command", ["api", "worker"])
def test_a_single_role_needs_redis(command, tmp_path):
    assert "SEGMENTD_REDIS_URL" in error_line(command, port=0, data_dir=tmp_path)


def test_bad_settings(tmp_path):
    assert "SEGMENTD_THREADS" in error_line("serve", threads="many")
    absent = f"unix://{tmp_path}/absent"
    assert "cannot reach" in error_line("serve", port=0, data_dir=tmp_path, redis_url=absent)
