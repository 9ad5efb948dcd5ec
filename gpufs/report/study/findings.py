"""What a study found, in sentences. Each is worked out from the results."""

import pandas as pd

from gpufs.phrases import counted
from gpufs.report.formatting import OPTIMISTIC, bagged, joined, number, percent
from gpufs.report.page import Finding
from gpufs.report.study.outline import Outline

MOST_NAMED = 4  # with more datasets, a sentence names only the extremes
MANY_ZEROS = 0.1  # of the selected features
SAME_STABILITY = 0.02
NEAR_NULL = 0.1


def findings(study: Outline) -> list[Finding]:
    made = [
        Finding(study.measure.title, _accuracy(study), "accuracy"),
        Finding("Stability", _stability(study), "stability"),
        Finding("Selection bias", _gap(study), "gap"),
        Finding("Bagging", _bagging(study), "bagging"),
        Finding("Features", _features(study), "features"),
        Finding("Zero scores", _zeros(study), "summary"),
    ]
    return [finding for finding in made if finding.text]


def terminal_notes(study: Outline) -> list[str]:
    """The findings that the terminal's table does not show."""
    return [text for text in (_bagging(study), _zeros(study)) if text]


def _by_dataset(values: pd.Series, worded: dict[str, str]) -> str:
    if len(values) <= MOST_NAMED:
        return joined(worded.values())
    return f"between {worded[str(values.idxmin())]} and {worded[str(values.idxmax())]}"


def _accuracy(study: Outline) -> str:
    if not study.classifiers:
        return ""
    measure = study.measure
    accuracy = study.means[measure.name]
    worded = {
        name: f"{measure.worded(accuracy[name], 0)} on {name} "
        f"(guessing: {measure.worded(study.baseline(name), 0)})"
        for name in study.datasets
    }
    listed = _by_dataset(accuracy, worded)
    if study.protocol == "part":
        text = f"Held-out {measure.noun} is {listed}."
    else:
        text = (
            f"{measure.title} under {OPTIMISTIC} is {listed}. The features were chosen with the "
            "test rows in view, so new samples would score less: run protocols=[part] for a fair "
            "figure."
        )
    if weak := [name for name in study.datasets if not study.beats_guessing(name)]:
        guess = "guessing the largest class" if measure.in_percent else "guessing"
        text += f" On {joined(weak)} that is not clearly better than {guess}."
    selectors, classifiers = (
        study.title(names[0]) if len(names) == 1 else counted(len(names), noun)
        for names, noun in ((study.selectors, "selector"), (study.classifiers, study.model_noun))
    )
    several = len(study.selectors) > 1 or len(study.classifiers) > 1
    mean = "the mean, not the best, " if several else ""
    return f"{text} This is {mean}for {selectors} with {classifiers}, {study.quoted_at}."


def _stability(study: Outline) -> str:
    if not study.has_null:
        return (
            "It can't be judged from this run: folds share most of their rows, so their lists "
            "overlap even on noise. Run permutations=1 to see by how much."
        )
    means = study.means
    worded = {
        name: f"{number(means['jaccard'][name])} on {name} "
        f"(shuffled labels: {number(means['jaccard_null'][name])})"
        for name in study.datasets
    }
    text = f"The overlap between two folds' lists is {_by_dataset(means['jaccard'], worded)}."
    net = means["jaccard"] - means["jaccard_null"]
    if weak := list(net.index[net < NEAR_NULL]):
        text += f" On {joined(weak)} that is hardly more than noise gave, if at all."
    if study.settings.permutations == 1:
        text += " With one shuffle, that level is rough."
    by_selector = study.summary.groupby("selector", sort=False)[["jaccard", "jaccard_null"]].mean()
    net = by_selector["jaccard"] - by_selector["jaccard_null"]
    if net.max() - net.min() > SAME_STABILITY:
        most, least = (
            f"{study.title(name)} ({number(net[name], 2, '+')})"
            for name in (str(net.idxmax()), str(net.idxmin()))
        )
        text += f" Net of noise, {most} is the steadiest and {least} the least."
    return text


def _gap(study: Outline) -> str:
    if not study.has_gap:
        return ""
    gap = study.means["gap"]
    worded = {name: f"{study.measure.change(gap[name])} on {name}" for name in study.datasets}
    return (
        f"{OPTIMISTIC} selects once on all rows, not inside each fold. Its effect on the apparent "
        f"{study.measure.noun} is {_by_dataset(gap, worded)}."
    )


def _bagging(study: Outline) -> str:
    if len(study.bags) < 2:
        return ""
    variants, most = study.variants, study.bags[-1]
    by_bags = variants.groupby("bags").mean(numeric_only=True)
    stability = variants.pivot_table("jaccard", ["dataset", "selector"], "bags")
    others = [n for n in study.bags[:-1] if n <= 1] or study.bags[:1]

    def level(bags: int) -> str:
        null = by_bags["jaccard_null"][bags]
        beside = number(null) if study.has_null else "not measured"
        return f"{number(by_bags['jaccard'][bags])} with {bagged(bags)} (shuffled: {beside})"

    def tally(bags: int) -> str:
        steadier = (stability[most] - stability[bags] > SAME_STABILITY).sum()
        return f"than with {bagged(bags)} in {steadier} of {counted(len(stability), 'case')}"

    text = (
        f"Mean stability is {level(most)}, against {joined(map(level, others))}. "
        f"With {bagged(most)}, lists are steadier {joined(map(tally, others))}."
    )
    if study.classifiers:
        scores = by_bags[study.measure.name]
        change = study.measure.change(scores[most] - scores[others[0]])
        text += f" {study.accuracy_label} differs by {change} from that with {bagged(others[0])}."
    return text


def _features(study: Outline) -> str:
    if len(study.datasets) > MOST_NAMED:
        return ""
    leaders = (
        f"on {name}, {joined(top['feature'][:3])}" for name, top in study.top_features.items()
    )
    text = f"Selected most often: {'; '.join(leaders)}."
    if study.classifiers and not all(study.beats_guessing(name) for name in study.datasets):
        text += f" Where {study.measure.noun} is near guessing, such a list may be chance alone."
    return text


def _zeros(study: Outline) -> str:
    summary = study.summary.assign(share=study.summary["zero_scored"] / study.summary["size"])
    many = summary[summary["share"] >= MANY_ZEROS]
    cases = [
        f"{study.title(str(selector))} (up to {percent(rows['share'].max(), 0)}, on "
        f"{joined(rows['dataset'], MOST_NAMED)})"
        for selector, rows in many.groupby("selector", sort=False)
    ]
    if not cases:
        return ""
    return (
        f"Many selected features scored zero with {joined(cases)}. The tie rule filled those "
        "places, not the method."
    )
