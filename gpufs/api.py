"""`run_study`, `load_results`, and the results that users hold."""

from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

import gpufs.report as report
from gpufs.errors import InputError, warn
from gpufs.runs.folder import Folder, read_record
from gpufs.runs.merging import merge
from gpufs.runs.record import Record
from gpufs.runs.run import Advance, Study
from gpufs.runs.storage import read_results, write_results
from gpufs.study.settings import SIGNATURE, Settings, check_unsharded
from gpufs.study.summary import with_sizes

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class _Table:
    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, results: "Results | None", owner: type) -> Any:
        return self if results is None else results.tables.get(self.name)


class Results:
    """The tables of a study, as DataFrames, and in `run` what `run.json` holds.

    `accuracy`, `stability` and `features` summarise the detail in `folds`, `repeats` and
    `selections`. `single_bags`, and a signature's `summary`, `signature`, `predictions` and
    `validation`, are None unless the study asked for them.
    """

    accuracy = _Table()
    stability = _Table()
    features = _Table()
    single_bags = _Table()
    folds = _Table()
    repeats = _Table()
    selections = _Table()
    signature = _Table()
    predictions = _Table()
    validation = _Table()

    def __init__(self, stored: dict[str, pd.DataFrame], run: Record) -> None:
        self._stored, self.run = stored, run

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        """All of them, by name."""
        return {name: with_sizes(table) for name, table in self._stored.items()}

    @property
    def summary(self) -> dict[str, Any] | None:
        """What `summary.json` holds."""
        return self.run.get("summary")

    def save(self, folder: str | PathLike[str]) -> Path:
        """Write the tables and the report to a new or empty folder, and return its path."""
        path = Path(folder).expanduser()
        with Folder.claim(path, self.run):
            self._write(path)
        return path

    def _write(self, path: Path) -> None:
        write_results(path, self._stored, self.run)
        report.write_report(path, self.tables, self.run)

    def figures(self) -> dict[str, "Figure"]:
        """Every figure of the report, by the name of its file under `figures/`."""
        return report.figures(self.tables, self.run)

    def __str__(self) -> str:
        return report.findings_table(self.tables, self.run)

    def _repr_html_(self) -> str:
        return report.notebook_html(self.tables, self.run)

    def __repr__(self) -> str:
        names = ", ".join(data["name"] for data in self.run.get("datasets", ()))
        return f"<Results of {self.run['settings']['name']} on {names}: {', '.join(self._stored)}>"


def run_study(data: Any = None, **keys: Any) -> Results:
    """Select features and classify under cross-validation. The keys are the command line's.

    `data` is a Dataset, a built-in name, a path, or a list of them. A method's parameters go in a
    dict, as in `l1svm={"C": 1}`, and `classifiers` may hold scikit-learn estimators. Nothing is
    written unless `output` names a folder; a broken run then carries on from what it saved there.
    """
    settings = Settings.parse({"data": data, **keys})
    check_unsharded(settings)
    study = Study(settings)
    if note := study.record["device_note"]:
        warn(note)
    output = study.settings.output
    return finish(study, None if output is None else Path(output).expanduser())


def find_signature(data: Any = None, **keys: Any) -> Results:
    """`run_study`, with the keys of `+experiment=signature`. See `.summary` and `.signature`."""
    return run_study(data, **SIGNATURE | keys)


def load_results(folder: str | PathLike[str]) -> Results:
    """Open a folder written by the command line or by `Results.save`."""
    return Results(*read_results(Path(folder).expanduser()))


def finished_already(study: Study, path: Path) -> bool:
    held = read_record(path) or {}
    same = all(held.get(key) == study.record[key] for key in ("id", "code"))
    return same and held["finished"]


def finish(
    study: Study, path: Path | None, advance: Advance = lambda cost: None, wait: bool = False
) -> Results:
    """Do whatever of the study is not yet in the folder, if there is one."""
    if path is None:
        return Results(study.run(None, advance), study.record)
    with Folder.claim(path, study.record, wait) as folder:
        if finished_already(study, path):
            results = load_results(path)
        else:
            results = Results(study.run(folder, advance), study.record)
        if study.settings.shards > 1:
            write_results(path, results._stored, results.run)
        else:
            results._write(path)
        if results.run["finished"]:
            folder.drop_pieces()
    return results


def refresh(path: Path) -> Results:
    """Draw a folder's report again. A sweep's tables are first merged from its jobs."""
    held = read_record(path)
    is_copy = "tables" in (held or {}) and not any(path.glob("job-*"))  # saved without its jobs
    if held is None or "sweep" not in held or is_copy:
        results = load_results(path)
        if "accuracy" not in results.tables and "sweep" not in results.run:
            raise InputError(f"{str(path)!r} is one shard of a study. Give the folder above it.")
        with Folder.claim(path, results.run):
            report.write_report(path, results.tables, results.run)
        return results
    with Folder.claim(path, held, wait=True):
        results = Results(*merge(path, read_record(path) or held))
        results._write(path)
    return results
