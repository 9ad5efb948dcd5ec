"""Runs a study, or a shard of one: dataset by dataset, from any work that was saved."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import count

from gpufs.backend import get_device
from gpufs.errors import InputError, one_line, warn
from gpufs.names import decoded
from gpufs.runs.budget import block_bytes
from gpufs.runs.conclusion import conclude
from gpufs.runs.folder import Folder
from gpufs.runs.record import Record
from gpufs.runs.storage import Stored
from gpufs.runs.tables import Tables
from gpufs.signature.fitted_model import SignatureModel
from gpufs.signature.listing import SignatureTables
from gpufs.signature.model_file import FILE_NAME, to_json
from gpufs.signature.search.fitting import Fit, fit_signature, signature_cost
from gpufs.signature.search.planning import SignaturePlan
from gpufs.signature.validation import Cohort, validate
from gpufs.study.copies import Copies
from gpufs.study.cost import piece_cost
from gpufs.study.cross_validation import Advance, Work
from gpufs.study.description import Description
from gpufs.study.detail import Detail
from gpufs.study.material import FoldTables, Material
from gpufs.study.pieces import PieceResult, work_out
from gpufs.study.plan import Piece, Plan
from gpufs.study.settings import Settings
from gpufs.study.sources import Absence, Sources, entries_of, load_all


@dataclass(frozen=True)
class Inputs:
    """All that a study reads."""

    sources: Sources
    cohort: Cohort | None  # to validate a signature on

    @classmethod
    def load(cls, settings: Settings) -> "Inputs":
        if settings.signature and len(entries_of(settings.data)) > 1:
            raise InputError(
                "A signature is of one set. Sweep several with -m data=a,b, or compare selectors "
                "on them with +experiment=compare."
            )
        sources = load_all(settings)
        if settings.validate is None:
            return cls(sources, None)
        [material], [given] = sources.materials, sources.given
        cohort, material = Cohort.read(settings, material, given)
        return cls(replace(sources, materials=[material], given=[]), cohort)

    def descriptions(self) -> list[Description]:
        checksum = self.cohort.samples.checksum() if self.cohort else None
        return [Description.of(material, checksum) for material in self.sources.materials]


class Study:
    """Making one loads the data and checks everything; `run` does the long work."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.device = get_device(settings.device, settings.threads)
        with get_device("cpu", settings.threads).active():
            inputs = Inputs.load(settings)
        self.materials, self.cohort = inputs.sources.materials, inputs.cohort
        self.plans = [Plan.of(settings, material) for material in self.materials]
        most = block_bytes(settings.memory, self.plans, self.materials)  # before any long search
        self.device.memory = min(self.device.memory, most)
        if settings.signature:
            signature = SignaturePlan.of(self.plans[0], self.materials[0])
            self.plans, copies = [signature.plan], [signature.copies]
        else:
            copies = list(map(Copies.in_comparison, self.plans, self.materials))
            self.plans = list(map(Copies.kept_together, copies, self.plans))

        turns = count()  # the pieces, and then a signature's fit, are dealt out to the shards
        self.pieces = [
            [piece for piece in plan.pieces if next(turns) % settings.shards == settings.shard]
            for plan in self.plans
        ]
        self.fits_signature = settings.signature and next(turns) % settings.shards == settings.shard

        datasets = [
            data.under(plan, own.undeclared)
            for data, plan, own in zip(inputs.descriptions(), self.plans, copies, strict=True)
        ]
        record = Record.begin(settings, datasets, inputs.sources.left_out, self.device)
        doubtful = [*self.plans, *copies, self.cohort]
        self.record = _warned(record, [text for own in doubtful if own for text in own.warnings])

    @property
    def cost(self) -> float:
        shares = zip(self.plans, self.pieces, strict=True)
        of_pieces = sum(piece_cost(plan, piece) for plan, pieces in shares for piece in pieces)
        return of_pieces + (signature_cost(self.plans[0]) if self.fits_signature else 0)

    def run(self, folder: Folder | None, advance: Advance) -> Stored:
        """A dataset that fails is listed in the record, and the others go on.

        A shard gives only its part of the detail.
        """
        start = time.perf_counter()
        details, fit, errors = [], None, {}
        for place, (plan, material) in enumerate(zip(self.plans, self.materials, strict=True)):
            work = Work(plan, FoldTables(material, self.device), advance)
            key = f"{self.record.id}-{self.record.code}-{place}"
            try:
                details.append(_detail(work, self.pieces[place], folder, f"{key}-pieces"))
            except OSError:
                raise
            except Exception as error:
                errors[plan.name] = error
                continue
            if self.fits_signature:
                fit = _fit(work, folder, f"{key}-signature")
        if not details:
            raise next(iter(errors.values()))
        failed = [Absence(name, one_line(error)) for name, error in errors.items()]
        for absence in failed:
            warn(f"{absence.name} failed, and is not in the results. {absence.reason}")
        stored = Stored(Tables().plus(Detail.stack(details)), replace(self.record, failed=failed))
        if fit:
            stored = self._with_signature(stored, self.plans[0], self.materials[0], fit)
        if self.settings.shards == 1:
            stored = conclude(stored)
        seconds = round(time.perf_counter() - start, 2)
        return replace(stored, record=replace(stored.record, finished=not failed, seconds=seconds))

    def _with_signature(self, stored: Stored, plan: Plan, material: Material, fit: Fit) -> Stored:
        name, classifier = next(iter(self.settings.models.items()))
        model = SignatureModel.fit(material, fit.choice, name, classifier)
        validation, warnings = validate(model, self.cohort) if self.cohort else (None, [])
        try:
            model_json = to_json(model)
        except InputError as error:
            model_json, warnings = None, [*warnings, f"There is no {FILE_NAME}. {error}"]
        tables = stored.tables.plus(SignatureTables.of(plan, material, fit))
        tables = replace(tables, validation=validation)
        return Stored(tables, _warned(stored.record, warnings), model_json, model)


def _detail(work: Work, pieces: list[Piece], folder: Folder | None, key: str) -> Detail:
    blocks = folder.saved(key, list[PieceResult]) if folder else []
    results = {result.piece: result for block in blocks for result in block}
    work.advance(sum(piece_cost(work.plan, piece) for piece in pieces if piece in results))
    remaining = [piece for piece in pieces if piece not in results]
    for block in work_out(work, remaining) if remaining else ():
        results |= {result.piece: result for result in block}
        if folder:
            folder.save(key, f"{block[0].piece.permutation}-{block[0].piece.repeat}", block)
    return Detail.of(work.plan, work.tables.material, [results[piece] for piece in pieces])


def _fit(work: Work, folder: Folder | None, key: str) -> Fit:
    if folder and (saved := folder.saved(key, Fit)):
        work.advance(signature_cost(work.plan))
        return saved[0]
    with work.device.active():
        fit = fit_signature(work)
    if folder:
        folder.save(key, "whole", fit)
    return fit


def _warned(record: Record, messages: Iterable[str]) -> Record:
    """Give these warnings, and return the record with them."""
    messages = list(map(decoded, messages))
    for message in messages:
        warn(message)
    return replace(record, warnings=record.warnings + messages)
