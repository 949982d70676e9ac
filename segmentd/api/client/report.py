"""What a run shows. Scores go to standard output, and all else to standard error."""

import os
import time
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Literal, Self

from rich import box, progress
from rich.console import Console
from rich.table import Table
from rich.text import Text

from segmentd.api.client.errors import printable
from segmentd.api.client.results import Metrics

Status = Literal["made", "remade", "skipped", "failed"]

_WORDS = {"made": "made", "remade": "made again", "skipped": "skipped as up to date"}
# The first set whose first score is defined is shown.
_SCORE_SETS = (
    ("iou", "dice", "accuracy", "boundary_f"),
    ("best_segment_accuracy", "covering", "asa", "boundary_recall"),
    ("covering", "pri", "vi", "asa", "boundary_recall", "boundary_f"),
)
_UNLIMITED_WIDTH = 10_000


@dataclass(frozen=True)
class Outcome:
    status: Status
    metrics: Metrics | None = None
    notes: list[str] = field(default_factory=list)


class Report:
    """A progress bar while it is open, and the account of the run however that ends."""

    def __init__(self, images: Sequence[Path], method: str, out: Path) -> None:
        self._images, self._out, self._started = images, out, time.monotonic()
        self._outcomes: dict[Path, Outcome] = {}
        self._console = Console(stderr=True, soft_wrap=True)
        self._bar = progress.Progress(
            progress.TextColumn(printable(method), markup=False),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeRemainingColumn(compact=True),
            progress.TextColumn("{task.description}", style="red"),
            console=self._console,
            transient=True,
            disable=not self._console.is_terminal,
        )
        self._task, self._counts = self._bar.add_task("", total=len(images)), Counter[str]()

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def add(self, image: Path, outcome: Outcome) -> None:
        self._outcomes[image] = outcome
        self._counts[outcome.status] += 1
        failed = self._counts["failed"]
        self._bar.update(self._task, advance=1, description=f"{failed} failed" if failed else "")

    @property
    def succeeded(self) -> bool:
        return not self._counts["failed"]

    def __exit__(self, *_: object) -> None:
        self._bar.stop()
        done = {image: self._outcomes[image] for image in self._images if image in self._outcomes}
        if scores := {image: each.metrics for image, each in done.items() if each.metrics}:
            console = Console()
            if not console.is_terminal:
                console.width = _UNLIMITED_WIDTH
            console.print(_table(scores))
        self._print_notes(done)
        self._console.print(self._summary())

    def _print_notes(self, done: Mapping[Path, Outcome]) -> None:
        warned, failures = defaultdict(list), []
        for image, outcome in done.items():
            for note in outcome.notes:
                if outcome.status == "failed":
                    failures.append(f"{image}: {note}")
                else:
                    warned[note].append(str(image))
        for note, images in warned.items():
            more = f" and {len(images) - 3} more" if len(images) > 3 else ""
            self._print("Warning", "yellow", f"{', '.join(images[:3])}{more}: {note}")
        for failure in failures:
            self._print("Failed", "red", failure)

    def _print(self, heading: str, style: str, text: str) -> None:
        self._console.print(Text.assemble((heading, f"bold {style}"), " ", printable(text)))

    def _summary(self) -> Text:
        counts = self._counts
        parts = [Text(f"{counts[key]} {word}") for key, word in _WORDS.items() if counts[key]]
        if counts["failed"]:
            parts.append(Text(f"{counts['failed']} failed", "red"))
        if left := len(self._images) - counts.total():
            parts.append(Text(f"{left} not done", "yellow"))
        seconds = time.monotonic() - self._started
        where = (
            f" Results are in {printable(self._out)}" if counts.total() > counts["failed"] else ""
        )
        return Text.assemble(Text(", ").join(parts), f" ({seconds:.1f} s).{where}")


def _table(scores: Mapping[Path, Metrics]) -> Table:
    def defined(key: str) -> list[float]:
        return [value for row in scores.values() if (value := row.get(key)) is not None]

    keys = next(
        (keys for keys in _SCORE_SETS if len(defined(keys[0])) == len(scores)), _SCORE_SETS[-1]
    )
    table = Table(box=box.SIMPLE, show_edge=False, pad_edge=False, show_footer=len(scores) > 1)
    table.add_column("image", f"mean of {len(scores)}", overflow="fold")
    for key in keys:
        values = defined(key)
        table.add_column(
            key, _figure(fmean(values) if values else None), justify="right", no_wrap=True
        )
    common = os.path.commonpath([image.absolute().parent for image in scores])
    for image, row in scores.items():
        name = printable(image.absolute().relative_to(common))
        table.add_row(Text(name), *(_figure(row.get(key)) for key in keys))
    return table


def _figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"
