"""What a signature's model says of new samples."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from gpufs.data.new_samples import NewSamples


@dataclass(frozen=True)
class Calls:
    """One row for each new sample."""

    samples: NewSamples
    classes: list[str]  # none for other outcomes
    called: np.ndarray  # bool; false where the model has nothing to go by
    values: np.ndarray  # places in `classes`; or numbers, or risks
    decisions: np.ndarray  # (n_samples, n_classes)
    probabilities: np.ndarray  # likewise
    warnings: list[str]
    is_aligned: bool = False  # the samples came on another scale, and were brought to the model's
    obstacle: str = ""  # a clause on why they could not be, so that none was called

    @property
    def predicted(self) -> np.ndarray:
        if not self.classes:
            return np.where(self.called, self.values, np.nan)
        return np.where(self.called, np.array(self.classes, object)[self.values], "")

    def by_class(self, heading: str, values: np.ndarray) -> dict[str, np.ndarray]:
        """Columns for a table, such as "probability of tumour"."""
        shown = np.where(self.called[:, None], values, np.nan)
        return {f"{heading} {name}": shown[:, place] for place, name in enumerate(self.classes)}

    def table(self) -> pd.DataFrame:
        columns = {"sample": self.samples.sample_names, "predicted": self.predicted}
        return pd.DataFrame(columns | self.by_class("probability of", self.probabilities))
