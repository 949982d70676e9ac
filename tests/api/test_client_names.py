from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from segmentd.api.client.companions import find_companions
from segmentd.api.client.inputs import result_names
from segmentd.api.suffixes import MAP_SUFFIXES

ROOTS = st.sampled_from(["x", "y", "X", "p/x", "q/x", ".."])
PLACES = st.builds(
    "{}{}{}".format,
    st.sampled_from(["", "x/", "y/"]),
    st.sampled_from(["a", "A", "a.png", "b"]),
    st.sampled_from([".png", ".PNG", ".jpg"]),
)


@given(st.lists(st.tuples(ROOTS, PLACES), max_size=25))
def test_result_names_differ_and_stay_inside_the_folder(images):
    places = {Path(root, place): Path(place) for root, place in images}

    names = result_names(places).values()

    assert len({str(name).casefold() for name in names}) == len(places)
    assert not any(name.is_absolute() or ".." in name.parts for name in names)


def test_a_truth_is_never_guessed_between_two_images(tmp_path):
    for name in "a.png", "b.png", "y/a.png":
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    names = {tmp_path / f"in/{name}.jpg": Path(name) for name in ("x/a", "y/a", "x/b")}

    found = find_companions(names, tmp_path, MAP_SUFFIXES)

    assert list(found.values()) == [[], [tmp_path / "y/a.png"], [tmp_path / "b.png"]]
