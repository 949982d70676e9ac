"""Random variants of a labelled frame: other cameras, light, surfaces and traffic."""

from collections.abc import Iterator, Sequence
from functools import partial

import cv2
import numpy as np
from numpy.random import Generator

from segmentd.core.arrays import Bytes2, Rgb
from segmentd.core.pixels.planes import Array, resized
from segmentd.core.road.scene import canvas_shape
from training.road_frames import ROAD, Frame, resized_truth


def vary(frame: Frame, others: Sequence[Frame], strength: float, rng: Generator) -> Frame:
    """`others` lend the things that are put on the road. `strength` runs up to 1."""
    rgb, truth = _reframe(frame, strength, rng)
    image = rgb.astype(np.float32)
    traffic = partial(add_traffic, lenders=[others[i] for i in rng.integers(len(others), size=4)])
    changes = (
        *((0.35, add_marks), (0.4, add_verge), (0.2, add_verge), (0.2, unpave)),
        *((0.08, add_puddles), (0.4, add_shade), (0.4, traffic), (0.15, add_bonnet)),
    )
    for chance, change in changes:
        if rng.random() < chance * strength and np.mean(truth == ROAD) > 0.02:
            change(image, truth, rng)
    return Frame(frame.name, _develop(image, strength, rng), truth)


