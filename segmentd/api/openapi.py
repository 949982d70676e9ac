"""The OpenAPI document, with what FastAPI cannot derive, for people and client generators."""

from typing import Any

from fastapi import FastAPI

_LOCATION = {"Location": {"description": "Where to ask for it.", "schema": {"type": "string"}}}
_RETRY = {
    "Retry-After": {"description": "Seconds.", "schema": {"type": "integer"}, "required": True}
}
_HEADERS = {"202": _LOCATION, "429": _RETRY, "503": _RETRY}
_MEANINGS = {
    "400": "The host name is not allowed.",
    "401": "The key is missing or wrong.",
    "403": "The request came from another site's page.",
    "404": "There is no such thing for this key, or it has expired.",
    "409": "It is in the wrong state, or the Idempotency-Key was used for another request.",
    "413": "Past a limit of bytes, pixels or jobs.",
    "415": "A file is not an image in a supported format.",
    "422": "A field or file is at fault, or the job passed its time limit.",
    "429": "The queue is full.",
    "503": "Redis, the store or the job's process failed, or the store is full.",
    "504": "No result yet. The job goes on.",
}


def install(app: FastAPI) -> None:
    derive = app.openapi

    def document() -> dict[str, Any]:
        if app.openapi_schema is None:
            _complete(derive())
        return derive()

    app.openapi = document  # type: ignore[method-assign]


def _complete(document: dict[str, Any]) -> None:
    for operation in (each for path in document["paths"].values() for each in path.values()):
        for parameter in operation.get("parameters", []):
            _drop_null(parameter["schema"])
        for status, response in operation["responses"].items():
            response["description"] = _MEANINGS.get(status, response["description"])
            if status in _HEADERS:
                response["headers"] = _HEADERS[status]
    for name, schema in document["components"]["schemas"].items():
        for field in schema["properties"].values() if name.endswith("Form") else ():
            _drop_null(field)


def _drop_null(schema: dict[str, Any]) -> None:
    """A form or a URL has no null; a generated client would send the word "None"."""
    if others := [each for each in schema.pop("anyOf", []) if each != {"type": "null"}]:
        schema |= others[0] | schema if len(others) == 1 else {"anyOf": others}
