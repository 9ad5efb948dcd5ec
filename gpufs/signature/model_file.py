"""`model.json`. Reading one builds only registered steps and models, and runs nothing from it."""

import hashlib
import json
import math
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np
import pandas as pd

import gpufs
from gpufs.core.covariates import Term
from gpufs.core.outcome import OUTCOMES, Classes
from gpufs.core.rows import State, is_storable
from gpufs.data.new_samples import Schema
from gpufs.disk import write_bytes
from gpufs.errors import InputError, one_line
from gpufs.models import MODELS
from gpufs.signature.cohorts.correction import Correction
from gpufs.signature.cohorts.profile import Profile
from gpufs.signature.fitted_model import Ranges, SignatureModel
from gpufs.signature.intake import Intake
from gpufs.signature.search.blend import Blend
from gpufs.steps.adjustment import Adjustment
from gpufs.steps.chain import Columns, LearnedChain, StoredStep

FILE_NAME = "model.json"
FORMAT = "gpufs model"
FORMAT_VERSION = 1
MOST_BYTES = 10**9


@dataclass(frozen=True)
class _Array:
    type: Literal["float64", "int64", "bool"]
    shape: list[int]
    values: Any  # nested lists, with "nan", "inf" and "-inf" for what JSON has no number for

    @classmethod
    def of(cls, array: np.ndarray) -> "_Array":
        shape = list(array.shape)
        if array.dtype.kind != "f":
            return cls("bool" if array.dtype == bool else "int64", shape, array.tolist())
        values, special = array.astype(object), ~np.isfinite(array)
        values[special] = array[special].astype(str).tolist() if array.ndim else str(array)
        return cls("float64", shape, values.tolist())

    def restored(self) -> np.ndarray:
        return np.array(self.values, self.type).reshape(self.shape)


def _arrays(state: State) -> dict[str, _Array]:
    return {key: _Array.of(array) for key, array in state.items()}


def _restored(arrays: dict[str, _Array]) -> State:
    return {key: array.restored() for key, array in arrays.items()}


@dataclass(frozen=True)
class _Part:
    """A step or the classifier."""

    name: str
    parameters: dict[str, Any]
    state: dict[str, _Array]

    @classmethod
    def of(cls, name: str, parameters: dict[str, Any], state: State) -> "_Part":
        return cls(name, parameters, _arrays(state))

    def restored_state(self) -> State:
        return _restored(self.state)

    def as_step(self) -> StoredStep:
        return StoredStep(self.name, self.parameters, self.restored_state())


def _stored_profile(profile: Profile | None) -> dict[str, _Array] | None:
    return None if profile is None else _arrays(asdict(profile))


def _restored_profile(arrays: dict[str, _Array] | None) -> Profile | None:
    return None if arrays is None else Profile(**_restored(arrays))


@dataclass(frozen=True)
class _Correction:
    terms: list[Term]
    limits: _Array
    columns: _Array
    adjustment: dict[str, _Array]
    batch_free: dict[str, _Array] | None

    @classmethod
    def of(cls, own: Correction) -> "_Correction":
        limits, columns = _Array.of(own.limits), _Array.of(own.columns)
        adjustment = _arrays(asdict(own.adjustment))
        return cls(own.terms, limits, columns, adjustment, _stored_profile(own.batch_free))

    def restored(self) -> Correction:
        limits, columns = self.limits.restored(), self.columns.restored()
        adjustment = Adjustment(**_restored(self.adjustment))
        return Correction(
            self.terms, limits, columns, adjustment, _restored_profile(self.batch_free)
        )


@dataclass(frozen=True)
class _Document:
    """The file's keys, in order: what a reader wants first, and the long lists last."""

    format: str
    format_version: int
    gpufs_version: str
    outcome: str
    features: list[str]
    classifier: _Part
    class_sizes: list[int]
    sharpness: float | None
    ranges: dict[str, _Array]
    per_sample_steps: list[_Part]
    learned_steps: list[_Part]
    training_table: Schema
    typical: _Array | None
    stand_ins: _Array | None = None
    profile: dict[str, _Array] | None = None
    correction: _Correction | None = None
    blend: dict[str, _Array] | None = None


