"""How symmetric regions guide a random walk: they spread its seeds, and change its weights."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from segmentd.core.arrays import Bytes2, Floats2, Floats3, Ints1, Labels, Mask
from segmentd.core.picture import Picture
from segmentd.core.pixels.planes import resized
from segmentd.core.symmetry.parts import LOOKS, NONE, Parts
from segmentd.core.walker.walk import UNMARKED, neighbors

_LEAST_STRENGTH = 0.1
_RIM = 2  # Seeds stay this many of the detector's pixels inside their region.
_SURE = 0.7  # The membership from which a pixel of the region becomes a seed.
_CLEAR = 0.15  # The chance of a boundary from which none does.
_SURROUND = 4  # In units of the distance at which a region's area has doubled.
_EM_ROUNDS = 3
_RAISE = 0.9
_BARRIER, _HIGHEST_BARRIER = 20, 12
_LEAST_WEIGHT = 1e-11  # Further down, the solver's sums would lose such edges to rounding.


def guide(picture: Picture, seeds: Labels, weights: Floats3) -> dict[str, Any]:
    """Changes `seeds` and `weights` in place, and returns counts of what it did."""
    parts = Parts(
        **picture.remembered("symmetry", lambda: Parts.of(picture, _LEAST_STRENGTH)._asdict())
    )
    marked, claims, contested = _claims(parts.regions, seeds)
    claimed = claims[parts.regions]
    kin = np.full(claimed.shape, UNMARKED, np.int32)
    membership, near = np.zeros((2, *claimed.shape), np.float32)
    for group in np.unique(claims[claims != UNMARKED]):
        around, chances = _fit_mixture(group, claimed, marked, parts.looks)
        kin[chances > membership] = group
        membership, near = np.maximum(membership, chances), np.maximum(near, around)
    before = np.count_nonzero(seeds != UNMARKED)
    if near.any():
        square = np.ones((2 * _RIM + 1,) * 2)
        inner = cv2.morphologyEx(claimed.astype(np.int16), cv2.MORPH_GRADIENT, square) == 0
        sure = inner & (kin == claimed) & (membership > _SURE) & (parts.boundaries < _CLEAR)
        spread = _nearest(np.where(sure, claimed, UNMARKED), seeds.shape)
        np.copyto(seeds, spread, where=seeds == UNMARKED)
        _reweigh(weights, kin, membership, parts.boundaries * near)
    return {
        "regions": len(claims) - 1,
        "spread_regions": int(np.count_nonzero(claims != UNMARKED)),
        "contested_regions": contested,
        "added_seeds": int(np.count_nonzero(seeds != UNMARKED) - before),
    }


def _claims(regions: Labels, seeds: Labels) -> tuple[Labels, Ints1, int]:
    """The seeds at the regions' size; the group that alone marks each region; how many two do.

    The groups end with an entry for the pixels in no region.
    """
    (rows, columns), (height, width) = regions.shape, seeds.shape
    y, x = np.nonzero(seeds != UNMARKED)
    groups, place = seeds[y, x], (y * rows // height, x * columns // width)
    marked = np.full(regions.shape, UNMARKED, np.int32)
    marked[place] = groups
    holds = np.zeros((regions.max() + 2, groups.max() + 1), np.bool_)
    holds[regions[place], groups] = True
    holds[NONE] = False
    claims = np.where(holds.sum(1) == 1, holds.argmax(1), UNMARKED).astype(np.int32)
    return marked, claims, int(np.count_nonzero(holds.sum(1) > 1))


def _fit_mixture(
    group: int, claimed: Labels, marked: Labels, looks: Bytes2
) -> tuple[Mask, Floats2]:
    """The surroundings of a group's regions, and there the chance of belonging to them.

    A pixel belongs with a prior chance that its distance sets, and then draws its look from the
    part's distribution or the backdrop's. EM fits those two.
    """
    own = claimed == group
    distances = cv2.distanceTransform((~own).view(np.uint8), cv2.DIST_L2, 5)
    doubling = np.quantile(distances, min(2 * own.mean(), 1)) + 1
    around = distances <= _SURROUND * doubling
    prior = np.where(
        own, 0.9, np.where(claimed == UNMARKED, 0.5 * np.exp(-distances / doubling), 0.05)
    )
    prior = np.where(marked == UNMARKED, prior, marked == group)[around]
    seen, belongs = looks[around].astype(np.intp), prior
    for _ in range(_EM_ROUNDS):
        part, backdrop = (np.bincount(seen, share, LOOKS) + 1 for share in (belongs, 1 - belongs))
        odds = prior * (part / part.sum() / backdrop * backdrop.sum())[seen]
        belongs = odds / (odds + 1 - prior)
    chances = np.zeros(own.shape, np.float32)
    chances[around] = belongs
    return around, chances


def _reweigh(weights: Floats3, kin: Labels, membership: Floats2, outlines: Floats2) -> None:
    """Colour counts for less between two members of a part, and outlines hinder the walk."""
    shape = weights.shape[1:]
    easing = resized(membership * (1 - outlines / (2 * _CLEAR)).clip(0) * _RAISE**0.5, shape)
    barrier = np.minimum(resized(outlines * _BARRIER, shape), _HIGHEST_BARRIER)
    groups = _nearest(kin, shape)
    for plane, *beyond in zip(weights, *map(neighbors, (easing, groups, barrier)), strict=True):
        np.log(plane, out=plane)
        plane *= 1 - easing * beyond[0] * (groups == beyond[1])
        plane -= np.maximum(barrier, beyond[2])
        np.maximum(np.exp(plane, out=plane), _LEAST_WEIGHT, out=plane)


def _nearest(groups: Labels, shape: tuple[int, ...]) -> NDArray[Any]:
    return cv2.resize(groups.astype(np.int16), shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
