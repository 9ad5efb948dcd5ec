"""Finding the facts about the samples that lie among the features, such as months of follow-up."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from enum import IntEnum
from functools import cached_property

import numpy as np

from gpufs.data.contents import Contents
from gpufs.data.infer.columns.association import column_p_value, cross_table
from gpufs.data.infer.columns.follow_up import records_follow_up
from gpufs.data.infer.columns.hints import Hint, hint_of_feature
from gpufs.data.infer.columns.response import MANY_VALUES, Response
from gpufs.data.infer.columns.sample_column import MANY_LEVELS, SampleColumn

EDGE = 40  # columns at either end
GAP = 2  # of ordinary ones among them, after which the features have begun
COMPARED = 400  # columns, evenly spaced
MOST_SAMPLES = 500
RARE = 0.02  # a share of the features
USUAL = 0.8
FOLLOWS = 0.001  # a p-value of the tie between a column and the classes
FEWEST_SAMPLES = 12  # with fewer, patterns come by chance
FEWEST_IN_ANY_TABLE = 20
FEWEST_SUMMED = 10
SERIES = 5  # names that differ only in their numbers
ANY_MIX = 300  # a table this wide is an assay's, whatever its kinds
LOG_SCALE = 50  # no value on such a scale is larger


class Kind(IntEnum):
    EMPTY = 0  # or nearly constant
    WORDS = 1
    FLAG = 2  # two whole numbers
    WHOLE = 3
    DECIMAL = 4


_DIGITS = re.compile(r"\d+")
_UNNAMED = re.compile(r"(?:feature_)?\d+")
_ASSAY = re.compile(r"(?i)(?:^|[\W_])(?:mut\w*|cn[av]|snp|amp|del|fusion|meth|rs\d+)(?:$|[\W_])")
_CALL = re.compile(r"(?i)wt|wild.?type|mut\w*|gain|loss|amp|del|[ACGT][/|]?[ACGT]|[01][/|][01]")


def sample_facts(contents: Contents, response: Response, spared: Collection[int]) -> list[int]:
    """The columns, among those that still count as features, that are none."""
    columns = contents.kept_columns()
    names = [contents.columns[j] for j in columns.tolist()]
    if len(columns) < 2 or _are_made_up(names):
        return []
    table = _Features(contents, columns, names, response)
    facts = table.facts_of_any_table() | table.outcome_in_other_forms()
    if table.is_assay:
        facts |= table.facts_among_genes(facts)
    facts |= table.totals(facts)
    found = [j for j in columns[sorted(facts)].tolist() if j not in spared]
    return found if len(found) < len(columns) else []


def summed_samples(contents: Contents) -> np.ndarray:
    """Which sample, if any, is the sum of all the others."""
    columns = contents.kept_columns()
    columns = columns[:: max(1, len(columns) // EDGE)]
    cells = np.ascontiguousarray(contents.cells[np.ix_(contents.rows, columns)], float)
    contents.words.resolve(cells)
    cells = _finite(cells)
    cells = cells[:, np.count_nonzero(cells, axis=0) > 2]
    if cells.shape[1] < FEWEST_SUMMED:
        return np.zeros(len(cells), bool)
    return _share_summed(cells.T) >= USUAL


def _share_summed(cells: np.ndarray) -> np.ndarray:
    """For each column, the share of rows in which it is the sum of the others, but for rounding."""
    sums = cells.sum(axis=1, keepdims=True)
    return np.mean(np.abs(2 * cells - sums) < 1e-3 * np.abs(sums), axis=0)


def _finite(cells: np.ndarray) -> np.ndarray:
    return np.where(np.isfinite(cells), cells, 0)


def _are_made_up(names: list[str]) -> bool:
    return names[0] in ("0", "feature_1") and all(map(_UNNAMED.fullmatch, names))


class _Features:
    """The features, by their places among themselves. Only a few are ever read whole."""

    def __init__(
        self, contents: Contents, columns: np.ndarray, names: list[str], response: Response
    ) -> None:
        self.contents, self.columns, self.names = contents, columns, names
        self.response = response
        classes = response.strata if response.event is None else response.event.astype(int)
        some = np.unique(np.linspace(0, len(classes) - 1, MOST_SAMPLES).astype(int))
        self.rows, self.classes = contents.rows[some], classes[some]
        self.all_classes = classes

    def facts_of_any_table(self) -> set[int]:
        """Bookkeeping, follow-up, copies of the label, and the codes of units."""
        facts = set()
        for j, hint in self.hints.items():
            if hint is Hint.RECORD or (hint in (Hint.UNIT, Hint.RUN) and self._holds_codes(j)):
                facts.add(j)
        if self.is_assay or len(self.rows) < FEWEST_IN_ANY_TABLE:
            return facts
        copies = [j for j in self._functions_of_label if self._is_copy(j)]
        facts.update(j for j in copies if not self.in_series[j] and len(copies) <= GAP)
        if len(self.names) >= SERIES and self._is_numbering(0):
            facts.add(0)
        others = np.flatnonzero(~self.in_series).tolist()
        facts.update(j for j in others if self._names_units(j))
        return facts

    def outcome_in_other_forms(self) -> set[int]:
        """Copies of a target or a time, and beside a time any other record of follow-up.

        A mutation may well divide a target in two, so bins must be named unlike the features.
        """
        if self.response.values is None:
            return set()
        facts: set[int] = set()
        if self.response.event is not None:
            others = np.flatnonzero(~self.in_series).tolist()
            facts.update(j for j in others if records_follow_up(self.names[j]))
        for j, own in self._possible_copies(self.response.values):
            if self.response.is_restated_by(own, len(self.names)):
                is_feature = self.in_series[j] or _ASSAY.search(self.names[j])
                if not is_feature or len(np.unique(own)) >= MANY_VALUES:
                    facts.add(j)
        return facts

    def _possible_copies(self, values: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
        """Places and whole columns, as a few samples from the least value to the greatest suggest.

        Over those, numbers never turn back, or are often equal to the values. Words change seldom,
        and each is given as the mean value of its samples.
        """
        firsts = np.unique(values, return_index=True)[1]
        some = firsts[np.unique(np.linspace(0, len(firsts) - 1, 2 * FEWEST_SAMPLES).astype(int))]
        cells = self._cells(np.arange(len(self.names)), self.contents.rows[some])
        falls = np.any(cells < np.fmax.accumulate(cells), axis=0)
        rises = np.any(cells > np.fmin.accumulate(cells), axis=0)
        n_equal = np.sum(cells == values[some, None], axis=0)
        places = np.flatnonzero((rises != falls) | (n_equal > GAP))
        yield from zip(places.tolist(), self._cells(places, self.contents.rows).T, strict=True)

        has_words = self.contents.words.mask(cells).any(axis=0)
        n_changes = np.count_nonzero(np.diff(cells.view(np.int64), axis=0), axis=0)
        for j in np.flatnonzero(has_words & (n_changes > 0) & (n_changes < MANY_VALUES)).tolist():
            if not self.in_series[j]:
                column = self._column(j)
                means = np.bincount(column.codes[column.known], values[column.known]) / column.sizes
                yield j, np.append(means, np.nan)[column.codes]

    def facts_among_genes(self, known: set[int]) -> set[int]:
        """A telling name or odd values, together with the other, an odd name or an outer place."""
        facts = known | {j for j in self._functions_of_label if self._is_rare_kind(j)}
        for j in np.flatnonzero(self.has_odd_name).tolist():
            if j in self.hints or (j in self._unusual and self._has_odd_values(j)):
                facts.add(j)
        facts.update(j for j in self.hints if self._has_odd_values(j))
        places = range(len(self.names))
        for from_edge in (places[:EDGE], places[::-1][:EDGE]):
            n_ordinary = 0
            for j in from_edge:
                if j in facts or j in self.hints or self._has_odd_values(j):
                    facts.add(j)
                    n_ordinary = 0
                elif (n_ordinary := n_ordinary + 1) > GAP:
                    break
        return facts

    def totals(self, known: set[int]) -> set[int]:
        """The columns that are the sum of all the others, but for rounding."""
        if len(self.names) - len(known) <= FEWEST_SUMMED:
            return set()
        cells = _finite(self._cells(np.arange(len(self.names)), self.rows[:FEWEST_SAMPLES]))
        cells[:, list(known)] = 0
        sums = np.flatnonzero(_share_summed(cells) == 1).tolist()
        return set(sums) if len(sums) == 1 else set()

    @cached_property
    def is_assay(self) -> bool:
        """Whether the features are many measurements of one kind, unlike a clinical table's."""
        n_features, shares = len(self.names), self._shares
        if n_features < 20:
            return False
        is_uniform = max(shares[Kind.WORDS], shares[Kind.FLAG] + shares[Kind.WHOLE]) >= USUAL
        return bool(
            shares[Kind.DECIMAL] >= USUAL
            or (n_features >= 50 and is_uniform)
            or n_features >= ANY_MIX
        )

    @cached_property
    def in_series(self) -> np.ndarray:
        """Whether each name is one of many such as ENSG00000141510."""
        stems = _DIGITS.sub("0", "\0".join(self.names)).split("\0")
        stems = stems if len(stems) == len(self.names) else self.names
        counts = Counter(stems)
        return np.array([counts[stem] >= SERIES and "0" in stem for stem in stems])

    @cached_property
    def has_odd_name(self) -> np.ndarray:
        """Whether each is one of a few outside the series of the rest, or is spelt as few are."""
        if self.in_series.mean() >= USUAL and np.sum(~self.in_series) <= EDGE:
            return ~self.in_series
        marks = [
            list(map(str.isupper, self.names)),
            list(map(str.islower, self.names)),
            [" " in name for name in self.names],
            ["_" in name for name in self.names],
        ]
        styles = np.packbits(marks, axis=0)[0]
        is_rare = np.bincount(styles) <= max(SERIES, RARE * len(styles))
        return is_rare[styles] & ~self.in_series

    @cached_property
    def hints(self) -> dict[int, Hint]:
        others = np.flatnonzero(~self.in_series).tolist()
        hints = {j: hint_of_feature(self.names[j]) for j in others}
        return {
            j: hint
            for j, hint in hints.items()
            if hint is not Hint.NONE and not _ASSAY.search(self.names[j])
        }

    def _holds_codes(self, j: int) -> bool:
        """Whether a column that is named as units or runs are has such values too."""
        if self.contents.lookup.folded[self.columns[j]] == "batch":
            return not self.is_assay and self._kind(j) != Kind.DECIMAL
        if self.is_assay or len(self.rows) < FEWEST_SAMPLES or self._kind(j) == Kind.DECIMAL:
            return False
        return self._column(j).has_codes

    def _names_units(self, j: int) -> bool:
        """Whether it has many codes that repeat, each within one class, as patients do.

        A score can part the classes too, so numbers must also come one run of rows after another.
        """
        kind = self._kind(j)
        if not self.response.is_classes or kind not in (Kind.WORDS, Kind.WHOLE):
            return False
        column = self._column(j)
        n_levels = len(column.levels)
        if n_levels < max(MANY_LEVELS, 2 * (self.all_classes.max() + 1)):
            return False
        classes_by_level = np.count_nonzero(cross_table(column.codes, self.all_classes), axis=1)
        if np.median(column.sizes) < 2 or classes_by_level.max() > 1:
            return False
        return bool(kind == Kind.WORDS or np.count_nonzero(np.diff(column.codes)) < n_levels)

    def _has_odd_values(self, j: int) -> bool:
        if self.in_series[j] or _ASSAY.search(self.names[j]):
            return False
        if self._kind(j) == Kind.WORDS and all(map(_CALL.fullmatch, self._column(j).levels)):
            return False
        if self._is_rare_kind(j) or self._is_numbering(j):
            return True
        if j in self._functions_of_label:
            return len(self.rows) >= FEWEST_SAMPLES and self._is_copy(j)
        return bool(self._off_scale(self._cells(np.array([j])))[0])

    @cached_property
    def _unusual(self) -> set[int]:
        """Those with odd names whose values deserve a closer look, found all at once."""
        places = np.flatnonzero(self.has_odd_name)
        cells = self._cells(places)
        kinds = self._kinds(cells)
        n_different = 1 + np.count_nonzero(np.diff(np.sort(cells, axis=0), axis=0), axis=0)
        could_number = (kinds == Kind.WHOLE) & (n_different == len(cells))
        is_unusual = self._rare_kinds[kinds] | could_number | self._off_scale(cells)
        return {*places[is_unusual].tolist(), *self._functions_of_label}

    def _is_rare_kind(self, j: int) -> bool:
        """Among counts, 0 and 1 are those of a silent gene, unless they follow the classes."""
        kind = self._kind(j)
        if not self._rare_kinds[kind]:
            return False
        if kind == Kind.FLAG and self._shares[Kind.WHOLE] > RARE and j not in self.hints:
            return column_p_value(self._column(j), self.response) < FOLLOWS
        return True

    @cached_property
    def _rare_kinds(self) -> np.ndarray:
        shares = self._shares.copy()
        shares[Kind.WHOLE] += shares[Kind.FLAG]  # a gene with more reads than its neighbours
        if shares[Kind.WHOLE] > RARE and len(self.rows) < FEWEST_SAMPLES:
            shares[Kind.FLAG] = 1  # or with fewer
        shares[Kind.EMPTY] = 1
        return shares <= RARE

    @cached_property
    def _shares(self) -> np.ndarray:
        """Of each kind, among the features that vary."""
        counts = np.bincount(self._kinds(self._inner), minlength=len(Kind))
        counts[Kind.EMPTY] = 0
        return counts / max(1, counts.sum())

    @cached_property
    def _inner(self) -> np.ndarray:
        """The cells of some features away from the edges, with ordinary names if there are any."""
        edge = min(EDGE, len(self.names) // 5)
        places = np.arange(edge, len(self.names) - edge)
        if self.has_odd_name[places].mean() < 1 - USUAL:
            places = places[~self.has_odd_name[places]]
        return self._cells(places[:: -(-len(places) // COMPARED)])

    def _off_scale(self, cells: np.ndarray) -> np.ndarray:
        """Beside features on a log scale, those far higher, or far more spread within classes."""
        if self._limits is None:
            return np.zeros(cells.shape[1], bool)
        largest, widest = self._limits
        is_high = np.all((np.abs(cells) > 2 * largest) | np.isnan(cells), axis=0)
        return (is_high & ~np.isnan(cells).all(axis=0)) | (self._spreads(cells) > 3 * widest)

    @cached_property
    def _limits(self) -> tuple[float, float] | None:
        largest = np.abs(_finite(self._inner)).max()
        is_counts = self._shares[Kind.DECIMAL] < USUAL and largest > 2
        if not 0 < largest <= LOG_SCALE or is_counts or len(self.rows) < FEWEST_SAMPLES:
            return None
        return largest, max(self._spreads(self._inner).max(), largest / 10)

    def _spreads(self, cells: np.ndarray) -> np.ndarray:
        """The standard deviations within the classes."""
        members = (self.classes == np.unique(self.classes)[:, None]).astype(float)
        present = np.isfinite(cells)
        values = np.where(present, cells, 0)
        means = members @ values / np.maximum(members @ present, 1)
        squares = (values - members.T @ means) ** 2 * present
        return np.sqrt(squares.sum(axis=0) / np.maximum(present.sum(axis=0), 1))

    def _is_numbering(self, j: int) -> bool:
        """Whether whole numbers all differ, and either rise within each class or leave few gaps."""
        values = self._cells(np.array([j]), self.contents.rows)[:, 0]
        if len(values) < FEWEST_SAMPLES or np.any(values != values.round()):
            return False
        gaps = np.diff(np.sort(values))
        if not gaps.all():
            return False
        by_class = np.argsort(self.all_classes, kind="stable")
        steps = np.diff(values[by_class])[np.diff(self.all_classes[by_class]) == 0]
        is_ordered = len(steps) >= FEWEST_SAMPLES - 2 and (np.all(steps > 0) or np.all(steps < 0))
        is_dense = len(values) >= FEWEST_IN_ANY_TABLE and np.mean(gaps == 1) >= USUAL
        return bool(is_ordered or is_dense or np.all(gaps == 1))

    @cached_property
    def _functions_of_label(self) -> set[int]:
        """The columns that vary, but have one value in each class."""
        places = np.arange(len(self.names))
        firsts = np.unique(self.classes, return_index=True, return_inverse=True)
        leaders = self.rows[firsts[1][firsts[2]]]
        for start in range(0, len(self.rows), FEWEST_SAMPLES):
            part = slice(start, start + FEWEST_SAMPLES)
            own, theirs = (self._cells(places, rows[part]) for rows in (self.rows, leaders))
            places = places[np.all(own.view(np.int64) == theirs.view(np.int64), axis=0)]
        kinds = self._kinds(self._cells(places))
        return set(places[kinds != Kind.EMPTY].tolist())

    def _is_copy(self, j: int) -> bool:
        """Of a function of the label, whether it tells all the classes apart."""
        return len(self._column(j).levels) == self.all_classes.max() + 1

    def _kind(self, j: int) -> Kind:
        return Kind(self._kinds(self._cells(np.array([j])))[0])

    def _kinds(self, cells: np.ndarray) -> np.ndarray:
        present = np.isfinite(cells)
        low = np.min(cells, axis=0, where=present, initial=np.inf)
        high = np.max(cells, axis=0, where=present, initial=-np.inf)
        is_whole = np.all(cells == cells.round(), axis=0, where=present)
        has_two = np.all((cells == low) | (cells == high), axis=0, where=present)
        n_commonest = np.maximum(np.sum(cells == low, axis=0), np.sum(cells == high, axis=0))
        has_words = self.contents.words.mask(cells).sum(axis=0) > present.sum(axis=0)
        return np.select(
            [has_words, present.sum(axis=0) - n_commonest < 2, is_whole & has_two, is_whole],
            [Kind.WORDS, Kind.EMPTY, Kind.FLAG, Kind.WHOLE],
            Kind.DECIMAL,
        )

    def _cells(self, places: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
        rows = self.rows if rows is None else rows
        cells = np.ascontiguousarray(self.contents.cells[np.ix_(rows, self.columns[places])], float)
        self.contents.words.resolve(cells)
        return cells

    def _column(self, j: int) -> SampleColumn:
        return SampleColumn.of(self.contents.column(self.columns[j]))
