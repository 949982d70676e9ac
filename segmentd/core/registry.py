"""The methods. Routes, OpenAPI and the catalogue all derive from this table."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from segmentd.core.errors import InputError
from segmentd.core.method import Method, Params
from segmentd.core.methods import kmeans, slic

_ALL: list[Method[Any]] = [
    kmeans.METHOD,
    slic.METHOD,
]
METHODS = {method.name: method for method in _ALL}


@dataclass(frozen=True)
class Config:
    method: Method[Any]
    params: Params

    @classmethod
    def parse(cls, fields: Mapping[str, Any]) -> "Config":
        """Read `{"method": name, **parameters}`; bad parameters raise pydantic's error."""
        name = fields.get("method")
        if not isinstance(name, str) or name not in METHODS:
            raise InputError(f'config: "method" must be one of {", ".join(METHODS)}.')
        parameters = {key: value for key, value in fields.items() if key != "method"}
        return cls(METHODS[name], METHODS[name].params.model_validate(parameters))

    def dump(self) -> dict[str, Any]:
        return {"method": self.method.name, **self.params.model_dump(mode="json")}
