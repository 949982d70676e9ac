"""Accepting work: blobs first, then the record and its place in the queue in one step."""

from collections.abc import Mapping
from typing import BinaryIO

from rq import Retry

from segmentd.worker import records
from segmentd.worker.lanes import lane_queue
from segmentd.worker.ledger import Ledger
from segmentd.worker.records import Job, Upload
from segmentd.worker.settings import LANES, Settings
from segmentd.worker.store import Store

_RERUNS = Retry(max=1000, enqueue_at_front=True)  # The job's record counts the attempts.


class QueueFullError(Exception):
    pass


class Intake:
    def __init__(self, settings: Settings, ledger: Ledger, store: Store) -> None:
        self._settings, self._ledger, self._store = settings, ledger, store
        self._queues = {lane: lane_queue(lane, ledger.redis) for lane in LANES}

    def submit(self, job: Job, files: Mapping[str, BinaryIO | Upload]) -> int:
        """Queue a job, and return how many wait before it. It gets its own copy of an upload."""
        queue, pipeline = self._queues[job.lane], self._ledger.redis.pipeline()
        pipeline.llen(queue.key)
        self._ledger.reserve(job.folder, pipeline)
        waiting = int(pipeline.execute()[0])
        if waiting >= self._settings.max_waiting(job.lane):
            self._ledger.forget(job.folder)
            raise QueueFullError(f"{waiting} jobs already wait in the {job.lane} lane.")
        for name, file in files.items():
            if isinstance(file, Upload):
                self._store.copy(file.folder, job.folder, name)
            else:
                self._store.put(job.folder, name, file)
        queue.enqueue_call(
            "segmentd.worker.warm.run_job",
            args=[job.id],
            job_id=job.id,
            timeout=-1,  # The horse enforces the limit, and stops the clock while it compiles.
            result_ttl=0,
            failure_ttl=3600,
            retry=_RERUNS,
            pipeline=pipeline,
        )
        self._ledger.add(job, pipeline)  # Second, because RQ must open the transaction.
        pipeline.execute()
        return waiting

    def keep_upload(self, upload: Upload, file: BinaryIO) -> None:
        self._ledger.reserve(upload.folder, self._ledger.redis)
        self._store.put(upload.folder, records.IMAGE, file)
        with self._ledger.redis.pipeline() as pipeline:
            self._ledger.add(upload, pipeline)
            pipeline.execute()

    def position(self, job: Job) -> int | None:
        return self._queues[job.lane].get_job_position(job.id)
