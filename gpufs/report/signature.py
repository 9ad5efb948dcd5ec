"""The page of a signature, and its answer for the terminal."""

import textwrap
from collections.abc import Mapping
from typing import Any

import pandas as pd

from gpufs.data.wording import counted
from gpufs.report import provenance, words
from gpufs.report.outline import Outline
from gpufs.report.page import Finding, Gallery, Listing, Page, Plot, Section
from gpufs.report.summary import TERMINAL_COLUMNS, aligned
from gpufs.report.words import number, percent
from gpufs.study.record import Record
from gpufs.study.signature.answer import best_scores

Tables = Mapping[str, pd.DataFrame]
N_PRINTED, N_DRAWN = 10, 50  # genes
FDR = 0.1


def signature_findings(tables: Tables, record: Record) -> list[Finding]:
    summary, genes = record["summary"], tables["signature"]
    sizes, n_genes = list(summary["k_by_fold"]), counted(summary["k"], "feature")
    selector = Outline(tables, record).variant(summary["selector"], summary["bags"])
    listed = f"{n_genes} by {selector}: {words.joined(genes['feature'], 6)}. "
    if genes["q_value"].notna().any():
        listed += f"With q < {FDR}: {(genes['q_value'] < FDR).sum()} of them. "
    listed += f"Across the folds, k was {sizes[0]}" + (f" to {sizes[-1]}." if sizes[1:] else ".")
    chance = "Shuffling within batches" if record["datasets"][0]["n_batches"] else "Chance"
    accuracy = f"Balanced accuracy {_with_interval(summary)}, by nested cross-validation; AUC "
    accuracy += f"{number(_value(summary['auc']))}."
    accuracy += f" {chance} gives {percent(summary['baseline'])}."
    stability = (
        f"{number(summary['stability'])} at half your sample size (the Jaccard overlap between "
        f"the lists of disjoint halves), against {number(summary['stability_null'])} on shuffled "
        "labels."
    )
    findings = [
        Finding("Verdict", summary["verdict"], "test" if summary["p_value"] else ""),
        Finding("Signature", listed, "genes"),
        Finding("Accuracy", accuracy, "accuracy"),
        Finding("Stability", stability, "genes"),
    ]
    if found := summary["validation"]:
        text = f"{counted(found['n_samples'], 'sample')} classified; see validation.csv."
        if "accuracy" in found:
            text += f" On the {found['n_labelled']} with labels, accuracy is "
            text += f"{percent(found['accuracy'])} and balanced accuracy {_with_interval(found)}."
        if found["n_in_training"]:
            text += f" Not scored: {found['n_in_training']} that are among the training samples."
        findings.append(Finding("Validation", text, "validation"))
    return findings


def signature_table(tables: Tables, record: Record) -> str:
    lines = [
        textwrap.fill(words.printable(f"{topic}: {text}"), TERMINAL_COLUMNS, subsequent_indent="  ")
        for topic, text, _ in signature_findings(tables, record)
    ]
    genes = gene_cells(tables["signature"])
    more = f"\n... and {len(genes) - N_PRINTED} more in signature.csv" * (len(genes) > N_PRINTED)
    return "\n".join(lines) + f"\n\n{aligned(genes.head(N_PRINTED), 2)}{more}"


def signature_page(tables: Tables, record: Record) -> Page:
    summary, data = record["summary"], record["datasets"][0]
    classes = words.joined(f"{name} ({n})" for name, n in data["classes"].items())
    sections = [_genes(tables, summary), _accuracy(summary), _size(tables, record)]
    if summary["p_value"]:
        sections.append(_test(tables))
    if summary["validation"]:
        sections.append(_validation(tables["validation"], summary))
    sections += [
        *provenance.warnings_section(record),
        Section("methods", "Methods", summary["methods"]),
        provenance.provenance_section(record, summary["citations"]),
    ]
    return Page(
        f"{record['settings']['name']}: {data['name']}",
        f"{data['n_samples']} samples and {data['n_features']} features; classes {classes}.",
        [*signature_findings(tables, record), *provenance.notice(record)],
        sections,
    )


def _value(value: float | None) -> float:
    return float("nan") if value is None else value


def _with_interval(found: Mapping[str, Any]) -> str:
    low, high = (percent(bound, 0) for bound in found["interval"])
    return f"{percent(found['balanced_accuracy'])} (about 95% interval {low} to {high})"


