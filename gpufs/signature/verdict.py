"""A signature's verdict."""

from dataclasses import replace

from gpufs.phrases import counted
from gpufs.signature.answer import Summary
from gpufs.signature.methods import Account, methods_of, shuffled_where
from gpufs.signature.search.feature_tests import FEWEST_LABELLINGS

LEVEL = 0.05


def with_words(summary: Summary, account: Account) -> Summary:
    methods, citations = methods_of(summary, account)
    verdict = _verdict(summary, account)
    if summary.validation:
        verdict = f"{verdict} {summary.validation.caution}".rstrip()
        methods = f"{methods} {summary.validation.methods}"
    return replace(summary, verdict=verdict, methods=methods, citations=tuple(citations))


def _verdict(summary: Summary, account: Account) -> str:
    """It follows p alone."""
    p, fixed = summary.p_value, account.data.held_fixed
    label = summary.outcome_word
    n_permutations, ways = account.settings.permutations, summary.n_labellings
    if ways < FEWEST_LABELLINGS:
        reason = f"there are too few independent samples. The {label}s"
        if account.data.covariates:
            reason = f"the {label} can't be told from {fixed}. Among like samples, the {label}s"
        elif fixed:
            reason = f"the {label} can't be told from the batch. Within the batches, the {label}s"
        return (
            f"No verdict, and no p or q: {reason} can be arranged in only {counted(ways, 'way')}, "
            f"and a test needs {FEWEST_LABELLINGS}."
        )
    if p is None or (1 + n_permutations) * LEVEL < 1:
        return f"No verdict: {counted(n_permutations, 'permutation')} can't show signal. Use 999."
    beyond = f" beyond {fixed}" if fixed else ""
    shuffled = (
        f"{label}s shuffled {shuffled_where(account.data)}" if fixed else f"shuffled {label}s"
    )
    if p > LEVEL:
        return (
            f"No evidence of signal{beyond} (p = {p:.2g}): {shuffled} often do as well. The list "
            "may be chance alone, and should not be used as a signature."
        )
    done = "the classes are told apart" if summary.classes else "the outcome is predicted"
    return f"There is evidence of signal{beyond} (p = {p:.2g}): {done} better than {shuffled} are."
