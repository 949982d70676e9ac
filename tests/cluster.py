"""Each role as a process of its own, with nothing to restart it, as on several machines."""

import json
import re
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import httpx
import psutil
from redis import Redis, RedisError

from segmentd.worker.supervisor import redis_command
from tests.servers import (
    COMPILE_SECONDS,
    SEGMENTD,
    answers,
    environment,
    free_port,
    is_alive,
    require,
    until,
)


class Role(psutil.Popen):
    @property
    def log(self):
        return (self.folder / "log").read_text()

    def horse(self):
        return until(lambda: [child for child in self.children() if is_alive(child)])[0]


class Cluster:
    def __init__(self, folder, **settings):
        self.folder, self.roles, self.variables = folder, [], {}
        self._sockets = tempfile.TemporaryDirectory()  # A socket's path must be short.
        self._address = Path(self._sockets.name, "redis.sock")
        self.settings = {"redis_url": f"unix://{self._address}", "threads": 1, **settings}
        self.redis = Redis.from_url(self.settings["redis_url"])
        self.start_redis()

    def launch(self, *command, **settings):
        """In a new folder, which is also its data folder."""
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        env = environment(**self.settings | settings, data_dir=folder)
        env = {name: value for name, value in env.items() if not name.startswith("AWS_")}
        with (folder / "log").open("w") as log:
            role = Role(
                list(map(str, command)),
                env=env | self.variables,
                cwd=folder,
                stdout=log,
                stderr=subprocess.STDOUT,
            )
        role.folder = folder
        self.roles.append(role)
        return role

    def start_redis(self):
        def answers_ping():
            with suppress(RedisError):
                return self.redis.ping()

        self.redis_server = self.launch(*redis_command(self.folder, self._address))
        until(answers_ping)

    def start_s3(self):
        """SeaweedFS on loopback, with one bucket and one pair of credentials."""
        key, secret, port = "test-access-key", "test-secret-key", free_port()
        credentials = [{"accessKey": key, "secretKey": secret}]
        identity = {"name": "test", "credentials": credentials, "actions": ["Admin"]}
        (self.folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        ports = {f"{part}.port": free_port() for part in ("master", "volume", "filer")}
        ports |= {f"{part}.port.grpc": free_port() for part in ("master", "volume", "filer", "s3")}
        options = ports | {
            "dir": ".",
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "master.telemetry": "false",
            "master.volumeSizeLimitMB": 64,
            "volume.max": 20,
            "volume.minFreeSpace": 0,
            "filer.localSocket": Path(self._sockets.name, "filer.sock"),
            "s3": "true",
            "s3.port": port,
            "s3.port.iceberg": 0,
            "s3.localSocket": Path(self._sockets.name, "s3.sock"),
            "s3.config": self.folder / "s3.json",
        }
        flags = (f"-{name}={value}" for name, value in options.items())
        self.s3_server = self.launch(require("weed"), "server", *flags)
        endpoint = f"http://127.0.0.1:{port}"
        until(lambda: answers(httpx.Client(base_url=endpoint), "/healthz"), 120)
        signed = ["--aws-sigv4", "aws:amz:us-east-1:s3", "--user", f"{key}:{secret}"]
        signed += ["--header", "x-amz-content-sha256: UNSIGNED-PAYLOAD"]
        command = [require("curl"), "-sSf", "-X", "PUT", *signed, f"{endpoint}/segments"]
        subprocess.run(command, check=True)
        self.settings["store_url"] = "s3://segments/under/a/prefix"
        self.variables = {
            "AWS_ACCESS_KEY_ID": key,
            "AWS_SECRET_ACCESS_KEY": secret,
            "AWS_ENDPOINT": endpoint,
            "AWS_REGION": "us-east-1",
            "AWS_ALLOW_HTTP": "true",
        }

    def api(self, **settings):
        role = self.launch(SEGMENTD, "api", "--port", 0, **settings)
        url = until(lambda: re.search(r"Listening on (http://[\d.:]+)", role.log), 60)[1]
        role.client = httpx.Client(base_url=url, timeout=COMPILE_SECONDS)
        return role

    def worker(self, lane):
        return self.launch(SEGMENTD, "worker", "--lane", lane)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for role in self.roles:
            if role.poll() is None:
                role.kill()
                role.wait()
        self._sockets.cleanup()


def await_ready(client):
    until(lambda: answers(client, "/readyz"), COMPILE_SECONDS)
