import numpy as np
import pytest

from segmentd.core.maps.tables import count_each, look_up


@pytest.mark.parametrize("length", [0, 1, 15, 16, 1000, 100_003])
@pytest.mark.parametrize(("count", "run"), [(1, 1), (5, 1), (5, 40), (70_000, 3)])
def test_tables_match_numpy(length, count, run):
    rng = np.random.default_rng(0)
    labels = rng.integers(count, size=length, dtype=np.int32).repeat(run)[:length]
    table = rng.integers(-9, 2**31, size=count)

    np.testing.assert_array_equal(count_each(labels, count), np.bincount(labels, minlength=count))
    np.testing.assert_array_equal(look_up(table, labels), table[labels])


def test_labels_beyond_the_table_read_no_other_memory():
    assert look_up(np.array([7, 8]), np.array([-1, 0, 2**30], np.int32)).tolist() == [8, 7, 8]
