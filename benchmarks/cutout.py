"""`graph_cut` and `cutout` beside GrabCut. Our times here are those of the whole HTTP request."""

import io
import json
import time
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from scipy.stats import spearmanr

from benchmarks import servers
from benchmarks.measure import heading, milliseconds, row
from benchmarks.photos import Photos, read, read_labels
from segmentd.core.arrays import Labels, Mask, Rgb
from segmentd.core.outputs.png import encode_png
from training.objects import box, iou, next_click

PROMPTS = "scribbles1", "scribbles2", "box"
MOST_CLICKS, GOAL = 20, 0.9


def run(photos: Photos) -> None:
    paths = sorted(photos.data.glob("interactive/images/*"))[: photos.limit]
    with servers.segmentd() as (port, _):
        client = Client(port)
        grabcut_seconds = _prompts(client, paths)
        _clicks(client, paths, grabcut_seconds)
        _sizes(client, photos)


class Client(servers.Client):
    def mask(self, method: str, **fields: object) -> tuple[float, Mask, dict]:
        """The request's time, the mask and the job's details."""
        texts = {name: json.dumps(fields[name]) for name in ("points", "box") if name in fields}
        body, start = servers.form(**fields | texts), time.perf_counter()
        response, content = self.exchange("POST", f"/v1/segment/{method}?output=mask.png", body)
        seconds, job = time.perf_counter() - start, self.json(response.headers["location"])
        return seconds, np.array(Image.open(io.BytesIO(content))) > 0, job["details"]

    def upload(self, file: bytes) -> str:
        return self.json("/v1/images", file)["id"]


def _beside(path: Path, folder: str) -> Path:
    return path.parents[1] / folder / f"{path.stem}.png"


def _score(found: Mask, truth: Labels) -> float:
    return iou(found & (truth != 128), truth == 255)


def _grabcut(rgb: Rgb, strokes: Labels | None, corners: tuple[float, ...]) -> Mask:
    if strokes is None:
        state, (x0, y0, x1, y1) = np.zeros(rgb.shape[:2], np.uint8), corners
        rectangle, mode = (x0, y0, x1 - x0, y1 - y0), cv2.GC_INIT_WITH_RECT
    else:
        state = np.array([cv2.GC_PR_BGD, cv2.GC_FGD, cv2.GC_BGD], np.uint8)[strokes]
        rectangle, mode = None, cv2.GC_INIT_WITH_MASK
    cv2.setRNGSeed(0)
    return cv2.grabCut(rgb, state, rectangle, None, None, 5, mode)[0] % 2 == 1


def _prompts(client: Client, paths: list[Path]) -> np.ndarray:
    found, confidences = defaultdict(list), []
    for path in paths:
        rgb, truth = read(path), read_labels(_beside(path, "truth"))
        corners = box(truth == 255, 5)
        for prompt in PROMPTS:
            file = None if prompt == "box" else _beside(path, prompt)
            fields = {"seeds": file.read_bytes()} if file else {"box": corners}
            strokes, start = file and read_labels(file), time.perf_counter()
            mask = _grabcut(rgb, strokes, corners)
            found[prompt, "cv2.grabCut"].append((time.perf_counter() - start, _score(mask, truth)))
            for method in "graph_cut", "cutout":
                seconds, mask, details = client.mask(method, image=path.read_bytes(), **fields)
                found[prompt, method].append((seconds, _score(mask, truth)))
            confidences.append((details["confidence"], _score(mask, truth)))
    heading("From strokes or a box", "Prompt", "Who", "Time, ms", "Times faster", "Mean IoU")
    for (prompt, who), results in found.items():
        (seconds, ious), theirs = (
            np.transpose(results),
            np.array(found[prompt, "cv2.grabCut"])[:, 0],
        )
        faster = np.median(theirs / seconds)
        row(prompt, who, milliseconds(np.median(seconds)), f"{faster:.1f}", f"{ious.mean():.3f}")
    print(f"\nRank correlation of confidence and IoU: {spearmanr(confidences).statistic:.2f}")
    return np.array(found["scribbles1", "cv2.grabCut"])[:, 0]


def _clicks(client: Client, paths: list[Path], grabcut_seconds: np.ndarray) -> None:
    counts, times, curves = [], [], []
    for path in paths:
        truth, image_id = read_labels(_beside(path, "truth")), client.upload(path.read_bytes())
        mask, points, seconds, ious = np.zeros(truth.shape, np.bool_), [], [], []
        for _ in range(MOST_CLICKS):
            click = next_click(truth == 255, mask, truth != 128)
            points.append(dict(zip(("x", "y", "label"), click, strict=True)))
            elapsed, mask, _ = client.mask("cutout", image_id=image_id, points=points)
            seconds.append(elapsed)
            ious.append(_score(mask, truth))
        counts.append(next((i + 1 for i, each in enumerate(ious) if each >= GOAL), MOST_CLICKS))
        times.append(np.median(seconds[1:]))
        curves.append([ious[count - 1] for count in (1, 3, 5, 10)])
    columns = "IoU after 1, 3, 5 and 10", "A further click, ms", "Times faster than grabCut"
    heading("cutout by clicks", f"Mean clicks to IoU {GOAL}", *columns)
    curve, faster = (
        ", ".join(f"{each:.2f}" for each in np.mean(curves, 0)),
        np.median(grabcut_seconds / times),
    )
    row(f"{np.mean(counts):.2f}", curve, milliseconds(np.median(times)), f"{faster:.0f}")


def _sizes(client: Client, photos: Photos) -> None:
    heading("cutout with image_id, ms", "MP", "First click", "A further click")
    for megapixels in 0.2, 2, 12:
        times = []
        for photo in photos.large(megapixels):
            image_id, (height, width, _) = client.upload(encode_png(photo.rgb)), photo.rgb.shape
            shares = (
                (0.5, 0.5, 1),
                (0.1, 0.1, 0),
                (0.55, 0.6, 1),
                (0.9, 0.8, 0),
                (0.4, 0.45, 1),
                (0.2, 0.9, 0),
            )
            points = [{"x": x * width, "y": y * height, "label": label} for x, y, label in shares]
            first, *further = (
                client.mask("cutout", image_id=image_id, points=points[: count + 1])[0]
                for count in range(len(points))
            )
            times.append((first, np.median(further)))
        row(megapixels, *map(milliseconds, np.median(times, axis=0)))
