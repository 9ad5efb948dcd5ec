"""gpufs is in no package index, so no hint may ask one for it."""

import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from gpufs import extras

ROOT = Path(__file__).parents[2]
DECLARED = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"][
    "optional-dependencies"
]


def packages_of(extra):
    for requirement in DECLARED[extra]:
        if own := re.fullmatch(r"gpufs\[(\w+)\]", requirement):
            yield from packages_of(own[1])
        else:
            yield requirement.partition(";")[0]


@pytest.mark.parametrize("extra", DECLARED)
@pytest.mark.parametrize(
    ("has_pip", "installer"),
    [
        (True, ["/my env/python", "-m", "pip", "install"]),
        (False, ["uv", "pip", "install", "--python", "/my env/python"]),
    ],
)
def test_a_hint_installs_the_extras_packages_into_this_python(
    extra, has_pip, installer, monkeypatch
):
    monkeypatch.setattr(sys, "executable", "/my env/python")
    monkeypatch.setattr(extras, "find_spec", lambda name: has_pip)
    command = extras.install_hint(extra).split("`")[1]
    assert shlex.split(command) == [*installer, *packages_of(extra)]


@pytest.mark.parametrize("launcher", ["slurm_cpu", "slurm_gpu", "submitit_local"])
def test_a_launcher_that_is_not_installed_names_its_extra(launcher, tmp_path):
    without_the_plugin = """
import pkgutil
from gpufs.cli.entry import main

walk = pkgutil.walk_packages
pkgutil.walk_packages = lambda *a, **k: (m for m in walk(*a, **k) if "submitit" not in m.name)
main()
"""
    arguments = ["-m", "data=absent.csv", f"hydra/launcher={launcher}"]
    command = [sys.executable, "-c", without_the_plugin, *arguments]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    [line] = done.stderr.splitlines()
    assert line.startswith("Error: That launcher needs the slurm extra: `")


def test_no_page_or_message_installs_gpufs_by_its_bare_name():
    by_name = re.compile(r"""install ['"]?gpufs(?!(?:\[\w+\])? @)(?:\[|['"`]|$)""", re.MULTILINE)
    paths = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("gpufs/**/*.py")]
    assert [path for path in paths if by_name.search(path.read_text("utf-8"))] == []
