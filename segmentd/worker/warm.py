"""The warm RQ worker. The work runs in a horse that stays alive between jobs.

RQ queues the jobs, hands them out and knows the workers. A job's state and lease are the ledger's
alone: RQ's own recovery waits on locks that a killed worker can hold for a quarter of an hour.
"""

import logging
import os
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from typing import Any, TypeVar

from pydantic import ValidationError
from redis import RedisError
from rq import Queue, worker_registration
from rq.exceptions import DequeueTimeout, StopRequested
from rq.job import Job as RqJob
from rq.serializers import JSONSerializer
from rq.utils import now
from rq.worker import SimpleWorker

from segmentd.worker import janitor
from segmentd.worker.lane_names import Lane
from segmentd.worker.lanes import COMPILING_FIELD, connect, lane_queue, live_workers
from segmentd.worker.ledger import Blobs, Ledger, NewerFormatError
from segmentd.worker.logs import facts
from segmentd.worker.meters import increments
from segmentd.worker.records import Job, Outcome
from segmentd.worker.settings import Settings, SetupError, writable_folder
from segmentd.worker.stable import HorseDiedError, Stable
from segmentd.worker.store import Store, StoreErrors

log = logging.getLogger(__name__)

T = TypeVar("T")

_SILENCE_SECONDS = 6  # After this, a worker no longer counts as alive.
_BEAT_SECONDS = 1
_GLANCE_SECONDS = 0.25  # How soon a running job notices that it was cancelled.
_MAX_ATTEMPTS = 2
_BULK_NICENESS = 10
_REDIS_PATIENCE_SECONDS = 60

_current: ContextVar["WarmWorker"] = ContextVar("worker")


def run_job(job_id: str) -> None:
    """The function that every RQ job names."""
    _current.get().run(job_id)


def work(settings: Settings, lane: Lane) -> None:
    writable_folder(settings.cache_dir, "kernel cache", "SEGMENTD_CACHE_DIR")
    store, ledger = Store(settings), Ledger(connect(settings))
    _await_redis(ledger)
    if lane == "bulk":
        os.nice(_BULK_NICENESS)
    worker = WarmWorker(settings, lane, ledger, store)
    if lane == "bulk":
        threading.Thread(target=janitor.patrol, args=(ledger, store), daemon=True).start()
    _current.set(worker)
    worker.work(logging_level="WARNING")


def check_alive(settings: Settings, lane: Lane) -> None:
    try:
        hosts = [host for host, _ in live_workers(lane, connect(settings))]
    except RedisError as error:
        raise SetupError(f"cannot reach SEGMENTD_REDIS_URL: {error}") from error
    if socket.gethostname() not in hosts:
        raise SetupError(f"this host has no live worker on the {lane} lane.")


def _await_redis(ledger: Ledger) -> None:
    deadline = None
    while True:
        try:
            ledger.redis.ping()
            return
        except RedisError as error:
            if deadline is None:
                log.warning("Waiting for SEGMENTD_REDIS_URL: %s", error)
                deadline = time.monotonic() + _REDIS_PATIENCE_SECONDS
            elif time.monotonic() > deadline:
                raise SetupError(f"cannot reach SEGMENTD_REDIS_URL: {error}") from error
        time.sleep(_GLANCE_SECONDS)


