"""Finding a model's features in a table of new samples, and with them its orientation and ids.

New samples may have no label, and there may be only one, so nothing here leans on either.
"""

from dataclasses import replace

import numpy as np

from gpufs.data.contents import Annotation, Contents, Grid, Sheet
from gpufs.data.infer.feature_annotations import annotation_columns, feature_ids
from gpufs.data.infer.identifiers import DATE, all_differ, probe, set_ids_aside, wordy_columns
from gpufs.data.infer.orientation import as_it_stands, turned
from gpufs.data.matching import MADE_UP, KnownFeatures, match_features
from gpufs.data.request import COLUMNS, ROWS, SET_ORIENTATION, Request
from gpufs.data.spelling import (
    DESCRIPTION,
    FEATURE_ID,
    LABEL_NAMES,
    SAMPLE_ID,
    SYMBOL,
    counts_rows,
    describes_features,
    fold,
)
from gpufs.data.text_cells import distinct_cells
from gpufs.errors import InputError, warn
from gpufs.names import make_unique, numbered
from gpufs.phrases import listing

_AT_EACH_END = 32  # columns that are searched for the features' names


def orient_by_features(
    grid: Grid, known: KnownFeatures, request: Request, sheet: Sheet | None
) -> Contents:
    """The table with its features along whichever side has their names."""
    if request.orientation == ROWS:
        return as_it_stands(grid)
    place, names = _column_of_names(grid, known)
    has_no_names = not (known.count(names) or known.count(grid.header))
    if has_no_names and known.made_up and len(grid.cells) in known.widths:
        return turned(grid, annotation_columns(grid, request, sheet), request)
    if request.orientation is None and _samples_are_rows(grid, place, names, known):
        return as_it_stands(grid)
    if _lacks_header(grid, place, names, known):
        names = [grid.header[place], *names]
        grid = _with_header_as_row(grid, place)

    is_about = _about_features(grid, place, names, known, request, sheet)

    def choose_ids(about: list[Annotation]) -> Annotation | None:
        best = max(about, key=lambda column: known.count(column.texts), default=None)
        usual = feature_ids(about)
        if best is None or usual is None or usual is best:
            return usual
        return usual if 2 * known.count(usual.texts) >= known.count(best.texts) else best

    return turned(grid, is_about, request, choose_ids)


