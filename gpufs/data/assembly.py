"""From a file's contents to a Dataset: the label, the samples and the features that count."""

import numpy as np

from gpufs.data import labels
from gpufs.data.contents import Contents, Sheet
from gpufs.data.dataset import Dataset
from gpufs.data.features import encode_features
from gpufs.data.joining import join
from gpufs.data.request import Request
from gpufs.data.spelling import LABEL_NAMES, Lookup
from gpufs.data.transforms import transform_in_place
from gpufs.data.wording import counted, listing, shown
from gpufs.errors import InputError, unknown, warn
from gpufs.names import make_unique, numbered


def assemble(contents: Contents, request: Request, sheet: Sheet | None, name: str) -> Dataset:
    if not len(contents.rows):
        raise InputError("No column holds a sample's values. Check orientation=.")
    finder = Columns(contents)
    _drop(contents, request, finder, sheet)
    from_sheet = [] if sheet is None else join(contents, sheet, request.drop)
    contents.annotations = from_sheet + contents.annotations
    label = request.label
    if label is None:
        label = labels.default_label(contents, from_sheet)
    column = labels.take(contents, label, "label")
    y = labels.clean(column, contents, request.classes)
    contents.notes.insert(0, f"Label: {shown(column.name)}.")
    if contents.sample_names is None:
        contents.sample_names = numbered("sample", len(y))
    elif column.name == labels.PREFIX:
        contents.sample_names = make_unique(contents.sample_names)
    groups = request.groups or labels.default_groups(contents, request, label)
    batch = request.batch or labels.default_batch(contents, request, label)
    extras = {
        role: labels.clean(labels.take(contents, given, f"{role} column"), contents, [])
        for role, given in [("groups", groups), ("batch", batch)]
        if given is not None
    }
    if groups and not request.groups:
        pairs = zip(extras["groups"], contents.sample_names, strict=True)
        extras["groups"] = np.array([own if g is None else g for g, own in pairs], dtype=object)
    if batch and not request.batch:
        extras["batch"] = np.array([str(name) for name in extras["batch"]], dtype=object)
    if request.classes:
        keep = labels.in_classes(y, request, contents)
        contents.keep_samples(keep)
        y, extras = y[keep], {role: values[keep] for role, values in extras.items()}
    else:
        _check_labelled(contents, y, column.name)

    marked = _marked(contents, request, finder)
    _set_other_labels_aside(contents, marked)
    columns = np.delete(np.arange(len(contents.columns)), list(contents.aside))
    X, categorical = encode_features(contents, columns, marked[columns], contents.sample_names)
    data = Dataset(
        X,
        labels.as_labels(y, contents.words.notation),
        feature_names=np.array(finder.full_names, dtype=object)[columns],
        sample_names=np.array(contents.sample_names, dtype=object),
        categorical=categorical,
        levels=contents.levels,
        symbols=contents.symbols_of(columns),
        groups=extras.get("groups"),
        batch=extras.get("batch"),
        name=name,
        notes=contents.notes,
        read_with={key: getattr(request, key) for key in ("label", "decimal", "transform", "drop")},
    )
    if not contents.typed:
        _mention_running_number(data)
    if request.transform:
        transform_in_place(data, request.transform)
    return data


def _check_labelled(contents: Contents, y: np.ndarray, label: str) -> None:
    absent = [i for i, value in enumerate(y) if value is None]
    if not absent:
        return
    first = contents.cells[contents.rows[0]].copy()
    if absent == [0] and contents.words.resolve(first).any() and np.isnan(first).all():
        advice = "It has no numbers either: if it is a row of units, remove it."
    else:
        advice = "Fill it in, name the classes to keep with classes=, or use drop=."
    names = np.array(contents.sample_names, dtype=object)[absent]
    raise InputError(
        f"The label {shown(label)} is missing for {counted(len(absent), 'sample')}: "
        f"{listing(names)}. {advice}"
    )


class Columns:
    """Finds a column by its id, its gene symbol, or the name that it has in the results."""

    def __init__(self, contents: Contents) -> None:
        self.contents = contents
        self.full_names = contents.columns
        if contents.symbols is not None:
            self.full_names = [
                f"{name} ({symbol})" if name and symbol else name or symbol
                for name, symbol in zip(contents.columns, contents.symbols, strict=True)
            ]
        self._others: list[Lookup] = []

    def find(self, name: str) -> list[int]:
        if found := self.contents.lookup.find(name):
            return found
        self._others = self._others or [
            Lookup(self.contents.symbols or []),
            Lookup(make_unique(self.full_names)),
        ]
        return self._others[0].find(name) or self._others[1].find(name)


def _drop(contents: Contents, request: Request, finder: Columns, sheet: Sheet | None) -> None:
    if not request.drop:
        return
    if contents.sample_names is None:
        contents.sample_names = numbered("sample", len(contents.rows))
    samples = Lookup(contents.sample_names)
    annotations = contents.annotations + ([] if sheet is None else sheet.columns)
    no_features = Lookup(contents.unused + [column.name for column in annotations])
    keep = np.ones(len(contents.rows), dtype=bool)
    for name in request.drop:
        columns, rows = finder.find(name), samples.find(name)
        if columns and rows and (name in contents.columns) != (name in samples.names):
            columns, rows = (columns, []) if name in contents.columns else ([], rows)
        if columns and rows:
            raise InputError(f"drop names {shown(name)}, both a feature and a sample. Rename one.")
        if not (columns or rows or no_features.find(name)):
            raise unknown("name in drop", name, [*contents.columns, *samples.names])
        contents.aside.update(columns)
        keep[rows] = False
    if not keep.any():
        raise InputError("drop names every sample. Keep some.")
    if sheet is not None and sheet.by_position and len(sheet) == len(keep):
        kept = np.flatnonzero(keep)
        sheet.columns = [c._replace(texts=[c.texts[i] for i in kept]) for c in sheet.columns]
    contents.keep_samples(keep)
    contents.notes.append(f"Dropped: {listing(request.drop)}.")


def _marked(contents: Contents, request: Request, finder: Columns) -> np.ndarray:
    """The columns that the user calls categorical."""
    marked = np.zeros(len(contents.columns), dtype=bool)
    for name in request.categorical:
        if found := finder.find(name):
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


def _set_other_labels_aside(contents: Contents, marked: np.ndarray) -> None:
    """A class column that is not the label would give the answer away as a feature."""
    others = [
        j
        for name in LABEL_NAMES
        for j in contents.lookup.find(name)
        if j not in contents.aside and not marked[j]
        if j in contents.nominal or not contents.typed
    ]
    if others:
        contents.aside.update(others)
        names = listing(contents.columns[j] for j in others)
        contents.notes.append(f"Set aside as another label: {names}.")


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
