"""A finished job's outputs as responses. A worker renders each the first time it is wanted."""

import hashlib
import json
from typing import Any

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool

from segmentd.api.backend import backend_of
from segmentd.api.queries import JOB_OUTPUT
from segmentd.api.replies import JobReply
from segmentd.api.submissions import Submission
from segmentd.core.outputs.catalogue import OUTPUTS
from segmentd.core.requests import OutputRequest
from segmentd.worker.records import Job, output_blob

_MAX_HEADER_WARNINGS = 4  # Proxies limit the size of headers.


def binary(description: str, *media_types: str) -> dict[int | str, dict[str, Any]]:
    """Client generators read the first type that they know, and only this one as plain bytes."""
    schema = {"type": "string", "format": "binary"}
    content = {
        name: {} if name.endswith("json") else {"schema": schema}
        for name in ("application/octet-stream", *media_types)
    }
    return {200: {"description": description, "content": content}}


ANY_OUTPUT = binary("The output.", *(output.media_type for output in OUTPUTS.values()))


def outcome_headers(job: Job) -> dict[str, str]:
    """A client that gets a picture would not otherwise see the warnings."""
    stages, warnings = job.outcome.timings_ms.items(), job.outcome.warnings
    headers = {"Server-Timing": ", ".join(f"{stage};dur={ms:.2f}" for stage, ms in stages)}
    if warnings:  # JSON escapes whatever a file's name could smuggle into a header.
        headers["Segmentd-Warnings"] = json.dumps(warnings[:_MAX_HEADER_WARNINGS])
    return headers


async def deliver(request: Request, job: Job, output: OutputRequest) -> Response:
    if output.name == JOB_OUTPUT:
        body = identity = JobReply.of(job).model_dump_json().encode()
        media_type = "application/json"
    else:  # An output never changes, so its name identifies it, and a 304 needs no read.
        body, identity = None, f"{job.id}/{output_blob(output)}".encode()
        media_type = OUTPUTS[output.name].media_type
    etag = f'"{hashlib.sha256(identity).hexdigest()[:32]}"'
    headers = {"ETag": etag, "Cache-Control": "private, no-cache"}
    known = request.headers.get("if-none-match", "")
    if request.method != "POST" and (etag in known or known == "*"):
        return Response(status_code=304, headers=headers)
    headers["Content-Disposition"] = f'inline; filename="{output.name}"'
    return Response(body or await fetch(request, job, output), 200, headers, media_type)


async def fetch(request: Request, job: Job, output: OutputRequest) -> memoryview:
    backend, blob = backend_of(request), output_blob(output)
    try:
        return await run_in_threadpool(backend.store.view, job.folder, blob)
    except FileNotFoundError:
        rendering = await run_in_threadpool(Submission(request).render, job, output)
    await backend.result(rendering, {}, "It goes on rendering; ask again later.")
    return await run_in_threadpool(backend.store.view, job.folder, blob)
