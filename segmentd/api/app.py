"""The FastAPI application, and the server that runs it."""

import gc
import socket
import time
from functools import partial
from importlib.metadata import version
from types import FrameType
from typing import cast

import uvicorn
from fastapi import Depends, FastAPI
from fastapi.middleware.cors import CORSMiddleware
from fastapi.security import HTTPBearer
from fastapi_swagger import patch_fastapi

from segmentd.api import openapi, problems
from segmentd.api.access import FORM_ALLOWANCE, Gate
from segmentd.api.backend import Backend
from segmentd.api.forms import nothing_ignored
from segmentd.api.journal import Journal
from segmentd.api.routes import (
    analyze,
    batches,
    evaluate,
    health,
    images,
    jobs,
    playground,
    segment,
)
from segmentd.worker.settings import Settings

_DESCRIPTION = """
Post an image, and get back a label map, a mask, an overlay or scores.

To try it: open a method, choose an image, and press Execute.

From a program: `upload_image` once, `submit_job`, `get_job` with `wait`, then `get_output`.
For many images or configs: `submit_batch`, `get_batch` with `wait`, then `get_batch_results`.
"""
_EXPOSED_HEADERS = (
    *("Location", "ETag", "Retry-After", "Content-Disposition", "Server-Timing"),
    *("Segmentd-Warnings", "X-Request-ID", "Idempotent-Replayed"),
)


def create_app(settings: Settings) -> FastAPI:
    app = FastAPI(
        title="segmentd",
        version=version("segmentd"),
        description=_DESCRIPTION,
        docs_url=None,
        redoc_url=None,
        swagger_ui_oauth2_redirect_url=None,
    )
    app.state.backend = Backend(settings)
    app.add_middleware(Gate, settings=settings)
    if settings.cors_origins:  # Outside the gate, since a preflight carries no key.
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.cors_origins,
            allow_methods=["GET", "POST", "DELETE"],
            allow_headers=["*"],
            expose_headers=_EXPOSED_HEADERS,
        )
    app.add_middleware(Journal)
    problems.install(app, settings)
    _add_routes(app, settings)
    openapi.install(app)
    playground.install(app)
    swagger = {"tryItOutEnabled": True, "displayRequestDuration": True, "validatorUrl": None}
    patch_fastapi(
        app, title="segmentd", redirect_from_root_to_docs=False, swagger_ui_parameters=swagger
    )
    return app


def _add_routes(app: FastAPI, settings: Settings) -> None:
    checks, refusals = [Depends(nothing_ignored)], problems.documented(400, 403, 422)
    if settings.api_keys:  # The gate checks keys; this gives Swagger UI its Authorize button.
        checks.append(Depends(HTTPBearer(auto_error=False)))
        refusals = problems.documented(401, 422)
    include = partial(
        app.include_router,
        prefix="/v1",
        dependencies=checks,
        responses=refusals,
        # Set on the app, this limit would replace the gate's refusals with plain text.
        max_body_size=settings.max_image_bytes + FORM_ALLOWANCE,
    )
    for routes in segment, jobs, images, evaluate, analyze:
        include(routes.router)
    include(batches.intake_router, max_body_size=settings.max_batch_bytes + FORM_ALLOWANCE)
    include(batches.router)
    app.include_router(health.router)
    include(health.metrics_router, prefix="")


class _Server(uvicorn.Server):
    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Waiting clients get an answer before their connections are closed."""
        backend: Backend = cast(FastAPI, self.config.app).state.backend
        backend.stopping_since = min(backend.stopping_since, time.monotonic())
        super().handle_exit(sig, frame)


def run(app: FastAPI, listener: socket.socket, settings: Settings) -> None:
    config = uvicorn.Config(
        app,
        log_config=None,
        log_level="warning",
        access_log=False,
        timeout_keep_alive=75,  # Longer than clients and load balancers keep idle connections.
        timeout_graceful_shutdown=int(settings.stop_seconds) + 2,
    )
    gc.freeze()  # Full collections would otherwise walk every imported module.
    _Server(config).run([listener])
