"""What the user asked for, and its check against the server's catalogue."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from segmentd.api.client.errors import RunError

_SCORING_FIELDS = "ignore", "boundary_tolerance", "object_color"
_OPTION_TAKERS = {"segments": ("mask.png", "cutout.png"), "label": ("probability.png",)}


@dataclass(frozen=True)
class Recipe:
    """What is sent for every image."""

    method: str
    parameters: dict[str, str]
    defaults: dict[str, str]
    marks: dict[str, str]
    scoring: dict[str, str]
    outputs: dict[str, dict[str, str]]  # Each with its query.


@dataclass(frozen=True)
class Order:
    paths: Sequence[Path]
    method: str
    out: Path
    fields: dict[str, str]
    outputs: Sequence[str]
    segments: str | None
    label: int | None
    truth: Path | None
    points: list[dict[str, int]]
    box: list[int] | None
    seeds: Path | None
    marks: Path | None
    url: str
    jobs: int
    force: bool
    key: str = field(repr=False)

    def recipe(self, catalogue: Mapping[str, Any]) -> Recipe:
        methods = {entry["name"]: entry for entry in catalogue["methods"]}
        if self.method not in methods:
            raise _unknown("--method", self.method, methods)
        schema = methods[self.method]["parameters"]["properties"]
        for name in self.fields:
            if name not in (*schema, *_SCORING_FIELDS, "points", "box"):
                raise _unknown(f"--set for {self.method}", name, schema)
        marks = mark_fields({"points": self.points, "box": self.box})
        if twice := marks.keys() & self.fields.keys():
            raise RunError(f"--set {twice.pop()}: an option gives it as well. Give it once.")
        marks |= self._given("points", "box")
        self._check_marks(methods[self.method]["prompting"], marks)
        if self.seeds:  # The colour is then that of a stroke, and changes the result.
            marks |= self._given("object_color")
        scoring = self._given(*(name for name in _SCORING_FIELDS if name not in marks))
        if scoring and not self.truth:
            raise RunError(f"--set {next(iter(scoring))}: it applies only with --truth.")
        defaults = {name: str(about.get("default")) for name, about in schema.items()}
        outputs = self._outputs(catalogue["outputs"])
        return Recipe(self.method, self._given(*schema), defaults, marks, scoring, outputs)

    def _given(self, *names: str) -> dict[str, str]:
        return {name: self.fields[name] for name in names if name in self.fields}

    def _check_marks(self, prompting: str | None, marks: Mapping[str, str]) -> None:
        if marks and self.marks:
            raise RunError("--marks gives each image its own; leave out --point and --box.")
        marked = marks or self.seeds or self.marks
        if marked and prompting is None:
            raise RunError(f"{self.method} takes no points, box or seeds.")
        if not marked and prompting in ("labels", "object"):
            raise RunError(f"{self.method} needs marks: give --point, --box, --seeds or --marks.")

    def _outputs(self, known: Sequence[str]) -> dict[str, dict[str, str]]:
        outputs: dict[str, dict[str, str]] = {}
        for wanted in self.outputs:
            name = next((n for n in known if wanted in (n, n.rpartition(".")[0])), None)
            if name is None:
                raise _unknown("--output", wanted, known)
            outputs[name] = {}
        for option, value in ("segments", self.segments), ("label", self.label):
            if value is not None:
                takers = _OPTION_TAKERS[option]
                if outputs.keys().isdisjoint(takers):
                    raise RunError(f"--{option}: it applies to --output {' or '.join(takers)}.")
                outputs |= {name: {option: str(value)} for name in takers if name in outputs}
        return outputs


def mark_fields(marks: Mapping[str, Any]) -> dict[str, str]:
    return {name: json.dumps(value) for name, value in marks.items() if value}


def _unknown(option: str, name: str, known: Iterable[str]) -> RunError:
    guess = "".join(f" Did you mean {near}?" for near in get_close_matches(name, list(known), 1))
    return RunError(f"{option}: there is no {name!r}.{guess} Choose from {', '.join(known)}.")
