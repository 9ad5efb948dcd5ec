"""Labels, numbers and lists as reports word them."""

import math
import unicodedata
from collections.abc import Iterable

import pandas as pd

from gpufs.runs.record import Record

ABSENT = "\N{EN DASH}"
OPTIMISTIC = "ALL (optimistic)"
DIFFERENCE = f"{OPTIMISTIC} minus PART"
GAP = f"{DIFFERENCE}, points"
SIZE = "Features kept (k)"
JACCARD = "Stability (Jaccard)"
STABILITY = "Stability (shuffled)"
SHUFFLED = "Shuffled labels"


def number(value: float, digits: int = 2, sign: str = "") -> str:
    if math.isnan(value):
        return ABSENT
    rounded = round(float(value), digits)
    return f"{rounded:{sign}.{digits}f}" if rounded else f"{0:.{digits}f}"


def percent(share: float, digits: int = 1) -> str:
    return ABSENT if math.isnan(share) else f"{number(100 * share, digits)}%"


def points(difference: float, digits: int = 1) -> str:
    """A difference between two shares, in percentage points and with its sign."""
    return number(100 * difference, digits, "+")


def size(mean: float) -> str:
    return number(mean, 1).removesuffix(".0")


def beside_null(stability: float, null: float) -> str:
    """Stability is never shown without its level on shuffled labels."""
    return f"{number(stability)} ({number(null)})"


def stability_cells(rows: pd.DataFrame) -> pd.Series:
    return pd.Series(map(beside_null, rows["jaccard"], rows["jaccard_null"]), rows.index)


def joined(parts: Iterable[str], most: int = 8) -> str:
    """Such as "a, b and c", or "a, b and 5 more"."""
    parts = list(parts)
    if len(parts) > most:
        parts[most - 1 :] = [f"{len(parts) - most + 1} more"]
    return " and ".join([", ".join(parts[:-1]), parts[-1]] if len(parts) > 1 else parts)


def bagged(bags: int) -> str:
    return {0: "no bagging", 1: "one bag"}.get(bags, f"{bags} bags")


def titled(record: Record, method: str, bags: int = 0) -> str:
    """A selector or classifier as it is shown, such as "Fisher, 10 bags"."""
    return record.titles.get(method, method) + (f", {bagged(bags)}" if bags else "")


def printable(text: object) -> str:
    """On one line, and without the characters that XML forbids or a terminal obeys."""
    return "".join(
        " " if unicodedata.category(c) in ("Cc", "Cs", "Cn", "Zl", "Zp") else c for c in str(text)
    )


def columns_taken(text: str) -> int:
    """Chinese, Japanese and Korean characters take two."""
    return len(text) + sum(unicodedata.east_asian_width(c) in "WF" for c in text)
