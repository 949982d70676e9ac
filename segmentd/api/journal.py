"""An id, a log line and a count for each request."""

import logging
import re
import time

from prometheus_client import Counter
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from segmentd.api.backend import ID
from segmentd.worker.logs import facts
from segmentd.worker.records import new_id

log = logging.getLogger(__name__)

REQUESTS = Counter(
    "segmentd_http_requests",
    "Requests to this API process.",
    ["operation", "status"],
    registry=None,
)
_USABLE_ID = re.compile(r"[\w.:-]{1,64}", re.ASCII)


class Journal:
    """Logs no URL and no header but the id: a client may have put its key in any of them."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        given = Headers(scope=scope).get("x-request-id", "")
        state, status, start = scope.setdefault("state", {}), 500, time.perf_counter()
        request_id = state["request_id"] = given if _USABLE_ID.fullmatch(given) else new_id()

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", request_id.encode())]
            await send(message)

        try:
            await self._app(scope, receive, send_with_id)
        finally:
            if scope["path"].startswith("/v1"):
                _note(scope, status, time.perf_counter() - start)


def _note(scope: Scope, status: int, seconds: float) -> None:
    operation = getattr(scope.get("route"), "operation_id", None) or "none"
    REQUESTS.labels(operation, status).inc()
    ids = {name: scope["state"].get(name) for name in ("request_id", "job_id", "batch_id")}
    if status != 404 and ID.fullmatch(named := scope.get("path_params", {}).get("id", "")):
        collection = scope["path"].split("/")[2]
        ids[{"jobs": "job_id", "batches": "batch_id"}.get(collection, "image_id")] = named
    known = facts(operation=operation, status=status, ms=round(seconds * 1e3, 1), **ids)
    log.info("Request answered.", extra=known)
