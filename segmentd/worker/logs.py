"""Log lines: JSON for machines, and plain ones on a terminal."""

import logging
from datetime import UTC, datetime
from typing import Any

import orjson


def facts(**fields: Any) -> dict[str, Any]:
    """For a log call's `extra`: further fields of the line."""
    return {"facts": {name: value for name, value in fields.items() if value not in (None, "")}}


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "logger": record.name,
            "pid": record.process,
            "message": record.getMessage(),
            **getattr(record, "facts", {}),
        }
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        return orjson.dumps(line).decode()


class PlainLines(logging.Formatter):
    def __init__(self) -> None:
        super().__init__("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S")

    def formatMessage(self, record: logging.LogRecord) -> str:
        pairs = (f"{name}={value}" for name, value in getattr(record, "facts", {}).items())
        return " ".join([super().formatMessage(record), *pairs])
