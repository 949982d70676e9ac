"""One config, a list of them, or a grid: a list in place of a value stands for each of its own."""

import math
from itertools import product
from typing import Any

from pydantic import ValidationError

from segmentd.api.problems import describe
from segmentd.core.errors import InputError, TooLargeError
from segmentd.core.registry import Config

MAX_CONFIGS = 1000


def expand(value: Any) -> list[Config]:
    grids = [_axes(each) for each in (value if isinstance(value, list) else [value])]
    if not grids:
        raise InputError('config: the list is empty. Give at least one, as in {"method": "slic"}.')
    if sum(math.prod(map(len, grid.values())) for grid in grids) > MAX_CONFIGS:
        raise TooLargeError(f"config: it stands for more than {MAX_CONFIGS} configs. Give fewer.")
    points = [
        dict(zip(grid, each, strict=True)) for grid in grids for each in product(*grid.values())
    ]
    configs = []
    for index, fields in enumerate(points):
        try:
            configs.append(Config.parse(fields))
        except ValidationError as error:
            which = f"config {index} ({fields['method']})" if len(points) > 1 else "config"
            raise InputError(f"{which}: {describe(error.errors())}") from None
    return configs


def _axes(grid: Any) -> dict[str, list[Any]]:
    if not isinstance(grid, dict):
        raise InputError('config: it must be a JSON object such as {"method": "slic"}, or a list.')
    for name, values in grid.items():
        if values == []:
            raise InputError(f"config: the list for {name[:80]} is empty. Give it a value.")
    return {name: each if isinstance(each, list) else [each] for name, each in grid.items()}
