"""`Idempotency-Key`: a request that is sent again gets the job or batch that it made before."""

import hashlib
from collections.abc import Callable
from operator import itemgetter
from typing import Annotated, TypeVar

from fastapi import Header, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import FormData

from segmentd.api.backend import backend_of
from segmentd.worker.intake import ClaimedError
from segmentd.worker.records import Batch, Job

R = TypeVar("R", Job, Batch)
Claim = dict[str, str]  # The fields that tie a record to its key.

IdempotencyKey = Annotated[
    str | None,
    Header(
        alias="Idempotency-Key",
        max_length=255,
        description="Any unique text. The same key and form give the same result, not a second.",
    ),
]


async def once(
    request: Request, response: Response, key: str | None, kind: type[R], make: Callable[[Claim], R]
) -> R:
    if not key:
        return await run_in_threadpool(make, {})
    ledger, form = backend_of(request).ledger, await request.form()
    claim = hashlib.sha256(repr((request.state.owner, kind.COLLECTION, key)).encode()).hexdigest()
    fingerprint = await run_in_threadpool(_fingerprint, form, with_names=kind is Batch)
    if (earlier := await run_in_threadpool(ledger.claimant, kind, claim)) is None:
        try:
            return await run_in_threadpool(make, {"claim": claim, "fingerprint": fingerprint})
        except ClaimedError:
            earlier = await run_in_threadpool(ledger.claimant, kind, claim)
    if earlier is None:
        raise HTTPException(503, "Idempotency-Key: what it named was just deleted. Try again.")
    if earlier.fingerprint != fingerprint:
        raise HTTPException(
            409, "Idempotency-Key: it was used for a different request. Send a new key."
        )
    response.headers["Idempotent-Replayed"] = "true"
    return earlier


def _fingerprint(form: FormData, *, with_names: bool) -> str:
    """Of the fields, not of the body, whose boundary differs each time. A batch pairs by names."""
    whole = hashlib.sha256()
    for field, value in sorted(form.multi_items(), key=itemgetter(0)):
        if isinstance(value, str):
            name, content = None, hashlib.sha256(value.encode())
        else:
            name, content = value.filename if with_names else None, hashlib.sha256()
            value.file.seek(0)
            while chunk := value.file.read(1 << 20):
                content.update(chunk)
            value.file.seek(0)
        whole.update(repr((field, name, content.digest())).encode())
    return whole.hexdigest()
