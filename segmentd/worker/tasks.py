"""The work that a job stands for. It reads and writes blobs, and knows nothing of queues."""

import logging
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from segmentd.core import archive
from segmentd.core.analysis import VIEWS
from segmentd.core.arrays import Labels
from segmentd.core.errors import InputError
from segmentd.core.marks import Marks, Prompting, check_points
from segmentd.core.method import Segmentation
from segmentd.core.metrics.report import score
from segmentd.core.outputs.catalogue import OUTPUTS, Source, available
from segmentd.core.picture import Picture
from segmentd.core.pipeline import segment
from segmentd.core.reading.label_file import check_same_size, read_regions
from segmentd.core.reading.photo import read_picture
from segmentd.core.reading.seeds import as_seeds
from segmentd.core.reading.truth import Truth, as_truth, find_object
from segmentd.core.registry import Config
from segmentd.worker import records
from segmentd.worker.logs import facts
from segmentd.worker.memory import ImageMemory
from segmentd.worker.records import (
    AnalyzeTask,
    EvaluateTask,
    Job,
    Outcome,
    Problem,
    Prompts,
    RenderTask,
    Scoring,
    SegmentTask,
    StoredResult,
)
from segmentd.worker.settings import Settings
from segmentd.worker.store import Store, StoreErrors, is_out_of_room

log = logging.getLogger(__name__)

# OpenCV, C++ and the system each say so in an error of their own.
_OUT_OF_MEMORY = re.compile("Insufficient memory|bad_alloc|Cannot allocate memory")


def perform(job: Job, store: Store, settings: Settings) -> Outcome:
    """Failures come back as values, so that only jobs whose process died are run again."""
    run = _Run(job, store, settings.max_image_pixels)
    try:
        match job.task:
            case SegmentTask():
                run.segment(job.task)
            case RenderTask():
                run.render(job.task)
            case EvaluateTask():
                run.evaluate(job.task)
            case AnalyzeTask():
                run.analyze(job.task)
    except Exception as error:
        return _explain(error, job).model_copy(update={"timings_ms": run.outcome.timings_ms})
    return run.outcome


def _explain(error: Exception, job: Job) -> Outcome:
    if isinstance(error, InputError):
        return Outcome.failure("input", str(error))
    if isinstance(error, FileNotFoundError) and isinstance(job.task, RenderTask):
        return Outcome.failure("input", "The job's files are gone; it may have been deleted.", 404)
    log.error("The job raised an error.", exc_info=error, extra=facts(**job.ids))
    if isinstance(error, MemoryError) or _OUT_OF_MEMORY.search(str(error)):
        detail = "The worker ran out of memory. Send a smaller image, or try later."
        return Outcome.failure("memory", detail)
    if is_out_of_room(error):
        detail = "The result could not be stored: the disk is full. Free some room, and try again."
        return Outcome.failure("store", detail)
    if isinstance(error, StoreErrors):
        return Outcome.failure("store", "The worker could not use the blob store. Try again later.")
    detail = f"The worker failed unexpectedly. Its log has the cause, under {job.id}."
    return Outcome.failure("internal", detail)


