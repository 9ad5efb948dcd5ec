"""The page of a study."""

from gpufs.phrases import counted
from gpufs.report import provenance
from gpufs.report.formatting import joined
from gpufs.report.page import Page
from gpufs.report.papers import Additions, all_vs_part, bagged_lists, synthetic
from gpufs.report.study import trends
from gpufs.report.study.findings import findings
from gpufs.report.study.outline import Outline
from gpufs.report.study.overview import summary_section
from gpufs.report.study.top_features import features_section
from gpufs.runs.record import Record
from gpufs.runs.tables import Tables

ADDITIONS = {
    "all_vs_part": all_vs_part.additions,
    "synthetic": synthetic.additions,
    "bagging": bagged_lists.additions,
}


def page(tables: Tables, record: Record) -> Page:
    study, paper = Outline(tables, record), Additions([], [], [])
    if name := study.settings.paper:
        paper = ADDITIONS[name](study)
    return Page(
        study.settings.name,
        _subtitle(study),
        [*paper.findings, *findings(study), *provenance.notice(record)],
        [
            summary_section(study),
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
    sets = [f"{name} ({d.n_samples} x {d.n_features})" for name, d in study.datasets.items()]
    folds = sorted({described.n_folds for described in study.datasets.values()})
    return (
        f"Feature selection on {joined(sets) if len(sets) <= 3 else counted(len(sets), 'set')}: "
        f"{counted(study.settings.repeats, 'repeat')} of "
        f"{' or '.join(f'{n}-fold' for n in folds)} cross-validation."
    )
