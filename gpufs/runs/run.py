"""Runs a study, or a shard of one: dataset by dataset, from any pieces that were saved."""

import time
from collections.abc import Callable, Iterable, Iterator
from itertools import count

from gpufs.backend import get_device
from gpufs.core.table import Table
from gpufs.data import Dataset, encode_labels
from gpufs.errors import one_line, warn
from gpufs.phrases import counted, listing
from gpufs.runs.budget import block_bytes
from gpufs.runs.folder import Folder
from gpufs.runs.record import Record, new_record
from gpufs.signature.fitting import fit_signature, signature_cost
from gpufs.study.cost import piece_cost
from gpufs.study.cross_validation import Computation, Outcome
from gpufs.study.detail import Tables, detail_tables, stack_detail
from gpufs.study.plan import SIGNATURE_PIECE, Piece, Plan
from gpufs.study.settings import Settings
from gpufs.study.sources import load_all
from gpufs.study.summary import conclude

Advance = Callable[[float], object]


class Study:
    """Making one loads the data and checks everything; `run` does the long work."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.device = get_device(settings.device, settings.threads)
        self.datasets, _, self.cohort = sources = load_all(settings)
        self.record = new_record(settings, sources, self.device)
        self.plans = list(map(self._plan, self.datasets, self.record["datasets"]))
        most = block_bytes(settings.memory, self.plans, self.datasets)
        self.device.memory = min(self.device.memory, most)
        turns = count()  # pieces are dealt out to the shards in turn
        self.pieces = [
            [piece for piece in plan.pieces if next(turns) % settings.shards == settings.shard]
            for plan in self.plans
        ]
        self._warn(message for plan in self.plans for message in plan.warnings)

    def _plan(self, data: Dataset, described: Record) -> Plan:
        """Adds to the dataset's description in the record."""
        labels, groups, numbers = encode_labels(data.y)[1], data.groups, None
        copies: list[list[str]] = []
        if self.settings.signature:
            from gpufs.signature.replicates import find_copies

            numbers, groups, copies = find_copies(data, labels)
        plan = Plan(
            self.settings, data.name, data.X.shape[1], labels, list(described["classes"]), groups,
            data.batch, data.relevant, numbers,
        )  # fmt: skip
        if copies:
            plan.warnings.append(
                f"{counted(len(copies), 'set')} of near-duplicate samples will each be kept "
                f"together: {listing((' + '.join(names) for names in copies), 5)}. If they are "
                "replicates, name their column with groups=."
            )
        described |= {"n_folds": plan.n_folds, "n_units": plan.units.n_units}
        described["near_duplicates"] = copies
        return plan

    def _warn(self, messages: Iterable[str]) -> None:
        for message in messages:
            self.record["warnings"].append(message)
            warn(message)

    @property
    def cost(self) -> float:
        shares = zip(self.plans, self.pieces, strict=True)
        return sum(_cost(plan, piece) for plan, pieces in shares for piece in pieces)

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
        advance(sum(_cost(plan, piece) for piece in pieces if piece in outcomes))
        if remaining := [piece for piece in pieces if piece not in outcomes]:
            table = Table.from_host(self.device, data.X, data.categorical)
            for finished in _outcomes(Computation(plan, table, advance), remaining):
                outcomes |= finished
                if folder:
                    folder.save_pieces(key, finished)
        class_names = list(self.record["datasets"][place]["classes"])
        ordinary = {piece: outcomes[piece] for piece in pieces if piece != SIGNATURE_PIECE}
        tables = detail_tables(plan, data, class_names, ordinary)
        if SIGNATURE_PIECE in pieces:
            tables |= self._signature_tables(class_names, outcomes[SIGNATURE_PIECE])
        return tables

    def _signature_tables(self, class_names: list[str], found: Outcome) -> Tables:
        from gpufs.signature.listing import signature_tables
        from gpufs.signature.validation import validate

        about = (self.plans[0], self.datasets[0], class_names)
        if self.cohort is None:
            return signature_tables(*about, found)
        validation, warnings = validate(self.device, *about, found["features"], self.cohort)
        self._warn(warnings)
        return signature_tables(*about, found) | validation


def _outcomes(work: Computation, pieces: list[Piece]) -> Iterator[dict[Piece, Outcome]]:
    if ordinary := [piece for piece in pieces if piece != SIGNATURE_PIECE]:
        yield from work.outcomes(ordinary)
    if SIGNATURE_PIECE in pieces:
        with work.table.device.active():
            found = fit_signature(work)
        yield {SIGNATURE_PIECE: found}


def _cost(plan: Plan, piece: Piece) -> float:
    return signature_cost(plan) if piece == SIGNATURE_PIECE else piece_cost(plan, piece)
