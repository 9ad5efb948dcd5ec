"""Runs a study: dataset by dataset, from any pieces that an earlier run saved."""

import time
from collections.abc import Callable

import pandas as pd

from gpufs.backend import get_device
from gpufs.data import Dataset, encode_labels
from gpufs.errors import InputError, warn
from gpufs.study.compute import Computation, piece_cost
from gpufs.study.detail import DETAIL, detail_tables, stack_tables
from gpufs.study.folder import Folder
from gpufs.study.plan import Plan
from gpufs.study.record import new_record
from gpufs.study.settings import Settings
from gpufs.study.sources import load_all
from gpufs.study.summary import summary_tables
from gpufs.table import Table

Tables = dict[str, pd.DataFrame]


class Study:
    """Making one loads the data and checks everything; `run` does the long work."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.device = get_device(settings.device, settings.threads)
        self.datasets, left_out = load_all(settings)
        self.plans = [_plan(settings, data) for data in self.datasets]
        self.record = new_record(settings, self.datasets, left_out, self.device)
        for plan, described in zip(self.plans, self.record["datasets"], strict=True):
            described["n_folds"] = plan.n_folds
            for message in plan.warnings:
                self._warn(message)

    @property
    def cost(self) -> float:
        return sum(piece_cost(plan, piece) for plan in self.plans for piece in plan.pieces)

    def run(self, folder: Folder | None, advance: Callable[[float], object]) -> Tables:
        """A dataset that fails is listed in the record, and the others go on."""
        start, parts, errors = time.perf_counter(), [], []
        for place, plan in enumerate(self.plans):
            try:
                parts.append(self._run_dataset(place, folder, advance))
            except OSError:
                raise
            except Exception as error:
                errors.append(error)
                cause = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
                reason = " ".join(f"{cause}{error}".split())
                self.record["failed"].append({"name": plan.name, "reason": reason})
        if not parts:
            raise errors[0]
        for failure in self.record["failed"]:
            warn(f"{failure['name']} failed, and is not in the results. {failure['reason']}")
        detail = {name: stack_tables([part[name] for part in parts]) for name in DETAIL}
        self._warn_of_zeros(detail["selections"])
        self.record |= {"finished": not errors, "seconds": round(time.perf_counter() - start, 2)}
        return summary_tables(detail) | detail

    def _run_dataset(
        self, place: int, folder: Folder | None, advance: Callable[[float], object]
    ) -> Tables:
        plan, data = self.plans[place], self.datasets[place]
        key = (self.record["id"], self.record["code"], place)
        outcomes = {}
        for piece in plan.pieces if folder else ():
            if folder and (saved := folder.saved_piece(*key, *piece)):
                outcomes[piece] = saved
                advance(piece_cost(plan, piece))
        if remaining := [piece for piece in plan.pieces if piece not in outcomes]:
            table = Table.from_host(self.device, data.X, data.categorical)
            for piece, outcome in Computation(plan, table, advance).outcomes(remaining):
                outcomes[piece] = outcome
                if folder:
                    folder.save_piece(outcome, *key, *piece)
        class_names = list(self.record["datasets"][place]["classes"])
        return detail_tables(plan, data, class_names, {p: outcomes[p] for p in plan.pieces})

    def _warn_of_zeros(self, selections: pd.DataFrame) -> None:
        keys = ["dataset", "selector", "bags", "repeat", "fold"]
        in_folds = selections.query("protocol == 'part' and bag == 0")
        blank = (in_folds["score"] == 0).groupby([in_folds[key] for key in keys], observed=True)
        shares = blank.all().groupby(keys[:3], observed=True).mean()
        for (dataset, selector), share in shares.groupby(keys[:2], observed=True).max().items():
            if share:
                self._warn(
                    f"{dataset}: {selector} scored every feature zero in {share:.0%} of the folds, "
                    "so its choice there follows the tie rule alone."
                )

    def _warn(self, message: str) -> None:
        self.record["warnings"].append(message)
        warn(message)


def _plan(settings: Settings, data: Dataset) -> Plan:
    classes, codes = encode_labels(data.y)
    names = [str(name) for name in classes]
    return Plan(
        settings, data.name, data.X.shape[1], codes, names, data.groups, data.batch, data.relevant
    )
