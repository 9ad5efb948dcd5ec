"""Chooses a selector and a size by cross-validation within some of the samples."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gpufs.core.outcome import Numbers, Outcome, Survival
from gpufs.metrics import criterion_of
from gpufs.metrics.metric import Credit
from gpufs.study.cross_validation import Work, cross_validate
from gpufs.study.pieces import agreement
from gpufs.study.plan import Cell, Folds

TIE = 1e-12


class Leaning(NamedTuple):
    """Toward a size. Another must do better by so many standard errors."""

    size: int
    per_doubling: float
    per_halving: float


# A number tells more of each sample than a censored time does, and so supports a longer list.
LEANINGS: dict[type[Outcome], Leaning] = {
    Numbers: Leaning(50, 0.5, 0.5),
    Survival: Leaning(20, 0.5, 0.25),
}


class Candidates(NamedTuple):
    """Each is (n_cells,), over the cells of the plan."""

    score: np.ndarray  # minus infinity for a bag tried alone, which is no candidate
    error: np.ndarray  # its standard error, counting groups
    size: np.ndarray
    steadiness: np.ndarray  # the Jaccard index between folds

    def choose(self) -> int:
        """The shortest list within a standard error of the best; the steadiest among equals."""
        best = np.argmax(self.score)
        near = np.flatnonzero(self.score >= self.score[best] - self.error[best] - TIE)
        order = np.lexsort((-self.score[near], -self.steadiness[near], self.size[near]))
        return int(near[order[0]])

    def choose_near(self, leaning: Leaning) -> int:
        """The best, after a handicap that grows with the distance from the usual size.

        A concordance or an R² is so noisy that a list of one is often within an error of the best.
        """
        doublings = np.log2(self.size / leaning.size)
        handicap = np.where(doublings > 0, leaning.per_doubling, -leaning.per_halving) * doublings
        merit = self.score - handicap * self.error[np.argmax(self.score)]
        return int(np.lexsort((self.size, -self.steadiness, -merit.round(12)))[0])


def choose_cells(work: Work, searches: Sequence[Folds]) -> list[Cell]:
    """One for each search, which is the folds of all the repeats of a cross-validation."""
    plan, criterion = work.plan, criterion_of(work.plan.outcome)
    assert plan.null_model is not None
    found = cross_validate(work, Folds.join(searches), [plan.null_model], [criterion])
    by_search = (len(searches), -1, len(plan.cells))
    credits = found.credits[0].in_sets(len(searches[0]))
    sizes = np.hstack([own.sizes for own in found.subsets]).reshape(by_search)
    jaccard = agreement(work, found.subsets)[0].reshape(by_search)
    is_candidate = [not plan.variants[cell.variant].bag for cell in plan.cells]
    cells, leaning = [], LEANINGS.get(type(plan.outcome))
    for n, search in enumerate(searches):
        credit = Credit(credits.earned[n], credits.possible[n])
        n_units = plan.units.per_stratum(search.tested.sum(axis=0) > 0)
        candidates = Candidates(
            score=np.where(is_candidate, criterion.score(credit).round(12), -np.inf),
            error=criterion.standard_error(credit, n_units),
            size=sizes[n].mean(axis=0),
            steadiness=jaccard[n].mean(axis=0),
        )
        place = candidates.choose_near(leaning) if leaning else candidates.choose()
        cells.append(plan.cells[place])
    return cells
