"""Text cells inside a table of floats.

Until a table's orientation is known, words may lie along its rows or its columns. So a word is
stored in place, as a NaN whose spare bits hold its position in a list. The table can then be
turned and cut as one array, at no cost in memory.
"""

import math
from collections.abc import Iterable

import numpy as np

from gpufs.data.notation import Notation
from gpufs.data.spelling import tidy

_TAG = np.int64(0x7FFC << 48)


def is_word(cells: np.ndarray) -> np.ndarray:
    return cells.view(np.int64) >= _TAG


def positions(cells: np.ndarray) -> np.ndarray:
    """Where in the list each of these words is."""
    return cells.view(np.int64) - _TAG


def number_text(value: float) -> str:
    if math.isnan(value):
        return ""
    return str(int(value)) if value.is_integer() and abs(value) < 1e16 else repr(value)


class Words:
    """The words of one table, and the notation of its numbers."""

    def __init__(self, notation: Notation | None = None) -> None:
        self.notation = notation or Notation()
        self.list: list[str] = []
        self._known: dict[str, int] = {}
        self._values: dict[int, float] = {}

    def store(self, texts: Iterable[str]) -> np.ndarray:
        """The cells that stand for these texts."""
        codes = []
        for text in map(tidy, texts):
            codes.append(self._known.setdefault(text, len(self.list)))
            if codes[-1] == len(self.list):
                self.list.append(text)
        return (np.array(codes, dtype=np.int64) + _TAG).view(float)

    def _mask(self, cells: np.ndarray) -> np.ndarray:
        """A binary format stores no words, and its NaNs may have any bits."""
        return is_word(cells) if self.list else np.zeros(cells.shape, dtype=bool)

    def texts(self, cells: np.ndarray) -> list[str]:
        """One row or column as text. An empty cell is ""."""
        return [
            self.list[code] if word else number_text(value)
            for word, code, value in zip(
                self._mask(cells).tolist(), positions(cells).tolist(), cells.tolist(), strict=True
            )
        ]

    def resolve(self, cells: np.ndarray) -> np.ndarray:
        """Turn words that spell a number or a missing value into it, in place.

        Returns the mask of the words that remain.
        """
        mask = self._mask(cells)
        if not mask.any():
            return mask
        distinct, inverse = np.unique(positions(cells[mask]), return_inverse=True)
        values = (distinct + _TAG).view(float)
        for i, code in enumerate(distinct.tolist()):
            if code not in self._values:
                number = self.notation.number(self.list[code])
                self._values[code] = values[i] if number is None else number
            values[i] = self._values[code]
        cells[mask] = values[inverse]
        return is_word(cells)
