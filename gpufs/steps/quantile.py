"""Quantile normalisation, with ties and missing cells as in limma's `normalizeQuantiles`."""

import math
from dataclasses import dataclass

import numpy as np

from gpufs.backend import Array, device_of
from gpufs.backend.kernels import at, kernel, routine, share, team_kernel
from gpufs.backend.sorting import sort_columns
from gpufs.core.rows import Rows, State
from gpufs.errors import InputError
from gpufs.steps.step import Step, cells_present, check_shapes


@dataclass(frozen=True)
class Quantile(Step):
    """Gives each cell the value at its rank in the mean of the sorted training samples.

    Tied cells get the value at their mean rank. A sample with missing cells is stretched, so that
    its present cells span the whole profile.
    """

    title = "quantile-normalised to the mean profile of the training samples"
    uses_outcome = False

    def learn(self, rows: Rows) -> State:
        device = device_of(rows.X)
        n_present = cells_present(rows.X)
        n_samples = np.count_nonzero(device.get(n_present))
        if not n_samples:
            raise InputError("quantile found only missing cells to learn from. Leave it out.")
        ordered = device.xp.sort(rows.X, axis=1, stable=False)  # missing cells come last
        if device.xp.any(n_present < ordered.shape[1]):
            stretched = device.empty(ordered.shape)
            device.launch(_stretch, ordered.shape[0], ordered, n_present, stretched)
            ordered = stretched
        return {"profile": device.get(device.xp.sum(ordered, axis=0)) / n_samples}

    def apply(self, state: State, X: Array) -> Array:
        device = device_of(X)
        entries = sort_columns(device, X.T, np.arange(X.shape[0]))
        profile = device.put(state["profile"], "float64")
        mapped = device.empty(X.shape)
        device.launch(_map_on_to, X.shape[0], entries, cells_present(X), profile, mapped)
        return mapped

    def check_state(self, state: State, n_columns: int) -> None:
        check_shapes(state, profile=(n_columns,))
        if not np.isfinite(state["profile"]).all():
            raise InputError("The profile of quantile has values that are not finite.")


@routine
def _interpolated(values: Array, place: float) -> float:
    """The value at a place from 0, which may lie between two."""
    before = int(place)
    value = values[at(before)]
    if place > before:
        value += (place - before) * (values[at(before + 1)] - value)
    return value


@routine
def _matching_place(place: float, n_from: int, n_to: int) -> float:
    """The place among `n_to` that is as far along as `place` is among `n_from`."""
    if n_from == n_to:
        return place
    if n_from == 1:
        return (n_to - 1) / 2
    return min(place * (n_to - 1) / (n_from - 1), n_to - 1.0)


@team_kernel
def _stretch(sample: int, slot: int, ordered: Array, n_present: Array, stretched: Array) -> None:
    """Spread a sample's sorted values over the whole width. One with none becomes zeros."""
    n, width = int(n_present[sample]), ordered.shape[1]
    for j in share(width):
        value = 0.0
        if n > 0:
            value = _interpolated(ordered[sample], _matching_place(float(j), width, n))
        stretched[sample, j] = value


@kernel
def _map_on_to(
    sample: int, slot: int, all_entries: Array, n_present: Array, profile: Array, mapped: Array
) -> None:
    """Walk a sample's runs of equal values, which `sort_columns` has marked."""
    entries, out, n = all_entries[sample], mapped[sample], int(n_present[sample])
    start = 0
    for end in range(1, n + 1):
        if end == n or entries[at(end)] & 1:
            place = _matching_place((start + end - 1) / 2, n, len(profile))
            value = _interpolated(profile, place)
            while start < end:
                out[at(entries[at(start)] >> 1)] = value
                start += 1
    for i in range(n, len(entries)):
        out[at(entries[i] >> 1)] = math.nan
