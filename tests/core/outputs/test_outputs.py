import io
import json

import imagecodecs
import numpy as np
import pytest
import shapely
from hypothesis import given
from PIL import Image
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO
from shapely.geometry import shape
from skimage import color, graph, measure

from segmentd.core import threads
from segmentd.core.errors import InputError
from segmentd.core.method import Segmentation
from segmentd.core.outputs.catalogue import OUTPUTS, Source, available
from segmentd.core.outputs.png import encode_png
from segmentd.core.picture import Picture
from segmentd.core.requests import OutputRequest
from tests.samples import CAT, as_result, label_maps, noise, opened, run

SUPERPIXELS = run(CAT, "slic", n_segments=60)


def render(result, name, rgb=CAT, alpha=None, **options):
    source = Source(result, lambda: Picture(rgb, alpha), OutputRequest(name=name, **options))
    return OUTPUTS[name].render(source)


@pytest.mark.parametrize("shape", [(1, 1), (5, 7, 3), (9, 2, 4), (1500, 900, 3), (2, 600_000)])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_libpng_reads_our_png(shape, dtype):
    pixels = np.random.default_rng(0).integers(np.iinfo(dtype).max, size=shape, dtype=dtype)
    file = encode_png(pixels)
    np.testing.assert_array_equal(imagecodecs.png_decode(file), pixels)
    Image.open(io.BytesIO(file)).verify()


@pytest.mark.parametrize(("count", "mode"), [(1, "P"), (256, "P"), (257, "I;16"), (65_536, "I;16")])
def test_label_files_are_exact(count, mode):
    result = as_result(np.arange(300 * 250).reshape(300, 250) % count)

    png, table = render(result, "labels.png"), json.loads(render(result, "labels.json"))

    assert Image.open(io.BytesIO(png)).mode == mode
    for labels in (
        opened(png),
        np.load(io.BytesIO(render(result, "labels.npy"))),
        opened(render(result, "labels-rgb.png")) @ [1, 256, 65_536],
        np.repeat(*np.transpose(table["runs"])).reshape(table["height"], table["width"]),
    ):
        np.testing.assert_array_equal(labels, result.labels)


def test_palette_colours_are_distinct():
    image = Image.open(io.BytesIO(render(as_result(np.arange(256)[None]), "labels.png")))
    assert len(image.convert("RGB").getcolors()) == 256


def test_too_many_labels_for_png_point_to_npy():
    result = as_result(np.arange(70_000).reshape(280, 250))
    assert "labels.png" not in available(result)
    with pytest.raises(InputError, match=r"labels\.npy"):
        render(result, "labels.png")


def test_mean_matches_scikit_image():
    expected = color.label2rgb(SUPERPIXELS.labels, CAT.astype(float), kind="avg", bg_label=-1)
    np.testing.assert_allclose(opened(render(SUPERPIXELS, "mean.png")), expected, atol=0.501)


def test_overlay_changes_the_boundaries_and_nothing_else():
    labels = SUPERPIXELS.labels
    padded = np.pad(labels, (0, 1), "edge")
    edges = (labels != padded[1:, :-1]) | (labels != padded[:-1, 1:])
    np.testing.assert_array_equal((opened(render(SUPERPIXELS, "overlay.png")) != CAT).any(2), edges)


def test_masks():
    mask = opened(render(SUPERPIXELS, "mask.png", segments=(0, 7)))
    np.testing.assert_array_equal(mask, 255 * np.isin(SUPERPIXELS.labels, [0, 7]))
    assert opened(render(as_result([[0, 1]]), "mask.png")).tolist() == [[0, 255]]
    with pytest.raises(InputError, match="say which"):
        render(SUPERPIXELS, "mask.png")
    with pytest.raises(InputError, match="no segment 60"):
        render(SUPERPIXELS, "mask.png", segments=(60,))


def test_a_cutout_is_soft_and_holds_nothing_of_the_background():
    kept = np.isin(SUPERPIXELS.labels, [20, 21, 30])
    other_background = np.where(kept[..., None], CAT, noise(*CAT.shape))

    file = render(SUPERPIXELS, "cutout.png", segments=(20, 21, 30))

    assert file == render(SUPERPIXELS, "cutout.png", other_background, segments=(20, 21, 30))
    rgba = opened(file)
    assert not rgba[~kept].any()
    np.testing.assert_array_equal(rgba[kept, :3], CAT[kept])
    assert 128 <= rgba[kept, 3].min() < np.median(rgba[kept, 3]) == 255
    assert Image.open(io.BytesIO(file)).info == {}


def test_a_cutout_keeps_the_transparency_of_its_image():
    alpha = noise(*CAT.shape[:2])
    file = render(as_result(alpha * 0), "cutout.png", alpha=alpha, segments=(0,))
    np.testing.assert_array_equal(opened(file)[..., 3], alpha)


