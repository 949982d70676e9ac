"""What clients send: the fields of each form and query."""

import json
from collections import Counter
from typing import TYPE_CHECKING, Annotated, Any, Literal, cast

from fastapi import Request, UploadFile
from pydantic import BeforeValidator, Field, ValidationError, WithJsonSchema, create_model
from starlette.datastructures import UploadFile as FilePart

from segmentd.api.problems import describe
from segmentd.core.errors import InputError
from segmentd.core.method import Method, Params
from segmentd.core.outputs.catalogue import OUTPUTS
from segmentd.core.outputs.request import OutputRequest
from segmentd.core.registry import Config

JOB_OUTPUT = "job.json"
if TYPE_CHECKING:
    OutputName = str
else:
    OutputName = Literal[(*OUTPUTS, JOB_OUTPUT)]

MAX_TRUTHS = 32
_MAX_CONFIG_BYTES = 1 << 20
_REPEATABLE = {"truth", "segments"}
_COLOR = "#[0-9a-fA-F]{6}"


def _blank(description: str, **bounds: Any) -> Any:
    """An optional field. Without the empty example, Swagger UI would send "string" or 0 for it."""
    return Field(None, description=description, examples=[""], **bounds)


def _chosen_files(parts: list[Any]) -> list[Any]:
    return [part for part in parts if part not in ("", "string")]  # Swagger UI's blank rows.


class ImageInputs(Params, frozen=True):
    image: UploadFile | None = Field(
        None, description="JPEG, PNG, WebP, TIFF, BMP, GIF, AVIF or HEIC."
    )
    image_id: str | None = _blank("In place of `image`: an id from `POST /v1/images`.")


class TruthInputs(Params, frozen=True):
    truth: Annotated[list[UploadFile], BeforeValidator(_chosen_files)] = Field(
        [], max_length=MAX_TRUTHS, description="Masks or label maps to score against."
    )
    ignore: str | None = _blank(
        "A truth value to leave out: a number, or a colour as `#rrggbb`.",
        pattern=rf"^(-?[0-9]{{1,18}}|{_COLOR})$",
    )
    object_color: str | None = _blank(
        "Which colour of a colour-coded file is the object, as `#rrggbb`.", pattern=f"^{_COLOR}$"
    )
    boundary_tolerance: float = Field(
        2, ge=0, le=32, description="How many pixels apart two boundaries may lie and still match."
    )


class Inputs(TruthInputs, ImageInputs, frozen=True):
    pass


def _config_text(part: Any) -> Any:
    """A browser sends a Blob as a file."""
    return part.file.read(_MAX_CONFIG_BYTES) if isinstance(part, FilePart) else part


class ConfigInput(Params, frozen=True):
    config: Annotated[bytes, BeforeValidator(_config_text), WithJsonSchema({"type": "string"})] = (
        Field(
            description='JSON: `{"method": ..., parameters}`, as listed at `/v1/methods`.',
            examples=['{"method": "slic", "n_segments": 400}'],
        )
    )

    def parsed(self) -> Config:
        try:
            fields = json.loads(self.config, object_pairs_hook=_without_repeats)
        except (ValueError, RecursionError) as error:
            raise InputError(f"config: it is not valid JSON ({error}).") from None
        if not isinstance(fields, dict):
            raise InputError('config: it must be a JSON object, such as {"method": "slic"}.')
        try:
            return Config.parse(fields)
        except ValidationError as error:
            raise InputError(f"config: {describe(error.errors())}") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    _refuse_repeats([name for name, _ in pairs])
    return dict(pairs)


class JobForm(ConfigInput, Inputs, frozen=True):
    pass


class UploadForm(Params, frozen=True):
    image: UploadFile


class LabelsInput(Params, frozen=True):
    labels: UploadFile = Field(description="The mask or label map to score.")


class EvaluateForm(ImageInputs, TruthInputs, LabelsInput, frozen=True):
    pass


def segment_form(method: Method[Any]) -> type[Inputs]:
    """The image, then the method's parameters, then the fields for scoring."""
    name = method.params.__name__.removesuffix("Params") + "Form"
    bases: Any = Inputs, TruthInputs, method.params, ImageInputs
    return cast(type[Inputs], create_model(name, __base__=bases))


def _split_commas(values: list[str]) -> list[str]:
    return [part for value in values for part in str(value).split(",") if value != ""]


class OutputOptions(Params, frozen=True):
    segments: Annotated[
        list[Annotated[int, Field(ge=0, lt=2**31)]],
        BeforeValidator(_split_commas),
        WithJsonSchema({"type": "string"}),
    ] = Field([], description="For `mask.png` and `cutout.png`: the labels to keep, as in `0,2`.")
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
        json_schema_extra={"example": "overlay.png"},  # What Swagger UI's form starts with.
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
