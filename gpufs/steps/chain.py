"""Steps in a row: what `transform=` names, what it learns in a fold, and how that is stored."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any

import numpy as np

from gpufs.backend import Array, device_of
from gpufs.core.outcome import Outcome
from gpufs.core.rows import State, is_storable
from gpufs.errors import InputError, unknown, warn
from gpufs.names import make_unique
from gpufs.parameters import as_tuple
from gpufs.phrases import shown
from gpufs.steps import STEPS
from gpufs.steps.counts.count_step import CountStep
from gpufs.steps.counts.filtering import FilterCounts
from gpufs.steps.counts.normalising import NormaliseCounts
from gpufs.steps.counts.tmm import TMM
from gpufs.steps.per_sample import CentredLogRatio, Log2, LogCPM, Rank
from gpufs.steps.step import Auto, SampleError, Step, check_kept
from gpufs.steps.stored_forms import STORED_FORMS
from gpufs.steps.transformer import Transformer

AUTO, NONE = "auto", "none"
SampleNames = Sequence[Any] | np.ndarray


@dataclass(frozen=True)
class Columns:
    names: np.ndarray  # an object array of str
    n_levels: np.ndarray  # 0 if numeric; else the column holds codes below this


@dataclass(frozen=True)
class StoredStep:
    name: str
    parameters: dict[str, Any]
    state: State


@dataclass(frozen=True)
class Chain:
    """Steps that are applied in turn to the numeric columns. Categorical ones pass through."""

    steps: tuple[Step, ...] = ()
    names: tuple[str, ...] = ()  # as registered, or else the name of the class

    @classmethod
    def parse(cls, transform: Any, tuned: Mapping[str, Step] = MappingProxyType({})) -> "Chain":
        """From a name, a step, a transformer, or a list of these.

        `tuned` holds, by name, the registered steps for which the user has set parameters.
        """
        chain = cls()
        for entry in as_tuple("transform", transform, may_be_empty=True):
            chain += _parse_one(entry, tuned)
        if chain.after(1).has_auto:
            raise InputError("transform=auto looks at the values as they are read. Put it first.")
        return chain

    def __bool__(self) -> bool:
        return bool(self.steps)

    def __add__(self, other: "Chain") -> "Chain":
        """After `tmm`, a `log_cpm` becomes `log2`: scaling to a million again would undo it."""
        steps, names = list(self.steps), list(self.names)
        for step, name in zip(other.steps, other.names, strict=True):
            if isinstance(step, LogCPM) and any(isinstance(earlier, TMM) for earlier in steps):
                step, name = Log2(), "log2"
            if isinstance(step, FilterCounts | TMM | CountStep):
                self._warn_unless_counts(name)
            steps.append(step)
            names.append(name)
        return Chain(tuple(steps), tuple(names))

    def _warn_unless_counts(self, follower: str) -> None:
        for step, name in zip(self.steps, self.names, strict=True):
            if isinstance(step, Log2 | LogCPM | TMM | CentredLogRatio | Rank | NormaliseCounts):
                warn(f"{follower} is meant for raw counts, but comes after {name}. Put it earlier.")
                return

    @property
    def has_auto(self) -> bool:
        return any(isinstance(step, Auto) for step in self.steps)

    @property
    def uses_outcome(self) -> bool:
        return any(step.learns and step.uses_outcome for step in self.steps)

    @property
    def mixes_columns(self) -> bool:
        return any(step.mixes_columns for step in self.steps)

    def split(self) -> tuple["Chain", "Chain"]:
        """The leading steps that learn nothing, and the rest."""
        n = next((i for i, step in enumerate(self.steps) if step.learns), len(self.steps))
        return self.first(n), self.after(n)

    def first(self, n_steps: int) -> "Chain":
        return Chain(self.steps[:n_steps], self.names[:n_steps])

    def after(self, n_steps: int) -> "Chain":
        return Chain(self.steps[n_steps:], self.names[n_steps:])

    def described(self) -> str:
        """What completes "The values are ..."."""
        return ", then ".join(step.title for step in self.steps)

    def parameters(self) -> list[dict[str, Any]]:
        """Each step's name and parameters, in the types of JSON."""
        return [
            {"name": name, "parameters": _described(step.parameters())}
            for step, name in zip(self.steps, self.names, strict=True)
        ]

    def learn(
        self,
        X: Array,
        columns: Columns,
        outcome: Outcome,
        counts: np.ndarray,
        sample_names: SampleNames,
    ) -> tuple["LearnedChain", Array]:
        """Learn from `X.repeat(counts, axis=0)`, and return all the rows of `X` transformed too."""
        states = []
        with device_of(X).active():
            passage = _Passage(self, X, columns, sample_names)
            for step, name in zip(self.steps, self.names, strict=True):
                states.append(passage.learn(step, name, outcome, counts))
            return LearnedChain(self, tuple(states), columns, passage.outputs()), passage.result()


