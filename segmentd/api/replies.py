"""What clients get back as JSON."""

from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import BaseModel, Field

from segmentd.api.queries import JOB_OUTPUT
from segmentd.core.marks import Prompting
from segmentd.worker.lane_names import Lane
from segmentd.worker.records import Job, Problem, SegmentTask, Status, Upload

Metrics = dict[str, int | float | None]


def job_url(job: Job) -> str:
    return f"/v1/jobs/{job.id}"


def moment(timestamp: float) -> datetime:
    return datetime.fromtimestamp(timestamp, UTC)


Id = Annotated[str, Field(examples=["5f0c2b9e7d1a4c38b6e4a09d83f7c215"])]


class JobReply(BaseModel, title="Job"):
    id: Id
    status: Status
    name: str = Field(description="The image's file name.", examples=["cat.jpg"])
    batch_id: str | None
    config_index: int | None = Field(description="Which of its batch's configs it has.")
    config: dict[str, Any] = Field(
        description="With every default and automatic choice filled in.",
        examples=[{"method": "slic", "n_segments": 400}],
    )
    width: int
    height: int
    segments: int | None = Field(description="How many were made.")
    details: dict[str, Any] = Field(description="The method's own findings.")
    lane: Lane
    estimated_seconds: float
    queue_position: int | None = Field(description="While queued: how many jobs wait before it.")
    metrics: Metrics | None = Field(description="With a `truth`.", examples=[{"asa": 0.97}])
    warnings: list[str]
    timings_ms: dict[str, float] = Field(examples=[{"queue": 0.8, "decode": 1.6, "compute": 2.4}])
    error: Problem | None
    created_at: datetime
    expires_at: datetime | None = Field(description="Set when the job ends.")
    outputs: dict[str, str] = Field(
        description="From name to URL, once the job has succeeded.",
        examples=[{"labels.png": "/v1/jobs/5f0c2b9e7d1a4c38b6e4a09d83f7c215/labels.png"}],
    )

    @classmethod
    def of(cls, job: Job, queue_position: int | None = None) -> "JobReply":
        assert isinstance(job.task, SegmentTask)
        outcome = job.outcome
        width, height = outcome.size or job.size
        names = [*outcome.outputs, JOB_OUTPUT] if job.status == "succeeded" else []
        return cls(
            id=job.id,
            status=job.status,
            name=job.name,
            batch_id=job.batch_id,
            config_index=job.config_index,
            config=job.task.config | outcome.chosen,
            width=width,
            height=height,
            segments=outcome.segments,
            details=outcome.details,
            lane=job.lane,
            estimated_seconds=round(job.estimated_seconds, 3),
            queue_position=queue_position,
            metrics=outcome.metrics,
            warnings=outcome.warnings,
            timings_ms={stage: round(ms, 2) for stage, ms in outcome.timings_ms.items()},
            error=outcome.error,
            created_at=moment(job.created_at),
            expires_at=None if job.expires_at is None else moment(job.expires_at),
            outputs={name: f"{job_url(job)}/{name}" for name in names},
        )


class JobPage(BaseModel):
    jobs: list[JobReply]
    next_cursor: str | None = Field(description="For the next page; null on the last.")


class ImageReply(BaseModel, title="Image"):
    id: Id
    width: int
    height: int
    expires_at: datetime

    @classmethod
    def of(cls, upload: Upload) -> "ImageReply":
        width, height = upload.size
        expiry = moment(upload.expires_at or 0)
        return cls(id=upload.id, width=width, height=height, expires_at=expiry)


class Evaluation(BaseModel):
    metrics: Metrics
    warnings: list[str]


class MethodEntry(BaseModel):
    name: str
    summary: str
    url: str
    prompting: Prompting | None = Field(
        description="`optional`: it may take `seeds` and `points`. `labels`: it needs those or a "
        "`box`, and returns their labels. `object`: likewise, but parts label 1 from all else."
    )
    parameters: dict[str, Any] = Field(description="A JSON Schema.")


class Catalogue(BaseModel):
    methods: list[MethodEntry]
    outputs: list[str]
