"""What the user has said about a file."""

from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any

from gpufs.data.matching import KnownFeatures
from gpufs.data.spelling import LABEL_NAMES, SAMPLE_ID, describes_features, fold
from gpufs.errors import InputError, unknown

ROWS, COLUMNS = "samples_in_rows", "samples_in_columns"
SET_ORIENTATION = f"orientation={ROWS} or orientation={COLUMNS}"

_ORIENTATIONS = {
    ROWS: ROWS,
    COLUMNS: COLUMNS,
    "rows": ROWS,
    "columns": COLUMNS,
    "features_in_columns": ROWS,
    "features_in_rows": COLUMNS,
    "genes_in_columns": ROWS,
    "genes_in_rows": COLUMNS,
}
_DECIMALS = {"point": ".", "comma": ",", ".": ".", ",": ","}


def _chosen(what: str, given: Any, choices: dict[str, Any]) -> Any:
    if given is None:
        return None
    key = str(given).strip().lower().replace("-", "_")
    if key not in choices:
        raise unknown(what, given, choices)
    return choices[key]


@dataclass(frozen=True)
class Reading:
    """How a training table was read, as far as that bears on reading new samples.

    Attributes
    ----------
    label : str or None
        The label's name, if the user gave one.
    decimal : "." or "," or None
        The decimal mark, if the user gave one.
    categorical : list of str
        The features that the user called categorical.
    drop : list of str
        The columns that were no features. It names no sample.
    groups, batch : str or None
        The columns that the groups and the batches came from, whether named or found. Where
        several were combined, it is the first.
    target, time, event : str or None
        The names of those columns, if they had any.
    event_coding : dict of str to bool
        For each value of the event's column, whether it meant the event.
    """

    label: str | None = None
    decimal: str | None = None
    categorical: list[str] = field(default_factory=list)
    drop: list[str] = field(default_factory=list)
    groups: str | None = None
    batch: str | None = None
    target: str | None = None
    time: str | None = None
    event: str | None = None
    event_coding: dict[str, bool] = field(default_factory=dict)


@dataclass
class Request:
    """The options of `load`, checked. Names become text, since a config may give 3 for "3"."""

    label: str | None = None
    groups: str | None = None
    batch: str | None = None
    _: KW_ONLY
    target: str | None = None
    time: str | None = None
    event: str | None = None
    event_values: list[str] = field(default_factory=list)
    categorical: list[str] = field(default_factory=list)
    drop: list[str] = field(default_factory=list)
    keep: list[str] = field(default_factory=list)
    covariates: list[str] | None = None  # None asks for the default ones
    classes: list[str] = field(default_factory=list)
    orientation: str | None = None
    decimal: str | None = None
    part: str | None = None  # the sheet, variable or layer named after a #
    all_text: bool = False  # the file is itself a sample sheet
    known: KnownFeatures | None = None  # the file holds new samples for a model of these features
    usual_decimal: str | None = None  # the mark that was given for that model's training table
    labelled: bool = True  # a label is wanted
    curated: bool = False  # a built-in set, all of whose columns are features

    def __post_init__(self) -> None:
        self.label, self.groups, self.batch = (
            None if name is None else str(name) for name in (self.label, self.groups, self.batch)
        )
        self.categorical, self.drop, self.classes = (
            [str(name) for name in names] for names in (self.categorical, self.drop, self.classes)
        )
        self.target, self.time, self.event = (
            None if name is None else str(name) for name in (self.target, self.time, self.event)
        )
        self.event_values = [str(value) for value in self.event_values]
        self.keep = [str(name) for name in self.keep]
        if self.covariates is not None:
            self.covariates = [str(name) for name in self.covariates]
        self.orientation = _chosen("orientation", self.orientation, _ORIENTATIONS)
        self.decimal = _chosen("decimal mark", self.decimal, _DECIMALS)
        self.usual_decimal = _chosen("decimal mark", self.usual_decimal, _DECIMALS)

    def check_one_outcome(self) -> None:
        given = [f"{key}=" for key in ("label", "target", "time") if getattr(self, key) is not None]
        if len(given) > 1:
            raise InputError(f"{' and '.join(given)} each name an outcome. Give only one.")
        if (self.time is None) != (self.event is None):
            raise InputError(
                "time= and event= go together: one column has each sample's time, and the other "
                "says whether it ended in the event. Give both."
            )
        if self.time is not None and self.time == self.event:
            raise InputError("time= and event= name the same column. Give each its own.")
        if self.event_values and self.event is None:
            raise InputError("event_values= says how to read the event. Add time= and event=.")
        if self.classes and self.measured:
            raise InputError("classes= goes with a label, not with target= or time=. Leave it out.")

    @property
    def measured(self) -> dict[str, str]:
        """The names of the target, or of the time and the event, by those roles."""
        names = {"target": self.target, "time": self.time, "event": self.event}
        return {role: name for role, name in names.items() if name is not None}

    @property
    def names_outcome(self) -> bool:
        return self.label is not None or bool(self.measured)

    @property
    def label_names(self) -> list[str]:
        """The names under which the outcome is looked for, whatever its kind."""
        if self.measured:
            return list(self.measured.values())
        return list(LABEL_NAMES) if self.label is None else [self.label]

    @cached_property
    def roles(self) -> set[str]:
        """The folded names of the rows or columns that may hold the label, groups or batch."""
        return {fold(name) for name in [*self.label_names, self.groups, self.batch] if name}

    def keeps(self, name: str) -> bool:
        """Whether the user wants this column as a feature, whatever it looks like."""
        return fold(name) in map(fold, self.keep)

    def keeps_spelling(self, place: int, name: str) -> bool:
        """Whether this column may hold names, whose spelling must survive: 007 is not 7."""
        if self.all_text or place == 0:
            return True
        name = fold(name)
        if name in self.roles or SAMPLE_ID.fullmatch(name):
            return True
        return place < 32 and describes_features(name)

    def ignores(self, name: str) -> bool:
        """Whether nothing in this column of new samples is needed, so that it can't be at fault."""
        if self.known is None or name in self.known:
            return False
        return not (self.labelled and fold(name) in self.roles)
