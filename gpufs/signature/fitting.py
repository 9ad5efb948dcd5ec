"""The signature's own piece of a study: its list, nested cross-validation, and half-samples."""

import numpy as np

from gpufs.core.resamples import Purpose, Resamples, stream
from gpufs.core.subsets import Subsets
from gpufs.models.model import predict_with_evidence, rows_of
from gpufs.signature.candidates import try_candidates
from gpufs.signature.feature_tests import significance
from gpufs.study.cost import fit_cost
from gpufs.study.cross_validation import Computation, Outcome
from gpufs.study.plan import Piece, Plan

N_SPLITS = 50  # into halves, on the real labels and again on shuffled ones
N_BASELINES = 20  # nested cross-validations on labels shuffled within batches


def signature_cost(plan: Plan) -> float:
    n_inner = plan.settings.repeats * plan.n_folds
    n_outer = n_inner + (plan.batches is not None) * N_BASELINES * plan.n_folds
    return (n_outer * (n_inner + 1) + n_inner + 4 * N_SPLITS) * (1 + plan.n_bags) * fit_cost(plan)


def fit_signature(work: Computation) -> Outcome:
    plan = work.plan
    [candidates] = try_candidates(work, np.ones((1, len(plan.labels)), bool), [()])
    cell = candidates.choose()
    chosen = _at_cell(plan, work.on_all_rows, cell)
    features = chosen.features[0, chosen.inside[0, 0]]
    scores = chosen.scores[0, chosen.inside[0, 0]]
    outcome = {"cell": np.array(cell), "features": features, "scores": scores}
    outcome |= _nested(work, plan.settings.repeats) | {"baseline": np.array(_baseline(work))}
    return outcome | _halves(work, cell, features) | significance(plan, work.table, features)


def nested_accuracy(plan: Plan, nested: Outcome) -> float:
    """The balanced one."""
    truth = plan.labels[nested["tested_row"]]
    return float(np.mean(np.bincount(truth, nested["predicted"] == truth) / np.bincount(truth)))


def _baseline(work: Computation) -> float:
    """What the nested accuracy is without signal. Batches can lift that far above chance."""
    if work.plan.batches is None:
        return 1 / work.plan.n_classes
    accuracies = []
    for plan in map(work.plan.shuffled, range(1, N_BASELINES + 1)):
        nested = _nested(Computation(plan, work.table, work.advance), 1)
        accuracies.append(nested_accuracy(plan, nested))
    return float(np.mean(accuracies))


def _at_cell(plan: Plan, subsets: list[Subsets], cell: int) -> Subsets:
    v, s = plan.locate(cell)
    return Subsets(subsets[v].features, subsets[v].inside[:, s : s + 1], subsets[v].scores)


def _nested(work: Computation, repeats: int) -> Outcome:
    """Each outer fold chooses its own selector and size, from its training rows alone."""
    plan, n_folds = work.plan, work.plan.n_folds
    folds = Resamples.join([plan.folds(Piece(0, repeat)) for repeat in range(repeats)])
    keys = [divmod(f, n_folds) for f in range(len(folds))]

    def choose(block: slice) -> list[int]:
        return [own.choose() for own in try_candidates(work, folds.counts[block] > 0, keys[block])]

    outer_bytes = plan.settings.repeats * n_folds * work.resample_bytes
    cells = np.concatenate(list(work.table.device.in_blocks(choose, len(folds), outer_bytes)))
    subsets = work.select(
        folds, lambda f: plan.bags(plan.units, folds.counts[f], Purpose.FOLD_BAGS, 0, *keys[f])
    )
    chosen = Subsets.join(
        [_at_cell(plan, subsets, cell)[f : f + 1] for f, cell in enumerate(cells)]
    )
    test_rows, real = rows_of(folds.counts == 0)
    predicted, evidence = predict_with_evidence(
        work.table, folds, test_rows, chosen, plan.first_model
    )
    return {
        "outer_cell": cells,
        "outer_size": chosen.sizes[:, 0],
        "tested_fold": np.nonzero(real)[0],
        "tested_row": test_rows[real],
        "predicted": predicted[:, 0][real],
        "evidence": evidence[:, 0][real],
    }


def _halves(work: Computation, cell: int, features: np.ndarray) -> Outcome:
    """Pairs of halves share no sample, so their overlap is not inflated as the folds' is."""
    plan, seed = work.plan, work.plan.settings.seed
    pieces = [Piece(0, n) for n in range(N_SPLITS)] + [Piece(n + 1, 0) for n in range(N_SPLITS)]
    units = [plan.units_of(piece) for piece in pieces]
    halves = Resamples.join(
        [
            plan.resamples(own.folds(2, stream(seed, Purpose.HALVES, *p)), own.labels)
            for own, p in zip(units, pieces, strict=True)
        ]
    )

    def draw(h: int) -> np.ndarray:
        return plan.bags(units[h // 2], halves.counts[h], Purpose.HALF_BAGS, *pieces[h // 2], h % 2)

    v, s = plan.locate(cell)
    [found] = work.select(halves, draw, variants=[plan.variants[v]])
    lists = [set(found.features[h, found.inside[h, s]].tolist()) for h in range(len(found))]
    pairs = zip(lists[::2], lists[1::2], strict=True)
    overlaps = np.reshape([len(a & b) / len(a | b) for a, b in pairs], (2, N_SPLITS))
    frequency = [np.mean([j in own for own in lists[: 2 * N_SPLITS]]) for j in features.tolist()]
    return {"overlaps": overlaps, "frequency": np.array(frequency)}
