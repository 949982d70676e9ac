"""Every error leaves as RFC 9457 problem JSON."""

import logging
from collections.abc import Iterable, Mapping
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from redis import RedisError
from starlette.exceptions import HTTPException

from segmentd.core.errors import InputError, TooLargeError, UnsupportedFormatError
from segmentd.worker.intake import QueueFullError
from segmentd.worker.records import Problem
from segmentd.worker.store import StoreErrors

log = logging.getLogger(__name__)

MEDIA_TYPE = "application/problem+json"
_RETRY_SECONDS = "2"
_INPUT_STATUS = {TooLargeError: 413, UnsupportedFormatError: 415}


def problem_response(
    status: int, detail: str, headers: Mapping[str, str] | None = None
) -> Response:
    retry = {"Retry-After": _RETRY_SECONDS} if status in (429, 503) else {}
    # A lone surrogate, which JSON input can hold, has no UTF-8 form.
    body = Problem.of(status, detail.encode(errors="replace").decode()).model_dump_json()
    return Response(body, status, {**retry, **(headers or {})}, MEDIA_TYPE)


def too_large(limit: int) -> str:
    return (
        f"The upload is over the limit of {limit / 1e6:g} MB. "
        "Send smaller files, or raise SEGMENTD_MAX_IMAGE_BYTES."
    )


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


def install(app: FastAPI, max_bytes: int) -> None:
    async def handle(request: Request, error: Exception) -> Response:
        match error:
            case HTTPException(status_code=413):
                return problem_response(413, too_large(max_bytes))
            case HTTPException(detail="Not Found" | "Method Not Allowed"):
                detail = f"There is no route {request.method} {request.url.path}; see /docs."
                return problem_response(error.status_code, detail, error.headers)
            case HTTPException(status_code=400):
                return problem_response(422, f"The form cannot be read: {error.detail}")
            case HTTPException():
                return problem_response(error.status_code, error.detail, error.headers)
            case RequestValidationError():
                return problem_response(422, describe(error.errors()))
            case InputError():
                return problem_response(_INPUT_STATUS.get(type(error), 422), str(error))
            case QueueFullError():
                return problem_response(429, f"{error} Try again shortly.")
        part = "Redis" if isinstance(error, RedisError) else "The blob store"
        log.warning("%s failed: %s", part, error)
        return problem_response(503, f"{part} is not available. Try again shortly.")

    async def handle_bug(_request: Request, _error: Exception) -> Response:
        return problem_response(500, "The server failed unexpectedly. Its log has the cause.")

    kinds = HTTPException, RequestValidationError, InputError, QueueFullError, RedisError
    for kind in (*kinds, *StoreErrors):
        app.add_exception_handler(kind, handle)
    app.add_exception_handler(Exception, handle_bug)


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {status: {"content": content} for status in statuses}
