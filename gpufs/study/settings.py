"""The keys of a study, with their defaults, their help and their checks."""
# ruff: noqa: RUF009  (`_key` and `_text_key` are `dataclasses.field`)

import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any

from gpufs.backend import DEVICES
from gpufs.backend.cpu import MOST_THREADS
from gpufs.core.outcome import OUTCOMES, Classes, Numbers, Outcome, Survival
from gpufs.core.resamples import RESAMPLINGS
from gpufs.errors import InputError, unknown
from gpufs.models import MODELS, Model
from gpufs.models.library import Custom
from gpufs.models.regression.regressor import CustomRegressor, model_of
from gpufs.names import make_unique
from gpufs.parameters import (
    LARGEST,
    MOST_BAGS,
    MOST_SEED,
    as_tuple,
    check_choice,
    check_number,
    check_whole,
    parse_bytes,
    parse_sizes,
)
from gpufs.selection import METHODS
from gpufs.selection.ensemble.bagging import MATCHED
from gpufs.selection.ensemble.tally import AGGREGATES
from gpufs.selection.method import Method
from gpufs.steps import STEPS
from gpufs.steps.chain import AUTO, NONE, Chain

PROTOCOLS = ("part", "all")
PAPERS = ("all_vs_part", "synthetic", "bagging")

OF_SIGNATURE = "signature"  # as a key's value: what a signature has for this kind of outcome

SIGNATURE = {  # the keys of +experiment=signature and of `find_signature`
    "name": "signature",
    "signature": True,
    "selectors": OF_SIGNATURE,
    "classifiers": OF_SIGNATURE,
    "k": OF_SIGNATURE,
    "folds": 5,
    "permutations": 999,
}

MOST_JOBS = 10_000  # of a sweep, shards included
LIMITS = {  # the least and the most, of the keys that are whole numbers
    "folds": (2, LARGEST),
    "repeats": (1, 10_000),
    "permutations": (0, 1_000_000),
    "seed": (0, MOST_SEED),
    "single_bags": (0, 10_000),
    "single_bag_k": (1, LARGEST),
    "shards": (1, MOST_JOBS),
    "shard": (0, LARGEST),
}

# What a key governs. Only STUDY keys, with the data as loaded, identify a result.
DATA, STUDY, RUN = "Data", "Study", "Run"


def _key(section: str, default: Any, help: str) -> Any:
    return field(default=default, metadata={"section": section, "help": help})


def _text_key(section: str, default: Any, help: str) -> Any:
    """A path or a name, which the command line takes just as it is written."""
    return field(default=default, metadata={"section": section, "help": help, "text": True})


