"""Works out the pieces of a study: each one's subsets, their stability, and the models' scores."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from gpufs.core.subsets import Subsets
from gpufs.metrics import criterion_of, metrics_of, stability, within_blocks
from gpufs.metrics.metric import Credit, Metric
from gpufs.study.cost import piece_cost
from gpufs.study.cross_validation import Work, cross_validate
from gpufs.study.plan import Folds, Piece

# Work is saved after each block, so time counts as memory: a CPU's block then takes a few seconds,
# and a GPU's, which is far larger, is worked through far more quickly.
BYTES_PER_SECOND = 50e6


@dataclass(frozen=True)
class Likeness:
    """Of a cross-validation's subsets to others, as means over its folds. Each is (n_cells,)."""

    iati_all: np.ndarray  # to the subset from all rows
    iati_truth_part: np.ndarray  # to the relevant features; NaN where they are unknown
    iati_truth_all: np.ndarray  # of the subset from all rows to those
    size: np.ndarray
    zero_scored: np.ndarray


@dataclass(frozen=True)
class Chosen:
    """One entry for each member of each variant's largest subsets."""

    variant: np.ndarray
    fold: np.ndarray  # from 1; 0 is all rows
    rank: np.ndarray
    feature: np.ndarray
    score: np.ndarray


@dataclass(frozen=True)
class FoldDetail:
    """What is kept of a cross-validation on the real outcome."""

    n_test: np.ndarray  # (n_folds,)
    sizes: np.ndarray  # (n_protocols, n_cells, n_folds)
    metrics: list[np.ndarray]  # each one's `by_fold`: (n_protocols, n_models, n_cells, n_folds)
    likeness: Likeness
    chosen: Chosen


@dataclass(frozen=True)
class PieceResult:
    """Its own arrays are (n_cells,), with NaN for the cells that a permutation test omits."""

    piece: Piece
    jaccard: np.ndarray
    nogueira: np.ndarray
    detail: FoldDetail | None  # on the real outcome
    score: np.ndarray | None = None  # the null model's criterion, if the plan has such a model
    within_blocks: np.ndarray | None = None  # the same, weighted to leave out the covariates' part


def work_out(work: Work, pieces: Sequence[Piece]) -> Iterator[list[PieceResult]]:
    """Yield the results of as many pieces at once as fit in memory and in a few seconds."""
    plan = work.plan

    def run(block: slice) -> list[PieceResult]:
        results = []
        for shuffled, alike in groupby(pieces[block], lambda piece: piece.permutation > 0):
            results += (_as_test if shuffled else _on_real)(work, list(alike))
        return results

    seconds = sum(piece_cost(plan, piece) for piece in pieces) / len(pieces) / 1e9
    folds_at_once = 1 if plan.has_fold_tables else plan.n_folds  # only those that share a table
    piece_bytes = max(folds_at_once * work.resample_bytes, seconds * BYTES_PER_SECOND)
    return work.device.in_blocks(run, len(pieces), piece_bytes)


def agreement(work: Work, subsets: Sequence[Subsets]) -> tuple[np.ndarray, np.ndarray]:
    """Jaccard's and Nogueira's measures among each cross-validation's folds, by cell."""
    plan = work.plan
    overlaps = np.hstack([own.overlaps(work.device, plan.n_folds) for own in subsets])
    jaccard = stability.jaccard(overlaps, plan.n_features)
    return jaccard, stability.nogueira(overlaps, plan.n_features)


def _as_test(work: Work, pieces: Sequence[Piece]) -> list[PieceResult]:
    """On the folds and tables of the permutation test."""
    plan = work.plan
    folds = Folds.join([plan.test_folds(piece.permutation) for piece in pieces])
    models = [plan.null_model] if plan.null_model else []
    metrics: list[Metric] = [criterion_of(plan.outcome)]
    if plan.samples.blocks is not None and plan.exchanges.n_distinct > 1:
        metrics.append(within_blocks(plan.samples.blocks, plan.outcome))
    found = cross_validate(replace(work.for_test, plan=plan.for_test), folds, models, metrics)

    def in_all_cells(values: np.ndarray) -> np.ndarray:
        spread = np.full((len(pieces), len(plan.cells)), np.nan)
        spread[:, plan.is_tested] = values
        return spread

    jaccard, nogueira = map(in_all_cells, agreement(work, found.subsets))
    scores = [
        in_all_cells(metric.score(credit.in_sets(plan.n_folds)))
        for metric, credit in zip(metrics, found.credits, strict=bool(models))
    ]
    return [
        PieceResult(piece, jaccard[n], nogueira[n], None, *(own[n] for own in scores))
        for n, piece in enumerate(pieces)
    ]


