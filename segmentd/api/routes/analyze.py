"""Views that help in choosing parameters. Like a method, each has a route of its own."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, File, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import create_model

from segmentd.api.backend import backend_of
from segmentd.api.delivery import binary, outcome_headers
from segmentd.api.forms import ImageInputs, form_with, params_of
from segmentd.api.problems import documented
from segmentd.api.submissions import Submission
from segmentd.core.analysis import MEDIA_TYPES, VIEWS, View
from segmentd.core.params import Params
from segmentd.worker.records import VIEW

router = APIRouter(tags=["Analyze"])


def _add_route(view: View[Any]) -> None:
    async def analyze(request: Request, query: Any, form: ImageInputs) -> Response:
        backend = backend_of(request)
        submission, params = Submission(request), params_of(form, view.params)
        job = await run_in_threadpool(submission.analyze, form, view, params, query.format)
        with backend.while_wanted(request, job):
            job = await backend.result(job, {}, "Ask for a smaller `scale` or `max_side`.")
        response = Response(
            await run_in_threadpool(backend.store.view, job.folder, VIEW),
            media_type=MEDIA_TYPES[query.format],
        )
        response.headers.update(outcome_headers(job))
        return response

    formats: Any = tuple(view.formats)
    choice: Any = Literal.__getitem__(formats), formats[0]
    query_model = create_model(f"{view.name}_query", __base__=Params, format=choice)
    analyze.__annotations__["query"] = Annotated[query_model, Query()]
    analyze.__annotations__["form"] = Annotated[form_with(view.params), File()]
    content = binary("The view.", *(MEDIA_TYPES[name] for name in formats))
    router.post(
        f"/analyze/{view.name}",
        operation_id=f"analyze_{view.name}",
        summary=view.summary,
        response_class=Response,
        responses=content | documented(404, 413, 415, 422, 429, 503, 504),
    )(analyze)


for _view in VIEWS.values():
    _add_route(_view)


@router.post("/analyze/{name}", include_in_schema=False)
async def unknown_view(name: str, format: str = "") -> None:
    raise HTTPException(404, f"There is no view {name[:80]!r}. Choose from {', '.join(VIEWS)}.")
