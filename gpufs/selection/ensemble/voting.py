"""Elections among features: each bag's ballot lists its choices, best first, padded with -1."""

from typing import NamedTuple

from gpufs.backend import Array, Device, Scratch
from gpufs.backend.kernels import at, kernel, share, team_kernel


class Election(NamedTuple):
    candidates: Array  # (n_resamples, n_candidates) int64, by falling key, padded with -1
    votes: Array  # (n_resamples, n_sizes, n_candidates) int32
    elected: Array  # the same shape, bool
    named: Array  # (n_resamples, n_features) bool: the candidates
    numbers: Array  # (n_resamples, n_features) int64: their places in `candidates`


def listed(device: Device, mask: Array) -> tuple[Array, Array]:
    """Each row's true positions, ascending and padded with -1; and each one's place among them."""
    xp = device.xp
    places = xp.cumulative_sum(xp.astype(mask, xp.int64), axis=1) - 1
    width = int(xp.max(places[:, -1])) + 1
    positions = device.zeros((mask.shape[0], width), "int64") - 1
    n_chunks = -(-mask.shape[1] // device.span)
    device.launch(_list, mask.shape[0] * n_chunks, mask, places, n_chunks, positions)
    return positions, places


def named(device: Device, ballots: Array, n_features: int) -> Array:
    """(n_resamples, n_features) booleans, from (n_resamples, n_bags, length) ballots."""
    mask = device.zeros((ballots.shape[0], n_features), "bool")
    device.launch(_name, ballots.shape[0] * ballots.shape[1], ballots, mask)
    return mask


def elect(device: Device, ballots: Array, keys: Array, depths: Array, seats: Array) -> Election:
    """Count the first `depths` choices of each ballot, and fill `seats`; `keys` break ties.

    `ballots` is (n_resamples, n_bags, length), `keys` (n_resamples, n_features), and `depths` and
    `seats` are (n_resamples, n_sizes).
    """
    xp = device.xp
    n_resamples, n_bags, _ = ballots.shape
    mask = named(device, ballots, keys.shape[1])
    positions, places = listed(device, mask)
    own_keys = xp.take_along_axis(keys, xp.where(positions < 0, 0, positions), axis=1)
    order = xp.argsort(xp.where(positions < 0, 2**63 - 1, -own_keys), axis=1, stable=True)
    shape = (n_resamples, seats.shape[1], order.shape[1])
    renumbered = xp.argsort(order, axis=1, stable=False)
    election = Election(
        candidates=xp.take_along_axis(positions, order, axis=1),
        votes=device.zeros(shape, "int32"),
        elected=device.zeros(shape, "bool"),
        named=mask,
        numbers=xp.take_along_axis(renumbered, xp.where(mask, places, 0), axis=1),
    )
    scratch = Scratch((n_bags + 1,), "int64")
    device.launch(_count, n_resamples * seats.shape[1], ballots, depths, seats, election, scratch)
    return election


@team_kernel
def _list(
    task: int, slot: int, mask: Array, places: Array, n_chunks: int, positions: Array
) -> None:
    b, chunk = task // n_chunks, task % n_chunks
    lo, hi = chunk * mask.shape[1] // n_chunks, (chunk + 1) * mask.shape[1] // n_chunks
    for j in share(hi - lo):
        if mask[b, at(lo + j)]:
            positions[b, places[b, lo + j]] = lo + j


@kernel
def _name(task: int, slot: int, ballots: Array, mask: Array) -> None:
    b, bag = task // ballots.shape[1], task % ballots.shape[1]
    for i in range(ballots.shape[2]):
        if ballots[b, bag, i] >= 0:
            mask[b, ballots[b, bag, i]] = True


@kernel
def _count(
    task: int, slot: int, ballots: Array, depths: Array, seats: Array, out: Election, scratch: Array
) -> None:
    """One size of one resample. Candidates are numbered in the order that breaks ties."""
    b, s = task // seats.shape[1], task % seats.shape[1]
    votes, elected, reaching = out.votes[b, s], out.elected[b, s], scratch[slot]
    for v in range(len(reaching)):
        reaching[v] = 0  # the candidates with at least v votes
    for bag in range(ballots.shape[1]):
        ballot = ballots[b, bag]
        for i in range(min(depths[b, s], len(ballot))):
            if ballot[i] >= 0:
                c = at(out.numbers[b, at(ballot[i])])
                votes[c] += 1
                reaching[at(votes[c])] += 1
    bar, spare = len(reaching) - 1, seats[b, s]
    while bar > 1 and reaching[bar] < seats[b, s]:
        bar, spare = bar - 1, seats[b, s] - reaching[bar]
    for i in range(len(votes)):
        tied = 1 if votes[i] == bar else 0
        elected[i] = (votes[i] > bar) | ((tied > 0) & (spare > 0))
        spare -= tied
