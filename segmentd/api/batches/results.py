"""`results.zip`, written as it is sent, under the client's own names."""

import io
import re
import time
import unicodedata
import zipfile
from collections.abc import AsyncIterator, Iterator, Sequence
from itertools import islice
from pathlib import PurePosixPath
from typing import Any

from fastapi import HTTPException, Request
from fastapi.concurrency import run_in_threadpool

from segmentd.api.backend import backend_of
from segmentd.api.batches.report import report
from segmentd.api.delivery import fetch
from segmentd.api.queries import JOB_OUTPUT
from segmentd.api.replies import JobReply
from segmentd.core.requests import OutputRequest
from segmentd.worker.intake import QueueFullError, StoreFullError
from segmentd.worker.ledger import Ledger
from segmentd.worker.records import Batch, Job

_UNSAFE = re.compile(r'[\x00-\x1f\x7f<>:"|?*\\]')  # In a file's name, on some system.
_MAX_PART_BYTES = 200  # File systems allow 255, and a suffix follows.


def jobs_of(batch: Batch, ledger: Ledger) -> Iterator[Job]:
    """Fails if the batch is erased meanwhile, so that a part never passes for the whole."""
    count = 0
    for _, job in ledger.walk(Job, batch.jobs_index):
        count += 1
        yield job
    if count < batch.total:
        raise FileNotFoundError(f"batch {batch.id} was erased while it was read")


async def results(
    request: Request, batch: Batch, outputs: Sequence[OutputRequest]
) -> AsyncIterator[bytes]:
    ledger, archive, names = backend_of(request).ledger, _Archive(), _Names(batch)
    jobs, missing = jobs_of(batch, ledger), []
    while some := await run_in_threadpool(lambda: list(islice(jobs, 200))):
        for job in some:
            stem = names.stem(job)
            for output in outputs:
                name = f"{stem}.{output.name}"
                try:
                    data = await _content(request, job, output)
                except (HTTPException, QueueFullError, StoreFullError) as error:
                    missing.append(f"{name}: {getattr(error, 'detail', error)}\n")
                else:
                    yield await run_in_threadpool(archive.add, name, data)
    table = await run_in_threadpool(b"".join, report(batch, jobs_of(batch, ledger)))
    yield await run_in_threadpool(archive.add, "report.csv", table)
    if missing:
        yield await run_in_threadpool(archive.add, "missing.txt", "".join(missing).encode())
    yield await run_in_threadpool(archive.close)


async def _content(request: Request, job: Job, output: OutputRequest) -> bytes | memoryview:
    if output.name == JOB_OUTPUT:
        return JobReply.of(job).model_dump_json().encode()
    if job.status != "succeeded":
        error = job.outcome.error
        raise HTTPException(409, error.detail if error else f"The job is {job.status}.")
    return await fetch(request, job, output)


class _Sink(io.RawIOBase):
    def __init__(self) -> None:
        self.pieces: list[bytes] = []

    def write(self, data: Any) -> int:
        self.pieces.append(data)
        return len(data)


class _Archive:
    """Each call returns the next bytes of the zip."""

    def __init__(self) -> None:
        self._sink = _Sink()
        self._zip = zipfile.ZipFile(self._sink, "w")

    def add(self, name: str, data: bytes | memoryview) -> bytes:
        member = zipfile.ZipInfo(name, time.localtime()[:6])
        member.external_attr = 0o644 << 16
        # Even a PNG is deflated, at level 0: streaming readers cannot find a stored file's end.
        self._zip.writestr(member, data, zipfile.ZIP_DEFLATED, int(not name.endswith(".png")))
        return self._drain()

    def close(self) -> bytes:
        self._zip.close()
        return self._drain()

    def _drain(self) -> bytes:
        pieces, self._sink.pieces = self._sink.pieces, []
        return b"".join(pieces)


class _Names:
    """`trip/cat.jpg` becomes `trip/cat`, in a folder for its config if there are several."""

    def __init__(self, batch: Batch) -> None:
        labels = (each.label.replace(" ", "_") for each in batch.configs)
        self._folders = [f"{_safe(f'{index}_{label}')}/" for index, label in enumerate(labels)]
        if len(self._folders) == 1:
            self._folders = [""]
        self._uses: dict[str, int] = {}
        self._stem = ""

    def stem(self, job: Job) -> str:
        """Call for each job in turn. Those of one image follow one another."""
        if job.config_index == 0:
            path = PurePosixPath(*map(_safe, job.name.split("/")))
            self._stem = self._unique(str(path.parent / path.stem))
        return self._folders[job.config_index or 0] + self._stem

    def _unique(self, stem: str) -> str:
        key = unicodedata.normalize("NFC", stem).casefold()
        self._uses[key] = count = self._uses.get(key, 0) + 1
        return stem if count == 1 else self._unique(f"{stem} ({count})")


def _safe(part: str) -> str:
    short = _UNSAFE.sub("_", part).encode()[:_MAX_PART_BYTES].decode(errors="ignore")
    return short if short.strip(". ") else "_"