@dataclass(frozen=True)
class LearnedChain:
    chain: Chain
    states: tuple[State, ...]
    inputs: Columns
    outputs: Columns  # surviving columns keep their order, and new ones follow them

    def apply(self, X: Array, sample_names: SampleNames) -> Array:
        """From the columns `inputs` to the columns `outputs`, as C-ordered float64."""
        with device_of(X).active():
            passage = _Passage(self.chain, X, self.inputs, sample_names)
            for step, name, state in self._parts():
                passage.apply(step, name, state)
            return passage.result()

    def stored(self) -> list[StoredStep]:
        return [_stored(step, name, state) for step, name, state in self._parts()]

    @classmethod
    def restore(cls, steps: Sequence[StoredStep], inputs: Columns) -> "LearnedChain":
        """From what `stored` gave. Only registered steps and the stored forms are built."""
        kinds = STEPS | STORED_FORMS
        layout, built = _Layout(inputs), []
        for stored in steps:
            if stored.name not in kinds:
                raise unknown("step", stored.name, STEPS, "Register it, or upgrade gpufs.")
            if not is_storable(stored.state):
                raise InputError(f"The state of {stored.name} must hold arrays of numbers.")
            step = kinds[stored.name](**stored.parameters)
            layout.require_numeric(stored.name)
            step.check_state(stored.state, len(layout.names))
            layout.follow(step, stored.state)
            built.append(step)
        chain = Chain(tuple(built), tuple(stored.name for stored in steps))
        return cls(chain, tuple(stored.state for stored in steps), inputs, layout.outputs())

    def _parts(self) -> Iterator[tuple[Step, str, State]]:
        return zip(self.chain.steps, self.chain.names, self.states, strict=True)


class _Layout:
    """The numeric columns as the steps so far have left them, beside the categorical ones."""

    def __init__(self, inputs: Columns) -> None:
        self.inputs = inputs
        self.categorical = np.flatnonzero(inputs.n_levels)
        self.places = np.flatnonzero(inputs.n_levels == 0)  # among the inputs; new ones lie beyond
        self.names = inputs.names[self.places] if len(self.categorical) else inputs.names

    def require_numeric(self, name: str) -> None:
        if not len(self.names):
            raise InputError(f"transform={name} needs numeric features. Leave it out.")

    def follow(self, step: Step, state: State) -> None:
        if (new := step.new_columns(state, self.names)) is not None:
            taken = list(self.inputs.names[self.categorical])
            self.names = np.array(make_unique([*taken, *new])[len(taken) :], dtype=object)
            self.places = len(self.inputs.names) + np.arange(len(new))
        elif (kept := step.kept_columns(state)) is not None:
            check_kept(np.asarray(kept), len(self.names))
            if len(kept) < len(self.names):
                self.names, self.places = self.names[kept], self.places[kept]

    def order(self) -> np.ndarray:
        """What puts the numeric columns, followed by the categorical ones, in their final order."""
        return np.argsort(np.concatenate([self.places, self.categorical]), kind="stable")

    def outputs(self) -> Columns:
        n_levels = np.zeros(len(self.names), self.inputs.n_levels.dtype)
        if not len(self.categorical):
            return Columns(self.names, n_levels)
        order = self.order()
        names = np.concatenate([self.names, self.inputs.names[self.categorical]])
        n_levels = np.concatenate([n_levels, self.inputs.n_levels[self.categorical]])
        return Columns(names[order], n_levels[order])


