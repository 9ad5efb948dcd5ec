"""`elastic_net_path`: glmnet's fits, on many resamples at once."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from gpufs.backend import device_of
from gpufs.core.batch import Batch
from gpufs.core.outcome import Classes, Numbers, Survival
from gpufs.core.resamples import Resamples
from gpufs.core.table import DenseTable
from gpufs.errors import InputError
from gpufs.selection.embedded.penalised_fits import standardised_columns
from gpufs.solvers.penalised.problems import likelihoods
from gpufs.solvers.penalised.stretches import Schedule
from gpufs.solvers.penalised.working_set import WorkingSet
