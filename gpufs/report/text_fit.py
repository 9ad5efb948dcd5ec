"""Fits names into the room that a figure has for them."""

from bisect import bisect_right
from collections.abc import Callable
from functools import cache

from matplotlib.font_manager import findfont, get_font

from gpufs.report.formatting import columns_taken, printable

FONT_SIZE = 8.5
POINTS = 72  # to the inch
HINTING = 1.04  # letters fitted to pixels may come out this much wider
BREAKS = " _-|;,:"  # a line may end with one of these
MOST_KEPT = 50  # characters at each end of a shortened name

Measure = Callable[[str], float]


def fitted(name: object, room: float, lines: int, measure: Measure = columns_taken) -> str:
    """Broken over `lines`, between words if that fits. What is still too long loses its middle."""
    text = printable(name)
    if len(parts := _broken(text, room, measure, BREAKS)) <= lines:
        return "\n".join(parts)
    kept = min(len(text) // 2, MOST_KEPT)
    while len(parts := _broken(text, room, measure, "")) > lines:
        kept -= 1
        text = f"{text[:kept]}\N{HORIZONTAL ELLIPSIS}{text[-kept:]}"
    return "\n".join(parts)


def _broken(text: str, room: float, measure: Measure, breaks: str) -> list[str]:
    parts = []
    while measure(text) > room:
        starts = [text[: end + 1].rstrip() for end in range(min(len(text), 2 * MOST_KEPT))]
        end = bisect_right(starts, room, key=measure)
        end = max((text.rfind(mark, 1, end) + 1 for mark in breaks), default=0) or end
        parts.append(text[:end].rstrip())
        text = text[end:]
    return [*parts, text]


def text_width(text: str) -> float:
    """In inches, in matplotlib's own font, which is wider than those that a browser would take."""
    return HINTING * max(sum(map(_advance, line)) for line in text.split("\n")) / POINTS


@cache
def _advance(character: str) -> float:
    font = get_font(findfont("DejaVu Sans"))
    if not font.get_char_index(ord(character)):
        return 1.15 * FONT_SIZE  # the box that stands in for it, or an ideograph
    font.set_size(FONT_SIZE, POINTS)
    return font.load_char(ord(character)).linearHoriAdvance / 2**16
