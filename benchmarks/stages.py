"""Each stage around a method at 12 MP, beside the fastest library call that does its job."""

import io
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from typing import Any
from unittest.mock import patch

import cv2
import imagecodecs
import numpy as np
from PIL import Image, ImageCms, ImageOps
from pycocotools import mask as coco
from skimage import measure, morphology

from benchmarks.measure import heading, milliseconds, row, timed
from benchmarks.outputs import render
from benchmarks.photos import Photos
from benchmarks.untuned import Sample, saved
from segmentd.core.arrays import Labels, Rgb
from segmentd.core.method import Segmentation
from segmentd.core.params import MethodParams
from segmentd.core.picture import Picture
from segmentd.core.pipeline import segment
from segmentd.core.pixels.filters import gradient
from segmentd.core.reading.label_file import read_regions
from segmentd.core.reading.photo import read_picture
from segmentd.core.registry import Config
from segmentd.core.stages.cleanup import clean
from segmentd.core.stages.enlarge import enlarge
from segmentd.core.stages.prepare import reduce, smooth
from segmentd.worker.stable import TUNING

Call = Callable[[], Any]
Stage = tuple[str, Call, dict[str, Call]]  # Ours, and the libraries'.
_NO_LIMIT = 10**9


def run(photos: Photos) -> None:
    """In a process with a worker's allocator settings, from which the libraries gain as well."""
    with patch.dict(os.environ, TUNING), ProcessPoolExecutor(1, get_context("spawn")) as pool:
        pool.submit(_compare, photos).result()


def _compare(photos: Photos) -> None:
    sample = Sample("photo", 12, [photo.rgb for photo in photos.large(12)])
    rgb = read_picture(sample.file, _NO_LIMIT).rgb
    pieces = segment(Picture(rgb), Config.parse({"method": "slic", "n_segments": 100})).labels
    mask = segment(Picture(rgb), Config.parse({"method": "kmeans", "k": 2})).labels
    heading("Stages at 12 MP", "Stage", "segmentd, ms", "Fastest library", "Its ms", "Times ours")
    stages = _reading(rgb, sample), _filters(rgb), _clean_up(rgb, mask), _writing(rgb, pieces, mask)
    for name, ours, rivals in (stage for group in stages for stage in group):
        own = _seconds(ours)
        theirs, who = min((_seconds(call), who) for who, call in rivals.items())
        row(name, milliseconds(own), who, milliseconds(theirs), f"{theirs / own:.1f}")


def _seconds(call: Call) -> float:
    return min(timed(lambda _: call(), None)[0] for _ in range(3))


def _reading(rgb: Rgb, sample: Sample) -> Iterator[Stage]:
    disc = cv2.circle(np.zeros(rgb.shape[:2], np.uint8), (2000, 1500), 1400, 255, cv2.FILLED)
    files = {
        "JPEG": sample.file,
        "PNG": saved(rgb, "PNG", compress_level=2),
        "PNG with alpha": saved(np.dstack([rgb, disc]), "PNG", compress_level=2),
        "16-bit PNG": bytes(imagecodecs.png_encode(rgb * np.uint16(256), level=2)),
        "WebP": saved(rgb, "WEBP", method=0),
        "TIFF": saved(rgb, "TIFF"),
    }
    for name, file in files.items():
        yield f"Decode {name}", partial(read_picture, file, _NO_LIMIT), _decoders(file)
    (tags := Image.Exif())[0x0112] = 6
    profile = imagecodecs.cms_profile("adobergb")
    file = saved(rgb, "JPEG", quality=90, exif=tags, icc_profile=profile)
    rival = {"Pillow": partial(_as_a_viewer, file)}
    yield "Decode JPEG, turned, Adobe RGB", partial(read_picture, file, _NO_LIMIT), rival
    numbered = {"Pillow, `np.unique`": partial(_numbered, sample.truth)}
    yield "Read a truth", partial(read_regions, sample.truth, "truth", _NO_LIMIT), numbered


def _decoders(file: bytes) -> dict[str, Call]:
    own = {b"\xff": "jpeg8", b"\x89": "png", b"R": "webp", b"I": "tiff"}[file[:1]]
    return {
        "OpenCV": lambda: cv2.imdecode(np.frombuffer(file, np.uint8), cv2.IMREAD_UNCHANGED),
        "Pillow": lambda: np.asarray(Image.open(io.BytesIO(file))),
        "imagecodecs": partial(getattr(imagecodecs, f"{own}_decode"), file),
    }


def _as_a_viewer(file: bytes) -> Any:
    image = ImageOps.exif_transpose(Image.open(io.BytesIO(file)))
    source, target = io.BytesIO(image.info["icc_profile"]), ImageCms.createProfile("sRGB")
    return np.asarray(ImageCms.profileToProfile(image, source, target))