class _Run:
    def __init__(self, job: Job, store: Store, max_pixels: int) -> None:
        self._folder, self._store, self._max_pixels = job.folder, store, max_pixels
        self._inputs = job.input_folder
        self.outcome = Outcome(timings_ms={"queue": max(time.time() - job.created_at, 0) * 1e3})

    def segment(self, task: SegmentTask) -> None:
        outcome, config = self.outcome, Config.parse(task.config)
        with self._timed("decode"):
            if task.image_id and config.method.prompting in ("labels", "object"):
                picture = ImageMemory(self._store, task.image_id).picture(self._picture)
            else:
                picture = self._picture()
            if task.prompts and (prompting := config.method.prompting):
                picture = replace(
                    picture, marks=self._marks(task.prompts, picture.shape, prompting)
                )
        with self._timed("compute"):
            result = segment(picture, config)
        outcome.size, outcome.segments = picture.shape[::-1], result.segments
        outcome.chosen, outcome.outputs = result.chosen, available(result)
        outcome.details |= result.details
        outcome.warnings += result.warnings
        if task.scoring:
            with self._timed("score"):
                ids, tolerance = np.arange(result.count), task.scoring.boundary_tolerance
                truths = self._truths(task.scoring, result.labels, "the image")
                is_object = ids == 1 if result.has_object else None
                outcome.metrics = score(
                    result.labels, ids, is_object, picture.rgb, truths, tolerance
                )
        with self._timed("encode"):
            outcome.result = self._keep(result)
            try:
                if task.output:
                    self._write(self._folder, Source(result, lambda: picture, task.output))
            except InputError as error:
                outcome.output_error = Problem.of(422, str(error))

    def render(self, task: RenderTask) -> None:
        folder = task.folder
        with self._timed("encode"):
            labels = archive.unpack(self._store.get(folder, records.LABELS)).astype(np.int32)
            result = Segmentation(labels, task.result.count, has_object=task.result.has_object)
            if task.result.has_soft_map:
                result.soft = archive.unpack(self._store.get(folder, records.SOFT))
                result.soft_labels = task.result.soft_labels
            self._write(folder, Source(result, self._picture, task.output))

    def analyze(self, task: AnalyzeTask) -> None:
        view = VIEWS[task.view]
        params = view.params.model_validate(task.params)
        with self._timed("decode"):
            picture = self._picture()
        with self._timed("compute"):
            self._store.put(self._folder, records.VIEW, view.render(picture, params, task.format))
        self.outcome.warnings = [*picture.warnings, *params.warnings()]

    def evaluate(self, task: EvaluateTask) -> None:
        rgb = None
        with self._timed("decode"):
            data = self._store.get(self._inputs, records.UPLOADED_LABELS)
            regions = read_regions(data, "labels", self._max_pixels)
            self.outcome.warnings += regions.warnings
            if task.has_image:
                picture = self._picture()
                check_same_size("image", picture.shape, "labels", regions.labels.shape)
                self.outcome.warnings += picture.warnings
                rgb = picture.rgb
        with self._timed("score"):
            truths = self._truths(task.scoring, regions.labels, "labels")
            tolerance = task.scoring.boundary_tolerance
            self.outcome.metrics = score(
                regions.labels, regions.values, find_object(regions), rgb, truths, tolerance
            )

    def _picture(self) -> Picture:
        return read_picture(self._store.get(self._inputs, records.IMAGE), self._max_pixels)

    def _marks(self, prompts: Prompts, shape: tuple[int, int], prompting: Prompting) -> Marks:
        check_points(prompts.points, *shape[::-1])
        if not prompts.has_seeds:
            return Marks.of(None, prompts.points, prompts.box, prompting)
        regions = read_regions(
            self._store.get(self._inputs, records.SEEDS), "seeds", self._max_pixels
        )
        check_same_size("seeds", regions.labels.shape, "the image", shape)
        seeds = as_seeds(regions, prompts.object_color)
        self.outcome.warnings += regions.warnings
        if seeds.legend:
            self.outcome.details["seed_colors"] = seeds.legend
        return Marks.of(seeds.strokes, prompts.points, prompts.box, prompting)

    def _keep(self, result: Segmentation) -> StoredResult:
        narrow = np.min_scalar_type(result.count - 1)
        self._store.put(self._folder, records.LABELS, archive.pack(result.labels, narrow))
        if result.soft is not None:
            self._store.put(
                self._folder, records.SOFT, archive.pack(result.soft, result.soft.dtype)
            )
        return StoredResult(
            count=result.count,
            has_object=result.has_object,
            has_soft_map=result.soft is not None,
            soft_labels=result.soft_labels,
        )

    def _truths(self, scoring: Scoring, labels: Labels, scored: str) -> Iterator[Truth]:
        for index, name in enumerate(scoring.truths):
            data = self._store.get(self._inputs, records.truth_blob(index))
            regions = read_regions(data, name, self._max_pixels)
            check_same_size(name, regions.labels.shape, scored, labels.shape)
            truth = as_truth(regions, name, scoring.ignore, scoring.object_color)
            self.outcome.warnings += truth.warnings
            yield truth

    def _write(self, folder: str, source: Source) -> None:
        data = OUTPUTS[source.request.name].render(source)
        self._store.put(folder, records.output_blob(source.request), data)

    @contextmanager
    def _timed(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.outcome.timings_ms[stage] = (time.perf_counter() - start) * 1e3