class WarmWorker(SimpleWorker):
    def __init__(self, settings: Settings, lane: Lane, ledger: Ledger, store: Store) -> None:
        self._settings, self._ledger, self._store = settings, ledger, store
        self._last_beat, self._redis_is_away, self._is_busy = 0.0, False, False
        self._announced: str | None = None
        super().__init__(
            [lane_queue(lane, ledger.redis)], connection=ledger.redis, serializer=JSONSerializer
        )
        self._stable = Stable(settings)

    def run(self, job_id: str) -> None:
        try:
            self._await_horse()
            if job := self._insist(partial(self._ledger.start, job_id, self.name)):
                self._attempt(job)
        except (NewerFormatError, ValidationError) as error:  # Or it would stop every worker.
            log.error("The job's record cannot be read: %s", error, extra=facts(job_id=job_id))
            outcome = Outcome.failure("internal", "The worker cannot read this job. Upgrade it.")
            self._insist(partial(self._ledger.finish, job_id, outcome, {}, {}))
        except StopRequested:
            with suppress(RedisError):  # Its lease then runs out instead.
                self._ledger.put_back(job_id, self.name, blameless=True)
            raise

    def _attempt(self, job: Job) -> None:
        began = time.time()
        if job.attempts > _MAX_ATTEMPTS:
            self._finish(job, _crashed("the worker was killed"), self._survey(job), began)
            return
        try:
            outcome = self._ride(job)
        except HorseDiedError as death:
            log.warning("The job's process died: %s.", death, extra=facts(**job.ids))
            if death.timed_out or job.attempts == _MAX_ATTEMPTS:
                self._finish(job, self._explain(death), self._survey(job), began)
            else:
                self._insist(partial(self._ledger.put_back, job.id, self.name, blameless=False))
            self._stable.replace()
            return
        if outcome:
            # An earlier attempt may have left blobs that this one found, and did not write.
            blobs = self._survey(job) if job.attempts > 1 else self._stable.written
            self._finish(job, outcome, blobs, began)
        else:
            self._stable.interrupt()
            log.info("Job stopped: cancelled, or no longer this worker's.", extra=facts(**job.ids))
            self._insist(partial(self._ledger.account, self._survey(job)))

    def _ride(self, job: Job) -> Outcome | None:
        """None if the job was taken from this worker. It goes on while Redis is away."""
        self._stable.send(job)
        while (outcome := self._stable.listen(_GLANCE_SECONDS)) is None:
            with self._despite_outage():
                if not self._ledger.renew(job.id, self.name):
                    return None
                self.heartbeat()
            self._stop_if_overdue()
        return outcome

    def _finish(self, job: Job, outcome: Outcome, blobs: Blobs, began: float) -> None:
        waited, ran = max(began - job.created_at, 0), time.time() - began
        metrics = increments(job, outcome, waited, ran)
        if self._insist(partial(self._ledger.finish, job.id, outcome, blobs, metrics)):
            timing = {"wait_ms": round(waited * 1e3, 1), "run_ms": round(ran * 1e3, 1)}
            known = facts(**job.ids, method=job.method, cause=outcome.cause, **timing)
            log.info("Job %s.", outcome.status, extra=known)

    def _survey(self, job: Job) -> Blobs:
        """What lies wherever the job may have written, when its horse cannot tell."""
        blobs: dict[str, int] = {}
        with suppress(*StoreErrors):
            for folder in job.written_folders:
                blobs |= self._store.sizes(folder)
        return blobs

    def _explain(self, death: HorseDiedError) -> Outcome:
        if not death.timed_out:
            return _crashed(str(death))
        return Outcome.failure(
            "time_limit",
            f"The job ran into its time limit of {self._settings.job_seconds:g} s. Send a smaller "
            "image or a cheaper config, or raise SEGMENTD_JOB_SECONDS.",
        )

    def _await_horse(self) -> None:
        """Return when a horse is up. One that died between jobs is no job's fault."""
        while not self._stop_requested:
            try:
                self._stable.listen(_GLANCE_SECONDS if self._stable.compiling is None else 0)
            except HorseDiedError as death:
                log.warning("The idle work process died (%s), and is started again.", death)
                self._stable.replace()
            self.heartbeat()
            if self._stable.compiling is not None:
                return
        raise StopRequested

    def _stop_if_overdue(self) -> None:
        asked = self._shutdown_requested_date
        if asked and (now() - asked).total_seconds() >= self._settings.stop_seconds:
            raise StopRequested

    def _insist(self, call: Callable[[], T]) -> T:
        while True:
            with self._despite_outage():
                result = call()
                self._redis_is_away = False
                return result
            self._stop_if_overdue()

    @contextmanager
    def _despite_outage(self) -> Iterator[None]:
        try:
            yield
        except RedisError as error:
            if not self._redis_is_away:
                log.warning("Waiting for Redis: %s", error)
            self._redis_is_away = True
            time.sleep(_GLANCE_SECONDS)

    # RQ's hooks.

    def dequeue_job_and_maintain_ttl(
        self, timeout: int | None, max_idle_time: int | None = None
    ) -> tuple[RqJob, Queue] | None:
        """RQ's own would pause up to a minute after an outage, and be deaf to a stop."""
        while True:
            self._await_horse()
            with self._despite_outage(), suppress(DequeueTimeout):
                return Queue.dequeue_any(
                    self.queues, _BEAT_SECONDS, self.connection, serializer=self.serializer
                )

    def execute_job(self, job: RqJob, queue: Queue) -> None:
        self._is_busy = True
        job.perform()
        self._is_busy = False

    def heartbeat(self, timeout: int | None = None, pipeline: Any = None) -> None:
        """Show that this worker lives, and free the jobs of those that do not."""
        recent = time.monotonic() - self._last_beat < _BEAT_SECONDS / 2
        if recent and self._announced == self._stable.compiling:
            return
        self._announced = self._stable.compiling
        self._last_beat, self.last_heartbeat = time.monotonic(), now()
        state = self.serialize() | {"state": "busy" if self._is_busy else "idle"}
        if self._stable.compiling is not None:
            state[COMPILING_FIELD] = self._stable.compiling
        with self._despite_outage(), self.connection.pipeline() as beat:
            beat.hset(self.key, mapping=state)
            beat.expire(self.key, _SILENCE_SECONDS)
            worker_registration.register(self, beat)  # Again, in case Redis was away.
            beat.sadd(Queue.redis_queues_keys, self.queues[0].key)
            beat.execute()
            self._redis_is_away = False
            for job_id in self._ledger.recover():
                log.warning("Job lost by its worker, and queued again.", extra=facts(job_id=job_id))

    def run_maintenance_tasks(self) -> None:
        self.last_cleaned_at = now()  # type: ignore[assignment]
        with self._despite_outage():
            worker_registration.clean_worker_registry(self.queues[0])

    def check_for_suspension(self, burst: bool) -> None:
        """`rq suspend` is not supported, and asking would cost each job a round trip."""

    def subscribe(self) -> None:
        """No RQ commands are used, and their listener would delay each stop by a minute."""

    def _shutdown(self) -> None:
        """RQ would raise inside the signal handler, which can strand a job that it just took."""
        self._stop_requested = True

    def teardown(self) -> None:
        self._stable.close()
        with suppress(RedisError):
            super().teardown()  # type: ignore[no-untyped-call]


def _crashed(cause: str) -> Outcome:
    return Outcome.failure(
        "crash",
        f"The job's process died {_MAX_ATTEMPTS} times ({cause}), which often means too little "
        "memory. Send a smaller image, or try again later.",
    )
