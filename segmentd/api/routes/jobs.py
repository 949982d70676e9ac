"""Submit now, fetch later."""

from functools import partial
from typing import TYPE_CHECKING, Annotated, Literal

from fastapi import APIRouter, File, HTTPException, Path, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import Field

from segmentd.api.backend import backend_of
from segmentd.api.delivery import ANY_OUTPUT, deliver
from segmentd.api.forms import JobForm
from segmentd.api.idempotency import IdempotencyKey, once
from segmentd.api.paging import PageQuery, page
from segmentd.api.problems import documented
from segmentd.api.queries import JOB_OUTPUT, OutputOptions, WaitQuery
from segmentd.api.replies import JobPage, JobReply, job_url
from segmentd.api.submissions import Submission
from segmentd.core.outputs.catalogue import OUTPUTS
from segmentd.core.registry import METHODS
from segmentd.worker.janitor import erase
from segmentd.worker.records import Job, Status

router = APIRouter(tags=["Jobs"])

_NAMES = [*OUTPUTS, JOB_OUTPUT]
if TYPE_CHECKING:
    MethodName = str
else:
    MethodName = Literal[tuple(METHODS)]


class JobFilters(PageQuery, frozen=True):
    status: Status | None = None
    method: MethodName | None = None
    batch_id: str | None = Field(None, description="List this batch's jobs instead, in its order.")


@router.post(
    "/jobs",
    operation_id="submit_job",
    status_code=202,
    responses=documented(404, 409, 413, 415, 422, 429, 503),
)
async def submit_job(
    request: Request,
    response: Response,
    form: Annotated[JobForm, File()],
    key: IdempotencyKey = None,
) -> JobReply:
    """Queue a job in the bulk lane, and return at once."""
    submission = Submission(request)
    job = await once(request, response, key, Job, partial(submission.job, form))
    response.headers["Location"], request.state.job_id = job_url(job), job.id
    if submission.position is None:
        return await _reply(request, job)
    return JobReply.of(job, submission.position)


@router.get("/jobs", operation_id="list_jobs", responses=documented(404, 422, 503))
async def list_jobs(request: Request, query: Annotated[JobFilters, Query()]) -> JobPage:
    """Your jobs, newest first. Those of a batch are listed by its `batch_id`."""
    backend, owner = backend_of(request), request.state.owner
    batch = None if query.batch_id is None else await backend.batch(query.batch_id, owner)

    def read() -> JobPage:
        found = backend.ledger.walk(
            Job,
            batch.jobs_index if batch else Job.index(owner),
            query.cursor,
            at_a_time=query.limit + 1,
            status=query.status,
            method=query.method,
        )
        jobs, cursor = page(found, query.limit)
        if batch:
            jobs = [job.model_copy(update={"expires_at": batch.expires_at}) for job in jobs]
        positions = backend.ledger.positions(jobs)
        replies = [JobReply.of(job, positions.get(job.id)) for job in jobs]
        return JobPage(jobs=replies, next_cursor=cursor)

    return await run_in_threadpool(read)


@router.get("/jobs/{id}", operation_id="get_job", responses=documented(404, 422, 503))
async def get_job(request: Request, id: str, query: Annotated[WaitQuery, Query()]) -> JobReply:
    """The job, as soon as it has ended or the wait is over."""
    backend = backend_of(request)
    job = await backend.wait(await backend.job(id, request.state.owner), query.wait)
    return await _reply(request, job)


@router.post(
    "/jobs/{id}/cancel", operation_id="cancel_job", responses=documented(404, 409, 422, 503)
)
async def cancel_job(request: Request, id: str) -> JobReply:
    """Cancel a job that is queued or running."""
    backend, owner = backend_of(request), request.state.owner
    await run_in_threadpool(backend.ledger.cancel, await backend.job(id, owner))
    job = await backend.job(id, owner)
    if job.status in ("succeeded", "failed"):
        raise HTTPException(409, f"The job has already {job.status}. DELETE erases it.")
    return JobReply.of(job)


@router.delete(
    "/jobs/{id}",
    operation_id="delete_job",
    status_code=204,
    responses=documented(404, 409, 422, 503),
)
async def delete_job(request: Request, id: str) -> None:
    """Cancel a job if it has not ended, and erase it with its files."""
    backend = backend_of(request)
    job = await backend.job(id, request.state.owner)
    if job.batch_id:
        raise HTTPException(
            409, f"The job is part of a batch. Erase that with DELETE /v1/batches/{job.batch_id}."
        )
    await run_in_threadpool(erase, job.path, backend.ledger, backend.store)


@router.get(
    "/jobs/{id}/{output}",
    operation_id="get_output",
    response_class=Response,
    responses={**ANY_OUTPUT, 304: {}, **documented(404, 409, 422, 429, 503, 504)},
)
async def get_output(
    request: Request,
    id: str,
    output: Annotated[str, Path(json_schema_extra={"enum": _NAMES})],
    options: Annotated[OutputOptions, Query()],
) -> Response:
    """Any output of a job that has succeeded, without segmenting again."""
    job = await backend_of(request).job(id, request.state.owner)
    if output not in _NAMES:
        raise HTTPException(
            404, f"There is no output {output[:80]!r}. Choose from {', '.join(_NAMES)}."
        )
    if job.status != "succeeded" and output != JOB_OUTPUT:
        error = job.outcome.error
        why = error.detail if error else f"Wait for it with GET {job_url(job)}?wait=60."
        why = "Submit it again." if job.status == "canceled" else why
        raise HTTPException(409, f"The job has no outputs, since its status is {job.status}. {why}")
    return await deliver(request, job, options.request(output))


async def _reply(request: Request, job: Job) -> JobReply:
    if job.status != "queued":
        return JobReply.of(job)
    positions = await run_in_threadpool(backend_of(request).ledger.positions, [job])
    return JobReply.of(job, positions[job.id])