def _numbered(file: bytes) -> Any:
    return np.unique(np.asarray(Image.open(io.BytesIO(file))), return_inverse=True)


def _filters(rgb: Rgb) -> Iterator[Stage]:
    picture, params = Picture(rgb), MethodParams(max_side=816)
    area = partial(cv2.resize, rgb, (816, 612), interpolation=cv2.INTER_AREA)
    yield "Reduce to 0.5 MP", partial(reduce, picture, params), {"OpenCV": area}
    for radius in 2, 20:
        for name, rival in (
            ("gaussian", partial(cv2.GaussianBlur, rgb, (0, 0), radius)),
            ("median", partial(cv2.medianBlur, rgb, 2 * radius + 1)),
        ):
            ours = partial(smooth, picture, MethodParams(smoothing=name, smoothing_radius=radius))
            yield f"`{name}`, radius {radius}", ours, {"OpenCV": rival}

    def sobel() -> Any:
        return cv2.magnitude(*(cv2.Sobel(rgb, cv2.CV_32F, dx, 1 - dx) for dx in (1, 0)))

    yield "Gradient", partial(gradient, rgb), {"OpenCV": sobel}
    small = reduce(picture, params)
    labels = segment(small, Config.parse({"method": "kmeans", "k": 2})).labels

    def guided() -> Any:
        soft = cv2.resize(labels.astype(np.uint8) * 255, rgb.shape[1::-1])
        return cv2.ximgproc.guidedFilter(rgb, soft, 5, 100, scale=0.25) > 127

    yield "Enlarge a mask", partial(enlarge, labels, small, picture), {"OpenCV, guided": guided}


def _clean_up(rgb: Rgb, mask: Labels) -> Iterator[Stage]:
    """Everyone starts from 32-bit labels, and ends with them."""

    def ours(**parameters: Any) -> Call:
        params, labels = MethodParams(**parameters), mask.copy()

        def call() -> None:
            if not params.opening:  # The other stages work in place.
                np.copyto(labels, mask)
            clean(Segmentation(labels, 2), Picture(rgb), params, enlarged=False)

        return call

    def opened() -> Any:
        square = np.ones((7, 7), np.uint8)
        return cv2.morphologyEx(mask.astype(np.uint8), cv2.MORPH_OPEN, square).astype(np.int32)

    def sides() -> Any:
        return [cv2.connectedComponents((mask == n).view(np.uint8), connectivity=4) for n in (0, 1)]

    def without_specks() -> Any:
        kept = morphology.remove_small_objects(mask > 0, max_size=99)
        return morphology.remove_small_holes(kept, max_size=99).astype(np.int32)

    yield "`opening=3`", ours(opening=3), {"OpenCV": opened}
    labelers = {"OpenCV": sides, "scikit-image": partial(measure.label, mask, -1, connectivity=1)}
    yield "`connected`", ours(connected=True), labelers
    yield "`min_region=100`", ours(min_region=100), {"scikit-image": without_specks}


def _writing(rgb: Rgb, pieces: Labels, mask: Labels) -> Iterator[Stage]:
    def encoders(pixels: Callable[[], Any]) -> dict[str, Call]:
        return {
            "OpenCV": lambda: cv2.imencode(".png", pixels()),
            "imagecodecs": lambda: imagecodecs.png_encode(
                pixels(), level=1, filter=imagecodecs.PNG.FILTER.UP
            ),
        }

    def run_lengths() -> Any:
        columns = np.asfortranarray(mask.astype(np.uint8))
        return [coco.encode((columns == label).view(np.uint8)) for label in (0, 1)]

    def contours() -> Any:
        masks = ((mask == label).view(np.uint8) for label in (0, 1))
        return [cv2.findContours(each, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE) for each in masks]

    facts = "area", "bbox", "centroid", "intensity_mean"
    for name, labels, rivals in (
        ("labels.png", pieces, encoders(lambda: pieces.astype(np.uint8))),
        ("mask.png", mask, encoders(lambda: mask.astype(np.uint8) * np.uint8(255))),
        ("overlay.png", pieces, encoders(lambda: rgb)),
        ("labels.npy", pieces, {"NumPy": lambda: np.save(io.BytesIO(), pieces)}),
        ("coco.json", mask, {"pycocotools": run_lengths}),
        ("polygons.geojson", mask, {"OpenCV, no text": contours}),
        (
            "segments.json",
            pieces,
            {"scikit-image": lambda: measure.regionprops_table(pieces + 1, rgb, facts)},
        ),
    ):
        yield f"`{name}`", partial(render, name, labels, int(labels.max()) + 1, rgb), rivals
