import json
import shutil

import numpy as np
import pandas as pd
import pytest
from command import gpufs_command
from omegaconf import OmegaConf
from pandas.testing import assert_frame_equal

import gpufs
from gpufs.cli import sharing
from gpufs.study.settings import Settings

pytestmark = pytest.mark.slow

SMALL = ["+experiment=microarray", "selectors=[l1svm,fcbf]", "bags=[0,2]", "k=[2,5]", "folds=3"]
SMALL += ["permutations=3"]
KEYS = {
    "selectors": ["l1svm", "fcbf"],
    "bags": [0, 2],
    "k": [2, 5],
    "folds": 3,
    "protocols": ["part", "all"],
    "permutations": 3,
}
SWEEP = ["data=colon,promoters", "-m", "l1svm.C=0.1,1", "repeats=1", "output=out"]


def succeed(*arguments, cwd, **options):
    done = gpufs_command(*arguments, cwd=cwd, **options)
    assert done.returncode == 0, done.stderr
    return done


def assert_same_tables(results, expected):
    assert results.tables.keys() == expected.tables.keys()
    for name, table in results.tables.items():
        assert_frame_equal(table, expected.tables[name], check_exact=True)


@pytest.fixture(scope="module")
def serial(tmp_path_factory):
    cwd = tmp_path_factory.mktemp("serial")
    succeed(*SMALL, *SWEEP, cwd=cwd)
    return cwd / "out"


def test_merged_tables_hold_each_jobs_rows_under_its_values(serial):
    assert [path.name for path in serial.parent.iterdir()] == ["out"]
    assert len(list(serial.glob("job-*/report.html"))) == 4
    assert not list(serial.rglob("*.yaml")) + list(serial.rglob("*.log"))
    assert "l1svm.C=0.1" in (serial / "report.html").read_text("utf-8")
    assert list(pd.read_csv(serial / "accuracy.csv"))[:3] == ["data", "l1svm.C", "job"]
    merged = gpufs.load_results(serial)
    alone = gpufs.run_study("promoters", l1svm={"C": 1}, repeats=1, **KEYS)
    for name in ("accuracy", "stability", "features"):
        own = merged.tables[name].query("data == 'promoters' and `l1svm.C` == 1")
        assert_frame_equal(own.iloc[:, 3:].reset_index(drop=True), alone.tables[name])


@pytest.mark.parametrize("launcher", ["joblib", "submitit_local"])
def test_launchers_give_the_serial_tables(launcher, serial, tmp_path):
    succeed(*SMALL, *SWEEP, f"hydra/launcher={launcher}", cwd=tmp_path)
    assert_same_tables(gpufs.load_results(tmp_path / "out"), gpufs.load_results(serial))
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    for path in tmp_path.glob("out/job-*/run.json"):
        assert json.loads(path.read_bytes())["settings"]["threads"] >= 1


def test_shards_run_apart_merge_to_exactly_the_single_run(tmp_path):
    study = [
        *SMALL,
        "data=[colon,promoters]",
        "repeats=2",
        "shards=4",
        "output=o",
    ]
    first = succeed(*study, "shard=2", cwd=tmp_path)
    assert "shard=0: unfinished. Not started." in first.stdout
    succeed("-m", *study, "shard=3,0,1", cwd=tmp_path)
    single = gpufs.run_study(["colon", "promoters"], repeats=2, **KEYS)
    assert_same_tables(gpufs.load_results(tmp_path / "o"), single)
    assert "Selection bias" in (tmp_path / "o/report.html").read_text("utf-8")


def test_more_shards_than_pieces_within_a_sweep(tmp_path):
    succeed("-m", *SMALL, "data=promoters", "repeats=1", "seed=1,2", "shards=3", cwd=tmp_path)
    [folder] = tmp_path.glob("results/*")
    own = gpufs.load_results(folder).stability.query("seed == 2").iloc[:, 2:]
    expected = gpufs.run_study("promoters", repeats=1, seed=2, **KEYS).stability
    assert_frame_equal(own.reset_index(drop=True), expected)


def test_a_failed_job_leaves_the_others_and_can_be_made_good(tmp_path):
    command = ["-m", *SMALL, "data=late.csv,promoters", "repeats=1", "output=out"]
    done = gpufs_command(*command, cwd=tmp_path)
    assert done.returncode == 1
    assert "Traceback" not in done.stderr
    assert "data=late.csv: failed." in done.stdout
    assert set(pd.read_csv(tmp_path / "out/accuracy.csv")["dataset"]) == {"promoters"}
    assert "late.csv" in (tmp_path / "out/report.html").read_text("utf-8")

    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(12, 6)), columns=list("abcdef"))
    frame.assign(**{"class": ["x", "y"] * 6}).to_csv(tmp_path / "late.csv", index=False)
    succeed(*command, cwd=tmp_path)
    before = gpufs.load_results(tmp_path / "out")
    assert set(before.accuracy["dataset"]) == {"late", "promoters"}

    frame.assign(**{"class": ["y", "x"] * 6}).to_csv(tmp_path / "late.csv", index=False)
    assert "other data" in gpufs_command(*command, cwd=tmp_path).stderr
    assert_same_tables(gpufs.load_results(tmp_path / "out"), before)


