"""The page of a signature."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from gpufs.core.outcome import QUARTILES, Classes, Numbers
from gpufs.phrases import counted
from gpufs.report import formatting, provenance
from gpufs.report.charts import curves, lines_by
from gpufs.report.formatting import SIZE
from gpufs.report.measures import Measure, sides_of
from gpufs.report.page import Gallery, Listing, Page, Plot, Section
from gpufs.report.signature.score_sections import (
    accuracy_section,
    added_value_section,
    validation_section,
)
from gpufs.report.signature.signature_figures import bars, dot_plot, heat_map, null_histogram
from gpufs.report.signature.signature_text import FDR, findings, gene_cells, summary_of
from gpufs.runs.record import Record
from gpufs.runs.tables import Tables
from gpufs.signature.answer import Summary, best_scores
from gpufs.signature.methods import omitted_in_words, rule_in_words
from gpufs.study.description import Description

N_DRAWN = 50  # genes
EFFECTS = {  # by the kind of outcome: the label of its axis, and its meaning
    "classes": (
        "Effect, in standard deviations",
        "The effect is the gap between the highest and the lowest class mean, in within-class "
        "standard deviations.",
    ),
    "number": ("Size of the correlation", "The correlation is Pearson's, with the target."),
    "survival": (
        "Size of the log hazard ratio",
        "The hazard ratio is for one standard deviation of the feature, in a model of it alone.",
    ),
}
ON_PRESENCE = (
    " A feature that is higher by presence is missing from some classes more than from others. "
    "Its gaps count as low values, in its effect too."
)


def page(tables: Tables, record: Record) -> Page:
    summary, data = summary_of(record), record.datasets[0]
    sections = [_genes(tables, summary, data), accuracy_section(tables, summary)]
    sections += [*added_value_section(summary, data), _size(tables, record)]
    if summary.p_value:
        sections.append(_test(tables, record))
    if summary.validation:
        sections.append(validation_section(tables, summary))
    sections += [
        *provenance.warnings_section(record),
        Section("methods", "Methods", summary.methods),
        provenance.provenance_section(record, summary.citations),
    ]
    return Page(
        f"{record.options.name}: {data.name}",
        f"{data.n_samples} samples and {data.n_features} features; {_outcome(data)}.",
        [*findings(tables, record), *provenance.notice(record)],
        sections,
    )


def _outcome(data: Description) -> str:
    if data.outcome_kind is Classes:
        return "classes " + formatting.joined(f"{name} ({n})" for name, n in data.classes.items())
    return counted(data.n_events, "event") if data.n_events else data.outcome_kind.noun


def _genes(tables: Tables, summary: Summary, data: Description) -> Section:
    genes, (label, meaning) = tables.signature, EFFECTS[data.outcome]
    drawn = genes.head(N_DRAWN)
    plots = [
        Plot(("heat_map",), heat_map(tables.expression, drawn, _bands(tables, data))),
        Plot(("dot_plot",), dot_plot(drawn, sides_of(data), label)),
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
            f"{meaning} Frequency is the share of random half-samples that select the "
            "feature too. A feature with a low one could as well be another.",
            "Measured is the number of samples that have a value."
            + ON_PRESENCE * bool(summary.classes),
            f"Among the features with q under {FDR}, about {FDR:.0%} at most are expected to be "
            "unrelated to the outcome. The list is a short one that predicts well, not a list "
            "of everything that differs.",
        ],
    )


def _bands(tables: Tables, data: Description) -> pd.Series:
    """Each sample's band of the heat map, in the order in which they are drawn."""
    samples = tables.expression.groupby("sample", sort=False).first()
    if "target" in samples:
        samples = samples.sort_values("target", kind="stable")
        bands = np.array(QUARTILES)[Numbers.of(samples["target"]).strata]
        return pd.Series(pd.Categorical(bands, QUARTILES), samples.index, name="target")
    if "time" in samples:
        samples = samples.sort_values("time", kind="stable")
        bands = pd.Categorical.from_codes(samples["event"].astype(int), ["censored", "event"])
        return pd.Series(bands, samples.index, name="event and time")
    return samples["class"].astype(pd.CategoricalDtype(list(data.classes)))


def _candidates(accuracy: pd.DataFrame, record: Record) -> Figure:
    classifier = record.options.classifiers[0]
    rows = accuracy[~accuracy["optimistic"] & (accuracy["classifier"] == classifier)]
    measure = Measure(summary_of(record).metric)
    pairs = zip(rows["selector"], rows["bags"], strict=True)
    rows = rows.assign(
        variant=[formatting.titled(record, selector, bags) for selector, bags in pairs],
        value=measure.factor * (rows["score"] - rows["score"].max()),
    )
    series = lines_by(rows, "variant", str)
    label = "Points, relative to the best" if measure.in_percent else "Relative to the best"
    return curves(f"The candidates' {measure.noun}", SIZE, label, series)


def _size(tables: Tables, record: Record) -> Section:
    sizes = summary_of(record).k_by_fold
    plots = [
        Plot(("candidates",), _candidates(tables.accuracy, record)),
        Plot(("k_by_fold",), bars("The size that each fold chose", SIZE, sizes)),
    ]
    return Section(
        "size",
        "How many features",
        f"{rule_in_words(record.datasets[0])}.",
        [Gallery(plots)],
        help=[
            "The best candidate's own score is optimistic, so only the gaps are drawn. If the "
            "folds chose very different sizes, the data do not settle k.",
        ],
    )


def _test(tables: Tables, record: Record) -> Section:
    data, word = record.datasets[0], summary_of(record).outcome_word
    best = best_scores(tables.repeats, data)
    return Section(
        "test",
        "Against chance",
        f"The same search was run on {counted(len(best) - 1, 'shuffle')} of the {word}s. p is the "
        "share of all these runs, the real one included, that scored at least as well as it. "
        f"{omitted_in_words(data, record.titles)}"
        "Among perfect scores, the mean over all the candidates decides.",
        [Gallery([Plot(("permutations",), null_histogram(best[0], best[1:]))])],
        help=["The score is the best of many tries, so it is a test statistic, not an accuracy."],
    )
