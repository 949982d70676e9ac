"""What a server's role needs before it starts: checked settings, and a socket that it may use."""

import ipaddress
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click
from pydantic import ValidationError

from segmentd.worker.settings import Settings, SetupError


@contextmanager
def checked_settings(options: dict[str, Any]) -> Iterator[Settings]:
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


def listen(settings: Settings, no_auth: bool) -> socket.socket:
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


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://{f'[{host}]' if ':' in host else host}:{port}"
