"""The server, with patience: it may be busy, restarting, or slower than one request allows."""

import asyncio
import ssl
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import httpx

from segmentd.api.client.errors import ImageError, RunError, printable

_LOOPBACK = "localhost", "127.0.0.1", "::1"
_TIMEOUT = httpx.Timeout(600, connect=5)  # A server's first job waits for kernels to compile.
_BUSY_SECONDS = 600
_RETRIES = 4
_POLL_SECONDS = "30"


class Service:
    def __init__(self, url: str, key: str) -> None:
        try:
            base = httpx.URL(url if "://" in url else f"http://{url}")
        except httpx.InvalidURL as error:
            raise RunError(f"--url: {error}.") from None
        if base.scheme not in ("http", "https") or not base.host or (base.port or 0) > 65535:
            raise RunError("--url: it must be like http://127.0.0.1:8000.")
        if not (key.isascii() and key.isprintable()):
            raise RunError("SEGMENTD_API_KEY: it must be one line of ASCII.")
        self._address, self._has_key = base.copy_with(userinfo=b""), bool(key)
        self._http = httpx.AsyncClient(
            base_url=base,
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=_TIMEOUT,
            # Loading the certificates is slow. An empty context trusts nobody.
            verify=base.scheme == "https" or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
            trust_env=base.host not in _LOOPBACK,  # A proxy's loopback is not ours.
        )

    async def aclose(self) -> None:
        await self._http.aclose()

    async def catalogue(self) -> dict[str, Any]:
        response = await self._send("GET", "/v1/methods", reconnect=False)
        with suppress(ValueError, KeyError, TypeError):
            return {name: response.json()[name] for name in ("methods", "outputs")}
        if response.status_code in (200, 404):
            raise RunError(f"{self._address} answers, but not as segmentd does. Check --url.")
        raise RunError(_detail(response))

    async def check(self, method: str, fields: Mapping[str, str]) -> None:
        """Have the server refuse a bad value once, and not once for each upload."""
        response = await self._send("POST", f"/v1/segment/{method}", fields=fields)
        if response.status_code == 422 and not _detail(response).startswith("image:"):
            raise RunError(f"--set {_detail(response)}")

    async def segment(
        self,
        method: str,
        fields: Mapping[str, str],
        files: Sequence[tuple[str, Path]],
        outputs: Mapping[str, Mapping[str, str]],
    ) -> tuple[dict[str, bytes], dict[str, Any]]:
        """The outputs, and the job if it has scores or warnings to tell of."""
        first = next(iter(outputs))
        query = {"output": first, **outputs[first]}
        response = await self._send("POST", f"/v1/segment/{method}", query, fields, files)
        late = response.status_code == 504 and "location" in response.headers
        contents = {} if late else {first: _accepted(response).content}
        # Only the id is taken, so that the key goes to no other address.
        path = f"/v1/jobs/{response.headers.get('location', '').rpartition('/')[2]}"
        scored = any(name == "truth" for name, _ in files)
        has_news = late or scored or "segmentd-warnings" in response.headers
        job = await self._ended(path) if has_news else {}
        for name, options in outputs.items():
            if name not in contents:
                contents[name] = _accepted(
                    await self._send("GET", f"{path}/{name}", options)
                ).content
        return contents, job

    async def _ended(self, path: str) -> dict[str, Any]:
        while True:
            response = await self._send("GET", path, {"wait": _POLL_SECONDS})
            job: dict[str, Any] = _accepted(response).json()
            if job["status"] == "succeeded":
                return job
            if job["status"] not in ("queued", "running"):
                raise ImageError(
                    job["error"]["detail"] if job["error"] else "Its job was canceled."
                )

    async def _send(
        self,
        verb: str,
        path: str,
        query: Mapping[str, str] | None = None,
        fields: Mapping[str, str] | None = None,
        files: Sequence[tuple[str, Path]] = (),
        *,
        reconnect: bool = True,
    ) -> httpx.Response:
        failures, deadline = Counter[str](), time.monotonic() + _BUSY_SECONDS
        while True:
            try:
                with ExitStack() as stack:
                    parts = [
                        (name, (printable(file.name), stack.enter_context(file.open("rb"))))
                        for name, file in files
                    ]
                    response = await self._http.request(
                        verb, path, params=query, data=fields, files=parts
                    )
            except httpx.RequestError as error:
                if not reconnect or failures["network"] == _RETRIES:
                    raise self._lost(error, reconnect) from None
                await asyncio.sleep(0.25 * 2 ** failures["network"])
                failures["network"] += 1
                continue
            status, pause = response.status_code, _retry_seconds(response)
            if status == 401:
                mend = "does not accept the key" if self._has_key else "needs a key; put it"
                raise RunError(f"{self._address} {mend} in SEGMENTD_API_KEY.")
            # A 503 may be this image's own doing, so it gets few tries. A full queue drains.
            failures["server"] += status in (502, 503)
            passing = status in (429, 502, 503) or (status == 504 and verb == "GET")
            if not passing or failures["server"] > _RETRIES or time.monotonic() + pause > deadline:
                return response
            await asyncio.sleep(pause)

    def _lost(self, error: httpx.RequestError, has_answered: bool) -> Exception:
        cause = str(error).rstrip(".") or type(error).__name__
        if not has_answered:
            return RunError(
                f"no server answers at {self._address} ({cause}). Start one with "
                "`segmentd serve`, or name another with --url."
            )
        if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout):
            return RunError(f"{self._address} has stopped answering. Run this again to go on.")
        return ImageError(f"The connection broke: {cause}.")


def _retry_seconds(response: httpx.Response) -> float:
    text = response.headers.get("retry-after", "")
    return max(int(text), 0.1) if text.isdecimal() else 2


def _accepted(response: httpx.Response) -> httpx.Response:
    if response.status_code != 200:
        raise ImageError(_detail(response))
    return response


def _detail(response: httpx.Response) -> str:
    with suppress(ValueError, KeyError, TypeError):
        return str(response.json()["detail"])
    return f"The server answered {response.status_code} {response.reason_phrase}."
