"""Decimal points, decimal commas and thousands separators."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from gpufs.errors import InputError
from gpufs.phrases import shown

SET_DECIMAL = "Set decimal=comma or decimal=point"

_OTHER = {".": ",", ",": "."}
_THOUSANDS = r"[-+]?[1-9]\d{0,2}"
# Each is keyed by the mark that it is about.
_EITHER_WAY = {mark: re.compile(rf"{_THOUSANDS}[{mark}]\d{{3}}") for mark in ".,"}
_DECIMAL = {mark: re.compile(rf"[-+]?[\d ']*[{mark}]\d+(?:[eE][-+]?\d+)?") for mark in ".,"}
_GROUPED = {
    mark: re.compile(rf"{_THOUSANDS}(?:[{mark}]\d{{3}})+(?:[{other}]\d*)?")
    for mark, other in _OTHER.items()
}
_SPACED = re.compile(rf"{_THOUSANDS}(?:[ ']\d{{3}})+(?:[.,]\d*)?")
_THREE_DIGITS = re.compile(r"-?[1-9]\d\d")
_MISSING = frozenset(["n/a", "#n/a", "<na>", "nan", "null"])  # in any case

WITH_MARKS = re.compile(r"[-+]?\d+(?:[.,]\d+)+(?:[eE][-+]?\d+)?")
# A number that can't be taken as it stands, such as 12%, <0.5, (3.2), 4.1- or 5.5 mg.
NEARLY_A_NUMBER = re.compile(
    r"[<>≤≥~($€£ ]*[-+]?\d[\d., ]*(?:[eE][-+]?\d+)?[%)€*-]?|[-+]?\d+(?:[.,]\d+ ?| )[^\W\d]\S{0,6}"
)


def is_missing(text: str) -> bool:
    """Whether this text marks a missing value. Na is not one, since it is sodium."""
    return text in ("", "?", "NA", "na") or text.casefold() in _MISSING


def _plain_number(text: str) -> float | None:
    if "_" in text:  # float() would read the name 1_2 as 12
        return None
    try:
        return float(text)
    except ValueError:
        return None


@dataclass(frozen=True)
class Notation:
    """A file's decimal mark, and whether the other mark is known to separate thousands."""

    decimal: str = "."
    grouped: bool = False

    def number(self, text: str) -> float | None:
        """The value: NaN if it is missing, None if it is a word or could be two numbers."""
        if self.decimal == "." and (value := _plain_number(text)) is not None:
            return value
        if is_missing(text):
            return float("nan")
        text = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-")
        group = _OTHER[self.decimal]
        if _GROUPED[group].fullmatch(text):
            if not self.grouped and _EITHER_WAY[group].fullmatch(text):
                return None
            text = text.replace(group, "")
        elif _SPACED.fullmatch(text):
            text = text.replace(" ", "").replace("'", "")
        return _plain_number(text.replace(self.decimal, "."))


def find_notation(
    rows: Sequence[Sequence[str]], delimiter: str, given: str | None, usual: str | None = None
) -> Notation:
    """The notation that some rows of a table show, unless the user has given the decimal mark.

    `usual` is the mark that was given for an earlier table. It holds unless these rows deny it.
    """
    if given:
        return Notation(given, grouped=True)
    decimal = {".": 0, ",": 0}
    grouping = {".": False, ",": False}
    unsure: dict[str, dict[int, str]] = {".": {}, ",": {}}
    hundreds = set()
    for row in rows:
        for j, cell in enumerate(row):
            cell = unicodedata.normalize("NFKC", cell).strip()
            if _THREE_DIGITS.fullmatch(cell):
                hundreds.add(j)
            for mark, other in _OTHER.items():
                if mark not in cell:
                    continue
                if _EITHER_WAY[mark].fullmatch(cell):
                    unsure[mark][j] = cell
                elif _DECIMAL[mark].fullmatch(cell):
                    decimal[mark] += 1
                elif _GROUPED[mark].fullmatch(cell):
                    decimal[other] += 1
                    grouping[mark] = True
    if usual and decimal[usual] >= decimal[_OTHER[usual]]:
        return Notation(usual, grouped=True)
    if decimal[","] > decimal["."]:
        return Notation(",", grouping["."])
    if decimal["."]:
        return Notation(".", not decimal[","])
    # A column with both 987 and 1.234 may well hold counts.
    doubts = [cell for cells in unsure.values() for j, cell in cells.items() if j in hundreds]
    if doubts and delimiter in (";", "\t"):
        raise InputError(
            f"{shown(doubts[0])} could be a decimal or a number of thousands. {SET_DECIMAL}."
        )
    return Notation("," if delimiter == ";" and unsure[","] and not unsure["."] else ".")
