"""Reports, drawn from saved results alone."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from gpufs.study.folder import writing


def _summary(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    keys = ["dataset", "selector", "bags"]
    summary = tables["stability"].groupby(keys, sort=False)[["jaccard", "jaccard_null"]].mean()
    honest = tables["accuracy"].query("protocol == 'part'")
    return summary.assign(accuracy=honest.groupby(keys)["accuracy"].mean()).round(3).reset_index()


def findings_table(tables: Mapping[str, pd.DataFrame], record: dict[str, Any]) -> str:
    """Means over the sizes and classifiers, for the terminal."""
    return _summary(tables).to_string(index=False)


def write_report(folder: Path, tables: Mapping[str, pd.DataFrame], record: dict[str, Any]) -> None:
    with writing(folder / "report.html") as file:
        file.write(f"<!doctype html><meta charset=utf-8>{_summary(tables).to_html()}".encode())
