"""Reports, drawn from saved results alone. matplotlib is loaded only when something is drawn.

Each kind of report is a package: `study`, `signature` or `sweep`. Its `KIND_page` module makes
the page, and its `KIND_text` module the short forms. The modules here serve all three.
"""

from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from gpufs.runs.record import Record
from gpufs.runs.tables import Tables

if TYPE_CHECKING:
    from matplotlib.figure import Figure

__all__ = ["figures", "findings_table", "notebook_html", "write_report"]


def write_report(folder: Path, tables: Tables, record: Record) -> None:
    """Write `report.html` and `figures/*.svg`."""
    from gpufs.report.writing import write_page

    write_page(Path(folder), _part("page", tables, record).page(tables, record))


def figures(tables: Tables, record: Record) -> dict[str, "Figure"]:
    """Every figure of the report, by the name of its file under `figures/`."""
    return _part("page", tables, record).page(tables, record).figures()


def findings_table(tables: Tables, record: Record) -> str:
    """The short table that the terminal shows."""
    return _part("text", tables, record).terminal(tables, record)


def notebook_html(tables: Tables, record: Record) -> str:
    """The findings and the first table of the report, without its figures."""
    return _part("text", tables, record).notebook(tables, record)


def _part(name: str, tables: Tables, record: Record) -> ModuleType:
    """The shards of one study, once all are there, get that study's own report."""
    if record.sweep and (record.sweep.keys or not tables):
        kind = "sweep"
    else:
        kind = "signature" if record.summary else "study"
    return import_module(f"gpufs.report.{kind}.{kind}_{name}")
