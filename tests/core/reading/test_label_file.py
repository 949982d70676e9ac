import io

import cv2
import numpy as np
import pytest
from hypothesis import given
from PIL import Image

from segmentd.core.errors import InputError
from segmentd.core.outputs import label_maps as writers
from segmentd.core.reading.label_file import read_regions
from segmentd.core.reading.truth import as_truth
from tests.samples import (
    CAT,
    NO_LIMIT,
    as_result,
    exif,
    label_maps,
    noise,
    npy,
    run,
    same_partition,
    saved,
)

DISC = np.hypot(*(np.indices((90, 120)) - np.array([40, 70])[:, None, None])) < 30.3
BYTES = DISC.astype(np.uint8)
TRIMAP = np.where(DISC, 255, 128 * cv2.dilate(BYTES, np.ones((9, 9)))).astype(np.uint8)


def read(file):
    return read_regions(file, "truth", NO_LIMIT)


def truth(file, ignore=None, object_color=None):
    return as_truth(read(file), "truth", ignore, object_color)


def object_of(found):
    return found.is_object[found.regions.labels]


def colored(indices, *colors):
    return np.array(colors, np.uint8)[indices]


def paletted(indices, *colors):
    image = Image.fromarray(indices)
    image.putpalette(np.ravel(colors).tolist())
    return image


def soft(image, sigma=1.0):
    return cv2.GaussianBlur(image, (0, 0), sigma)


CLEAN_MASKS = {
    "1-bit": saved(DISC),
    "0/1": saved(BYTES),
    "0/255": saved(BYTES * 255),
    "grey": saved(BYTES * 90, "BMP"),
    "gif": saved(BYTES * 255, "GIF"),
    "16-bit": saved(BYTES * np.uint16(65_535)),
    "float tiff": saved(BYTES.astype(np.float32), "TIFF"),
    "palette": saved(paletted(BYTES, (0, 0, 0), (128, 0, 0))),
    "palette of one colour": saved(paletted(BYTES, (9, 9, 9), (9, 9, 9))),
    "transparent index 1": saved(paletted(1 - BYTES, (255, 0, 0), (0, 0, 0)), transparency=1),
    "rgb": saved(colored(BYTES, (0, 0, 0), (255, 255, 255))),
    "red on black": saved(colored(BYTES, (0, 0, 0), (255, 0, 0))),
    "blue on white": saved(colored(BYTES, (255, 255, 255), (0, 0, 255))),
    "opaque rgba": saved(colored(BYTES, (0, 0, 0, 255), (255, 255, 255, 255))),
    "black on a layer": saved(colored(BYTES, (0, 0, 0, 0), (0, 0, 0, 255))),
    "faint red on a layer": saved(colored(BYTES, (7, 200, 3, 0), (255, 0, 0, 100))),
    "rotated by exif": saved(np.rot90(BYTES).copy(), exif=exif(6)),
    "bool npy": npy(DISC),
    "float npy": npy(np.asfortranarray(DISC.astype(">f2"))),
    "npy with a channel": npy(BYTES[..., None].astype(np.int64)),
}


@pytest.mark.parametrize("form", CLEAN_MASKS)
def test_each_form_of_a_mask_reads_the_same(form):
    found = truth(CLEAN_MASKS[form])
    np.testing.assert_array_equal(object_of(found), DISC)
    assert not found.warnings


BLURRED_MASKS = {
    "anti-aliased": saved(soft(BYTES * 255, 0.6)),
    "feathered": saved(soft(BYTES * 255, 3)),
    "supersampled": saved(cv2.blur(BYTES * 255, (2, 2))),
    "dim": saved(soft(BYTES * 128)),
    "16-bit": saved(soft(BYTES * np.uint16(65_535))),
    "gif": saved(soft(BYTES * 255), "GIF"),
    "red": saved(soft(colored(BYTES, (0, 0, 0), (255, 0, 0)))),
    "layer": saved(np.dstack([colored(BYTES, (0, 200, 0), (0, 200, 0)), soft(BYTES * 255)])),
    "jpeg": saved(BYTES * 255, "JPEG"),
    "poor jpeg": saved(BYTES * 255, "JPEG", quality=20),
    "red jpeg": saved(colored(BYTES, (0, 0, 0), (255, 0, 0)), "JPEG", quality=90),
    "jpeg saved as png": saved(Image.open(io.BytesIO(saved(BYTES * 255, "JPEG")))),
    "webp": saved(BYTES * 255, "WEBP"),
}


@pytest.mark.parametrize("form", BLURRED_MASKS)
def test_soft_masks_are_read_as_meant_with_a_warning(form):
    found = truth(BLURRED_MASKS[form])
    assert len(found.regions.values) == 2
    assert (object_of(found) != DISC).mean() < 0.012
    assert found.warnings


