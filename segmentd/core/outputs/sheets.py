"""Labelled pictures: a contact sheet of colour channels, and a plot of the k curve."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from segmentd.core.arrays import Rgb
from segmentd.core.clusters.choose_k import KCurve
from segmentd.core.pixels.spaces import SPACES, convert

_INK, _LINE, _ACCENT, _GRID = "#222222", "#1f5fbf", "#d9480f", "#dddddd"
_CAPTION, _GAP, _MIN_CELL = 24, 6, 170
_PANEL_WIDTH, _PLOT_HEIGHT = 480, 360


def channels(rgb: Rgb) -> Rgb:
    """One row for each space. Each channel is stretched, and its caption gives its range."""
    width, height = max(rgb.shape[1], _MIN_CELL) + _GAP, rgb.shape[0] + _CAPTION + _GAP
    sheet = Image.new("RGB", (3 * width + _GAP, len(SPACES) * height), "white")
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(14)
    for row, (name, space) in enumerate(SPACES.items()):
        converted = convert(rgb, name)
        for column, channel in enumerate("HSV" if name == "hsv" else space.names):
            plane, x, y = converted[..., column], _GAP + column * width, row * height
            low, high = int(plane.min()), int(plane.max())
            stretched = (plane - low) * np.float32(255 / max(high - low, 8))
            sheet.paste(Image.fromarray(stretched.astype(np.uint8)), (x, y + _CAPTION))
            step, origin = space.steps[column], space.origins[column]
            if name == "hsv":
                step, origin = 360 / 256 if channel == "H" else 1, 0
            caption = f"{name} {channel}: {low * step + origin:.0f} to {high * step + origin:.0f}"
            draw.text((x, y + 4), caption, _INK, font)
    return np.asarray(sheet)


def plot(curve: KCurve) -> Rgb:
    zoom = 3  # Drawn large and reduced, since Pillow's lines are not anti-aliased.
    image = Image.new("RGB", (2 * _PANEL_WIDTH * zoom, _PLOT_HEIGHT * zoom), "white")
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(13 * zoom)
    titles = "Sum of squared errors", f"Score by {curve.criterion}: k = {curve.best}"
    for panel, (title, values) in enumerate(zip(titles, (curve.sse, curve.scores), strict=True)):
        left, right = (panel * _PANEL_WIDTH + 75) * zoom, ((panel + 1) * _PANEL_WIDTH - 20) * zoom
        top, bottom = 45 * zoom, (_PLOT_HEIGHT - 50) * zoom
        low = min(*values, 0)
        span = max(values) - low or 1
        draw.text((left, 15 * zoom), title, _INK, font)
        draw.text(((left + right) / 2, bottom + 30 * zoom), "k", _INK, font, "mt")
        for share in np.linspace(0, 1, 5):
            y = bottom + share * (top - bottom)
            draw.line([(left, y), (right, y)], _GRID, zoom)
            draw.text((left - 10 * zoom, y), f"{low + share * span:.3g}", _INK, font, "rm")
        xs = np.linspace(left, right, len(values)).tolist()
        ys = [bottom + (value - low) / span * (top - bottom) for value in values]
        draw.line(list(zip(xs, ys, strict=True)), _LINE, 2 * zoom)
        for k, x, y in zip(curve.ks, xs, ys, strict=True):
            draw.circle((x, y), *((6 * zoom, _ACCENT) if k == curve.best else (3 * zoom, _LINE)))
            if len(values) <= 16 or k % 2 == 0:
                draw.text((x, bottom + 10 * zoom), str(k), _INK, font, "mt")
    return np.asarray(image.reduce(zoom))
