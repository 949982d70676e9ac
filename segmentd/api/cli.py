"""The `segmentd` command. Each role imports only what it runs, which keeps starts short."""

import socket
from pathlib import Path
from typing import Any

import click

from segmentd.api.client.command import run
from segmentd.worker.lane_names import LANES, Lane
from segmentd.worker.processes import start_logging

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
    from segmentd.api.startup import checked_settings, listen, url_of
    from segmentd.worker import supervisor

    with checked_settings(options) as settings, listen(settings, no_auth) as listener:
        supervisor.serve(settings, listener, url_of(listener))


@main.command()
@_host
@_port
@_no_auth
@click.option("--listener", "descriptor", type=int, hidden=True)
def api(no_auth: bool, descriptor: int | None, **options: Any) -> None:
    """Run the API alone, on SEGMENTD_REDIS_URL and SEGMENTD_STORE_URL."""
    from segmentd.api.startup import checked_settings, listen, url_of

    with checked_settings(options) as settings:
        listener = socket.socket(fileno=descriptor) if descriptor else listen(settings, no_auth)
        from segmentd.api import app

        application = app.create_app(settings)
        if not descriptor:
            click.echo(f"Listening on {url_of(listener)}", err=True)
        app.run(application, listener, settings)


@main.command()
@click.option("--lane", type=click.Choice(LANES), default="interactive", show_default=True)
@click.option(
    "--check", is_flag=True, help="Only test that this host has a live worker on the lane."
)
def worker(lane: Lane, check: bool) -> None:
    """Run one worker, on SEGMENTD_REDIS_URL and SEGMENTD_STORE_URL. Each lane needs one."""
    from segmentd.api.startup import checked_settings
    from segmentd.worker.warm import check_alive, work

    with checked_settings({}) as settings:
        (check_alive if check else work)(settings, lane)
