"""Sorting a labelled table's columns into features, groups, batches, covariates and the rest."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from gpufs.data.contents import Contents
from gpufs.data.encoding import encode_features
from gpufs.data.infer import labels
from gpufs.data.infer.classes import clean
from gpufs.data.infer.columns.association import column_p_value
from gpufs.data.infer.columns.covariate_frames import covariate_frame
from gpufs.data.infer.columns.follow_up import records_follow_up
from gpufs.data.infer.columns.hints import Hint, hint_of_name
from gpufs.data.infer.columns.likeness import Profiles
from gpufs.data.infer.columns.response import MANY_VALUES, Response
from gpufs.data.infer.columns.sample_column import SampleColumn
from gpufs.data.infer.columns.sample_facts import sample_facts
from gpufs.data.infer.columns.units_and_runs import UNEVEN, Partition, UnitsAndRuns
from gpufs.data.infer.identifiers import set_other_labels_aside, too_varied
from gpufs.data.request import Reading, Request
from gpufs.data.spelling import SAMPLE_ID, fold
from gpufs.errors import InputError, unknown
from gpufs.phrases import listing, shown

PREDICTS = 0.01  # the p-value at which a column is mentioned


@dataclass(frozen=True)
class Design:
    """What is known of the samples besides their features and labels."""

    groups: Partition | None = None
    batch: Partition | None = None
    covariates: pd.DataFrame | None = None

    @property
    def group_values(self) -> np.ndarray | None:
        return None if self.groups is None else self.groups.values

    @property
    def batch_values(self) -> np.ndarray | None:
        return None if self.batch is None else self.batch.values


@dataclass(frozen=True)
class Roles:
    columns: np.ndarray  # the features' places in the contents
    X: np.ndarray
    categorical: np.ndarray
    design: Design
    reading: Reading


def assign_roles(
    contents: Contents, request: Request, response: Response, marked: np.ndarray, given: Design
) -> Roles:
    """`marked` are the columns that the user calls categorical. Notes go to the contents."""
    design = _with_named_columns(given, contents, request)
    _set_facts_aside(contents, request, response, marked)
    columns = contents.kept_columns()
    X, categorical = encode_features(contents, columns, marked[columns])
    if X.size:
        design = _with_other_columns(design, contents, request, X, response)
    return Roles(columns, X, categorical, design, _reading(contents, design))


def _with_named_columns(given: Design, contents: Contents, request: Request) -> Design:
    def partition(name: str | None, role: str) -> Partition | None:
        if name is None:
            return None
        column = labels.take(contents, name, role)
        return Partition(clean(column, contents), column.name)

    covariates = given.covariates
    if request.covariates:
        names = {fold(name): name for name in request.covariates}
        for role, own in (request.measured or {"label": request.label or ""}).items():
            if name := names.get(fold(own)):
                raise InputError(f"covariates names the {role}, {shown(name)}. Leave it out.")
        taken = [labels.take(contents, name, "covariate") for name in names.values()]
        covariates = covariate_frame(list(map(SampleColumn.of, taken)), request.categorical)
    return Design(
        given.groups or partition(request.groups, "groups column"),
        given.batch or partition(request.batch, "batch column"),
        covariates,
    )


def _set_facts_aside(
    contents: Contents, request: Request, response: Response, marked: np.ndarray
) -> None:
    kept = [j for name in request.keep for j in _column_to_keep(contents, name)]
    is_spared = marked.copy()
    is_spared[kept] = True
    set_other_labels_aside(contents, is_spared)
    if request.curated:
        return
    named = [j for name in request.categorical for j in contents.find_feature(name)]
    if facts := sample_facts(contents, response, spared={*kept, *named}):
        names = [contents.columns[j] for j in facts]
        contents.aside.update(facts)
        contents.annotations += map(contents.column, facts)
        contents.notes.append(
            f"Set aside as facts about the samples: {listing(names, 30)}. To "
            "use one as a feature, list it in keep=."
        )


def _column_to_keep(contents: Contents, name: str) -> list[int]:
    found = contents.find_feature(name)
    if not found and not contents.named(name):
        raise unknown("column in keep", name, contents.columns)
    if not found:
        raise InputError(
            f"keep names {shown(name)}, which is not in the table itself, and so can't be a "
            "feature. To adjust for it, list it in covariates=."
        )
    if contents.aside.issuperset(found):
        raise InputError(f"keep names {shown(name)}, which another key names too. Choose one.")
    return found


def _with_other_columns(
    design: Design, contents: Contents, request: Request, X: np.ndarray, response: Response
) -> Design:
    """With what the columns that no key names turn out to be."""
    others = _unspoken_columns(contents, request, design)
    others = [column for column in others if not _is_outcome_too(column, response, len(others))]
    profiles = Profiles(X, n_columns=len(others))
    found = UnitsAndRuns(profiles, response, contents.sample_ids(), design.groups, design.batch)
    found.look_at([] if request.curated else others)
    contents.notes += found.notes
    design = replace(design, groups=found.groups, batch=found.batch)

    others = [column for column in others if not _holds_names(column)]
    p_values = {column.name: column_p_value(column, response) for column in others}
    used = found.used
    if request.covariates is None and design.covariates is None:
        uneven = [column for column in others if p_values[column.name] < UNEVEN]
        if chosen := _age_and_sex(uneven, request.label_names[0]):
            design = replace(design, covariates=covariate_frame(chosen))
            used = used + [column.name for column in chosen]
            differ = "classes differ in" if response.is_classes else "outcome goes with"
            contents.notes.append(
                f"The {differ} {listing(column.name for column in chosen)}, so features "
                "are judged by what they add to that. To decline this, set covariates=[]."
            )
    if rest := [name for name, p in p_values.items() if p < PREDICTS and name not in used]:
        contents.notes.append(
            f"Other columns that predict the outcome: {listing(rest, 30)}. To find the features "
            "that add to one of these, list it in covariates=."
        )
    return design


def _unspoken_columns(contents: Contents, request: Request, design: Design) -> list[SampleColumn]:
    names = [*request.label_names, request.groups, request.batch, *request.drop]
    names += [] if design.covariates is None else list(design.covariates)
    seen = {fold(name) for name in names if name is not None}
    columns = []
    for column in contents.annotations:
        if fold(column.name) not in seen:
            seen.add(fold(column.name))
            columns.append(SampleColumn.of(column))
    return [column for column in columns if len(column.levels) > 1]


def _is_outcome_too(column: SampleColumn, response: Response, n_columns: int) -> bool:
    """Such a column says nothing of the design, and must not become a covariate."""
    if response.event is not None and records_follow_up(column.name):
        return True
    if response.is_classes or column.numbers is None or column.hint in (Hint.UNIT, Hint.RUN):
        return False
    could_be_copy = len(column.levels) >= MANY_VALUES or column.hint is Hint.AGE
    return could_be_copy and response.is_restated_by(column.numbers, n_columns)


def _holds_names(column: SampleColumn) -> bool:
    if column.numbers is not None:
        return not column.name or bool(SAMPLE_ID.fullmatch(fold(column.name)))
    return too_varied(len(column.levels), int(column.known.sum()))


def _age_and_sex(columns: list[SampleColumn], label: str) -> list[SampleColumn]:
    """One column for each, the best known, unless the outcome is that very trait."""
    chosen = []
    for hint in (Hint.AGE, Hint.SEX):
        own = [column for column in columns if column.hint is hint]
        if own and hint_of_name(label) is not hint:
            chosen.append(max(own, key=lambda c: (c.known.sum(), c.numbers is not None)))
    return chosen


def _reading(contents: Contents, design: Design) -> Reading:
    """The columns that new samples of this layout will have besides their features."""
    folded = contents.lookup.folded
    features = {name for j, name in enumerate(folded) if j not in contents.aside}
    features.update(map(fold, contents.symbols or []))
    aside = [j for j in sorted(contents.aside) if folded[j] and folded[j] not in features]
    return Reading(
        drop=[contents.columns[j] for j in aside],
        groups=None if design.groups is None else design.groups.name,
        batch=None if design.batch is None else design.batch.name,
    )
