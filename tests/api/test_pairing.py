import pytest
from hypothesis import given
from hypothesis import strategies as st

from segmentd.api.batches.files import Entry
from segmentd.api.batches.pairing import pair
from segmentd.core.errors import InputError


def paired(images, truths):
    kinds = {"image": images, "truth": truths}
    items = pair([Entry(role, name, 0, bytes) for role, names in kinds.items() for name in names])
    return {item.image.name: sorted(truth.name for truth in item.truths) for item in items}


@given(
    st.dictionaries(
        st.tuples(st.sampled_from(["a", "b", "a/b"]), st.text("xé猫1", min_size=1, max_size=3)),
        st.integers(1, 3),
        min_size=1,
    ),
    st.randoms(),
)
def test_every_truth_finds_the_image_it_was_named_after(counts, random):
    expected = {
        f"set/{folder}/images/{stem}.JPG": [
            f"set/{folder}/truth/{stem.upper()}_{index}.png" for index in range(count)
        ]
        for (folder, stem), count in counts.items()
    }
    truths = [name for names in expected.values() for name in names]
    random.shuffle(truths)
    assert paired(expected, truths) == expected


def test_the_longest_stem_wins_and_a_mere_prefix_is_no_match():
    assert paired(["a.jpg", "a_1.jpg"], ["a_2.png", "a_1.png", "a_1.mask.png"]) == {
        "a.jpg": ["a_2.png"],
        "a_1.jpg": ["a_1.mask.png", "a_1.png"],
    }
    with pytest.raises(InputError, match=r"no image has the stem of '10\.png'"):
        paired(["1.jpg"], ["1.png", "10.png"])
