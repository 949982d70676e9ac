"""The ledger's scripts on a real Redis, with the test in the place of the workers."""

import io
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rq import Queue
from rq.serializers import JSONSerializer

from segmentd.worker.intake import Intake, QueueFullError, StoreFullError
from segmentd.worker.janitor import erase
from segmentd.worker.lanes import lane_queue
from segmentd.worker.ledger import Ledger, NewerFormatError, redis_key
from segmentd.worker.records import Batch, Job, Outcome, SegmentTask, Upload, Variant
from segmentd.worker.settings import Settings
from segmentd.worker.store import Store
from tests.cluster import Cluster

TASK = SegmentTask(config={"method": "slic"}, prompts=None, output=None, scoring=None)


def new_job(**fields):
    return Job(
        owner="",
        size=(1, 1),
        task=TASK,
        lane="bulk",
        estimated_seconds=0,
        keep_seconds=99,
        **fields,
    )


class Service:
    def __init__(self, cluster, **settings):
        cluster.redis.flushall()
        settings = Settings(store_url=str(cluster.folder / "store"), **settings)
        self.redis, self.store = cluster.redis, Store(settings)
        self.ledger, self.queue = Ledger(self.redis), lane_queue("bulk", self.redis)
        self.intake = Intake(settings, self.ledger, self.store)

    def submit(self):
        self.intake.submit(job := new_job(), {"image": io.BytesIO(b"0123456789")})
        return job

    def submit_batch(self, images):
        configs = [Variant(given={}, config=TASK.config)]
        fields = {"has_truths": False, "warnings": [], "keep_seconds": 99, "queued": images}
        batch = Batch(owner="", images=images, configs=configs, **fields)
        with self.intake.reserved(batch, {f"{batch.path}/inputs": 7}):
            jobs = [new_job(batch_id=batch.id, config_index=0) for _ in range(images)]
            self.ledger.stage(batch, jobs)
        self.intake.admit(batch)
        return batch

    def dequeue(self):
        found = Queue.dequeue_any([self.queue], None, self.redis, serializer=JSONSerializer)
        return found and found[0].args[0]

    def take(self):
        job_id = self.dequeue()
        return job_id and self.ledger.start(job_id, "worker")

    def let_leases_run_out(self):
        for _ in range(2):  # The first pass gives a lease to each job that lacks one.
            for job_id in self.redis.zrange(redis_key("leases"), 0, -1):
                self.redis.zadd(redis_key("leases"), {job_id: 0})
            self.redis.hset(redis_key("totals"), "recovered_at", time.time() - 1)
            self.ledger.recover()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("ledger")) as running:
        yield running


STEPS = "job batch take take finish fail put_back cancel retry delete kill drop_key drop_queue"


@given(st.lists(st.sampled_from(STEPS.split()), min_size=10, max_size=40), st.randoms())
def test_whatever_happens_every_job_ends_counts_agree_and_erasing_leaves_nothing(
    cluster, steps, random
):
    service = Service(cluster)
    ledger, records, held = service.ledger, [], []

    def finish(job, outcome):
        ledger.finish(job.id, outcome, {f"{job.folder}/labels": 5}, {})

    for step in steps:
        record = random.choice(records) if records else None
        match step:
            case "job":
                records.append(service.submit())
            case "batch":
                records.append(service.submit_batch(random.randint(1, 5)))
            case "take":
                held += filter(None, [service.take()])
            case "finish" if held:
                finish(held.pop(0), Outcome(segments=1))
            case "fail" if held:
                finish(held.pop(), Outcome.failure("crash", "It died."))
            case "put_back" if held:
                ledger.put_back(held.pop().id, "worker", blameless=True)
            case "cancel" if record:
                ledger.cancel(record)
            case "retry" if isinstance(record, Batch):
                service.intake.retry(record)
            case "delete" if record:
                erase(record.path, ledger, service.store)
            case "kill":
                service.dequeue()
                service.let_leases_run_out()
            case "drop_key" if keys := sorted(service.redis.keys("rq:job:*")):
                service.redis.delete(random.choice(keys))
            case "drop_queue":
                service.redis.delete(service.queue.key)

    while True:
        service.let_leases_run_out()
        if not service.queue.count:
            break
        while job := service.take():
            finish(job, Outcome(segments=1))

    for record in filter(None, (ledger.read(type(each), each.path) for each in records)):
        assert record.ended
        assert record.expires_at
        if isinstance(record, Batch):
            counts = Counter(job.status for _, job in ledger.walk(Job, record.jobs_index))
            assert counts == +Counter({name: getattr(record, name) for name in counts})
            assert counts.total() == record.total
            assert ledger.tallies(record)[0].get("segments", [0, 0])[1] == record.succeeded
    for path in [*(record.path for record in records), *ledger.expired()]:
        erase(path, ledger, service.store)
    left = {key.decode() for key in service.redis.keys("*") if b":ended/" not in key}
    assert left <= {"segmentd:totals", "segmentd:metrics"}
    assert set(service.redis.hmget(redis_key("totals"), "stored", "backlog")) <= {None, b"0"}


