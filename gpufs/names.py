"""Names that are made up, or made unique."""

from collections import Counter
from collections.abc import Iterable


def numbered(stem: str, n: int) -> list[str]:
    return [f"{stem}_{i}" for i in range(1, n + 1)]


def repeated(names: Iterable[str]) -> list[str]:
    return [name for name, n in Counter(names).items() if n > 1]


def make_unique(names: Iterable[str]) -> list[str]:
    """The names, with _2, _3, ... after each one that has been used before."""
    names = list(names)
    taken = set(names)
    last: dict[str, int] = {}
    for i, name in enumerate(names):
        if name not in last:
            last[name] = 1
            continue
        while names[i] in taken:
            last[name] += 1
            names[i] = f"{name}_{last[name]}"
        taken.add(names[i])
    return names


def decoded(text: str) -> str:
    """An argument or a path, with any bytes that the locale could not read taken as UTF-8."""
    return text.encode(errors="surrogateescape").decode(errors="replace")