def save_model(model: SignatureModel, path: Path) -> Path:
    """An earlier model is replaced, but no other file is."""
    content = to_json(model)
    if path.is_dir():
        path /= FILE_NAME
    if path.is_file() and path.stat().st_size and not _opens_as_model(path):
        raise InputError(f"{str(path)!r} is another file, which is left as it is. Give a new name.")
    write_bytes(path, content)
    return path


def load_model(path: Path) -> SignatureModel:
    """From the file, or from the results folder that holds it."""
    if path.is_dir():
        path /= FILE_NAME
    if not path.is_file():
        raise InputError(
            f"There is no model {str(path)!r}. Give the {FILE_NAME} of a signature's results."
        )
    with path.open("rb") as file:
        is_json = b"{" in file.read(64)
    if not is_json or path.stat().st_size > MOST_BYTES:
        raise _foreign(str(path))
    return from_json(path.read_bytes(), str(path))


def to_json(model: SignatureModel) -> bytes:
    """Raises an InputError that names any part that can't be stored."""
    content = msgspec.to_builtins(_document(model), enc_hook=_as_builtin, str_keys=True)
    content["sha256"] = _checksum(content)
    text = (_formatted(content) + "\n").encode()
    if len(text) > MOST_BYTES:
        raise InputError(f"The model is past the limit of {MOST_BYTES / 1e9:g} GB for its file.")
    return text


def from_json(text: bytes, name: str) -> SignatureModel:
    """`name` is the file's, for messages."""
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        if FORMAT.encode() not in text[:200]:
            raise _foreign(name) from error
        raise _damaged(name, "it is not whole JSON") from error
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise _foreign(name)
    version = content.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(
            f"{name!r} is in model format {version}, and this gpufs reads up to {FORMAT_VERSION}. "
            "Upgrade gpufs."
        )
    if content.pop("sha256", None) != _checksum(content):
        raise _damaged(name, "it has changed since it was saved")
    try:
        return _model(msgspec.convert(content, _Document, str_keys=True))
    except InputError as error:
        raise InputError(f"{name!r} can't be used. {error}") from error
    except (ValueError, TypeError, LookupError, OverflowError, msgspec.MsgspecError) as error:
        raise _damaged(name, one_line(error)[:200].rstrip(".")) from error


def _document(model: SignatureModel) -> _Document:
    intake = model.intake
    classifier = model.classifier.stored_as(model.state)
    name = next((name for name, kind in MODELS.items() if type(classifier) is kind), None)
    if name is None or not is_storable(model.state):
        raise InputError(
            f"The classifier {model.classifier_name} can't be stored without a pickle, which gpufs "
            "never writes. For a model file, choose a built-in classifier or a linear one."
        )
    parameters = asdict(classifier)  # type: ignore[call-overload]
    return _Document(
        format=FORMAT,
        format_version=FORMAT_VERSION,
        gpufs_version=gpufs.__version__,
        outcome=intake.schema.outcome,
        features=model.features,
        classifier=_Part.of(name, parameters, model.state),
        class_sizes=model.class_sizes.tolist(),
        sharpness=model.sharpness,
        ranges=_arrays(asdict(model.ranges)),
        per_sample_steps=_parts(intake.with_no_state(intake.steps)),
        learned_steps=_parts(model.steps),
        training_table=intake.schema,
        typical=None if intake.typical is None else _Array.of(intake.typical),
        stand_ins=None if np.isnan(model.stand_ins).all() else _Array.of(model.stand_ins),
        profile=_stored_profile(model.profile),
        correction=_Correction.of(model.correction) if model.correction else None,
        blend=_arrays(model.blend.state) if model.blend else None,
    )


def _parts(steps: LearnedChain) -> list[_Part]:
    return [_Part.of(step.name, step.parameters, step.state) for step in steps.stored()]