@pytest.mark.parametrize("limit", [{"max_waiting_bulk": 5}, {"max_store_bytes": 59}])
def test_limits_hold_under_simultaneous_requests(cluster, limit):
    service = Service(cluster, **limit)

    def submit(_):
        with suppress(QueueFullError, StoreFullError):
            return service.submit()

    with ThreadPoolExecutor(16) as pool:
        accepted = list(filter(None, pool.map(submit, range(64))))

    assert len(accepted) == service.queue.count == 5
    assert service.redis.hget(redis_key("totals"), "stored") == b"50"


def test_waiting_batches_are_bounded_and_leave_room_for_single_jobs(cluster):
    service = Service(cluster, max_waiting_bulk=4, max_waiting_batched=30)
    service.submit_batch(30)
    with pytest.raises(QueueFullError, match="28 jobs of other batches"):
        service.submit_batch(3)
    assert service.ledger.positions([job := service.submit()]) == {job.id: 2}


def test_a_lease_that_ran_out_while_redis_was_away_can_still_be_renewed(cluster):
    service = Service(cluster)
    service.submit()
    job = service.take()
    service.redis.zadd(redis_key("leases"), {job.id: time.time() - 4})
    service.redis.hset(redis_key("totals"), "recovered_at", time.time() - 10)

    assert service.ledger.recover() == []
    assert service.ledger.renew(job.id, "worker")
    assert not service.ledger.renew(job.id, "another worker")


def test_a_rare_filter_reads_on_past_a_stride(cluster):
    service = Service(cluster)
    batch = service.submit_batch(1200)
    jobs = [job for _, job in service.ledger.walk(Job, batch.jobs_index)]
    for index in 499, 500, 1199:
        service.ledger.cancel(jobs[index])
    found = service.ledger.walk(Job, batch.jobs_index, status="canceled")
    assert [job.id for _, job in found] == [jobs[index].id for index in (499, 500, 1199)]


def test_the_first_format_is_read_and_a_later_one_is_refused(cluster):
    service = Service(cluster)
    common = {"format": 1, "id": '"a"', "owner": '""', "size": "[4,3]", "created_at": 1.5}
    task = (
        '{"kind":"segment","config":{"method":"slic"},"prompts":null,"output":null,"scoring":null}'
    )
    job = {"task": task, "lane": '"bulk"', "estimated_seconds": 0.1, "keep_seconds": 9.0}
    job |= {"status": '"queued"', "attempts": 0, "outcome": "{}", "expires_at": "null"}
    service.redis.hset(redis_key("images/a"), mapping=common | {"expires_at": 4e9})
    service.redis.hset(redis_key("jobs/a"), mapping=common | job)
    service.queue.enqueue_call("segmentd.worker.warm.run_job", ["a"], job_id="a")

    assert service.ledger.read(Upload, "images/a").size == (4, 3)
    assert service.take().input_folder == "jobs/a"
    assert service.ledger.finish("a", Outcome(), {}, {})
    assert not service.redis.keys("rq:job:*")
    service.redis.hset(redis_key("jobs/a"), "format", 2)
    with pytest.raises(NewerFormatError, match="format 2"):
        service.ledger.read(Job, "jobs/a")
