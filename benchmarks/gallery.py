"""Draws every method on one photo, for docs/choosing.md: `python -m benchmarks.gallery FILE`."""

import sys

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont
from skimage import data

from segmentd.core.marks import Marks
from segmentd.core.outputs import views
from segmentd.core.picture import Picture
from segmentd.core.pipeline import segment
from segmentd.core.registry import METHODS, Config

_TILE, _COLUMNS, _CAPTION = (390, 260), 4, 28
_OUTLINED = "slic", "slic_kmeans", "superpixels", "watershed", "min_cut"
_OBJECT = [(300, 110), (250, 230), (130, 270), (250, 355), (420, 290)]
_BACKGROUND = [(30, 380), (30, 60), (130, 20)], [(480, 30), (570, 150), (540, 380)]


def _tile(name: str, rgb: np.ndarray, strokes: np.ndarray) -> np.ndarray:
    prompting = METHODS[name].prompting
    marks = Marks.of(strokes, [], None, prompting) if prompting in ("labels", "object") else None
    result = segment(Picture(rgb, marks=marks), Config.parse({"method": name}))
    if not result.has_object:
        return (views.overlay if name in _OUTLINED else views.mean)(result, rgb)(slice(0, None))
    shown = np.where(result.labels[..., None] == 1, rgb, 200 + rgb // 5)
    if marks:
        shown[strokes == 1], shown[strokes == 2] = (0, 200, 0), (0, 60, 255)
    return shown


def main() -> None:
    rgb = data.coffee()
    strokes = np.zeros(rgb.shape[:2], np.int32)
    cv2.polylines(strokes, [np.array(_OBJECT)], False, 1, 5)
    cv2.polylines(strokes, list(map(np.array, _BACKGROUND)), False, 2, 5)
    tiles = {"The photo": rgb} | {name: _tile(name, rgb, strokes) for name in METHODS}
    width, height = _TILE[0] + 8, _TILE[1] + _CAPTION
    sheet = Image.new("RGB", (_COLUMNS * width, -(-len(tiles) // _COLUMNS) * height), "white")
    for index, (name, tile) in enumerate(tiles.items()):
        x, y = index % _COLUMNS * width + 4, index // _COLUMNS * height
        sheet.paste(Image.fromarray(tile).resize(_TILE), (x, y + _CAPTION))
        ImageDraw.Draw(sheet).text((x, y + 6), name, "black", ImageFont.load_default(17))
    sheet.save(sys.argv[1], quality=82)


if __name__ == "__main__":
    main()
