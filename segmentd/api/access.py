"""Who may use the service. Keys protect it; without them, it answers only its own host names."""

import hashlib
from urllib.parse import urlsplit

from fastapi import Response
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from segmentd.api.problems import body_limit, problem_response, too_large
from segmentd.worker.settings import Settings

_LOOPBACK = "localhost", "127.0.0.1", "::1"
FORM_ALLOWANCE = 1 << 16  # Room for a form's fields and part headers, beside its files.


class Gate:
    """Refuses what it can from the headers alone, before any upload is read."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._settings = app, settings
        self._owners = {_owner(key.get_secret_value()) for key in settings.api_keys}
        names = (*_LOOPBACK, settings.host, *settings.allowed_hosts)
        self._hosts = {_host_name(name) or name for name in names}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(scope) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, send)

    def _refusal(self, scope: Scope) -> Response | None:
        headers, path, owner = Headers(scope=scope), scope["path"], ""
        if self._owners:
            scheme, _, key = headers.get("authorization", "").partition(" ")
            owner = _owner(key.strip()) if scheme.lower() == "bearer" else ""
            if owner not in self._owners and path.startswith(("/v1", "/metrics")):
                detail = "Authorization: send one of this server's keys as `Bearer KEY`."
                return problem_response(401, detail, {"WWW-Authenticate": "Bearer"})
        elif not self._allows(host := headers.get("host", "")):
            # Otherwise any web page could reach this server by pointing its own name at it.
            detail = f"Host: {host[:80]!r} is not allowed. Add it to SEGMENTD_ALLOWED_HOSTS."
            return problem_response(400, detail)
        elif (origin := headers.get("origin")) and not self._trusts(origin, host):
            detail = "Origin: another site's pages need to be listed in SEGMENTD_CORS_ORIGINS."
            return problem_response(403, detail)
        length = headers.get("content-length", "")
        if length.isdecimal() and int(length) > body_limit(self._settings, path) + FORM_ALLOWANCE:
            return problem_response(413, too_large(self._settings, path))
        scope.setdefault("state", {})["owner"] = owner
        return None

    def _trusts(self, origin: str, host: str) -> bool:
        listed = self._settings.cors_origins
        return origin.partition("//")[2] == host or origin in listed or "*" in listed

    def _allows(self, host: str) -> bool:
        return "*" in self._hosts or _host_name(host) in self._hosts


def _host_name(host: str) -> str | None:
    try:
        return urlsplit(f"//{host}").hostname
    except ValueError:
        return None


def _owner(key: str) -> str:
    """Records name a hash of the key. Comparing hashes also leaks nothing through timing."""
    return hashlib.sha256(key.encode()).hexdigest()