def test_a_soft_map_of_three_colours_is_mended():
    indices = BYTES + (np.arange(120) < 25).astype(np.uint8) * 2
    found = read(saved(soft(colored(indices, (255, 255, 255), (255, 0, 0), (0, 0, 255)), 0.7)))
    assert same_partition(found.labels[:, ::7][:5], indices[:, ::7][:5])
    assert len(found.values) == 3


def thin_lines():
    canvas = np.zeros((200, 200), np.uint8)
    for x in range(0, 200, 20):
        cv2.line(canvas, (x, 0), (200 - x // 2, 199), 255, 1, cv2.LINE_AA)
    return canvas


SUPERPIXELS = run(CAT, "slic", n_segments=100).labels


@pytest.mark.parametrize(
    "file",
    [
        saved(BYTES * 3, "JPEG", quality=90),
        saved(TRIMAP, "JPEG"),
        saved(SUPERPIXELS.astype(np.uint8), "JPEG"),
        saved(soft(noise(100, 3)[SUPERPIXELS])),
        saved(thin_lines()),
        saved(CAT),
    ],
    ids=["0/3 jpeg", "trimap jpeg", "labels jpeg", "soft colours", "thin lines", "photo"],
)
def test_unclear_masks_are_refused_with_the_cause(file):
    with pytest.raises(InputError, match=r"JPEG|anti-aliasing"):
        read(file)


def specks():
    labels = BYTES * 200
    labels[2, 2], labels[5, 60], labels[80, 9], labels[40, 70] = 10, 50, 90, 130
    return labels


@pytest.mark.parametrize(
    "labels",
    [
        SUPERPIXELS,
        run(CAT, "slic", n_segments=250).labels,
        run(CAT, "kmeans", k=40).labels,
        noise(60, 60, levels=200),
        specks(),
    ],
    ids=["100 superpixels", "250 superpixels", "clusters", "noise", "specks"],
)
@pytest.mark.parametrize("form", ["grey", "16-bit", "palette", "colour"])
def test_true_label_maps_are_read_exactly(labels, form):
    indices, colors = labels.astype(np.uint8), noise(256, 3, seed=5)
    image = {
        "grey": indices,
        "16-bit": indices * np.uint16(37),
        "palette": paletted(indices, *colors),
        "colour": colors[indices],
    }[form]
    found = read(saved(image))
    assert same_partition(found.labels, labels)
    assert not found.warnings


@pytest.mark.parametrize("write", [writers.labels_png, writers.labels_rgb_png, writers.labels_npy])
@given(labels=label_maps() | label_maps(most=1000))
def test_our_own_label_files_come_back_exactly(write, labels):
    found = read(write(as_result(labels)))
    np.testing.assert_array_equal(found.values[found.labels], labels)


@pytest.mark.parametrize(
    "file", [saved(TRIMAP), saved(TRIMAP, "GIF"), saved(np.dstack([TRIMAP] * 3)), npy(TRIMAP)]
)
def test_a_trimap_is_ambiguous_without_ignore(file):
    with pytest.raises(InputError, match=r"ambiguous.*ignore=128"):
        truth(file)
    found = truth(file, ignore=128)
    np.testing.assert_array_equal(object_of(found), DISC)
    np.testing.assert_array_equal(found.regions.labels == found.ignored, TRIMAP == 128)


def test_the_client_says_which_colour_is_the_object():
    file = saved(colored(BYTES, (255, 0, 0), (0, 200, 0)))
    assert truth(file).is_object is None
    assert "#ff0000 or #00c800" in truth(file).warnings[0]
    np.testing.assert_array_equal(object_of(truth(file, object_color="#00C800")), DISC)
    with pytest.raises(InputError, match="no pixel of the colour"):
        truth(file, object_color="#123456")


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        (npy(np.array([[None]]), allow_pickle=True), "pickle"),
        (npy(np.full((4, 4), 0.5)), "fractions"),
        (npy(np.zeros((4, 4, 3))), "shape"),
        (npy(np.zeros((0, 4))), "no pixels"),
        (npy(DISC)[:500], "truncated"),
    ],
)
def test_bad_arrays(file, cause):
    with pytest.raises(InputError, match=cause):
        read(file)


def test_a_palette_that_starts_with_white_is_flagged():
    file = saved(paletted(1 - BYTES, (255, 255, 255), (0, 0, 0)))
    assert "object_color=#ffffff" in truth(file).warnings[0]
    np.testing.assert_array_equal(object_of(truth(file, object_color="#ffffff")), DISC)
