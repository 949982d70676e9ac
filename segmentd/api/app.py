"""The FastAPI application, and the server that runs it."""

import gc
import socket
from importlib.metadata import version

import uvicorn
from fastapi import Depends, FastAPI
from fastapi.security import HTTPBearer
from fastapi_swagger import patch_fastapi

from segmentd.api import problems
from segmentd.api.access import FORM_ALLOWANCE, Gate
from segmentd.api.backend import Backend
from segmentd.api.forms import nothing_ignored
from segmentd.api.routes import analyze, evaluate, health, images, jobs, segment
from segmentd.worker.settings import Settings

_DESCRIPTION = """
Post an image, and get back a label map, a mask, an overlay or scores.

To try it: open a method, choose an image, and press Execute.
"""


def create_app(settings: Settings) -> FastAPI:
    app = FastAPI(
        title="segmentd",
        version=version("segmentd"),
        description=_DESCRIPTION,
        docs_url=None,
        redoc_url=None,
        swagger_ui_oauth2_redirect_url=None,
        max_body_size=settings.max_image_bytes + FORM_ALLOWANCE,
    )
    app.state.backend = Backend(settings)
    app.add_middleware(Gate, settings=settings)
    problems.install(app, settings.max_image_bytes)
    checks, refusals = [Depends(nothing_ignored)], problems.documented(400, 403)
    if settings.api_keys:  # The gate checks keys; this gives Swagger UI its Authorize button.
        checks.append(Depends(HTTPBearer(auto_error=False)))
        refusals = problems.documented(401)
    for routes in segment, jobs, images, evaluate, analyze:
        app.include_router(routes.router, prefix="/v1", dependencies=checks, responses=refusals)
    app.include_router(health.router)
    swagger = {"tryItOutEnabled": True, "displayRequestDuration": True, "validatorUrl": None}
    patch_fastapi(app, title="segmentd", swagger_ui_parameters=swagger)
    return app


def run(app: FastAPI, listener: socket.socket, settings: Settings) -> None:
    config = uvicorn.Config(
        app,
        log_level="warning",
        access_log=False,
        timeout_keep_alive=75,  # Longer than clients and load balancers keep idle connections.
        timeout_graceful_shutdown=int(settings.stop_seconds) + 1,
    )
    gc.freeze()  # Full collections would otherwise walk every imported module.
    uvicorn.Server(config).run([listener])
