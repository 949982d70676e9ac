"""A worker's hold on its horse: it starts one, talks to it, and replaces it when it dies."""

import os
import signal
import socket
import time
from contextlib import suppress
from multiprocessing.connection import Connection

from segmentd.worker.processes import Backoff, module_command, spawn
from segmentd.worker.records import HorseReport, Job, Outcome
from segmentd.worker.settings import Settings

_THREAD_VARIABLES = (
    "NUMBA_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "OPENCV_FOR_THREADS_NUM",
)
TUNING = {
    # Long enough to bridge the gap between two parallel loops, and short enough to share cores.
    "GOMP_SPINCOUNT": "2000",
    # Idle BLAS threads would spin on the cores that numba's need next, doubling a click's time.
    "OPENBLAS_THREAD_TIMEOUT": "4",
    # glibc then keeps a small job's memory for the next, instead of faulting it in again.
    "MALLOC_MMAP_THRESHOLD_": str(16 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(64 << 20),
    # It also asks for huge pages. A large image otherwise spends a third of its time on faults.
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
    # Each thread would otherwise get a heap of its own, which is never given back.
    "MALLOC_ARENA_MAX": "1",
}


class HorseDiedError(Exception):
    def __init__(self, exit_code: int) -> None:
        self.timed_out = exit_code == -signal.SIGALRM
        super().__init__(signal.strsignal(-exit_code) if exit_code < 0 else f"exit {exit_code}")


class Stable:
    def __init__(self, settings: Settings) -> None:
        threads = dict.fromkeys(_THREAD_VARIABLES, str(settings.threads))
        self._environment = {**TUNING, **os.environ, **threads}
        self._backoff = Backoff()
        self.written: dict[str, int] = {}  # By the job whose outcome came last.
        self._start()

    def _start(self) -> None:
        self.compiling: str | None = None  # Unknown until the horse has started.
        near, far = socket.socketpair()
        with far:
            command = module_command("segmentd.worker.horse", str(far.fileno()))
            self._process = spawn(command, self._environment, keep_open=[far.fileno()])
        self._connection = Connection(near.detach())

    def send(self, job: Job) -> None:
        with suppress(OSError):  # `listen` reports a dead horse.
            self._connection.send_bytes(job.model_dump_json().encode())

    def listen(self, seconds: float) -> Outcome | None:
        """Take in the horse's reports, waiting this long for the first."""
        try:
            while self._connection.poll(seconds):
                report = HorseReport.model_validate_json(self._connection.recv_bytes())
                if report.outcome is not None:
                    self.written = report.written
                    return report.outcome
                self.compiling, seconds = report.compiling, 0
        except (EOFError, OSError):
            raise HorseDiedError(self._process.wait()) from None
        return None

    def replace(self) -> None:
        self.close()
        time.sleep(self._backoff.next_pause())
        self._start()

    def interrupt(self) -> None:
        """Nothing less stops a kernel. The horse is not at fault, so the next starts at once."""
        self.close()
        self._start()

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._connection.close()