@dataclass
class Settings:
    """Made by `parse`. Lists are held as tuples."""

    data: Any = _text_key(DATA, None, "a file, a built-in set such as colon, or a list of them")
    label: Any = _text_key(DATA, None, "the column or row that holds the classes")
    target: Any = _text_key(DATA, None, "in place of label: the one that holds a number to predict")
    time: Any = _text_key(DATA, None, "in place of label: the one that holds times to an event")
    event: Any = _text_key(DATA, None, "the one that says whether each time ended in the event")
    event_values: Any = _text_key(DATA, None, "its values that mean the event, if that is unclear")
    samples: Any = _text_key(DATA, None, "a sample sheet, joined by sample id")
    groups: Any = _text_key(DATA, None, "a column, such as patient, whose groups are never split")
    batch: Any = _text_key(DATA, None, "a column within whose batches labels are shuffled")
    covariates: Any = _text_key(
        DATA, None, "columns that features must add to; by default age and sex, or [] for none"
    )
    categorical: Any = _text_key(DATA, None, "features to treat as categories, or all")
    drop: Any = _text_key(DATA, None, "features or samples to leave out")
    keep: Any = _text_key(DATA, None, "columns to use as features, though they look like none")
    classes: Any = _text_key(DATA, None, "keep only these classes, or all")
    orientation: Any = _text_key(DATA, None, "samples_in_rows or samples_in_columns, if in doubt")
    decimal: Any = _text_key(DATA, None, "point or comma, if the numbers leave that open")
    transform: Any = _key(
        DATA, AUTO, f"auto prepares raw counts; none; or steps for each fold: {', '.join(STEPS)}"
    )
    validate: Any = _text_key(DATA, None, "another cohort's file, to apply the signature to")
    validate_samples: Any = _text_key(DATA, None, "that cohort's sample sheet")
    model: Any = _text_key(DATA, None, "a saved model.json, to apply to data")
    download: bool = _key(DATA, False, "fetch the known sets that are not embedded")
    mean: float = _key(DATA, 0.0, "the mean of the synthetic sets' features")
    spread: float = _key(DATA, 0.1, "their standard deviation")

    selectors: tuple[str, ...] = _key(STUDY, AUTO, f"any of {', '.join(METHODS)}")
    classifiers: Any = _key(STUDY, AUTO, f"any of {', '.join(MODELS)}")
    k: Any = _key(STUDY, "1..100", "sizes: one, a list, a range, or matched (to cfs and fcbf)")
    bags: tuple[int, ...] = _key(STUDY, (0,), "0 is the plain selector, 1 one bag, more a vote")
    protocols: tuple[str, ...] = _key(
        STUDY, ("part",), "part selects inside each fold; all selects once, and is optimistic"
    )
    aggregate: str = _key(STUDY, "vote", "how bags are combined: vote, mean or rank")
    resample: str = _key(STUDY, "bootstrap", "how bags are drawn: bootstrap, subsample or halves")
    folds: int = _key(STUDY, 10, "folds of the cross-validation")
    repeats: int = _key(STUDY, 3, "repeats of it")
    permutations: int = _key(STUDY, 1, "repeats on shuffled labels, for null levels and p")
    seed: int = _key(STUDY, 0, "of every random draw")
    signature: bool = _key(
        STUDY, False, "choose one list among the selectors and sizes, and test it"
    )
    single_bags: int = _key(STUDY, 0, "also try this many of the bags, each alone")
    single_bag_k: int = _key(STUDY, 50, "the size at which they are tried")
    paper: Any = _key(STUDY, None, f"add a paper's figures to the report: {', '.join(PAPERS)}")

    name: str = _text_key(RUN, "study", "the report's title, and the start of its folder's name")
    output: Any = _text_key(RUN, None, "the results folder; by default results/NAME-ID")
    device: str = _key(RUN, "auto", "auto, cpu or cuda")
    threads: Any = _key(RUN, None, "CPU threads; by default OMP_NUM_THREADS, or all the cores")
    memory: Any = _key(
        RUN, None, "for data, work and results, such as 4GB; by default what is free"
    )
    shards: int = _key(RUN, 1, "cut the study into this many jobs, by repeat and permutation")
    shard: int = _key(RUN, 0, "which of them to run; all, unless this is given")

    methods: dict[str, Method] = field(default_factory=dict)
    models: dict[str, Model] = field(default_factory=dict)
    steps: Chain = field(default_factory=Chain)

    @classmethod
    def parse(cls, keys: Mapping[str, Any]) -> "Settings":
        """Keys as on the command line. A method's parameters are a dict under its name."""
        own, rest = _sort_keys(keys)
        settings = cls(**own)
        settings._fill_in_for_outcome()
        settings._check_names()
        settings._check_numbers()
        settings._check_combinations()
        settings._build_parts(rest)
        return settings

    def _fill_in_for_outcome(self) -> None:
        for word, values in by_outcome(self._outcome_kind()).items():
            for key, value in values.items():
                if isinstance(given := getattr(self, key), str) and given == word:
                    setattr(self, key, value)

    def _outcome_kind(self) -> type[Outcome]:
        """As far as it shows before any file is read. Of several sets, the first tells."""
        if self.target is not None:
            return Numbers
        if self.time is not None or self.event is not None:
            return Survival
        first = self.data
        while isinstance(first, list | tuple) and first:
            first = first[0]
        if isinstance(first, str):
            from gpufs.data.sets.embedded import SURVIVAL  # pandas is slow, and --help needs none

            return Survival if first in SURVIVAL else Classes
        return OUTCOMES.get(str(getattr(first, "outcome_kind", "")), Classes)

    def _check_names(self) -> None:
        self.selectors = _distinct(
            check_choice("selector", name, METHODS)
            for name in as_tuple("selectors", self.selectors)
        )
        self.protocols = _distinct(
            check_choice("protocol", name, PROTOCOLS)
            for name in as_tuple("protocols", self.protocols)
        )
        self.classifiers = as_tuple("classifiers", self.classifiers, may_be_empty=True)
        check_choice("aggregate", self.aggregate, AGGREGATES)
        check_choice("resample", self.resample, RESAMPLINGS)
        check_choice("device", self.device, DEVICES)
        if self.paper is not None:
            check_choice("paper", self.paper, PAPERS)
        for key in ("download", "signature"):
            if not isinstance(getattr(self, key), bool):
                raise InputError(f"{key} must be true or false, not {getattr(self, key)!r}.")
        if not isinstance(self.name, str) or not self.name:
            raise InputError(f"name must be some text, not {self.name!r}.")

    def _check_numbers(self) -> None:
        self.bags = _distinct(
            check_whole("bags", n, 0, MOST_BAGS) for n in as_tuple("bags", self.bags)
        )
        self.k = MATCHED if isinstance(self.k, str) and self.k == MATCHED else parse_sizes(self.k)
        for key, (least, most) in LIMITS.items():
            setattr(self, key, check_whole(key, getattr(self, key), least, most))
        if self.threads is not None:
            self.threads = check_whole("threads", self.threads, 1, MOST_THREADS)
        if self.memory is not None:
            self.memory = parse_bytes(self.memory)
        self.mean = check_number("mean", self.mean)
        self.spread = check_number("spread", self.spread, above=0)

    def _check_combinations(self) -> None:
        if self.shard >= self.shards:
            raise InputError(
                f"There is no shard={self.shard} of shards={self.shards}: they count from 0."
            )
        if self.validate is not None and not self.signature:
            raise InputError("validate= applies a signature. Add signature=true.")
        if self.validate_samples is not None and self.validate is None:
            raise InputError("validate_samples= is the sheet of a cohort. Add validate=FILE.")
        if self.model is not None:
            raise InputError(
                "model= applies a saved model to one file, and runs no study. Leave out -m and "
                "shards=; in Python, use gpufs.load_model(path).predict(data)."
            )
        if self.signature and ("part" not in self.protocols or not self.classifiers):
            raise InputError("A signature needs a classifier, and part among the protocols.")

    def _build_parts(self, given: dict[str, Any]) -> None:
        """`given` has the parameters of built-in parts, and the user's own estimators, by name."""
        tuned = {name: _build(name, keys) for name, keys in given.items() if name in _tunable()}
        estimators = {name: value for name, value in given.items() if name not in tuned}
        self.methods = {name: tuned.get(name) or METHODS[name]() for name in self.selectors}
        for entry in self.classifiers:
            if not isinstance(entry, str):
                name = make_unique([*self.models, type(entry).__name__])[-1]
                self.models[name] = model_of(entry)
            elif entry in estimators:
                self.models[entry] = model_of(estimators[entry])
            else:
                check_choice("classifier", entry, MODELS)
                self.models[entry] = tuned.get(entry) or MODELS[entry]()
        self.classifiers = tuple(self.models)
        transform = AUTO if self.transform is None else self.transform
        entries = as_tuple("transform", transform, may_be_empty=True)
        named = [entry for entry in entries if isinstance(entry, str)]
        steps = [
            estimators.get(entry, entry) if isinstance(entry, str) else entry for entry in entries
        ]
        self.steps = Chain.parse(steps, {name: tuned[name] for name in tuned if name in STEPS})
        self.transform = AUTO if self.steps.names == (AUTO,) else list(self.steps.names) or NONE
        for name in estimators:
            if name not in self.models and name not in named:
                raise unknown("key", name, defaults())

    @classmethod
    def recorded(cls, keys: Mapping[str, Any]) -> "Settings":
        """The keys that results hold, as they are: nothing is checked, and no part is built."""
        return cls(**{name: value for name, value in keys.items() if name in _own_keys()})

    @property
    def fairest_protocol(self) -> str:
        """PART, if it is among the protocols."""
        return "part" if "part" in self.protocols else "all"

    @property
    def parts(self) -> list[object]:
        """The methods, models and steps in use."""
        return [*self.methods.values(), *self.models.values(), *self.steps.steps]

    def section(self, section: str) -> dict[str, Any]:
        return {key: getattr(self, key) for key in keys_in(section)}

    def parameters(self) -> dict[str, dict[str, Any]]:
        """Those of the methods and classifiers in use, by name."""
        return {name: _parameters(part) for name, part in (self.methods | self.models).items()}


