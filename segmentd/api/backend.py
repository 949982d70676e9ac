"""The API's view of the queue and the store: plan, find, wait."""

import asyncio
import math
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import TypeVar

from fastapi import HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from redis import ConnectionError as RedisConnectionError
from redis import RedisError
from redis import asyncio as aioredis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from segmentd.core.errors import InputError
from segmentd.worker.intake import Intake
from segmentd.worker.lanes import TIMEOUT_SECONDS, Readiness, connect, redis_url
from segmentd.worker.ledger import Ledger, parse, redis_key
from segmentd.worker.records import Batch, Job, Record, Upload, upload_folder
from segmentd.worker.settings import Settings
from segmentd.worker.store import Store

R = TypeVar("R", bound=Record)
W = TypeVar("W", Job, Batch)

ID = re.compile("[0-9a-f]{32}")
_SLICE_SECONDS = 1.0
_MAX_WAITERS = 5000


class Backend:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.ledger = settings, Ledger(connect(settings))
        self.store = Store(settings)
        self.intake = Intake(settings, self.ledger, self.store)
        self.stopping_since = math.inf
        self._waiters = aioredis.Redis.from_url(
            redis_url(settings),
            max_connections=_MAX_WAITERS,
            retry=Retry(NoBackoff(), 1, (RedisConnectionError,)),
            socket_connect_timeout=TIMEOUT_SECONDS,
            socket_timeout=TIMEOUT_SECONDS,
        )

    def check_cost(self, seconds: float, size: tuple[int, int]) -> None:
        if seconds > (limit := self.settings.job_seconds):
            raise InputError(
                f"This would take about {seconds:.3g} s at {size[0]}x{size[1]}, and a job's time "
                f"limit is {limit:g} s. Lower `scale` or `max_side`, choose cheaper "
                "parameters (a smaller k, a larger l0_kappa), or raise SEGMENTD_JOB_SECONDS."
            )

    async def job(self, job_id: str, owner: str) -> Job:
        job = await self._owned(Job, job_id, owner)
        if job.task.kind != "segment":
            raise _missing(Job)
        return await self._with_expiry(job)

    async def batch(self, batch_id: str, owner: str) -> Batch:
        return await self._owned(Batch, batch_id, owner)

    def upload(self, image_id: str, owner: str) -> Upload:
        upload = (
            self.ledger.read(Upload, upload_folder(image_id)) if ID.fullmatch(image_id) else None
        )
        if upload is None or upload.owner != owner:
            raise HTTPException(
                404,
                f"image_id: there is no image {image_id[:40]!r}; it may have expired or been "
                "deleted.",
            )
        return upload

    async def wait(self, record: W, seconds: float, *, for_result: bool = False) -> W:
        """The record as soon as it has ended, or as it is when the time is up."""
        deadline = time.monotonic() + seconds
        grace = self.settings.stop_seconds if for_result else 0
        while not record.ended:
            if (left := min(deadline, self.stopping_since + grace) - time.monotonic()) <= 0:
                break
            pause = min(left, _SLICE_SECONDS)
            pipeline = self._waiters.pipeline(transaction=False)
            ended = redis_key(f"ended/{record.id}")
            pipeline.xread({ended: "0-0"}, block=max(int(pause * 1000), 1))
            pipeline.hgetall(redis_key(record.path))
            _, fields = await pipeline.execute()
            if (latest := parse(type(record), fields)) is None:
                raise _missing(type(record))
            record = await self._with_expiry(latest) if isinstance(latest, Job) else latest
            if not record.ended and for_result and (await self.readiness()).compiling:
                deadline += pause
        return record

    async def result(self, job: Job, headers: Mapping[str, str], mend: str) -> Job:
        """Wait for a job on behalf of its client, and raise its failure as the reply."""
        job = await self.wait(job, self.settings.wait_seconds, for_result=True)
        if not job.ended:
            if job.task.kind == "segment":
                await run_in_threadpool(self.ledger.keep, job, self.settings.keep_seconds)
            if self.stopping_since < math.inf:
                raise HTTPException(503, f"This server is stopping. {mend}", dict(headers))
            detail = f"The job is still {job.status} after {self.settings.wait_seconds:g} s. {mend}"
            raise HTTPException(504, detail, dict(headers))
        if job.status == "canceled":
            raise HTTPException(409, "The job was cancelled by another request.", dict(headers))
        if problem := job.outcome.error or job.outcome.output_error:
            raise HTTPException(problem.status, problem.detail, dict(headers))
        return job

    @contextmanager
    def while_wanted(self, request: Request, job: Job) -> Iterator[None]:
        """A client that hangs up, as one does when a click overtakes the last, frees its place."""

        async def watch() -> None:
            while (await request.receive())["type"] != "http.disconnect":
                pass
            with suppress(RedisError):
                await run_in_threadpool(self.ledger.abandon, job)

        watching = asyncio.create_task(watch())
        try:
            yield
        finally:
            watching.cancel()

    async def readiness(self) -> Readiness:
        return await run_in_threadpool(Readiness.of, self.ledger.redis)

    async def _owned(self, kind: type[R], record_id: str, owner: str) -> R:
        """Another key's record looks the same as none."""
        record = None
        if ID.fullmatch(record_id):
            key = redis_key(f"{kind.COLLECTION}/{record_id}")
            record = parse(kind, await self._waiters.hgetall(key))
        if record is None or record.owner != owner:
            raise _missing(kind)
        return record

    async def _with_expiry(self, job: Job) -> Job:
        """A batch's jobs last as long as it does."""
        if job.batch_id:
            key = redis_key(f"{Batch.COLLECTION}/{job.batch_id}")
            if (expiry := await self._waiters.hget(key, "expires_at")) != b"null":
                job.expires_at = float(expiry or 0)
                if job.expires_at < time.time():
                    raise _missing(Job)
        return job


def _missing(kind: type[Record]) -> HTTPException:
    noun = kind.__name__.lower()
    return HTTPException(
        404, f"There is no {noun} with this id; it may have expired or been deleted."
    )


def backend_of(request: Request) -> Backend:
    backend: Backend = request.app.state.backend
    return backend
