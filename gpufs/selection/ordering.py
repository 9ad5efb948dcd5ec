"""The order of features: by score, then by a finer key, both in float32, then by position."""

import numpy as np

from gpufs.backend import Array, Device, Scratch
from gpufs.backend.kernels import at, leader, routine, share, sync, team_kernel

INSERTION_LIMIT = 256  # beyond this many places, a full sort is quicker
LOWEST_KEY = -(2**63) + 1
HIGHEST_KEY = (2**31 - 1) << 32  # above that of an infinite score


def order_keys(device: Device, scores: Array, finer: Array) -> Array:
    """One int64 for each feature of each resample, higher for the better feature."""
    keys = device.empty(scores.shape, "int64")
    n_chunks = -(-scores.shape[1] // device.span)
    device.launch(_pack, scores.shape[0] * n_chunks, scores, finer, device.span, keys)
    return keys


def best_first(device: Device, scores: Array, finer: Array, depth: int | None = None) -> Array:
    """(n_resamples, depth) int64: the best `depth` features in order, or all of them."""
    n_resamples, n_features = scores.shape
    depth = depth and min(depth, n_features)
    if depth is None or depth > INSERTION_LIMIT:
        return _descending(device, order_keys(device, scores, finer), depth)
    order = device.empty((n_resamples, depth), "int64")
    keys, held = Scratch((n_features,), "int64"), Scratch((depth,), "int64")
    device.launch(_best, n_resamples, scores, finer, order, keys, held)
    return order


def best_keys(device: Device, keys: Array, depth: int) -> Array:
    """As `best_first`, from `order_keys`. `depth` is at most the number of features."""
    if depth > INSERTION_LIMIT:
        return _descending(device, keys, depth)
    order = device.empty((keys.shape[0], depth), "int64")
    device.launch(_best_keys, keys.shape[0], keys, order, Scratch((depth,), "int64"))
    return order


def places(device: Device, order: Array) -> Array:
    """Each feature's place, from 0, in a full order."""
    return device.xp.argsort(order, axis=1, stable=False)


def _descending(device: Device, keys: Array, depth: int | None) -> Array:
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
    bits = np.int64(np.float32(value).view(np.int32))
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


@routine
def select_best(keys: Array, floor: float, depth: int, order: Array, held: Array) -> int:
    """Fill `order` with up to `depth` positions whose keys exceed `floor`, and count them.

    Higher keys come first, and earlier positions among equals. `held` receives their keys.
    """
    n_held = 0
    for j in range(len(keys)):
        key = keys[j]
        if key > floor:
            n_held = min(n_held + 1, depth)
            place = n_held - 1
            while place > 0 and held[at(place - 1)] < key:
                held[at(place)], order[at(place)] = held[at(place - 1)], order[at(place - 1)]
                place -= 1
            held[at(place)], order[at(place)] = key, j
            if n_held == depth:
                floor = held[depth - 1]
    return n_held


@team_kernel
def _best(
    b: int, slot: int, scores: Array, finer: Array, order: Array, keys: Array, held: Array
) -> None:
    """One lane selects: resamples that shared a warp would wait out each other's insertions."""
    _write_keys(scores[b], finer[b], keys[slot])
    sync()
    if leader():
        select_best(keys[slot], LOWEST_KEY, order.shape[1], order[b], held[slot])


@team_kernel
def _best_keys(b: int, slot: int, keys: Array, order: Array, held: Array) -> None:
    if leader():
        select_best(keys[b], LOWEST_KEY, order.shape[1], order[b], held[slot])