def by_outcome(kind: type[Outcome]) -> dict[str, dict[str, Any]]:
    """What each word stands for, as the value of each key."""
    return {
        AUTO: {"selectors": kind.compared_selectors, "classifiers": kind.compared_models},
        OF_SIGNATURE: {
            "selectors": kind.default_selectors,
            "classifiers": (kind.default_model,),
            "k": kind.default_sizes,
        },
    }


def keys_in(section: str) -> list[str]:
    return [key.name for key in fields(Settings) if key.metadata.get("section") == section]


def check_unsharded(settings: Settings) -> None:
    if settings.shards > 1:
        raise InputError("Shards are the jobs of a sweep: use the command line, with -m.")


def defaults() -> dict[str, Any]:
    """Every key and its default, the methods' parameters included."""
    own = {key.name: key.default for key in fields(Settings) if key.metadata}
    return own | {name: asdict(kind()) for name, kind in _tunable().items()}


def _own_keys() -> set[str]:
    return {key.name for key in fields(Settings) if key.metadata}


def _tunable() -> dict[str, Any]:
    return {**METHODS, **MODELS, **STEPS}


def _sort_keys(keys: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The settings' own keys and the others, with "l1svm.C" nested under "l1svm"."""
    names = _own_keys()
    own = {key: value for key, value in keys.items() if key in names}
    rest = {key: value for key, value in keys.items() if key not in names and "." not in key}
    for key in keys:
        name, dot, parameter = key.partition(".")
        if not dot:
            continue
        if name in names or not isinstance(rest.get(name, {}), Mapping):
            raise InputError(f"Unknown key {key!r}: {name} is given as a whole.")
        rest[name] = {**rest.get(name, {}), parameter: keys[key]}
    return own, rest


def _build(name: str, given: Any) -> Any:
    kind = _tunable()[name]
    known = [f"{name}.{key.name}" for key in fields(kind)]
    if not isinstance(given, Mapping):
        raise InputError(f"{name} takes no value itself. Its keys: {', '.join(known) or 'none'}.")
    for key in given:
        if not known:
            raise InputError(f"Unknown key '{name}.{key}': {name} has no parameters.")
        check_choice("key", f"{name}.{key}", known)
    return kind(**given)


def _parameters(part: Any) -> dict[str, Any]:
    if not isinstance(part, Custom | CustomRegressor):
        return asdict(part)
    kind = type(part.model)
    given = {key: _plain(value) for key, value in part.model.get_params().items()}
    return {"_target_": f"{kind.__module__}.{kind.__qualname__}", **given}


def _plain(value: Any) -> Any:
    if value is None or isinstance(value, bool | int | str):
        return value
    return re.sub(r" at 0x[0-9a-fA-F]+", "", repr(value))


def _distinct(values: Iterable[Any]) -> tuple[Any, ...]:
    return tuple(dict.fromkeys(values))
