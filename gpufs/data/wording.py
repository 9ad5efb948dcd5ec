"""Short lists and counts for messages."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd


def shown(value: Any) -> str:
    """A name or cell in quotes, cut short and on one line."""
    value = value.item() if isinstance(value, np.generic) else value
    return repr(value[:57] + "..." if isinstance(value, str) and len(value) > 60 else value)


def listing(names: Iterable[Any], limit: int = 8) -> str:
    names = list(names)
    more = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(map(shown, names[:limit])) + more


def counted(n: int, noun: str) -> str:
    return f"{n} {noun}" + ("" if n == 1 else "s")


def class_counts(labels: Any, limit: int = 12) -> str:
    """Such as "tumor 40, normal 22", the largest class first."""
    counts = pd.Series(labels).value_counts(sort=False).sort_values(ascending=False, kind="stable")
    names = [name if len(name) <= 40 else name[:37] + "..." for name in map(str, counts.index)]
    parts = [
        f"{name}: {n}" if name[-1:].isdigit() else f"{name} {n}"
        for name, n in zip(names, counts, strict=True)
    ]
    more = f" and {len(parts) - limit} more" if len(parts) > limit else ""
    return " ".join((", ".join(parts[:limit]) + more).split())
