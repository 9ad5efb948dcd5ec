"""Writes measurements into docs/performance.md, between its markers, and draws its chart."""

import platform
import re
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from speed_common import ROOT, markdown, shown

PAGE, CHART = ROOT / "docs" / "performance.md", ROOT / "docs" / "images" / "speed.svg"
HEADER = ["Work", "Table", "Peer", "Peer's time", "gpufs", "Ratio", "Goal", "Floor", "Above floor"]
COLOURS = ("#0072b2", "#e69f00", "#009e73")


def times(ratio):
    return f"{ratio:,.0f}x" if ratio >= 20 else f"{ratio:.1f}x"


def cells(row):
    goal = f"{row.goal:g}x" + ("" if row.ratio >= row.goal else ", **missed**")
    return [
        *(row.work, row.table, row.peer, shown(row.theirs), shown(row.ours), times(row.ratio)),
        *(goal, shown(row.floor), times(row.ours / row.floor)),
        row.agreement + ("" if row.agrees else ", **differs**"),
    ]


def ratio_table(rows):
    return markdown([*HEADER, "Agreement"], map(cells, rows))


def machine():
    info = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.*)", info.read_text()) if info.is_file() else None
    names = [f"Python {platform.python_version()}"]
    for package in ("numpy", "numba", "scikit-learn", "fast-select"):
        try:
            names.append(f"{package} {version(package)}")
        except PackageNotFoundError:
            continue
    return f"{found[1] if found else platform.machine()}, {platform.system()}; {', '.join(names)}."


def write_section(name, text):
    start, end = f"<!-- {name} -->", f"<!-- /{name} -->"
    before, rest = PAGE.read_text("utf-8").split(start)
    PAGE.write_text(f"{before}{start}\n{text}\n{end}{rest.split(end)[1]}", "utf-8")


def draw(rows):
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    works = list(dict.fromkeys(row.work for row in rows))
    labels = {row.work: f"{row.work} ({row.peer})" for row in rows}
    figure = Figure(figsize=(8, 1.2 + 0.27 * len(works)), layout="constrained")
    axes = figure.subplots()
    tables = dict.fromkeys(row.table for row in rows)
    for table, colour, marker in zip(tables, COLOURS, "osD", strict=False):
        own = [row for row in rows if row.table == table]
        places = [works.index(row.work) for row in own]
        axes.plot([row.ratio for row in own], places, marker, color=colour, label=table, ms=5.5)
    goals = [row.goal for row in rows], [works.index(row.work) for row in rows]
    axes.plot(*goals, "|", color="black", ms=12, label="goal")
    axes.axvline(1, color="grey", lw=0.8)
    axes.set(xscale="log", xlabel="Times as fast as the peer, one thread each")
    axes.set_yticks(range(len(works)), labels.values(), fontsize=9)
    axes.set_ylim(len(works) - 0.5, -0.5)
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.grid(color="#e6e6e6")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper right", ncols=4, frameon=False)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "speed"}):
        figure.savefig(CHART, metadata={"Date": None})
