import errno
import os
import random
import signal
import subprocess
import sys
import time

import pytest
from pandas.testing import assert_frame_equal

import gpufs
from gpufs.runs.folder import Folder
from gpufs.study import pieces

KEYS = {"selectors": ["fisher", "fcbf"], "bags": [0, 3], "k": [2, 9], "repeats": 12, "folds": 4}
SETS = ["colon", "promoters"]
# The command line, made to save after every piece, so that a short run has many moments to die in.
EAGER = """
import gpufs.cli, gpufs.study.pieces
gpufs.study.pieces.BYTES_PER_SECOND = 1e15
gpufs.cli.main()
"""
ARGUMENTS = [
    "+experiment=microarray",
    "protocols=part",
    "permutations=1",
    "output=out",
    "threads=1",
]
ARGUMENTS += [f"{key}={value}".replace(" ", "") for key, value in (KEYS | {"data": SETS}).items()]


@pytest.fixture(scope="module")
def unbroken():
    return gpufs.run_study(SETS, **KEYS)


def assert_whole(folder, unbroken):
    results = gpufs.load_results(folder)
    for name, table in unbroken.tables.items():
        assert_frame_equal(results.tables[name], table, check_exact=True)
    assert results.run["finished"]
    assert (folder / "report.html").is_file()
    assert not (folder / ".pieces").exists()


def start(cwd):
    return subprocess.Popen(
        [sys.executable, "-c", EAGER, *ARGUMENTS], cwd=cwd, text=True, stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )  # fmt: skip


def wait_until(condition, process):
    while process.poll() is None and not condition():
        time.sleep(0.002)


@pytest.mark.slow
def test_runs_killed_at_random_moments_end_with_the_unbroken_tables(unbroken, tmp_path):
    rng, out = random.Random(0), tmp_path / "out"

    def saved_files():
        return {path: path.stat().st_mtime_ns for path in out.glob(".pieces/*.msgpack")}

    saved = {}
    for stop in (signal.SIGKILL, signal.SIGINT, signal.SIGKILL):
        process, goal = start(tmp_path), len(saved) + rng.randint(1, 4)
        wait_until(lambda goal=goal: len(saved_files()) >= goal, process)
        time.sleep(rng.random() / 100)
        process.send_signal(stop)
        assert "Traceback" not in process.communicate()[1]
        assert process.returncode == (130 if stop == signal.SIGINT else -stop)
        assert saved.items() < saved_files().items()  # nothing was done twice
        saved = saved_files()
        with pytest.raises(gpufs.InputError, match="has not finished"):
            gpufs.load_results(out)
    process = start(tmp_path)
    wait_until((out / "accuracy.csv").exists, process)
    process.kill()
    process.communicate()
    last = start(tmp_path)
    assert last.communicate() and last.returncode == 0  # noqa: PT018
    assert_whole(out, unbroken)


@pytest.mark.parametrize("n_writes", [1, 5, 28, 33, 37])
def test_a_full_disk_loses_nothing(n_writes, unbroken, tmp_path, monkeypatch):
    writes = iter(range(n_writes))

    def fsync(descriptor):
        if next(writes, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(pieces, "BYTES_PER_SECOND", 1e15)
    with monkeypatch.context() as full:
        full.setattr(os, "fsync", fsync)
        with pytest.raises(OSError, match="No space"):
            gpufs.run_study(SETS, output=tmp_path, **KEYS)
    assert not list(tmp_path.rglob("*.partial"))
    gpufs.run_study(SETS, output=tmp_path, threads=1, memory="80MB", **KEYS)
    assert_whole(tmp_path, unbroken)


def test_a_second_run_is_kept_out_of_a_folder_in_use(unbroken, tmp_path):
    with Folder.claim(tmp_path / "out", unbroken.record):
        process = start(tmp_path)
        assert "Another run is writing to 'out'" in process.communicate()[1]
        assert process.returncode == 1


def test_a_failed_dataset_leaves_the_others_and_is_tried_again(unbroken, tmp_path, monkeypatch):
    run = pieces.cross_validate

    def fail_on_colon(work, *more):
        return run(work, *more) if work.plan.name != "colon" else 1 / 0

    with monkeypatch.context() as broken:
        broken.setattr(pieces, "cross_validate", fail_on_colon)
        with pytest.warns(gpufs.GpufsWarning, match="colon failed.*ZeroDivisionError"):
            gpufs.run_study(SETS, output=tmp_path, **KEYS)
    assert set(gpufs.load_results(tmp_path).accuracy["dataset"]) == {"promoters"}
    gpufs.run_study(SETS, output=tmp_path, **KEYS)
    assert_whole(tmp_path, unbroken)
