"""Probes for orchestrators."""

from fastapi import APIRouter, HTTPException, Request

from segmentd.api.backend import backend_of
from segmentd.api.problems import documented

router = APIRouter(tags=["Health"])


@router.get("/healthz", operation_id="check_alive")
async def check_alive() -> dict[str, str]:
    """The API process is alive."""
    return {"status": "ok"}


@router.get("/readyz", operation_id="check_ready", responses=documented(503))
async def check_ready(request: Request) -> dict[str, str]:
    """Redis answers, and each lane has a worker whose kernels are compiled."""
    if obstacle := (await backend_of(request).readiness()).obstacle:
        raise HTTPException(503, obstacle)
    return {"status": "ready"}
