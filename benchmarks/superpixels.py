"""`superpixels` by the protocol of Stutz et al. (2018), and `slic_kmeans` beside plain SLIC."""

from dataclasses import replace

import cv2
import numpy as np
from skimage.segmentation import slic

from benchmarks import servers
from benchmarks.measure import Contender, ours, race, race_heading, scores
from benchmarks.photos import Photo, Photos, read_labels
from segmentd.core.arrays import Labels
from segmentd.core.maps.boundaries import boundaries
from segmentd.core.metrics.overlap import Overlaps
from segmentd.core.reading.regions import number


def run(photos: Photos) -> None:
    with servers.segmentd() as (port, _):
        client = servers.Client(port)
        best = [
            ours(client, "superpixels"),
            replace(ours(client, "superpixels", compactness=0), name="compactness=0"),
            replace(ours(client, "slic"), name="segmentd's slic"),
            Contender("scikit-image's slic", lambda rgb: slic(rgb, 400)),
        ]
        race_heading("superpixels, 400 segments")
        race("0.15", photos.small(), best, stutz)
        for megapixels, count in (2, 4), (12, 1):
            race(str(megapixels), photos.large(megapixels)[:count], [best[0], *best[2:]], scores())

        split = ours(client, "slic_kmeans")
        as_many = Contender(
            "slic, as many pieces",
            lambda case: ours(client, "slic", n_segments=case[1]).call(case[0]),
            lambda photo: (photo.rgb, int(split.call(photo.rgb).max()) + 1),
        )
        race_heading("slic_kmeans, from 400 segments")
        contenders = [replace(best[2], name="slic"), replace(split, name="slic_kmeans"), as_many]
        for size, chosen in photos.at_each_size():
            race(size, chosen, contenders, scores("boundary_recall", "cue"))


def stutz(photo: Photo, found: Labels) -> dict[str, float]:
    """Against each photo's worst truth, with boundaries on both sides and a 3x3 window."""
    labels, ids, _ = number(found)
    drawn = boundaries(labels, both_sides=True)
    near = cv2.dilate(drawn.view(np.uint8), np.ones((3, 3), np.uint8))
    truths = [read_labels(path) for path in photo.truths]
    tables = (Overlaps.of(truth, truth.max() + 1, labels, len(ids)) for truth in truths)
    return {
        "segments": len(ids),
        "recall": min(near[boundaries(truth, both_sides=True)].mean() for truth in truths),
        "error": max(table.scores()["undersegmentation_error"] for table in tables),
        "boundary share": drawn.mean(),
    }
