"""The shuffles of a test: drawn at random, or each possible one once where they are few."""

from dataclasses import dataclass
from functools import cached_property
from itertools import count

import numpy as np

from gpufs.core.exchanges import Exchanges
from gpufs.core.resamples import Purpose, stream


@dataclass(frozen=True)
class Permutations:
    """They count from 1. Permutation 0 is the real outcome."""

    exchanges: Exchanges
    seed: int
    wanted: int
    may_be_exact: bool = True

    @cached_property
    def is_exact(self) -> bool:
        return self.may_be_exact and 1 < self.exchanges.n_distinct <= self.wanted + 1

    def __len__(self) -> int:
        return self.exchanges.n_distinct - 1 if self.is_exact else self.wanted

    def __getitem__(self, number: int) -> np.ndarray:
        """For each sample, the row whose outcome this permutation gives it."""
        return self._every_labelling[number] if self.is_exact else self.drawn(number)

    def drawn(self, number: int) -> np.ndarray:
        """A random one, of which there are any number."""
        if not number:
            return np.arange(len(self.exchanges.labels))
        return self.exchanges.shuffled(stream(self.seed, Purpose.PERMUTATION, number))

    @cached_property
    def _every_labelling(self) -> list[np.ndarray]:
        """Draws go on until each has come up."""
        found: dict[bytes, np.ndarray] = {}
        draws = map(self.drawn, count())
        while len(found) < self.exchanges.n_distinct:
            sources = next(draws)
            found.setdefault(self.exchanges.key(sources), sources)
        return list(found.values())
