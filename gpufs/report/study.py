"""The page of a study."""

from importlib import import_module

from gpufs.data.wording import counted
from gpufs.report import provenance, trends
from gpufs.report.features import features_section
from gpufs.report.findings import findings
from gpufs.report.outline import Outline
from gpufs.report.page import Page
from gpufs.report.papers import Additions
from gpufs.report.summary import summary_section
from gpufs.report.words import joined


def study_page(study: Outline) -> Page:
    record, paper = study.record, Additions([], [], [])
    if study.settings["paper"]:
        paper = import_module(f"gpufs.report.papers.{study.settings['paper']}").additions(study)
    return Page(
        study.settings["name"],
        _subtitle(study),
        [*paper.findings, *findings(study), *provenance.notice(record)],
        [
            summary_section(study, trends.at_a_glance(study)),
            *paper.sections,
            *trends.accuracy_section(study),
            trends.stability_section(study),
            *trends.gap_section(study),
            *trends.bagging_section(study),
            features_section(study),
            *provenance.warnings_section(record),
            provenance.provenance_section(record, paper.citations),
        ],
    )


def _subtitle(study: Outline) -> str:
    sets = [f"{name} ({d['n_samples']} x {d['n_features']})" for name, d in study.datasets.items()]
    folds = sorted({described["n_folds"] for described in study.datasets.values()})
    return (
        f"Feature selection on {joined(sets) if len(sets) <= 3 else counted(len(sets), 'set')}: "
        f"{counted(study.settings['repeats'], 'repeat')} of "
        f"{' or '.join(f'{n}-fold' for n in folds)} cross-validation."
    )
