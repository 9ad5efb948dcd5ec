"""Labels that hold no classes, and the keys that were probably meant."""

import numpy as np

from gpufs.data.contents import Annotation, Contents
from gpufs.data.infer.columns.follow_up import names_event, names_time
from gpufs.data.infer.columns.hints import words_of
from gpufs.data.infer.columns.sample_column import SampleColumn
from gpufs.data.infer.outcomes.events import has_event_words
from gpufs.data.request import Request
from gpufs.data.spelling import fold
from gpufs.errors import InputError
from gpufs.phrases import shown

FEW_CLASSES, MANY_CLASSES = 10, 20
SMALL_CLASS = 5  # samples
FEWEST_TIMES = 8  # a time course has fewer


def holds_measurements(y: np.ndarray) -> bool:
    """Whether numeric labels are such as ages. Many classes are numbered from 0 or 1."""
    if y.dtype.kind not in "fiu":
        return False
    values, sizes = np.unique(y, return_counts=True)
    if np.any(values != values.round()):
        return True
    if len(values) <= FEW_CLASSES:
        return False
    if 2 * len(values) > len(y):
        return True
    if len(values) <= MANY_CLASSES:
        return bool(values[0] < -1 or values[-1] > 2 * len(values))
    is_numbering = values[0] in (0, 1) and np.all(np.diff(values) == 1)
    return not (is_numbering and sizes.min() >= SMALL_CLASS)


def continuous_label(y: np.ndarray, name: str | None) -> InputError:
    """`name` is its column's, if it comes from a file."""
    found = f"is continuous ({len(np.unique(y))} values from {y.min():g} to {y.max():g})"
    if name is None:
        return InputError(
            f"The label {found}. To predict that number, give it as target=. If its values are "
            "classes, give them as text."
        )
    as_time = f", or time={shown(name)} with event=" if names_time(name) else ""
    return InputError(
        f"The label {shown(name)} {found}. To predict that number, set target={shown(name)}"
        f"{as_time}. If its values are classes, add classes=all."
    )


def check_not_event(label: Annotation, contents: Contents, request: Request) -> None:
    """As a class, a censored sample would count as one that never has the event."""
    if not _holds_events(SampleColumn.of(label)):
        return
    dropped = set(map(fold, request.drop))
    if times := [name for name in _times_of(label.name, contents) if fold(name) not in dropped]:
        raise InputError(
            f"The label {shown(label.name)} looks like an event, and {shown(times[0])} like its "
            f"time. As classes, samples that were followed only briefly would count as free of the "
            f"event. Set {_as_keys(times[0], label.name)} in place of the label. To classify all "
            "the same, add classes=all."
        )


def other_outcomes(contents: Contents) -> str:
    """For a table that has no label, a sentence on the outcome that it seems to have; or ""."""
    if not len(contents.rows):
        return ""
    for name in filter(names_event, _names(contents)):
        is_event = _holds_events(SampleColumn.of(contents.named(name)[0]))
        if is_event and (times := _times_of(name, contents)):
            return f"To predict the time to an event, set {_as_keys(times[0], name)}."
    for column in contents.named("target"):
        if SampleColumn.of(column).numbers is not None:
            return f"To predict a number, set target={shown(column.name)}."
    return ""


def _holds_events(column: SampleColumn) -> bool:
    if len(column.levels) != 2:
        return False
    flags = ({"0", "1"}, {"1", "2"}, {"false", "true"}, {"no", "yes"}, {"n", "y"})
    are_flags = {fold(level).removesuffix(".0") for level in column.levels} in flags
    return names_event(column.name) if are_flags else has_event_words(column)


def _times_of(event: str, contents: Contents) -> list[str]:
    """The columns that could be this event's time, those named most like it first."""
    times = []
    for name in filter(names_time, _names(contents)):
        column = SampleColumn.of(contents.named(name)[0])
        if column.numbers is None or len(column.levels) < FEWEST_TIMES:
            continue
        if np.mean(column.numbers < 0) < 1 / FEWEST_TIMES:
            times.append(name)
    words = set(words_of(event).split())
    return sorted(times, key=lambda name: -len(words.intersection(words_of(name).split())))


def _names(contents: Contents) -> list[str]:
    names = [column.name for column in contents.annotations]
    return names + [contents.columns[j] for j in contents.kept_columns().tolist()]


def _as_keys(time: str, event: str) -> str:
    return f"time={shown(time)} and event={shown(event)}"
