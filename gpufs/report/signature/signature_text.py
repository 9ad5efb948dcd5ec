"""A signature's answer in sentences, and its list of genes."""

import math

import pandas as pd

from gpufs.phrases import counted
from gpufs.report import formatting, short_forms
from gpufs.report.formatting import number, percent
from gpufs.report.page import Finding
from gpufs.runs.record import Record
from gpufs.runs.tables import Tables
from gpufs.signature.answer import Summary
from gpufs.signature.validation_summary import ValidationSummary
from gpufs.signature.verdict import shuffled_where

N_PRINTED = 10  # genes
FDR = 0.1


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
    if summary.validation:
        place = 1 if summary.validation.caution else len(made)  # the verdict ends on the caution
        made.insert(place, Finding("Validation", _validation(summary.validation), "validation"))
    return made


def gene_cells(genes: pd.DataFrame) -> pd.DataFrame:
    cells = pd.DataFrame(
        {
            "Feature": genes["feature"],
            "Higher in": genes["higher_in"].astype(str),
            "Rank": genes["rank"].map(str),
            "Effect (deviations)": genes["effect_size"].map(number),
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
    summary = summary_of(record)
    where = shuffled_where(record.datasets[0])
    chance = f"Shuffling {where}" if where else "Chance"
    score = _with_interval(summary.score, summary.interval)
    auc = math.nan if summary.auc is None else summary.auc
    return (
        f"Balanced accuracy {score}, by nested cross-validation; AUC "
        f"{number(auc)}. {chance} gives {percent(summary.baseline)}."
    )


def _stability(summary: Summary) -> str:
    return (
        f"{number(summary.stability)} at half your sample size (the Jaccard overlap between "
        f"the lists of disjoint halves), against {number(summary.stability_null)} on shuffled "
        "labels."
    )


def _validation(found: ValidationSummary) -> str:
    text = f"{counted(found.n_samples, 'sample')} classified; see validation.csv."
    if found.aligned:
        text += " They came on another scale, and were aligned to the training samples."
    if found.accuracy is not None and found.balanced_accuracy is not None and found.interval:
        text += f" On the {found.n_labelled} with labels, accuracy is "
        balanced = _with_interval(found.balanced_accuracy, found.interval)
        text += f"{percent(found.accuracy)} and balanced accuracy {balanced}."
    if found.n_in_training:
        text += f" Not scored: {found.n_in_training} that are among the training samples."
    return text


def _with_interval(score: float, interval: list[float]) -> str:
    low, high = (percent(bound, 0) for bound in interval)
    return f"{percent(score)} (about 95% interval {low} to {high})"
