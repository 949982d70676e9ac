"""Erasing what has expired or been deleted."""

import logging
import time
from contextlib import suppress

from redis import RedisError

from segmentd.worker.ledger import Ledger
from segmentd.worker.store import Store, StoreErrors

log = logging.getLogger(__name__)

_PAUSE_SECONDS = 2


def patrol(ledger: Ledger, store: Store) -> None:
    while True:
        with suppress(RedisError):  # The worker reports an outage.
            while sum(erase(path, ledger, store, if_due=True) for path in ledger.expired()):
                pass
        time.sleep(_PAUSE_SECONDS)


def erase(path: str, ledger: Ledger, store: Store, *, if_due: bool = False) -> bool:
    """The record goes at once. After a crash or a failure, a patrol finishes with the blobs."""
    if not ledger.drop(path, if_due=if_due):
        return False
    try:
        store.erase(path)
    except StoreErrors as error:
        log.warning("The files of %s could not be erased yet: %s", path, error)
        return False
    ledger.forget(path)
    return True
