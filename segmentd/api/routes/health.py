"""Probes for orchestrators, and figures for Prometheus."""

from collections.abc import Iterator
from dataclasses import dataclass

from fastapi import APIRouter, HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import PlainTextResponse
from prometheus_client import generate_latest
from prometheus_client.core import Metric
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4

from segmentd.api.backend import Backend, backend_of
from segmentd.api.journal import REQUESTS
from segmentd.api.problems import documented
from segmentd.worker import meters

router = APIRouter(tags=["Health"])
metrics_router = APIRouter(tags=["Health"])


@router.get("/healthz", operation_id="check_alive")
async def check_alive() -> dict[str, str]:
    """The API process is alive."""
    return {"status": "ok"}


@router.get("/readyz", operation_id="check_ready", responses=documented(503))
async def check_ready(request: Request) -> dict[str, str]:
    """Redis and the store answer, and each lane has a worker whose kernels are compiled."""
    backend = backend_of(request)
    if obstacle := (await backend.readiness()).obstacle:
        raise HTTPException(503, obstacle)
    await run_in_threadpool(backend.store.sizes, "probe")
    return {"status": "ready"}


@dataclass(frozen=True)
class _Figures:
    backend: Backend

    def collect(self) -> Iterator[Metric]:
        yield from meters.collect(self.backend.ledger.redis, self.backend.settings)
        yield from REQUESTS.collect()


@metrics_router.get(
    "/metrics",
    operation_id="get_metrics",
    response_class=PlainTextResponse,
    responses=documented(422, 503),
)
def get_metrics(request: Request) -> PlainTextResponse:
    """Queue depths, waits, run times and failures of the whole service, for Prometheus."""
    text = generate_latest(_Figures(backend_of(request)))
    return PlainTextResponse(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)
