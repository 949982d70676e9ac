"""Settings, read from `SEGMENTD_*` variables."""

import os
import re
import tempfile
from pathlib import Path
from typing import Annotated

import platformdirs
from pydantic import AfterValidator, BeforeValidator, Field, SecretStr
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from segmentd.worker.lane_names import Lane

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

_CommaSeparated = BeforeValidator(
    lambda text: text.replace(",", " ").split() if isinstance(text, str) else text
)


def _as_browsers_send(origin: str) -> str:
    origin = origin.lower().removesuffix("/")
    if not re.fullmatch(r"\*|[a-z-]+://[^/*]+", origin):
        raise ValueError("an origin is a scheme and a host, such as https://app.example.com")
    return origin


_Origin = Annotated[str, AfterValidator(_as_browsers_send)]


class SetupError(Exception):
    """The service cannot start. The message is one line, and says what to change."""


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="SEGMENTD_", env_ignore_empty=True, frozen=True, allow_inf_nan=False
    )

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    api_keys: Annotated[tuple[SecretStr, ...], NoDecode, _CommaSeparated] = ()
    allowed_hosts: Annotated[tuple[str, ...], NoDecode, _CommaSeparated] = ()
    cors_origins: Annotated[tuple[_Origin, ...], NoDecode, _CommaSeparated] = ()

    data_dir: Path = platformdirs.user_data_path("segmentd")
    cache_dir: Path = platformdirs.user_cache_path("segmentd")
    redis_url: str | None = Field(None, pattern=r"^(rediss?|unix)://")
    store_url: str | None = None

    threads: int = Field(min(CORES, 4), ge=1)
    interactive_workers: int = Field(max(CORES // 4, 2), ge=1)
    bulk_workers: int = Field(max(CORES // 4, 1), ge=1)

    max_image_bytes: int = Field(100_000_000, ge=1)
    max_image_pixels: int = Field(64_000_000, ge=1, le=500_000_000)
    max_waiting_interactive: int = Field(256, ge=1)
    max_waiting_bulk: int = Field(10_000, ge=1)
    max_waiting_batched: int = Field(100_000, ge=1)
    max_batch_jobs: int = Field(10_000, ge=1)
    max_batch_bytes: int = Field(4_000_000_000, ge=1)
    max_store_bytes: int = Field(50_000_000_000, ge=1)
    job_seconds: float = Field(120, gt=0, le=86_400)
    interactive_seconds: float = Field(2, ge=0)
    wait_seconds: float = Field(60, gt=0)
    keep_seconds: float = Field(86_400, gt=0, le=10**9)
    keep_delivered_seconds: float = Field(900, gt=0, le=10**9)
    stop_seconds: float = Field(5, ge=0)

    def max_waiting(self, lane: Lane) -> int:
        return self.max_waiting_interactive if lane == "interactive" else self.max_waiting_bulk


def writable_folder(folder: Path, purpose: str, mend: str) -> Path:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise SetupError(
            f"cannot write to the {purpose} folder {folder}: {error.strerror}. "
            f"Choose another with {mend}."
        ) from error
    return folder.resolve()
