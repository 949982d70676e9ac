from dataclasses import replace

import numpy as np

from segmentd.core.picture import Picture
from segmentd.core.symmetry.guidance import guide
from segmentd.core.walker.walk import UNMARKED, color_weights
from tests.samples import noise, run
from tests.shapes import bar
from training.objects import iou
from training.walker import Kept

RGB, INSIDE, _ = bar(grain=40)


def guided(*points):
    seeds, weights = np.full(INSIDE.shape, UNMARKED, np.int32), color_weights(RGB, 22, 1e-6)
    for x, y, group in points:
        seeds[y, x] = group
    before = weights.copy()
    return guide(Picture(RGB), seeds, weights), seeds, weights / before


def test_a_mark_spreads_along_its_region_and_raises_the_weights_there():
    report, seeds, gains = guided((130, 160, 1), (10, 10, 0))

    assert (seeds[160, 130:350] == 1).mean() > 0.9
    assert not (seeds == 1)[~INSIDE].any()
    assert report["added_seeds"] == (seeds != UNMARKED).sum() - 2
    assert np.median(gains[:, 155:165, 130:350]) > 3
    np.testing.assert_allclose(gains[:, -20:], 1, rtol=1e-4)


def test_a_region_with_two_labels_spreads_neither():
    report, seeds, gains = guided((130, 160, 1), (350, 160, 0))

    assert (report["contested_regions"], report["added_seeds"]) == (1, 0)
    assert (seeds != UNMARKED).sum() == 2
    assert (gains == 1).all()


def test_one_click_takes_a_faint_grainy_bar_that_the_plain_walk_loses():
    seeds, faint = np.zeros(INSIDE.shape, np.int32), bar()[0] // 2 + noise(*RGB.shape, levels=40)
    seeds[160, 130], seeds[[110, 210], 100:400] = 1, 2
    found, plain = (run(faint, "random_walker", seeds, symmetry=s).labels for s in (True, False))

    assert iou(found == 1, INSIDE) > 0.9 > 0.5 > iou(plain == 1, INSIDE)


def test_what_is_remembered_does_not_depend_on_the_marks():
    fresh = Picture(RGB)
    kept = replace(fresh, memory=Kept())
    run(kept, "random_walker", points=[(130, 160, 1), (350, 160, 0)])

    results = [run(p, "random_walker", points=[(130, 160, 1), (9, 9, 0)]) for p in (kept, fresh)]

    assert len(kept.memory.kept) == 1
    np.testing.assert_array_equal(results[0].soft, results[1].soft)
