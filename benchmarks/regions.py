"""`regions` and the graph cuts. The rivals need a minute for a large photo, so they get one."""

from dataclasses import replace

from skimage import graph
from skimage.segmentation import felzenszwalb, slic

from benchmarks import servers
from benchmarks.measure import Contender, ours, race, race_heading, scores
from benchmarks.photos import Photos
from segmentd.core.arrays import Labels, Rgb


def run(photos: Photos) -> None:
    quality, small = scores("covering", "pri", "vi"), photos.small()
    large = {str(megapixels): photos.large(megapixels)[:1] for megapixels in (2, 12)}
    with servers.segmentd() as (port, _):
        client = servers.Client(port)
        race_heading("regions")
        rival = Contender(
            "scikit-image's felzenszwalb", lambda rgb: felzenszwalb(rgb, 600, 0.8, 800)
        )
        for size, chosen in {"0.15": small, **large}.items():
            race(size, chosen, [ours(client, "regions"), rival], quality)
        race_heading("ncut")
        k_way = replace(ours(client, "ncut", partition="k_way"), name="partition=k_way")
        contenders = [ours(client, "ncut"), k_way, Contender("scikit-image", _normalized_cut)]
        for size, chosen in {"0.15": small[:30], "2": large["2"]}.items():
            race(size, chosen, contenders, quality)


def _normalized_cut(rgb: Rgb) -> Labels:
    """As in scikit-image's own example."""
    pieces = slic(rgb, 400, compactness=30)
    return graph.cut_normalized(pieces, graph.rag_mean_color(rgb, pieces, mode="similarity"), rng=0)
