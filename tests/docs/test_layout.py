from collections import Counter
from pathlib import Path

import gpufs

FILES = [path for path in Path(gpufs.__file__).parent.rglob("*.py") if path.stem[:2] != "__"]


def test_no_file_name_is_used_twice():
    assert [name for name, n in Counter(path.name for path in FILES).items() if n > 1] == []


def test_a_folder_has_about_a_dozen_files_at_most():
    assert [path for path, n in Counter(path.parent for path in FILES).items() if n > 14] == []
