"""The page of a signature."""

from collections.abc import Sequence

import pandas as pd
from matplotlib.figure import Figure

from gpufs.phrases import counted
from gpufs.report import formatting, provenance
from gpufs.report.charts import curves, lines_by
from gpufs.report.formatting import SIZE
from gpufs.report.page import Gallery, Listing, Page, Plot, Section
from gpufs.report.signature.signature_figures import bars, dot_plot, heat_map, null_histogram
from gpufs.report.signature.signature_text import FDR, findings, gene_cells, summary_of
from gpufs.runs.record import Record
from gpufs.runs.tables import Tables
from gpufs.signature.answer import Summary, best_scores
from gpufs.study.description import Description

N_DRAWN = 50  # genes


def page(tables: Tables, record: Record) -> Page:
    summary, data = summary_of(record), record.datasets[0]
    classes = formatting.joined(f"{name} ({n})" for name, n in data.classes.items())
    sections = [_genes(tables, summary), _accuracy(summary), _size(tables, record)]
    if summary.p_value:
        sections.append(_test(tables, data))
    if summary.validation:
        sections.append(_validation(tables.validation, summary))
    sections += [
        *provenance.warnings_section(record),
        Section("methods", "Methods", summary.methods),
        provenance.provenance_section(record, summary.citations),
    ]
    return Page(
        f"{record.options.name}: {data.name}",
        f"{data.n_samples} samples and {data.n_features} features; classes {classes}.",
        [*findings(tables, record), *provenance.notice(record)],
        sections,
    )


def _genes(tables: Tables, summary: Summary) -> Section:
    genes, classes = tables.signature, summary.classes
    drawn = genes.head(N_DRAWN)
    plots = [
        Plot(("heat_map",), heat_map(tables.expression, drawn, classes)),
        Plot(("dot_plot",), dot_plot(drawn, classes)),
    ]
    table = Listing(gene_cells(genes), "The list", folded=len(genes) > 20, labels=2)
    first = f" The figures show the first {N_DRAWN}." if len(genes) > N_DRAWN else ""
    return Section(
        "genes",
        "The signature",
        f"Selected on all the samples, and saved in signature.csv.{first}",
        [Gallery(plots), table],
        help=[
            "The heat map and the effects flatter the list, since it was chosen on these very "
            "samples: even noise shows a pattern. Trust the verdict and the q values instead.",
            "The effect is the gap between the highest and the lowest class mean, in within-class "
            "standard deviations. Frequency is the share of random half-samples that select the "
            "feature too. A feature with a low one could as well be another.",
            "Measured is the number of samples that have a value. A feature that is higher by "
            "presence is missing from some classes more than from others. Its gaps count as low "
            "values, in its effect too.",
            f"Among the features with q under {FDR}, about {FDR:.0%} at most are expected to be "
            "unrelated to the classes. The list is the shortest that classifies well, not a list "
            "of everything that differs.",
        ],
    )


def _confusion(matrix: Sequence[Sequence[float]], classes: list[str], title: str) -> Listing:
    cells = pd.DataFrame(matrix, columns=[f"Called {name}" for name in classes]).map(
        formatting.size
    )
    cells.insert(0, "True class", classes)
    return Listing(cells, title)


def _accuracy(summary: Summary) -> Section:
    title = "Samples, as a mean over the repeats"
    return Section(
        "accuracy",
        "Accuracy",
        "Each sample was classified by a model that had not seen it, with the selector, the size "
        "and the features all chosen without it. predictions.csv has every call, with its scores.",
        [_confusion(summary.confusion_matrix, summary.classes, title)],
        help=[
            "Balanced accuracy is the mean of the classes' own accuracies, so a large class can't "
            "carry it. It estimates what the whole procedure achieves on new samples like these.",
            "The interval is approximate, and wide on purpose. It counts patients, not samples.",
        ],
    )


def _candidates(accuracy: pd.DataFrame, record: Record) -> Figure:
    classifier = record.options.classifiers[0]
    rows = accuracy[~accuracy["optimistic"] & (accuracy["classifier"] == classifier)]
    pairs = zip(rows["selector"], rows["bags"], strict=True)
    rows = rows.assign(
        variant=[formatting.titled(record, selector, bags) for selector, bags in pairs],
        value=100 * (rows["balanced_accuracy"] - rows["balanced_accuracy"].max()),
    )
    series = lines_by(rows, "variant", str)
    return curves("The candidates' balanced accuracy", SIZE, "Points, relative to the best", series)


def _size(tables: Tables, record: Record) -> Section:
    sizes = summary_of(record).k_by_fold
    plots = [
        Plot(("candidates",), _candidates(tables.accuracy, record)),
        Plot(("k_by_fold",), bars("The size that each fold chose", SIZE, sizes)),
    ]
    return Section(
        "size",
        "How many features",
        "The shortest list within one standard error of the best was kept, from the steadier "
        "selector among equals.",
        [Gallery(plots)],
        help=[
            "The best candidate's own score is optimistic, so only the gaps are drawn. If the "
            "folds chose very different sizes, the data do not settle k.",
        ],
    )


def _test(tables: Tables, data: Description) -> Section:
    best = best_scores(tables.repeats, data)
    return Section(
        "test",
        "Against chance",
        f"The same search was run on {counted(len(best) - 1, 'shuffle')} of the labels. p is the "
        "share of all these runs, the real one included, that scored at least as well as it. "
        "Among perfect scores, the mean over all the candidates decides.",
        [Gallery([Plot(("permutations",), null_histogram(best[0], best[1:]))])],
        help=["The score is the best of many tries, so it is a test statistic, not an accuracy."],
    )


def _validation(table: pd.DataFrame, summary: Summary) -> Section:
    found = summary.validation
    cells = table[["sample", "class", "predicted"]].rename(columns=str.capitalize)
    content = [Listing(cells, "Each sample", folded=True, labels=3)]
    if found and found.confusion_matrix:
        content.insert(0, _confusion(found.confusion_matrix, summary.classes, "Samples"))
    applied = "applied as it is to the other cohort."
    if found and found.aligned:
        applied += " That came on another scale, so it was first aligned, without its labels."
    return Section(
        "validation",
        "Validation",
        f"The model was fitted on all the samples, and {applied}",
        content,
        help=["The interval takes the cohort's samples to be independent of each other."],
    )
