"""Runs the examples in the README, the docs and the notebooks."""

import gzip
import re
import shlex
from pathlib import Path
from unittest.mock import patch

import nbformat
import numpy as np
import pandas as pd
import pytest
from command import gpufs_command
from nbclient import NotebookClient

from gpufs.models import MODELS
from gpufs.selection import METHODS
from gpufs.steps import STEPS
from gpufs.study.settings import defaults

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
RELEASED = ROOT / "tests/reference/examples_0_1_1"
COMMAND = re.compile(r"^(?:uv run )?(?:python -m )?(gpufs(?:\.report)?) (.+)$", re.MULTILINE)
# Commands run as written, on fewer resamples. The papers' experiments have tests of their own.
SMALLER = ["repeats=1", "folds=2", "permutations=1"]
TOO_LONG = re.compile("all_vs_part|synthetic|=bagging|=cuml|download=true")


def blocks(page, language):
    found = re.findall(r"^```(\w*)\n(.*?)^```$", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)
    return [code for kind, code in found if kind in language]


def page_ids(page):
    return page.name


@pytest.fixture
def workplace(tmp_path, monkeypatch):
    """A folder with the files that the examples speak of."""
    rng, ids = np.random.default_rng(0), [f"GSM{n}" for n in range(24)]
    y = np.array(["normal", "tumour"] * 12)
    counts = pd.DataFrame(rng.poisson(50, (40, 24)), [f"gene{n}" for n in range(40)], ids)
    counts.iloc[:3] += 40 * (y == "tumour")
    counts = counts.rename_axis("gene")
    for name in ("expr.tsv", "counts.tsv.gz", "cohort.tsv"):
        counts.to_csv(tmp_path / name, sep="\t")
    about = {
        "diagnosis": y,
        "strain": y,
        "patient": np.arange(24) // 2,
        "site": np.arange(24) // 12,
        "ic50": rng.normal(size=24).round(2),
        "os_months": rng.integers(1, 100, 24),
        "os_status": np.where(np.arange(24) % 3, "event", "censored"),
    }
    for name in ("sheet.csv", "cohort_sheet.csv"):
        pd.DataFrame({"sample": ids, **about}).to_csv(tmp_path / name, index=False)
    counts.T.assign(diagnosis=y).to_csv(tmp_path / "table.csv", index_label="sample")
    lines = [
        '!Series_title\t"A series"',
        "\t".join(["!Sample_geo_accession", *ids]),
        *(
            "\t".join(["!Sample_characteristics_ch1", *(f'"{key}: {own}"' for own in about[name])])
            for key, name in [("event indicator", "os_status"), ("survival in months", "os_months")]
        ),
        "!series_matrix_table_begin",
        counts.to_csv(sep="\t", index_label="ID_REF").strip(),
        "!series_matrix_table_end",
    ]
    with gzip.open(tmp_path / "GSE19161_series_matrix.txt.gz", "wt") as file:
        file.write("\n".join(lines) + "\n")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def run_python(page):
    """A page's blocks in order, but for those that need a GPU. Returns the names that they set."""
    import gpufs

    names = {"gpufs": gpufs, "__name__": __name__}
    for code in blocks(page, ["python"]):
        if "cupy" not in code:
            exec(compile(code, page.name, "exec"), names)
    return names


@pytest.mark.filterwarnings("ignore::gpufs.GpufsWarning")
@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p, ["python"]) and p.stem != "architecture"], ids=page_ids
)
def test_python_examples_run(page, workplace):
    assert run_python(page).keys() - {"gpufs", "__name__", "__builtins__"} or page.stem == "gpu"


def commands(page):
    lines = COMMAND.findall("\n".join(blocks(page, ["", "sh"])))
    return [
        (module, shlex.split(rest, True)) for module, rest in lines if not TOO_LONG.search(rest)
    ]


@pytest.mark.parametrize("page", list(filter(commands, PAGES)), ids=page_ids)
@pytest.mark.slow
def test_commands_run(page, workplace):
    for module, arguments in commands(page):
        is_study = module == "gpufs" and not arguments[0].startswith("model=")
        smaller = SMALLER if is_study else []
        done = gpufs_command(*arguments, *smaller, cwd=workplace, module=module)
        assert done.returncode == 0, (arguments, done.stderr)
        written = re.split("Report: |Predictions: ", done.stdout)[-1]
        assert (workplace / written.strip()).is_file()


@pytest.fixture
def registries():
    """What an example registers is gone after the test."""
    with patch.dict(METHODS), patch.dict(STEPS), patch.dict(MODELS):
        yield


@pytest.mark.filterwarnings("ignore::gpufs.GpufsWarning")
@pytest.mark.parametrize("page", sorted(RELEASED.glob("*.md")), ids=page_ids)
def test_the_python_examples_of_0_1_1_run_unchanged(page, workplace, registries):
    assert run_python(page).keys() - {"gpufs", "__name__", "__builtins__"}


@pytest.mark.filterwarnings("ignore::gpufs.GpufsWarning")
def test_a_selector_a_step_and_a_model_added_as_the_page_says_work(workplace, registries):
    names = run_python(ROOT / "docs/architecture.md")
    assert defaults()["shift"] == {"extra": 1.0}
    results, data = names["results"], names["data"]
    assert list(results.stability["bags"]) == [0, 5]
    assert (results.accuracy["accuracy"] > 0.7).all()
    assert "Shift" in (workplace / "shift/report.html").read_text("utf-8")

    whole = results.selections.query("protocol == 'all'")
    within = sum(np.var(data.X[data.y == c], axis=0) * np.sum(data.y == c) for c in set(data.y))
    scores = (np.var(data.X, axis=0) * len(data.y) - within) / (within + 1e5)
    assert list(whole.query("bags == 0")["index"]) == list(np.argsort(-scores)[:10])
    assert set(whole.query("bags == 5")["index"]) == set(names["bagged"].get_support(indices=True))

    X = np.log2(np.minimum(data.X, 3 * data.X.mean(axis=0)) + 1)[
        :, names["found"].signature["index"]
    ]
    classes = np.unique(data.y)
    gaps = [((X - X[data.y == c].mean(axis=0)) ** 2).sum(axis=1) for c in classes]
    assert list(names["calls"]["predicted"]) == list(classes[np.argmin(gaps, axis=0)])


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=page_ids)
@pytest.mark.slow
def test_notebooks_run_and_draw(path, tmp_path):
    book = nbformat.read(path, 4)
    NotebookClient(book, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in book.cells for output in cell.get("outputs", [])]
    assert any("image/png" in output.get("data", {}) for output in outputs)
    assert any("<table" in output.get("data", {}).get("text/html", "") for output in outputs)


@pytest.mark.parametrize("page", PAGES, ids=page_ids)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.+)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_every_key_and_method_is_documented():
    text = "".join(page.read_text("utf-8") for page in PAGES)
    assert [key for key in defaults() if f"`{key}`" not in text] == []
