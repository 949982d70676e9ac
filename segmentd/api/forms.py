"""What clients send: the fields of each form."""

import json
from collections import Counter
from collections.abc import Callable
from typing import Annotated, Any, TypeVar, cast

from fastapi import Request, UploadFile
from pydantic import (
    BeforeValidator,
    Field,
    FiniteFloat,
    TypeAdapter,
    ValidationError,
    WithJsonSchema,
    create_model,
)
from starlette.datastructures import UploadFile as FilePart

from segmentd.api.problems import BATCHES, describe
from segmentd.api.queries import split_commas
from segmentd.core.errors import InputError
from segmentd.core.params import Params, optional
from segmentd.core.registry import Config
from segmentd.core.requests import Box, Point
from segmentd.worker.records import Scoring

P = TypeVar("P", bound=Params)
T = TypeVar("T")

MAX_TRUTHS = 32
_POINTS = TypeAdapter(Annotated[list[Point], Field(max_length=10_000)])
_BOX = TypeAdapter[Box](tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat])
_MAX_JSON_BYTES = 1 << 20
_REPEATABLE = {"truth", "segments"}
_REPEATABLE_IN_BATCHES = {*_REPEATABLE, "image", "image_id", "seeds", "output"}
_COLOR = "#[0-9a-fA-F]{6}"


def _chosen_files(parts: list[Any]) -> list[Any]:
    return [part for part in parts if part not in ("", "string")]  # Swagger UI's blank rows.


_Files = Annotated[list[UploadFile], BeforeValidator(_chosen_files)]


class ImageInputs(Params, frozen=True):
    image: UploadFile | None = Field(
        None, description="JPEG, PNG, WebP, TIFF, BMP, GIF, AVIF or HEIC."
    )
    image_id: str | None = optional("In place of `image`: an id from `POST /v1/images`.")


class TruthInputs(Params, frozen=True):
    truth: _Files = Field(
        [], max_length=MAX_TRUTHS, description="Masks or label maps to score against."
    )
    ignore: str | None = optional(
        "A truth value to leave out: a number, or a colour as `#rrggbb`.",
        pattern=rf"^(-?[0-9]{{1,18}}|{_COLOR})$",
    )
    object_color: str | None = optional(
        "Which colour of a colour-coded file is the object, as `#rrggbb`.", pattern=f"^{_COLOR}$"
    )
    boundary_tolerance: float = Field(
        2, ge=0, le=32, description="How many pixels apart two boundaries may lie and still match."
    )

    def scoring(self, titles: list[str]) -> Scoring | None:
        """How to score against the truths that messages name so."""
        if not titles:
            for name in "ignore", "object_color", "boundary_tolerance":
                if getattr(self, name) != TruthInputs.model_fields[name].default:
                    raise InputError(f"{name}: it applies to `truth`, and none was sent.")
            return None
        is_number = self.ignore is not None and not self.ignore.startswith("#")
        return Scoring(
            truths=titles,
            ignore=int(self.ignore) if self.ignore and is_number else self.ignore,
            object_color=self.object_color,
            boundary_tolerance=self.boundary_tolerance,
        )


def _json_text(part: Any) -> Any:
    """A browser sends a Blob as a file."""
    return part.file.read(_MAX_JSON_BYTES) if isinstance(part, FilePart) else part


JsonText = Annotated[bytes, BeforeValidator(_json_text), WithJsonSchema({"type": "string"})]


def parse_json(name: str, text: bytes, validate: Callable[[Any], T]) -> T:
    try:
        value = json.loads(text, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name}: it is not valid JSON ({error}).") from None
    try:
        return validate(value)
    except ValidationError as error:
        raise InputError(f"{name}: {describe(error.errors())}") from None


class MarkInputs(Params, frozen=True):
    seeds: UploadFile | None = Field(
        None, description="Strokes on a blank image of the same size: 0 is unmarked."
    )
    points: JsonText | None = optional('JSON, as in `[{"x": 10, "y": 20, "label": 1}]`.')

    def parsed_points(self) -> list[Point]:
        return parse_json("points", self.points, _POINTS.validate_python) if self.points else []


class PromptInputs(MarkInputs, frozen=True):
    box: JsonText | None = optional("JSON: `[x0, y0, x1, y1]` around the object, which is label 1.")

    def parsed_box(self) -> Box | None:
        return parse_json("box", self.box, _BOX.validate_python) if self.box else None


class NeededPromptInputs(PromptInputs, frozen=True):
    points: JsonText | None = Field(
        None,
        description="JSON: pixels and their labels. Give these, `seeds`, `box`, or any mix.",
        examples=['[{"x": 100, "y": 100, "label": 1}, {"x": 0, "y": 0, "label": 0}]'],
    )


class ConfigInput(Params, frozen=True):
    config: JsonText = Field(
        description='JSON: `{"method": ..., parameters}`, as listed at `/v1/methods`.',
        examples=['{"method": "slic", "n_segments": 400}'],
    )

    def parsed_config(self) -> Config:
        return parse_json("config", self.config, Config.parse)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    _refuse_repeats([name for name, _ in pairs], _REPEATABLE)
    return dict(pairs)


class JobForm(ImageInputs, ConfigInput, PromptInputs, TruthInputs, frozen=True):
    pass


class BatchForm(TruthInputs, frozen=True):
    image: _Files = Field(
        [],
        description="Images, or zips of them. In a zip, a folder named `truth` or `seeds` holds "
        "those.",
    )
    image_id: Annotated[
        list[str], BeforeValidator(split_commas), BeforeValidator(_chosen_files)
    ] = Field([], description="Ids from `POST /v1/images`.")
    config: JsonText = Field(
        description="JSON: a config, or a list of them. A list in place of a value makes a grid.",
        examples=['{"method": "kmeans", "k": [3, 5], "color_space": ["rgb", "lab"]}'],
    )
    truth: _Files = Field(
        [], description="Files or zips. `cat.png` and `cat_2.png` are truths of `cat.jpg`."
    )
    seeds: _Files = Field([], description="Files or zips: strokes for each image, named likewise.")


class UploadForm(Params, frozen=True):
    image: UploadFile


class LabelsInput(Params, frozen=True):
    labels: UploadFile = Field(description="The mask or label map to score.")


class EvaluateForm(LabelsInput, TruthInputs, ImageInputs, frozen=True):
    pass


def form_with(params: type[Params], *more: type[Params]) -> Any:
    """A form of the image, then these parameters, then any more inputs."""
    bases: Any = ImageInputs, params, *more
    return create_model(params.__name__.removesuffix("Params") + "Form", __base__=bases)


def params_of(form: Params, params: type[P]) -> P:
    """The part of a form that `form_with` added. It has been validated already."""
    values = {name: getattr(form, name) for name in params.model_fields}
    return cast(P, params.model_construct(**values))


async def nothing_ignored(request: Request) -> None:
    """FastAPI would keep only the last of a repeated field, and drop an unexpected query."""
    names = [name for name, _ in request.query_params.multi_items()]
    if names and not request.scope["route"].dependant.query_params:
        raise InputError(f"{names[0][:80]}: this URL takes no parameters; see /docs.")
    if request.method == "POST":
        names += [name for name, _ in (await request.form()).multi_items()]
    is_batch = request.scope["path"].startswith(BATCHES)
    _refuse_repeats(names, _REPEATABLE_IN_BATCHES if is_batch else _REPEATABLE)


def _refuse_repeats(names: list[str], repeatable: set[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1 and name not in repeatable:
            raise InputError(f"{name[:80]}: it is given {count} times. Give it once.")