def gene_cells(genes: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Feature": genes["feature"],
            "Higher in": genes["higher_in"],
            "Rank": genes["rank"].map(str),
            "Effect (deviations)": genes["effect_size"].map(number),
            "Frequency (in halves)": genes["frequency"].map(lambda share: percent(share, 0)),
            "q": genes["q_value"].map(lambda q: words.ABSENT if pd.isna(q) else f"{q:.2g}"),
        }
    )


def _genes(tables: Tables, summary: Mapping[str, Any]) -> Section:
    from gpufs.report.signature_figures import dot_plot, heat_map

    genes, classes = tables["signature"], summary["classes"]
    drawn = genes.head(N_DRAWN)
    plots = [
        Plot(("heat_map",), heat_map(tables["expression"], drawn, classes)),
        Plot(("dot_plot",), dot_plot(drawn, classes)),
    ]
    first = f" The figures show the first {N_DRAWN}." * (len(genes) > N_DRAWN)
    return Section(
        "genes",
        "The signature",
        f"Selected on all the samples, and saved in signature.csv.{first}",
        [Gallery(plots), Listing(gene_cells(genes), "The list", len(genes) > 20, labels=2)],
        help=[
            "The heat map and the effects flatter the list, since it was chosen on these very "
            "samples: even noise shows a pattern. Trust the verdict and the q values instead.",
            "The effect is the gap between the highest and the lowest class mean, in within-class "
            "standard deviations. Frequency is the share of random half-samples that select the "
            "feature too. A feature with a low one could as well be another.",
            f"Among the features with q under {FDR}, about {FDR:.0%} at most are expected to be "
            "unrelated to the classes. The list is the shortest that classifies well, not a list "
            "of everything that differs.",
        ],
    )


def _confusion(matrix: list[list[float]], classes: list[str], title: str) -> Listing:
    cells = pd.DataFrame(matrix, columns=[f"Called {name}" for name in classes]).map(words.size)
    cells.insert(0, "True class", classes)
    return Listing(cells, title)


def _accuracy(summary: Mapping[str, Any]) -> Section:
    title = "Samples, as a mean over the repeats"
    return Section(
        "accuracy",
        "Accuracy",
        "Each sample was classified by a model that had not seen it, with the selector, the size "
        "and the features all chosen without it. predictions.csv has every call.",
        [_confusion(summary["confusion_matrix"], summary["classes"], title)],
        help=[
            "Balanced accuracy is the mean of the classes' own accuracies, so a large class can't "
            "carry it. It estimates what the whole procedure achieves on new samples like these.",
            "The interval is approximate, and wide on purpose. It counts patients, not samples.",
        ],
    )


def _size(tables: Tables, record: Record) -> Section:
    from gpufs.report.charts import curves
    from gpufs.report.signature_figures import bars
    from gpufs.report.trends import SIZE, lines_by

    study, summary = Outline(tables, record), record["summary"]
    rows = tables["accuracy"]
    rows = rows[~rows["optimistic"] & (rows["classifier"] == study.classifiers[0])]
    variants = [study.variant(*pair) for pair in zip(rows["selector"], rows["bags"], strict=True)]
    below = 100 * (rows["balanced_accuracy"] - rows["balanced_accuracy"].max())
    series = lines_by(rows.assign(value=below, variant=variants), "variant", str)
    plots = [
        Plot(("candidates",), curves("The candidates", SIZE, "Points behind the best", series)),
        Plot(("k_by_fold",), bars("The size that each fold chose", SIZE, summary["k_by_fold"])),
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


def _test(tables: Tables) -> Section:
    from gpufs.report.signature_figures import null_histogram

    best = best_scores(tables["repeats"])
    return Section(
        "test",
        "Against chance",
        f"The same search was run on {counted(len(best) - 1, 'shuffle')} of the labels. p is the "
        "share of all these runs, the real one included, that scored at least as well as it. "
        "Among perfect scores, the mean over all the candidates decides.",
        [Gallery([Plot(("permutations",), null_histogram(best[0], best[1:]))])],
        help=["The score is the best of many tries, so it is a test statistic, not an accuracy."],
    )


def _validation(table: pd.DataFrame, summary: Mapping[str, Any]) -> Section:
    found, columns = summary["validation"], ["sample", "class", "predicted"]
    content = [
        Listing(table[columns].rename(columns=str.capitalize), "Each sample", True, labels=3)
    ]
    if "accuracy" in found:
        content.insert(0, _confusion(found["confusion_matrix"], summary["classes"], "Samples"))
    return Section(
        "validation",
        "Validation",
        "The classifier was trained on all the samples, and applied as it is to the other cohort.",
        content,
        help=["The interval takes the cohort's samples to be independent of each other."],
    )
