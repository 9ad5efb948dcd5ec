"""`--help`, from the keys' own descriptions and the experiment files' first comments."""

import textwrap
from dataclasses import fields
from pathlib import Path
from typing import Any

from gpufs.core.outcome import OUTCOMES
from gpufs.study.settings import DATA, RUN, SIGNATURE, STUDY, Settings, by_outcome, defaults

EXAMPLES = """\
gpufs: which features matter, how stable that list is, and how well a model on it predicts.

Examples:
  python -m gpufs +experiment=microarray
  python -m gpufs +experiment=microarray data=colon 'selectors=[fisher,cfs]' 'k=[10,50]' output=out
  python -m gpufs data=expr.tsv samples=sheet.csv label=diagnosis groups=patient
  python -m gpufs data=expr.tsv samples=sheet.csv target=ic50
  python -m gpufs data=expr.tsv samples=sheet.csv time=os_months event=os_status
  python -m gpufs +experiment=compare data=table.csv 'selectors=[stable,relieff]'
  python -m gpufs -m +experiment=bagging data=colon,srbct aggregate=vote,mean
  python -m gpufs.report DIR    # redraws a results folder's report, merging any sweep"""

FLAGS = """\
Flags:
  -m                  sweep the values of any key, given as key=a,b
  --cfg job           print the settings, and run nothing
  --config-dir DIR    also look for experiments in DIR/experiment/
  hydra/launcher=L    run a sweep's jobs through joblib, slurm_cpu or slurm_gpu
  --version           print the version"""


def help_text(conf: Path) -> str:
    experiments = [
        _entry(path.stem, path.read_text("utf-8").splitlines()[1].removeprefix("# "))
        for path in sorted(conf.glob("experiment/*.yaml"))
    ]
    parts = [EXAMPLES, "\n".join(["Experiments (+experiment=NAME):", *experiments])]
    parts.append(
        textwrap.fill(
            "The defaults below are those of compare, and each other experiment changes some. With "
            "no experiment named you get signature, which sets " + _as_keys(SIGNATURE),
            99,
        )
    )
    for kind in OUTCOMES.values():
        meanings = [_entry(word, _as_keys(keys)) for word, keys in by_outcome(kind).items()]
        parts.append("\n".join([f"For {kind.noun}, these values stand for:", *meanings]))
    for section in (DATA, STUDY, RUN):
        entries = [
            _entry(key.name, key.metadata["help"] + _default(key.default))
            for key in fields(Settings)
            if key.metadata.get("section") == section
        ]
        parts.append("\n".join([f"{section} keys:", *entries]))
    parameters = [
        f"  {name}.{key}={value}"
        for name, own in defaults().items()
        if isinstance(own, dict)
        for key, value in own.items()
    ]
    return "\n\n".join([*parts, "\n".join(["Methods' own keys:", *parameters]), FLAGS])


def _entry(name: str, text: str) -> str:
    return textwrap.fill(text, 99, initial_indent=f"  {name:<20}", subsequent_indent=" " * 22)


def _as_keys(keys: dict[str, Any]) -> str:
    return " ".join(f"{key}={_typed(value)}" for key, value in keys.items())


def _default(value: Any) -> str:
    return "" if value is None else f" (default: {_typed(value)})"


def _typed(value: Any) -> str:
    if isinstance(value, tuple | list):
        return f"[{','.join(map(str, value))}]"
    return str(value).lower()
