"""Starting child processes that do not outlive their parent."""

import ctypes
import logging
import signal
import subprocess
import sys
import time
import warnings
from collections.abc import Mapping, Sequence

from segmentd.worker.logs import JsonLines, PlainLines

_PR_SET_PDEATHSIG = 1
_prctl = getattr(ctypes.CDLL(None), "prctl", None)  # Linux only.


def module_command(module: str, *arguments: str) -> list[str]:
    """`-P` keeps the working folder's files from shadowing the package."""
    return [sys.executable, "-P", "-m", module, *arguments]


def spawn(
    command: Sequence[str],
    environment: Mapping[str, str],
    *,
    keep_open: Sequence[int] = (),
) -> subprocess.Popen[bytes]:
    """In a process group of its own, the child gets no Ctrl-C; its parent orders the stop."""
    return subprocess.Popen(
        command,
        env=environment,
        stdin=subprocess.DEVNULL,
        pass_fds=keep_open,
        process_group=0,
        preexec_fn=(lambda: _prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))) if _prctl else None,
    )


class Backoff:
    """Restart at once after a long life, and ever more slowly after short ones."""

    def __init__(self) -> None:
        self._pause, self._started = 0.0, time.monotonic()

    def next_pause(self) -> float:
        brief = time.monotonic() - self._started < 10
        pause = self._pause if brief else 0.0
        self._pause, self._started = min(2 * pause + 0.1, 3.0), time.monotonic() + pause
        return pause


def start_logging() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(PlainLines() if sys.stderr.isatty() else JsonLines())
    logging.basicConfig(handlers=[handler])
    logging.captureWarnings(True)
    for decoder in "PIL", "imagecodecs", "tifffile":  # A broken upload is its sender's news.
        logging.getLogger(decoder).setLevel(logging.CRITICAL)
    warnings.filterwarnings("ignore", module=r"PIL\.")
    logging.getLogger("segmentd").setLevel(logging.INFO)
