"""New samples, read as the training table was and put through its per-sample steps."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gpufs.data.new_samples import NewSamples, Schema, read_new_samples
from gpufs.errors import InputError
from gpufs.steps.chain import Chain, Columns, LearnedChain
from gpufs.study.material import Material
from gpufs.transforming import Transformed, columns_of, history_of


@dataclass(frozen=True)
class Intake:
    """The part of a model that does not depend on its list."""

    schema: Schema
    columns: Columns  # the schema's
    steps: Chain  # those that learn nothing
    typical: np.ndarray | None  # each feature's training mean, if any step looks across features

    @classmethod
    def of(cls, material: Material) -> "Intake":
        data, history = material.data, material.history
        typical = history.typical if history.steps.mixes_columns else None
        return cls(Schema.of(data), columns_of(data), history.per_sample, typical)

    def read(self, source: Any, **options: Any) -> NewSamples:
        """The values as they are given. The options are those of `read_new_samples`."""
        n_applied = 0
        if isinstance(source, Transformed):
            source, history = history_of(source)
            n_applied = len(history.per_sample.steps)
            if history.per_sample.steps != self.steps.steps[:n_applied]:
                raise InputError(
                    f"{source.name} was {history.per_sample.described()} when it was loaded, "
                    f"unlike {self.schema.name}. Load it without transform=."
                )
        return replace(read_new_samples(source, self.schema, **options), n_steps=n_applied)

    def prepared(self, new: NewSamples) -> np.ndarray:
        """The values after its steps. No sample depends on another."""
        X, n_applied = new.X, new.n_steps
        if self.typical is not None and not new.has_feature.all():
            [typical] = self._through(self.steps.first(n_applied), self.typical[None], ["typical"])
            X = self._filled(new, typical)
        return self._through(self.steps.after(n_applied), X, new.sample_names)

    def with_no_state(self, steps: Chain) -> LearnedChain:
        """Some of its steps, ready to apply or to store."""
        return LearnedChain(steps, tuple({} for _ in steps.steps), self.columns, self.columns)

    def _through(self, steps: Chain, X: np.ndarray, sample_names: Any) -> np.ndarray:
        return self.with_no_state(steps).apply(X, sample_names) if steps else X

    def _filled(self, new: NewSamples, typical: np.ndarray) -> np.ndarray:
        """Absent features get their typical values, so that totals and ranks stay comparable.

        Where no typical value is negative, they are scaled to each sample's own total.
        """
        numeric = self.columns.n_levels == 0
        scale = np.ones((len(new.X), 1))
        if typical.min() >= 0:
            measured = ~np.isnan(new.X) & numeric
            totals = np.sum(new.X, axis=1, where=measured, keepdims=True)
            expected = np.sum(measured * typical, axis=1, keepdims=True)
            np.divide(totals, expected, out=scale, where=expected > 0)
        return np.where(~new.has_feature & numeric, scale * typical, new.X)
