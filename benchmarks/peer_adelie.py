"""Times adelie for speed_paths.py: python peer_adelie.py FOLDER FAMILY N_SAMPLES

It needs only NumPy and adelie, so it can run in an environment of its own.
"""

import sys
import time
from pathlib import Path

import numpy as np

try:
    import adelie
except ImportError:
    sys.exit(3)

folder, family, n_samples = Path(sys.argv[1]), sys.argv[2], int(sys.argv[3])
X, y, counts = (
    np.fromfile(folder / name).reshape(-1, n_samples).T for name in ("X", "y", "counts")
)
lambdas, checked = np.fromfile(folder / "lambdas"), np.fromfile(folder / "checked").astype(int)
n_outputs = int(y.max()) + 1 if family == "multinomial" else 1


def solve(Z, y, weights):
    first, options = y[:, 0].copy(), {}
    if family == "cox":
        model = adelie.glm.cox(
            0 * first, first, y[:, 1].copy(), weights=weights, tie_method="breslow"
        )
        options = {"intercept": False}
    elif family == "multinomial":
        model = adelie.glm.multinomial(np.eye(n_outputs)[first.astype(int)], weights=weights)
        # adelie penalises a feature's classes as a group, so it takes 100 lambdas of its own.
        options = {"lmda_path": None}
    else:
        model = getattr(adelie.glm, family)(first, weights=weights)
    options = {"lmda_path": lambdas, "early_exit": False, "progress_bar": False} | options
    return adelie.grpnet(Z, model, n_threads=1, **options)


seconds, fits = [], np.full((counts.shape[1], len(checked), n_outputs, 1 + X.shape[1]), np.nan)
for draws, own_fits in zip(counts.T, fits, strict=True):
    drawn, weights = draws > 0, draws[draws > 0] / draws.sum()
    means = weights @ X[drawn]
    spreads = np.sqrt(weights @ (X[drawn] - means) ** 2).clip(1e-9)
    Z, times = np.asfortranarray((X[drawn] - means) / spreads), []  # standardising is not timed
    while len(times) < 5 and sum(times) < 1:
        start = time.process_time()
        state = solve(Z, y[drawn], weights)
        times.append(time.process_time() - start)
    seconds.append(min(times))
    for i, fit in zip(checked[checked < len(state.lmdas)], own_fits, strict=False):
        fit[:, 1:] = state.betas[i].toarray().reshape(-1, n_outputs).T / spreads
        fit[:, 0] = state.intercepts[i] - fit[:, 1:] @ means
np.array(seconds).tofile(folder / "seconds")
fits.tofile(folder / "fits")
