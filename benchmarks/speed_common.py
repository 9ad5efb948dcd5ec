"""What the parts of speed.py share: the tables, the clock and the shape of a result."""

import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

import gpufs
from gpufs.core.resamples import Units

ROOT = Path(__file__).resolve().parents[1]
STUDIES = ROOT.parent / "shared" / "data" / "studies"
TALL = "generated"


class Absent(Exception):
    """A table or a peer that is not installed."""


@dataclass
class Row:
    work: str
    table: str
    peer: str
    goal: float
    ours: float  # CPU seconds, as are the next two
    theirs: float
    floor: float
    agreement: str
    agrees: bool

    @property
    def ratio(self):
        return self.theirs / self.ours


def shape_label(shape):
    return " x ".join(f"{n:,}" for n in shape)


def table_label(name, shape):
    """A name alone is not enough: two tables of different widths are both called leukemia."""
    return f"{name}, {shape_label(shape)}"


def sizes_label(results):
    """The sizes that a study tried, which stop at the table's width."""
    sizes = results.accuracy["k"].astype(int)
    return f"k = {sizes.min()}" + (f" to {sizes.max()}" if sizes.nunique() > 1 else "")


def n_folds(results):
    """The folds of one repeat, which may be fewer than were asked for."""
    return results.folds["fold"].nunique()


@cache
def table(name, folder=STUDIES):
    """The values, and the classes as codes."""
    if name == TALL:
        rng = np.random.default_rng(0)
        X, y = rng.normal(size=(2000, 1000)), rng.integers(2, size=2000)
        X[:, :50] += y[:, None] * np.linspace(0.2, 1, 50)
        return X, y
    path = Path(folder) / f"{name}.csv.gz"
    if not path.is_file():
        raise Absent(f"{path} is not there")
    data = gpufs.load(path)
    return data.X, np.unique(data.y, return_inverse=True)[1]


def folds_and_bags(y):
    """(110, n_samples) counts: each of 10 training folds, followed by 10 bootstraps of it."""
    units, rng = Units(y), np.random.default_rng(0)
    folds = units.folds(10, rng)
    return np.vstack([[fold, *units.bags(fold > 0, 10, "bootstrap", rng)] for fold in folds])


def timed(work, clock=time.process_time):
    start = clock()
    answer = work()
    return clock() - start, answer


def best_time(work, budget=0.6, least=3, clock=time.process_time):
    """The least time of `least` runs or more, the first of which may be warming up."""
    times = []
    while len(times) < least or (sum(times[1:]) < budget and len(times) < 30):
        seconds, answer = timed(work, clock)
        times.append(seconds)
    return min(times), answer


def shown(seconds):
    value, unit = (seconds, "s") if seconds >= 1 else (1e3 * seconds, "ms")
    return f"{float(f'{value:.3g}'):,g} {unit}"


def markdown(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(line) + " |" for line in lines)
