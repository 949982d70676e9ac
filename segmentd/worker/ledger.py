"""Records in Redis, and the only ways in which they change.

A record is a hash of JSON fields at `segmentd:{folder}`. The sorted set `segmentd:expiries` says
when each folder, and its record, is to be erased.
"""

import time
from collections.abc import Mapping
from typing import Any, TypeVar, cast

import orjson
from redis import Redis
from redis.client import Pipeline

from segmentd.worker.records import (
    Job,
    Outcome,
    Record,
    RenderTask,
    SegmentTask,
    Upload,
    job_folder,
    upload_folder,
)

R = TypeVar("R", bound=Record)

EXPIRIES = "segmentd:expiries"
_ABANDONED_SECONDS = 3600

_IF_ACTIVE = """
local status = redis.call('HGET', KEYS[1], 'status')
if status ~= '"queued"' and status ~= '"running"' then return {} end
"""
_MOVE = f"""{_IF_ACTIVE}
redis.call('HSET', KEYS[1], 'status', ARGV[1])
redis.call('HINCRBY', KEYS[1], 'attempts', ARGV[2])
return redis.call('HGETALL', KEYS[1])
"""
_SET_EXPIRY = """
local expiry = string.format('%.3f', ARGV[2] + redis.call('HGET', KEYS[1], 'keep_seconds'))
redis.call('HSET', KEYS[1], 'expires_at', expiry)
redis.call('ZADD', KEYS[2], expiry, ARGV[1])
"""
_FINISH = f"""{_IF_ACTIVE}
redis.call('HSET', KEYS[1], 'status', ARGV[3], 'outcome', ARGV[4])
{_SET_EXPIRY}
redis.call('XADD', KEYS[3], '*', 'status', ARGV[3])
redis.call('EXPIRE', KEYS[3], 60)
"""
_KEEP = f"""
local old_expiry = redis.call('HGET', KEYS[1], 'expires_at')
if not old_expiry then return end
redis.call('HSET', KEYS[1], 'keep_seconds', ARGV[3])
if old_expiry == 'null' then return end
{_SET_EXPIRY}
"""


def record_key(folder: str) -> str:
    return f"segmentd:{folder}"


def ended_key(job_id: str) -> str:
    """A stream that gets one entry when the job ends. Unlike a message, it cannot be missed."""
    return f"segmentd:ended/{job_id}"


def parse(kind: type[R], fields: Mapping[Any, Any]) -> R | None:
    """None for a record that is gone, or has expired and is about to go."""
    if not fields:
        return None
    record = kind.model_validate_json(b"{%s}" % b",".join(b'"%s":%s' % f for f in fields.items()))
    return record if record.expires_at is None or record.expires_at > time.time() else None


class Ledger:
    def __init__(self, redis: Redis) -> None:
        self.redis = redis
        self._move, self._finish, self._keep = map(redis.register_script, (_MOVE, _FINISH, _KEEP))

    def reserve(self, folder: str, pipeline: Pipeline | Redis) -> None:
        """Call before writing blobs, so that they are erased if no record ever names them."""
        pipeline.zadd(EXPIRIES, {folder: time.time() + _ABANDONED_SECONDS})

    def add(self, record: Job | Upload, pipeline: Pipeline) -> None:
        fields = {key: orjson.dumps(value) for key, value in record.model_dump().items()}
        pipeline.hset(record_key(record.folder), mapping=cast(Any, fields))
        if record.expires_at is None:
            pipeline.zrem(EXPIRIES, record.folder)
        else:
            pipeline.zadd(EXPIRIES, {record.folder: record.expires_at})

    def read(self, kind: type[R], folder: str) -> R | None:
        return parse(kind, self.redis.hgetall(record_key(folder)))

    def start(self, job_id: str) -> Job | None:
        """Mark a job as running and count the attempt, unless it has ended."""
        flat = self._move([record_key(job_folder(job_id))], ['"running"', 1])
        return parse(Job, dict(zip(flat[::2], flat[1::2], strict=True)))

    def put_back(self, job: Job, *, blameless: bool) -> None:
        self._move([record_key(job.folder)], ['"queued"', -int(blameless)])

    def finish(self, job: Job, outcome: Outcome) -> None:
        """Set the final state, the outcome and the expiry in one step. The first caller wins."""
        if isinstance(job.task, RenderTask):  # Its job may have expired while it wrote there.
            self.redis.zadd(EXPIRIES, {job_folder(job.task.job_id): time.time()}, nx=True)
        elif isinstance(job.task, SegmentTask) and job.task.image_id:  # Likewise its upload.
            self.redis.zadd(EXPIRIES, {upload_folder(job.task.image_id): time.time()}, nx=True)
        status = '"failed"' if outcome.error else '"succeeded"'
        keys = [record_key(job.folder), EXPIRIES, ended_key(job.id)]
        self._finish(keys, [job.folder, time.time(), status, outcome.model_dump_json()])

    def keep(self, job: Job, seconds: float) -> None:
        self._keep([record_key(job.folder), EXPIRIES], [job.folder, time.time(), seconds])

    def expired(self) -> list[str]:
        due = self.redis.zrangebyscore(EXPIRIES, 0, time.time(), start=0, num=100)
        return [folder.decode() for folder in cast(list[bytes], due)]

    def forget(self, folder: str) -> None:
        with self.redis.pipeline() as pipeline:
            pipeline.delete(record_key(folder))
            pipeline.zrem(EXPIRIES, folder)
            pipeline.execute()
