"""What the pixels say about each superpixel and each border. All of it adds up as regions merge."""

from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np

from segmentd.core.arrays import Bools1, Bytes2, Floats1, Floats2, Floats3, Ints1, Ints2
from segmentd.core.clusters import clustering
from segmentd.core.clusters.points import Points
from segmentd.core.learned.network import BOUNDARY, EMBEDDING, THING, doubled
from segmentd.core.learned.trees import sigmoid
from segmentd.core.maps.region_graph import RegionGraph, distinct_pairs, pixel_places, sum_rows
from segmentd.core.pixels.planes import blurred, interleaved, slopes

Table = dict[str, Floats2]
PALETTE, TEXTONS = 48, 32
_SAME = 2e-3  # In CIELAB: above rounding errors, and below what one odd pixel in a leaf makes.
_SIGNED = "step", "normal", "turn"  # These change sign with the order of a border's two regions.


@dataclass(frozen=True)
class Cues:
    """Each table holds means, over a region's pixels or along a border."""

    edges: Ints2
    sizes: Floats1
    lengths: Floats1
    regions: Table
    borders: Table

    @classmethod
    def of(cls, graph: RegionGraph, lab: Floats3, seen: Floats3) -> "Cues":
        """`lab` is (H, W, 3), and `seen` is what the network perceives in it."""
        (height, width, _), sizes = lab.shape, graph.sizes.astype(np.float32)
        texture, place, fine = _texture(lab), pixel_places(height, width), blurred(lab, 1)
        frame = np.ones((height, width, 1), np.float32)
        frame[1:-1, 1:-1] = 0
        seen = doubled(seen, (height, width))
        chance = sigmoid(logit := seen[..., BOUNDARY].copy())
        edge: Any = cv2.merge([chance, logit, chance - blurred(chance, 2.5)])
        perceived = graph.means(seen)
        regions = {
            "color": graph.means(lab),
            "square": graph.means(lab * lab),
            "texture": graph.means(texture),
            "thing": perceived[:, THING : THING + 1].copy(),
            "embedding": perceived[:, EMBEDDING].copy(),
            "busy": graph.means(chance[..., None]),
            "place": graph.means(place),
            "spread": graph.means(place * place),
            "frame": graph.means(frame),
            "palette": graph.histograms(_codes(lab, (4, 10, 10), PALETTE), PALETTE)
            / sizes[:, None],
            "textons": graph.histograms(_textons(texture), TEXTONS) / sizes[:, None],
        }
        scales = lab, fine, blurred(fine, 2), blurred(lab, 5)
        borders = {
            "color": graph.along(lab),
            "step": np.hstack([graph.across(each) for each in scales]),
            "gradient": graph.along(_gradients(lab)),
            "edge": graph.along(edge),
            "turn": graph.across(seen)[:, THING:].copy(),
            "place": graph.along(place),
            "normal": graph.across(place) * np.array([width, height], np.float32),
        }
        return cls(graph.edges, sizes, graph.lengths.astype(np.float32), regions, borders)

    def are_blank(self) -> Bools1:
        """The borders within one flat colour."""
        steps = self.borders["step"]
        blank = np.less(np.abs(steps[:, 0]), _SAME)  # This rules out nearly all in a photo.
        color = self.regions["color"][self.edges[blank]]
        blank[blank] = np.abs(np.c_[color[:, 0] - color[:, 1], steps[blank, :3]]).max(1) < _SAME
        return blank

    def merged(self, groups: Ints1, count: int) -> "Cues":
        pairs = groups[self.edges]
        edges, places = distinct_pairs(pairs, count)
        sizes = np.bincount(groups, self.sizes, count).astype(np.float32)
        lengths = np.bincount(places + 1, self.lengths, len(edges) + 1)[1:].astype(np.float32)
        share = (self.sizes / sizes[groups])[:, None]
        part = (self.lengths / np.append(lengths, np.float32(1))[places])[:, None]
        turned = np.where(pairs[:, :1] < pairs[:, 1:], part, -part)
        regions = {k: sum_rows(v * share, groups, count) for k, v in self.regions.items()}
        borders = {
            name: sum_rows(values * (turned if name in _SIGNED else part), places, len(edges))
            for name, values in self.borders.items()
        }
        return Cues(edges, sizes, lengths, regions, borders)

    def with_borders(self, **columns: Floats1) -> "Cues":
        return replace(self, borders=self.borders | {k: v[:, None] for k, v in columns.items()})


def _texture(lab: Floats3) -> Floats3:
    """Contrast along four directions at two scales, then spots, and the grain of the chroma."""
    light, a, b = cv2.split(lab)
    soft = blurred(light, 1.5)
    planes = []
    for plane, gain in (light, 1), (soft, 2):
        dx, dy = slopes(plane * gain)
        planes += [dx, dy, (dx + dy) * 0.7, (dx - dy) * 0.7]
    spots = (soft - blurred(soft, 2)) * 2
    planes += [light - blurred(light, 0.7), spots.clip(0), spots.clip(None, 0)]
    planes.append(cv2.magnitude(a - blurred(a, 2), b - blurred(b, 2)))
    merged = cv2.merge(planes)
    return np.asarray(np.sqrt(np.abs(merged, out=merged), out=merged), np.float32)


def _gradients(lab: Floats3) -> Floats3:
    """Of lightness and chroma at two scales: as they are, and against their surroundings."""
    planes = []
    for sigma in 0.7, 2:
        light, a, b = (cv2.magnitude(*slopes(plane)) for plane in cv2.split(blurred(lab, sigma)))
        for plane in light, cv2.magnitude(a, b):
            side = int(8 * sigma) + 9
            planes += [plane, plane / (plane + cv2.blur(plane, (side, side)) + 0.1)]
    return interleaved(planes)


def _textons(texture: Floats3) -> Bytes2:
    height, width, channels = texture.shape
    half = (width + 1) // 2, (height + 1) // 2
    local = blurred(cv2.resize(texture[::2].copy(), half, interpolation=cv2.INTER_LINEAR), 1)
    codes = _codes(local, (100,) * channels, TEXTONS)
    return np.ascontiguousarray(codes.repeat(2, 0).repeat(2, 1)[:height, :width])


def _codes(planes: Floats3, gains: tuple[int, ...], count: int) -> Bytes2:
    """Bins that suit this image's own values."""
    points = Points.of(
        [plane.ravel() * g for plane, g in zip(cv2.split(planes), gains, strict=True)]
    )
    codes = clustering.quantize(points, count, np.random.default_rng(0))
    return codes.astype(np.uint8).reshape(planes.shape[:2])
