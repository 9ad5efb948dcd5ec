"""A signature's methods paragraph, with its sources."""

from collections.abc import Callable
from dataclasses import dataclass

from gpufs.core.outcome import Classes, Numbers
from gpufs.phrases import counted
from gpufs.signature.answer import Summary
from gpufs.signature.search.candidates import LEANINGS
from gpufs.signature.search.fitting import N_SPLITS
from gpufs.study.description import Description
from gpufs.study.settings import Settings

CRITERIA = {
    "balanced_accuracy": "balanced accuracy",
    "r2": "R²",
    "concordance": "concordance",
}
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
    "concordance": "Harrell et al. 1982, JAMA 247:2543",
    "cox": "Cox 1972, J R Stat Soc B 34:187",
    "ridge": "Hoerl and Kennard 1970, Technometrics 12:55",
    "elastic_net": "Zou and Hastie 2005, J R Stat Soc B 67:301",
    "blend": "Tibshirani and Efron 2002, Stat Appl Genet Mol Biol 1:1",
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


def shuffled_where(data: Description) -> str:
    """What completes "The labels were shuffled ...", or "" if they were shuffled freely."""
    if data.covariates:
        return "among like samples"
    return "within batches" if data.n_batches else ""


def methods_of(summary: Summary, account: Account) -> tuple[str, list[str]]:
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
        f"{CRITERIA[summary.metric]}{cite(summary.metric)} of {titles[model]}{cite(model)} in "
        f"{counted(settings.repeats, 'repeat')} of stratified {data.n_folds}-fold "
        "cross-validation, with selection inside each fold. "
        f"{rule_in_words(data, cite)}: {counted(summary.k, 'feature')} by "
        f"{titles[summary.selector]}.",
        _blend(data, cite),
        f"Accuracy was estimated by nested cross-validation{cite('nested')}, which repeated that "
        "choice within each outer training fold.",
        _interval(data, cite),
    ]
    if data.n_units < data.n_samples:
        parts.append(f"Samples were split and shuffled in {data.n_units} whole groups.")
    if summary.p_value is not None:
        within = f" {shuffled_where(data)}".rstrip()
        n_permutations = data.n_permutations or settings.permutations
        every = "all " * (n_permutations == summary.n_labellings - 1)
        statistic = "score test on its ranks"
        if summary.classes:
            statistic = f"Kruskal-Wallis statistic{cite('statistic')}"
        has_mean = data.tests_every_repeat and settings.repeats > 1
        averaged = ", as a mean over the repeats," * has_mean
        within_folds = ", which for this test stayed within the folds" * data.shuffled_within_folds
        parts.append(
            f"The best candidate's cross-validated score{averaged} was tested against "
            f"{every}{counted(n_permutations, 'permutation')} of the {summary.outcome_word}s"
            f"{within}{within_folds}, each analysed alike{cite('permutation')}. "
            f"{omitted_in_words(data, titles)}"
            f"Each listed feature's {statistic} was compared with those of all features under "
            f"as many permutations, and q values were adjusted over all features{cite('fdr')}, "
            "with p = 1 for those not listed."
        )
    parts.append(
        "Stability is the mean Jaccard index between the lists from two disjoint halves of the "
        f"samples, over {N_SPLITS} splits."
    )
    return " ".join(filter(None, parts)), used


def rule_in_words(data: Description, cite: Callable[[str], str] = lambda topic: "") -> str:
    """How the size was chosen, as a sentence without its full stop."""
    if data.outcome_kind is Classes:
        return (
            "The shortest list within one standard error of the best was kept"
            f"{cite('one standard error')}, from the steadier selector among equals"
        )
    size, per_doubling, per_halving = LEANINGS[data.outcome_kind]
    return (
        f"The best selector and size were kept, with a leaning toward {size} features: each "
        f"doubling had to gain {per_doubling} standard errors, and each halving {per_halving}"
    )


def omitted_in_words(data: Description, titles: dict[str, str]) -> str:
    """A sentence and a space on the selectors that the permutation test omits, or ""."""
    names = " and ".join(titles[name] for name in data.untested)
    return f"{names} took no part in that test, on the real outcome or the shuffles. " * bool(names)


def _blend(data: Description, cite: Callable[[str], str]) -> str:
    if data.covariates:
        return (
            "To score the features together with the covariates, the model's cross-validated "
            f"values were entered beside them in a second model{cite('blend')}. The covariates "
            "alone, and the unadjusted features alone, were scored on the same folds."
        )
    if data.outcome_kind is Numbers:
        return "The predictions were rescaled by regression on their cross-validated values."
    return ""


def _interval(data: Description, cite: Callable[[str], str]) -> str:
    if data.outcome_kind is Classes:
        return (
            f"Its approximate 95% interval is a binomial one{cite('interval')} on half the "
            "effective number of independent samples."
        )
    return (
        "Its approximate 95% interval comes from each independent sample's influence on the score, "
        "widened for the training samples that the folds share."
    )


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
    text = (
        f"The linear effects of {data.held_fixed} were fitted in each training fold, and taken out "
        "of every numeric feature."
    )
    if data.outcome_kind is not Classes:
        return text
    return (
        f"{text} No held-out label was used. The class was fitted beside them only for features in "
        "which it passed a Bonferroni-corrected F test, and never in the permutation test."
    )


def _short(citation: str) -> str:
    """Up to its year."""
    return citation[: next(i for i, c in enumerate(citation) if c.isdigit()) + 4]


def _sizes(k: list[int], data: Description) -> str:
    sizes = sorted({min(size, data.n_features) for size in k})
    return ", ".join(map(str, sizes)) if len(sizes) <= 12 else f"{sizes[0]} to {sizes[-1]}"