def other_views(photos: Sequence[Rgb], frames: Sequence[Rgb], rng: Generator) -> Iterator[Rgb]:
    """What is no road: crops of other photos, frames turned over or cut to their tops, blanks."""
    chosen = [frames[index] for index in rng.permutation(len(frames))[:40]]
    turned = [np.rot90(rgb, rng.integers(1, 4)) for rgb in chosen]
    tops = [rgb[: len(rgb) // 3 + 1] for rgb in chosen]
    for rgb in [*photos, *photos, *turned, *tops]:
        height, width = (int(side * (1 - 0.4 * rng.random() ** 2)) + 1 for side in rgb.shape[:2])
        y, x = (
            int(rng.random() * max(gap, 0)) for gap in np.subtract(rgb.shape[:2], (height, width))
        )
        crop = rgb[y : y + height, x : x + width][:, :: rng.choice([-1, 1])]
        yield _develop(resized(crop, canvas_shape(height, width)).astype(np.float32), 0.5, rng)
    for _ in chosen:
        shape, blob = canvas_shape(100, rng.integers(70, 300)), np.exp(rng.uniform(0, 6))
        pattern = _clouds(shape, blob, blob, rng)[..., None] * rng.choice([0, 2, 10, 50])
        yield (rng.uniform(0, 255) + rng.normal(0, 15, 3) + pattern).clip(0, 255).astype(np.uint8)


def _reframe(frame: Frame, strength: float, rng: Generator) -> tuple[Array, Array]:
    """Another aspect ratio, zoom, heading, pitch, roll, width of road and place on it."""
    (height, width), top = frame.truth.shape, _road_top(frame.truth)
    aspect = width / height if strength < 1 else np.exp(rng.uniform(0.1, 1.25))
    aspect = rng.uniform(0.55, 1) if rng.random() < 0.06 * strength else aspect
    stretch = np.exp(rng.uniform(-0.6, 0.5) * (1 if strength == 1 else 0.6))
    aspect = min(aspect, 2 * stretch * width / height)  # Or little but road would be left.
    tall = min(height, width * stretch / aspect) * (1 - 0.3 * rng.random() ** 2)
    wide = tall * aspect / stretch
    centre_x = width / 2 + (width - wide) * np.clip(rng.normal(0, 0.2), -0.5, 0.5)
    centre_y = min(top + tall * strength * rng.uniform(-0.18, 0.25), height - tall / 2)
    shape = canvas_shape(1000, round(1000 * aspect))
    # Drawn large and then averaged down, as a photo is.
    v, u = (np.linspace(-0.5, 0.5, side * 3 // 2, dtype=np.float32) for side in shape)
    u = u * (1 if rng.random() < 0.5 else -1)
    y = float(centre_y) + float(tall) * (v[:, None] + float(aspect) * rng.normal(0, 0.025) * u)
    x = float(centre_x) + float(wide) * u + rng.normal(0, 0.3 * strength) * np.maximum(y - top, 0)
    rgb, truth = (
        cv2.remap(image, x, y, how, borderMode=cv2.BORDER_REFLECT)
        for image, how in ((frame.rgb, cv2.INTER_LINEAR), (frame.truth, cv2.INTER_NEAREST))
    )
    return resized(rgb, shape), resized_truth(truth, shape)


def _clouds(shape: tuple[int, ...], wide: float, tall: float, rng: Generator) -> Array:
    """Smooth noise of about unit spread, with blobs of this size."""
    coarse = rng.standard_normal((int(shape[0] / tall) + 2, int(shape[1] / wide) + 2), np.float32)
    return cv2.resize(coarse, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)


def _blend(image: Array, other: Array, opacity: Array) -> None:
    image += (other - image) * opacity[..., None]


def _road_top(truth: Bytes2) -> int:
    return int((truth == ROAD).any(1).argmax())


def _ground(truth: Bytes2) -> tuple[Array, Array]:
    """For each pixel, how far it lies to the side in camera heights, and below the horizon."""
    (height, width), top = truth.shape, _road_top(truth)
    far_end = float(np.nonzero(truth[top : top + 6] == ROAD)[1].mean())
    drop = np.maximum(np.arange(height, dtype=np.float32)[:, None] - top + 5, 1)
    return (np.arange(width, dtype=np.float32) - far_end) / drop, drop


def _stripe(offset: Array, half_width: float, drop: Array) -> Array:
    return ((half_width - abs(offset)) * drop + 0.5).clip(0, 1)


def add_marks(image: Array, truth: Bytes2, rng: Generator) -> None:
    """Paint, seams and patches, with road on both of their sides."""
    (side, drop), road = _ground(truth), truth == ROAD
    exponent, places = np.zeros(truth.shape, np.float32), side[road]
    for _ in range(rng.integers(1, 5)):
        offset = side - rng.choice(places)
        if rng.random() < 0.3:
            offset = offset + rng.normal(0, 3) * (drop.max() / drop - rng.uniform(1, 2))
        dashes = np.sin(rng.uniform(3, 9) * drop.max() / drop + rng.uniform(0, 7))
        stripe = _stripe(offset, rng.uniform(0.015, 0.07), drop) * (dashes > rng.uniform(-2, 0.4))
        exponent = np.maximum(exponent, stripe * rng.uniform(0.2, 0.9))
    exponent += rng.normal(0, 0.1) * (_clouds(truth.shape, 90, 25, rng) > 0.6)
    color = np.array([1, 0.85, 0.2] if rng.random() < 0.25 else [1, 1, 1], np.float32)
    image *= 1 + (exponent * road * 1.4)[..., None] * color


def add_verge(image: Array, truth: Bytes2, rng: Generator) -> None:
    """Narrow the road: one side of it becomes grass, or a pavement behind a kerb."""
    (side, drop), road, shape = _ground(truth), truth == ROAD, truth.shape
    side = side * (1 if rng.random() < 0.5 else -1)
    ahead = float(np.median(side[road]))
    beyond = side - (ahead + rng.uniform(0.6, 2.2)) + rng.normal(0, 0.06) * (drop.max() / drop)
    nearness = 0.4 + 0.6 * drop / drop.max()
    if rng.random() < 0.4:
        beyond += rng.uniform(0, 0.06) * _clouds(shape, 8, 4, rng)
        tone = rng.uniform(-0.7, 0.1) + rng.uniform(0.05, 0.2) * _clouds(shape, 14, 5, rng)
        tone += rng.uniform(0.08, 0.25) * nearness * _clouds(shape, 2, 2, rng)
        color = np.array([rng.uniform(-0.2, 0.15), 0.08, rng.uniform(-0.6, -0.2)])
    else:
        tone = rng.normal(0.1, 0.17) + rng.uniform(0, 0.06) * nearness * _clouds(shape, 5, 1.5, rng)
        kerb = rng.uniform(0.04, 0.12)
        tone += rng.uniform(0, 0.45) * _stripe(beyond - 2 * kerb, kerb, drop)
        tone -= rng.uniform(0, 0.6) * _stripe(beyond - kerb / 2, kerb / 2, drop)
        color = rng.normal(0.04, 0.04) * np.array([1, 0, -1])
    verge = (beyond * drop + 1).clip(0, 1) * road
    _blend(image, _unmarked(image) * np.exp(tone)[..., None] * np.exp(color, dtype="f4"), verge)
    truth[verge > 0.5] = 0


def _unmarked(image: Array) -> Array:
    opened = cv2.morphologyEx(image, cv2.MORPH_OPEN, np.ones((7, 11), np.uint8))
    return np.minimum(image, 1.15 * opened + 2)


def unpave(image: Array, truth: Bytes2, rng: Generator) -> None:
    """Earth or gravel, without marks, and with ruts. Its dust colours the verges too."""
    road, shape = (truth == ROAD).astype(np.float32), truth.shape
    slope, drop = _ground(truth)
    ruts = rng.standard_normal(64).astype(np.float32)[(np.arctan(slope) * 14 + 32).astype(int)]
    rough = rng.uniform(0, 0.07) * cv2.blur(ruts, (5, 5))
    rough += rng.uniform(0, 0.07) * _clouds(shape, 24, 7, rng)
    rough += rng.uniform(0, 0.1) * _clouds(shape, 2.5, 1.5, rng) * drop / drop.max()
    gain = np.float32(rng.uniform(0.9, 1.5))
    ragged = cv2.blur(road, (13, 7)) + 0.12 * _clouds(shape, 9, 4, rng)
    _blend(image, _unmarked(image) * gain * np.exp(rough)[..., None], (3 * ragged - 1).clip(0, 1))
    reach = int(rng.choice([5, 21, 61]))
    dust = (cv2.blur(road, (2 * reach + 1, reach // 3 + 1)) * rng.uniform(1.2, 4)).clip(0, 1)
    warmth = rng.uniform(0.03, 0.33)
    tint = np.exp([warmth, warmth * rng.uniform(-0.3, 0.25), -warmth]).astype(np.float32)
    _blend(image, image * tint, dust)


def add_puddles(image: Array, truth: Bytes2, rng: Generator) -> None:
    top = _road_top(truth)
    mirrored = image[abs(2 * top - np.arange(len(image))).clip(0, len(image) - 1)]
    sky = np.percentile(image[: top + 1 : 4, ::4], 85, axis=(0, 1)).astype(np.float32)
    wet = (5 * (_clouds(truth.shape, 45, 12, rng) - rng.uniform(0.7, 1.3))).clip(0, 1)
    water = (cv2.blur(mirrored, (3, 9)) + sky) * rng.uniform(0.2, 0.45)
    _blend(image, water, wet * (truth == ROAD) * rng.uniform(0.5, 0.9))


def add_shade(image: Array, truth: Bytes2, rng: Generator) -> None:
    """Warm sun, and the blue shade of trees or buildings, on road and roadside alike."""
    size, shape, (side, drop) = rng.uniform(30, 250), truth.shape, _ground(truth)
    field = _clouds(shape, size, size * rng.uniform(0.08, 0.4), rng)
    field += rng.uniform(0, 0.7) * _clouds(shape, rng.uniform(7, 20), rng.uniform(1.5, 3), rng)
    if rng.random() < 0.4:  # From a row of them beside the road.
        field = 0.5 * field + rng.normal(0, 1.5) * (side.clip(-5, 5) - rng.normal(0, 1))
    shade = (rng.uniform(1.5, 8) * (field - rng.uniform(-0.7, 0.7))).clip(0, 1)
    depth, blueness = rng.uniform(0.5, 1.5), rng.uniform(0.02, 0.17)
    sun = min(rng.uniform(0.2, 0.7) * depth, np.log(210 / (image[truth == ROAD].mean() + 1)))
    exponent = (sun - depth * shade) * (drop / 5).clip(0, 1)
    image *= np.exp(exponent[..., None] * np.array([1 + blueness, 1, 1 - blueness]), dtype="f4")
    image.clip(0, 255, out=image)


def add_traffic(image: Array, truth: Bytes2, rng: Generator, lenders: list[Frame]) -> None:
    """Whatever stands on other frames' roads, or stand-ins for it, from far to near."""
    top, (height, width) = _road_top(truth), truth.shape
    rows, columns = np.nonzero(truth == ROAD)
    level = image[rows[::16], columns[::16]].mean()
    things = [thing for lender in lenders for thing in _things_on_the_road(lender)]
    for spot in np.sort((len(rows) * rng.random(rng.integers(1, 6)) ** 2).astype(int)):
        foot, middle = rows[spot], columns[spot]
        tall = int((foot - top + 8) * rng.uniform(0.9, 1.4))
        real = things and rng.random() < 0.75
        body, outline = things[rng.integers(len(things))] if real else _stand_in(lenders[0], rng)
        shape, side = (tall, tall * body.shape[1] // len(body) + 2), rng.choice([-1, 1])
        body = resized(body, shape)[:, ::side] * level * np.exp(rng.normal(0, 0.08, 3))
        y, x = np.nonzero(resized(outline.astype(np.float32), shape)[:, ::side] > 0.5)
        to_y, to_x = y + foot - tall, x + middle - shape[1] // 2
        inside = (to_y >= 0) & (to_y < height) & (to_x >= 0) & (to_x < width)
        image[to_y[inside], to_x[inside]] = body[y[inside], x[inside]]
        truth[to_y[inside], to_x[inside]] = 0


def _things_on_the_road(frame: Frame) -> list[tuple[Array, Array]]:
    """Vehicles and people cut notches into the road's far outline. Colours are relative to it."""
    road, top = frame.truth == ROAD, _road_top(frame.truth)
    height, width = road.shape
    reach = np.where(road.any(0), road.argmax(0), height).astype(np.float32)
    window = np.ones((1, height // 3 | 1), np.uint8)
    depths = reach - cv2.morphologyEx(reach[None], cv2.MORPH_OPEN, window)[0]
    ends = np.flatnonzero(np.diff(depths > height / 60, prepend=False, append=False))
    things = []
    for left, right in ends.reshape(-1, 2):
        foot = int(reach[left:right].max())
        box = np.s_[max(top - (foot - top) // 3, 0) : foot, left:right]
        if foot - top > height / 16 and right - left > (foot - top) / 4 and right < width and left:
            level = frame.rgb[::8, ::8][road[::8, ::8]].mean() + 1
            things.append((frame.rgb[box] / np.float32(level), ~road[box]))
    return things


def _stand_in(lender: Frame, rng: Generator) -> tuple[Array, Array]:
    """A rounded piece of roadside, with a dark foot."""
    source = lender.rgb[: max(_road_top(lender.truth) + len(lender.rgb) // 12, 8)]
    side = rng.integers(len(source) // 5 + 1, len(source) // 2 + 2)
    x, shape = rng.integers(max(source.shape[1] - side, 1)), (96, rng.choice([30, 45, 96, 125]))
    body = resized(source[-side:, x : x + side], shape).astype(np.float32)
    body *= np.exp(rng.normal(0, 0.5) + rng.normal(0, 0.15, 3)) / (body.mean() + 5)
    v, u = np.linspace(-1, 1, shape[0])[:, None], np.linspace(-1, 1, shape[1])
    body *= np.interp(v, [0.55, 0.9], [1, rng.uniform(0.15, 0.7)])[..., None]
    return body, abs(u) ** 4 + abs(v) ** 6 + 0.2 * _clouds(shape, 12, 12, rng) < 0.9


def add_bonnet(image: Array, truth: Bytes2, rng: Generator) -> None:
    height, width = truth.shape
    across = np.linspace(-1, 1, width) - rng.uniform(-0.3, 0.3)
    rim = height * (1 - rng.uniform(0.05, 0.22) * (1 - rng.uniform(0, 0.7) * across**2))
    inside = (np.arange(height)[:, None] - rim).clip(0, 1).astype(np.float32)
    paint = image.mean() * np.exp(rng.normal(-0.5, 0.7) + rng.normal(0, rng.uniform(0, 0.4), 3))
    gloss = rng.uniform(0, 0.4) * cv2.blur(image[::-1], (9, 5))
    sheen = np.exp(0.15 * _clouds(truth.shape, 90, 14, rng))[..., None]
    _blend(image, (paint.astype(np.float32) + gloss) * sheen, inside)
    truth[inside > 0.5] = 0


def _develop(image: Array, strength: float, rng: Generator) -> Rgb:
    """Another camera: saturation, white balance, exposure, haze, sharpness, noise, compression."""
    saturation = np.exp(rng.normal(0, 0.3)) * (rng.random() > 0.03)
    rgb = cv2.convertScaleAbs(
        np.maximum(cv2.transform(image, saturation * np.eye(3) + (1 - saturation) / 3), 0)
    )
    gains = np.exp(rng.normal(-0.05, 0.2) + rng.normal(0, 0.04 * strength, 3) * (saturation > 0))
    haze = rng.uniform(0, 0.25) * (rng.random() < 0.35 * strength)
    curve = (np.linspace(0, 1, 256)[:, None] * gains) ** np.exp(rng.normal(-0.05, 0.22) * strength)
    curve = 255 * (curve * (1 - haze) + 0.7 * haze)
    rgb = cv2.LUT(rgb, curve.clip(0, 255).astype(np.uint8)[None])
    if rng.random() < 0.5:
        sharpening = rng.uniform(-1, 0.8)
        rgb = cv2.addWeighted(rgb, 1 + sharpening, cv2.GaussianBlur(rgb, (0, 0), 1), -sharpening, 0)
    if rng.random() < 0.25 * strength:
        noise = rng.uniform(0.5, 3) * rng.standard_normal((*rgb.shape[:2], 1), np.float32)
        rgb = (rgb + noise).clip(0, 255).astype(np.uint8)
    if rng.random() < 0.3 * strength:
        _, file = cv2.imencode(".jpg", rgb, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(50, 95))])
        rgb = cv2.imdecode(file, cv2.IMREAD_COLOR)
    return np.asarray(rgb, np.uint8)
