"""Every method, option family, output, view and score through HTTP, on untuned images."""

import json
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import psutil

from benchmarks import servers
from benchmarks.measure import heading, peak, reset_peak, row
from benchmarks.photos import Photos
from benchmarks.servers import Client, form
from benchmarks.untuned import KINDS, SIZES, Sample
from segmentd.core.analysis import VIEWS
from segmentd.core.outputs.catalogue import OUTPUTS
from segmentd.core.registry import METHODS

_REPEAT_BELOW_SECONDS = 0.1
_OPTIONS = """
    slic scale=0.25
    slic smoothing=gaussian
    slic smoothing=gaussian smoothing_radius=50
    slic smoothing=median
    slic smoothing=median smoothing_radius=10
    slic smoothing=l0
    slic n_segments=50000
    slic compactness=0
    slic opening=3 closing=3
    kmeans opening=3 closing=3
    kmeans opening=25
    kmeans min_region=100
    kmeans connected=true output=labels.npy
    kmeans k=256
    kmeans k=auto k_criterion=silhouette
    kmeans color_space=lab
    kmeans color_space=luv
    kmeans color_space=hsv
    kmeans features=color_position
    kmeans features=color_position_gradient_texture
    hierarchical k=auto linkage=average
    hierarchical neighbors_only=false
    hierarchical n_segments=20000 features=color_texture
    mean_shift features=color
    mean_shift bandwidth=4 spatial_bandwidth=10 output=labels.npy
    slic_kmeans n_segments=20000 output=labels.npy
    superpixels n_segments=10000
    ncut partition=k_way
    ncut n_segments=5000 k=32
    min_cut n_segments=5000 k=32
    regions k=500
    regions max_side=1500
    felzenszwalb coarseness=10
    watershed compactness=10
    road mode=manual
    random_walker symmetry=false
    random_walker marks=points
    graph_cut marks=box
    cutout marks=box
    cutout marks=points
"""


@dataclass(frozen=True)
class Case:
    title: str
    route: str
    fields: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, line: str) -> "Case":
        name, *settings = line.split()
        fields = dict(setting.split("=") for setting in settings)
        output = fields.pop("output", "labels.png")
        query = "&segments=0" * (OUTPUTS[output].option == "segments")
        if METHODS[name].prompting in ("labels", "object"):
            fields.setdefault("marks", "seeds")
        return cls(line.strip(), f"segment/{name}?output={output}{query}", fields)

    def body(self, sample: Sample) -> bytes:
        """`marks`, `truth` and `labels` stand for files and places that suit the sample."""
        (width, height), fields = sample.size, dict[str, Any](self.fields)
        match fields.pop("marks", None):
            case "seeds":
                fields["seeds"] = sample.seeds
            case "box":
                fields["box"] = [width // 8, height // 8, 3 * width // 8, height // 2]
            case "points":
                places = enumerate((0.05, 0.3, 0.5, 0.7, 0.9))
                points = [{"x": at * width, "y": at * height, "label": n} for n, at in places]
                fields["points"] = json.dumps(points)
        fields |= {name: sample.truth for name in ("truth", "labels") if name in fields}
        return form(**fields, image=sample.file)


@dataclass(frozen=True)
class Reading:
    seconds: float
    peak_bytes: int  # Of the busiest process, all that it holds.
    refusal: str | None


def families() -> Iterator[tuple[str, list[Case]]]:
    yield "Methods, with defaults", [Case.of(name) for name in METHODS]
    yield "Options", [Case.of(line) for line in _OPTIONS.strip().splitlines()]
    # slic makes few, smooth segments; k-means on noise, the most pieces that there can be.
    outputs = [name for name in OUTPUTS if name not in ("labels.png", "probability.png")]
    lines = [f"{method} output={name}" for name in outputs for method in ("slic", "kmeans")]
    yield "Outputs", [Case.of(line) for line in [*lines, "regions output=probability.png"]]
    scores = [Case.of("slic truth=file"), Case.of("kmeans truth=file")]
    scores.append(Case("evaluate", "evaluate", {"labels": "file", "truth": "file"}))
    yield "Views and scores", [*(Case(name, f"analyze/{name}") for name in VIEWS), *scores]


def measure(client: Client, server: int, case: Case, sample: Sample) -> Reading:
    body, times = case.body(sample), list[float]()
    processes = [child.pid for child in psutil.Process(server).children(recursive=True)]
    for process in processes:
        reset_peak(process)
    while len(times) < 3 and sum(times) < _REPEAT_BELOW_SECONDS:
        start = time.perf_counter()
        response, reply = client.attempt("POST", f"/v1/{case.route}", body)
        times.append(time.perf_counter() - start)
        if job := response.getheader("location"):  # Or the store would fill up.
            client.attempt("DELETE", job, None)
    return Reading(
        sorted(times)[len(times) // 2],
        max(peak(process) for process in processes if psutil.pid_exists(process)),
        None if response.status == 200 else json.loads(reply)["detail"],
    )


def run(photos: Photos) -> None:
    sources = [photo.rgb for photo in photos.large(12)]
    samples = [[Sample(kind, size, sources) for kind in KINDS] for size in SIZES]
    with servers.segmentd(wait_seconds=130) as (port, pid):
        client = Client(port)
        for title, cases in families():
            heading(title, "Request", *(f"{size} MP" for size in SIZES), "Slowest", "Peak, GB")
            for case in cases:
                for _ in range(2):  # Each worker loads models and libraries on first use.
                    measure(client, pid, case, samples[0][0])
                table = [[measure(client, pid, case, each) for each in kinds] for kinds in samples]
                slowest = max(zip(table[-1], KINDS, strict=True), key=lambda x: x[0].seconds)[1]
                memory = max(reading.peak_bytes for reading in table[-1]) / 1e9
                row(f"`{case.title}`", *map(_cell, table), slowest, f"{memory:.1f}")


def _cell(readings: list[Reading]) -> str:
    """Milliseconds for the photo, and for the slowest kind. A star marks a refusal among them."""
    refused = "*" * any(reading.refusal for reading in readings)
    return (
        f"{readings[0].seconds * 1e3:.0f} / {max(r.seconds for r in readings) * 1e3:.0f}{refused}"
    )
