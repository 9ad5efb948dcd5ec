"""The signature's procedure, without its nested evaluation, as scikit-learn estimators."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from gpufs.backend import get_device
from gpufs.core.outcome import Numbers, Outcome, Survival
from gpufs.data import Dataset
from gpufs.errors import warn
from gpufs.metrics import criterion_of
from gpufs.metrics.metric import Predictions
from gpufs.selectors.inputs import outcome_of, paired
from gpufs.signature.calls import Calls
from gpufs.signature.fitted_model import SignatureModel
from gpufs.signature.search.fitting import choose
from gpufs.signature.search.planning import SignaturePlan
from gpufs.study.cross_validation import Work
from gpufs.study.material import FoldTables, Material
from gpufs.study.plan import Plan
from gpufs.study.settings import SIGNATURE, Settings


class _Signature(SelectorMixin, BaseEstimator):
    """Chooses a selector and a size by cross-validation, and fits the model on that list.

    Parameters
    ----------
    selectors, k, folds, repeats, seed, device
        As for `find_signature`. None stands for its default.
    model : str, estimator or None
        What `find_signature` takes as `classifiers`.
    preprocessing : str, step or list
        What it takes as `transform`.

    Attributes
    ----------
    features_ : (k,) int
        The list's columns, best first.
    selector_ : str
    model_ : SignatureModel
        It can be saved, and aligns a cohort on another scale. `predict` never does.
    """

    _kind: ClassVar[type[Outcome]]

    def __init__(
        self,
        k: Any = None,
        *,
        selectors: Any = None,
        model: Any = None,
        preprocessing: Any = "auto",
        folds: int = 5,
        repeats: int = 3,
        seed: int = 0,
        device: str = "auto",
    ) -> None:
        self.k = k
        self.selectors = selectors
        self.model = model
        self.preprocessing = preprocessing
        self.folds = folds
        self.repeats = repeats
        self.seed = seed
        self.device = device

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """`X` holds numbers, with NaN for missing cells. No fold splits one of the `groups`."""
        values = validate_data(self, X, dtype=np.float64, ensure_all_finite="allow-nan")
        outcome = outcome_of(paired(X, y, len(values)), (self._kind,), type(self).__name__)
        about: dict[str, Any] = {"feature_names": getattr(self, "feature_names_in_", None)}
        about |= outcome.columns()
        data = Dataset(values, groups=groups, **about)
        settings = self._settings(data)
        material = Material.of(data, settings.steps)
        signature = SignaturePlan.of(Plan.of(settings, material), material)
        for message in signature.copies.warnings:
            warn(message)
        device = get_device(settings.device)
        with device.active():
            choice = choose(Work(signature.plan, FoldTables(material, device)))
        self.model_ = SignatureModel.fit(material, choice, *next(iter(settings.models.items())))
        self.selector_ = signature.plan.variants[choice.cell.variant].selector
        every_column = np.arange(self.n_features_in_)  # if steps mix them into new ones
        self.features_ = choice.features if material.has_own_features else every_column
        return self

    def _settings(self, data: Dataset) -> Settings:
        keys = self.get_params(deep=False)
        keys["classifiers"], keys["transform"] = keys.pop("model"), keys.pop("preprocessing")
        given = {key: value for key, value in keys.items() if value is not None}
        return Settings.parse(SIGNATURE | given | {"data": data})

    def _calls(self, X: Any) -> Calls:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float64, ensure_all_finite="allow-nan", reset=False)
        return replace(self.model_, profile=None).call(self.model_.intake.read(X))

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.features_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.required = True
        return tags


class SignatureRegressor(RegressorMixin, _Signature):
    __doc__ = _Signature.__doc__
    _kind = Numbers

    def predict(self, X: Any) -> np.ndarray:
        return self._calls(X).values


class SignatureSurvival(_Signature):
    __doc__ = _Signature.__doc__
    _kind = Survival

    def predict(self, X: Any) -> np.ndarray:
        """Each sample's risk: the log of its hazard over that of the mean training sample."""
        return self._calls(X).values

    def score(self, X: Any, y: Any) -> float:
        """Harrell's concordance. `y` has the fields event and time."""
        outcome = outcome_of(y, (Survival,), type(self).__name__)
        return criterion_of(outcome).score_of(Predictions.of_one_model(outcome, self.predict(X)))
