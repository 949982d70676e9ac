"""A batch as clients see it: its progress, and its configs from best to worst."""

import math
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal

from pydantic import BaseModel, Field

from segmentd.api.replies import Id, moment
from segmentd.worker.records import Batch, Status

SCORES = (
    *("iou", "dice", "accuracy", "precision", "recall", "best_segment_accuracy"),
    *("covering", "pri", "vi", "asa", "cue", "undersegmentation_error"),
    *("boundary_f", "boundary_recall", "boundary_precision", "compactness", "explained_variation"),
)
_LOWER_IS_BETTER = "vi", "cue", "undersegmentation_error", "time_ms", "segments"
_DEFAULT_ORDER = "iou", "best_segment_accuracy", "covering"
if TYPE_CHECKING:
    Measure = str
else:
    Measure = Literal[(*SCORES, "time_ms", "segments")]

Tallies = Sequence[Mapping[str, tuple[float, int]]]


def batch_url(batch: Batch) -> str:
    return f"/v1/batches/{batch.id}"


class Counts(BaseModel):
    queued: int
    running: int
    succeeded: int
    failed: int
    canceled: int


class ConfigSummary(BaseModel):
    rank: int | None = Field(description="From 1; null while it has no value of `ranked_by`.")
    config_index: int
    label: str = Field(examples=["kmeans k=5"])
    config: dict[str, Any]
    succeeded: int = Field(description="How many images the means are over.")
    segments: float | None
    time_ms: float | None = Field(description="The mean of `compute`.")
    metrics: dict[str, float] = Field(description="Means.", examples=[{"covering": 0.58}])


class BatchProgress(BaseModel):
    id: Id
    status: Status = Field(description="`succeeded` once all jobs have ended, if any of them did.")
    images: int
    total: int = Field(description="Jobs: one for each image and config.")
    counts: Counts
    progress: float = Field(description="The share of its jobs that have ended.")
    warnings: list[str]
    created_at: datetime
    expires_at: datetime | None = Field(description="Set when the last job ends.")
    jobs: str = Field(description="The URL that lists its jobs.")
    outputs: dict[str, str] = Field(description="From name to URL.")

    @classmethod
    def of(cls, batch: Batch) -> "BatchProgress":
        return cls(
            id=batch.id,
            status=batch.status,
            images=batch.images,
            total=batch.total,
            counts=Counts.model_validate(batch, from_attributes=True),
            progress=1 - (batch.queued + batch.running) / batch.total,
            warnings=batch.warnings,
            created_at=moment(batch.created_at),
            expires_at=None if batch.expires_at is None else moment(batch.expires_at),
            jobs=f"/v1/jobs?batch_id={batch.id}",
            outputs={name: f"{batch_url(batch)}/{name}" for name in ("report.csv", "results.zip")},
        )


class BatchReply(BatchProgress, title="Batch"):
    ranked_by: str = Field(examples=["covering"])
    summary: list[ConfigSummary] = Field(description="The configs, best first.")


class BatchPage(BaseModel):
    batches: list[BatchProgress]
    next_cursor: str | None


def summarize(batch: Batch, tallies: Tallies, rank_by: str | None = None) -> BatchReply:
    means = [{name: total / count for name, (total, count) in each.items()} for each in tallies]
    counts = [each.get("segments", (0, 0))[1] for each in tallies]
    shared = (name for name in _DEFAULT_ORDER if all(name in each for each in means if each))
    measure = rank_by or (next(shared, "time_ms") if batch.has_truths else "time_ms")
    sign = 1 if measure in _LOWER_IS_BETTER else -1

    def standing(index: int) -> tuple[float, ...]:
        if measure not in means[index]:
            return (math.inf,)
        # A config must not gain by failing on the hard images.
        return -counts[index] * (batch.status == "succeeded"), sign * means[index][measure]

    summary = [
        ConfigSummary(
            rank=rank if measure in means[index] else None,
            config_index=index,
            label=batch.configs[index].label,
            config=batch.configs[index].config,
            succeeded=counts[index],
            segments=means[index].get("segments"),
            time_ms=means[index].get("time_ms"),
            metrics={name: means[index][name] for name in SCORES if name in means[index]},
        )
        for rank, index in enumerate(sorted(range(len(means)), key=standing), 1)
    ]
    return BatchReply(**dict(BatchProgress.of(batch)), ranked_by=measure, summary=summary)
