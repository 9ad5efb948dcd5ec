"""Runs the command line as users do."""

import subprocess
import sys


def gpufs_command(*arguments, cwd, module="gpufs", **options):
    command = [sys.executable, "-m", module, *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=600, **options)
