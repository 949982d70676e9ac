from itertools import pairwise

import cv2
import numpy as np
import pytest

from segmentd.core.maps.boundaries import boundaries
from segmentd.core.methods.regions import USUAL_LEVEL
from segmentd.core.reading.photo import read_picture
from tests.samples import (
    CAT,
    NO_LIMIT,
    PHOTOS,
    count_pieces,
    halves,
    noise,
    opened,
    planted,
    post,
    refusal,
    run,
    same_partition,
    saved,
)


def test_more_detail_only_divides_regions():
    maps = [run(CAT, "regions", detail=detail).labels for detail in (0, 0.3, 0.6, 0.9)]

    assert maps[0].max() == 0 < maps[2].max() < maps[3].max()
    for coarse, fine in pairwise(maps):
        assert not (boundaries(coarse) & ~boundaries(fine)).any()


@pytest.mark.parametrize("k", [1, 2, 17, 500])
def test_k_connected_regions(k):
    result = run(CAT, "regions", k=k)
    assert count_pieces(result.labels) == result.count == k


@pytest.mark.parametrize("k", ["auto", 5])
@pytest.mark.parametrize("width", [64, 900])
def test_flat_areas_are_never_divided(k, width):
    image = halves(1000, 50_000, width, dtype=np.uint16)

    result = run(read_picture(saved(image), NO_LIMIT), "regions", k=k)

    assert same_partition(result.labels, image)
    assert len(result.warnings) == (k == 5)
    assert run(np.full_like(CAT, 77), "regions", k=k).count == 1


@pytest.mark.parametrize("k", [2, 4, 7])
def test_noisy_stripes(k):
    rgb, truth = planted(k, side=300)
    assert same_partition(run(rgb, "regions").labels, truth)


def test_texture_alone_makes_a_region():
    disc = np.hypot(*(np.indices((300, 400)) - 150)) < 90
    grain = cv2.resize(noise(150, 200, levels=140), None, fx=2, fy=2) + 58
    labels = run(np.where(disc, grain, 128)[..., None].repeat(3, 2), "regions", k=2).labels
    assert np.mean((labels == labels[150, 150]) == disc) > 0.97


def test_the_soft_map_holds_the_boundaries_of_every_level(client):
    job = post(client, "regions", saved(PHOTOS["coffee"][::2, ::2]), "job.json").json()
    labels, soft = (
        opened(client.get(job["outputs"][n]).content) for n in ("labels.png", "probability.png")
    )

    drawn = boundaries(labels, both_sides=True)
    assert soft[~drawn].max() <= round(255 * USUAL_LEVEL) <= soft[drawn].min()
    assert "boundaries" in refusal(client.get(job["outputs"]["probability.png"] + "?label=1"), 422)
