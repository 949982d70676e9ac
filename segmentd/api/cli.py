"""The `segmentd` command. Each role imports only what it runs, which keeps starts short."""

import ipaddress
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click
from pydantic import ValidationError

from segmentd.api.client.command import run
from segmentd.worker.processes import start_logging
from segmentd.worker.settings import LANES, Lane, Settings, SetupError

_host = click.option("--host", help="Address to listen on.  [default: 127.0.0.1]")
_port = click.option("--port", type=click.IntRange(0, 65535), help="[default: 8000]")
_no_auth = click.option(
    "--no-auth", is_flag=True, help="Allow an address beyond loopback without SEGMENTD_API_KEYS."
)


@click.group()
@click.version_option(package_name="segmentd")
def main() -> None:
    """An image-segmentation web service. Further settings are SEGMENTD_* variables."""
    start_logging()


main.add_command(run)


@main.command()
@_host
@_port
@click.option(
    "--data-dir", type=click.Path(path_type=Path), help="Where jobs and results are kept."
)
@_no_auth
def serve(no_auth: bool, **options: Any) -> None:
    """Run the API, the workers and Redis on this machine."""
    from segmentd.worker import supervisor

    with _settings(options) as settings, _listen(settings, no_auth) as listener:
        supervisor.serve(settings, listener, _url(listener))


@main.command()
@_host
@_port
@_no_auth
@click.option("--listener", "descriptor", type=int, hidden=True)
def api(no_auth: bool, descriptor: int | None, **options: Any) -> None:
    """Run the API alone, on SEGMENTD_REDIS_URL and SEGMENTD_STORE_URL."""
    with _settings(options) as settings:
        listener = socket.socket(fileno=descriptor) if descriptor else _listen(settings, no_auth)
        from segmentd.api import app

        application = app.create_app(settings)
        if not descriptor:
            click.echo(f"Listening on {_url(listener)}", err=True)
        app.run(application, listener, settings)


@main.command()
@click.option("--lane", type=click.Choice(LANES), default="interactive", show_default=True)
@click.option(
    "--check", is_flag=True, help="Only test that this host has a live worker on the lane."
)
def worker(lane: Lane, check: bool) -> None:
    """Run one worker, on SEGMENTD_REDIS_URL and SEGMENTD_STORE_URL. Each lane needs one."""
    from segmentd.worker.warm import check_alive, work

    with _settings({}) as settings:
        (check_alive if check else work)(settings, lane)


@contextmanager
def _settings(options: dict[str, Any]) -> Iterator[Settings]:
    try:
        settings = Settings(**{name: value for name, value in options.items() if value is not None})
    except ValidationError as error:
        first = error.errors()[0]
        raise click.ClickException(
            f"SEGMENTD_{first['loc'][0]}".upper() + f": {first['msg']}."
        ) from None
    try:
        yield settings
    except SetupError as error:
        raise click.ClickException(str(error)) from None


def _listen(settings: Settings, no_auth: bool) -> socket.socket:
    host, port = settings.host, settings.port
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, *_, address = min(found, key=lambda entry: entry[0])  # IPv4 first.
        if not (ipaddress.ip_address(address[0]).is_loopback or settings.api_keys or no_auth):
            raise SetupError(
                f"{host} is reachable from other machines. Set SEGMENTD_API_KEYS, or pass "
                "--no-auth to let anyone use this server."
            )
        return socket.create_server(address, family=family, backlog=2048)
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (while")[0]
        raise SetupError(
            f"cannot listen on {host} port {port}: {cause}. Choose another with --port or --host."
        ) from error


def _url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://{f'[{host}]' if ':' in host else host}:{port}"
