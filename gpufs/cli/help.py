"""`--help`, from the keys' own descriptions and the experiment files' first comments."""

import textwrap
from dataclasses import fields
from pathlib import Path
from typing import Any

from gpufs.study.settings import DATA, RUN, STUDY, Settings, defaults

EXAMPLES = """\
gpufs: which features matter, how stable that list is, and how accurate a classifier on it is.

Examples:
  python -m gpufs +experiment=microarray
  python -m gpufs +experiment=microarray data=colon 'selectors=[fisher,cfs]' 'k=[10,50]' output=out
  python -m gpufs data=expr.tsv samples=sheet.csv label=diagnosis groups=patient
  python -m gpufs +experiment=compare data=table.csv 'selectors=[stable,relieff]'
  python -m gpufs -m +experiment=bagging data=colon,srbct aggregate=vote,mean"""

FLAGS = """\
The defaults above are those of +experiment=compare; each other experiment sets some of its own.
With no experiment named, it is signature.

Flags:
  -m                  sweep the values of any key, given as key=a,b
  --cfg job           print the settings, and run nothing
  --config-dir DIR    also look for experiments in DIR/experiment/
  hydra/launcher=L    run a sweep's jobs through joblib, slurm_cpu or slurm_gpu"""


def help_text(conf: Path) -> str:
    experiments = [
        _entry(path.stem, path.read_text("utf-8").splitlines()[1].removeprefix("# "))
        for path in sorted(conf.glob("experiment/*.yaml"))
    ]
    parts = [EXAMPLES, "\n".join(["Experiments (+experiment=NAME):", *experiments])]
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


def _default(value: Any) -> str:
    if isinstance(value, tuple):
        value = f"[{','.join(map(str, value))}]"
    return "" if value is None else f" (default: {str(value).lower()})"
