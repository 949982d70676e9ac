"""Prints docs/reference.md from the registry: `make docs`."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from segmentd.core.analysis import VIEWS
from segmentd.core.params import MethodParams, Params, PrepareParams
from segmentd.core.registry import METHODS

Fields = dict[str, dict[str, Any]]

_INTRODUCTION = """\
# Method reference

Generated from the registry by `make docs`. `GET /v1/methods` gives the same as JSON Schemas, and
[Methods](methods.md) says how each works. A parameter is a form field of
`POST /v1/segment/{method}`, or a key of a job's `config`. `max_side` overrides a method's default
size, up to any ceiling.
"""
_MARKS = {
    None: "",
    "optional": " It may take `seeds` and `points`.",
    "labels": " It needs `seeds`, `points` or a `box`, and returns their labels.",
    "object": " It needs `seeds`, `points` or a `box`, and parts label 1 from all else.",
}


def page() -> str:
    shared = _fields(MethodParams)
    sections = [_INTRODUCTION, "## Every method\n", _table(shared)]
    for name, method in METHODS.items():
        about = method.summary + _MARKS[method.prompting] + _sizes(method.params)
        sections += [f"## {name}\n", f"{about}\n", _table(_own(method.params, shared))]
    stages = ", ".join(f"`{name}`" for name in PrepareParams.model_fields)
    sections += ["## Views\n", f"`POST /v1/analyze/{{view}}` takes {stages}, and these.\n"]
    for name, view in VIEWS.items():
        about = f"{view.summary} Formats: {', '.join(view.formats)}."
        sections += [f"### {name}\n", f"{about}\n", _table(_own(view.params, shared))]
    return "\n".join(filter(None, sections))


def _fields(params: type[Params]) -> Fields:
    return params.model_json_schema()["properties"]


def _own(params: type[Params], shared: Fields) -> Fields:
    return {name: field for name, field in _fields(params).items() if shared.get(name) != field}


def _sizes(params: type[MethodParams]) -> str:
    usual, most = params().most_pixels(), params.pixel_ceiling
    text = f" By default it works at up to {usual / 1e6:g} MP." * (usual < float("inf"))
    return text + f" Its ceiling is {most / 1e6:g} MP." * (most < float("inf"))


def _table(fields: Fields) -> str:
    rows = [
        (f"`{name}`", _default(field), ", or ".join(_values(name, field)), field["description"])
        for name, field in fields.items()
    ]
    header = [("Parameter", "Default", "Values", "Meaning"), ("---",) * 4] if rows else []
    return "".join(f"| {' | '.join(cells)} |\n" for cells in header + rows)


def _default(field: dict[str, Any]) -> str:
    return "" if field["default"] is None else _quoted([field["default"]])


def _values(name: str, field: dict[str, Any]) -> Iterator[str]:
    for form in field.get("anyOf", [field]):
        if name == "features":
            yield "[a mix](methods.md#features)"
        elif "enum" in form or "const" in form:
            yield _quoted(form.get("enum") or [form["const"]])
        elif form["type"] in ("integer", "number"):
            low, high = _bound(form, "minimum", "above"), _bound(form, "maximum", "below")
            kind = "whole, " * (form["type"] == "integer")
            yield f"{kind}{low}{', up' * ('above' in low)} to {high}"
        elif form["type"] != "null":
            yield {"boolean": "`true`, `false`", "string": "text"}[form["type"]]


def _bound(form: dict[str, Any], key: str, word: str) -> str:
    value = form.get(key, form.get(f"exclusive{key.title()}"))
    return f"{word} " * (key not in form) + f"{value:,.10g}"


def _quoted(values: Iterable[Any]) -> str:
    return ", ".join(f"`{each if isinstance(each, str) else json.dumps(each)}`" for each in values)


if __name__ == "__main__":
    print(page(), end="")