def _about_features(
    grid: Grid,
    place: int,
    names: list[str],
    known: KnownFeatures,
    request: Request,
    sheet: Sheet | None,
) -> np.ndarray:
    """A mask of the columns that are no samples. `place` is that of the features' `names`.

    The other rows may hold anything, so only the model's own are looked at.
    """
    rows = [i for i, name in enumerate(names) if name in known]
    rows = rows[:: max(1, len(rows) // 200)] or list(range(len(names)))
    label_rows = [i for i, name in enumerate(names) if fold(name) in request.roles]
    some = replace(grid, cells=grid.cells[rows + label_rows])
    is_about = annotation_columns(some, request, sheet)
    doubtful = [
        j
        for j in np.flatnonzero(is_about).tolist()
        if j != place and not describes_features(grid.header[j])
    ]
    for j in doubtful:  # the words of a sample may be levels
        texts = some.column(j).texts[: len(rows)]
        is_about[j] = j < place or known.levels.isdisjoint(map(fold, texts))
    is_about[place] = True
    first_sample = int(np.argmin(is_about))
    if late := [grid.header[j] for j in doubtful if is_about[j] and j > first_sample > place]:
        warn(
            f"Took {listing(late)} for notes on the features, not for samples, since it has words "
            "where the model has numbers. If it is a sample, correct or empty those cells."
        )
    return is_about


def _column_of_names(grid: Grid, known: KnownFeatures) -> tuple[int, list[str]]:
    """The place and the text of the column that has the most names of features."""
    places = np.arange(len(grid.header))
    ends = np.union1d(places[:_AT_EACH_END], places[-_AT_EACH_END:]).tolist()
    text, numbers = probe(grid.cells, np.arange(len(grid.cells)), grid.words)

    def could_be_names(j: int) -> bool:
        if j == 0 or describes_features(grid.header[j]):
            return True
        is_wordy = text[:, j].sum() > numbers[:, j].sum()
        return is_wordy and 2 * len(distinct_cells(grid.cells[:, j])) > len(grid.cells)

    columns = {j: grid.column(j).texts for j in ends if could_be_names(j)}
    place = max(columns, key=lambda j: known.count(columns[j]))
    return place, columns[place]


def _samples_are_rows(grid: Grid, place: int, column: list[str], known: KnownFeatures) -> bool:
    """Both sides can have names of features, above all where features and samples are numbered."""
    across, down = known.count(grid.header), known.count(column)
    n_features, corner = len(known.names), fold(grid.header[place])
    if not down:
        return True
    if not across or (across == 1 < n_features and grid.header[place] in known):
        return False  # in the second case, the first line is a feature and no header
    if FEATURE_ID.fullmatch(corner) or SYMBOL.fullmatch(corner):
        return False
    if "sample" in corner and SAMPLE_ID.fullmatch(corner):
        return True
    if across >= n_features > down:
        return True
    if across < n_features <= down and len(column) <= down + 1:
        return False
    is_numbered = any(name.isdecimal() for name in known.names)
    if not is_numbered and max(across, down) > 2 * min(across, down):
        return across > down
    raise InputError(
        "Both its header and a column have names of the model's features, so it is unclear where "
        f"the samples are. Set {SET_ORIENTATION}."
    )


def _lacks_header(grid: Grid, place: int, names: list[str], known: KnownFeatures) -> bool:
    """Whether the first line is a feature and its values."""
    corner = grid.header[place]
    if corner in known:
        return corner not in names
    if describes_features(corner) or SAMPLE_ID.fullmatch(fold(corner)) or len(grid.header) != 2:
        return False
    value = grid.words.notation.number(grid.header[1 - place])
    return value is not None and value % 1 > 0


def _with_header_as_row(grid: Grid, place: int) -> Grid:
    first = grid.words.parse(grid.header)
    first[place] = grid.words.store([grid.header[place]])[0]
    cells = np.vstack([first, grid.cells])
    text, numbers = probe(cells, np.arange(len(cells)), grid.words)
    is_sample = np.asarray(numbers.any(axis=0) | ~text.any(axis=0) | (len(first) == 2))
    is_sample[place] = False
    header = ["description"] * len(first)
    header[place] = "id"
    for number, j in enumerate(np.flatnonzero(is_sample), 1):
        header[j] = f"sample_{number}"
    return Grid(header, cells, grid.words)


def orient_typed(contents: Contents, known: KnownFeatures, request: Request) -> Contents:
    """Turn a format that fixes its orientation, if the features are where its samples belong."""
    if request.orientation == contents.orientation:
        return contents
    if request.orientation is None and known.count([*contents.columns, *(contents.symbols or [])]):
        return contents
    columns = [contents.column(j) for j in wordy_columns(contents)[:1]]
    names = contents.sample_names or (columns[0].texts if columns else [])
    if not known.count(names):
        if request.orientation is None:
            return contents
        raise InputError(
            f"This format has {contents.orientation.replace('_', ' ')}. Leave out orientation=."
        )
    if contents.sample_names is None:
        contents.aside.add(contents.columns.index(columns[0].name))
    kept = contents.kept_columns()
    return Contents(
        contents.cells[:, kept].T,
        names,
        words=contents.words,
        sample_names=[contents.columns[j] for j in kept],
        typed=True,
        orientation=ROWS if contents.orientation == COLUMNS else COLUMNS,
    )


def find_features(contents: Contents, known: KnownFeatures, request: Request) -> np.ndarray:
    """For each of the model's features, its column or -1."""
    own = set(known.names)
    names = contents.full_names
    # The label esr1 must not pass for the gene ESR1, nor a column that training dropped.
    no_features = {*request.label_names, *known.dropped} - own
    columns = [
        j
        for j in contents.kept_columns().tolist()
        if names[j] in own or no_features.isdisjoint((names[j], contents.columns[j]))
    ]
    _check_made_up_names(contents, known)

    # Repeated and blank names match only in lists that are the same, bar any other columns.
    has_blanks = any(map(MADE_UP.fullmatch, known.names))
    likely = [j for j in columns if names[j] in own or (has_blanks and j and not names[j])]
    filled = (names[j] or f"feature_{number}" for number, j in enumerate(likely, 1))
    if make_unique(filled) == known.names:
        return np.array(likely)
    if not columns:
        return np.full(len(known.names), -1)
    places = np.array(columns)
    unique = make_unique(contents.names_of(places))
    found = match_features(known.names, known.symbols, unique, contents.symbols_of(places))
    return np.where(found >= 0, places[found], -1)


def _check_made_up_names(contents: Contents, known: KnownFeatures) -> None:
    """Numbered names mean the same only in tables of one width."""
    if known.made_up is None:
        return
    names = list(filter(MADE_UP.fullmatch, contents.columns))
    if names and len(names) not in known.widths and names == numbered("feature", len(names)):
        raise _other_width(len(names), known)


def name_by_position(contents: Contents, known: KnownFeatures, *, expected: bool) -> None:
    """Give the model's names to columns that have none. Unless that is `expected`, warn of it."""
    width = len(contents.columns)
    if width not in known.widths:
        raise _other_width(width, known)
    if known.made_up is None and not expected:
        warn(
            f"The new samples' {width} columns have no names, so they are taken to be the model's "
            "features in its order. Name them, to have that checked."
        )
    contents.columns = known.names if width == len(known.names) else known.made_up or []


def _other_width(width: int, known: KnownFeatures) -> InputError:
    return InputError(
        f"It has {width} features without names of their own, and the training table has "
        f"{max(known.widths)}. Give the same columns in the same order, or name them in both."
    )


def name_samples(contents: Contents, request: Request, sheet: Sheet | None) -> None:
    """Name the samples by the best column of ids. The model's features must be set aside first."""
    own_names = contents.sample_names
    n_before = len(contents.annotations)
    set_ids_aside(contents, request)
    if own_names is not None:
        return
    ids = contents.annotations[n_before:]
    ids += [
        contents.column(j)
        for j in contents.kept_columns().tolist()
        if SAMPLE_ID.fullmatch(name := contents.lookup.folded[j]) and "sample" in name
    ]
    if contents.columns and 0 not in contents.aside:
        # With one or two samples, or with numbers, only its place says that a column holds ids.
        first = contents.column(0)
        if 0 in wordy_columns(contents) or _is_in_sheet(first, sheet):
            ids.append(first)
            contents.annotations.append(first)
    labels = {*LABEL_NAMES, *request.roles, "batch"}
    ids = [column for column in ids if fold(column.name) not in labels and _could_name(column)]
    contents.sample_names = min(ids, key=_rank_as_ids).texts if ids else None


def _is_in_sheet(column: Annotation, sheet: Sheet | None) -> bool:
    return sheet is not None and any(set(column.texts) <= set(c.texts) for c in sheet.columns)


def _could_name(column: Annotation) -> bool:
    name = fold(column.name)
    if "sample" in name and SAMPLE_ID.fullmatch(name):
        return any(column.texts)
    is_prose = DESCRIPTION.fullmatch(name) or all(map(DATE.fullmatch, column.texts))
    return all_differ(column.texts) and not is_prose


def _rank_as_ids(column: Annotation) -> tuple[bool, ...]:
    """Columns that are named as ids come first, and a program's row numbers last."""
    name = fold(column.name)
    is_unnamed = name in ("", "x", "index", "unnamed: 0")
    is_named_as_id = bool(SAMPLE_ID.fullmatch(name))
    return (
        not all_differ(column.texts),
        is_unnamed and counts_rows(column.texts),
        not (is_named_as_id and "sample" in name),
        not (is_named_as_id or is_unnamed),
        is_unnamed and all(map(str.isdecimal, column.texts)),
    )
