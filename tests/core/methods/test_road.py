import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError
from scipy import ndimage, sparse

from segmentd.core.learned.files import MODELS
from segmentd.core.maps.region_graph import RegionGraph
from segmentd.core.picture import Picture
from segmentd.core.registry import Config
from segmentd.core.road.auto import NOT_A_ROAD
from segmentd.core.road.cues import shorten
from segmentd.core.road.rays import trace_edge
from tests.samples import PHOTOS, label_maps, noise, opened, run
from tests.streets import iou, street

STREET, ROAD = street()
PLAIN = {"mode": "manual", "smoothing": "none", "opening": 0, "closing": 0}


@pytest.mark.parametrize(
    "scene",
    [
        {},
        *({"extra": extra} for extra in ("marks", "shade", "puddle", "bonnet", "car")),
        *({"centre": centre} for centre in (0.2, 0.8)),
        *({"horizon": horizon} for horizon in (0.25, 0.65)),
        *({"shape": shape} for shape in ((200, 760), (500, 300), (90, 120), (1200, 1600))),
        {"surface": (170, 130, 90)},
    ],
    ids=str,
)
def test_auto_finds_a_drawn_road(scene):
    rgb, road = street(**scene)

    result = run(rgb, "road")

    assert iou(result.labels == 1, road) > 0.88
    assert result.warnings == []
    assert 0.5 < result.details["confidence"] <= 1


@pytest.mark.parametrize("extra", ["bonnet", "car"])
def test_what_hides_the_road_is_left_out(extra):
    rgb, road = street(extra=extra)
    assert run(rgb, "road").labels[ROAD & ~road].mean() < 0.15


@pytest.mark.parametrize("extra", ["marks", "shade", "puddle"])
def test_what_lies_on_the_road_is_road(extra):
    rgb, road = street(extra=extra)
    assert run(rgb, "road").labels[road & (rgb != STREET).any(2)].mean() > 0.9


@pytest.mark.parametrize(("gain", "haze"), [(0.25, 0), (0.5, 100)])
def test_exposure_and_haze_hardly_matter(gain, haze):
    dimmed = (STREET * gain + haze).astype(np.uint8)
    assert iou(run(dimmed, "road").labels == 1, run(STREET, "road").labels == 1) > 0.95


def test_the_vanishing_point_is_where_the_edges_meet():
    found = run(street(centre=0.7, horizon=0.35)[0], "road").details["vanishing_point"]
    np.testing.assert_allclose(found, (0.5, 0.35), atol=0.04)


@pytest.mark.parametrize(
    "rgb",
    [PHOTOS["chelsea"], PHOTOS["astronaut"], PHOTOS["coffee"], noise(200, 300, 3), STREET * 0],
    ids=["cat", "astronaut", "coffee", "noise", "black"],
)
def test_other_photos_get_a_warning(rgb):
    result = run(rgb, "road")
    assert result.warnings == [NOT_A_ROAD]
    assert result.details["confidence"] < 0.4


@pytest.mark.parametrize("mode", ["auto", "manual"])
def test_the_reported_choices_give_the_same_road(mode):
    first = run(STREET, "road", mode=mode)
    config = Config.parse({"method": "road", "mode": mode}).dump() | first.chosen
    assert isinstance(config["k"], int)
    assert config["color_space"]

    again = run(STREET, **config)

    np.testing.assert_array_equal(again.labels, first.labels)
    assert again.warnings == []


def test_auto_keeps_a_given_space_and_k():
    result = run(STREET, "road", color_space="luv", k=5)
    assert result.chosen == {"color_space": "luv", "k": 5}
    assert result.chosen.items() < result.details["clustering"].items()


def test_the_mask_is_the_likelier_side_of_the_probability():
    result = run(STREET, "road")
    np.testing.assert_array_equal(result.soft.argmax(0), result.labels)
    np.testing.assert_array_equal(result.soft.sum(0), 255)


def test_a_transparent_margin_changes_nothing():
    margin = (20, 70), (100, 0)
    alpha = np.pad(np.full(ROAD.shape, 255, np.uint8), margin)
    labels = run(Picture(np.pad(STREET, (*margin, (0, 0))), alpha), "road").labels
    np.testing.assert_array_equal(labels[20:-70, 100:], run(STREET, "road").labels)


def test_the_model_is_small():
    assert (MODELS / "road.npz").stat().st_size < 1.5e6


def blocks():
    """Sky over grass, a road that is three quarters sun and one quarter shade, and a grey roof."""
    rgb = np.full((100, 200, 3), (60, 140, 60), np.uint8)
    rgb[:50] = 150, 200, 250
    rgb[50:, 50:125] = rgb[10:20, 10:40] = 130
    rgb[50:, 125:150] = 40
    return rgb


