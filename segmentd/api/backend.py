"""The API's view of the queue and the store: submit, wait, fetch."""

import re
import time
from collections.abc import Mapping

from fastapi import HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from redis import asyncio as aioredis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from segmentd.core.errors import InputError
from segmentd.worker.intake import Intake
from segmentd.worker.lanes import Readiness, connect, redis_url
from segmentd.worker.ledger import Ledger, ended_key, parse, record_key
from segmentd.worker.records import Job, Task, Upload, job_folder, upload_folder
from segmentd.worker.settings import Settings
from segmentd.worker.store import Store

_SLICE_SECONDS = 1.0
_MAX_WAITERS = 5000
_ID = re.compile("[0-9a-f]{32}")


class Backend:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.ledger = settings, Ledger(connect(settings))
        self.store = Store(settings)
        self.intake = Intake(settings, self.ledger, self.store)
        self._waiters = aioredis.Redis.from_url(
            redis_url(settings), max_connections=_MAX_WAITERS, retry=Retry(NoBackoff(), 1)
        )

    def plan(
        self, task: Task, owner: str, size: tuple[int, int], seconds: float, awaited: bool
    ) -> Job:
        """Choose a lane by the estimated cost, or refuse a job that cannot finish."""
        settings = self.settings
        if seconds > settings.job_seconds:
            raise InputError(
                f"This would take about {seconds:.3g} s at {size[0]}x{size[1]}, and a job's time "
                f"limit is {settings.job_seconds:g} s. Lower `scale` or `max_side`, choose cheaper "
                "parameters (a smaller k, a larger l0_kappa), or raise SEGMENTD_JOB_SECONDS."
            )
        return Job(
            owner=owner,
            size=size,
            task=task,
            lane="interactive" if awaited and seconds <= settings.interactive_seconds else "bulk",
            estimated_seconds=seconds,
            keep_seconds=settings.keep_delivered_seconds if awaited else settings.keep_seconds,
        )

    async def job(self, job_id: str, owner: str) -> Job:
        job = None
        if _ID.fullmatch(job_id):
            job = parse(Job, await self._waiters.hgetall(record_key(job_folder(job_id))))
        if job is None or job.owner != owner or job.task.kind != "segment":
            raise _no_job()
        return job

    def upload(self, image_id: str, owner: str) -> Upload:
        upload = (
            self.ledger.read(Upload, upload_folder(image_id)) if _ID.fullmatch(image_id) else None
        )
        if upload is None or upload.owner != owner:
            raise HTTPException(
                404, "image_id: there is no such image; it may have expired or been deleted."
            )
        return upload

    async def wait(self, job: Job, seconds: float, *, excuse_compiling: bool = False) -> Job:
        """The job as soon as it has ended, or as it is when the time is up."""
        deadline = time.monotonic() + seconds
        while not job.ended and (left := deadline - time.monotonic()) > 0:
            pause = min(left, _SLICE_SECONDS)
            pipeline = self._waiters.pipeline(transaction=False)
            pipeline.xread({ended_key(job.id): "0-0"}, block=max(int(pause * 1000), 1))
            pipeline.hgetall(record_key(job.folder))
            _, fields = await pipeline.execute()
            if (latest := parse(Job, fields)) is None:
                raise _no_job()
            job = latest
            if not job.ended and excuse_compiling and (await self.readiness()).compiling:
                deadline += pause
        return job

    async def result(self, job: Job, headers: Mapping[str, str], mend: str) -> Job:
        """Wait for a job on behalf of its client, and raise its failure as the reply."""
        job = await self.wait(job, self.settings.wait_seconds, excuse_compiling=True)
        if not job.ended:
            if job.task.kind == "segment":
                await run_in_threadpool(self.ledger.keep, job, self.settings.keep_seconds)
            detail = f"The job is still {job.status} after {self.settings.wait_seconds:g} s. {mend}"
            raise HTTPException(504, detail, dict(headers))
        if problem := job.outcome.error or job.outcome.output_error:
            raise HTTPException(problem.status, problem.detail, dict(headers))
        return job

    async def readiness(self) -> Readiness:
        return await run_in_threadpool(Readiness.of, self.ledger.redis)


def _no_job() -> HTTPException:
    return HTTPException(404, "There is no job with this id; it may have expired.")


def backend_of(request: Request) -> Backend:
    backend: Backend = request.app.state.backend
    return backend
