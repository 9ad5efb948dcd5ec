"""`run_study`, `find_signature`, `load_results` and `load_model`, and the `Results` of a study."""

import sys
from dataclasses import replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

import gpufs.report as report
from gpufs.errors import InputError, warn
from gpufs.papers import with_paper_tables
from gpufs.runs.folder import Folder, read_record
from gpufs.runs.merging import merge
from gpufs.runs.run import Study
from gpufs.runs.storage import Stored, read_results, write_results
from gpufs.signature import model_file
from gpufs.signature.fitted_model import SignatureModel
from gpufs.study.cross_validation import Advance
from gpufs.study.settings import SIGNATURE, Settings, check_unsharded
from gpufs.study.summary import with_sizes

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class _Table:
    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, results: "Results | None", owner: type) -> Any:
        return self if results is None else getattr(results.shown, self.name)


class Results:
    """The tables of a study, as DataFrames, and in `run` what `run.json` holds.

    `accuracy`, `stability` and `features` summarise the detail in `folds`, `repeats` and
    `selections`. `single_bags`, and a signature's `summary`, `signature`, `predictions`, `model`
    and `validation`, are None unless the study asked for them.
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

    def __init__(self, stored: Stored) -> None:
        self.stored = replace(stored, tables=with_paper_tables(stored.tables, stored.record))
        self.record = stored.record
        self.shown = self.stored.tables.map(with_sizes)

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """All of them, by name."""
        return self.shown.named()

    @cached_property
    def run(self) -> dict[str, Any]:
        """What `run.json` holds."""
        return self.record.as_json()

    @property
    def summary(self) -> dict[str, Any] | None:
        """What `summary.json` holds."""
        return self.run.get("summary")

    @cached_property
    def model(self) -> SignatureModel | None:
        """A signature's model, to call new samples with."""
        stored = self.stored
        if stored.model or not self.record.summary:
            return stored.model
        if stored.model_json is None:
            raise InputError(
                f"These results have no {model_file.FILE_NAME}: it was removed, could not be "
                "stored, or they are older than model files. Find the signature again."
            )
        return model_file.from_json(stored.model_json, model_file.FILE_NAME)

    def save(self, folder: str | PathLike[str]) -> Path:
        """Write the tables, the report and any model to a new or empty folder. Return its path."""
        path = Path(folder).expanduser()
        with Folder.claim(path, self.record):
            self._write(path)
        return path

    def _write(self, path: Path) -> None:
        write_results(path, self.stored)
        report.write_report(path, self.shown, self.record)

    def figures(self) -> dict[str, "Figure"]:
        """Every figure of the report, by the name of its file under `figures/`."""
        return report.figures(self.shown, self.record)

    def __str__(self) -> str:
        """What the terminal's encoding lacks is escaped, so that it can always be printed."""
        encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
        text = report.findings_table(self.shown, self.record)
        return text.encode(encoding, "backslashreplace").decode(encoding)

    def _repr_html_(self) -> str:
        return report.notebook_html(self.shown, self.record)

    def __repr__(self) -> str:
        names = ", ".join(data.name for data in self.record.datasets)
        return f"<Results of {self.record.options.name} on {names}: {', '.join(self.tables)}>"


def run_study(data: Any = None, **keys: Any) -> Results:
    """Select features and classify under cross-validation. The keys are the command line's.

    `data` is a Dataset, a built-in name, a path, or a list of them. A method's parameters go in a
    dict, as in `l1svm={"C": 1}`. `classifiers` may hold scikit-learn estimators, and `transform`
    its transformers. Nothing is written unless `output` names a folder; a broken run then carries
    on from what it saved there.
    """
    settings = Settings.parse({"data": data, **keys})
    check_unsharded(settings)
    study = Study(settings)
    if note := study.record.device_note:
        warn(note)
    output = study.settings.output
    return finish(study, None if output is None else Path(output).expanduser())


def find_signature(data: Any = None, **keys: Any) -> Results:
    """`run_study`, with the keys of `+experiment=signature`.

    See the results' `summary`, `signature` and `model`.
    """
    return run_study(data, **SIGNATURE | keys)


def load_results(folder: str | PathLike[str]) -> Results:
    """Open a folder written by the command line or by `Results.save`."""
    return Results(read_results(Path(folder).expanduser()))


def load_model(path: str | PathLike[str]) -> SignatureModel:
    """Open a signature's `model.json`, or the one in a results folder, to `predict` with."""
    return model_file.load_model(Path(path).expanduser())


def finished_already(study: Study, path: Path) -> bool:
    """By the same code. A signature whose folder has no model is found again."""
    held, wanted = read_record(path), study.record
    if held is None or (held.id, held.code) != (wanted.id, wanted.code):
        return False
    lacks_model = study.fits_signature and not (path / model_file.FILE_NAME).is_file()
    return held.finished and not lacks_model


def finish(
    study: Study, path: Path | None, advance: Advance = lambda cost: None, wait: bool = False
) -> Results:
    """Do whatever of the study is not yet in the folder, if there is one."""
    if path is None:
        return Results(study.run(None, advance))
    with Folder.claim(path, study.record, wait) as folder:
        if finished_already(study, path):
            results = load_results(path)
        else:
            results = Results(study.run(folder, advance))
        if study.settings.shards > 1:
            write_results(path, results.stored)
        else:
            results._write(path)
        if results.record.finished:
            folder.drop_saved()
    return results


def refresh(path: Path) -> Results:
    """Draw a folder's report again. A sweep's tables are first merged from its jobs."""
    held = read_record(path)
    if held is None or not held.sweep or _is_copy(path, held.tables):
        results = load_results(path)
        if results.accuracy is None and not results.record.sweep:
            raise InputError(f"{str(path)!r} is one shard of a study. Give the folder above it.")
        with Folder.claim(path, results.record):
            report.write_report(path, results.shown, results.record)
        return results
    with Folder.claim(path, held, wait=True):
        results = Results(merge(path, read_record(path) or held))
        results._write(path)
    return results


def _is_copy(path: Path, tables: list[str] | None) -> bool:
    """Whether a sweep's results were saved here without its jobs."""
    return tables is not None and not any(path.glob("job-*"))
