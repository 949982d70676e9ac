"""Erasing what has expired."""

import logging
import time

from redis import RedisError

from segmentd.worker.ledger import Ledger
from segmentd.worker.store import Store, StoreErrors

log = logging.getLogger(__name__)

_PAUSE_SECONDS = 2


def patrol(ledger: Ledger, store: Store) -> None:
    while True:
        try:
            while due := ledger.expired():
                for folder in due:
                    erase(folder, ledger, store)
        except (RedisError, *StoreErrors) as error:
            log.warning("Expired files could not be erased yet: %s", error)
        time.sleep(_PAUSE_SECONDS)


def erase(folder: str, ledger: Ledger, store: Store) -> None:
    """Blobs go first, so that a crash in between leaves nothing that no record names."""
    store.erase(folder)
    ledger.forget(folder)
