"""Findings and tables as the terminal and notebooks show them."""

import textwrap
from collections.abc import Iterable
from html import escape

import pandas as pd

from gpufs.report import formatting
from gpufs.report.page import Finding

TERMINAL_COLUMNS = 88


def wrapped(text: str, indent: str = "") -> str:
    return textwrap.fill(formatting.printable(text), TERMINAL_COLUMNS, subsequent_indent=indent)


def aligned(table: pd.DataFrame, n_labels: int) -> str:
    """Worded cells in columns: the first `n_labels` to the left, and the rest to the right."""
    if "Set" in table:
        table = table.assign(Set=table["Set"].mask(table["Set"].duplicated(), ""))
    rows = [[formatting.printable(cell) for cell in row] for row in table.to_numpy()]
    # A heading's bracket goes on a second line, to keep the table narrow.
    headings = [name.partition(" (")[::2] for name in table.columns]
    lines = [[top for top, _ in headings], [below and f"({below}" for _, below in headings], *rows]
    widths = [max(map(formatting.columns_taken, column)) for column in zip(*lines, strict=True)]

    def padded(place: int, cell: str) -> str:
        gap = " " * (widths[place] - formatting.columns_taken(cell))
        return cell + gap if place < n_labels else gap + cell

    return "\n".join(
        "  ".join(padded(*cell) for cell in enumerate(line)).rstrip() for line in lines
    )


def in_notebook(findings: Iterable[Finding], *tables: pd.DataFrame) -> str:
    """The classes keep a notebook from typesetting names with dollar signs."""
    parts = [f"<p><b>{escape(topic)}.</b> {escape(text)}</p>" for topic, text, _ in findings]
    parts += [cells.to_html(index=False, max_rows=30, border=0) for cells in tables]
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
