"""`report.csv`: a row for each image and config."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from typing import Any

from segmentd.api.batches.summary import SCORES
from segmentd.worker.records import Batch, Job

_CHUNK = 1 << 16
# What a spreadsheet would run as a formula, or turn into a number or a date.
_NOT_TEXT = re.compile(r"\s*[-=+@\uff0b\uff0d\uff1d\uff20]|[\t\r\n]|[\d\s.,:/%eE+-]+$")


def report(batch: Batch, jobs: Iterable[Job]) -> Iterator[bytes]:
    parameters = list(dict.fromkeys(name for each in batch.configs for name in each.given))
    scores = [*SCORES, "best_segment"] if batch.has_truths else []
    columns = [
        *("job_id", "image", "config_index", "config", "method"),
        *(f"config.{name}" for name in parameters),  # `compactness` is also a score.
        *("status", "width", "height", "segments", "time_ms", *scores),
        *("confidence", "warnings", "error"),
    ]
    text = io.StringIO()
    text.write("\ufeff" + ",".join(columns) + "\r\n")  # Excel needs the mark to read UTF-8.
    # Quotes also keep a name whole where the spreadsheet parts cells at semicolons.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    for job in jobs:
        variant, outcome = batch.configs[job.config_index or 0], job.outcome
        config, measures = variant.config | outcome.chosen, outcome.measures
        row = [
            *(job.id, job.name, job.config_index, variant.label, job.method),
            *map(config.get, parameters),
            *(job.status, *(outcome.size or job.size)),
            *map(measures.get, ["segments", "time_ms", *scores]),
            outcome.details.get("confidence"),
            *(" ".join(outcome.warnings), outcome.error and outcome.error.detail),
        ]
        writer.writerow(map(_cell, row))
        if text.tell() > _CHUNK:
            yield text.getvalue().encode()
            text.truncate(text.seek(0))
    yield text.getvalue().encode()


def _cell(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and _NOT_TEXT.match(value) else value
