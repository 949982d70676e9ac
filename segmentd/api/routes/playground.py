"""The playground: static files that use the public API alone."""

from pathlib import Path

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.staticfiles import StaticFiles

_FOLDER = Path(__file__).parent.parent / "playground"
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",  # After an upgrade, old modules must not meet new ones.
}


def install(app: FastAPI) -> None:
    files = StaticFiles(directory=_FOLDER)
    names = {path.relative_to(_FOLDER).as_posix() for path in _FOLDER.rglob("*.*")}

    async def serve(request: Request) -> Response:
        name = request.path_params.get("name", "index.html")
        if name not in names:
            raise HTTPException(404)
        response = await files.get_response(name, request.scope)
        response.headers.update(_HEADERS)
        return response

    for path in "/", "/playground/{name:path}":
        app.add_route(path, serve, methods=["GET"], include_in_schema=False)
