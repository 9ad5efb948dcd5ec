"""Models that number the classes as they first appear in training, so that names decide nothing.

The order of the classes settles the last ties, a solver's path and a forest's random draws.
"""

from abc import abstractmethod
from dataclasses import replace

import numpy as np

from gpufs.core.outcome import Classes
from gpufs.core.rows import Rows, State
from gpufs.errors import InputError
from gpufs.models.model import Model, likeliest, numbers_by_appearance
from gpufs.models.states import REMEDY, part

NUMBERS, SIZES = "class_numbers", "numbered_sizes"


class Renumbering(Model):
    """The state's arrays have the classes by their own numbers.

    Where that order is not the outcome's, `class_numbers` gives each class's number. `class_sizes`
    is then named `numbered_sizes`, so that a state that lost its order can't pass for a whole one.
    """

    renumbers = True

    @abstractmethod
    def numbered_fit(self, rows: Rows) -> State:
        """`fit`, on renumbered classes. The state has their `class_sizes`."""

    @abstractmethod
    def numbered_decision(self, state: State, X: np.ndarray) -> np.ndarray:
        """`decision`, with the classes by their own numbers."""

    def numbered_votes(self, state: State, X: np.ndarray) -> np.ndarray:
        """The votes that `answers` gives, ties and all."""
        return self.numbered_decision(state, X)

    def fit(self, rows: Rows) -> State:
        codes, n_classes = rows.outcome.strata, rows.outcome.n_strata
        [numbers] = numbers_by_appearance(codes[None], n_classes)
        if not self.renumbers or np.array_equal(numbers, np.arange(n_classes)):
            return self.numbered_fit(rows)
        outcome = Classes.numbered(numbers[codes], n_classes)
        state = self.numbered_fit(replace(rows, outcome=outcome))
        sizes = state.pop("class_sizes")
        return state | {NUMBERS: numbers, SIZES: sizes}

    def decision(self, state: State, X: np.ndarray) -> np.ndarray:
        state, numbers = _numbered(state)
        return self.numbered_decision(state, X)[:, numbers]

    def votes(self, state: State, X: np.ndarray) -> np.ndarray:
        """The call gets the only vote, since ties are settled here."""
        state, numbers = _numbered(state)
        votes = self.numbered_votes(state, X)
        finer = self.numbered_decision(state, X) if self.decisions_break_ties else None
        calls = likeliest(votes, state["class_sizes"], finer)
        return np.eye(len(numbers))[calls][:, numbers]


def _numbered(state: State) -> tuple[State, np.ndarray]:
    """The state as `numbered_fit` gave it, and the number of each of the outcome's classes."""
    if NUMBERS not in state and SIZES not in state:
        return state, np.arange(len(part(state, "class_sizes", None)))
    numbers = part(state, NUMBERS, None)
    if not np.array_equal(np.sort(numbers), np.arange(len(numbers))):
        raise InputError(f"The model's array {NUMBERS!r} is not an order of its classes. {REMEDY}")
    return state | {"class_sizes": part(state, SIZES, len(numbers))}, numbers.astype(np.int64)
