"""Opens results in format 1 as the current format. The files are left as they are.

Format 1 knew classes alone. Format 2 keeps all its keys and columns, and adds those that name the
outcome, the metric and the steps.
"""

from dataclasses import replace
from typing import Any

from gpufs.runs.tables import Tables
from gpufs.study.summary import with_score

METRIC = "balanced_accuracy"
TRANSFORMS = {
    "log2": "transformed to log2(x + 1)",
    "log_cpm": "transformed to log2(counts per million + 1)",
}


def record_from_format_1(content: dict[str, Any]) -> dict[str, Any]:
    """What `run.json` holds."""
    content = content | {"format_version": 2}
    given = str(content["settings"].get("transform")).strip().lower().replace("-", "_")
    names = [given] if given in TRANSFORMS else []
    if "transform" in content["settings"]:
        content["settings"] = content["settings"] | {"transform": names or "none"}
    steps = [{"name": name, "title": TRANSFORMS[name], "in_folds": False} for name in names]
    added = {"outcome": "classes", "steps": steps}
    content["datasets"] = [data | added for data in content.get("datasets", [])]
    if summary := content.get("summary"):
        content["summary"] = summary | {"metric": METRIC, "score": summary[METRIC]}
        if (validation := summary.get("validation")) and METRIC in validation:
            content["summary"]["validation"] = validation | {"score": validation[METRIC]}
    return content


def tables_from_format_1(tables: Tables) -> Tables:
    """A shard's answer is still to be completed, and gets its columns then."""
    scored = {
        name: with_score(table, METRIC)
        for name, table in tables.named().items()
        if name in ("accuracy", "single_bags") or (name == "answer" and "p_value" in table)
    }
    return replace(tables, **scored)
