"""`elastic_net_path`: glmnet's fits, on many resamples at once."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gpufs.backend import Array, device_of, to_host
from gpufs.backend.kernels import share, team_kernel
from gpufs.core.batch import Batch
from gpufs.core.outcome import Classes, Numbers, Outcome, Survival
from gpufs.core.resamples import Resamples
from gpufs.core.table import DenseTable
from gpufs.errors import InputError
from gpufs.parameters import check_choice, check_share
from gpufs.selection.embedded.penalised_fits import standardised_columns
from gpufs.selectors.inputs import as_resamples, as_table
from gpufs.solvers.penalised.losses import COX, LOGISTIC
from gpufs.solvers.penalised.problems import Problems, likelihoods, target_scales
from gpufs.solvers.penalised.standardised import Columns
from gpufs.solvers.penalised.stretches import Schedule, Solutions, count_unpenalised
from gpufs.solvers.penalised.working_set import NotConverged, WorkingSet, bytes_per_problem

FAMILIES: dict[str, type[Outcome]] = {
    "gaussian": Numbers,
    "binomial": Classes,
    "multinomial": Classes,
    "cox": Survival,
}
N_LAMBDAS = 100
LEAST_RATIO = 1e-3  # a smaller l1_ratio counts as this where lambdas are chosen, as in glmnet
TOLERANCE = 1e-6  # of the optimality conditions, as a share of the lasso's penalty
LEAST_PENALTY = 1e-11  # and the least tolerance, for a standardised problem
MOST_PENALTY = 1e100


class Fits(NamedTuple):
    """One resample's. Each array has a row for each lambda."""

    n_active: np.ndarray
    variables: np.ndarray  # those of the solver; the first `n_unpenalised` are intercepts
    coefficients: np.ndarray
    intercepts: np.ndarray  # (n_lambdas, n_outputs)
    n_unpenalised: int
    classes: np.ndarray  # those that it draws


@dataclass(frozen=True, eq=False, repr=False)
class ElasticNetPath:
    """The fits of `elastic_net_path`, for resample `b` at the `i`-th of `lambdas`."""

    family: str
    lambdas: np.ndarray
    classes: np.ndarray | None  # sorted; a binomial fit is for the second
    _fits: list[Fits]
    _steps: np.ndarray  # where each lambda comes in falling order
    _places: np.ndarray  # of each feature, among the solver's columns
    _factors: np.ndarray  # by which the solver's column is each feature multiplied

    def coef(self, b: int, i: int) -> np.ndarray:
        """(n_features,) on the scale of `X`; for the multinomial family (n_classes, n_features)."""
        fits, step = self._fits[b], self._steps[i]
        active = slice(fits.n_unpenalised, fits.n_active[step])
        dense = np.zeros((fits.intercepts.shape[1], len(self._places)))
        np.put(dense, fits.variables[step, active], fits.coefficients[step, active])
        dense = dense[:, self._places] * self._factors
        return self._of_classes(fits, dense, 0.0) if self.family == "multinomial" else dense[0]

    def intercept(self, b: int, i: int) -> Any:
        """A number, which is 0 for the Cox family. For the multinomial one, (n_classes,).

        Those sum to 0. A class that the resample does not draw has minus infinity.
        """
        fits = self._fits[b]
        intercepts = fits.intercepts[self._steps[i]]
        if self.family != "multinomial":
            return float(intercepts[0])
        if len(intercepts) > 1:
            intercepts = intercepts - intercepts.mean()
        return self._of_classes(fits, intercepts, -np.inf)

    def _of_classes(self, fits: Fits, outputs: np.ndarray, absent: float) -> np.ndarray:
        """Two classes are fitted as one difference, of which each takes half."""
        assert self.classes is not None
        values = np.full((len(self.classes), *outputs.shape[1:]), absent)
        is_pair = len(outputs) == 1
        values[fits.classes] = np.concatenate([0 - outputs, outputs]) / 2 if is_pair else outputs
        return values

    def __repr__(self) -> str:
        sizes = f"n_resamples={len(self._fits)}, n_lambdas={len(self.lambdas)}"
        return f"ElasticNetPath(family={self.family!r}, {sizes})"


