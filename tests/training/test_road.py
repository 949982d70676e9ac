import sys

import numpy as np
import pytest

from segmentd.core.errors import InputError
from segmentd.core.learned.files import load_model
from segmentd.core.road import auto
from tests.samples import run, saved
from tests.streets import iou, street
from training import road
from training.road_augment import vary
from training.road_frames import ROAD, Frame, read_sets


def write_set(folder, names):
    for seed, name in enumerate(names):
        rgb, mask = street((120, 200), centre=0.3 + 0.07 * seed, seed=seed)
        for kind, image in ("images", rgb), ("truth", mask.astype(np.uint8)):
            (folder / kind).mkdir(exist_ok=True)
            (folder / kind / f"{name}.png").write_bytes(saved(image))


def test_a_users_folder_gives_a_model_that_finds_such_roads(tmp_path, monkeypatch):
    write_set(tmp_path, "abcdef")
    out = tmp_path / "model"
    monkeypatch.setattr(sys, "argv", ["", f"--data={tmp_path}", f"--out={out}.npz", "--views=5"])
    # The network needs PyTorch and minutes, so the shipped one stands in beside the new trees.
    network = {k: v for k, v in load_model("road").items() if k.endswith(("_kernel", "_bias"))}
    monkeypatch.setattr(road, "fit_network", lambda *_: network)

    road.main()

    monkeypatch.setattr(auto, "load_model", lambda _: load_model(str(out)))
    rgb, mask = street((120, 200), centre=0.55, seed=9)
    assert iou(run(rgb, "road").labels == 1, mask) > 0.8


@pytest.mark.parametrize(
    ("names", "sizes"),
    [("a_1 a_2 a_3 b_1 b_2 c_1 c_2", [3, 2, 2]), ("a_1 a_2 a_3 a_4 a_5 a_6", [2, 2, 2])],
)
def test_drives_are_prefixes_or_else_blocks(tmp_path, names, sizes):
    write_set(tmp_path, names.split())
    (drives,) = read_sets(tmp_path).values()
    assert list(map(len, drives)) == sizes
    assert [frame.name for drive in drives for frame in drive] == names.split()


def test_a_missing_mask_is_named(tmp_path):
    write_set(tmp_path, "abcdef")
    (tmp_path / "truth/c.png").unlink()
    with pytest.raises(InputError, match=r"truth/c\.png, is missing"):
        read_sets(tmp_path)


def test_variants_are_seeded_and_their_truth_follows_the_picture():
    _, mask = street()
    frame = Frame(
        "a", np.where(mask[..., None], 150, 10).repeat(3, 2).astype("u1"), mask * np.uint8(ROAD)
    )
    scores = []
    for seed in range(9):
        one, other = (vary(frame, [frame], 0.1, np.random.default_rng(seed)) for _ in range(2))
        np.testing.assert_array_equal(one.rgb, other.rgb)
        scores.append(iou(one.rgb.mean(2) > 70, one.truth == ROAD))
    assert np.median(scores) > 0.97