def test_soft_maps():
    result = as_result([[0, 1]])
    with pytest.raises(InputError, match="no soft map"):
        render(result, "probability.png")
    result.soft = np.array([[[200, 5]], [[55, 250]]], np.uint8)
    result.soft_labels = [0, 1]
    assert opened(render(result, "probability.png")).tolist() == [[55, 250]]
    assert opened(render(result, "probability.png", label=0)).tolist() == [[200, 5]]


@given(label_maps(most=12))
def test_segment_facts_match_scikit_image(labels):
    rgb = noise(*labels.shape, 3)
    touching = graph.RAG(np.pad(labels, 1, "edge"), connectivity=1)

    segments = json.loads(render(as_result(labels), "segments.json", rgb))["segments"]

    for found, region in zip(segments, measure.regionprops(labels + 1, rgb), strict=True):
        assert found["area"] == region.area
        assert found["box"] == [region.bbox[i] for i in (1, 0, 3, 2)]
        np.testing.assert_allclose(found["centroid"], region.centroid[::-1], atol=1e-3)
        np.testing.assert_allclose(found["mean_color"], region.intensity_mean, atol=0.501)
        assert found["neighbors"] == sorted(touching.adj.get(found["id"], []))


def assert_coco_is_exact(labels):
    dataset = COCO()
    dataset.dataset = json.loads(render(as_result(labels), "coco.json"))
    dataset.createIndex()
    assert len(dataset.anns) == labels.max() + 1
    for annotation in dataset.anns.values():
        mask = labels == annotation["segment"]
        expected = coco_mask.encode(np.asfortranarray(mask, np.uint8))
        np.testing.assert_array_equal(dataset.annToMask(annotation), mask)
        assert annotation["segmentation"]["counts"] == expected["counts"].decode()
        assert annotation["bbox"] == coco_mask.toBbox(expected).tolist()
        assert annotation["area"] == mask.sum()


def assert_polygons_are_exact(labels):
    features = json.loads(render(as_result(labels), "polygons.geojson"))["features"]
    assert len(features) == labels.max() + 1
    y, x = np.indices(labels.shape) + 0.5
    for feature in features:
        outline, mask = shape(feature["geometry"]), labels == feature["id"]
        assert outline.is_valid
        assert outline.area == feature["properties"]["area"] == mask.sum()
        np.testing.assert_array_equal(shapely.contains_xy(outline, x, y), mask)
        for part in shapely.get_parts(outline):
            assert part.exterior.is_ccw
            assert not any(hole.is_ccw for hole in part.interiors)


@pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")
@pytest.mark.parametrize("check", [assert_coco_is_exact, assert_polygons_are_exact])
class TestVectorForms:
    @given(labels=label_maps(most=1) | label_maps())
    def test_random_maps(self, check, labels):
        check(labels)

    def test_a_photo_a_ring_and_a_chessboard(self, check):
        check(SUPERPIXELS.labels)
        check(np.pad(np.pad(np.zeros((2, 3), int), 2, constant_values=1), 1))
        check(np.indices((9, 8)).sum(0) % 2)


def test_coco_counts_run_down_the_columns():
    annotation = json.loads(render(as_result([[0, 1, 1], [0, 0, 1]]), "coco.json"))["annotations"][
        1
    ]
    expected = coco_mask.frPyObjects({"size": [2, 3], "counts": [2, 1, 1, 2]}, 2, 3)
    assert annotation["segmentation"]["counts"] == expected["counts"].decode()


@pytest.mark.parametrize("name", ["overlay.png", "cutout.png", "mean.png", "labels-rgb.png"])
def test_pictures_show_no_seams_between_bands(name, monkeypatch):
    options = {"alpha": noise(*CAT.shape[:2]), "segments": (3, 20, 21)}
    whole = opened(render(SUPERPIXELS, name, **options))
    monkeypatch.setattr(threads, "_BAND_PIXELS", 2000)
    np.testing.assert_array_equal(opened(render(SUPERPIXELS, name, **options)), whole)


@pytest.mark.parametrize("name", ["segments.json", "coco.json", "polygons.geojson"])
def test_too_many_segments_to_describe_are_refused(name):
    result = as_result(np.arange(1025 * 1024).reshape(1025, 1024))
    assert name not in available(result)
    with pytest.raises(InputError, match=r"1049600 labels.*labels\.npy"):
        render(result, name)


def test_too_many_specks_for_polygons_are_refused():
    chessboard = np.tile(np.eye(2, dtype=np.int32), (1200, 1200))
    with pytest.raises(InputError, match="min_region"):
        render(Segmentation(chessboard, 2), "polygons.geojson")


def test_polygons_skip_the_gaps_between_given_labels():
    result = Segmentation(np.array([[7, 300, 7]], np.int32), 301)
    features = json.loads(render(result, "polygons.geojson"))["features"]
    found = [(each["id"], each["geometry"]["type"]) for each in features]
    assert found == [(7, "MultiPolygon"), (300, "Polygon")]