@pytest.mark.parametrize("color_space", ["rgb", "lab", "luv", "hsv", "ycbcr"])
@pytest.mark.parametrize(("min_share", "right"), [(0.2, 150), (0.25, 125)])
def test_manual_takes_each_cluster_whose_share_exceeds_the_least(color_space, min_share, right):
    result = run(blocks(), "road", **PLAIN, k=4, color_space=color_space, min_share=min_share)

    expected = np.zeros((100, 200), int)
    expected[50:, 50:right] = 1
    np.testing.assert_array_equal(result.labels, expected)
    found = sorted((each["share"], each["road"]) for each in result.details["clusters"])
    assert found == [(0, False), (0, False), (0.25, right == 150), (0.75, True)]


def test_manual_follows_the_rectangle():
    labels = run(blocks(), "road", **PLAIN, k=4, roi="0,0.6,0.2,1").labels
    assert labels[50:, :50].all()
    assert labels.sum() == 50 * 50


def test_manual_keeps_what_is_apart_only_if_asked():
    assert run(blocks(), "road", **PLAIN, k=4, keep_connected=False).labels[10:20, 10:40].all()


@pytest.mark.parametrize("opening", [0, 1])
def test_a_bridge_that_the_opening_removes_connects_nothing(opening):
    rgb = blocks()
    rgb[15, 40:61] = rgb[15:50, 60] = 130
    labels = run(rgb, "road", **PLAIN | {"opening": opening}, k=4).labels
    assert labels[12, 20] == (not opening)


def test_manual_opens_and_closes_as_scipy_does():
    rgb = np.where(noise(100, 200, 1, levels=12) == 0, blocks()[::-1], blocks())
    settings = PLAIN | {"k": 4, "keep_connected": False}
    raw = run(rgb, "road", **settings).labels

    cleaned = run(rgb, "road", **settings | {"opening": 1, "closing": 2}).labels

    expected = ndimage.grey_closing(ndimage.grey_opening(raw, 3, mode="nearest"), 5, mode="nearest")
    np.testing.assert_array_equal(cleaned, expected)


def test_manual_defaults_find_a_drawn_road():
    assert iou(run(STREET, "road", mode="manual").labels == 1, ROAD) > 0.95


def test_manual_says_why_nothing_is_road():
    result = run(blocks(), "road", **PLAIN, k=4, min_share=0.9)
    assert not result.labels.any()
    assert "The largest share is 0.750" in result.warnings[0]


@pytest.mark.parametrize("shape", [(1, 1), (1, 50), (50, 1), (3, 3), (2, 4000)])
@pytest.mark.parametrize("transparent", [False, True])
def test_manual_takes_any_shape(shape, transparent):
    alpha = (np.arange(np.prod(shape)).reshape(shape) < 2) * np.uint8(255) if transparent else None
    picture = Picture(np.full((*shape, 3), 90, np.uint8), alpha)

    result = run(picture, "road", mode="manual", roi=[0, 0, 1, 1], opening=0)

    np.testing.assert_array_equal(picture.visible(result.labels), 1)


@pytest.mark.parametrize(
    "roi", ["0.1,0.2", "a,b,c,d", [100, 200, 300, 250], [0.5, 0.5, 0.5, 0.9], "0,0,1,nan", 3, {}]
)
def test_a_bad_rectangle_is_refused(roi):
    with pytest.raises(ValidationError, match=r"roi\n.*it must be"):
        run(STREET, "road", mode="manual", roi=roi)


def test_a_manual_parameter_is_not_ignored_silently():
    assert run(STREET, "road", min_share=0.3).warnings == [
        "min_share: it has no effect without mode=manual."
    ]


@given(label_maps(most=12), st.integers(0, 99))
def test_shortest_paths_match_scipy(labels, seed):
    count = int(labels.max()) + 1
    edges = RegionGraph.of(labels, count).edges
    costs = np.random.default_rng(seed).uniform(0.1, 5, (len(edges), 2)).astype(np.float32)
    distances = np.full((count, 2), np.inf, np.float32)
    distances[seed % count] = 0

    shorten(edges, costs, distances)

    for found, lengths in zip(distances.T, costs.T, strict=True):
        graph = sparse.csr_array((lengths, edges.T), shape=(count, count))
        expected = sparse.csgraph.dijkstra(graph, directed=False, indices=seed % count)
        np.testing.assert_allclose(found, expected, rtol=1e-5)


def test_an_edge_is_traced_through_a_gap_and_past_a_stray_mark():
    chances = np.full((8, 60), 0.002)
    chances[np.arange(8), 30 + np.arange(8)] = 0.7
    chances[4, 34], chances[2, 10] = 0.002, 0.8

    edge = trace_edge(chances, np.ones(chances.shape, bool))

    np.testing.assert_allclose(edge.sum(1), 1)
    np.testing.assert_allclose(edge.argmax(1), 30 + np.arange(8), atol=1)


@pytest.mark.parametrize("name", ["camvid", "kitti"])
def test_the_shipped_model_fits_the_frames_that_it_saw(data, name):
    scores = []
    for path in sorted(data.glob(f"road/{name}/images/*"))[::5]:
        truth = opened((path.parents[1] / f"truth/{path.stem}.png").read_bytes())
        road = run(opened(path.read_bytes()), "road").labels == 1
        scores.append(iou(road & (truth != 128), truth == 255))
    assert np.mean(scores) > 0.85
