"""`model=`: calls the samples of one file with a saved model."""

from pathlib import Path
from typing import Any

import pandas as pd

from gpufs.api import load_model
from gpufs.disk import as_csv, write_bytes
from gpufs.errors import InputError
from gpufs.phrases import class_counts, counted
from gpufs.report.formatting import percent, printable
from gpufs.report.short_forms import aligned
from gpufs.runs.folder import read_json
from gpufs.runs.record import digest

FILE_NAME = "predictions.csv"
KEYS = ("model", "data", "output", "samples", "orientation", "decimal", "drop")
WITHOUT_EFFECT = ("experiment", "name", "device", "threads", "memory")
N_PRINTED = 10  # samples
TO_SCORE = "To score a cohort, give it as validate= when the signature is found."


def apply_model(keys: dict[str, Any], given: list[str]) -> None:
    """`given` names the keys that the command itself set."""
    _check_keys(keys, given)
    model = load_model(keys["model"])
    if keys["samples"] is not None and not model.intake.schema.facts:
        raise InputError(
            f"samples= does not go with this model, which has no covariates. {TO_SCORE}"
        )
    options = {key: keys[key] for key in ("samples", "orientation", "decimal", "drop")}
    calls = model.predict(keys["data"], **options)
    content = as_csv(calls)
    folder = keys["output"] or f"results/predictions-{digest(content.decode())[:8]}"
    path = Path(folder).expanduser() / FILE_NAME
    _check_free(path, content)
    write_bytes(path, content)
    print(printable(f"{counted(len(calls), 'sample')}: {_summed(calls['predicted'])}."))
    print(f"\n{aligned(_worded(calls.head(N_PRINTED)), 2)}")
    if len(calls) > N_PRINTED:
        print(f"... and {len(calls) - N_PRINTED} more")
    print(f"\nPredictions: {path}")


def _check_keys(keys: dict[str, Any], given: list[str]) -> None:
    if not isinstance(keys["data"], str):
        raise InputError("model= calls the samples of one file. Give it as data=FILE.")
    for key in given:
        if key in ("label", "target", "time", "event"):
            raise InputError(f"{key}= does not go with model=, which needs no label. {TO_SCORE}")
        if key not in (*KEYS, *WITHOUT_EFFECT):
            raise InputError(
                f"{key}= does not go with model=, since the model holds its own steps and "
                f"features. The keys that do: {', '.join(KEYS[1:])}."
            )


def _check_free(path: Path, content: bytes) -> None:
    """A signature's folder has a file of the same name, with its out-of-fold calls."""
    folder = str(path.parent)
    if path.parent.is_file():
        raise InputError(f"{folder!r} is a file. Give a folder for the predictions.")
    if read_json(path.parent):
        raise InputError(f"{folder!r} holds a study's results. Give another folder as output=.")
    if path.exists() and path.read_bytes() != content:
        raise InputError(
            f"{folder!r} holds other predictions, which are left as they are. Give a new folder, "
            "or delete them."
        )


def _summed(predicted: pd.Series) -> str:
    if predicted.dtype.kind != "f":
        return class_counts(predicted.replace("", "no call"))
    if predicted.isna().all():
        return "no call"
    return f"predictions from {predicted.min():.4g} to {predicted.max():.4g}"


def _worded(calls: pd.DataFrame) -> pd.DataFrame:
    if calls["predicted"].dtype.kind == "f":
        values = [f"{value:.4g}".replace("nan", "no call") for value in calls["predicted"]]
        return pd.DataFrame({"Sample": calls["sample"], "Predicted": values})
    own = [
        calls.at[row, f"probability of {name}"] if name else float("nan")
        for row, name in calls["predicted"].items()
    ]
    columns = {"Sample": calls["sample"], "Predicted": calls["predicted"]}
    return pd.DataFrame(columns | {"Probability": [percent(share, 0) for share in own]})
