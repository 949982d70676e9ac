"""Servers on loopback, and a client light enough not to be what is measured."""

import http.client
import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from segmentd.worker.supervisor import redis_command

Reply = tuple[http.client.HTTPResponse, bytes]


class Client:
    def __init__(self, port: int) -> None:
        self._connection = http.client.HTTPConnection("127.0.0.1", port, timeout=150)
        self._last_use = time.monotonic()

    def get(self, path: str) -> int:
        self._connection.request("GET", path)
        (response := self._connection.getresponse()).read()
        return response.status

    def post(self, path: str, image: bytes, **fields: object) -> http.client.HTTPResponse:
        return self.exchange("POST", path, form(**fields, image=image))[0]

    def json(self, path: str, image: bytes | None = None, **fields: object) -> Any:
        """A GET, or with an image a POST."""
        method, body = ("GET", None) if image is None else ("POST", form(**fields, image=image))
        return json.loads(self.exchange(method, path, body)[1])

    def exchange(self, method: str, path: str, body: bytes | None) -> Reply:
        response, content = self.attempt(method, path, body)
        assert response.status in (200, 201, 202), content
        return response, content

    def attempt(self, method: str, path: str, body: bytes | None) -> Reply:
        if time.monotonic() - self._last_use > 30:  # The server closes idle connections.
            self._connection.close()
        self._last_use = time.monotonic()
        self._connection.request(
            method, path, body, {"Content-Type": "multipart/form-data; boundary=edge"}
        )
        response = self._connection.getresponse()
        return response, response.read()


def form(**fields: object) -> bytes:
    """Bytes are sent as files, and all else as text."""
    part, parts = b'--edge\r\nContent-Disposition: form-data; name="%s"%s\r\n\r\n%s\r\n', []
    for name, value in fields.items():
        is_file = isinstance(value, bytes)
        content = value if is_file else str(value).encode()
        parts.append(part % (name.encode(), b'; filename="photo"' * is_file, content))
    return b"".join([*parts, b"--edge--\r\n"])


def stage_seconds(response: http.client.HTTPResponse) -> dict[str, float]:
    stages = re.findall(r"(\w+);dur=([\d.]+)", response.getheader("server-timing", ""))
    return {stage: float(duration) / 1e3 for stage, duration in stages}


@contextmanager
def segmentd(**settings: object) -> Iterator[tuple[int, int]]:
    """The port and the process id of a `segmentd serve`."""
    port, env = _free_port(), {f"SEGMENTD_{k.upper()}": str(v) for k, v in settings.items()}
    # `serve` would restart a role that cannot be imported for ever, and the wait would go on too.
    subprocess.run([sys.executable, "-c", "import segmentd.api.app"], check=True)
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        pid = _start(
            stack,
            env,
            sys.executable,
            "-m",
            "segmentd",
            "serve",
            "--port",
            port,
            "--data-dir",
            folder,
        )
        _await(port, "/readyz")
        _await_idle(pid)
        yield port, pid


@contextmanager
def textbook() -> Iterator[int]:
    port = _free_port()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        env = {"REDIS_URL": f"unix://{folder}/socket", "OPENBLAS_NUM_THREADS": "1"}
        _start(stack, env, *redis_command(folder, folder / "socket"), "--appendonly", "no")
        for _ in range(os.cpu_count() or 1):
            _start(stack, env, sys.executable, "-m", "benchmarks.textbook")
        _start(
            stack, env, sys.executable, "-m", "uvicorn", "benchmarks.textbook:app", "--port", port
        )
        _await(port, "/docs")
        yield port


def _start(stack: ExitStack, env: dict[str, str], *command: object) -> int:
    quiet = subprocess.DEVNULL
    process = subprocess.Popen(
        list(map(str, command)), env=os.environ | env, stdout=quiet, stderr=quiet
    )
    stack.callback(process.wait)
    stack.callback(process.kill if "benchmarks.textbook" in command else process.terminate)
    return process.pid


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def _await_idle(pid: int) -> None:
    """The workers load their kernels once they are ready."""
    horses = [
        p for p in psutil.Process(pid).children(True) if "segmentd.worker.horse" in p.cmdline()
    ]
    while any(horse.cpu_percent(0.3) for horse in horses):
        pass


def _await(port: int, path: str) -> None:
    for _ in range(18_000):  # A first start compiles for minutes.
        with suppress(OSError):
            if Client(port).get(path) == 200:
                return
        time.sleep(0.1)
    raise TimeoutError(f"{path} did not answer")