def test_the_report_command_merges_what_is_there_and_lists_the_rest(serial, tmp_path):
    folder = shutil.copytree(serial, tmp_path / "out")
    job = gpufs.load_results(folder).run["sweep"]["jobs"][0]
    shutil.rmtree(folder / job["folder"])
    done = succeed("out", cwd=tmp_path, module="gpufs.report")
    assert "data=colon l1svm.C=0.1: unfinished" in done.stdout
    assert gpufs.load_results(folder).accuracy["job"].nunique() == 3

    report = next(folder.glob("job-*/report.html"))
    before = report.read_bytes()
    report.unlink()
    succeed(report.parent, cwd=tmp_path, module="gpufs.report")
    assert report.read_bytes() == before
    assert "not a results folder" in gpufs_command(".", cwd=tmp_path, module="gpufs.report").stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-m", "data=colon", "seed=1,2"], "another sweep"),
        (["data=colon"], "another kind of run"),
        (["-m", "data=colon", "aggregate=vote,meen"], "Did you mean 'mean'?"),
        (["-m", "data=colon", "hydra/launcher=jobib"], "Did you mean 'joblib'?"),
        (["data=colon", "shard=3"], "they count from 0"),
        (["-m", "data=colon", "seed=range(0)"], "has no values"),
    ],
)
def test_a_refused_sweep_changes_nothing(arguments, message, serial):
    def contents():
        return {path: path.is_file() and path.read_bytes() for path in serial.parent.rglob("*")}

    before = contents()
    done = gpufs_command(*SMALL, *arguments, "output=out", cwd=serial.parent)
    assert done.returncode == 1
    [line] = done.stderr.splitlines()
    assert message in line
    assert contents() == before


def test_an_own_experiment_may_sweep_by_itself(tmp_path):
    (tmp_path / "conf/experiment").mkdir(parents=True)
    (tmp_path / "conf/experiment/mine.yaml").write_text(
        "# @package _global_\ndata: promoters\nk: 3\nrepeats: 1\noutput: out\n"
        "hydra: {mode: MULTIRUN, sweeper: {params: {knn.n_neighbors: '1,3', seed: '1,2'}}}\n"
    )
    succeed("--config-dir", "conf", "+experiment=mine", "seed=7", cwd=tmp_path)
    jobs = gpufs.load_results(tmp_path / "out").accuracy["job"]
    assert list(jobs.unique()) == ["knn.n_neighbors=1", "knn.n_neighbors=3"]


@pytest.mark.parametrize("preset", ["slurm_cpu", "slurm_gpu"])
def test_the_slurm_presets_compose(preset, tmp_path):
    shown = succeed(*SMALL, f"hydra/launcher={preset}", "--cfg", "hydra", cwd=tmp_path).stdout
    launcher = OmegaConf.create(shown).hydra.launcher
    assert launcher["_target_"].endswith("SlurmLauncher")
    assert launcher.gres == ("gpu:1" if preset == "slurm_gpu" else None)


def test_workers_split_the_cores_and_take_turns_at_the_gpus(monkeypatch, tmp_path):
    monkeypatch.setattr(sharing, "default_threads", lambda: 16)
    monkeypatch.setattr(sharing, "visible_gpus", lambda: ("2", "5"))
    monkeypatch.setattr("threadpoolctl.threadpool_limits", lambda n: None)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2,5")
    launcher = {"_target_": "x.JoblibLauncher", "n_jobs": 3}
    config = OmegaConf.create({"hydra": {"launcher": launcher, "sweep": {"dir": str(tmp_path)}}})
    shared, seen = sharing.Sharing.plan(config, 10, "auto"), []
    for _ in range(3):
        sharing._seat.cache_clear()  # as in a new process, while the earlier ones hold their seats
        assert shared.apply(Settings.parse({})).threads == 5
        seen.append(sharing.os.environ["CUDA_VISIBLE_DEVICES"])
    assert seen == ["2", "5", "2"]


def test_finished_work_stays_listed_whatever_is_run_next(tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(24, 6)), columns=list("abcdef"))
    for name, rows in (("A", frame[:12]), ("B", frame[12:])):
        (tmp_path / name).mkdir()
        rows.assign(label=["x", "y"] * 6).to_csv(tmp_path / name / "expr.csv", index=False)
    command = [
        "-m",
        "+experiment=compare",
        "data=A/expr.csv,B/expr.csv",
        "k=2",
        "folds=3",
        "output=o",
    ]
    shown = succeed(*command, "shards=2", cwd=tmp_path).stdout
    assert "expr: 12 samples x 6 features" in shown
    assert "\nA/expr.csv " in shown
    assert "\nB/expr.csv " in shown
    before = gpufs.load_results(tmp_path / "o")

    assert "with shards=2" in gpufs_command(*command, "shards=3", cwd=tmp_path).stderr
    (tmp_path / "B/expr.csv").unlink()
    assert gpufs_command(*command, "shards=2", cwd=tmp_path).returncode == 1
    assert_same_tables(gpufs.load_results(tmp_path / "o"), before)
    shard = next(tmp_path.glob("o/job-*-shard-1-of-2"))
    assert "one shard" in gpufs_command(shard, cwd=tmp_path, module="gpufs.report").stderr


def test_signatures_and_comparisons_are_both_shown(tmp_path):
    keys = ["data=promoters", "selectors=fisher", "k=2", "repeats=1", "permutations=19"]
    shown = succeed("-m", "+experiment=signature,compare", *keys, cwd=tmp_path).stdout
    assert "\nexperiment=signature  Fisher" in shown
    assert "Fisher    experiment=compare" in shown