def elastic_net_path(
    X: Any,
    y: Any,
    family: str = "binomial",
    l1_ratio: float = 1.0,
    lambdas: Any = None,
    counts: Any = None,
) -> ElasticNetPath:
    """Fit a lasso or an elastic net at many penalties, with glmnet's objective and standardising.

    Parameters
    ----------
    X : (n_samples, n_features) numbers
        NumPy, CuPy, pandas or SciPy sparse. A NaN counts as its column's mean in the resample.
    y : (n_samples,), or (n_resamples, n_samples) for outcomes that differ by resample
        Numbers, classes, or for the Cox family an array with the fields event and time.
    family : "gaussian", "binomial", "multinomial" or "cox"
    l1_ratio : glmnet's alpha, from 0 for ridge to 1 for the lasso
    lambdas : the penalties, in any order
        By default 100, falling from the least at which every resample's coefficients are all 0.
    counts : (n_resamples, n_samples), how often each resample draws each sample
        Without it there is one resample, of all the samples.

    Returns
    -------
    An `ElasticNetPath`, with `lambdas`, `coef(b, i)` and `intercept(b, i)`, all in NumPy.

    Examples
    --------
    >>> data = gpufs.load("colon")
    >>> path = gpufs.elastic_net_path(data.X, data.y)
    >>> chosen = path.coef(0, 30).nonzero()[0]
    """
    check_choice("family", family, FAMILIES)
    l1_ratio = check_share("l1_ratio", l1_ratio)
    lambdas = None if lambdas is None else _checked_lambdas(lambdas)
    with device_of(X).active():
        table = as_table(X, None).all_columns()
        if table.n_indicators:
            raise InputError(
                f"Column {np.argmax(table.categorical)} of X is categorical, so it has no single "
                "coefficient. Turn it into numeric columns first, as pandas.get_dummies(X, "
                "dtype=float) does."
            )
        counts = np.ones((1, table.n_samples)) if counts is None else counts
        taker = f"The {family} family"
        resamples = as_resamples(X, y, counts, table.n_samples, (FAMILIES[family],), taker)
        fitter = _Fitter(table, resamples, family, l1_ratio)
        try:
            lambdas = fitter.default_lambdas() if lambdas is None else lambdas
            order = np.argsort(-lambdas, kind="stable")
            fits = fitter.fits(lambdas[order])
        except NotConverged:
            raise InputError(
                "The fit does not converge at the smallest lambdas. Give larger ones."
            ) from None
        places = table.ungroup(table.device.put(np.arange(table.n_features)[None]))
    classes = np.unique(to_host(y)) if FAMILIES[family] is Classes else None
    places, steps = table.device.get(places)[0], np.argsort(order)
    return ElasticNetPath(family, lambdas, classes, fits, steps, places, table.safe_factors)


def _checked_lambdas(lambdas: Any) -> np.ndarray:
    values = np.atleast_1d(to_host(lambdas))
    is_list = values.ndim == 1 and values.size and values.dtype.kind in "iuf"
    if not is_list or not np.all(np.isfinite(values) & (values >= 0)):
        raise InputError("lambdas must be a list of finite numbers, each 0 or more.")
    return values.astype(float)


