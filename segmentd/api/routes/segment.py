"""One request, one result. Each method gets a route of its own, so that its form is typed."""

from typing import Annotated, Any

from fastapi import APIRouter, File, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from segmentd.api.backend import backend_of
from segmentd.api.delivery import ANY_OUTPUT, deliver, outcome_headers
from segmentd.api.forms import (
    ImageInputs,
    MarkInputs,
    NeededPromptInputs,
    TruthInputs,
    form_with,
    params_of,
)
from segmentd.api.problems import documented
from segmentd.api.queries import JOB_OUTPUT, SegmentQuery
from segmentd.api.replies import Catalogue, MethodEntry, job_url
from segmentd.api.submissions import Submission
from segmentd.core.method import Method
from segmentd.core.outputs.catalogue import OUTPUTS
from segmentd.core.registry import METHODS, Config

router = APIRouter(tags=["Segment"])


def _add_route(method: Method[Any]) -> None:
    async def segment(
        request: Request, query: Annotated[SegmentQuery, Query()], form: ImageInputs
    ) -> Response:
        backend, output = backend_of(request), query.request(query.output)
        config = Config(method, params_of(form, method.params))
        submission = Submission(request)
        first = None if output.name == JOB_OUTPUT else output
        job = await run_in_threadpool(submission.segment, form, config, first, awaited=True)
        location = {"Location": job_url(job)}
        with backend.while_wanted(request, job):
            job = await backend.result(job, location, f"It goes on at {job_url(job)}.")
        response = await deliver(request, job, output)
        response.headers.update(location | outcome_headers(job))
        return response

    prompts = MarkInputs if method.prompting == "optional" else NeededPromptInputs
    inputs = (prompts, TruthInputs) if method.prompting else (TruthInputs,)
    segment.__annotations__["form"] = Annotated[form_with(method.params, *inputs), File()]
    router.post(
        f"/segment/{method.name}",
        operation_id=f"segment_{method.name}",
        summary=method.summary,
        response_class=Response,
        responses=ANY_OUTPUT | documented(404, 409, 413, 415, 422, 429, 503, 504),
    )(segment)


for _method in METHODS.values():
    _add_route(_method)


@router.post("/segment/{name}", include_in_schema=False)
async def unknown_method(name: str, _query: Annotated[SegmentQuery, Query()]) -> None:
    raise HTTPException(404, f"There is no method {name[:80]!r}. Choose from {', '.join(METHODS)}.")


@router.get("/methods", operation_id="list_methods")
async def list_methods() -> Catalogue:
    """Each method with the schema of its parameters, and the names of the outputs."""
    entries = [
        MethodEntry(
            name=name,
            summary=method.summary,
            url=f"/v1/segment/{name}",
            prompting=method.prompting,
            parameters=method.params.model_json_schema(),
        )
        for name, method in METHODS.items()
    ]
    return Catalogue(methods=entries, outputs=[*OUTPUTS, JOB_OUTPUT])
