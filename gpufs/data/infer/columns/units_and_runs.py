"""Which columns about the samples give the groups, and which the batches."""

import re
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from gpufs.data.infer.columns.association import cross_table, levels_p_value
from gpufs.data.infer.columns.hints import Hint
from gpufs.data.infer.columns.likeness import PLAIN, Likeness, Profiles
from gpufs.data.infer.columns.response import Response
from gpufs.data.infer.columns.sample_column import MANY_LEVELS, SampleColumn
from gpufs.data.spelling import fold
from gpufs.errors import InputError
from gpufs.phrases import listing, shown

FEWEST_UNITS = 5  # with fewer values, "donor" may be a kind and not a person
SMALL_LEVEL = 4  # samples, on average
LARGE_LEVEL = 6
UNEVEN = 0.1  # a p-value of the tie between a column and the classes
BROAD = 0.25  # a share of the features. A subtype has fewer markers.
LEAST_RECORDED = 0.9  # a run is known for nearly every sample
LEAST_OF_TRAIT = 0.15  # the correlation at which equal ages, say, give away one patient

_OPEN = (Hint.NONE, Hint.VAGUE)
_KIND = re.compile(r"[^\W\d]{3,}\W?\d")  # such as type2, which numbers a kind as well as a run


@dataclass(frozen=True)
class Partition:
    """Groups or batches, and the column that they come from."""

    values: np.ndarray
    name: str | None = None

    @cached_property
    def codes(self) -> np.ndarray:
        return pd.factorize(self.values, use_na_sentinel=False)[0]


