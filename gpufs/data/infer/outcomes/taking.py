"""A training table's target, or its times and events, from columns or from arrays."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np

from gpufs.data.contents import Annotation, Contents
from gpufs.data.formats.frames import cell_text
from gpufs.data.infer import labels
from gpufs.data.infer.classes import class_key
from gpufs.data.infer.columns.response import Response
from gpufs.data.infer.columns.sample_column import SampleColumn
from gpufs.data.infer.outcomes.events import coded, event_coding
from gpufs.data.infer.outcomes.measured import Names, check_trainable, numbers_of
from gpufs.data.request import Reading, Request
from gpufs.phrases import listing, shown

Given = Annotation | np.ndarray


@dataclass
class OutcomeReader:
    """Reads one role at a time. It keeps what new samples will need, and what the user is told."""

    samples: Names
    reading: Reading
    notes: list[str]
    event_values: Collection[str] = ()
    decimal: str | None = None

    def read(self, role: str, given: Given) -> np.ndarray:
        name = given.name if isinstance(given, Annotation) else None
        values = self._events(given) if role == "event" else self._numbers(role, given)
        check_trainable(values, role, name, self.samples)
        if name is not None:
            self.reading = replace(self.reading, **{role: name})  # type: ignore[arg-type]
        return values.astype(bool if role == "event" else float)

    def _numbers(self, role: str, given: Given) -> np.ndarray:
        if isinstance(given, np.ndarray) and given.dtype.kind == "m":
            return given / np.timedelta64(1, "D")
        if isinstance(given, np.ndarray) and given.dtype.kind in "biuf":
            return given.astype(float)
        return numbers_of(_as_column(role, given), role, self.samples, self.decimal)

    def _events(self, given: Given) -> np.ndarray:
        if isinstance(given, np.ndarray) and given.dtype == bool and not self.event_values:
            return given.astype(float)
        column = SampleColumn.of(_as_column("event", given))
        coding = event_coding(column, self.event_values)
        self.reading = replace(self.reading, event_coding=coding)
        happened = [level for level in column.levels if coding[class_key(level)]]
        censored = [level for level in column.levels if level not in happened]
        if happened and censored and coding != {"0": False, "1": True}:
            self.notes.append(
                f"Read {listing(happened)} as the event, and {listing(censored)} as censored."
            )
        return coded(column, coding)


def take_columns(contents: Contents, request: Request) -> dict[str, Annotation]:
    """Those that the request names, by role. They are no longer features."""
    return {role: labels.take(contents, name, role) for role, name in request.measured.items()}


def note_on(columns: Mapping[str, Annotation]) -> str:
    return " ".join(f"{role.title()}: {shown(own.name)}." for role, own in columns.items())


def response_of(outcome: Mapping[str, np.ndarray]) -> Response:
    """`outcome` has the fields of a Dataset that hold it."""
    if "target" in outcome:
        return Response.of_target(outcome["target"])
    if "time" in outcome:
        return Response.of_times(outcome["time"], outcome["event"])
    return Response.of_labels(outcome["y"])


def _as_column(role: str, given: Given) -> Annotation:
    if isinstance(given, Annotation):
        return given
    cells = given.astype(str) if given.dtype.kind == "M" else given
    return Annotation(role, [cell_text(cell) for cell in cells.tolist()])
