"""The peers' selectors. Each takes a table and one row of counts, and gives (seconds, answer)."""

import atexit
import os
import shutil
import subprocess
import tempfile
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from sklearn.feature_selection import SelectKBest, f_classif
from sklearn.svm import LinearSVC
from speed_common import Absent, timed

WEKA_JAR = Path(os.environ.get("WEKA_JAR", "/usr/share/java/weka.jar"))  # Debian's Weka 3.6
C = 0.1


class Weka:
    """Its times are those of the JVM's main thread, without compilation and garbage collection."""

    def __init__(self):
        if not (WEKA_JAR.is_file() and shutil.which("javac")):
            raise Absent("Weka needs a JDK and Debian's weka package, or WEKA_JAR")
        source = Path(__file__).with_name("WekaPeer.java")
        command = ["java", "-XX:+UseSerialGC", "-Xms2g", "-Xmx4g", "-cp", WEKA_JAR, source]
        self.jvm = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        atexit.register(self.jvm.communicate)
        self.loaded = None
        rng = np.random.default_rng(0)
        X, y = rng.normal(size=(60, 600)), np.arange(60) % 2
        X[:, :200] += y[:, None]
        for _ in range(8):  # until the JVM has compiled every path
            for command in (("part", 20), ("score", "info_gain"), ("score", "chi_square")):
                self.ask(X, y, np.arange(60) > 5, *command)

    def ask(self, X, y, counts, *command):
        if self.loaded is not X:
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder) / "table"
                np.column_stack([X, y]).astype(">f8").tofile(path)
                self._send("load", path, f"{len(X)} {X.shape[1]} {y.max() + 1}")
            self.loaded = X
        return self._send(*command, " ".join(str(int(n)) for n in counts))

    def _send(self, *words):
        print(*words, sep="\t", file=self.jvm.stdin, flush=True)
        answer = np.array(self.jvm.stdout.readline().split(), float)
        if not len(answer):
            raise RuntimeError(f"Weka failed on {words[0]}.")
        return answer[0], answer[1:]


weka = cache(Weka)


def by_weka(*command):
    return lambda X, y, counts: weka().ask(X, y, counts, *command)


def _drawn(X, y, counts):
    return (X, y) if (counts == 1).all() else (X.repeat(counts, axis=0), y.repeat(counts))


def fisher(X, y, counts):
    """F, turned into the ratio of sums of squares. A plain fit goes through the estimator."""
    if (counts == 1).all():
        seconds, f = timed(lambda: SelectKBest(f_classif).fit(X, y).scores_)
    else:
        seconds, f = timed(lambda: f_classif(*_drawn(X, y, counts))[0])
    return seconds, np.nan_to_num(f) * y.max() / (counts.sum() - y.max() - 1)


def by_fast_select(name, **keys):
    def score(X, y, counts):
        if not find_spec("fast_select"):
            raise Absent("fast-select is not installed")
        import fast_select

        model = getattr(fast_select, name)(backend="cpu", n_jobs=1, discrete_limit=2, **keys)
        return timed(lambda: model.fit(*_drawn(X, y, counts)).feature_importances_)

    return score


def l1svm(X, y, counts):
    """The objective reached. Repeated rows are weights, which is liblinear's quicker way."""
    drawn = counts > 0
    weights, signs = counts[drawn].astype(float), 2 * y[drawn] - 1

    def fit():
        Z = X[drawn]
        Z -= weights @ Z / weights.sum()
        Z /= np.sqrt(weights @ (Z * Z) / weights.sum()).clip(1e-300)
        model = LinearSVC(penalty="l1", dual=False, C=C, intercept_scaling=10, random_state=0)
        return Z, model.fit(Z, signs, sample_weight=weights)

    seconds, (Z, model) = timed(fit)
    slack = (1 - signs * model.decision_function(Z)).clip(0)
    return seconds, np.abs(model.coef_).sum() + C * weights @ slack**2
