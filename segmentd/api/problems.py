"""Every error leaves as RFC 9457 problem JSON."""

import logging
from collections.abc import Iterable, Mapping
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from redis import RedisError
from starlette.exceptions import HTTPException
from starlette.routing import compile_path

from segmentd.core.errors import InputError, TooLargeError, UnsupportedFormatError
from segmentd.worker.intake import QueueFullError, StoreFullError
from segmentd.worker.ledger import NewerFormatError
from segmentd.worker.logs import facts
from segmentd.worker.records import Problem
from segmentd.worker.settings import Settings
from segmentd.worker.store import StoreErrors, is_out_of_room

log = logging.getLogger(__name__)

MEDIA_TYPE = "application/problem+json"
BATCHES = "/v1/batches"
_RETRY_SECONDS = "2"
_INPUT_STATUS = {TooLargeError: 413, UnsupportedFormatError: 415}


def problem_response(
    status: int, detail: str, headers: Mapping[str, str] | None = None
) -> Response:
    retry = {"Retry-After": _RETRY_SECONDS} if status in (429, 503) else {}
    # A lone surrogate, which JSON input can hold, has no UTF-8 form.
    body = Problem.of(status, detail.encode(errors="replace").decode()).model_dump_json()
    return Response(body, status, {**retry, **(headers or {})}, MEDIA_TYPE)


def body_limit(settings: Settings, path: str) -> int:
    return settings.max_batch_bytes if path == BATCHES else settings.max_image_bytes


def too_large(settings: Settings, path: str = "") -> str:
    return (
        f"The upload is over the limit of {body_limit(settings, path) / 1e6:g} MB. Send smaller "
        f"files, or raise SEGMENTD_MAX_{'BATCH' if path == BATCHES else 'IMAGE'}_BYTES."
    )


def input_status(error: InputError) -> int:
    return _INPUT_STATUS.get(type(error), 422)


def describe(errors: Iterable[Mapping[str, Any]]) -> str:
    """Pydantic's findings as sentences, without the values that FastAPI would echo."""
    sentences: dict[str, str] = {}
    for error in errors:
        place, *rest = error["loc"] or [""]
        path = rest if place in ("body", "query", "path", "header") else [place, *rest]
        field = ".".join(map(str, path))
        message = error["msg"].removeprefix("Value error, ")
        if error["type"] == "extra_forbidden" and place == "query":
            message = "the URL takes no such parameter; a method's parameters go in the form"
        elif error["type"] == "extra_forbidden":
            message = "there is no such parameter here; GET /v1/methods and /docs list them"
        elif error["type"] == "missing" and not field:
            message = "The request needs a multipart form, as in curl -F image=@photo.jpg"
        elif error["type"] == "missing":
            message = "it is required"
        elif message.startswith("Expected UploadFile"):
            message = f"it must be a file, as in curl -F {field}=@FILE"
        sentences.setdefault(field, f"{field[:80]}: {message}.".removeprefix(": "))
    return " ".join(list(sentences.values())[:10])


def install(app: FastAPI, settings: Settings) -> None:
    async def handle(request: Request, error: Exception) -> Response:
        match error:
            case HTTPException(status_code=413):
                return problem_response(413, too_large(settings, request.scope["path"]))
            case HTTPException(detail="Not Found" | "Method Not Allowed"):
                detail = f"There is no route {request.method} {request.url.path}; see /docs."
                allowed = _allowed(app, request.scope["path"]) if error.status_code == 405 else None
                return problem_response(error.status_code, detail, allowed or error.headers)
            case HTTPException(status_code=400, __cause__=OSError() as cause):
                return _outage("The folder for temporary files", cause, request)
            case HTTPException(status_code=400):
                return problem_response(422, f"The form cannot be read: {error.detail}")
            case HTTPException():
                return problem_response(error.status_code, error.detail, error.headers)
            case RequestValidationError():
                return problem_response(422, describe(error.errors()))
            case InputError():
                return problem_response(input_status(error), str(error))
            case QueueFullError():
                return problem_response(429, f"{error} Try again shortly.")
            case StoreFullError() | NewerFormatError():
                return problem_response(503, str(error))
        return _outage(
            "Redis" if isinstance(error, RedisError) else "The blob store", error, request
        )

    async def handle_bug(_request: Request, _error: Exception) -> Response:
        return problem_response(500, "The server failed unexpectedly. Its log has the cause.")

    kinds = HTTPException, RequestValidationError, InputError, QueueFullError, StoreFullError
    for kind in (*kinds, NewerFormatError, RedisError, *StoreErrors):
        app.add_exception_handler(kind, handle)
    app.add_exception_handler(Exception, handle_bug)


def _allowed(app: FastAPI, path: str) -> dict[str, str] | None:
    """Starlette's `Allow` names only the first of the routes that share a path."""
    for template, operations in app.openapi()["paths"].items():
        if compile_path(template)[0].match(path):
            methods = [*operations, "head"] if "get" in operations else operations
            return {"Allow": ", ".join(methods).upper()}
    return None


def _outage(part: str, error: Exception, request: Request) -> Response:
    log.warning("%s failed: %s", part, error, extra=facts(request_id=request.state.request_id))
    if is_out_of_room(error):
        return problem_response(
            503, f"{part} cannot be written: the disk is full. Free some room, and try again."
        )
    return problem_response(503, f"{part} is not available. Try again shortly.")


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {status: {"content": content} for status in statuses}
