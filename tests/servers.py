"""Real segmentd processes, on a real Redis."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families
from redis import Redis

ROOT = Path(__file__).parent.parent
SEGMENTD = str(Path(sys.executable).with_name("segmentd"))
COMPILE_SECONDS = 1800  # A first start, on a busy machine.


def until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the wait ran out"
        time.sleep(0.02)
    return result


def environment(**settings):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("SEGMENTD_")}
    return inherited | {f"SEGMENTD_{k.upper()}": str(v) for k, v in settings.items()}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def answers(client, path):
    with suppress(httpx.TransportError):
        return client.get(path).status_code == 200
    return False


class Server:
    def __init__(
        self, folder, *arguments, program=SEGMENTD, search_path=None, wrapper=(), **settings
    ):
        self.data_dir = folder / "data"
        self._log = Path(tempfile.mkstemp(".log", dir=folder)[1])
        env = environment(**settings) | ({"PATH": search_path} if search_path else {})
        with self._log.open("w") as log:
            self.process = psutil.Popen(
                [
                    *wrapper,
                    program,
                    "serve",
                    "--port",
                    "0",
                    "--data-dir",
                    self.data_dir,
                    *arguments,
                ],
                env=env,
                cwd=folder,
                stdout=log,
                stderr=subprocess.STDOUT,
            )
        until(lambda: "Starting on" in self.log or self.process.poll() is not None)
        assert self.process.poll() is None, self.log
        self.port = int(re.search(r"Starting on \S+:(\d+)", self.log)[1])
        self.client = httpx.Client(
            base_url=f"http://127.0.0.1:{self.port}", timeout=COMPILE_SECONDS
        )

    @property
    def log(self):
        return self._log.read_text()

    def ready(self):
        until(lambda: answers(self.client, "/readyz"), COMPILE_SECONDS)
        return self

    def child(self, word):
        """The process that has `word` in its command line."""
        return next(
            p for p in self.process.children() if is_alive(p) and word in " ".join(p.cmdline())
        )

    def horse(self, lane):
        return until(lambda: [p for p in self.child(lane).children() if is_alive(p)])[0]

    def redis(self):
        return Redis.from_url(self.child("bulk").environ()["SEGMENTD_REDIS_URL"])

    def stop(self):
        if self.process.poll() is None:
            self.process.send_signal(signal.SIGINT)
            self.process.wait(40)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()


@contextmanager
def suspended(process):
    """A suspended horse keeps its next job running for as long as a test needs, at no cost."""
    process.suspend()
    try:
        yield process
    finally:
        with suppress(psutil.NoSuchProcess):
            process.resume()


def until_idle(horse):
    """A horse loads its kernels while it has no job."""
    until(lambda: horse.cpu_percent(0.5) == 0 and horse.status() == "sleeping", 300)


def status_of(client, response):
    return client.get(response.headers["location"]).json()["status"]


def log_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def figures(client):
    """From a metric's name, with its label values in the order of their names, to its value."""
    families = text_string_to_metric_families(client.get("/metrics").raise_for_status().text)
    return {
        " ".join([name, *(labels[key] for key in sorted(labels))]): value
        for family in families
        for name, labels, value, *_ in family.samples
    }


def require(program):
    """The path of a program that CI installs, and that other machines may lack."""
    if (path := shutil.which(program)) is None:
        assert not os.environ.get("CI"), f"CI must have {program}"
        pytest.skip(f"{program} is not on PATH")
    return path
