"""The methods. Routes, OpenAPI and the catalogue all derive from this table."""

from dataclasses import dataclass
from typing import Any

from segmentd.core.errors import InputError
from segmentd.core.method import Method
from segmentd.core.methods import (
    cutout,
    felzenszwalb,
    graph_cut,
    hierarchical,
    kmeans,
    mean_shift,
    min_cut,
    ncut,
    random_walker,
    regions,
    road,
    slic,
    slic_kmeans,
    superpixels,
    watershed,
)
from segmentd.core.params import MethodParams

_ALL: list[Method[Any]] = [
    regions.METHOD,
    kmeans.METHOD,
    hierarchical.METHOD,
    mean_shift.METHOD,
    slic.METHOD,
    slic_kmeans.METHOD,
    superpixels.METHOD,
    ncut.METHOD,
    min_cut.METHOD,
    felzenszwalb.METHOD,
    watershed.METHOD,
    road.METHOD,
    random_walker.METHOD,
    graph_cut.METHOD,
    cutout.METHOD,
]
METHODS = {method.name: method for method in _ALL}


@dataclass(frozen=True)
class Config:
    method: Method[Any]
    params: MethodParams

    @classmethod
    def parse(cls, fields: Any) -> "Config":
        """Read `{"method": name, **parameters}`; bad parameters raise pydantic's error."""
        if not isinstance(fields, dict):
            raise InputError('config: it must be a JSON object, such as {"method": "slic"}.')
        name = fields.get("method")
        if not isinstance(name, str) or name not in METHODS:
            raise InputError(f'config: "method" must be one of {", ".join(METHODS)}.')
        parameters = {key: value for key, value in fields.items() if key != "method"}
        return cls(METHODS[name], METHODS[name].params.model_validate(parameters))

    def dump(self) -> dict[str, Any]:
        return {"method": self.method.name, **self.params.model_dump(mode="json")}
