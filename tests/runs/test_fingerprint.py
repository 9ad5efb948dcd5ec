import importlib
import os
import re
import subprocess
import sys
import textwrap
from types import ModuleType

import numpy as np
import pytest
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import gpufs
from gpufs.models import MODELS
from gpufs.runs import fingerprint as fingerprinting
from gpufs.runs.fingerprint import fingerprint
from gpufs.runs.run import Study
from gpufs.selection import METHODS
from gpufs.selectors.filters import Ranker

PRELUDE = """
import abc, collections, dataclasses, enum, functools, logging, re, threading
import numba, numpy as np, pandas as pd, scipy.special
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.ensemble import BaggingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier
from gpufs.backend.kernels import kernel, routine
"""

# Each defines `part`, and is changed by what stands for EDIT. Some define `use`, which runs it.
SOURCES = {
    "constant": "part = lambda x: x + EDIT",
    "operator": "part = eval(['lambda x: x + x', 'lambda x: x * x'][EDIT - 1])",
    "library attribute": "part = eval(['lambda x: np.sin(x)', 'lambda x: np.cos(x)'][EDIT - 1])",
    "default": "def part(x, y=EDIT): return x + y",
    "keyword default": "def part(x, *, y=EDIT): return x + y",
    "closure": "part = (lambda y: lambda x: x + y)(EDIT)",
    "global": "Y = {'a': [EDIT]}\npart = lambda x: [Y for _ in x]",
    "global by its name": "Y = EDIT\npart = eval('lambda: globals()[\"Y\"]', {'Y': Y})",
    "mutual recursion": "def part(x): return other(x)\ndef other(x): return part(x - EDIT)",
    "function attribute": "def part(): return part.y\npart.y = EDIT",
    "set": "S = {'a', 'b', 'c', ('d', EDIT), len, abs}\npart = lambda x: x in S or x in {'e', 'f'}",
    "order of a dict": "part = dict([('a', 0), ('b', 0)][:: 3 - 2 * EDIT])",
    "partial": "part = functools.partial(lambda x, y: x + y, y=EDIT)",
    "partial's function": "part = functools.partial(lambda x, y: x + EDIT, y=0)",
    "bound method": """
        class A:
            def f(self): return self.y
        a = A(); a.y = EDIT; part = a.f""",
    "built-in bound method": "part = {'a': EDIT}.get",
    "base class": """
        class A(abc.ABC):
            def f(self): return EDIT
        class B(A):
            def f(self): return super().f()
        part = B()
        use = lambda: isinstance(part.f(), A) or B.__annotations__""",
    "property": "class A:\n    y = property(lambda self: EDIT)\npart = A()",
    "static method": "class A:\n    f = staticmethod(lambda: EDIT)\npart = A()",
    "class method": "class A:\n    f = classmethod(lambda cls: EDIT)\npart = A()",
    "class attribute": "class A:\n    y = EDIT\npart = A()",
    "metaclass": "class M(type):\n    y = EDIT\nclass A(metaclass=M): pass\npart = A()",
    "slots": "class A:\n    __slots__ = ('y',)\npart = A(); part.y = EDIT",
    "attribute left out of pickles": """
        class A:
            def __getstate__(self): return {}
        part = A(); part.y = EDIT""",
    "cached property": """
        class A:
            y = functools.cached_property(lambda self: EDIT)
        part = A()
        use = lambda: part.y""",
    "dataclass": """
        @dataclasses.dataclass(frozen=True)
        class A:
            f: object = lambda: EDIT
            names: list = dataclasses.field(default_factory=list)
        part = A()
        use = lambda: repr(part)""",
    "enum": "class A(enum.Enum):\n    X = 0\n    Y = EDIT\npart = A.X",
    "named tuple": "part = collections.namedtuple('A', 'x y')(0, EDIT)",
    "lock, logger and pattern": """
        LOCK, LOG, WORD = threading.Lock(), logging.getLogger('a'), re.compile('EDIT')
        part = lambda: (LOCK, LOG, WORD)""",
    "own decorator": """
        def twice(f): return functools.wraps(f)(lambda x: f(f(x)) + EDIT)
        part = twice(np.mean)""",
    "library's decorator": "part = np.errstate(all='ignore')(lambda x: x + EDIT)",
    "lru_cache": "part = functools.cache(lambda x: x + EDIT)\nuse = lambda: part(1)",
    "singledispatch": """
        part = functools.singledispatch(lambda x: x)
        part.register(int, lambda x: x + EDIT)
        use = lambda: part(1)""",
    "np.vectorize": "part = np.vectorize(lambda x: x + EDIT, [float])\nuse = lambda: part([1])",
    "ufunc": "part = [np.log, np.exp][EDIT - 1], scipy.special.expit",
    "njit": """
        inner = numba.njit(lambda x: x + EDIT)
        part = numba.njit(lambda x: inner(x))
        use = lambda: part(1)""",
    "njit's options": "part = numba.njit(fastmath=EDIT == 1)(lambda x: x)",
    "numba.vectorize": "part = numba.vectorize(lambda x: x + EDIT)\nuse = lambda: part(np.ones(2))",
    "kernel": """
        @routine
        def inner(x): return x + EDIT
        @kernel
        def part(task, slot, out): out[task] = inner(task)""",
    "large array": "part = np.zeros((300, 300)); part[150, 150] = EDIT",
    "array of objects": "part = np.array([None] * 2000); part[1000] = lambda: EDIT",
    "data frame": """
        part = pd.DataFrame({'a': np.zeros(500), 'b': 'x', 'c': pd.Categorical(['u'] * 500)})
        part['d'] = 0.0
        part.loc[250, 'a'] = EDIT
        use = lambda: (part.describe(), part.to_numpy(), part.loc[3], part.index.is_unique)""",
    "series": "part = pd.Series(0, index=[*range(250), -EDIT, *range(250)])",
    "RandomState": "part = DecisionTreeClassifier(random_state=np.random.RandomState(EDIT))",
    "Generator": "part = np.random.default_rng(EDIT)",
    "nested estimators": """
        part = DecisionTreeClassifier(max_depth=EDIT)
        for _ in range(400): part = BaggingClassifier(part)""",
    "frozen estimator": """
        tree = DecisionTreeClassifier(random_state=0).fit([[0], [EDIT]], [0, 1])
        part = FrozenEstimator(tree)
        use = lambda: clone(part).predict([[0]])""",
    "own transformer": """
        class A(TransformerMixin, BaseEstimator):
            def fit(self, X, y=None, sample_weight=None): return self
            def transform(self, X): return X + EDIT
        part = make_pipeline(A(), DecisionTreeClassifier())
        use = lambda: clone(part).fit(np.eye(2), [0, 1]).predict(np.eye(2))""",
}


