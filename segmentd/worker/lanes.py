"""The RQ queues, one for each lane, and the state of the workers on them."""

from dataclasses import dataclass

from redis import ConnectionError as RedisConnectionError
from redis import Redis
from redis.backoff import NoBackoff
from redis.retry import Retry as RedisRetry
from rq import Queue, worker_registration
from rq.serializers import JSONSerializer

from segmentd.worker.lane_names import LANES, Lane
from segmentd.worker.settings import Settings, SetupError

COMPILING_FIELD = "compiling"  # In RQ's hash for a worker: its progress, or empty.
TIMEOUT_SECONDS = 3  # Longer than any blocking command is asked to wait.


def redis_url(settings: Settings) -> str:
    if settings.redis_url is None:
        raise SetupError("SEGMENTD_REDIS_URL is not set. Set it, or run `segmentd serve`.")
    return settings.redis_url


def connect(settings: Settings) -> Redis:
    """An idle connection may just have been closed, so that is retried once; a silence is not."""
    return Redis.from_url(
        redis_url(settings),
        retry=RedisRetry(NoBackoff(), 1, (RedisConnectionError,)),
        socket_connect_timeout=TIMEOUT_SECONDS,
        socket_timeout=TIMEOUT_SECONDS,
    )


def lane_queue(lane: Lane, redis: Redis) -> Queue:
    return Queue(lane, connection=redis, serializer=JSONSerializer)


def live_workers(lane: Lane, redis: Redis) -> list[tuple[str, str]]:
    """The host name and compiling progress of each worker whose lease holds."""
    pipeline = redis.pipeline(transaction=False)
    for key in worker_registration.get_keys(queue=lane_queue(lane, redis)):
        pipeline.hmget(key, ["hostname", COMPILING_FIELD])
    found = pipeline.execute()
    return [(host.decode(), state.decode()) for host, state in found if host and state is not None]


@dataclass(frozen=True)
class Readiness:
    idle_lanes: list[Lane]  # Those without a live worker.
    compiling: str | None

    @classmethod
    def of(cls, redis: Redis) -> "Readiness":
        idle_lanes, compiling = [], None
        for lane in LANES:
            states = [state for _, state in live_workers(lane, redis)]
            if not states:
                idle_lanes.append(lane)
            elif all(states):
                compiling = states[0]
        return cls(idle_lanes, compiling)

    @property
    def obstacle(self) -> str | None:
        if self.compiling:
            return f"The workers are compiling their kernels ({self.compiling}); requests wait."
        if self.idle_lanes:
            return f"No worker is alive on the {' or '.join(self.idle_lanes)} lane. Start one."
        return None
