"""What Redis holds about a job or an upload. Any change here must still read the older records."""

import hashlib
import secrets
import time
from http import HTTPStatus
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from segmentd.core.requests import Box, OutputRequest, Point
from segmentd.worker.settings import Lane

FORMAT = 1

Status = Literal["queued", "running", "succeeded", "failed", "canceled"]

# Blob names in a job's folder.
IMAGE, SEEDS, UPLOADED_LABELS = "image", "seeds", "labels"
LABELS, SOFT, VIEW = "labels.npy.zst", "soft.npy.zst", "view"


def truth_blob(index: int) -> str:
    return f"truth-{index}"


def new_id() -> str:
    return secrets.token_hex(16)


class Problem(BaseModel, frozen=True):
    """RFC 9457 problem details."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str = Field(description="The field or file, the cause and the mend.")

    @classmethod
    def of(cls, status: int, detail: str) -> "Problem":
        return cls(title=HTTPStatus(status).phrase, status=status, detail=detail)


class Scoring(BaseModel, frozen=True):
    truths: list[str]  # How messages name each file.
    ignore: int | str | None
    object_color: str | None
    boundary_tolerance: float


class Prompts(BaseModel, frozen=True):
    points: list[Point]
    box: Box | None = None
    has_seeds: bool
    object_color: str | None


class StoredResult(BaseModel, frozen=True):
    """What is needed, beside the blobs, to render further outputs."""

    count: int = 0
    has_object: bool = False
    has_soft_map: bool = False
    soft_labels: list[int] = []


class SegmentTask(BaseModel, frozen=True):
    kind: Literal["segment"] = "segment"
    config: dict[str, Any]
    prompts: Prompts | None
    output: OutputRequest | None  # Rendered at once, while the result is in memory.
    scoring: Scoring | None
    image_id: str | None = None  # The upload in whose folder preparations are kept.


class RenderTask(BaseModel, frozen=True):
    kind: Literal["render"] = "render"
    job_id: str
    result: StoredResult
    output: OutputRequest


class EvaluateTask(BaseModel, frozen=True):
    kind: Literal["evaluate"] = "evaluate"
    has_image: bool
    scoring: Scoring


class AnalyzeTask(BaseModel, frozen=True):
    kind: Literal["analyze"] = "analyze"
    view: str
    params: dict[str, Any]
    format: str


Task = Annotated[SegmentTask | RenderTask | EvaluateTask | AnalyzeTask, Field(discriminator="kind")]


class Outcome(BaseModel):
    error: Problem | None = None
    output_error: Problem | None = None  # The job is sound, but its first output is impossible.
    size: tuple[int, int] | None = None
    segments: int | None = None
    result: StoredResult = StoredResult()
    chosen: dict[str, Any] = {}
    details: dict[str, Any] = {}
    metrics: dict[str, int | float | None] | None = None
    warnings: list[str] = []
    timings_ms: dict[str, float] = {}
    outputs: list[str] = []


class HorseReport(BaseModel):
    compiling: str = ""
    outcome: Outcome | None = None


class Record(BaseModel):
    format: int = FORMAT
    id: str = Field(default_factory=new_id)
    owner: str
    size: tuple[int, int]  # Width and height.
    created_at: float = Field(default_factory=time.time)
    expires_at: float | None = None  # A waiting job never expires.


class Upload(Record):
    @property
    def folder(self) -> str:
        return upload_folder(self.id)


class Job(Record):
    task: Task
    lane: Lane
    estimated_seconds: float
    keep_seconds: float
    status: Status = "queued"
    attempts: int = 0
    outcome: Outcome = Field(default_factory=Outcome)

    @property
    def folder(self) -> str:
        return job_folder(self.id)

    @property
    def ended(self) -> bool:
        return self.status not in ("queued", "running")


def job_folder(job_id: str) -> str:
    return f"jobs/{job_id}"


def upload_folder(image_id: str) -> str:
    return f"images/{image_id}"


def output_blob(request: OutputRequest) -> str:
    options = hashlib.sha256(repr((request.segments, request.label)).encode()).hexdigest()[:16]
    return f"{options}-{request.name}"
