"""SLIC with 400 segments asked for, colour conversion and connectivity included."""

from dataclasses import replace

from fast_slic.avx2 import SlicAvx2
from skimage.segmentation import slic

from benchmarks import servers
from benchmarks.measure import Contender, ours, race, race_heading, scores
from benchmarks.photos import Photos


def run(photos: Photos) -> None:
    race_heading("slic, 400 segments, compactness 10")
    with servers.segmentd() as (port, _):
        client = servers.Client(port)
        contenders = [
            ours(client, "slic", n_segments=400),
            # The rivals return fewer than they are asked for, and more segments flatter any score.
            replace(ours(client, "slic", n_segments=375), name="segmentd, 375"),
            Contender("fast-slic AVX2", lambda rgb: SlicAvx2(400, compactness=10).iterate(rgb)),
            Contender("scikit-image", lambda rgb: slic(rgb, 400)),
        ]
        for size, chosen in photos.at_each_size():
            race(size, chosen, contenders, scores("boundary_recall", "cue"))
