"""Reports, drawn from saved results alone. matplotlib is loaded only when something is drawn.

`page`, `drawing`, `charts`, `words` and `provenance` serve any kind of report.
"""

from collections.abc import Mapping
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from gpufs.report.findings import findings
from gpufs.report.outline import Outline
from gpufs.report.page import Page
from gpufs.report.summary import by_selector, terminal_table
from gpufs.study.record import Record

if TYPE_CHECKING:
    from matplotlib.figure import Figure

__all__ = ["figures", "findings_table", "notebook_html", "write_report"]


def write_report(folder: Path, tables: Mapping[str, pd.DataFrame], record: Record) -> None:
    """Write `report.html`, `figures/*.svg` and any tables that only the report works out."""
    _page(tables, record).write(Path(folder))


def figures(tables: Mapping[str, pd.DataFrame], record: Record) -> dict[str, "Figure"]:
    """Every figure of the report, by the name of its file under `figures/`."""
    return _page(tables, record).figures()


def findings_table(tables: Mapping[str, pd.DataFrame], record: Record) -> str:
    """The short table that the terminal shows."""
    if _compares_jobs(tables, record):
        from gpufs.report.sweep import sweep_table

        return sweep_table(tables, record)
    if "summary" in record:
        from gpufs.report.signature import signature_table

        return signature_table(tables, record)
    return terminal_table(Outline(tables, record))


def notebook_html(tables: Mapping[str, pd.DataFrame], record: Record) -> str:
    """The findings and the first table of the report, without its figures."""
    if _compares_jobs(tables, record):
        return f"<pre>{escape(findings_table(tables, record))}</pre>"
    if "summary" in record:
        from gpufs.report.signature import gene_cells, signature_findings

        found, cells = signature_findings(tables, record), gene_cells(tables["signature"])
    else:
        study = Outline(tables, record)
        found, cells = findings(study), by_selector(study, study.summary)
    lines = [f"<p><b>{escape(topic)}.</b> {escape(text)}</p>" for topic, text, _ in found]
    table = cells.to_html(index=False, max_rows=30, border=0)
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(lines)}{table}</div>'


def _compares_jobs(tables: Mapping[str, pd.DataFrame], record: Record) -> bool:
    """The shards of one study, once all are there, get that study's own report."""
    return "sweep" in record and bool(record["sweep"]["keys"] or not tables)


def _page(tables: Mapping[str, pd.DataFrame], record: Record) -> Page:
    from gpufs.report.study import study_page
    from gpufs.report.sweep import sweep_page

    if _compares_jobs(tables, record):
        return sweep_page(tables, record)
    if "summary" in record:
        from gpufs.report.signature import signature_page

        return signature_page(tables, record)
    return study_page(Outline(tables, record))
