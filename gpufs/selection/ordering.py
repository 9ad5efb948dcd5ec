"""The order of features: by score, then by a finer key, both in float32, then by position."""

from typing import NamedTuple

import numpy as np

from gpufs.backend import Array, Device, Scratch
from gpufs.backend.kernels import at, routine, share, single_bits_of, team_kernel
from gpufs.selection.highest import keep_highest

MOST_COUNTED = 256  # places that are ranked by counting; for more, a sort is quicker
HIGHEST_KEY = (2**31 - 1) << 32  # above that of an infinite score


class Best(NamedTuple):
    """Each resample's best features. Both are (n_resamples, depth) int64."""

    features: Array  # best first if the depth is at most `MOST_COUNTED`, else rising
    keys: Array


class Workspace(NamedTuple):
    keys: Array  # (n_features,) int64
    places: Array  # (n_features,) int32
    maxima: Array  # (groups of features,) int64


def order_keys(device: Device, scores: Array, finer: Array) -> Array:
    """One int64 for each feature of each resample, higher for the better feature."""
    keys = device.empty(scores.shape, "int64")
    n_chunks = -(-scores.shape[1] // device.span)
    device.launch(_pack, scores.shape[0] * n_chunks, scores, finer, device.span, keys)
    return keys


def best_first(device: Device, scores: Array, finer: Array, depth: int | None = None) -> Array:
    """(n_resamples, depth) int64: the best `depth` features in order, or all of them."""
    n_resamples, n_features = scores.shape
    depth = n_features if depth is None else min(depth, n_features)
    if _is_most(depth, n_features):
        return _descending(device, order_keys(device, scores, finer), depth)
    best, work = _room(device, scores.shape, depth)
    device.launch(_best, n_resamples, scores, finer, best, work)
    return _in_order(device, best)


def best_keys(device: Device, keys: Array, depth: int) -> Array:
    """As `best_first`, from `order_keys`. `depth` is at most the number of features."""
    if _is_most(depth, keys.shape[1]):
        return _descending(device, keys, depth)
    best, work = _room(device, keys.shape, depth)
    device.launch(_best_keys, keys.shape[0], keys, best, work)
    return _in_order(device, best)


def places(device: Device, order: Array) -> Array:
    """Each feature's place, from 0, in a full order."""
    return device.xp.argsort(order, axis=1, stable=False)


def _is_most(depth: int, n_features: int) -> bool:
    """Whether it is quicker to sort all the features than to pick these first."""
    return depth > max(MOST_COUNTED, n_features // 3)


def _room(device: Device, shape: tuple[int, int], depth: int) -> tuple[Best, Workspace]:
    n_resamples, n_features = shape
    best = Best._make(device.empty((n_resamples, depth), "int64") for _ in Best._fields)
    n_groups = min(n_features, 64 * (depth // 32 + 1))
    keys, maxima = Scratch((n_features,), "int64"), Scratch((n_groups,), "int64")
    return best, Workspace(keys, Scratch((n_features,), "int32"), maxima)


def _in_order(device: Device, best: Best) -> Array:
    depth = best.features.shape[1]
    if depth <= MOST_COUNTED:
        return best.features
    return device.xp.take_along_axis(best.features, _descending(device, best.keys, depth), axis=1)


def _descending(device: Device, keys: Array, depth: int) -> Array:
    """A stable argsort, as two plain sorts that carry positions in the low half: much quicker."""
    xp, low = device.xp, 2**32 - 1
    position, keys = device.put(np.arange(keys.shape[1]), "int64"), 2**31 - keys
    by_finer = xp.sort(((keys & low) - 2**31) << 32 | position, axis=1, stable=False) & low
    keys = xp.take_along_axis(keys, by_finer, axis=1) & ~low | position
    by_score = xp.sort(keys, axis=1, stable=False)[:, :depth] & low
    return xp.take_along_axis(by_finer, by_score, axis=1)


@routine
def sortable(value: float) -> np.int64:
    """A 32-bit integer that sorts as the value does once rounded to float32, with -0 as 0."""
    bits = single_bits_of(value)
    return bits if bits >= 0 else -(bits & 0x7FFFFFFF)


@team_kernel
def _pack(task: int, slot: int, scores: Array, finer: Array, span: int, keys: Array) -> None:
    n_chunks = (keys.shape[1] + span - 1) // span
    b, lo = task // n_chunks, task % n_chunks * span
    _write_keys(scores[b, lo : lo + span], finer[b, lo : lo + span], keys[b, lo : lo + span])


@routine
def _write_keys(scores: Array, finer: Array, keys: Array) -> None:
    for j in share(len(keys)):
        keys[j] = (sortable(scores[j]) << 32) + sortable(finer[j])


@team_kernel
def _best(b: int, slot: int, scores: Array, finer: Array, best: Best, work: Workspace) -> None:
    _write_keys(scores[b], finer[b], work.keys[slot])
    _pick(work.keys[slot], b, slot, best, work)


@team_kernel
def _best_keys(b: int, slot: int, keys: Array, best: Best, work: Workspace) -> None:
    _pick(keys[b], b, slot, best, work)


@routine
def _pick(keys: Array, b: int, slot: int, best: Best, work: Workspace) -> None:
    held, features, depth = work.keys[slot], work.places[slot], best.keys.shape[1]
    keep_highest(keys, depth, work.maxima[slot], held, features)
    for i in share(depth):
        place = _n_ahead(held[:depth], i) if depth <= MOST_COUNTED else i
        best.features[b, at(place)], best.keys[b, at(place)] = features[i], held[i]


@routine
def _n_ahead(keys: Array, own: int) -> int:
    """The keys that are higher than the one at `own`, or as high and earlier."""
    n_ahead, key = 0, keys[own]
    for other in range(len(keys)):
        n_ahead += 1 if keys[other] + (1 if other < own else 0) > key else 0
    return n_ahead
