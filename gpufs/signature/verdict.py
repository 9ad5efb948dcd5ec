"""A signature's verdict and its methods paragraph."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from gpufs.phrases import counted
from gpufs.signature.answer import Summary
from gpufs.signature.feature_tests import FEWEST_LABELLINGS
from gpufs.signature.fitting import N_SPLITS
from gpufs.study.description import Description
from gpufs.study.settings import Settings

LEVEL = 0.05

CITATIONS = {
    "nested": "Varma and Simon 2006, BMC Bioinformatics 7:91",
    "one standard error": "Breiman, Friedman, Olshen and Stone 1984, Classification and "
    "Regression Trees",
    "interval": "Clopper and Pearson 1934, Biometrika 26:404",
    "permutation": "Ojala and Garriga 2010, J Mach Learn Res 11:1833",
    "statistic": "Kruskal and Wallis 1952, J Am Stat Assoc 47:583",
    "fdr": "Benjamini and Hochberg 1995, J R Stat Soc B 57:289",
    "dlda": "Dudoit, Fridlyand and Speed 2002, J Am Stat Assoc 97:77",
    "moderated_f": "Smyth 2004, Stat Appl Genet Mol Biol 3:3",
    "tmm": "Robinson and Oshlack 2010, Genome Biol 11:R25",
    "filter_counts": "Chen, Lun and Smyth 2016, F1000Research 5:1438",
    "normalise_counts": "Robinson and Oshlack 2010, Genome Biol 11:R25",
    "quantile": "Bolstad et al. 2003, Bioinformatics 19:185",
    "mrmr": "Ding and Peng 2005, J Bioinform Comput Biol 3:185",
    "multisurf": "Urbanowicz et al. 2018, J Biomed Inform 85:168",
}


@dataclass(frozen=True)
class Account:
    """How a signature was found, as its results record it."""

    settings: Settings
    data: Description
    titles: dict[str, str]  # of the methods and models, by name
    version: str


def with_words(summary: Summary, account: Account) -> Summary:
    methods, citations = _methods(summary, account)
    verdict = _verdict(summary, account)
    if summary.validation:
        verdict = f"{verdict} {summary.validation.caution}".rstrip()
        methods = f"{methods} {summary.validation.methods}"
    return replace(summary, verdict=verdict, methods=methods, citations=tuple(citations))


def _verdict(summary: Summary, account: Account) -> str:
    """It follows p alone."""
    p, fixed = summary.p_value, account.data.held_fixed
    n_permutations, ways = account.settings.permutations, summary.n_labellings
    if ways < FEWEST_LABELLINGS:
        reason = "there are too few independent samples. The labels"
        if account.data.covariates:
            reason = f"the label can't be told from {fixed}. Among like samples, the labels"
        elif fixed:
            reason = "the label can't be told from the batch. Within the batches, the labels"
        return (
            f"No verdict, and no p or q: {reason} can be arranged in only {counted(ways, 'way')}, "
            f"and a test needs {FEWEST_LABELLINGS}."
        )
    if p is None or (1 + n_permutations) * LEVEL < 1:
        return f"No verdict: {counted(n_permutations, 'permutation')} can't show signal. Use 999."
    beyond = f" beyond {fixed}" if fixed else ""
    shuffled = f"labels shuffled {shuffled_where(account.data)}" if fixed else "shuffled labels"
    if p > LEVEL:
        return (
            f"No evidence of signal{beyond} (p = {p:.2g}): {shuffled} often do as well. The list "
            "may be chance alone, and should not be used as a signature."
        )
    return (
        f"There is evidence of signal{beyond} (p = {p:.2g}): the classes are told apart better "
        f"than {shuffled} are."
    )


def shuffled_where(data: Description) -> str:
    """What completes "The labels were shuffled ...", or "" if they were shuffled freely."""
    if data.covariates:
        return "among like samples"
    return "within batches" if data.n_batches else ""


def _methods(summary: Summary, account: Account) -> tuple[str, list[str]]:
    """The paragraph, and its sources."""
    settings, data, titles, used = account.settings, account.data, account.titles, []

    def cite(topic: str) -> str:
        if topic not in CITATIONS:
            return ""
        used.append(CITATIONS[topic])
        return f" ({_short(CITATIONS[topic])})"

    selectors = ", ".join(titles[name] + cite(name) for name in settings.selectors)
    model = settings.classifiers[0]
    sizes = settings.k if isinstance(settings.k, str) else _sizes(settings.k, data)
    bagged = f", each with {settings.bags} bags," * (settings.bags != [0])
    parts = [
        f"The signature was found with gpufs {account.version} (seed "
        f"{settings.seed}) in {data.n_samples} samples and {data.n_features} features.",
        *_steps(data, cite),
        _adjustment(data),
        f"Candidate selectors ({selectors}){bagged} and list sizes ({sizes}) were compared by the "
        f"balanced accuracy of {titles[model]}{cite(model)} in "
        f"{counted(settings.repeats, 'repeat')} of stratified {data.n_folds}-fold "
        "cross-validation, with selection inside each fold. The shortest list within one standard "
        f"error of the best was kept{cite('one standard error')}, from the steadier selector among "
        f"equals: {counted(summary.k, 'feature')} by {titles[summary.selector]}.",
        f"Accuracy was estimated by nested cross-validation{cite('nested')}, which repeated that "
        "choice within each outer training fold. Its approximate 95% interval is a binomial one"
        f"{cite('interval')} on half the effective number of independent samples.",
    ]
    if data.n_units < data.n_samples:
        parts.append(f"Samples were split and shuffled in {data.n_units} whole groups.")
    if summary.p_value is not None:
        within = f" {shuffled_where(data)}".rstrip()
        n_permutations = data.n_permutations or settings.permutations
        every = "all " * (n_permutations == summary.n_labellings - 1)
        averaged = ", as a mean over the repeats," * (
            data.tests_every_repeat and settings.repeats > 1
        )
        within_folds = ", which for this test stayed within the folds" * data.shuffled_within_folds
        parts.append(
            f"The best candidate's cross-validated score{averaged} was tested against "
            f"{every}{counted(n_permutations, 'permutation')} of the labels{within}"
            f"{within_folds}, each analysed alike{cite('permutation')}. "
            "Each listed feature's Kruskal-Wallis statistic"
            f"{cite('statistic')} was compared with those of all features under as many "
            f"permutations, and q values were adjusted over all features{cite('fdr')}, with p = 1 "
            "for those not listed."
        )
    parts.append(
        "Stability is the mean Jaccard index between the lists from two disjoint halves of the "
        f"samples, over {N_SPLITS} splits."
    )
    return " ".join(filter(None, parts)), used


def _steps(data: Description, cite: Callable[[str], str]) -> list[str]:
    """A sentence on the steps that were applied once, and one on those learned in the folds."""
    sentences = []
    for in_folds in (False, True):
        titles = [step.title + cite(step.name) for step in data.steps if step.in_folds == in_folds]
        if titles and in_folds:
            sentences.append(
                f"The values were {', then '.join(titles)}, as learned from each training fold "
                "alone, and from all the samples for the final model."
            )
        elif titles:
            sentences.append(f"Each sample's values were first {', then '.join(titles)}.")
    return sentences


def _adjustment(data: Description) -> str:
    if not (data.covariates or data.adjusted_for_batch):
        return ""
    return (
        f"The linear effects of {data.held_fixed} were fitted in each training fold, and taken out "
        "of every numeric feature. No held-out label was used. The class was fitted beside them "
        "only for features in which it passed a Bonferroni-corrected F test, and never in the "
        "permutation test."
    )


def _short(citation: str) -> str:
    """Up to its year."""
    return citation[: next(i for i, c in enumerate(citation) if c.isdigit()) + 4]


def _sizes(k: list[int], data: Description) -> str:
    sizes = sorted({min(size, data.n_features) for size in k})
    return ", ".join(map(str, sizes)) if len(sizes) <= 12 else f"{sizes[0]} to {sizes[-1]}"
