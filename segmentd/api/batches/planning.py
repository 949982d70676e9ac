"""From a form to a queued batch. What is wrong with the whole is refused; a bad image fails alone.

These functions block, so routes call them in a thread.
"""

import io
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache

from fastapi import Request

from segmentd.api.backend import backend_of
from segmentd.api.batches.configs import expand
from segmentd.api.batches.files import Entry, Files
from segmentd.api.batches.pairing import Item, listed, pair
from segmentd.api.forms import BatchForm, parse_json
from segmentd.api.idempotency import Claim
from segmentd.api.problems import input_status, too_large
from segmentd.api.submissions import checked_prompting, segment_seconds, truth_title
from segmentd.core.errors import InputError, TooLargeError
from segmentd.core.reading.header import Header, read_header
from segmentd.core.reading.label_file import check_same_size, read_label_header
from segmentd.core.registry import Config
from segmentd.core.requests import OutputRequest
from segmentd.worker import records
from segmentd.worker.records import Batch, Job, Outcome, Prompts, SegmentTask, Upload, Variant

_WRITERS = 4  # They overlap the round trips to a remote store.
_OUTPUT = OutputRequest()


class BatchSubmission:
    def __init__(self, request: Request, form: BatchForm) -> None:
        self._backend, self._state, self._form = backend_of(request), request.state, form
        self._settings = self._backend.settings
        self._seconds = cache(self._estimate)

    def submit(self, claim: Claim) -> Batch:
        self._configs: list[Config] = parse_json("config", self._form.config, expand)
        files = self._gather()
        items = pair(files.entries)
        self._check(items)
        skipped = [f"Skipped, as they are no images: {listed(files.skipped)}."]
        batch = Batch(
            owner=self._state.owner,
            images=len(items),
            configs=list(map(_variant, self._configs)),
            has_truths=bool(items[0].truths),
            warnings=skipped if files.skipped else [],
            keep_seconds=self._settings.keep_seconds,
        ).model_copy(update=claim)
        intake, size = self._backend.intake, sum(entry.size for entry in files.entries)
        with intake.reserved(batch, {f"{batch.path}/inputs": size}):
            pool = ThreadPoolExecutor(_WRITERS)
            try:
                planned = pool.map(lambda each: self._jobs(batch, *each), enumerate(items))
                jobs = [job for of_one_image in planned for job in of_one_image]
            finally:
                pool.shutdown(cancel_futures=True)
            self._backend.ledger.stage(batch, jobs)
        batch.failed = sum(job.refused for job in jobs)
        batch.queued = len(jobs) - batch.failed
        intake.admit(batch)
        return batch

    def _gather(self) -> Files:
        files, form = Files(self._settings), self._form
        files.add_parts("image", form.image)
        for image_id in form.image_id:
            files.add_upload(self._backend.upload(image_id, self._state.owner))
        files.add_parts("truth", form.truth)
        files.add_parts("seeds", form.seeds)
        return files

    def _check(self, items: list[Item]) -> None:
        total, limit = len(items) * len(self._configs), self._settings.max_batch_jobs
        if total > limit:
            raise TooLargeError(
                f"{len(items)} images and {len(self._configs)} configs make {total} jobs, and a "
                f"batch holds {limit}. Split it, or raise SEGMENTD_MAX_BATCH_JOBS."
            )
        self._scoring_form(items[0]).scoring([each.name for each in items[0].truths])
        takers = [config for config in self._configs if config.method.prompting]
        if items[0].seeds:
            for config in takers or self._configs:
                checked_prompting(config)
        elif needy := [config for config in takers if config.method.prompting != "optional"]:
            raise InputError(
                f"seeds: {needy[0].method.name} needs a file of strokes for each image, with the "
                "image's stem."
            )

    def _scoring_form(self, item: Item) -> BatchForm:
        """With seeds, the object's colour is that of a stroke."""
        return self._form.model_copy(update={"object_color": None}) if item.seeds else self._form

    def _jobs(self, batch: Batch, number: int, item: Item) -> list[Job]:
        folder, size, flaw = f"{batch.path}/inputs/{number}", (0, 0), None
        try:
            size = self._store(item.image, folder, records.IMAGE, "image", read_header)
            maps = [
                *(
                    (t, records.truth_blob(i), truth_title(t.name))
                    for i, t in enumerate(item.truths)
                ),
                *((seeds, records.SEEDS, "seeds") for seeds in item.seeds),
            ]
            for entry, blob, title in maps:
                found = self._store(entry, folder, blob, title, read_label_header)
                check_same_size(title, found[::-1], "the image", size[::-1])
        except InputError as error:
            flaw = error
        scoring = self._scoring_form(item).scoring([truth_title(each.name) for each in item.truths])
        seeds = Prompts(points=[], has_seeds=True, object_color=self._form.object_color)
        jobs = []
        for index, (config, variant) in enumerate(zip(self._configs, batch.configs, strict=True)):
            prompts = seeds if item.seeds and config.method.prompting else None
            job = Job(
                owner=batch.owner,
                size=size,
                task=SegmentTask(
                    config=variant.config, prompts=prompts, output=_OUTPUT, scoring=scoring
                ),
                lane="bulk",
                estimated_seconds=0 if flaw else self._seconds(index, size, len(item.truths)),
                keep_seconds=batch.keep_seconds,
                name=item.image.name,
                request_id=self._state.request_id,
                inputs=folder,
                batch_id=batch.id,
                config_index=index,
            )
            try:
                self._backend.check_cost(job.estimated_seconds, size)
            except InputError as error:
                _refuse(job, error)
            if flaw:
                _refuse(job, flaw)
            jobs.append(job)
        return jobs

    def _estimate(self, index: int, size: tuple[int, int], truths: int) -> float:
        return segment_seconds(self._configs[index], size, truths, _OUTPUT)

    def _store(
        self, entry: Entry, folder: str, blob: str, title: str, inspect: Callable[..., Header]
    ) -> tuple[int, int]:
        """Check a file's header, store it, and return its width and height."""
        if isinstance(entry.content, Upload):
            self._backend.intake.write(folder, blob, entry.content)
            return entry.content.size
        if entry.size > self._settings.max_image_bytes:
            raise TooLargeError(f"{title}: {too_large(self._settings)}")
        data = entry.content()
        header = inspect(io.BytesIO(data), title, self._settings.max_image_pixels)
        self._backend.store.put(folder, blob, data)
        return header.width, header.height


def _refuse(job: Job, error: InputError) -> None:
    job.outcome = Outcome.failure("input", str(error), input_status(error))
    job.status, job.refused = "failed", True


def _variant(config: Config) -> Variant:
    given = config.params.model_dump(mode="json", exclude_unset=True)
    return Variant(given=given, config=config.dump())
