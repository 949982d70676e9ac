"""From a form to a queued job. Only headers are read here; workers decode the pixels.

These functions block, so routes call them in a thread.
"""

import time
from typing import Any, BinaryIO

from fastapi import HTTPException, Request, UploadFile

from segmentd.api.backend import backend_of
from segmentd.api.forms import (
    EvaluateForm,
    ImageInputs,
    JobForm,
    MarkInputs,
    PromptInputs,
    TruthInputs,
)
from segmentd.api.idempotency import Claim
from segmentd.core.analysis import View
from segmentd.core.errors import InputError
from segmentd.core.marks import Marks, Prompting, check_box, check_points
from segmentd.core.outputs.catalogue import OUTPUTS
from segmentd.core.params import Params
from segmentd.core.pipeline import estimate_seconds
from segmentd.core.reading.header import read_header
from segmentd.core.reading.label_file import check_same_size, read_label_header
from segmentd.core.registry import Config
from segmentd.core.requests import OutputRequest
from segmentd.worker import records
from segmentd.worker.intake import Input
from segmentd.worker.records import (
    AnalyzeTask,
    EvaluateTask,
    Job,
    Prompts,
    RenderTask,
    Scoring,
    SegmentTask,
    Upload,
)

_SCORING_SECONDS_PER_PIXEL = 20e-9


