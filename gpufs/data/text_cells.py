"""Text cells inside a table of floats.

Until a table's orientation is known, words may lie along its rows or its columns. So a word is
stored in place, as a NaN whose spare bits hold its position in a list. The table can then be
turned and cut as one array, at no cost in memory.
"""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from gpufs.data.notation import Notation
from gpufs.data.spelling import tidy

_TAG = np.int64(0x7FFC << 48)


def is_word(cells: np.ndarray) -> np.ndarray:
    return cells.view(np.int64) >= _TAG


def positions(cells: np.ndarray) -> np.ndarray:
    """Where in the list each of these words is."""
    return cells.view(np.int64) - _TAG


def distinct_cells(column: np.ndarray) -> np.ndarray:
    """A column's different cells, as their bits in rising order. This is quicker than np.unique."""
    bits = np.sort(column.view(np.int64))
    is_new = np.ones(len(bits), dtype=bool)
    is_new[1:] = bits[1:] != bits[:-1]
    return bits[is_new]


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
        self._not_numbers: set[str] = set()

    def store(self, texts: Iterable[str]) -> np.ndarray:
        """The cells that stand for these texts."""
        codes = []
        for text in map(tidy, texts):
            codes.append(self._known.setdefault(text, len(self.list)))
            if codes[-1] == len(self.list):
                self.list.append(text)
        return (np.array(codes, dtype=np.int64) + _TAG).view(float)

    def parse(self, texts: Sequence[str]) -> np.ndarray:
        """The cells for these texts: numbers in any spelling as numbers, and the rest as words."""
        cells = np.array([self._number(text) for text in texts], dtype=float)
        others = np.flatnonzero(~np.isfinite(cells)).tolist()
        cells[others] = self.store(texts[i] for i in others)
        return cells

    def _number(self, text: str) -> float | None:
        if text in self._not_numbers:
            return None
        number = self.notation.number(tidy(text))
        if number is None:
            self._not_numbers.add(text)
        return number

    def mask(self, cells: np.ndarray) -> np.ndarray:
        """Which cells are words. A binary format stores none, and its NaNs may have any bits."""
        return is_word(cells) if self.list else np.zeros(cells.shape, dtype=bool)

    def texts(self, cells: np.ndarray) -> list[str]:
        """One row or column as text. An empty cell is ""."""
        return [
            self.list[code] if word else number_text(value)
            for word, code, value in zip(
                self.mask(cells).tolist(), positions(cells).tolist(), cells.tolist(), strict=True
            )
        ]

    def is_text(self, code: int) -> bool:
        """Whether the word at this place in the list is neither a number nor missing."""
        return self._number(self.list[code]) is None

    def resolve(self, cells: np.ndarray) -> np.ndarray:
        """Turn words that spell a number or a missing value into it, in place.

        Returns the mask of the words that remain.
        """
        mask = self.mask(cells)
        if not mask.any():
            return mask
        codes = positions(cells[mask])
        counts = np.bincount(codes)
        values, changes = np.empty(len(counts)), False
        for code in np.flatnonzero(counts).tolist():
            number = self._number(self.list[code])
            values[code] = (code + _TAG).view(float) if number is None else number
            changes |= number is not None
        if not changes:
            return mask
        cells[mask] = values[codes]
        return is_word(cells)
