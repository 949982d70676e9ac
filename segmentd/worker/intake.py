"""Accepting work: room is reserved, the blobs are written, and one step admits the record."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, BinaryIO

from segmentd.worker import records
from segmentd.worker.janitor import erase
from segmentd.worker.lane_names import Lane
from segmentd.worker.ledger import Blobs, Ledger
from segmentd.worker.records import Batch, Job, SegmentTask, Upload
from segmentd.worker.settings import Settings
from segmentd.worker.store import Store, size_of

Input = BinaryIO | Upload  # Work gets its own copy of an upload, which may be deleted meanwhile.


class QueueFullError(Exception):
    pass


class StoreFullError(Exception):
    pass


class ClaimedError(Exception):
    """A request with the same Idempotency-Key was admitted first."""


class Intake:
    def __init__(self, settings: Settings, ledger: Ledger, store: Store) -> None:
        self._settings, self._ledger, self._store = settings, ledger, store

    def submit(self, job: Job, files: Mapping[str, Input]) -> int:
        """Queue a job, and return how many wait before it."""
        sizes = {f"{job.folder}/{name}": _size(file) for name, file in files.items()}
        with self.reserved(job, sizes):
            for name, file in files.items():
                self.write(job.folder, name, file)
        return self.admit(job)

    def keep_upload(self, upload: Upload, file: BinaryIO) -> None:
        with self.reserved(upload, {f"{upload.path}/{records.IMAGE}": upload.file_bytes}):
            self.write(upload.path, records.IMAGE, file)
        self.admit(upload)

    @contextmanager
    def reserved(self, record: Job | Upload | Batch, blobs: Blobs) -> Iterator[None]:
        """Write the record's blobs inside. They are erased if that fails."""
        room = {"bytes": sum(blobs.values()), **self._bounds(record)}
        reply = self._ledger.apply("reserve", None, path=record.path, blobs=blobs, **room)
        self._check(reply, record)
        try:
            yield
        except Exception:
            erase(record.path, self._ledger, self._store)
            raise

    def write(self, folder: str, name: str, file: Input) -> None:
        if isinstance(file, Upload):
            self._store.copy(file.path, folder, name)
        else:
            self._store.put(folder, name, file)

    def admit(self, record: Job | Upload | Batch) -> int:
        """If Redis gives no answer, the record may stand, so its blobs must stay."""
        is_visible_job = isinstance(record, Job) and isinstance(record.task, SegmentTask)
        reply = self._ledger.apply(
            "admit",
            record,
            path=record.path,
            owner=record.owner,
            claim=record.claim,
            expires_at=record.expires_at,
            listed=is_visible_job or isinstance(record, Batch),
            **self._bounds(record),
        )
        if reply[0] != b"ok":
            erase(record.path, self._ledger, self._store)
        return self._check(reply, record)

    def retry(self, batch: Batch) -> None:
        bounds = self._bounds(batch) | {"batched": batch.failed + batch.canceled}
        self._check(self._ledger.apply("retry", None, id=batch.id, **bounds), batch)

    def _bounds(self, record: Job | Upload | Batch) -> dict[str, Any]:
        settings = self._settings
        bounds: dict[str, Any] = {"max_bytes": settings.max_store_bytes}
        if not isinstance(record, Upload):
            bounds |= {"lane": _lane(record), "max_waiting": settings.max_waiting(_lane(record))}
        if isinstance(record, Batch):
            bounds |= {"batched": record.total, "max_backlog": settings.max_waiting_batched}
        return bounds

    def _check(self, reply: tuple[bytes, int], record: Job | Upload | Batch) -> int:
        verdict, figure = reply
        match verdict:
            case b"queue":
                raise QueueFullError(f"{figure} jobs already wait in the {_lane(record)} lane.")
            case b"backlog":
                raise QueueFullError(
                    f"{figure} jobs of other batches wait, and with these there would be more "
                    f"than {self._settings.max_waiting_batched}."
                )
            case b"store":
                raise StoreFullError(
                    f"The store has no room for this: it holds {figure / 1e6:.4g} MB of "
                    f"{self._settings.max_store_bytes / 1e6:g} MB. Delete jobs, images or batches, "
                    "wait for them to expire, or raise SEGMENTD_MAX_STORE_BYTES."
                )
            case b"claimed":
                raise ClaimedError
            case b"late":
                raise TimeoutError("storing the files took over an hour")
        return figure


def _lane(record: Job | Upload | Batch) -> Lane:
    return record.lane if isinstance(record, Job) else "bulk"


def _size(file: Input) -> int:
    return file.file_bytes if isinstance(file, Upload) else size_of(file)
