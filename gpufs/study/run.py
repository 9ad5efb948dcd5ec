"""Runs a study, or a shard of one: dataset by dataset, from any pieces that were saved."""

import time
from collections.abc import Callable
from itertools import count

from gpufs.backend import get_device
from gpufs.data import Dataset, encode_labels
from gpufs.errors import one_line, warn
from gpufs.study.budget import block_bytes
from gpufs.study.compute import Computation, piece_cost
from gpufs.study.detail import Tables, detail_tables, stack_detail
from gpufs.study.folder import Folder
from gpufs.study.plan import Plan
from gpufs.study.record import new_record
from gpufs.study.settings import Settings
from gpufs.study.sources import load_all
from gpufs.study.summary import conclude
from gpufs.table import Table

Advance = Callable[[float], object]


class Study:
    """Making one loads the data and checks everything; `run` does the long work."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.device = get_device(settings.device, settings.threads)
        self.datasets, left_out = load_all(settings)
        self.plans = [_plan(settings, data) for data in self.datasets]
        most = block_bytes(settings.memory, self.plans, self.datasets)
        self.device.memory = min(self.device.memory, most)
        turns = count()  # pieces are dealt out to the shards in turn
        self.pieces = [
            [piece for piece in plan.pieces if next(turns) % settings.shards == settings.shard]
            for plan in self.plans
        ]
        self.record = new_record(settings, self.datasets, left_out, self.device)
        for plan, described in zip(self.plans, self.record["datasets"], strict=True):
            described["n_folds"] = plan.n_folds
            self.record["warnings"] += plan.warnings
        for message in self.record["warnings"]:
            warn(message)

    @property
    def cost(self) -> float:
        shares = zip(self.plans, self.pieces, strict=True)
        return sum(piece_cost(plan, piece) for plan, pieces in shares for piece in pieces)

    def run(self, folder: Folder | None, advance: Advance) -> Tables:
        """A dataset that fails is listed in the record, and the others go on.

        A shard gives only its part of the detail.
        """
        start, parts, errors = time.perf_counter(), [], []
        for place, plan in enumerate(self.plans):
            try:
                parts.append(self._run_dataset(place, folder, advance))
            except OSError:
                raise
            except Exception as error:
                errors.append(error)
                self.record["failed"].append({"name": plan.name, "reason": one_line(error)})
        if not parts:
            raise errors[0]
        for failure in self.record["failed"]:
            warn(f"{failure['name']} failed, and is not in the results. {failure['reason']}")
        tables = stack_detail(parts)
        if self.settings.shards == 1:
            tables = conclude(tables, self.record)
        self.record |= {"finished": not errors, "seconds": round(time.perf_counter() - start, 2)}
        return tables

    def _run_dataset(self, place: int, folder: Folder | None, advance: Advance) -> Tables:
        plan, data, pieces = self.plans[place], self.datasets[place], self.pieces[place]
        key = f"{self.record['id']}-{self.record['code']}-{place}"
        outcomes = folder.saved_pieces(key) if folder else {}
        advance(sum(piece_cost(plan, piece) for piece in pieces if piece in outcomes))
        if remaining := [piece for piece in pieces if piece not in outcomes]:
            table = Table.from_host(self.device, data.X, data.categorical)
            for finished in Computation(plan, table, advance).outcomes(remaining):
                outcomes |= finished
                if folder:
                    folder.save_pieces(key, finished)
        class_names = list(self.record["datasets"][place]["classes"])
        return detail_tables(plan, data, class_names, {p: outcomes[p] for p in pieces})


def _plan(settings: Settings, data: Dataset) -> Plan:
    classes, codes = encode_labels(data.y)
    names = [str(name) for name in classes]
    return Plan(
        settings, data.name, data.X.shape[1], codes, names, data.groups, data.batch, data.relevant
    )