@dataclass
class UnitsAndRuns:
    """Groups or batches that the user gave stay as they are.

    For other outcomes, their strata take the place of the classes.
    """

    profiles: Profiles
    response: Response
    sample_names: list[str]
    groups: Partition | None
    batch: Partition | None
    used: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.classes = self.response.strata
        self._has_given_groups = self.groups is not None
        self._has_given_batch = self.batch is not None

    def look_at(self, columns: list[SampleColumn]) -> None:
        """Each column is judged beyond those taken before it, so the surest come first."""
        tying = [c for c in columns if 2 <= len(c.levels) < c.known.sum() and c.hint != Hint.SEX]
        tying.sort(key=lambda column: -len(column.levels))
        runs = [column for column in tying if column.hint is Hint.RUN]
        runs.sort(key=lambda c: (fold(c.name) != "batch", self._p_value(c)))
        for column in tying:
            if column.hint is Hint.UNIT:
                self._named_unit(column)
        for column in runs:
            self._named_run(column)
        for column in tying:
            if column.hint in (Hint.UNIT, Hint.RUN):
                continue
            if _has_many_levels(column):
                self._possible_unit(column)
            elif column.hint in _OPEN:
                self._possible_run(column)

    def _named_unit(self, column: SampleColumn) -> None:
        n_levels = len(column.levels)
        is_nested = self._is_nested(column)
        if is_nested and self.response.is_classes and n_levels <= self.classes.max() + 1:
            if column.has_codes and column.numbers is None and not self._has_given_groups:
                raise _one_unit_a_class(column)
            return  # it is the label under another name
        is_sure = n_levels >= FEWEST_UNITS or (n_levels > 2 and column.has_codes)
        if not (is_sure or self._likeness(column).alike):
            return
        if is_nested or (n_levels > 2 and (self.groups is None or n_levels >= FEWEST_UNITS)):
            self._add_groups(column)
        else:
            self._named_run(column)

    def _named_run(self, column: SampleColumn) -> None:
        """A run of a few samples, or one of many runs of one class, is held out whole instead."""
        if fold(column.name) == "batch" and len(column.levels) <= max(3, column.known.sum() / 2):
            self._add_batch(column)
            return
        is_uneven = self._p_value(column) < UNEVEN
        is_small = column.sizes.mean() < SMALL_LEVEL and len(column.levels) >= FEWEST_UNITS
        if is_small or (len(column.levels) >= MANY_LEVELS and self._is_nested(column)):
            if self._is_nested(column) or self._likeness(column).alike:
                self._add_groups(column)
        elif self.batch is None:
            if is_uneven or self._likeness(column).alike:
                self._add_batch(column)
        elif is_uneven and self._likeness(column).alike:
            self._add_batch(column)

    def _possible_unit(self, column: SampleColumn) -> None:
        if self._has_given_groups:
            return
        if column.hint not in _OPEN and column.sizes.mean() > LARGE_LEVEL:
            return
        column = self._without_placeholders(column)
        found = self._likeness(column)
        least = 0.0 if column.hint in _OPEN else LEAST_OF_TRAIT
        is_measured = column.numbers is not None and found.is_gradual and found.correlation < PLAIN
        if found.alike and found.correlation > least and not is_measured:
            self._add_groups(column)

    def _possible_run(self, column: SampleColumn) -> None:
        """A column of a few levels, whose name says nothing."""
        if column.known.mean() < LEAST_RECORDED:
            return
        if self._is_nested(column):
            self._check_refinement(column)
        elif self._p_value(column) < UNEVEN and self._explains_classes(column):
            if _is_numbered(column):
                self._add_batch(column)
            elif not self._has_given_batch:
                raise _runs_or_traits(column, self.response)
        elif _is_numbered(column) and self.batch is None:
            found = self._likeness(column)
            if found.breadth >= BROAD and found.outweighs_classes:
                self._add_batch(column)

    def _check_refinement(self, column: SampleColumn) -> None:
        """Subtypes of the classes may be units or runs, if they differ in most features.

        Those that leave a class whole, as stages do the controls, are not.
        """
        levels_by_class = np.count_nonzero(cross_table(column.codes, self.classes), axis=0)
        if levels_by_class.min() > 1 and self._likeness(column).breadth >= BROAD:
            raise _units_or_kinds(column, self.response)

    def _explains_classes(self, column: SampleColumn) -> bool:
        """Whether it counts for more than the class, in all features or in the class's best."""
        if self._likeness(column).outweighs_classes:
            return True
        return self._likeness(column, self._leading).outweighs_classes

    @cached_property
    def _leading(self) -> Profiles:
        return self.profiles.leading(self.classes)

    def _is_nested(self, column: SampleColumn) -> bool:
        """Whether each level has one class."""
        return bool(np.count_nonzero(cross_table(column.codes, self.classes), axis=1).max() == 1)

    def _without_placeholders(self, column: SampleColumn) -> SampleColumn:
        """A large level that is a whole class, as "none" for all the controls, names no unit."""
        codes = column.codes.copy()
        for level in np.flatnonzero(column.sizes > 2 * np.median(column.sizes)):
            members = column.codes == level
            if np.array_equal(members, self.classes == self.classes[members][0]):
                codes[members] = -1
        return SampleColumn(column.name, codes, column.levels)

    def _independent(self, column: SampleColumn) -> np.ndarray:
        """Its codes in order of any value, with -1 for all but one of a group's like samples."""
        codes = column.codes
        if column.numbers is not None:
            codes = pd.factorize(column.numbers, sort=True)[0]
        if self.groups is None:
            return codes
        samples = pd.DataFrame({"group": self.groups.codes, "level": codes})
        return np.where(samples.duplicated(), -1, codes)

    def _likeness(self, column: SampleColumn, profiles: Profiles | None = None) -> Likeness:
        """Beyond the classes, and beyond the groups and batches that are known by now."""
        strata = self.classes
        if self.batch is not None:
            strata = pd.factorize(strata + (strata.max() + 1) * self.batch.codes)[0]
        return (profiles or self.profiles).likeness(self._independent(column), strata)

    def _p_value(self, column: SampleColumn) -> float:
        return levels_p_value(column.codes, self.response)

    def _add_groups(self, column: SampleColumn) -> None:
        """A sample without a level is on its own. Groups that share a level are joined."""
        if self._has_given_groups:
            return
        own = np.array(self.sample_names, dtype=object)
        groups = Partition(np.where(column.known, column.texts(), own), column.name)
        if self.groups is not None:
            joined = _joined(self.groups, groups)
            n_joined = joined.codes.max() + 1
            if n_joined == self.groups.codes.max() + 1:
                self.used.append(column.name)
                return
            if n_joined < min(FEWEST_UNITS, len(column.levels)):  # the two cross
                if self._p_value(column) < UNEVEN and column.sizes.mean() >= SMALL_LEVEL:
                    self._add_batch(column)
                return
            groups = groups if n_joined == groups.codes.max() + 1 else joined
        self.groups = groups
        self.used.append(column.name)
        self.notes.append(
            f"Samples with the same {shown(column.name)} are kept together, as groups. To treat "
            "them as independent, list that column in drop=."
        )

    def _add_batch(self, column: SampleColumn) -> None:
        """The samples without a level make up one more batch. A second column divides them."""
        if self._has_given_batch:
            return
        values = np.where(column.known, column.texts(), "unknown")
        if self.batch is None:
            self.batch = Partition(values, column.name)
        else:
            self.batch = Partition(self.batch.values + " / " + values, self.batch.name)
        self.used.append(column.name)
        self.notes.append(
            f"Each {shown(column.name)} counts as a batch. To ignore the batches, list that "
            "column in drop=."
        )


