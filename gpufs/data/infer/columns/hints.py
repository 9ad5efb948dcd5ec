"""What a column's name, or the wording of its values, suggests that it is."""

import re
from collections.abc import Collection
from enum import Enum, auto


class Hint(Enum):
    NONE = auto()
    AGE = auto()
    SEX = auto()
    UNIT = auto()  # a patient, an animal or a culture, which may give several samples
    RUN = auto()  # where or when samples were measured
    RECORD = auto()  # bookkeeping or follow-up, which is a feature in no table
    TRAIT = auto()  # of the patient or the disease, which a clinical table may have as a feature
    VAGUE = auto()  # no gene, but any of these


_SUFFIX = r"(?: ?(?:ids?|names?|no|nr|num|number|code|ref|barcode|uuid|key|label|index)| ch1)*"
_PERIOD = r"(?:time|days?|weeks?|months?|mo|years?|yrs?|status|event)"
_UNITS = (
    "patient|subject|subj|participant|donor|individual|person|volunteer|pt|pid"
    "|case ?(?:id|no|nr|number)"
    "|mouse|rat|animal|pig|cow|monkey|fish|plant|litter|dam|cage|tank|family|household|twin|pair"
    "|cell ?line|clone|organoid|culture|specimen|biopsy|mrn|(?:medical )?record(?= )"
)
_RUNS = (
    "batch|plate|run|lane|flow ?cell|chip|slide|sentrix|plex|pool|kit|lot|extraction|operator"
    "|technician|instrument|machine|scanner|sequencer|platform|lab|laboratory|cent(?:er|re)"
    "|hospital|institution|(?:source|study|collection|recruitment) site"
    "|(?:scan|run|seq|sequencing|processing|extraction|hybridi[sz]ation|prep) (?:date|day)"
)
_RECORDS = (
    "(?:injection|inj|run|acquisition|analysis|sample) order|^sample (?:type|group)$|^idx$"
    rf"|(?:os|pfs|dfs|rfs|dss|efs|dmfs|pfi|dfi|tt[pr]|fu) ?{_PERIOD}|surv(?:ival)? ?{_PERIOD}"
    r"|overall survival|free survival|follow ?up|last ?contact|vital status"
    r"|(?:days|months|years|time) to (?:death|event|last|relapse|recurr|progress|metast)\w*"
)
_TRAITS = (
    "os|pfs|dfs|rfs|dss|efs|survival|status|event|dead|death|died|alive|censor(?:ed)?"
    "|relapse|recurrence|response|responder|outcome|diagnosis|disease|condition|phenotype"
    "|(?:sub|histo|geno)?types?|(?:sub)?class|subgroup|stage|grade|histology|histological|score"
    "|severity|risk|clusters?|leiden|louvain|snn|idents?|lineage|pam50|bmi|weight|height|smoker"
    "|smoking|race|ethnicity|dose|purity|rin|reads|read count|depth|(?:lib|library) size"
    "|n (?:count|feature|genes)s?"
)
_VAGUE = rf"{_PERIOD}|date|order|group|rep|replicate|site|cohort|^(?:grand )?(?:total|sum)s?$"
# The first that fits counts. Units and runs end the name: a family history is no family.
_PATTERNS = {
    Hint.RECORD: re.compile(rf"\b(?:{_RECORDS})\b"),
    Hint.AGE: re.compile(r"\b(?:age(?:yrs?|years?|dx)?|edad|days to birth)\b"),
    Hint.SEX: re.compile(r"\b(?:sex[eo]?|gender|geschlecht)\b|^(?:is )?(?:fe)?male$"),
    Hint.UNIT: re.compile(rf"\b(?:{_UNITS}){_SUFFIX}$"),
    Hint.RUN: re.compile(rf"\b(?:{_RUNS}){_SUFFIX}$|\bbatch\b"),
    Hint.TRAIT: re.compile(rf"\b(?:{_TRAITS})\b"),
    Hint.VAGUE: re.compile(rf"\b(?:{_VAGUE})\b"),
}
_ONE_WORD = re.compile("|".join(found.pattern for found in _PATTERNS.values()))
_SEXES = {
    **dict.fromkeys(["m", "man", "men", "boy", "xy"], "male"),
    **dict.fromkeys(["f", "w", "woman", "women", "girl", "xx"], "female"),
}
_GENES = re.compile(r"[A-Z][A-Za-z]*\d[A-Za-z\d]*|KIT|TANK|EFS|SNN|Kit|Tank|Efs|Snn|.+_at")
_GRADED = re.compile(r"(?i)pos(?:itive)?|neg(?:ative)?|high|low|mild|moderate|severe|mut\w*|wt")
_NUMBERED = re.compile(r"(\D+?)[ _.#-]*(?:\d+|(?<=[ _-])[A-Za-z])")
_BETWEEN_WORDS = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")


def words_of(name: str) -> str:
    """Such as "os months", of OS_Months or osMonths."""
    return _BETWEEN_WORDS.sub(" ", name).strip().casefold()


def hint_of_name(name: str) -> Hint:
    words = words_of(name)
    if " " not in words and not _ONE_WORD.fullmatch(words):  # quicker, for gene symbols
        return Hint.NONE
    return next((hint for hint, found in _PATTERNS.items() if found.search(words)), Hint.NONE)


def hint_of_feature(name: str) -> Hint:
    """Among features, words say less: "Collagen type I" is a protein, and KIT is a gene."""
    if _GENES.fullmatch(name):
        return Hint.NONE
    hint = hint_of_name(name)
    if hint in (Hint.NONE, Hint.RECORD, Hint.AGE, Hint.SEX):
        return hint
    is_phrase = len(_BETWEEN_WORDS.sub(" ", name).split()) > 2
    return Hint.NONE if is_phrase else hint


def hint_of_levels(levels: Collection[str]) -> Hint:
    """As of male and female, of positive and negative, or of plate1, plate2 and plate3."""
    if {sex_of(level) for level in levels} == {"male", "female"}:
        return Hint.SEX
    if any(map(_GRADED.fullmatch, levels)):
        return Hint.TRAIT
    numbered = [_NUMBERED.fullmatch(level) for level in levels]
    stems = {found[1] if found else "" for found in numbered}
    return hint_of_name(stems.pop()) if len(stems) == 1 else Hint.NONE


def sex_of(level: str) -> str:
    folded = level.casefold()
    return _SEXES.get(folded, folded)
