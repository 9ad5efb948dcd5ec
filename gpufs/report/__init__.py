"""Reports, drawn from saved results alone. matplotlib is loaded only when something is drawn.

`page`, `drawing`, `charts`, `words` and `provenance` serve any kind of report.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from gpufs.report.outline import Outline
from gpufs.report.page import Page
from gpufs.report.summary import terminal_table
from gpufs.study.record import Record

if TYPE_CHECKING:
    from matplotlib.figure import Figure

__all__ = ["figures", "findings_table", "write_report"]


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
