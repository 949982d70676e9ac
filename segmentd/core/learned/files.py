"""Models as files of plain arrays."""

from collections.abc import Mapping
from dataclasses import fields
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from segmentd.core.learned.trees import Trees

MODELS = Path(__file__).parents[1] / "models"
Model = Mapping[str, Any]  # Each part is an array or `Trees`.


def save_model(path: Path, model: Model) -> None:
    arrays: dict[str, Any] = {}
    for name, part in model.items():
        is_trees = isinstance(part, Trees)
        arrays |= {f"{name}.{k}": v for k, v in vars(part).items()} if is_trees else {name: part}
    np.savez_compressed(path, **arrays)


@cache
def load_model(name: str) -> Model:
    return read_model(MODELS / f"{name}.npz")


def read_model(path: Path) -> Model:
    with np.load(path) as file:
        model = {key: file[key] for key in file if "." not in key}
        for part in (key.removesuffix(".roots") for key in file if key.endswith(".roots")):
            model[part] = Trees(*(file[f"{part}.{field.name}"] for field in fields(Trees)))
    return model
