"""Records in Redis. Each is a hash of JSON fields, and changes only through `scripts/`."""

import time
from collections.abc import Iterator, Mapping, Sequence
from importlib.resources import files
from itertools import chain
from typing import Any, TypeVar, cast

import orjson
from redis import Redis

from segmentd.worker.lane_names import LANES
from segmentd.worker.records import FORMAT, Batch, Job, Outcome, Record

R = TypeVar("R", bound=Record)
Blobs = Mapping[str, int]  # From a blob's path to its size.

_PARTS = "records", "jobs", "intake", "endings"
_SCRIPT = "\n".join(
    [
        *((files("segmentd.worker") / f"scripts/{part}.lua").read_text() for part in _PARTS),
        "return operations[ARGV[1]]()",
    ]
)
_STRIDE = 500  # Records that one call looks at or writes, while other clients wait.


class NewerFormatError(Exception):
    pass


def redis_key(path: str) -> str:
    return f"segmentd:{path}"


def parse(kind: type[R], fields: Mapping[Any, Any]) -> R | None:
    """None for a record that is gone, or has expired and is about to go."""
    if not fields:
        return None
    if (found := int(fields[b"format"])) > FORMAT:
        raise NewerFormatError(
            f"The record has format {found}, and this version of segmentd reads up to {FORMAT}. "
            "Upgrade every API and worker."
        )
    record = kind.model_validate_json(b"{%s}" % b",".join(b'"%s":%s' % f for f in fields.items()))
    return record if record.expires_at is None or record.expires_at > time.time() else None


def _paired(flat: Sequence[bytes]) -> dict[bytes, bytes]:
    return dict(zip(flat[::2], flat[1::2], strict=True))


def _fields(record: Record) -> dict[str, bytes]:
    return {name: orjson.dumps(value) for name, value in record.model_dump().items()}


class Ledger:
    def __init__(self, redis: Redis) -> None:
        self.redis, self._script = redis, redis.register_script(_SCRIPT)

    def apply(self, operation: str, record: Record | None = None, **arguments: Any) -> Any:
        """Run one of the scripts' operations. Each is safe to repeat if its reply is lost."""
        given = orjson.dumps({name: each for name, each in arguments.items() if each is not None})
        fields = chain.from_iterable(_fields(record).items()) if record else ()
        return self._script(args=[operation, given, *fields])

    def read(self, kind: type[R], path: str) -> R | None:
        return parse(kind, self.redis.hgetall(redis_key(path)))

    def claimant(self, kind: type[R], claim: str) -> R | None:
        """The record that holds an Idempotency-Key."""
        path = self.apply("claimant", claim=claim)
        return path and self.read(kind, path.decode())

    def stage(self, batch: Batch, jobs: Sequence[Job]) -> None:
        """Write a batch's jobs, which stay unseen and idle until the batch is admitted."""
        for start in range(0, len(jobs), _STRIDE):
            part, pipeline = jobs[start : start + _STRIDE], self.redis.pipeline()
            # Indexes are read from the highest score down.
            order = {job.id: -index for index, job in enumerate(part, start + 1)}
            pipeline.zadd(redis_key(batch.jobs_index), order)
            for job in part:
                pipeline.hset(redis_key(job.path), mapping=cast(Any, _fields(job)))
            if pending := {job.id: order[job.id] for job in part if not job.ended}:
                pipeline.zadd(redis_key(f"{batch.path}/pending"), pending)
            pipeline.execute()

    def walk(
        self,
        kind: type[R],
        index: str,
        cursor: str | None = None,
        *,
        at_a_time: int = 200,
        status: str | None = None,
        method: str | None = None,
    ) -> Iterator[tuple[str, R]]:
        """An index's matching records after `cursor`, each with the cursor that follows it."""
        wanted = {"kind": kind.COLLECTION, "index": index, "status": status, "method": method}
        while True:
            more, *found = self.apply(
                "page", None, cursor=cursor, limit=at_a_time, stride=_STRIDE, **wanted
            )
            for score, flat in found:
                if record := parse(kind, _paired(flat)):
                    yield f"{float(score):.0f}", record
            if more is None:
                return
            cursor = more.decode()

    def positions(self, jobs: Sequence[Job]) -> dict[str, int]:
        """For each job that is queued, how many wait before it."""
        ids = [job.id for job in jobs if job.status == "queued"]
        return dict(zip(ids, self.apply("positions", ids=ids), strict=True)) if ids else {}

    def tallies(self, batch: Batch) -> list[dict[str, tuple[float, int]]]:
        """For each config, the sum and the count of each of `Outcome.measures`."""
        found = self.redis.hmget(
            redis_key(f"{batch.path}/tallies"), list(map(str, range(len(batch.configs))))
        )
        return [orjson.loads(each or "{}") for each in found]

    def start(self, job_id: str, holder: str) -> Job | None:
        """Take a lease on a job and count the attempt, unless it has ended or another holds it."""
        return parse(Job, _paired(self.apply("start", id=job_id, holder=holder)))

    def renew(self, job_id: str, holder: str) -> bool:
        """False once the job has been cancelled, deleted or given to another worker."""
        return bool(self.apply("renew", id=job_id, holder=holder))

    def put_back(self, job_id: str, holder: str, *, blameless: bool) -> None:
        self.apply("put_back", id=job_id, holder=holder, blameless=blameless)

    def account(self, blobs: Blobs) -> None:
        self.apply("account", blobs=blobs)

    def finish(
        self, job_id: str, outcome: Outcome, blobs: Blobs, metrics: Mapping[str, float]
    ) -> bool:
        """Set the final state, the outcome and the expiry in one step. The first caller wins."""
        return bool(
            self.apply(
                "finish",
                id=job_id,
                status=outcome.status,
                outcome=outcome.model_dump_json(),
                blobs=blobs,
                measures=outcome.measures,
                metrics=metrics,
            )
        )

    def recover(self) -> list[str]:
        """Queue again the jobs whose workers have gone silent."""
        return [job_id.decode() for job_id in self.apply("recover", lanes=LANES)]

    def cancel(self, record: Job | Batch) -> None:
        self.apply("cancel" if isinstance(record, Job) else "cancel_batch", id=record.id)

    def abandon(self, job: Job) -> None:
        """Cancel a job unless it has begun: a new horse would cost more than most jobs do."""
        self.apply("cancel", id=job.id, if_queued=True)

    def keep(self, job: Job, seconds: float) -> None:
        self.apply("keep", path=job.path, seconds=seconds)

    def expired(self) -> list[str]:
        return [path.decode() for path in self.apply("due")]

    def drop(self, path: str, *, if_due: bool) -> bool:
        """Cancel and remove a record. Its folder stays due for erasing until `forget`."""
        return bool(self.apply("drop", path=path, if_due=if_due))

    def forget(self, path: str) -> None:
        while not self.apply("forget", path=path):
            pass
