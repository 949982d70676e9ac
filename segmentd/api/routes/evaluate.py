"""Scores for labels from anywhere."""

from typing import Annotated

from fastapi import APIRouter, File, Request, Response
from fastapi.concurrency import run_in_threadpool

from segmentd.api.backend import backend_of
from segmentd.api.delivery import outcome_headers
from segmentd.api.forms import EvaluateForm
from segmentd.api.problems import documented
from segmentd.api.replies import Evaluation
from segmentd.api.submissions import Submission

router = APIRouter(tags=["Scores"])


@router.post(
    "/evaluate", operation_id="evaluate", responses=documented(404, 413, 415, 422, 429, 503, 504)
)
async def evaluate(
    request: Request, response: Response, form: Annotated[EvaluateForm, File()]
) -> Evaluation:
    """Score a mask or label map against truths. Only `explained_variation` needs the image."""
    backend = backend_of(request)
    job = await run_in_threadpool(Submission(request).evaluate, form)
    job = await backend.result(job, {}, "Try again later.")
    response.headers.update(outcome_headers(job))
    return Evaluation(metrics=job.outcome.metrics or {}, warnings=job.outcome.warnings)
