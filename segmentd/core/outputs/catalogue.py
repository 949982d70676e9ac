"""The outputs that can be rendered from any result."""

from collections.abc import Callable
from dataclasses import dataclass

from segmentd.core.method import Segmentation
from segmentd.core.outputs import label_maps, selection, views
from segmentd.core.outputs.coco import coco_json
from segmentd.core.outputs.png import encode_png
from segmentd.core.outputs.polygons import polygons_geojson
from segmentd.core.outputs.segment_table import segments_json
from segmentd.core.picture import Picture
from segmentd.core.requests import OutputRequest

_PNG, _JSON = "image/png", "application/json"


@dataclass(frozen=True)
class Source:
    result: Segmentation
    picture: Callable[[], Picture]  # Decoded only for the outputs that show the photo.
    request: OutputRequest


@dataclass(frozen=True)
class Output:
    media_type: str
    render: Callable[[Source], bytes]
    option: str | None = None
    seconds_per_pixel: float = 30e-9


OUTPUTS = {
    "labels.png": Output(_PNG, lambda s: label_maps.labels_png(s.result)),
    "labels.json": Output(_JSON, lambda s: label_maps.labels_json(s.result)),
    "labels.npy": Output("application/octet-stream", lambda s: label_maps.labels_npy(s.result)),
    "labels-rgb.png": Output(_PNG, lambda s: label_maps.labels_rgb_png(s.result)),
    "mask.png": Output(
        _PNG, lambda s: encode_png(selection.mask(s.result, s.request.segments)), "segments"
    ),
    "cutout.png": Output(
        _PNG,
        lambda s: encode_png(selection.cutout(s.result, s.picture(), s.request.segments)),
        "segments",
    ),
    "overlay.png": Output(_PNG, lambda s: encode_png(views.overlay(s.result, s.picture().rgb))),
    "mean.png": Output(_PNG, lambda s: encode_png(views.mean(s.result, s.picture().rgb))),
    "probability.png": Output(
        _PNG, lambda s: encode_png(selection.probability(s.result, s.request.label)), "label"
    ),
    "segments.json": Output(_JSON, lambda s: segments_json(s.result, s.picture().rgb)),
    "coco.json": Output(_JSON, lambda s: coco_json(s.result)),
    "polygons.geojson": Output(
        "application/geo+json", lambda s: polygons_geojson(s.result), seconds_per_pixel=150e-9
    ),
}


def available(result: Segmentation) -> list[str]:
    lacking = {
        "labels.png": result.count > label_maps.MAX_PNG_LABELS,
        "labels-rgb.png": result.count > label_maps.MAX_RGB_LABELS,
        "probability.png": result.soft is None,
    }
    return [name for name in OUTPUTS if not lacking.get(name)]
