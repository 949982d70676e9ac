"""The parameters of both modes."""

from typing import Annotated, Any, Literal

from pydantic import Field, WithJsonSchema, WrapValidator, model_validator

from segmentd.core.params import (
    COLOR_SPACE_HELP,
    SMOOTHING_HELP,
    ClusterParams,
    ColorSpace,
    MethodParams,
    Smoothing,
    count_or_auto,
    optional,
)

_MAX_K = 64
_BY_MODE: dict[str, dict[str, Any]] = {
    "auto": {"smoothing": "none", "opening": 0, "closing": 0},
    "manual": {
        "smoothing": "l0",
        "opening": 1,
        "closing": 1,
        "color_space": "rgb",
        "roi": (0.25, 0.7, 0.75, 0.8),
    },
}
_MANUAL_ONLY = (
    *("roi", "min_share", "keep_connected", "restarts"),
    *("features", "position_weight", "k_criterion", "k_min", "k_max"),
)


def _read_rectangle(value: Any, handler: Any) -> Any:
    if isinstance(value, list) and len(value) == 1:  # As a form gives it.
        value = value[0]
    if value is None or value == "":
        return None
    try:
        x0, y0, x1, y1 = handler(
            value.strip("[]() ").split(",") if isinstance(value, str) else value
        )
    except ValueError:
        raise ValueError("it must be four numbers, as in [0.25, 0.7, 0.75, 0.8]") from None
    if not (0 <= x0 < x1 <= 1 and 0 <= y0 < y1 <= 1):
        raise ValueError(
            "it must be [x0, y0, x1, y1] as fractions of the image from 0 to 1, not pixels, "
            "with x0 below x1 and y0 below y1"
        )
    return x0, y0, x1, y1


Rectangle = Annotated[
    tuple[float, float, float, float] | None,
    WrapValidator(_read_rectangle),
    WithJsonSchema({"anyOf": [{"type": "string"}, {"type": "null"}]}),
]


def _by_mode(name: str, description: str, **bounds: Any) -> Any:
    manual, auto = (_BY_MODE[mode].get(name, "chosen for the photo") for mode in ("manual", "auto"))
    return optional(f"{description} If left out: {auto}, or {manual} in manual mode.", **bounds)


class RoadParams(ClusterParams, MethodParams, frozen=True):
    mode: Literal["auto", "manual"] = Field(
        "auto", description="`auto` needs no other parameter. `manual` takes the clusters in `roi`."
    )
    color_space: ColorSpace | None = _by_mode("color_space", COLOR_SPACE_HELP)  # type: ignore[assignment]
    k: Annotated[
        Annotated[int, Field(ge=1, le=_MAX_K)] | Literal["auto"], count_or_auto(_MAX_K)
    ] = Field("auto", description="Number of colour clusters, or `auto`.")
    roi: Rectangle = optional(
        "Manual: a rectangle that is road, as `[x0, y0, x1, y1]` in fractions of the image. "
        f"If left out: {list(_BY_MODE['manual']['roi'])}."
    )
    min_share: float = Field(
        0.1,
        ge=0,
        lt=1,
        description="Manual: a cluster is road if it fills more of `roi` than this.",
    )
    keep_connected: bool = Field(
        True, description="Manual: keep only the road that connects to `roi`."
    )
    restarts: int = Field(4, ge=1, le=100, description="Manual: k-means++ starts.")
    max_side: int | None = Field(
        640, ge=1, le=10**6, description="Work at no more than this many pixels a side."
    )
    smoothing: Smoothing = _by_mode("smoothing", SMOOTHING_HELP)
    opening: int = _by_mode("opening", "Radius: remove thinner specks of road.", ge=0, le=50)
    closing: int = _by_mode("closing", "Radius: fill narrower gaps in the road.", ge=0, le=50)

    @model_validator(mode="before")
    @classmethod
    def _fill_in_by_mode(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        defaults = _BY_MODE["manual" if given.get("mode") == "manual" else "auto"]
        blank = None, "", [""]
        return given | {name: value for name, value in defaults.items() if given.get(name) in blank}

    def idle(self) -> dict[str, str]:
        idle = super().idle()
        if self.mode == "auto":
            idle.pop("color_space", None)
            return idle | dict.fromkeys(_MANUAL_ONLY, "mode=manual")
        if self.color_space == _BY_MODE["manual"]["color_space"]:
            idle.pop("color_space", None)
        return idle
