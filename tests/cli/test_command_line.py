import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from command import gpufs_command
from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import OmegaConf
from pandas.testing import assert_frame_equal

import gpufs
from gpufs.backend import kernels
from gpufs.cli.arguments import for_hydra
from gpufs.cli.progress import ProgressBar
from gpufs.study.settings import defaults

SMALL = ["+experiment=microarray", "data=colon", "k=[10,50]", "repeats=1", "permutations=1"]


def test_a_study_prints_its_findings_and_equals_the_python_one(tmp_path):
    keys = ["selectors=[l1svm,cfs]", "l1svm.C=0.5", "bags=[0,2]", "output=out"]
    done = gpufs_command(*SMALL, *keys, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith("colon: 62 samples x 2000 features")
    assert done.stdout.endswith("Report: out/report.html\n")
    assert "100% |" in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    visible = {path.name for path in (tmp_path / "out").glob("[!.]*")}
    tables = {"accuracy.csv", "stability.csv", "features.csv", "parquet"}
    assert visible == tables | {"report.html", "figures", "run.json"}
    expected = gpufs.run_study(
        "colon",
        selectors=["l1svm", "cfs"],
        l1svm={"C": 0.5},
        bags=[0, 2],
        k=[10, 50],
        repeats=1,
        protocols=["part", "all"],
    )
    for name, table in gpufs.load_results(tmp_path / "out").tables.items():
        assert_frame_equal(table, expected.tables[name], check_exact=True)


def test_paths_and_names_mean_what_they_say(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(20, 4)), columns=list("abcd"))
    frame.assign(TRUE=["x", "y"] * 10).to_csv(tmp_path / "données (1),v=2.csv", index=False)
    keys = ["data=données (1),v=2.csv", "label=TRUE", "k=4", "classifiers=[nb]"]
    done = gpufs_command("+experiment=microarray", "selectors=fisher", *keys, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    [folder] = (tmp_path / "results").iterdir()
    assert set(pd.read_csv(folder / "features.csv")["feature"]) == set("abcd")
    assert json.loads((folder / "run.json").read_bytes())["settings"]["label"] == "TRUE"


@pytest.mark.parametrize(
    ("argument", "expected"),
    [
        ("data=~/données (1).csv", "~/données (1).csv"),
        ("data=[a b.csv, colon,[x,y]]", ["a b.csv", "colon", ["x", "y"]]),
        ("data=['a,b.csv',it's.csv]", ["a,b.csv", "it's.csv"]),
        ("data='a,b.csv'", "a,b.csv"),
        ("label=1e3", "1e3"),
        ("label=[x]", "[x]"),
        ("label=${HOME}\\", "${HOME}\\"),
        ("label='${HOME}'", "${HOME}"),
        ("drop=['${a},b', ${c}]", ["${a},b", "${c}"]),
        ("label=null", None),
        ("classes=[0,TRUE]", ["0", "TRUE"]),
        ("output=C:\\runs\\new", "C:\\runs\\new"),
        ("decimal=,", ","),
    ],
)
def test_text_reaches_the_settings_as_written(argument, expected):
    _, override = OverridesParser.create().parse_overrides(for_hydra([argument]))
    config = OmegaConf.create({"value": override.value()})
    assert OmegaConf.to_container(config, resolve=True)["value"] == expected


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("selector=fisher", "Unknown key 'selector'. Did you mean 'selectors'?"),
        ("+repeat=1", "Did you mean 'repeats'?"),
        ("+folds=3", "Leave out the +"),
        ("l1svm.c=1", "Did you mean 'l1svm.C'?"),
        ("selectors=[fischer]", "Did you mean 'fisher'?"),
        ("selectors=fisher,cfs", "Write 'selectors=[fisher,cfs]'"),
        ("data=colom", "Did you mean 'colon'?"),
        ("data=absent.csv", "absent.csv"),
        ("folds=ten", "folds must be a whole number"),
        ("shards=1000000000", "shards can be at most 10,000"),
        ("-m seed=range(1000000000)", "at most 10,000 jobs"),
        ("k=[1,2", "Can't read 'k=[1,2'"),
        ("colon", "Can't read 'colon'"),
        ("+experiment=microaray", "Did you mean 'microarray'?"),
        ("classifiers=[{_target_:no.Such}]", "Can't make no.Such"),
        ("--multi", "--help"),
    ],
)
def test_a_mistake_gets_one_line_and_writes_nothing(argument, message, tmp_path):
    start = [] if "experiment" in argument else ["+experiment=microarray"]
    done = gpufs_command(*start, *argument.split(), cwd=tmp_path)
    assert done.returncode != 0
    [line] = done.stderr.splitlines()
    assert message in line
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("typed", "advice"),
    [
        ("t.csv label=state", "as in data=t.csv."),
        ("-m t.csv", "as in data=t.csv."),
        ("data=colon t.csv", "as in samples=t.csv."),
        ("data=t.csv label=disease state", "as in 'label=disease state'."),
    ],
)
def test_a_bare_word_gets_the_argument_that_was_meant(typed, advice, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t.csv").touch()
    with pytest.raises(gpufs.InputError) as refusal:
        for_hydra(typed.split())
    assert str(refusal.value).endswith(advice)


@pytest.mark.parametrize(
    "typed",
    [
        "--cfg job data=colon seed=7",
        "data=colon --cfg job seed=7",
        "+experiment=mine --config-dir conf seed=7 --cfg=job",
    ],
)
def test_flags_may_stand_anywhere(typed, tmp_path):
    (tmp_path / "conf/experiment").mkdir(parents=True)
    (tmp_path / "conf/experiment/mine.yaml").write_text("# @package _global_\ndata: colon\n")
    done = gpufs_command(*typed.split(), cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert {"data: colon", "seed: 7"} <= set(done.stdout.splitlines())


def test_an_experiment_without_its_first_line_is_told_so(tmp_path):
    (tmp_path / "experiment").mkdir()
    (tmp_path / "experiment/mine.yaml").write_text("data: colon\n")
    done = gpufs_command("--config-dir", ".", "+experiment=mine", cwd=tmp_path)
    assert "needs `# @package _global_` as its first line" in done.stderr


@pytest.mark.parametrize(
    ("compiled", "seconds", "estimates"), [(False, 40, True), (True, 40, False), (True, 600, True)]
)
def test_compiling_is_not_extrapolated_into_the_time_left(
    compiled, seconds, estimates, monkeypatch
):
    monkeypatch.setattr(kernels, "on_first_compile", [] if compiled else [print])
    with ProgressBar(100, hidden=False) as bar:
        bar.start_t -= seconds
        bar.advance(1)
        assert "gone" in str(bar)
        assert ("left" in str(bar)) == estimates


def test_help_opens_with_examples_and_names_every_key(tmp_path):
    text = gpufs_command("--help", cwd=tmp_path).stdout
    assert "Examples:" in text[:200]
    for key, value in defaults().items():
        for name in [f"{key}.{inner}" for inner in value] if isinstance(value, dict) else [key]:
            assert f"\n  {name}" in text
    words = " ".join(text.split())
    assert "selectors=[stable,moderated_f,l1svm] classifiers=[dlda]" in words
    assert "permutations=999" in words


def test_importing_and_help_load_no_heavy_library():
    code = """
import sys, gpufs, gpufs.cli.entry as entry
entry.help_text(entry.CONF)
print(sorted({"numba", "matplotlib", "pandas", "sklearn", "scipy", "hydra"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
