"""Many images, many configs, one report."""

import asyncio
from contextlib import suppress
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, File, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from pydantic import Field

from segmentd.api.backend import backend_of
from segmentd.api.batches.planning import BatchSubmission
from segmentd.api.batches.report import report
from segmentd.api.batches.results import jobs_of, results
from segmentd.api.batches.spool import SpoolingRoute
from segmentd.api.batches.summary import (
    BatchPage,
    BatchProgress,
    BatchReply,
    Measure,
    batch_url,
    summarize,
)
from segmentd.api.delivery import binary
from segmentd.api.forms import BatchForm
from segmentd.api.idempotency import IdempotencyKey, once
from segmentd.api.paging import PageQuery, page
from segmentd.api.problems import documented
from segmentd.api.queries import OutputName, OutputOptions, WaitQuery
from segmentd.core.errors import InputError
from segmentd.worker.janitor import erase
from segmentd.worker.records import Batch

_ERASING_SECONDS = 3

intake_router = APIRouter(tags=["Batches"], route_class=SpoolingRoute)
router = APIRouter(tags=["Batches"], responses=documented(404, 422, 503))


class BatchQuery(WaitQuery, frozen=True):
    rank_by: Measure | None = Field(
        None,
        description="By default `iou`, `best_segment_accuracy` or `covering`: the first that all "
        "configs have. Without truths, `time_ms`.",
    )


class ResultsQuery(OutputOptions, frozen=True):
    output: list[OutputName] = Field(["labels.png"], description="Which outputs of each job.")


@intake_router.post(
    "/batches",
    operation_id="submit_batch",
    status_code=202,
    responses=documented(404, 409, 413, 422, 429, 503),
)
async def submit_batch(
    request: Request,
    response: Response,
    form: Annotated[BatchForm, File()],
    key: IdempotencyKey = None,
) -> BatchReply:
    """Queue a job for each image and config. Truths and seeds pair with images by file stem."""
    batch = await once(request, response, key, Batch, BatchSubmission(request, form).submit)
    response.headers["Location"], request.state.batch_id = batch_url(batch), batch.id
    return await _reply(request, batch)


@router.get("/batches", operation_id="list_batches")
def list_batches(request: Request, query: Annotated[PageQuery, Query()]) -> BatchPage:
    """Your batches, newest first."""
    index, ledger = Batch.index(request.state.owner), backend_of(request).ledger
    found, cursor = page(ledger.walk(Batch, index, query.cursor, at_a_time=20), query.limit)
    return BatchPage(batches=list(map(BatchProgress.of, found)), next_cursor=cursor)


@router.get("/batches/{id}", operation_id="get_batch")
async def get_batch(request: Request, id: str, query: Annotated[BatchQuery, Query()]) -> BatchReply:
    """Progress and the ranking so far, as soon as the batch has ended or the wait is over."""
    batch = await _find(request, id)
    if query.rank_by not in (None, "time_ms", "segments") and not batch.has_truths:
        raise InputError(f"rank_by: {query.rank_by} needs truths, and this batch has none.")
    return await _reply(request, await backend_of(request).wait(batch, query.wait), query.rank_by)


@router.post("/batches/{id}/cancel", operation_id="cancel_batch", responses=documented(409))
async def cancel_batch(request: Request, id: str) -> BatchReply:
    """Cancel the jobs that have not ended. Finished results stay."""
    await run_in_threadpool(backend_of(request).ledger.cancel, await _find(request, id))
    batch = await _find(request, id)
    if batch.status in ("succeeded", "failed"):
        raise HTTPException(409, f"The batch has already {batch.status}. DELETE erases it.")
    return await _reply(request, batch)


@router.post(
    "/batches/{id}/retry", operation_id="retry_batch", status_code=202, responses=documented(429)
)
async def retry_batch(request: Request, response: Response, id: str) -> BatchReply:
    """Queue the failed and cancelled jobs again, except those refused at submission."""
    batch = await _find(request, id)
    await run_in_threadpool(backend_of(request).intake.retry, batch)
    response.headers["Location"] = batch_url(batch)
    return await _reply(request, await _find(request, id))


@router.delete("/batches/{id}", operation_id="delete_batch", status_code=204)
async def delete_batch(request: Request, id: str) -> None:
    """Cancel the batch, and erase it with its jobs and their files."""
    backend, batch = backend_of(request), await _find(request, id)
    await run_in_threadpool(partial(backend.ledger.drop, batch.path, if_due=False))
    with suppress(TimeoutError):  # Tens of thousands of files go on being erased after the reply.
        erasing = asyncio.to_thread(erase, batch.path, backend.ledger, backend.store)
        await asyncio.wait_for(erasing, _ERASING_SECONDS)


_CSV: dict[str, Any] = {"content": {"text/csv": {"schema": {"type": "string"}}}}


@router.get(
    "/batches/{id}/report.csv",
    operation_id="get_batch_report",
    response_class=Response,
    responses={200: _CSV},
)
async def get_batch_report(request: Request, id: str) -> Response:
    """A row for each image and config: status, segments, time and scores."""
    batch = await _find(request, id)
    rows = report(batch, jobs_of(batch, backend_of(request).ledger))
    return StreamingResponse(rows, headers=_download("report.csv"), media_type="text/csv")


@router.get(
    "/batches/{id}/results.zip",
    operation_id="get_batch_results",
    response_class=Response,
    responses=binary("The zip.", "application/zip") | documented(409),
)
async def get_batch_results(
    request: Request, id: str, query: Annotated[ResultsQuery, Query()]
) -> Response:
    """The outputs of every job, under the images' names, and the report."""
    batch, outputs = await _find(request, id), query.requests(query.output)
    if not batch.ended:
        raise HTTPException(
            409,
            f"The batch is still {batch.status}. Wait for it with GET {batch_url(batch)}?wait=60, "
            "or cancel it.",
        )
    content = results(request, batch, outputs)
    return StreamingResponse(content, 200, _download("results.zip"), "application/zip")


async def _find(request: Request, batch_id: str) -> Batch:
    return await backend_of(request).batch(batch_id, request.state.owner)


async def _reply(request: Request, batch: Batch, rank_by: str | None = None) -> BatchReply:
    ledger = backend_of(request).ledger
    return await run_in_threadpool(lambda: summarize(batch, ledger.tallies(batch), rank_by))


def _download(name: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{name}"', "Cache-Control": "no-store"}
