"""Submit now, fetch later."""

from typing import Annotated

from fastapi import APIRouter, File, HTTPException, Path, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from segmentd.api.backend import backend_of
from segmentd.api.delivery import ANY_OUTPUT, deliver
from segmentd.api.forms import JOB_OUTPUT, JobForm, OutputOptions, WaitQuery
from segmentd.api.problems import documented
from segmentd.api.replies import JobReply, job_url
from segmentd.api.submissions import Submission
from segmentd.core.outputs.catalogue import OUTPUTS
from segmentd.core.requests import OutputRequest

router = APIRouter(tags=["Jobs"])

_NAMES = [*OUTPUTS, JOB_OUTPUT]


@router.post(
    "/jobs",
    operation_id="submit_job",
    status_code=202,
    responses=documented(404, 413, 415, 422, 429, 503),
)
async def submit_job(
    request: Request, response: Response, form: Annotated[JobForm, File()]
) -> JobReply:
    """Queue a job in the bulk lane, and return at once."""
    submission = Submission(backend_of(request), request.state.owner)
    job = await run_in_threadpool(
        submission.segment, form, form.parsed_config(), OutputRequest(), awaited=False
    )
    response.headers["Location"] = job_url(job)
    return JobReply.of(job, submission.position)


@router.get("/jobs/{id}", operation_id="get_job", responses=documented(404, 422, 503))
async def get_job(request: Request, id: str, query: Annotated[WaitQuery, Query()]) -> JobReply:
    """The job, as soon as it has ended or the wait is over."""
    backend = backend_of(request)
    job = await backend.wait(await backend.job(id, request.state.owner), query.wait)
    queued = job.status == "queued"
    return JobReply.of(
        job, await run_in_threadpool(backend.intake.position, job) if queued else None
    )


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
        raise HTTPException(409, f"The job has no outputs, since its status is {job.status}. {why}")
    return await deliver(request, job, options.request(output))
