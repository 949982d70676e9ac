"""The whole of `road` against OpenCV's L0 smoothing alone. `road_accuracy` has the scores."""

from dataclasses import replace

import cv2

from benchmarks import servers
from benchmarks.measure import Contender, ours, race, race_heading
from benchmarks.photos import Photo, Photos, read

_RIVAL_PHOTOS = 5  # OpenCV needs a second for each small photo, and over a minute at 12 MP.


def run(photos: Photos) -> None:
    race_heading("road, against L0 smoothing alone (lambda 0.02, kappa 2)")
    sizes = {}
    for name in "camvid", "kitti":
        paths = sorted(photos.data.glob(f"road/{name}/images/*"))
        chosen = paths[:: -(-len(paths) // min(photos.limit, _RIVAL_PHOTOS))]
        frames = [Photo(read(path), path) for path in chosen]
        sizes[f"{frames[0].rgb.size / 3e6:.2f}"] = frames
    sizes["2"] = photos.large(2)[:1]
    with servers.segmentd() as (port, _):
        client = servers.Client(port)
        modes = [
            ours(client, "road"),
            replace(ours(client, "road", mode="manual"), name="segmentd, manual"),
        ]
        rival = Contender("OpenCV", lambda rgb: cv2.ximgproc.l0Smooth(rgb, None, 0.02, 2))
        for size, frames in sizes.items():
            race(size, frames, [*modes, rival], lambda *_: {})
        race("12", photos.large(12), modes, lambda *_: {})