def program(name, edit):
    return PRELUDE + textwrap.dedent(SOURCES[name]).replace("EDIT", str(edit))


def executed(source):
    scope = {}
    exec(source, scope)
    return scope


@pytest.mark.parametrize("name", SOURCES)
def test_an_edit_counts_and_neither_line_numbers_nor_use_do(name):
    scope = executed(program(name, 1))
    before = fingerprint([scope["part"]])
    assert re.fullmatch("[0-9a-f]{16}", before)
    assert fingerprint([executed(program(name, 2))["part"]]) != before
    assert fingerprint([executed("\n\nunused = 1\n" + program(name, 1))["part"]]) == before
    if "use" in scope:
        scope["use"]()
    assert fingerprint([scope["part"]]) == before


def test_a_script_gives_the_same_in_another_process_and_folder(tmp_path):
    lines = ["from gpufs.runs.fingerprint import fingerprint"]
    for name in SOURCES:
        lines += [program(name, 1), f"print({name!r}, fingerprint([part]))"]
    printed = []
    for seed in (1, 2):
        script = tmp_path / f"folder{seed}" / f"script{seed}.py"
        script.parent.mkdir()
        script.write_text("\n" * seed + "\n".join(lines))
        env = os.environ | {"PYTHONHASHSEED": str(seed)}
        output = subprocess.check_output([sys.executable, script], env=env, text=True)
        printed.append(output.splitlines())
    assert len(printed[0]) == len(SOURCES)
    assert printed[0] == printed[1]


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Writes the package `mine` into a folder on the path, to be imported anew."""

    def forget():
        for name in [name for name in sys.modules if name.partition(".")[0] == "mine"]:
            del sys.modules[name]
        fingerprinting._installed.cache_clear()
        importlib.invalidate_caches()

    def write(folder, scores, version="1.0"):
        files = {
            "mine/__init__.py": "",
            "mine/scores.py": scores,
            "mine/lazy.py": "def score():\n    from . import scores\n    return scores.score()",
            "mine.dist-info/METADATA": f"Name: mine\nVersion: {version}\n",
        }
        for name, text in files.items():
            (tmp_path / folder / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / folder / name).write_text(text)
        monkeypatch.syspath_prepend(tmp_path / folder)
        forget()

    known = {**fingerprinting._distributions(), "mine": ["mine"]}
    monkeypatch.setattr(fingerprinting, "_distributions", lambda: known)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield write
    forget()


USES_OF_A_MODULE = [
    "from mine.scores import score\npart = lambda: score()",
    "import mine.scores\npart = lambda: mine.scores.score()",
    "from mine import scores\npart = lambda: getattr(scores, 'score')()",
    "from mine import scores\npart = lambda module=scores: module.score()",
    "def part():\n    from mine.scores import score\n    return score()",
    "def part():\n    import mine.scores\n    return mine.scores.score()",
    "import mine\ndef part(first=mine):\n    import mine.scores\n    return first.scores.score()",
    "from mine.lazy import score as part",
]


@pytest.mark.parametrize("source", USES_OF_A_MODULE)
def test_a_users_module_counts_by_its_code_and_a_library_by_its_version(source, install):
    def digest(folder, result, version="1.0"):
        install(folder, f"RESULT = {result}\ndef score(): return RESULT", version)
        part = executed(source)["part"]
        before = fingerprint([part])
        assert part() == result
        assert fingerprint([part]) == before
        return before

    assert digest("checkout", 1) == digest("moved", 1) != digest("checkout", 2)
    library = digest("site-packages", 1)
    assert library == digest("other/site-packages", 2) != digest("site-packages", 1, "1.1")


def test_the_rest_of_a_users_module_does_not_count(install):
    digests = set()
    for rest in ("", "def other(): pass"):
        install("checkout", f"{rest}\ndef score(): return 1")
        digests.add(fingerprint([executed(USES_OF_A_MODULE[1])["part"]]))
    assert len(digests) == 1


def test_a_users_module_with_a_librarys_name_is_still_read():
    modules = [ModuleType("sklearn"), ModuleType("sklearn")]
    for result, module in enumerate(modules):
        exec(f"def score(): return {result}", vars(module))
    assert fingerprint(modules[:1]) != fingerprint(modules[1:])
    assert fingerprint([modules[0].score]) != fingerprint([modules[1].score])


@pytest.mark.parametrize(
    "source",
    [
        "import gpufs.selection\npart = lambda: gpufs.selection.METHODS['mine']",
        "def part():\n    from gpufs.selection import METHODS\n    return METHODS['mine']",
    ],
)
def test_a_method_counts_where_it_is_looked_up_by_name(source, monkeypatch):
    part, digests = executed(source)["part"], []
    for edited in (False, False, True):
        with_method(edited, monkeypatch)
        digests.append(fingerprint([part]))
    assert digests[0] == digests[1] != digests[2]


def test_what_cannot_be_read_never_matches():
    numbers = (n for n in range(3))
    parts = [lambda: next(numbers)]
    assert fingerprint(parts) != fingerprint(parts)


def test_built_in_parts_depend_on_gpufs_alone(monkeypatch):
    parts = [kind() for kind in (METHODS | MODELS).values()]
    parts.append(METHODS["l1svm"](C=np.float64(0.5)))
    digests = [fingerprint([part]) for part in parts]
    assert len(set(digests)) == len(parts)
    monkeypatch.setattr(sys.implementation, "cache_tag", "another-python")
    monkeypatch.setattr(fingerprinting, "_distributions", None)  # slow, and the machine's own
    fingerprinting._installed.cache_clear()
    assert [fingerprint([part]) for part in parts] == digests
    monkeypatch.setattr(fingerprinting, "_own_source", lambda: "edited")
    assert fingerprint(parts[:1]) != digests[0]


KEYS = {"data": "colon", "k": 10, "folds": 3, "repeats": 1, "permutations": 0}
METHOD = """
from dataclasses import dataclass
from gpufs.selection.fisher import fisher_scores
from gpufs.selection.method import Evaluation, Method

