"""The outputs that can be rendered from any result."""

from collections.abc import Callable
from dataclasses import dataclass

from segmentd.core.errors import InputError
from segmentd.core.method import Segmentation
from segmentd.core.outputs import label_maps, selection, views
from segmentd.core.outputs.coco import coco_json
from segmentd.core.outputs.png import Painter, encode_png, paint_png
from segmentd.core.outputs.polygons import polygons_geojson
from segmentd.core.outputs.segment_table import segments_json
from segmentd.core.picture import Picture
from segmentd.core.requests import OutputRequest

_PNG, _JSON = "image/png", "application/json"
_MOST_DESCRIBED = 2**20  # An entry for a segment takes a kilobyte of memory while it is written.


@dataclass(frozen=True)
class Source:
    result: Segmentation
    picture: Callable[[], Picture]  # Decoded only for the outputs that show the photo.
    request: OutputRequest


@dataclass(frozen=True)
class Output:
    media_type: str
    write: Callable[[Source], bytes]
    option: str | None = None
    seconds_per_pixel: float = 30e-9
    most_labels: int = 2**31

    def render(self, source: Source) -> bytes:
        if source.result.count > self.most_labels:
            raise InputError(
                f"output: the result has {source.result.count} labels, and {source.request.name} "
                f"holds {self.most_labels}. Fetch labels.npy or labels.json."
            )
        return self.write(source)


def _picture(painter: Callable[[Source], Painter], option: str | None = None) -> Output:
    return Output(_PNG, lambda s: paint_png(s.result.labels.shape, painter(s)), option)


OUTPUTS = {
    "labels.png": Output(_PNG, lambda s: label_maps.labels_png(s.result), most_labels=2**16),
    "labels.json": Output(_JSON, lambda s: label_maps.labels_json(s.result)),
    "labels.npy": Output("application/octet-stream", lambda s: label_maps.labels_npy(s.result)),
    "labels-rgb.png": Output(
        _PNG, lambda s: label_maps.labels_rgb_png(s.result), most_labels=2**24
    ),
    "mask.png": _picture(lambda s: selection.mask(s.result, s.request.segments), "segments"),
    "cutout.png": _picture(
        lambda s: selection.cutout(s.result, s.picture(), s.request.segments), "segments"
    ),
    "overlay.png": _picture(lambda s: views.overlay(s.result, s.picture().rgb)),
    "mean.png": _picture(lambda s: views.mean(s.result, s.picture().rgb)),
    "probability.png": Output(
        _PNG, lambda s: encode_png(selection.probability(s.result, s.request.label)), "label"
    ),
    "segments.json": Output(
        _JSON, lambda s: segments_json(s.result, s.picture().rgb), most_labels=_MOST_DESCRIBED
    ),
    "coco.json": Output(_JSON, lambda s: coco_json(s.result), most_labels=_MOST_DESCRIBED),
    "polygons.geojson": Output(
        "application/geo+json", lambda s: polygons_geojson(s.result), most_labels=_MOST_DESCRIBED
    ),
}


def available(result: Segmentation) -> list[str]:
    fitting = (name for name, output in OUTPUTS.items() if result.count <= output.most_labels)
    return [name for name in fitting if name != "probability.png" or result.soft is not None]
