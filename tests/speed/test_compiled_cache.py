"""Compiled code outlives the process, wherever the package is installed, and never goes stale."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from devices import all_kernels, launch_everything

import gpufs
from gpufs.backend.cpu_compiler import drivers

KERNEL = """
from callee import term
from groups import Made
from gpufs.backend.kernels import kernel

@kernel
def fill(task, slot, out, given):
    out[task] = term(task) + given.used + Made(0, 100).used
"""
GROUPS = """
from collections import namedtuple

Given = namedtuple("Given", "{given}")
Made = namedtuple("Made", "{made}")
"""
CALLEE = """
from gpufs.backend.kernels import routine

@routine
def term(task):
    return task + {offset}
"""
SCRIPT = """
import numpy as np
from gpufs.backend import kernels
from gpufs.backend.cpu import CpuDevice
from filling import fill
from groups import Given

compiled, out = [], np.zeros(3)
kernels.on_first_compile.append(lambda: compiled.append(True))
CpuDevice(1).launch(fill, 3, out, Given(0, 10))
print("compiled" if compiled else "cached", int(out.sum()))
"""


class Install:
    """A copy of the package, with a home and a temporary folder of its own."""

    def __init__(self, root):
        self.site, self.home, self.temporary = root / "site", root / "home", root / "temporary"
        skipped = shutil.ignore_patterns("__pycache__", "sets")
        shutil.copytree(Path(gpufs.__file__).parent, self.site / "gpufs", ignore=skipped)
        self.beside = self.site / "gpufs" / "backend" / "__pycache__"
        self.temporary.mkdir()
        (self.site / "filling.py").write_text(KERNEL)
        self.edit()

    def edit(self, offset=1, given="used spare", made="used spare"):
        (self.site / "callee.py").write_text(CALLEE.format(offset=offset))
        (self.site / "groups.py").write_text(GROUPS.format(given=given, made=made))

    def run(self):
        env = {k: v for k, v in os.environ.items() if not k.startswith(("NUMBA_", "XDG_"))}
        env |= {"HOME": str(self.home), "TMPDIR": str(self.temporary)}
        line = [sys.executable, "-B", "-c", SCRIPT]
        done = subprocess.run(line, cwd=self.site, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()


def block(*folders):
    """A file in a folder's place can't be written into, even by root."""
    for folder in folders:
        folder.touch()


def holds_code(folder):
    return any(folder.rglob("*.nbc"))


@pytest.fixture
def install(tmp_path):
    if os.name != "posix":
        pytest.skip("moves the home folder through HOME")
    return Install(tmp_path)


def test_code_is_reused_until_a_routine_or_a_group_in_another_file_changes(install):
    assert [install.run(), install.run()] == ["compiled 6", "cached 6"]
    assert holds_code(install.beside)
    install.edit(offset=2)
    assert install.run() == "compiled 9"
    install.edit(given="spare used")
    assert install.run() == "compiled 36"
    install.edit(made="spare used")
    assert install.run() == "compiled 306"


def test_a_read_only_install_keeps_code_in_the_home_folder(install):
    block(install.beside)
    assert [install.run(), install.run()] == ["compiled 6", "cached 6"]
    assert holds_code(install.home)


def test_without_a_home_either_it_is_kept_among_the_temporary_files(install):
    block(install.beside, install.home)
    assert [install.run(), install.run()] == ["compiled 6", "cached 6"]
    assert holds_code(install.temporary)


def test_a_temporary_folder_that_others_can_write_is_not_used(install):
    block(install.beside, install.home)
    folder = install.temporary / f"gpufs-compiled-{os.getuid()}"
    folder.mkdir()
    folder.chmod(0o777)
    assert install.run() == "compiled 6"
    assert not holds_code(folder)


def test_no_kernel_is_compiled_for_two_sets_of_types():
    drivers.clear()
    launch_everything("cpu")
    repeated = [k for k in all_kernels() & set(drivers) if len(drivers[k].checked.signatures) > 1]
    assert [k.body.__name__ for k in repeated] == []