def _model(document: _Document) -> SignatureModel:
    schema, part = document.training_table, document.classifier
    if part.name not in MODELS:
        raise InputError(f"Its classifier {part.name!r} is not registered. Add it to MODELS first.")
    n_levels = np.zeros(len(schema.feature_names), np.int64)
    for column, levels in schema.levels.items():
        n_levels[column] = max(len(levels), 1)
    columns = Columns(np.array(schema.feature_names, object), n_levels)
    per_sample = LearnedChain.restore([own.as_step() for own in document.per_sample_steps], columns)
    typical = None if document.typical is None else document.typical.restored()
    no_stand_ins = np.full(len(document.features), np.nan)
    model = SignatureModel(
        intake=Intake(schema, columns, per_sample.chain, typical),
        steps=LearnedChain.restore([own.as_step() for own in document.learned_steps], columns),
        features=document.features,
        classifier_name=part.name,
        classifier=MODELS[part.name](**part.parameters),
        state=part.restored_state(),
        class_sizes=np.array(document.class_sizes),
        sharpness=document.sharpness,
        ranges=Ranges(**_restored(document.ranges)),
        profile=_restored_profile(document.profile),
        correction=document.correction.restored() if document.correction else None,
        stand_ins=document.stand_ins.restored() if document.stand_ins else no_stand_ins,
        blend=Blend(OUTCOMES[schema.outcome], _restored(document.blend))
        if document.blend
        else None,
    )
    _check_fit(model)
    return model


def _check_fit(model: SignatureModel) -> None:
    """That its parts belong together."""
    n_listed, n_classes = len(model.features), len(model.classes)
    typical = model.intake.typical
    decisions = model.classifier.decision(model.state, np.zeros((1, n_listed)))
    fits = (
        set(model.features) <= set(model.steps.outputs.names)
        and decisions.shape == ((1, n_classes) if n_classes else (1,))
        and (not n_classes or len(model.class_sizes) == n_classes)
        and (n_classes > 0) == (model.intake.schema.outcome == Classes.kind)
        and all(array.shape == (n_listed,) for array in asdict(model.ranges).values())
        and (typical is None or typical.shape == model.intake.columns.names.shape)
        and model.stand_ins.shape == (n_listed,)
        and (0 < (model.sharpness or 0) < math.inf if n_classes else model.sharpness is None)
    )
    n_columns, n_strata = len(model.steps.outputs.names), int(np.count_nonzero(model.class_sizes))
    for part in (model.profile, model.correction):
        fits = fits and (part is None or part.fits(n_strata, n_columns))
    if fits and model.blend:
        fits = model.blended(np.zeros(1), pd.DataFrame(index=[0])).shape == (1,)
    if not fits:
        raise ValueError("its parts do not fit together")


def _checksum(content: dict[str, Any]) -> str:
    """Of the values alone, so that their spacing, order and spelling do not matter."""
    as_floats = json.loads(json.dumps(content), parse_int=float)
    return hashlib.sha256(json.dumps(as_floats, sort_keys=True).encode()).hexdigest()


def _formatted(value: Any, indent: str = "") -> str:
    """JSON with a line for each key, and each array on one line."""
    inner = indent + "  "
    if isinstance(value, dict) and value and "shape" not in value:
        lines = [
            f"{inner}{json.dumps(key)}: {_formatted(own, inner)}" for key, own in value.items()
        ]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if isinstance(value, list) and value and isinstance(value[0], dict):
        lines = [inner + _formatted(entry, inner) for entry in value]
        return "[\n" + ",\n".join(lines) + f"\n{indent}]"
    return json.dumps(value, ensure_ascii=False)


def _as_builtin(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise InputError(f"A parameter of type {type(value).__name__} can't be stored in a model file.")


def _opens_as_model(path: Path) -> bool:
    with path.open("rb") as file:
        return f'"{FORMAT}"'.encode() in file.read(200)


def _foreign(name: str) -> InputError:
    return InputError(
        f"{name!r} is not a gpufs model. Give the {FILE_NAME} of a signature's results."
    )


def _damaged(name: str, reason: str) -> InputError:
    return InputError(f"{name!r} is damaged: {reason}. Copy it again, or save the model anew.")