class _Passage(_Layout):
    """A table on its way through a chain. Faults are reported by sample and feature."""

    def __init__(self, chain: Chain, X: Array, inputs: Columns, sample_names: SampleNames) -> None:
        if X.ndim != 2 or X.shape[1] != len(inputs.names):
            raise InputError(f"The steps take {len(inputs.names)} columns, not shape {X.shape}.")
        super().__init__(inputs)
        self.device = device_of(X)
        self.sample_names = sample_names
        self.table = self._plain(X)
        self.is_split = bool(chain) and len(self.categorical) > 0
        self.values = self._columns(self.table, self.places) if self.is_split else self.table

    def learn(self, step: Step, name: str, outcome: Outcome, counts: np.ndarray) -> State:
        self._check_input(step, name)
        with self._naming_samples():
            state, values = step.learn_and_apply(self.values, outcome, counts)
        self._move_on(step, name, state, values)
        return state

    def apply(self, step: Step, name: str, state: State) -> None:
        self._check_input(step, name)
        with self._naming_samples():
            values = step.apply(state, self.values)
        self._move_on(step, name, state, values)

    def _check_input(self, step: Step, name: str) -> None:
        self.require_numeric(name)
        if not step.takes_negatives and (cell := self._first(self.values < 0.0)):
            raise InputError(
                f"transform={name} needs values of 0 or more, but {cell}. If the values are "
                "already logged or centred, leave the transform out."
            )

    def _move_on(self, step: Step, name: str, state: State, values: Array) -> None:
        self.follow(step, state)
        expected = (self.table.shape[0], len(self.names))
        if (shape := getattr(values, "shape", None)) != expected:
            raise InputError(
                f"{name} gave the shape {shape}, not {expected}. A step that drops or makes "
                "columns says so in kept_columns or new_columns."
            )
        self.values = self._plain(values)
        if cell := self._first(self.device.xp.isinf(self.values)):
            raise InputError(f"After {name}, {cell}. Use a transform that gives finite values.")

    def result(self) -> Array:
        if not self.is_split:
            return self.values
        both = [self.values, self._columns(self.table, self.categorical)]
        return self._columns(self.device.xp.concat(both, axis=1), self.order())

    def _columns(self, X: Array, places: np.ndarray) -> Array:
        return self.device.xp.take(X, self.device.put(places, "int64"), axis=1)

    def _plain(self, X: Array) -> Array:
        """As C-ordered float64 on the device, without a copy if it is that already."""
        xp = self.device.xp
        X = xp.asarray(X, dtype=xp.float64, device=self.device.place)
        return xp.reshape(xp.reshape(X, (-1,)), X.shape)

    def _first(self, marked: Array) -> str:
        """A clause on the first cell that is marked, or "" if none is."""
        if not self.device.xp.any(marked):
            return ""
        row, column = divmod(int(np.argmax(self.device.get(marked))), marked.shape[1])
        value = float(self.values[row, column])
        sample, feature = shown(self.sample_names[row]), shown(self.names[column])
        return f"sample {sample} has {value:g} for {feature}"

    @contextmanager
    def _naming_samples(self) -> Iterator[None]:
        try:
            yield
        except SampleError as error:
            name = shown(self.sample_names[error.row])
            is_narrowed = len(self.names) + len(self.categorical) < len(self.inputs.names)
            where = ", in the features that the earlier steps keep," if is_narrowed else ""
            raise InputError(f"Sample {name}{where} {error.fault}") from None


def _parse_one(entry: Any, tuned: Mapping[str, Step]) -> Chain:
    if entry is None:
        return Chain()
    if isinstance(entry, Step):
        return Chain((entry,), (_registered_name(entry) or type(entry).__name__,))
    if not isinstance(entry, str):
        transformer = Transformer(entry)
        return Chain((transformer,), (transformer.name,))
    folded = _folded(entry)
    if folded == NONE:
        return Chain()
    if folded == AUTO:
        return Chain((Auto(),), (AUTO,))
    for name, kind in STEPS.items():
        if _folded(name) == folded:
            return Chain((tuned[name] if name in tuned else kind(),), (name,))
    raise unknown("transform", entry, [*STEPS, AUTO, NONE])


def _folded(name: str) -> str:
    return name.strip().lower().replace("-", "_")


def _registered_name(step: Step) -> str | None:
    kinds = STEPS | STORED_FORMS
    return next((name for name, kind in kinds.items() if type(step) is kind), None)


def _stored(step: Step, name: str, state: State) -> StoredStep:
    form = step.form(state) if isinstance(step, Transformer) else step
    if form is None:
        raise InputError(
            f"The step {name} can't be stored in a model file. Of scikit-learn's transformers, "
            "only the linear scalers, SimpleImputer, column selectors and PCA can."
        )
    registered = _registered_name(form)
    if registered is None:
        raise InputError(
            f"The step {name} can't be stored in a model file, as it is not registered. Add its "
            "class to gpufs.steps.STEPS."
        )
    if not is_storable(state) or not all(map(_is_plain, form.parameters().values())):
        raise InputError(
            f"The step {name} can't be stored in a model file. Its state must hold only arrays of "
            "numbers, and its parameters only numbers, text and lists of them."
        )
    return StoredStep(registered, _described(form.parameters()), state)


def _is_plain(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_is_plain, value))
    return value is None or isinstance(value, str | int | float | np.number | np.bool_)


def _described(value: Any) -> Any:
    """In the types of JSON, and alike in every process. A function is described by its name."""
    if isinstance(value, np.ndarray | np.generic):
        return _described(value.tolist())
    if isinstance(value, float) and not np.isfinite(value):
        return repr(value)
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Mapping):
        return {str(key): _described(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [_described(part) for part in value]
    if isinstance(value, set | frozenset):
        return sorted(map(_described, value), key=str)
    if hasattr(value, "get_params") and not isinstance(value, type):
        settings = _described(value.get_params(deep=False))
        return {"class": _described(type(value)), "parameters": settings}
    if hasattr(value, "__qualname__"):
        return f"{getattr(value, '__module__', '')}.{value.__qualname__}"
    return re.sub(r" at 0x[0-9a-fA-F]+", "", repr(value))
