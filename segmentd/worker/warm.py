"""The warm RQ worker. RQ's bookkeeping runs here; the work runs in a horse that stays alive."""

import logging
import os
import socket
import threading
import time
from contextvars import ContextVar
from typing import Any

from redis import Redis, RedisError
from rq import worker_registration
from rq.exceptions import StopRequested
from rq.job import Job as RqJob
from rq.serializers import JSONSerializer
from rq.utils import now
from rq.worker import SimpleWorker

from segmentd.worker import janitor
from segmentd.worker.lanes import COMPILING_FIELD, connect, lane_queue, live_workers
from segmentd.worker.ledger import Ledger
from segmentd.worker.records import Job, Outcome, Problem
from segmentd.worker.settings import Lane, Settings, SetupError, writable_folder
from segmentd.worker.stable import HorseDiedError, Stable
from segmentd.worker.store import Store

log = logging.getLogger(__name__)

_LEASE_SECONDS = 6  # A worker that is silent for this long loses its job to another.
_BEAT_SECONDS = 1
_MAX_ATTEMPTS = 2
_BULK_NICENESS = 10
_REDIS_PATIENCE_SECONDS = 60

_current: ContextVar["WarmWorker"] = ContextVar("worker")


class RunAgainError(Exception):
    """Makes RQ queue the job again."""


def run_job(job_id: str) -> None:
    """The function that every RQ job names."""
    _current.get().run(job_id)


def work(settings: Settings, lane: Lane) -> None:
    writable_folder(settings.cache_dir, "kernel cache", "SEGMENTD_CACHE_DIR")
    store, ledger = Store(settings), Ledger(connect(settings, _REDIS_PATIENCE_SECONDS))
    _await_redis(settings, ledger.redis)
    if lane == "bulk":
        os.nice(_BULK_NICENESS)
    worker = WarmWorker(settings, lane, ledger)
    if lane == "bulk":
        threading.Thread(target=janitor.patrol, args=(ledger, store), daemon=True).start()
    _current.set(worker)
    logging.getLogger("rq").propagate = False
    worker.work(logging_level="WARNING")


def check_alive(settings: Settings, lane: Lane) -> None:
    try:
        hosts = [host for host, _ in live_workers(lane, connect(settings))]
    except RedisError as error:
        raise SetupError(f"cannot reach SEGMENTD_REDIS_URL: {error}") from error
    if socket.gethostname() not in hosts:
        raise SetupError(f"this host has no live worker on the {lane} lane.")


def _await_redis(settings: Settings, patient: Redis) -> None:
    try:
        connect(settings).ping()
    except RedisError as error:
        log.warning("Waiting for SEGMENTD_REDIS_URL: %s", error)
        try:
            patient.ping()
        except RedisError:
            raise SetupError(f"cannot reach SEGMENTD_REDIS_URL: {error}") from error


class WarmWorker(SimpleWorker):
    def __init__(self, settings: Settings, lane: Lane, ledger: Ledger) -> None:
        self._settings, self._ledger, self._last_beat = settings, ledger, 0.0
        self._announced: str | None = None
        super().__init__(
            [lane_queue(lane, ledger.redis)],
            connection=ledger.redis,
            serializer=JSONSerializer,
            maintenance_interval=2 * _BEAT_SECONDS,
            worker_ttl=15 + _BEAT_SECONDS,  # RQ waits for a job 15 seconds less than this.
        )
        self._stable = Stable(settings)

    def run(self, job_id: str) -> None:
        self._await_horse()
        if (job := self._ledger.start(job_id)) is None:
            return
        if job.attempts > _MAX_ATTEMPTS:
            self._ledger.finish(job, _crashed("the worker was killed"))
            return
        try:
            self._ledger.finish(job, self._ride(job))
        except RedisError:
            self._stable.replace()  # Or its late answer would pass for the next job's.
            raise
        except HorseDiedError as death:
            log.warning("Job %s ended its process: %s.", job.id, death)
            again = not death.timed_out and job.attempts < _MAX_ATTEMPTS
            if again:
                self._ledger.put_back(job, blameless=False)
            else:
                self._ledger.finish(job, self._explain(death))
            self._stable.replace()
            if again:
                raise RunAgainError from None

    def _ride(self, job: Job) -> Outcome:
        self._stable.send(job)
        while (outcome := self._stable.listen(_BEAT_SECONDS / 4)) is None:
            self.heartbeat()
            asked = self._shutdown_requested_date
            if asked and (now() - asked).total_seconds() >= self._settings.stop_seconds:
                self._ledger.put_back(job, blameless=True)
                raise StopRequested
        return outcome

    def _explain(self, death: HorseDiedError) -> Outcome:
        if not death.timed_out:
            return _crashed(str(death))
        detail = (
            f"The job ran into its time limit of {self._settings.job_seconds:g} s. Send a smaller "
            "image or a cheaper config, or raise SEGMENTD_JOB_SECONDS."
        )
        return Outcome(error=Problem.of(422, detail))

    def _await_horse(self) -> None:
        """Return when a horse is up. One that died between jobs is no job's fault."""
        while True:
            try:
                self._stable.listen(_BEAT_SECONDS / 4 if self._stable.compiling is None else 0)
            except HorseDiedError as death:
                log.warning("The idle work process died (%s), and is started again.", death)
                self._stable.replace()
            self.heartbeat()
            if self._stop_requested:
                raise StopRequested
            if self._stable.compiling is not None:
                return

    @property
    def should_run_maintenance_tasks(self) -> bool:
        unsettled = self._stop_requested or self._stable.compiling != ""
        return unsettled or bool(super().should_run_maintenance_tasks)

    def run_maintenance_tasks(self) -> None:
        self._await_horse()
        super().run_maintenance_tasks()  # type: ignore[no-untyped-call]

    def get_heartbeat_ttl(self, job: RqJob, working_time: float = 0.0) -> int:
        return _LEASE_SECONDS

    def heartbeat(self, timeout: int | None = None, pipeline: Any = None) -> None:
        """Renew the leases. RQ asks four times for each job; once a second is enough."""
        recent = time.monotonic() - self._last_beat < _BEAT_SECONDS / 2
        if recent and self._announced == self._stable.compiling:
            return
        self._announced = self._stable.compiling
        self._last_beat, self.last_heartbeat = time.monotonic(), now()
        state = self.serialize()
        if self._stable.compiling is not None:
            state[COMPILING_FIELD] = self._stable.compiling
        with self.connection.pipeline() as beat:
            beat.hset(self.key, mapping=state)
            beat.expire(self.key, _LEASE_SECONDS)
            worker_registration.register(self, beat)  # Again, in case Redis was away.
            for execution in self.executions.values():
                execution.heartbeat(self.queues[0].started_job_registry, _LEASE_SECONDS, beat)
            beat.execute()

    def handle_exception(self, job: RqJob, *exc_info: Any) -> None:
        if exc_info[0] not in (RunAgainError, StopRequested):
            super().handle_exception(job, *exc_info)

    def _shutdown(self) -> None:
        """RQ would raise inside the signal handler, which can strand a job that it just took."""
        self._stop_requested = True

    def subscribe(self) -> None:
        """No RQ commands are used, and their listener would delay each stop by a minute."""

    def teardown(self) -> None:
        self._stable.close()
        super().teardown()  # type: ignore[no-untyped-call]


def _crashed(cause: str) -> Outcome:
    detail = (
        f"The job's process died {_MAX_ATTEMPTS} times ({cause}), which often means too little "
        "memory. Send a smaller image, or try again later."
    )
    return Outcome(error=Problem.of(503, detail))