class _Fitter:
    """Goes through the resamples in blocks: once for any default lambdas, and once to fit."""

    def __init__(
        self, table: DenseTable, resamples: Resamples, family: str, l1_ratio: float
    ) -> None:
        self.table, self.resamples, self.family, self.l1_ratio = table, resamples, family, l1_ratio
        if family == "binomial" and resamples.n_classes > 2:
            raise InputError(
                f"y has {resamples.n_classes} classes, and the binomial family takes two. "
                "Give family='multinomial', or family='gaussian' for a number."
            )
        self.problems = likelihoods(resamples)
        if not self.problems.n_outputs.all():
            drawn = {"gaussian": "one value of y", "cox": "no event"}.get(family, "one class")
            b = np.argmin(self.problems.n_outputs)
            raise InputError(f"Resample {b} draws {drawn}, so there is nothing to fit.")
        self.centres, self.spreads = target_scales(resamples, self.problems)
        self._latest: tuple[slice, WorkingSet] | None = None

    def default_lambdas(self) -> np.ndarray:
        device = self.table.device

        def steepest(block: slice) -> np.ndarray:
            return device.get(device.xp.max(self._solver(block).gradients, axis=1))

        gradient = np.max(np.concatenate(self._in_blocks(steepest, N_LAMBDAS)) * self.spreads)
        if gradient == 0:
            raise InputError("No column of X varies with y, so there are no lambdas to try.")
        is_wide = self.resamples.counts.sum(axis=1).max() < self.table.n_features
        shares = np.geomspace(1, 0.01 if is_wide else 1e-4, N_LAMBDAS)
        return shares * gradient / max(self.l1_ratio, LEAST_RATIO)

    def fits(self, lambdas: np.ndarray) -> list[Fits]:
        blocks = self._in_blocks(lambda block: self._fit(block, lambdas), len(lambdas))
        return [fits for block in blocks for fits in block]

    def _in_blocks(self, work: Any, n_steps: int) -> list[Any]:
        n_features = self.table.n_features
        item_bytes = 40 * n_features + bytes_per_problem(self.problems, n_features, n_steps)
        return list(self.table.device.in_blocks(work, len(self.resamples), item_bytes))

    def _solver(self, block: slice) -> WorkingSet:
        """The latest is kept, so that a single block is set up only once."""
        if self._latest is None or self._latest[0] != block:
            self._latest = None
            columns = standardised_columns(Batch(self.table, self.resamples[block]))
            problems = self.problems.take(block)
            problems = problems._replace(resample=problems.resample - block.start)
            self._latest = block, WorkingSet(self.table, columns, problems)
        return self._latest[1]

    def _fit(self, block: slice, lambdas: np.ndarray) -> list[Fits]:
        device = self.table.device
        problems, spreads = self.problems.take(block), self.spreads[block]
        solver, self._latest = self._solver(block), None
        penalties = np.clip(lambdas / spreads[:, None], LEAST_PENALTY, MOST_PENALTY)
        ridge = (1 - self.l1_ratio) * penalties
        if self.family == "multinomial":
            ridge[problems.loss == LOGISTIC] /= 2  # two halves have half the square of the whole
        tolerance = TOLERANCE * max(self.l1_ratio, LEAST_RATIO) * penalties
        schedule = Schedule(self.l1_ratio * penalties, ridge, np.maximum(tolerance, LEAST_PENALTY))
        solutions = solver.follow(schedule)
        intercepts = device.zeros((*penalties.shape, int(problems.n_outputs.max())))
        scaled = (solver.columns, solver.problems, device.put(spreads), solutions, intercepts)
        device.launch(_unscale, len(spreads), *scaled)

        n_active, variables, coefficients = map(device.get, solutions)
        intercepts = device.get(intercepts) + self.centres[block, None, None]
        return [
            Fits(
                n_active[b],
                variables[b],
                coefficients[b],
                intercepts[b, :, : problems.n_outputs[b]],
                solver.n_unpenalised[b],
                np.flatnonzero(class_sizes),
            )
            for b, class_sizes in enumerate(self.resamples.class_sizes[block])
        ]


@team_kernel
def _unscale(
    b: int,
    slot: int,
    columns: Columns,
    problems: Problems,
    spreads: Array,
    solutions: Solutions,
    intercepts: Array,
) -> None:
    """Turn one resample's weights into coefficients of the raw columns. Lanes share the steps."""
    mean, scale, n_intercepts = columns.mean[b], columns.scale[b], count_unpenalised(problems, b)
    for step in share(intercepts.shape[1]):
        weights, variables = solutions.weights[b, step], solutions.variables[b, step]
        for k in range(n_intercepts):
            intercepts[b, step, k] = weights[k] * spreads[b]
        for a in range(n_intercepts, solutions.n_active[b, step]):
            k, j = variables[a] // len(mean), variables[a] % len(mean)
            weights[a] *= scale[j] * spreads[b]
            if problems.loss[b] != COX:
                intercepts[b, step, k] -= weights[a] * mean[j]
