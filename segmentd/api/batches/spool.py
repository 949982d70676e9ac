"""A form of thousands of files, received into one temporary file.

Starlette would hold each small file in memory, and a descriptor for each large one.
"""

import io
import os
import tempfile
from collections.abc import Callable, Coroutine
from typing import Any, BinaryIO, cast

from fastapi import HTTPException, Request, Response
from fastapi.routing import APIRoute
from starlette.datastructures import FormData
from starlette.formparsers import MultiPartException, MultiPartParser

from segmentd.api.backend import backend_of

FILES_PER_JOB = 10
_MAX_TEXT_BYTES = 4 << 20


class _Part(io.RawIOBase):
    """One file's stretch of the spool. Parts are written one after another, and then only read."""

    _rolled = False  # Or Starlette would go to a thread for each write, seek and close.

    def __init__(self, spool: BinaryIO) -> None:
        self._spool, self._start, self._size, self._position = spool, 0, 0, 0

    def write(self, data: Any) -> int:
        if not self._size:
            self._start = self._spool.tell()
        self._size += self._spool.write(data)
        self._spool.flush()
        return len(data)

    def read(self, size: int | None = -1) -> bytes:
        left = max(self._size - self._position, 0)
        wanted = left if size is None or size < 0 else min(size, left)
        data = os.pread(self._spool.fileno(), wanted, self._start + self._position)
        self._position += len(data)
        return data

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if (position := offset + (0, self._position, self._size)[whence]) < 0:
            raise OSError("seek before the start")
        self._position = position
        return position

    def seekable(self) -> bool:
        return True


class _Parser(MultiPartParser):
    def __init__(self, request: Request, spool: BinaryIO, max_jobs: int) -> None:
        limits = {"max_files": FILES_PER_JOB * max_jobs, "max_fields": max_jobs + 100}
        super().__init__(request.headers, request.stream(), **limits)
        self._spool, self._text_bytes = spool, 0

    def on_headers_finished(self) -> None:
        super().on_headers_finished()
        if upload := self._current_part.file:
            self._files_to_close_on_error.pop().close()
            upload.file = cast(BinaryIO, _Part(self._spool))

    def on_part_end(self) -> None:
        super().on_part_end()
        self._text_bytes += len(self._current_part.data)
        if self._text_bytes > _MAX_TEXT_BYTES:
            raise MultiPartException(f"Its text fields exceed {_MAX_TEXT_BYTES >> 20} MB.")


class _SpoolingRequest(Request):
    spool: BinaryIO

    async def _get_form(self, **limits: Any) -> FormData:
        if self._form is None and self.headers.get("content-type", "").startswith("multipart/"):
            parser = _Parser(self, self.spool, backend_of(self).settings.max_batch_jobs)
            try:
                self._form = await parser.parse()
            except MultiPartException as error:
                raise HTTPException(400, error.message) from error
        return await super()._get_form(**limits)


class SpoolingRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_spooled(request: Request) -> Response:
            spooling = _SpoolingRequest(request.scope, request.receive)
            with tempfile.TemporaryFile() as spooling.spool:
                return await handle(spooling)

        return handle_spooled
