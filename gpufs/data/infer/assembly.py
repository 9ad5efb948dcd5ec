"""From a file's contents to a Dataset: the label, the samples and the features that count."""

import numpy as np

from gpufs.data.contents import Annotation, Contents, Sheet
from gpufs.data.dataset import Dataset
from gpufs.data.encoding import encode_features
from gpufs.data.infer import labels
from gpufs.data.infer.classes import as_labels, check_labelled, clean, in_classes
from gpufs.data.infer.identifiers import set_other_labels_aside
from gpufs.data.infer.joining import add_sheet
from gpufs.data.request import Reading, Request
from gpufs.data.spelling import Lookup, fold
from gpufs.errors import InputError, unknown, warn
from gpufs.names import make_unique
from gpufs.phrases import listing, shown


def assemble(contents: Contents, request: Request, sheet: Sheet | None, name: str) -> Dataset:
    if not len(contents.rows):
        raise InputError("No column holds a sample's values. Check orientation=.")
    dropped = drop_named(contents, request, sheet)
    from_sheet = add_sheet(contents, sheet, request.drop)
    y, groups, batch = _label_samples(contents, request, from_sheet)
    marked = _marked(contents, request)
    set_other_labels_aside(contents, marked)
    columns = contents.kept_columns()
    X, categorical = encode_features(contents, columns, marked[columns])
    data = Dataset(
        X,
        as_labels(y, contents.words.notation),
        feature_names=contents.names_of(columns),
        sample_names=np.array(contents.sample_names, dtype=object),
        categorical=categorical,
        levels=contents.levels,
        symbols=contents.symbols_of(columns),
        groups=groups,
        batch=batch,
        name=name,
        notes=contents.notes,
        reading=_reading(contents, request, dropped),
    )
    if not contents.typed:
        _mention_running_number(data)
    return data


def _label_samples(
    contents: Contents, request: Request, from_sheet: list[Annotation]
) -> tuple[np.ndarray, np.ndarray | None, np.ndarray | None]:
    """The labels, groups and batches. Only the samples of the wanted classes are kept."""
    label = labels.default_label(contents, from_sheet) if request.label is None else request.label
    column = labels.take(contents, label, "label")
    y = clean(column, contents, request.classes)
    contents.notes.insert(0, f"Label: {shown(column.name)}.")
    contents.sample_names = contents.sample_ids()
    if column.name == labels.PREFIX:
        contents.sample_names = make_unique(contents.sample_names)
    groups, batch = _groups(contents, request, label), _batch(contents, request, label)
    if not request.classes:
        check_labelled(contents, y, column.name)
        return y, groups, batch
    keep = in_classes(y, request.classes, contents)
    contents.keep_samples(keep)
    return y[keep], None if groups is None else groups[keep], None if batch is None else batch[keep]


def _groups(contents: Contents, request: Request, label: str) -> np.ndarray | None:
    """In a column that was not asked for, a sample without a group is a group of its own."""
    name = request.groups or labels.default_groups(contents, request, label)
    if name is None:
        return None
    groups = clean(labels.take(contents, name, "groups column"), contents)
    if request.groups:
        return groups
    pairs = zip(groups, contents.sample_ids(), strict=True)
    return np.array([sample if group is None else group for group, sample in pairs], dtype=object)


def _batch(contents: Contents, request: Request, label: str) -> np.ndarray | None:
    """In a column that was not asked for, the samples without a batch make up one more."""
    name = request.batch or labels.default_batch(contents, request, label)
    if name is None:
        return None
    batch = clean(labels.take(contents, name, "batch column"), contents)
    return batch if request.batch else np.array([str(value) for value in batch], dtype=object)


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
        elif contents.named(name):
            raise InputError(
                f"categorical names {shown(name)}, which describes the samples and is not a "
                "feature. Leave it out."
            )
        else:
            raise unknown("categorical column", name, contents.columns)
    return marked


def _reading(contents: Contents, request: Request, dropped: list[str]) -> Reading:
    """What reading new samples of this layout needs. `dropped` are the columns in `drop`."""
    folded = contents.lookup.folded
    features = {name for j, name in enumerate(folded) if j not in contents.aside}
    features.update(map(fold, contents.symbols or []))
    aside = [j for j in sorted(contents.aside) if folded[j] and folded[j] not in features]
    drop = [*dropped, *(contents.columns[j] for j in aside)]
    drop = list(dict.fromkeys(drop))
    return Reading(
        request.label, request.decimal, request.categorical, drop, request.groups, request.batch
    )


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