class Submission:
    def __init__(self, request: Request) -> None:
        self._backend, self._state = backend_of(request), request.state
        self._owner: str = request.state.owner
        self._max_pixels = self._backend.settings.max_image_pixels
        self._files: dict[str, Input] = {}
        self._fields: dict[str, Any] = {}  # Further fields of the record.
        self.position: int | None = None

    def job(self, form: JobForm, claim: Claim) -> Job:
        self._fields |= claim
        return self.segment(form, form.parsed_config(), OutputRequest(), awaited=False)

    def segment(
        self, form: ImageInputs, config: Config, output: OutputRequest | None, *, awaited: bool
    ) -> Job:
        assert isinstance(form, TruthInputs)
        size = self._require_image(form)
        prompts = None
        if isinstance(form, MarkInputs):
            prompts = self._add_marks(form, size, config, form.object_color)
        if prompts and prompts.has_seeds:  # The object's colour is then that of a stroke.
            form = form.model_copy(update={"object_color": None})
        scoring = self._add_truths(form, size, "the image")
        seconds = segment_seconds(config, size, len(form.truth), output)
        task = SegmentTask(
            config=config.dump(),
            prompts=prompts,
            output=output,
            scoring=scoring,
            image_id=form.image_id or None,
        )
        return self._queue(task, size, seconds, awaited)

    def analyze(self, form: ImageInputs, view: View[Any], params: Params, format: str) -> Job:
        size = self._require_image(form)
        task = AnalyzeTask(view=view.name, params=params.model_dump(mode="json"), format=format)
        return self._queue(task, size, view.seconds(params, size[::-1]), awaited=True)

    def evaluate(self, form: EvaluateForm) -> Job:
        header = read_label_header(self._checked(form.labels), "labels", self._max_pixels)
        size = header.width, header.height
        self._files[records.UPLOADED_LABELS] = form.labels.file
        if image_size := self._add_image(form):
            check_same_size("image", image_size[::-1], "labels", size[::-1])
        if not form.truth:
            raise InputError("truth: at least one is required, as in curl -F truth=@mask.png.")
        scoring = self._add_truths(form, size, "labels")
        assert scoring is not None
        task = EvaluateTask(has_image=image_size is not None, scoring=scoring)
        seconds = 2 * _SCORING_SECONDS_PER_PIXEL * header.pixels * len(form.truth)
        return self._queue(task, size, seconds, awaited=True)

    def render(self, job: Job, output: OutputRequest) -> Job:
        task = RenderTask(
            job_id=job.id, batch_id=job.batch_id, result=job.outcome.result, output=output
        )
        self._fields["inputs"] = job.input_folder
        seconds = OUTPUTS[output.name].seconds_per_pixel * job.size[0] * job.size[1]
        return self._queue(task, job.size, seconds, awaited=True)

    def upload(self, image: UploadFile) -> Upload:
        header = read_header(self._checked(image), "image", self._max_pixels)
        expiry = time.time() + self._backend.settings.keep_seconds
        upload = Upload(
            owner=self._owner,
            size=(header.width, header.height),
            expires_at=expiry,
            name=_name(image),
            file_bytes=image.size or 0,
        )
        self._backend.intake.keep_upload(upload, image.file)
        return upload

    def _queue(
        self, task: records.Task, size: tuple[int, int], seconds: float, awaited: bool
    ) -> Job:
        """Choose a lane by the estimated cost, or refuse a job that cannot finish."""
        self._backend.check_cost(seconds, size)
        settings = self._backend.settings
        job = Job(
            owner=self._owner,
            size=size,
            task=task,
            lane="interactive" if awaited and seconds <= settings.interactive_seconds else "bulk",
            estimated_seconds=seconds,
            keep_seconds=settings.keep_delivered_seconds if awaited else settings.keep_seconds,
            request_id=self._state.request_id,
            **self._fields,
        )
        self.position = self._backend.intake.submit(job, self._files)
        if not isinstance(task, RenderTask):
            self._state.job_id = job.id
        return job

    def _checked(self, file: UploadFile) -> BinaryIO:
        if (file.size or 0) > self._backend.settings.max_image_bytes:
            raise HTTPException(413)
        return file.file

    def _require_image(self, form: ImageInputs) -> tuple[int, int]:
        if (size := self._add_image(form)) is None:
            raise InputError("image: it is required, as in curl -F image=@photo.jpg; or image_id.")
        return size

    def _add_map(
        self, file: UploadFile, blob: str, name: str, size: tuple[int, int], of: str
    ) -> None:
        header = read_label_header(self._checked(file), name, self._max_pixels)
        check_same_size(name, (header.height, header.width), of, size[::-1])
        self._files[blob] = file.file

    def _add_marks(
        self, form: MarkInputs, size: tuple[int, int], config: Config, object_color: str | None
    ) -> Prompts | None:
        points, name, prompting = form.parsed_points(), config.method.name, config.method.prompting
        box = form.parsed_box() if isinstance(form, PromptInputs) else None
        if not (points or form.seeds or box):
            if prompting in (None, "optional"):
                return None
            raise InputError(
                f"seeds, points, box: {name} needs at least one of them, as in "
                """-F 'points=[{"x":90,"y":60,"label":1},{"x":5,"y":5,"label":0}]'."""
            )
        prompting = checked_prompting(config)
        if box and prompting == "optional":
            raise InputError(f"box: {name} takes none. Leave it out, or use cutout.")
        check_points(points, *size)
        if box:
            check_box(box, *size)
        if form.seeds:
            self._add_map(form.seeds, records.SEEDS, "seeds", size, "the image")
        else:
            Marks.of(None, points, box, prompting)  # Refuses too few labels, without a worker.
        return Prompts(
            points=points, box=box, has_seeds=form.seeds is not None, object_color=object_color
        )

    def _add_image(self, form: ImageInputs) -> tuple[int, int] | None:
        if form.image and form.image_id:
            raise InputError("image, image_id: give one of the two, not both.")
        if form.image_id:
            upload = self._files[records.IMAGE] = self._backend.upload(form.image_id, self._owner)
            self._fields["name"] = upload.name
            return upload.size
        if form.image is None:
            return None
        header = read_header(self._checked(form.image), "image", self._max_pixels)
        self._files[records.IMAGE], self._fields["name"] = form.image.file, _name(form.image)
        return header.width, header.height

    def _add_truths(self, form: TruthInputs, size: tuple[int, int], scored: str) -> Scoring | None:
        titles = [truth_title(file.filename or "") for file in form.truth]
        for index, (title, file) in enumerate(zip(titles, form.truth, strict=True)):
            self._add_map(file, records.truth_blob(index), title, size, scored)
        return form.scoring(titles)


def _name(file: UploadFile) -> str:
    return (file.filename or "")[-255:]


def truth_title(name: str) -> str:
    return f"truth {name[-80:]!r}"


def checked_prompting(config: Config) -> Prompting:
    """How the method takes marks, if it can take them with this config."""
    if config.method.prompting is None:
        name = config.method.name
        raise InputError(f"seeds, points, box: {name} takes no marks. Leave them out.")
    if config.params.connected:
        raise InputError("connected: it would renumber the labels of seeds and points. Drop it.")
    return config.method.prompting


def segment_seconds(
    config: Config, size: tuple[int, int], truths: int, output: OutputRequest | None
) -> float:
    per_pixel = truths * _SCORING_SECONDS_PER_PIXEL
    per_pixel += OUTPUTS[output.name].seconds_per_pixel if output else 0
    return estimate_seconds(config, size[::-1]) + per_pixel * size[0] * size[1]
