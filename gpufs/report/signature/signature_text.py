"""A signature's answer in sentences, and its list of genes."""

import math

import pandas as pd

from gpufs.phrases import counted
from gpufs.report import formatting, short_forms
from gpufs.report.formatting import number, percent
from gpufs.report.measures import Measure
from gpufs.report.page import Finding
from gpufs.runs.record import Record
from gpufs.runs.tables import Tables
from gpufs.signature.answer import Summary
from gpufs.signature.methods import shuffled_where
from gpufs.signature.search.added_value import AddedValue
from gpufs.signature.validation_summary import ValidationSummary

N_PRINTED = 10  # genes
FDR = 0.1
EFFECT_COLUMNS = {  # a list shows the first that it has
    "hazard_ratio": "Hazard ratio (per deviation)",
    "correlation": "Correlation",
    "effect_size": "Effect (deviations)",
}


def summary_of(record: Record) -> Summary:
    assert record.summary is not None
    return record.summary


def terminal(tables: Tables, record: Record) -> str:
    lines = [
        short_forms.wrapped(f"{topic}: {text}", "  ") for topic, text, _ in findings(tables, record)
    ]
    genes = tables.signature
    lines += ["", short_forms.aligned(gene_cells(genes.head(N_PRINTED)), 2)]
    if len(genes) > N_PRINTED:
        lines.append(f"... and {len(genes) - N_PRINTED} more in signature.csv")
    return "\n".join(lines)


def notebook(tables: Tables, record: Record) -> str:
    return short_forms.in_notebook(findings(tables, record), gene_cells(tables.signature))


def findings(tables: Tables, record: Record) -> list[Finding]:
    summary = summary_of(record)
    made = [
        Finding("Verdict", summary.verdict, "test" if summary.p_value else ""),
        Finding("Signature", _genes(tables.signature, record), "genes"),
        Finding("Accuracy", _accuracy(record), "accuracy"),
        Finding("Stability", _stability(summary), "genes"),
    ]
    if summary.added_value:
        made.insert(3, Finding("Added value", _added_value(summary.added_value, record), "added"))
    if summary.validation:
        place = 1 if summary.validation.caution else len(made)  # the verdict ends on the caution
        made.insert(
            place,
            Finding("Validation", _validation(summary.validation, summary.metric), "validation"),
        )
    return made


def gene_cells(genes: pd.DataFrame) -> pd.DataFrame:
    effect = next(name for name in EFFECT_COLUMNS if name in genes)
    cells = pd.DataFrame(
        {
            "Feature": genes["feature"],
            "Higher in": genes["higher_in"].astype(str),
            "Rank": genes["rank"].map(str),
            EFFECT_COLUMNS[effect]: genes[effect].map(number),
            "Frequency (in halves)": genes["frequency"].map(lambda share: percent(share, 0)),
            "q": genes["q_value"].map(lambda q: formatting.ABSENT if pd.isna(q) else f"{q:.2g}"),
        }
    )
    if "n_measured" in genes:  # results of earlier releases lack it
        cells.insert(3, "Measured", genes["n_measured"].map(str))
        cells.loc[genes["by_presence"], "Higher in"] += " (by presence)"
    return cells


def _genes(genes: pd.DataFrame, record: Record) -> str:
    summary = summary_of(record)
    selector = formatting.titled(record, summary.selector, summary.bags)
    first = formatting.joined(genes["feature"], 6)
    text = f"{counted(summary.k, 'feature')} by {selector}: {first}."
    if genes["q_value"].notna().any():
        text += f" With q < {FDR}: {(genes['q_value'] < FDR).sum()} of them."
    least, *more = summary.k_by_fold
    return f"{text} Across the folds, k was {least}" + (f" to {more[-1]}." if more else ".")


def _accuracy(record: Record) -> str:
    summary, data = summary_of(record), record.datasets[0]
    measure = Measure(summary.metric)
    score = f"{measure.title} {measure.with_interval(summary.score, summary.interval)}"
    baseline = measure.worded(summary.baseline)
    if summary.classes:
        auc = number(math.nan if summary.auc is None else summary.auc)
        chance = f"Shuffling {where}" if (where := shuffled_where(data)) else "Chance"
        return f"{score}, by nested cross-validation; AUC {auc}. {chance} gives {baseline}."
    beside = f", where chance gives {baseline}"
    if summary.added_value:
        beside = f" of the features with {formatting.joined(data.covariates)}"
    other = Measure(data.outcome_kind.metrics[1])
    second = other.worded(getattr(summary, other.name))
    return f"{score}, by nested cross-validation{beside}. {other.title} is {second}."


def gain_of(added: AddedValue, measure: Measure) -> str:
    low, high = (measure.change(bound).removesuffix(" points") for bound in added.interval)
    return f"{measure.change(added.gain)} (about 95% interval {low} to {high})"


def _added_value(added: AddedValue, record: Record) -> str:
    measure, names = Measure(summary_of(record).metric), record.datasets[0].covariates
    alone, features, both = map(measure.worded, (added.covariates, added.features, added.both))
    return (
        f"{measure.title} is {alone} for {formatting.joined(names)} alone, {features} for the "
        f"features alone and {both} for both: a gain of {gain_of(added, measure)}."
    )


def _stability(summary: Summary) -> str:
    return (
        f"{number(summary.stability)} at half your sample size (the Jaccard overlap between "
        f"the lists of disjoint halves), against {number(summary.stability_null)} on shuffled "
        f"{summary.outcome_word}s."
    )


def _validation(found: ValidationSummary, metric: str) -> str:
    measure = Measure(metric)
    done = "classified" if measure.in_percent else "predicted"
    text = f"{counted(found.n_samples, 'sample')} {done}; see validation.csv."
    if found.aligned:
        text += " They came on another scale, and were aligned to the training samples."
    if found.score is not None and found.interval:
        score = measure.with_interval(found.score, found.interval)
        if found.accuracy is None:
            text += f" On the {found.n_labelled} with a known outcome, {measure.noun} is {score}."
        else:
            text += f" On the {found.n_labelled} with labels, accuracy is "
            text += f"{percent(found.accuracy)} and balanced accuracy {score}."
    if found.n_in_training:
        text += f" Not scored: {found.n_in_training} that are among the training samples."
    return text
