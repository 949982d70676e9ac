"""k-means with k=8. The rivals' clocks start with their float table ready; ours builds its own."""

from functools import partial

import cv2
import faiss
import numpy as np
from numpy.typing import NDArray
from sklearn.cluster import KMeans

from benchmarks import servers
from benchmarks.measure import Contender, ours, race, race_heading
from benchmarks.photos import Photo, Photos

K = 8
Table = NDArray[np.float32]


def table(photo: Photo, features: str) -> Table:
    points = photo.rgb.reshape(-1, 3).astype(np.float32)
    if features == "color":
        return points
    points = np.column_stack([points, *np.indices(photo.rgb.shape[:2], np.float32).reshape(2, -1)])
    return ((points - points.mean(0, np.float64)) / points.std(0, np.float64)).astype(np.float32)


def by_faiss(points: Table) -> NDArray[np.int64]:
    model = faiss.Kmeans(points.shape[1], K)
    model.train(points)
    return model.index.search(points, 1)[1]


def by_scikit_learn(points: Table) -> NDArray[np.int32]:
    return KMeans(K, n_init=1, random_state=0).fit(points).labels_


def by_opencv(points: Table) -> NDArray[np.int32]:
    stop = cv2.TERM_CRITERIA_EPS + cv2.TERM_CRITERIA_MAX_ITER, 100, 0.01 * float(points[::97].std())
    return cv2.kmeans(points, K, None, stop, 1, cv2.KMEANS_PP_CENTERS)[1]


def sse(points: Table, labels: NDArray[np.integer]) -> float:
    sizes = np.maximum(np.bincount(labels.ravel()), 1)
    columns = (column.astype(np.float64) for column in points.T)
    return sum(c @ c - (np.bincount(labels.ravel(), c) ** 2 / sizes).sum() for c in columns)


def run(photos: Photos) -> None:
    with servers.segmentd() as (port, _):
        for features in "color", "color_position":
            race_heading(f"kmeans, k={K}, {features}")
            for size, chosen in photos.at_each_size():
                _race(servers.Client(port), size, chosen, features)


def _race(client: servers.Client, size: str, photos: list[Photo], features: str) -> None:
    prepare = partial(table, features=features)
    reference = {p.path: sse(prepare(p), by_scikit_learn(prepare(p))) for p in photos}
    rivals = {"faiss": by_faiss, "scikit-learn": by_scikit_learn, "OpenCV": by_opencv}
    contenders = [Contender(name, call, prepare) for name, call in rivals.items()]
    race(
        size,
        photos,
        [ours(client, "kmeans", k=K, features=features), *contenders],
        lambda photo, labels: {"SSE": sse(prepare(photo), labels) / reference[photo.path]},
    )