@dataclass(frozen=True)
class Mine(Method):
    title = "Mine"

    def evaluate(self, batch):
        scores = SIGN * batch.shared(fisher_scores)
        return Evaluation(scores, scores)
"""


def with_method(edited, monkeypatch):
    source = METHOD.replace("SIGN", "-1" if edited else "1")
    monkeypatch.setitem(METHODS, "mine", executed(source)["Mine"])
    return {"selectors": ["mine"], "classifiers": ["nb"]}


def with_selector_in_pipeline(edited, monkeypatch):
    class Mine(Ranker):
        method = "mine"

    with_method(edited, monkeypatch)
    return {"classifiers": [make_pipeline(Mine(1), GaussianNB())], "k": 200}


def with_pipeline(edited, monkeypatch):
    function = (lambda X: np.sin(1000 * X)) if edited else (lambda X: X)
    return {"classifiers": [make_pipeline(FunctionTransformer(function), GaussianNB())]}


@pytest.mark.parametrize("own_keys", [with_method, with_pipeline, with_selector_in_pipeline])
def test_a_study_is_run_again_only_if_its_code_changed(own_keys, tmp_path, monkeypatch):
    def run(keys, **more):
        return gpufs.run_study(**KEYS | keys, **more)

    keys = own_keys(False, monkeypatch)
    first = run(keys, output=tmp_path)
    with monkeypatch.context() as unchanged:
        unchanged.delattr(Study, "run")
        for same in (keys, own_keys(False, monkeypatch)):
            assert run(same, output=tmp_path).accuracy.equals(first.accuracy)

    keys = own_keys(True, monkeypatch)
    second = run(keys, output=tmp_path)
    assert second.accuracy.equals(run(keys).accuracy)
    assert second.accuracy["accuracy"].item() < first.accuracy["accuracy"].item() - 0.1
    assert gpufs.load_results(tmp_path).accuracy.equals(second.accuracy)
