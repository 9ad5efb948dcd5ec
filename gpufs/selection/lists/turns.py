"""Three or more classes take turns to fill a list, so that none can take it all.

A class is set against the others, each weighted by how little the list so far tells the two apart.
Of the features that show this contrast nearly as well as any, it takes those that the method likes
best. The worst-served class goes first.
"""

from typing import NamedTuple

import numpy as np

from gpufs.backend import Array, Scratch
from gpufs.backend.kernels import add_scaled, fill, leader, routine, share, sync, team_kernel
from gpufs.core.batch import Batch
from gpufs.selection.highest import LOWEST_KEY, select_best
from gpufs.selection.ordering import HIGHEST_KEY, sortable

N_ROUNDS = 16  # features for each class; the method's own order follows them
NEARLY = 0.49  # of the best squared contrast
TAKEN = HIGHEST_KEY - 2**31  # a key above this is a place in the list


class Columns(NamedTuple):
    starts: Array  # (n_features,): where each feature starts in the design
    widths: Array  # (columns of the design,): a feature's number of them at its start, else 0
    n_numeric: int


class Desk(NamedTuple):
    """One resample's scratch."""

    standing: Array  # (columns,) int64: each feature's key, at its start
    offered: Array  # the same, for those that a class may take
    contrast: Array  # (columns,)
    merit: Array  # (columns,)
    apart: Array  # (n_classes, n_classes): the squared distances by the features taken so far
    last_round: Array  # (n_classes,) int64: in which each has taken any
    picks: Array  # (N_ROUNDS,) int64
    held_merits: Array  # (N_ROUNDS,)
    held_keys: Array  # (N_ROUNDS,) int64


def in_turns(batch: Batch, profiles: Array, keys: Array) -> Array:
    """New `order_keys`, which put first what the classes take. See `Evidence` for `profiles`."""
    table, device = batch.table, batch.device
    n_columns, n_classes = profiles.shape[1], batch.n_classes
    widths = np.zeros(n_columns, np.int64)
    widths[table.design_starts] = np.maximum(table.n_levels, 1)
    columns = Columns(device.put(table.design_starts, "int64"), device.put(widths), table.n_numeric)
    work = Desk(
        standing=Scratch((n_columns,), "int64"),
        offered=Scratch((n_columns,), "int64"),
        contrast=Scratch((n_columns,)),
        merit=Scratch((n_columns,)),
        apart=Scratch((n_classes, n_classes)),
        last_round=Scratch((n_classes,), "int64"),
        picks=Scratch((N_ROUNDS,), "int64"),
        held_merits=Scratch((N_ROUNDS,)),
        held_keys=Scratch((N_ROUNDS,), "int64"),
    )
    result = device.empty(keys.shape, "int64")
    device.launch(
        _deal, batch.n_resamples, columns, profiles, batch.class_sizes, keys, result, work
    )
    return result


@routine
def _rivalry(apart: Array, sizes: Array, c: int, other: int) -> float:
    return 1 / (1 + apart[c, other]) ** 2 if other != c and sizes[other] > 0 else 0.0


@routine
def _neediest(desk: Desk, sizes: Array, first_round: int) -> int:
    """Of the classes that still wait for this round. Among equals, it is the smaller."""
    best, most = -1, -1
    for c in range(len(sizes)):
        need = 0.0
        for other in range(len(sizes)):
            need += _rivalry(desk.apart, sizes, c, other)
        key = (sortable(need) << 32) + 2**31 - sizes[c]
        if sizes[c] > 0 and desk.last_round[c] < first_round and key > most:
            best, most = c, key
    return best