def _has_many_levels(column: SampleColumn) -> bool:
    """As units have. Kinds and runs have a few large ones."""
    n_levels, size = len(column.levels), column.sizes.mean()
    if n_levels >= MANY_LEVELS:
        return column.has_codes or bool(size <= LARGE_LEVEL)
    return n_levels >= 4 and bool(size <= SMALL_LEVEL) and column.hint in _OPEN


def _is_numbered(column: SampleColumn) -> bool:
    """As runs are."""
    return column.has_codes and not any(map(_KIND.fullmatch, column.levels))


def _joined(first: Partition, second: Partition) -> Partition:
    """What either connects, named as its first sample is in `first`."""
    leaders = pd.Series(np.arange(len(first.values)))
    while True:
        earlier = leaders
        for partition in (first, second):
            leaders = leaders.groupby(partition.codes).transform("min")
        if leaders.equals(earlier):
            return Partition(first.values[leaders.to_numpy()], first.name)


def _one_unit_a_class(column: SampleColumn) -> InputError:
    name = shown(column.name)
    return InputError(
        f"Each class comes from just one {name} ({listing(column.levels, 3)}), so a difference "
        f"between the classes may be one between those. If they stand for others of their class, "
        f"add more of each, and set groups={name}. To compare just these, set drop={name}."
    )


def _units_or_kinds(column: SampleColumn, response: Response) -> InputError:
    name = shown(column.name)
    if not response.is_classes:
        return _runs_or_traits(column, response)
    return InputError(
        f"Samples with the same {name} are alike, and each of its {len(column.levels)} values has "
        f"one class. If it names the patient or another source of several samples, set "
        f"groups={name}. If it names the run, set batch={name}. If it is a subtype of the "
        f"classes, set drop={name}."
    )


def _runs_or_traits(column: SampleColumn, response: Response) -> InputError:
    name = shown(column.name)
    what = "class" if response.is_classes else "outcome"
    uneven = "classes are spread unevenly over" if response.is_classes else "outcome differs among"
    return InputError(
        f"Samples with the same {name} are alike, and the {uneven} its "
        f"{len(column.levels)} values. If it names the run, set batch={name}. If it is a trait to "
        f"adjust for, set covariates={name}. If it names the patient, set groups={name}. If it "
        f"follows from the {what}, set drop={name}."
    )
