"""Short lists and counts for messages."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np


def shown(value: Any) -> str:
    """A name or cell in quotes, cut short and on one line."""
    value = value.item() if isinstance(value, np.generic) else value
    return repr(_cut_short(value, 60) if isinstance(value, str) else value)


def listing(names: Iterable[Any], limit: int = 8) -> str:
    names = list(names)
    return ", ".join(map(shown, names[:limit])) + _more(len(names), limit)


def counted(n: int, noun: str) -> str:
    return f"{n} {noun}" + ("" if n == 1 else "s")


def class_counts(labels: Any, limit: int = 12) -> str:
    """Such as "tumor 40, normal 22", the largest class first."""
    counts = [(_cut_short(str(name), 40), n) for name, n in Counter(labels).most_common()]
    parts = [f"{name}: {n}" if name[-1:].isdigit() else f"{name} {n}" for name, n in counts]
    return " ".join(", ".join(parts[:limit]).split()) + _more(len(parts), limit)


def _cut_short(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 3] + "..."


def _more(n: int, limit: int) -> str:
    return f" and {n - limit} more" if n > limit else ""
