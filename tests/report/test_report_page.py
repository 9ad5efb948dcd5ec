"""The page, for studies of every shape."""

import re
import subprocess
import sys
from dataclasses import dataclass, replace
from xml.etree import ElementTree

import numpy as np
import pytest
from report_pages import (
    AWKWARD,
    AWKWARD_SETS,
    SAVED,
    Parsed,
    awkward_study,
    page_of,
    planted,
    study,
    sweep,
)
from sklearn.tree import DecisionTreeClassifier

import gpufs
from gpufs.report import findings_table, write_report
from gpufs.selection import METHODS
from gpufs.selection.fisher import Fisher
from gpufs.study.sources import Absence

BOTH = {"protocols": ["part", "all"]}
USUAL = ["summary", "accuracy", "stability", "features", "provenance"]
SHAPES = {
    "one size": ({"k": 5, "bags": [0, 3]} | BOTH, [*USUAL, "gap", "bagging"]),
    "own sizes": ({"selectors": ["cfs", "fcbf"]} | BOTH, [*USUAL, "gap"]),
    "matched": ({"selectors": ["fisher", "cfs"], "k": "matched"}, USUAL),
    "curves and points": ({"selectors": ["fcbf", "fisher"], "classifiers": ["nb"]}, USUAL),
    "no classifiers": (
        {"classifiers": [], "bags": [0, 2]} | BOTH,
        ["summary", "stability", "bagging", "features", "provenance"],
    ),
    "all alone": ({"protocols": ["all"]}, USUAL),
    "no shuffles": ({"permutations": 0, "bags": [2, 4]}, [*USUAL, "bagging"]),
    "k beyond the features": ({"k": [50, 60]}, [*USUAL, "warnings"]),
    "library classifiers": ({"classifiers": ["logistic", DecisionTreeClassifier()]}, USUAL),
}


def written(results, folder):
    write_report(folder, results.shown, results.record)
    return Parsed(folder / "report.html")


@pytest.mark.parametrize("shape", SHAPES)
def test_any_study_gets_the_sections_that_suit_it(shape, tmp_path):
    keys, anchors = SHAPES[shape]
    results = study(**keys)

    page = written(results, tmp_path)

    ids = [value for name, value in page.attributes if name == "id"]
    assert len(ids) == len(set(ids))
    assert {i for i in ids if i.isalpha()} == {"findings", *anchors}
    assert {v[1:] for name, v in page.attributes if name.endswith("href") and v[0] == "#"} <= set(
        ids
    )
    assert page.tags.count("svg") == len(list(tmp_path.glob("figures/*.svg"))) > 0
    assert all(title in page.text for title in results.run["titles"].values())
    shown = page.text + findings_table(results.shown, results.record)
    assert not re.search(r"\b(nan|None|inf)\b", shown.partition("All of this is also")[0])
    assert not re.search(r"\bALL\b(?! \(optimistic\))", page.text)


def test_a_newly_registered_selector_appears_by_its_title(monkeypatch, tmp_path):
    @dataclass(frozen=True)
    class Novel(Fisher):
        title = "Novel score"

    monkeypatch.setitem(METHODS, "novel", Novel)

    written(study(selectors=["fisher", "novel"], classifiers=["nb"]), tmp_path)

    for name in ("accuracy-planted-nb-bags0", "stability-planted-bags0"):
        assert "Novel score" in Parsed(tmp_path / "figures" / f"{name}.svg").texts


def test_the_top_features_have_their_frequencies_and_direction():
    results = study(k=6)
    (section,) = (s for s in page_of(results).sections if s.anchor == "features")

    table = section.content[-1].cells.set_index("Feature")

    saved = results.features.set_index("feature").loc[table.index]
    assert list(table["Fisher"]) == [f"{share:.0%}" for share in saved["frequency"]]
    assert list(table["Higher in"][:3]) == ["ill"] * 3


def test_names_stay_text(tmp_path):
    page = written(awkward_study(), tmp_path / "out")

    assert not {"script", "b", "i", "u"} & set(page.tags)
    assert {*AWKWARD, *AWKWARD_SETS, "<u>$t$", "<i>$y$"} <= set(page.texts)
    files = list(tmp_path.rglob("*.svg"))
    assert {path.parent for path in files} == {tmp_path / "out" / "figures"}
    assert len({path.name.casefold() for path in files}) == page.tags.count("svg")
    texts = {text for path in files for text in ElementTree.parse(path).getroot().itertext()}
    assert {"$x^2$", "$\\broken{$", "=1+1", "ген_ß", "../<b>$a$", "Higher in <i>$y$"} <= texts


def test_control_characters_never_reach_the_terminal():
    results = study(planted("red\x1b[31m"), selectors=["info_gain"], k=20)

    table = findings_table(results.shown, results.record)

    assert table.count("red [31m") == 2
    assert "\x1b" not in table


def test_warnings_failures_and_provenance_are_shown(tmp_path, monkeypatch):
    monkeypatch.setenv("GPUFS_CACHE", str(tmp_path / "cache"))
    results = study([planted(), planted("broken"), "blood_89"], k=[1, 2, 3, 4, 50], seed=4321)
    tables = results.shown.map(lambda rows: rows[rows["dataset"] != "broken"])
    failed = [Absence("broken", "MemoryError: no room")]
    record = results.run

    write_report(tmp_path, tables, replace(results.record, failed=failed))

    page = Parsed(tmp_path / "report.html")
    assert "Failed, and not in the results: broken. Left out: blood_89." in page.text
    assert "broken failed. MemoryError: no room" in page.texts
    assert set(record["warnings"]) <= set(page.texts)
    assert record["left_out"][0]["reason"] in page.text
    closing = page.text.partition("All of this is also")[2]
    for fact in ("seed 4321", "k 1..4, 50", record["hardware"], f"numpy {np.__version__}"):
        assert fact in closing


def test_the_page_is_one_file_and_is_redrawn_alike_from_the_saved_results(tmp_path):
    saved = study(selectors=["fisher", "cfs"], classifiers=["nb"]).save(tmp_path / "first")

    page = written(gpufs.load_results(saved), tmp_path / "again")

    assert (tmp_path / "again" / "report.html").read_bytes() == (saved / "report.html").read_bytes()
    links = [value for name, value in page.attributes if name.endswith(("href", "src"))]
    assert all(link.startswith(("#", "data:")) for link in links)


def test_a_sweep_is_a_table_in_a_notebook():
    results = sweep()

    shown = results._repr_html_()

    assert shown.count("<table") == 1
    for accuracy in re.findall(r"[\d.]+%", str(results)):
        assert f"<td>{accuracy}</td>" in shown


def test_printing_results_loads_nothing_that_only_drawing_needs():
    check = f"""
import pathlib, sys, gpufs, gpufs.signature.answer
for kind in ("study", "signature", "sweep"):
    results = gpufs.load_results(pathlib.Path({str(SAVED)!r}, kind))
    assert str(results) and results._repr_html_()
print([name for name in ("matplotlib", "jinja2", "scipy.stats") if name in sys.modules])
"""

    done = subprocess.run([sys.executable, "-c", check], capture_output=True, text=True, check=True)

    assert done.stdout.strip() == "[]"
