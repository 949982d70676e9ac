"""Images for tests, and short ways to move them about. The photos ship with scikit-image."""

import io
import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image
from skimage import data, measure

from segmentd.core.marks import Marks
from segmentd.core.method import Segmentation
from segmentd.core.picture import Picture
from segmentd.core.pipeline import segment
from segmentd.core.registry import METHODS, Config
from segmentd.core.requests import Point

PHOTOS = {name: getattr(data, name)() for name in ("astronaut", "chelsea", "coffee", "rocket")}
CAT = PHOTOS["chelsea"]
NO_LIMIT = 10**9
PROMPTED = [name for name, method in METHODS.items() if method.prompting in ("labels", "object")]


def noise(*shape, levels=256, seed=0):
    return np.random.default_rng(seed).integers(levels, size=shape).astype(np.uint8)


def halves(left, right, width=64, at=27, dtype=np.uint8):
    image = np.full((64, width, *np.shape(left)), left, dtype)
    image[:, at:] = right
    return image


def saved(image, format="PNG", **options):
    file = io.BytesIO()
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(
        file, format, **options
    )
    return file.getvalue()


def npy(array, **options):
    file = io.BytesIO()
    np.save(file, array, **options)
    return file.getvalue()


def opened(content):
    return np.array(Image.open(io.BytesIO(content)))


def exif(orientation):
    tags = Image.Exif()
    tags[0x0112] = orientation
    return tags


def run(image, method, seeds=None, points=(), box=None, **parameters):
    """`points` are (x, y, label)."""
    picture = image if isinstance(image, Picture) else Picture(np.ascontiguousarray(image))
    if seeds is not None or points or box:
        points = [Point(x=x, y=y, label=label) for x, y, label in points]
        picture = replace(picture, marks=Marks.of(seeds, points, box, METHODS[method].prompting))
    return segment(picture, Config.parse({"method": method, **parameters}))


def run_any(image, method, **parameters):
    """A method that needs marks gets two clicks, among the visible pixels."""
    picture = image if isinstance(image, Picture) else Picture(np.ascontiguousarray(image))
    if method in PROMPTED:
        y, x = np.nonzero(np.ones(picture.shape) if picture.alpha is None else picture.alpha)
        if len(x) < 2:
            pytest.skip("no room for two clicks")
        middle = min(len(x) // 2 + picture.shape[1] // 2, len(x) - 1)
        parameters["points"] = [(x[0], y[0], 0), (x[middle], y[middle], 1)]
    return run(picture, method, **parameters)


def clicks(*points):
    return json.dumps([dict(zip(("x", "y", "label"), point, strict=True)) for point in points])


def prompts_for(method):
    """The form fields that a method needs on `CAT`: the clicks of `run_any`."""
    return {"points": clicks((0, 0, 0), (225, 150, 1))} if method in PROMPTED else {}


def renumbered(labels):
    return np.unique(labels, return_inverse=True)[1].reshape(labels.shape).astype(np.int32)


def as_result(labels):
    labels = renumbered(np.asarray(labels))
    return Segmentation(labels, int(labels.max()) + 1)


def same_partition(first, second):
    pairs = np.unique(np.stack([np.ravel(first), np.ravel(second)]), axis=1).shape[1]
    return pairs == len(np.unique(first)) == len(np.unique(second))


SHAPES = array_shapes(min_dims=2, max_dims=2, max_side=20)


def label_maps(shapes=SHAPES, most=3):
    return arrays(np.int32, shapes, elements=st.integers(0, most), fill=st.nothing()).map(
        renumbered
    )


CAT_PNG = saved(CAT)


def post(client, method, image=CAT_PNG, output=None, files=(), **fields):
    parts = [*([] if image is None else [("image", ("photo", image))]), *files]
    query = {"output": output} if isinstance(output, str) else output
    return client.post(f"/v1/segment/{method}", params=query, files=parts or None, data=fields)


def submit(client, image=CAT_PNG, **config):
    fields = {"config": json.dumps(config), **prompts_for(config.get("method"))}
    return client.post("/v1/jobs", files={"image": image}, data=fields)


def finished(client, response):
    return client.get(response.headers["location"], params={"wait": 120}).json()


def refusal(response, status):
    """Check that a response is a problem document, and return its detail."""
    assert response.status_code == status, response.text[:300]
    assert response.headers["content-type"] == "application/problem+json"
    assert response.json()["status"] == status
    return response.json()["detail"]


def planted(k, seed=0, side=160, sigma=5):
    """Stripes of k well-parted colours and unequal widths under noise, and their true labels."""
    rng = np.random.default_rng(seed)
    colors = rng.permutation(np.indices((3, 3, 3)).reshape(3, -1).T)[:k] * 90 + 35
    edges = np.cumsum(rng.uniform(1, 2.5, k))
    truth = np.searchsorted(edges, np.arange(side) / side * edges[-1])[None].repeat(side, 0)
    return (colors[truth] + rng.normal(0, sigma, (side, side, 3))).clip(0, 255).astype(
        np.uint8
    ), truth


def count_pieces(labels):
    return measure.label(labels + 1, connectivity=1).max()