def _on_real(work: Work, pieces: Sequence[Piece]) -> list[PieceResult]:
    plan, protocols = work.plan, work.plan.settings.protocols
    models, metrics = list(plan.settings.models.values()), metrics_of(plan.outcome)
    folds = Folds.join([plan.folds(piece) for piece in pieces])
    found = cross_validate(work, folds, models if "part" in protocols else [], metrics)
    credits = [
        found.credits if protocol == "part" else work.tested_optimistically(folds, models, metrics)
        for protocol in protocols
    ]
    by_fold = _by_fold(work, credits, len(pieces))
    jaccard, nogueira = agreement(work, found.subsets)
    scores = _null_models_scores(work, found.credits)
    likeness = _likeness(work, found.subsets)
    results = []
    for n, piece in enumerate(pieces):
        own = slice(n * plan.n_folds, (n + 1) * plan.n_folds)
        subsets = [variant[own] for variant in found.subsets]
        detail = FoldDetail(
            n_test=np.count_nonzero(folds.tested[own], axis=1),
            sizes=_sizes(work, subsets),
            metrics=[values[n] for values in by_fold],
            likeness=likeness[n],
            chosen=_chosen(subsets, [] if piece.repeat else work.on_all_rows),
        )
        score = None if scores is None else scores[n]
        result = PieceResult(piece, jaccard[n], nogueira[n], detail, score)
        if plan.null_model and plan.has_fold_tables and not piece.repeat:
            [tested] = _as_test(work, [piece])
            result = replace(result, score=tested.score, within_blocks=tested.within_blocks)
        results.append(result)
    return results


def _by_fold(work: Work, credits: Sequence[Sequence[Credit]], n_pieces: int) -> list[np.ndarray]:
    """Each metric's (n_pieces, n_protocols, n_models, n_cells, n_folds), from each protocol's."""
    plan = work.plan
    shape = (n_pieces, len(credits), len(plan.settings.models), len(plan.cells), plan.n_folds)
    arrays = []
    for place, metric in enumerate(metrics_of(plan.outcome)):
        if not plan.settings.models:
            arrays.append(np.empty(shape))
            continue
        by_protocol = [metric.by_fold(own[place].in_sets(plan.n_folds)) for own in credits]
        arrays.append(np.stack(by_protocol, axis=1).swapaxes(2, 3).reshape(shape))
    return arrays


def _null_models_scores(work: Work, credits: Sequence[Credit]) -> np.ndarray | None:
    """(n_pieces, n_cells): on the real outcome, what the shuffled ones are compared with."""
    plan = work.plan
    if plan.null_model is None:
        return None
    models, criterion = list(plan.settings.models.values()), criterion_of(plan.outcome)
    credit = credits[metrics_of(plan.outcome).index(criterion)]
    scores = criterion.score(credit.in_sets(plan.n_folds))
    by_model = scores.reshape(len(scores), len(models), -1)
    place = [model is plan.null_model for model in models].index(True)
    return np.where(plan.is_tested, by_model[:, place], np.nan)


def _sizes(work: Work, in_folds: Sequence[Subsets]) -> np.ndarray:
    plan = work.plan
    shape = (len(plan.settings.protocols), len(plan.cells), plan.n_folds)
    sizes = np.empty(shape, np.int32)
    for place, protocol in enumerate(plan.settings.protocols):
        subsets = in_folds if protocol == "part" else work.on_all_rows
        sizes[place] = np.hstack([own.sizes for own in subsets]).T
    return sizes


def _likeness(work: Work, in_folds: Sequence[Subsets]) -> list[Likeness]:
    """Of each cross-validation. Its folds' subsets are compared with that from all rows."""
    n_folds, relevant = work.plan.n_folds, work.tables.material.relevant
    n_pieces = len(in_folds[0]) // n_folds
    folds = np.arange(n_pieces * n_folds).reshape(n_pieces, n_folds)
    order = np.column_stack([folds, np.full(n_pieces, folds.size)]).ravel()  # all rows come last
    variants = [Subsets.join(pair)[order] for pair in zip(in_folds, work.on_all_rows, strict=True)]

    def by_piece(counts: list[np.ndarray]) -> np.ndarray:
        return np.hstack(counts).reshape(n_pieces, n_folds + 1, -1)

    overlaps = np.hstack([own.overlaps(work.device, n_folds + 1) for own in variants])
    to_whole = stability.pairwise_jaccard(overlaps)[:, :, :-1, -1]
    sizes = by_piece([own.sizes for own in variants])
    zero_scored = by_piece([own.zero_scored for own in variants])
    to_truth = np.full(sizes.shape, np.nan)
    if relevant is not None:
        hits = by_piece([own.count(relevant[own.features]) for own in variants])
        to_truth = hits / (sizes + relevant.sum() - hits)
    return [
        Likeness(
            iati_all=to_whole[n].mean(axis=1),
            iati_truth_part=to_truth[n, :-1].mean(axis=0),
            iati_truth_all=to_truth[n, -1],
            size=sizes[n, :-1].mean(axis=0),
            zero_scored=zero_scored[n, :-1].mean(axis=0),
        )
        for n in range(n_pieces)
    ]


def _chosen(in_folds: Sequence[Subsets], on_all_rows: Sequence[Subsets]) -> Chosen:
    parts = []
    for first_fold, variants in ((1, in_folds), (0, on_all_rows)):
        for variant, subsets in enumerate(variants):
            row, place = np.nonzero(subsets.inside[:, -1])
            feature, score = subsets.features[row, place], subsets.scores[row, place]
            parts.append((np.full(len(row), variant), row + first_fold, place + 1, feature, score))
    return Chosen(*(np.concatenate(column) for column in zip(*parts, strict=True)))
