"""From a file's contents to a Dataset: the outcome, the samples and the features that count."""

from dataclasses import replace

import numpy as np

from gpufs.data.checks import as_vector
from gpufs.data.contents import Annotation, Contents, Sheet
from gpufs.data.dataset import Dataset
from gpufs.data.infer import labels
from gpufs.data.infer.classes import as_labels, check_labelled, clean, in_classes
from gpufs.data.infer.columns.roles import Design, assign_roles
from gpufs.data.infer.columns.sample_facts import summed_samples
from gpufs.data.infer.joining import add_sheet
from gpufs.data.infer.outcomes.mistaken import check_not_event, continuous_label, holds_measurements
from gpufs.data.infer.outcomes.taking import OutcomeReader, note_on, response_of, take_columns
from gpufs.data.request import Reading, Request
from gpufs.data.spelling import TOTAL, Lookup, fold
from gpufs.data.text_cells import number_text
from gpufs.errors import InputError, unknown, warn
from gpufs.names import make_unique
from gpufs.phrases import listing, shown


def assemble(contents: Contents, request: Request, sheet: Sheet | None, name: str) -> Dataset:
    if not len(contents.rows):
        raise InputError("No column holds a sample's values. Check orientation=.")
    dropped = drop_named(contents, request, sheet)
    _drop_totals(contents, sheet)
    from_sheet = add_sheet(contents, sheet, request.drop)
    reader = OutcomeReader(
        contents.sample_ids(),
        Reading(label=request.label),
        contents.notes,
        request.event_values,
        request.decimal or contents.decimal,
    )
    if request.measured:
        columns = take_columns(contents, request)
        contents.notes.insert(0, note_on(columns))
        contents.sample_names = contents.sample_ids()
        outcome = {role: reader.read(role, column) for role, column in columns.items()}
    else:
        if request.label is None:
            request = replace(request, label=labels.default_label(contents, from_sheet))
        outcome = {"y": _classes(contents, request)}
    marked = _marked(contents, request)
    roles = assign_roles(contents, request, response_of(outcome), marked, Design())
    reading = replace(
        reader.reading,
        groups=roles.reading.groups,
        batch=roles.reading.batch,
        decimal=request.decimal,
        categorical=request.categorical,
        drop=list(dict.fromkeys([*dropped, *roles.reading.drop])),
    )
    data = Dataset(
        roles.X,
        **outcome,  # type: ignore[arg-type]
        feature_names=contents.names_of(roles.columns),
        sample_names=np.array(contents.sample_names, dtype=object),
        categorical=roles.categorical,
        levels=contents.levels,
        symbols=contents.symbols_of(roles.columns),
        groups=roles.design.group_values,
        batch=roles.design.batch_values,
        covariates=roles.design.covariates,
        name=name,
        notes=contents.notes,
        reading=reading,
    )
    if not (contents.typed or request.keeps(data.feature_names[0])):
        _mention_running_number(data)
    return data


def _classes(contents: Contents, request: Request) -> np.ndarray:
    """A label that looks like another kind of outcome is refused, unless `classes` insists."""
    column = labels.take(contents, request.label_names[0], "label")
    if not (request.classes or request.curated):
        check_not_event(column, contents, request)
    texts = _label_samples(contents, request, column)
    y = as_vector(as_labels(texts, contents.words.notation), "labels")
    if not holds_measurements(y):
        return y
    if not request.classes:
        raise continuous_label(y, column.name)
    return np.array([number_text(float(value)) for value in y])


def _label_samples(contents: Contents, request: Request, column: Annotation) -> np.ndarray:
    """The labels. Only the samples of the wanted classes are kept."""
    y = clean(column, contents, request.classes)
    contents.notes.insert(0, f"Label: {shown(column.name)}.")
    contents.sample_names = contents.sample_ids()
    if column.name == labels.PREFIX:
        contents.sample_names = make_unique(contents.sample_names)
    if not request.classes:
        check_labelled(contents, y, column.name)
        return y
    keep = in_classes(y, request.classes, contents)
    contents.keep_samples(keep)
    return y[keep]


def _drop_totals(contents: Contents, sheet: Sheet | None) -> None:
    """Leave out any sample that is named as a total, or is the sum of the others."""
    if contents.typed or (sheet is not None and sheet.by_position):
        return
    names = contents.sample_ids()
    is_total = np.array([bool(TOTAL.fullmatch(fold(name))) for name in names])
    if sheet is not None and is_total.any():
        is_total &= ~np.isin(names, [text for column in sheet.columns for text in column.texts])
    if not is_total.any():
        is_total = summed_samples(contents)
    if is_total.any():
        contents.notes.append(f"Set aside as a total: {listing(np.array(names)[is_total])}.")
        contents.sample_names = names
        contents.keep_samples(~is_total)


def drop_named(contents: Contents, request: Request, sheet: Sheet | None) -> list[str]:
    """Leave out the features and samples in `drop`, and return the names of the features."""
    features: list[str] = []
    if not request.drop:
        return features
    contents.sample_names = contents.sample_ids()
    samples = Lookup(contents.sample_names)
    annotations = contents.annotations + ([] if sheet is None else sheet.columns)
    no_features = Lookup(contents.unused + [column.name for column in annotations])
    keep = np.ones(len(contents.rows), dtype=bool)
    for name in request.drop:
        columns, rows = contents.find_feature(name), samples.find(name)
        if columns and rows:  # the one that is spelt just so is meant
            is_column, is_sample = name in contents.columns, name in samples.names
            if is_column == is_sample:
                raise InputError(
                    f"drop names {shown(name)}, both a feature and a sample. Rename one."
                )
            columns, rows = (columns, []) if is_column else ([], rows)
        if not (columns or rows or no_features.find(name)):
            raise unknown("name in drop", name, [*contents.columns, *samples.names])
        contents.aside.update(columns)
        keep[rows] = False
        if columns:
            features.append(name)
    if not keep.any():
        raise InputError("drop names every sample. Keep some.")
    if sheet is not None and sheet.by_position and len(sheet) == len(keep):
        sheet.columns = [column.take(np.flatnonzero(keep)) for column in sheet.columns]
    contents.keep_samples(keep)
    contents.notes.append(f"Dropped: {listing(request.drop)}.")
    return features


def _marked(contents: Contents, request: Request) -> np.ndarray:
    """The columns that the user calls categorical."""
    marked = np.zeros(len(contents.columns), dtype=bool)
    for name in request.categorical:
        if found := contents.find_feature(name):
            marked[found] = True
        elif name == "all":
            marked[:] = True
        elif fold(name) in map(fold, request.covariates or []):
            continue
        elif contents.named(name):
            raise InputError(
                f"categorical names {shown(name)}, which describes the samples and is not a "
                "feature. Leave it out."
            )
        else:
            raise unknown("categorical column", name, contents.columns)
    return marked


def _mention_running_number(data: Dataset) -> None:
    first = data.X[:, 0]
    if len(first) < 8 or data.categorical[0] or np.any(first % 1 != 0):
        return
    if np.all(np.diff(first) > 0):
        note = (
            f"The feature {shown(data.feature_names[0])} rises from sample to sample like an id. "
            "If it is one, list it in drop=."
        )
        data.notes.append(note)
        warn(note)
