"""The process in which a worker's jobs run, one after another. RQ calls this the work horse.

It reads jobs from a socket and answers with outcomes, both as JSON. Between jobs it loads the
kernels, compiling any that are not cached, and reports how far it is.
"""

import ctypes
import logging
import math
import signal
import sys
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from pathlib import Path

from PIL import Image

from segmentd.core.jit import KERNELS, Loading
from segmentd.worker import tasks
from segmentd.worker.processes import start_logging
from segmentd.worker.records import HorseReport, Job
from segmentd.worker.settings import Settings
from segmentd.worker.store import TallyingStore

log = logging.getLogger("segmentd.horse")

_LARGE_PIXELS = 4_000_000
_trim = getattr(ctypes.CDLL(None), "malloc_trim", None)  # glibc only.


def main(connection: Connection) -> None:
    start_logging()
    with suppress(OSError):  # If memory runs out, Linux ends this process, not Redis or the API.
        Path("/proc/self/oom_score_adj").write_text("1000")
    settings = Settings()
    store = TallyingStore(settings)
    Loading.cache_dir, Loading.guard = settings.cache_dir, _clock_stopped
    Image.init()
    pending = deque(sorted(KERNELS, key=lambda kernel: kernel.is_compiled))
    reported: str | None = None
    while True:
        if (progress := _progress() if pending or reported else "") != reported:
            connection.send_bytes(HorseReport(compiling=progress).model_dump_json().encode())
            reported = progress
        if pending and not connection.poll():
            kernel = pending.popleft()
            is_new = not kernel.is_compiled
            if not kernel.load(wait=False):  # Another worker has it; take the next.
                pending.append(kernel)
                time.sleep(0.01)
            elif is_new:
                log.info("Compiling kernels, on the first start only: %s", _progress() or "done")
            continue
        job = Job.model_validate_json(connection.recv_bytes())
        # SIGALRM keeps its default action, so the system ends even a kernel that never returns.
        signal.setitimer(signal.ITIMER_REAL, settings.job_seconds)
        outcome = tasks.perform(job, store, settings)
        signal.setitimer(signal.ITIMER_REAL, 0)
        report = HorseReport(outcome=outcome, written=store.written)
        connection.send_bytes(report.model_dump_json().encode())
        store.written.clear()
        if _trim and math.prod(job.size) > _LARGE_PIXELS:
            _trim(0)  # Or gaps in the heap would keep hundreds of megabytes from the system.


def _progress() -> str:
    compiled = sum(kernel.is_compiled for kernel in KERNELS)
    return f"{compiled} of {len(KERNELS)}" if compiled < len(KERNELS) else ""


@contextmanager
def _clock_stopped() -> Iterator[None]:
    remaining, _ = signal.setitimer(signal.ITIMER_REAL, 0)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, remaining)


if __name__ == "__main__":
    with suppress(EOFError, BrokenPipeError, ConnectionResetError):  # The worker has gone.
        main(Connection(int(sys.argv[1])))
