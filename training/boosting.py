"""Boosted trees, fitted by LightGBM and stored as the service's own arrays."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import lightgbm
import numpy as np
from numpy.typing import NDArray

from segmentd.core.learned.trees import Trees

_DEFAULTS = {
    "objective": "cross_entropy",
    "learning_rate": 0.1,
    "max_depth": 6,
    "num_leaves": 48,
    "min_data_in_leaf": 100,
    "feature_fraction": 0.5,
    "max_bin": 63,
    "use_missing": False,
    "seed": 0,
    "deterministic": True,
    "force_col_wise": True,
    "verbose": -1,
}


def boost(
    samples: NDArray[Any], targets: NDArray[Any], weights: NDArray[Any] | None, rounds: int,
    **settings: Any,
) -> Trees:  # fmt: skip
    """Targets lie in [0, 1]. Settings are LightGBM's."""
    data = lightgbm.Dataset(np.asarray(samples, np.float32), targets, weight=weights)
    booster = lightgbm.train(_DEFAULTS | settings, data, rounds)
    return flatten([tree["tree_structure"] for tree in booster.dump_model()["tree_info"]])


def flatten(trees: list[dict[str, Any]]) -> Trees:
    """From nested nodes in LightGBM's form."""
    roots, depths, nodes = [], [], []
    for tree in trees:
        root, waiting = len(nodes), [(tree, 0)]
        for node, depth in waiting:  # It grows as it is read, so siblings lie side by side.
            if "leaf_value" in node:
                nodes.append((0, np.inf, len(nodes), node["leaf_value"]))
            else:
                nodes.append((node["split_feature"], node["threshold"], root + len(waiting), 0))
                waiting += [(node["left_child"], depth + 1), (node["right_child"], depth + 1)]
        roots.append(root)
        depths.append(waiting[-1][1])
    features, exact, lefts, values = np.array(nodes).T
    # Rounded down, so that every float32 sample falls on the side that it did in training.
    thresholds = exact.astype(np.float32)
    thresholds = np.where(thresholds > exact, np.nextafter(thresholds, -np.inf), thresholds)
    return Trees(
        np.array(roots, np.int32),
        np.array(depths, np.int32),
        features.astype(np.int32),
        thresholds,
        lefts.astype(np.int32),
        values.astype(np.float32),
    )


def averaged(ensembles: Sequence[Trees]) -> Trees:
    """One ensemble whose sum is the mean of theirs."""
    starts = np.cumsum([0, *(len(each.lefts) for each in ensembles[:-1])], dtype=np.int32)
    parts = [
        replace(e, roots=e.roots + start, lefts=e.lefts + start, values=e.values / len(ensembles))
        for e, start in zip(ensembles, starts, strict=True)
    ]
    return Trees(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))
