"""What Redis holds about a job, an upload or a batch. Any change must still read older records."""

import hashlib
import math
import secrets
import time
from http import HTTPStatus
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BaseModel, Field

from segmentd.core.requests import Box, OutputRequest, Point
from segmentd.worker.lane_names import Lane

FORMAT = 1

Status = Literal["queued", "running", "succeeded", "failed", "canceled"]
Cause = Literal["input", "time_limit", "memory", "crash", "store", "internal"]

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
    batch_id: str | None = None
    result: StoredResult
    output: OutputRequest

    @property
    def folder(self) -> str:
        return _job_folder(self.job_id, self.batch_id)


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
    cause: Cause | None = None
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

    @classmethod
    def failure(cls, cause: Cause, detail: str, status: int | None = None) -> "Outcome":
        status = status or (422 if cause in ("input", "time_limit") else 503)
        return cls(error=Problem.of(status, detail), cause=cause)

    @property
    def status(self) -> Status:
        return "failed" if self.error else "succeeded"

    @property
    def measures(self) -> dict[str, float]:
        """What a batch reports, and averages. Time is `compute`, which the config decides."""
        compute = self.timings_ms.get("compute")
        found = {"segments": self.segments, "time_ms": compute and round(compute, 3)}
        every = (found | (self.metrics or {})).items()
        return {name: value for name, value in every if value is not None and math.isfinite(value)}


class HorseReport(BaseModel):
    compiling: str = ""
    outcome: Outcome | None = None
    written: dict[str, int] = {}


class Record(BaseModel):
    COLLECTION: ClassVar[str]

    format: int = FORMAT
    id: str = Field(default_factory=new_id)
    owner: str
    created_at: float = Field(default_factory=time.time)
    expires_at: float | None = None  # Waiting work never expires.
    claim: str | None = None  # A hash of the owner and the Idempotency-Key.
    fingerprint: str | None = None  # A hash of the request that came with that key.

    @property
    def path(self) -> str:
        """Its name in Redis, and in the store."""
        return f"{self.COLLECTION}/{self.id}"

    @classmethod
    def index(cls, owner: str) -> str:
        return f"listed/{cls.COLLECTION}/{owner}"


class Upload(Record):
    COLLECTION = "images"

    size: tuple[int, int]  # Width and height.
    name: str = ""
    file_bytes: int = 0


class Job(Record):
    COLLECTION = "jobs"

    size: tuple[int, int]
    task: Task
    lane: Lane
    estimated_seconds: float
    keep_seconds: float
    status: Status = "queued"
    attempts: int = 0
    outcome: Outcome = Field(default_factory=Outcome)
    name: str = ""  # The image's, as the client gave it.
    request_id: str = ""
    inputs: str | None = None  # The folder of its inputs, if that is not its own.
    batch_id: str | None = None  # Such a job lives in its batch's folder, and for as long.
    config_index: int | None = None
    refused: bool = False  # It failed the checks at submission, so there is nothing to retry.

    @property
    def folder(self) -> str:
        return _job_folder(self.id, self.batch_id)

    @property
    def input_folder(self) -> str:
        return self.inputs or self.folder

    @property
    def written_folders(self) -> list[str]:
        if isinstance(self.task, RenderTask):
            return [self.task.folder]
        image_id = self.task.image_id if isinstance(self.task, SegmentTask) else None
        return [self.folder, upload_folder(image_id)] if image_id else [self.folder]

    @property
    def ended(self) -> bool:
        return self.status not in ("queued", "running")

    @property
    def method(self) -> str:
        return self.task.config["method"] if isinstance(self.task, SegmentTask) else self.task.kind

    @property
    def ids(self) -> dict[str, str | None]:
        return {"job_id": self.id, "request_id": self.request_id, "batch_id": self.batch_id}


class Variant(BaseModel, frozen=True):
    """One of a batch's configs."""

    given: dict[str, Any]  # The parameters that the client set.
    config: dict[str, Any]

    @property
    def label(self) -> str:
        settings = (f"{name}={value}" for name, value in self.given.items())
        return " ".join([self.config["method"], *settings])


class Batch(Record):
    COLLECTION = "batches"

    images: int
    configs: list[Variant]
    has_truths: bool
    warnings: list[str]
    keep_seconds: float
    was_canceled: bool = False
    # How many of its jobs have each status.
    queued: int = 0
    running: int = 0
    succeeded: int = 0
    failed: int = 0
    canceled: int = 0

    @property
    def total(self) -> int:
        return self.images * len(self.configs)

    @property
    def jobs_index(self) -> str:
        return f"{self.path}/items"

    @property
    def ended(self) -> bool:
        return not (self.queued or self.running)

    @property
    def status(self) -> Status:
        if not self.ended:
            return "running" if self.running or self.succeeded else "queued"
        if self.was_canceled or self.canceled == self.total:
            return "canceled"
        return "succeeded" if self.succeeded else "failed"


def _job_folder(job_id: str, batch_id: str | None) -> str:
    return f"batches/{batch_id}/jobs/{job_id}" if batch_id else f"jobs/{job_id}"


def upload_folder(image_id: str) -> str:
    return f"images/{image_id}"


def output_blob(request: OutputRequest) -> str:
    options = hashlib.sha256(repr((request.segments, request.label)).encode()).hexdigest()[:16]
    return f"{options}-{request.name}"
