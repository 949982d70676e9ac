import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from segmentd.core.marks import Marks
from segmentd.core.requests import Point
from tests.samples import label_maps

STROKES = label_maps().filter(lambda labels: labels.max() >= 2)


def drawn(marks, shape):
    return np.append(marks.ids, 0)[marks.as_map(shape)]


@given(STROKES)
def test_marks_give_their_strokes_back_with_points_on_top(strokes):
    marks = Marks.of(strokes, [Point(x=0.7, y=0.2, label=9)], None, "labels")
    strokes[0, 0] = 9
    np.testing.assert_array_equal(drawn(marks, strokes.shape), strokes)


@given(STROKES, st.integers(0, 5), st.integers(0, 5))
def test_cropping_matches_slicing(strokes, x, y):
    part = strokes[y : y + 6, x : x + 7]
    window = x, y, x + part.shape[1], y + part.shape[0]
    marks = Marks.of(strokes, [], None, "labels").cropped(window)
    np.testing.assert_array_equal(drawn(marks, part.shape), part)


@given(STROKES, st.floats(0.1, 1))
def test_each_marked_pixel_marks_the_reduced_one_that_holds_its_centre(strokes, scale):
    shape = np.ceil(np.multiply(strokes.shape, scale)).astype(int)
    expected = np.zeros(shape, bool)
    expected[*((np.argwhere(strokes) + 0.5) * shape // strokes.shape).astype(int).T] = True
    marks = Marks.of(strokes, [], None, "labels").resized(strokes.shape, tuple(shape))
    np.testing.assert_array_equal(drawn(marks, tuple(shape)) > 0, expected)


def test_a_filled_layer_takes_room_by_its_outline_alone():
    strokes = np.ones((500, 4000), np.int32)
    strokes[:, 1000:2000] = 2
    assert len(Marks.of(strokes, [], None, "labels").groups) == 1500
