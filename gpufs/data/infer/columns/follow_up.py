"""Names of the columns that record follow-up: a time, or the event that ended it."""

import re

from gpufs.data.infer.columns.hints import words_of

_ENDPOINT = (
    "os|pfs|dfs|rfs|dss|efs|d?mfs|pfi|dfi|tt[pr]|fu|surv(?:ival)?|follow ?up|last ?contact"
    "|relapsed?|recurr(?:ed|ence)|progress(?:ed|ion)|metastas[ie]s|death|dead|died|deceased"
    "|alive|vital|event|cens(?:or(?:ed|ing)?)?|cnsr|status"
)
_PERIOD = "time|days?|weeks?|months?|mos?|years?|yrs?"
_FILLER = (
    "[te]|is|in|to|of|or|from|since|until|last|overall|free|disease|specific|distant|local"
    "|indicator|flag|stat|diagnosis|surgery|ch1"
)
_WORD = f"(?:{_ENDPOINT}|{_PERIOD}|{_FILLER})"
_FOLLOW_UP = re.compile(
    rf"(?:(?:{_FILLER}) )*(?:{_ENDPOINT}|{_PERIOD})(?:time|stat|status)?(?: {_WORD})*"
)
_TIME = re.compile(rf"(?:\b(?:{_PERIOD}|t|surv(?:ival)?|follow ?up|os|pfs|dfs|rfs)|time)\b")
_IN_PERIODS = re.compile(rf"(?:\b(?:{_PERIOD})|time)\b")
_SYMBOL = re.compile(r"(?i)efs|tt[pr]|fu|mos?|dss|d?mfs")  # alone, these may be genes
_LONGEST = 60  # characters


def records_follow_up(name: str) -> bool:
    """Whether it has only such words as os_months has. A prothrombin time is a measurement."""
    if len(name) > _LONGEST or _SYMBOL.fullmatch(name):
        return False
    return bool(_FOLLOW_UP.fullmatch(words_of(name)))


def names_time(name: str) -> bool:
    return records_follow_up(name) and bool(_TIME.search(words_of(name)))


def names_event(name: str) -> bool:
    """A relapse within 5 years is no such name: it has been made a class on purpose."""
    return records_follow_up(name) and not _IN_PERIODS.search(words_of(name))
