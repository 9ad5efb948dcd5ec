"""What a report shows of risk groups: Kaplan-Meier curves, the log-rank test and hazard ratios.

`time` and `event` are (n_samples,), and `group` numbers each sample's group from 0.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

NORMAL_QUANTILE = 1.959963984540054  # of a 95% interval
MOST_STEPS = 100
TOLERANCE = 1e-11  # of a step in the logarithms of the hazard ratios


@dataclass(frozen=True)
class RiskSets:
    """The samples at each distinct time. One that is censored then is still at risk."""

    times: np.ndarray  # ascending
    places: np.ndarray  # (n_samples,): each sample's, in `times`
    at_risk: np.ndarray
    events: np.ndarray
    censored: np.ndarray

    @classmethod
    def of(cls, time: np.ndarray, event: np.ndarray, among: np.ndarray | None = None) -> "RiskSets":
        """Only the samples marked `among` are counted, at the times of all."""
        times, places = np.unique(time, return_inverse=True)
        among = np.ones(len(time), bool) if among is None else among
        leaving = np.bincount(places[among], minlength=len(times))
        events = np.bincount(places[among & (event != 0)], minlength=len(times))
        return cls(times, places, np.cumsum(leaving[::-1])[::-1], events, leaving - events)

    def uncensored_before(self) -> np.ndarray:
        """Kaplan and Meier's chance of not having been censored before each time."""
        staying = 1 - self.censored[:-1] / (self.at_risk - self.events)[:-1]
        return np.cumprod(np.append(1.0, staying))


@dataclass(frozen=True)
class Curve:
    """Survival from each of `sets.times` until the next. Before the first, it is 1."""

    sets: RiskSets
    survival: np.ndarray
    low: np.ndarray  # the 95% interval, by Greenwood's variance of its logarithm; NaN at 0
    high: np.ndarray

    def at_risk(self, times: np.ndarray) -> np.ndarray:
        """How many samples are still followed at each of these times."""
        return np.append(self.sets.at_risk, 0)[np.searchsorted(self.sets.times, times)]

    @property
    def median(self) -> float:
        """When survival falls below a half, or the middle of its stay there. NaN if never."""
        times = self.sets.times
        reached, passed = times[self.survival <= 0.5 + 1e-9], times[self.survival < 0.5 - 1e-9]
        if not len(reached):
            return np.nan
        return float(reached[0] + (passed[0] if len(passed) else reached[0])) / 2


def kaplan_meier(time: np.ndarray, event: np.ndarray) -> Curve:
    sets = RiskSets.of(time, event)
    survival = np.cumprod(1 - sets.events / sets.at_risk)
    outliving = np.where(survival > 0, sets.at_risk - sets.events, np.nan)
    factor = np.exp(NORMAL_QUANTILE * np.sqrt(np.cumsum(sets.events / sets.at_risk / outliving)))
    return Curve(sets, survival, survival / factor, np.minimum(survival * factor, 1))


class LogRank(NamedTuple):
    chi_square: float
    freedom: int
    p_value: float


def log_rank(time: np.ndarray, event: np.ndarray, group: np.ndarray) -> LogRank:
    """Its p holds for groups that were made without these samples' outcomes."""
    from scipy.special import chdtrc

    at_risk, events = _by_group(time, event, group)
    n_at_risk, n_events = at_risk.sum(axis=1), events.sum(axis=1)
    shares = at_risk / n_at_risk[:, None]
    excess = events.sum(axis=0) - n_events @ shares
    weights = n_events * (n_at_risk - n_events) / np.maximum(n_at_risk - 1, 1)
    variances, directions = np.linalg.eigh(_covariance(shares, weights))
    varies = variances > 1e-12 * max(weights.sum(), 1)
    chi_square = float(np.sum((excess @ directions[:, varies]) ** 2 / variances[varies]))
    freedom = int(varies.sum())
    return LogRank(chi_square, freedom, float(chdtrc(freedom, chi_square)) if freedom else 1.0)


class HazardRatios(NamedTuple):
    """Of each group against group 0, with Wald's 95% interval. Each is (n_groups,)."""

    ratio: np.ndarray
    low: np.ndarray
    high: np.ndarray


def hazard_ratios(time: np.ndarray, event: np.ndarray, group: np.ndarray) -> HazardRatios:
    """By Cox's model, with Efron's rule for tied times.

    A ratio has no finite estimate if, say, one of the two groups has no event while the other is
    at risk. It is then 0 or infinite, or NaN if the data say nothing, and its interval is NaN.
    """
    at_risk, events = _by_group(time, event, group)
    precedes = (events.T @ at_risk > 0) | np.eye(at_risk.shape[1], dtype=bool)
    for _ in precedes:  # and so on, through other groups
        precedes = precedes @ precedes
    ratio = np.select([precedes[:, 0], precedes[0]], [np.inf, 0.0], np.nan)
    finite = precedes[:, 0] & precedes[0]
    logs, errors = _efron_fit(at_risk[:, finite], events[:, finite])
    ratio[finite] = np.exp(logs)
    factor = np.full(len(ratio), np.nan)
    factor[finite] = np.exp(NORMAL_QUANTILE * errors)
    return HazardRatios(ratio, ratio / factor, ratio * factor)


def _by_group(
    time: np.ndarray, event: np.ndarray, group: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The samples at risk and the events. Each is (n_times, n_groups)."""
    sets = [RiskSets.of(time, event, group == number) for number in range(group.max() + 1)]
    at_risk = np.column_stack([own.at_risk for own in sets])
    return at_risk, np.column_stack([own.events for own in sets])


def _covariance(shares: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weighted sum of those of one draw of a group by each row's shares."""
    return np.diag(weights @ shares) - (shares.T * weights) @ shares


def _efron_fit(at_risk: np.ndarray, events: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The logarithms of the ratios, and their standard errors, by Newton's method."""
    n_tied = events.sum(axis=1)
    when = np.repeat(np.arange(len(n_tied)), n_tied)  # of each event
    gone = (np.arange(len(when)) - np.searchsorted(when, when)) / n_tied[when]
    exposed = at_risk[when] - gone[:, None] * events[when]
    logs, inverse = np.zeros(events.shape[1]), np.zeros((0, 0))
    for _ in range(MOST_STEPS):
        shares = exposed * np.exp(logs)
        shares /= shares.sum(axis=1, keepdims=True)
        inverse = np.linalg.inv(_covariance(shares, np.ones(len(when)))[1:, 1:])
        step = inverse @ (events.sum(axis=0) - shares.sum(axis=0))[1:]
        longest = np.abs(step).max(initial=0)
        logs[1:] += step / max(longest, 1)  # a longer step may overshoot
        if longest < TOLERANCE:
            break
    return logs, np.append(0.0, np.sqrt(np.diag(inverse)))
