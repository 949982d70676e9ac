"""What clients send: the fields of each form and query."""

import json
from collections import Counter
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar, cast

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

from segmentd.api.problems import describe
from segmentd.core.errors import InputError
from segmentd.core.outputs.catalogue import OUTPUTS
from segmentd.core.params import Params, optional
from segmentd.core.registry import Config
from segmentd.core.requests import Box, OutputRequest, Point

JOB_OUTPUT = "job.json"
if TYPE_CHECKING:
    OutputName = str
else:
    OutputName = Literal[(*OUTPUTS, JOB_OUTPUT)]

P = TypeVar("P", bound=Params)
T = TypeVar("T")

MAX_TRUTHS = 32
_POINTS = TypeAdapter(Annotated[list[Point], Field(max_length=10_000)])
_BOX = TypeAdapter[Box](tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat])
_MAX_JSON_BYTES = 1 << 20
_REPEATABLE = {"truth", "segments"}
_COLOR = "#[0-9a-fA-F]{6}"


def _chosen_files(parts: list[Any]) -> list[Any]:
    return [part for part in parts if part not in ("", "string")]  # Swagger UI's blank rows.


class ImageInputs(Params, frozen=True):
    image: UploadFile | None = Field(
        None, description="JPEG, PNG, WebP, TIFF, BMP, GIF, AVIF or HEIC."
    )
    image_id: str | None = optional("In place of `image`: an id from `POST /v1/images`.")


class TruthInputs(Params, frozen=True):
    truth: Annotated[list[UploadFile], BeforeValidator(_chosen_files)] = Field(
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


def _json_text(part: Any) -> Any:
    """A browser sends a Blob as a file."""
    return part.file.read(_MAX_JSON_BYTES) if isinstance(part, FilePart) else part


JsonText = Annotated[bytes, BeforeValidator(_json_text), WithJsonSchema({"type": "string"})]


def _parse(name: str, text: bytes, validate: Callable[[Any], T]) -> T:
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
        return _parse("points", self.points, _POINTS.validate_python) if self.points else []


class PromptInputs(MarkInputs, frozen=True):
    box: JsonText | None = optional("JSON: `[x0, y0, x1, y1]` around the object, which is label 1.")

    def parsed_box(self) -> Box | None:
        return _parse("box", self.box, _BOX.validate_python) if self.box else None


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
        return _parse("config", self.config, Config.parse)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    _refuse_repeats([name for name, _ in pairs])
    return dict(pairs)


class JobForm(ImageInputs, ConfigInput, PromptInputs, TruthInputs, frozen=True):
    pass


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


def _split_commas(values: list[str]) -> list[str]:
    return [part for value in values for part in str(value).split(",") if value != ""]


class OutputOptions(Params, frozen=True):
    segments: Annotated[
        list[Annotated[int, Field(ge=0, lt=2**31)]],
        BeforeValidator(_split_commas),
        WithJsonSchema({"type": "string"}),
    ] = Field(
        default_factory=list,
        description="For `mask.png` and `cutout.png`: the labels to keep, as in `0,2`.",
    )
    label: int | None = Field(None, ge=0, lt=2**31, description="For `probability.png`.")

    def request(self, name: str) -> OutputRequest:
        taken = OUTPUTS[name].option if name in OUTPUTS else None
        for option, given in ("segments", bool(self.segments)), ("label", self.label is not None):
            if given and option != taken:
                takers = " and ".join(n for n, output in OUTPUTS.items() if output.option == option)
                raise InputError(f"{option}: it applies to {takers}, not to {name}.")
        segments = tuple(sorted(set(self.segments))) or None
        return OutputRequest(name=name, segments=segments, label=self.label)


class OutputChoice(Params, frozen=True):
    output: OutputName = Field(
        "labels.png",
        description="What to return. `labels.png` is exact, but dark beyond 256 labels.",
        json_schema_extra={"example": "mean.png"},  # What Swagger UI's form starts with.
    )


class SegmentQuery(OutputOptions, OutputChoice, frozen=True):
    pass


class WaitQuery(Params, frozen=True):
    wait: float = Field(0, ge=0, le=3600, description="Seconds to wait for the job to end.")


async def nothing_ignored(request: Request) -> None:
    """FastAPI would keep only the last of a repeated field, and drop an unexpected query."""
    names = [name for name, _ in request.query_params.multi_items()]
    if names and not request.scope["route"].dependant.query_params:
        raise InputError(f"{names[0][:80]}: this URL takes no parameters; see /docs.")
    if request.method == "POST":
        names += [name for name, _ in (await request.form()).multi_items()]
    _refuse_repeats(names)


def _refuse_repeats(names: list[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1 and name not in _REPEATABLE:
            raise InputError(f"{name[:80]}: it is given {count} times. Give it once.")