@routine
def _set_merits(columns: Columns, profiles: Array, sizes: Array, c: int, desk: Desk) -> None:
    """Each feature's squared contrast of class `c` with its rivals, and 0 once it is taken."""
    contrast, merit, standing = desk.contrast, desk.merit, desk.standing
    n_columns, all_rivals = len(contrast), 0.0
    fill(contrast, 0.0, n_columns)
    for other in range(len(sizes)):
        weight = _rivalry(desk.apart, sizes, c, other)
        if weight > 0:
            add_scaled(contrast, -weight, profiles[other], n_columns)
            all_rivals += weight
    own = profiles[c]
    for a in share(n_columns):
        gap = contrast[a] + all_rivals * own[a]
        merit[a] = gap * gap if standing[a] < TAKEN else 0.0
    sync()
    for level in share(n_columns - columns.n_numeric):
        first, total = columns.n_numeric + level, 0.0
        for a in range(first, first + columns.widths[first]):
            total += merit[a]
        contrast[first] = total if standing[first] < TAKEN else 0.0
    sync()
    for level in share(n_columns - columns.n_numeric):
        merit[columns.n_numeric + level] = contrast[columns.n_numeric + level]
    sync()


@routine
def _offer(desk: Desk, n_wanted: int) -> None:
    """The features whose merit is nearly that of the last of the `n_wanted` best."""
    merit, standing, offered, held = desk.merit, desk.standing, desk.offered, desk.held_merits
    if leader():
        held[n_wanted - 1] = 0.0
        select_best(merit, 0.0, n_wanted, desk.picks, held)
    sync()
    bar = NEARLY * held[n_wanted - 1]
    for a in share(len(merit)):
        offered[a] = standing[a] if merit[a] > bar else LOWEST_KEY
    sync()


@routine
def _take(columns: Columns, profiles: Array, first: int, place: int, desk: Desk) -> None:
    desk.standing[first] = HIGHEST_KEY - place
    for a in range(first, first + columns.widths[first]):
        for c in range(len(profiles)):
            for other in range(len(profiles)):
                desk.apart[c, other] += (profiles[c, a] - profiles[other, a]) ** 2


@team_kernel
def _deal(
    b: int,
    slot: int,
    columns: Columns,
    all_profiles: Array,
    class_sizes: Array,
    keys: Array,
    result: Array,
    work: Desk,
) -> None:
    """One resample. The method's best comes first. Later rounds are dealt several at a time."""
    sizes, starts, n_classes = class_sizes[b], columns.starts, 0
    profiles = all_profiles[b * len(sizes) : (b + 1) * len(sizes)]
    desk = Desk(
        work.standing[slot],
        work.offered[slot],
        work.contrast[slot],
        work.merit[slot],
        work.apart[slot],
        work.last_round[slot],
        work.picks[slot],
        work.held_merits[slot],
        work.held_keys[slot],
    )
    for c in range(len(sizes)):
        n_classes += 1 if sizes[c] > 0 else 0
        fill(desk.apart[c], 0.0, len(sizes))
    fill(desk.last_round, -1, len(sizes))
    fill(desk.standing, LOWEST_KEY, len(desk.standing))
    sync()
    for j in share(len(starts)):
        desk.standing[starts[j]] = keys[b, j]
    sync()
    if leader() and n_classes > 2:
        select_best(keys[b], LOWEST_KEY, 1, desk.picks, desk.held_keys)
        _take(columns, profiles, starts[desk.picks[0]], 0, desk)
    sync()
    n_dealt = 0 if n_classes > 2 else N_ROUNDS
    while n_dealt < N_ROUNDS:
        n_wanted = max(n_dealt, 1)
        for turn in range(n_classes):
            c = _neediest(desk, sizes, n_dealt)
            _set_merits(columns, profiles, sizes, c, desk)
            _offer(desk, n_wanted)
            if leader():
                desk.last_round[c] = n_dealt
                n = select_best(desk.offered, LOWEST_KEY, n_wanted, desk.picks, desk.held_keys)
                for i in range(n):
                    place = 1 + (n_dealt + i) * n_classes + turn
                    _take(columns, profiles, desk.picks[i], place, desk)
            sync()
        n_dealt += n_wanted
    for j in share(len(starts)):
        result[b, j] = desk.standing[starts[j]]
    sync()
