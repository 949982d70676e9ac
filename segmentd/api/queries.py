"""What clients put in a URL: which output they want, and how long to wait."""

from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import BeforeValidator, Field, WithJsonSchema

from segmentd.core.errors import InputError
from segmentd.core.outputs.catalogue import OUTPUTS
from segmentd.core.params import Params
from segmentd.core.requests import OutputRequest

JOB_OUTPUT = "job.json"
if TYPE_CHECKING:
    OutputName = str
else:
    OutputName = Literal[(*OUTPUTS, JOB_OUTPUT)]


def split_commas(values: list[str]) -> list[str]:
    return [part for value in values for part in str(value).split(",") if value != ""]


class OutputOptions(Params, frozen=True):
    segments: Annotated[
        list[Annotated[int, Field(ge=0, lt=2**31)]],
        BeforeValidator(split_commas),
        WithJsonSchema({"type": "string"}),
    ] = Field(
        default_factory=list,
        description="For `mask.png` and `cutout.png`: the labels to keep, as in `0,2`.",
    )
    label: int | None = Field(None, ge=0, lt=2**31, description="For `probability.png`.")

    def request(self, name: str) -> OutputRequest:
        return self.requests([name])[0]

    def requests(self, names: list[str]) -> list[OutputRequest]:
        """Each option goes to the outputs that take it, and there must be one."""
        taken = {name: OUTPUTS[name].option if name in OUTPUTS else None for name in names}
        values = {"segments": tuple(sorted(set(self.segments))) or None, "label": self.label}
        for option, value in values.items():
            if value is not None and option not in taken.values():
                takers = " and ".join(n for n, output in OUTPUTS.items() if output.option == option)
                raise InputError(f"{option}: it applies to {takers}, not to {', '.join(taken)}.")
        return [
            OutputRequest.model_validate(
                {"name": name} | ({option: values[option]} if option else {})
            )
            for name, option in taken.items()
        ]


class OutputChoice(Params, frozen=True):
    output: OutputName = Field(
        "labels.png",
        description="What to return. `labels.png` is exact, but dark beyond 256 labels.",
        json_schema_extra={"example": "mean.png"},  # What Swagger UI's form starts with.
    )


class SegmentQuery(OutputOptions, OutputChoice, frozen=True):
    pass


class WaitQuery(Params, frozen=True):
    wait: float = Field(0, ge=0, le=3600, description="Seconds to wait for it to end.")
