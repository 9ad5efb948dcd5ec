"""The selection methods, slowly and obviously, on a plain table whose repeated rows are just rows.

Every function takes `(X, y, categorical)`. Classes and levels are those that occur in it.
"""

import math
from itertools import combinations

import numpy as np
from scipy.optimize import brentq, minimize
from scipy.special import digamma, polygamma
from scipy.stats import rankdata
from slow_penalised import elastic_net_weights


def order(scores, finer):
    keys = zip(-np.float32(scores), -np.float32(finer), range(len(scores)), strict=True)
    return [position for _, _, position in sorted(keys)]


def indicators(column, is_categorical):
    """A numeric column as it is, or one 0/1 column for each level, with NaN where missing."""
    if not is_categorical:
        return [column]
    missing = np.isnan(column)
    return [np.where(missing, np.nan, column == level) for level in np.unique(column[~missing])]


def _squares(values):
    return np.sum((values - values.mean()) ** 2) if len(set(values)) > 1 else 0.0


def _sums(column, is_categorical, y):
    """Of squares, between and within the classes."""
    between = within = 0.0
    for part in indicators(column, is_categorical):
        values, labels = part[~np.isnan(part)], y[~np.isnan(part)]
        if len(set(values)) > 1:
            for members in (values[labels == c] for c in set(labels)):
                between += len(members) * (members.mean() - values.mean()) ** 2
                within += _squares(members)
    return between if between > 1e-24 * within else 0.0, within


def fisher(X, y, categorical):
    sums = [_sums(*pair, y) for pair in zip(X.T, categorical, strict=True)]
    return np.array([b / w if w else math.inf if b else 0.0 for b, w in sums])


def stable(X, y, categorical):
    strength, spread = np.zeros((2, X.shape[1]))
    for j, column in enumerate(X.T):
        if len(set(column[~np.isnan(column)])) > 1:
            ranks = column if categorical[j] else rankdata(column, nan_policy="omit")
            sums = [_sums(values, categorical[j], y) for values in (column, ranks)]
            strength[j] = np.mean([math.sqrt(b / (b + w)) for b, w in sums])
            spread[j] = 0 if categorical[j] else np.nanstd(column)
    typical = np.median(spread[spread > 0]) if spread.any() else 1
    return strength * np.where(categorical, 0.5, spread / (spread + typical))


def moderated_f(X, y, categorical):
    between, within = np.transpose([_sums(*pair, y) for pair in zip(X.T, categorical, strict=True)])
    freedom, posterior = (~np.isnan(X)).sum(axis=0) - len(set(y)), np.zeros(X.shape[1])
    for kind in (categorical, ~categorical):
        usable = kind & (within > 0) & (freedom > 0)
        variance, half = within[usable] / freedom[usable], freedom[usable] / 2
        logs = np.log(variance) - digamma(half) + np.log(half)
        excess = logs.var(ddof=1) - polygamma(1, half).mean() if usable.sum() > 1 else 0
        posterior[kind] = variance.mean() if usable.any() else 0
        if excess > 0:
            h = brentq(lambda h, excess=excess: polygamma(1, h) - excess, 1e-6, 1e9)
            prior = np.exp(logs.mean() + digamma(h) - np.log(h))
            posterior[kind] = ((2 * h * prior + within) / (2 * h + freedom.clip(0)))[kind]
    pairs = zip(between / max(len(set(y)) - 1, 1), posterior, strict=True)
    return np.array([b / v if v else math.inf if b else 0.0 for b, v in pairs])


def variance(X, y, categorical):
    parts = [indicators(*pair) for pair in zip(X.T, categorical, strict=True)]
    squares = [sum(_squares(part[~np.isnan(part)]) for part in own) for own in parts]
    return squares / np.maximum((~np.isnan(X)).sum(axis=0) - 1, 1)


def filled(column):
    """Centred, with missing cells at the mean."""
    present = column[~np.isnan(column)]
    return (
        np.nan_to_num(column - present.mean()) if len(set(present)) > 1 else np.zeros(len(column))
    )


def by_indicators(test, X, categorical):
    """`test` of each filled column, or its mean over a category's indicators by their variances."""
    scores = np.zeros(X.shape[1])
    for j, column in enumerate(X.T):
        parts = [x for x in map(filled, indicators(column, categorical[j])) if x.any()]
        if parts:
            scores[j] = np.average([test(x) for x in parts], weights=[x @ x for x in parts])
    return scores


def score_test(X, y, categorical):
    """Without covariates, the multinomial test is n times a share of the sum of squares."""
    return by_indicators(lambda x: len(x) * _sums(x, False, y)[0] / (x @ x), X, categorical)


def mrmr(X, y, categorical, pool=500):
    relevance, grams, chosen = fisher(X, y, categorical), {}, []
    left = [j for j in order(relevance, relevance)[:pool] if relevance[j] > 0]
    for j in left:
        columns = np.transpose(indicators(X[:, j], categorical[j]))
        centred = np.nan_to_num(columns - np.nanmean(columns, axis=0))
        grams[j] = centred @ centred.T / np.linalg.norm(centred @ centred.T)
    while left:
        links = [sum(abs((grams[j] * grams[i]).sum()) ** 0.5 for i in chosen) for j in left]
        mean = np.maximum(np.divide(links, max(len(chosen), 1)), len(y) ** -0.5)
        chosen.append(left.pop(np.argmax(np.float32(relevance[left] / mean))))
    scores = np.zeros(X.shape[1])
    scores[chosen] = 1 / np.arange(1, len(chosen) + 1)
    return scores


def _differences(column, is_categorical):
    """Between all pairs of rows."""
    missing = np.isnan(column)
    if is_categorical:
        n_levels = max(len(set(column[~missing])), 1)
        return np.where(missing[:, None] | missing, 1 - 1 / n_levels, column[:, None] != column)
    if missing.all():
        return np.ones((len(column), len(column)))
    low, width = np.nanmin(column), np.nanmax(column) - np.nanmin(column)
    z = (column - low) / width if width >= 1e-6 else column * 0
    alone = np.where(missing, 1.0, np.maximum(z, 1 - z))
    gaps = np.abs(z[:, None] - z)
    gaps[missing, :] = alone
    gaps[:, missing] = alone[:, None]
    return gaps


def shared_places(distance, places):
    """Each row's weight as a neighbour. Rows tied at the last place share what is left."""
    last = np.sort(distance)[places - 1]
    tied = np.abs(distance - last) <= 1e-10 * last
    nearer = (distance < last) & ~tied
    return nearer + tied * (places - nearer.sum()) / tied.sum()


def relieff(X, y, categorical, n_neighbors=10, weigh=shared_places):
    gaps = np.stack([_differences(*pair) for pair in zip(X.T, categorical, strict=True)], axis=2)
    scores = np.zeros(X.shape[1])
    for query, own in enumerate(y):
        for c in set(y):
            others = gaps[query, (y == c) & (np.arange(len(y)) != query)]
            places = min(n_neighbors, len(others))
            if places:
                weight = weigh(others.cumsum(axis=1)[:, -1], places)  # summed left to right
                prior = -1 if c == own else np.mean(y == c) / np.mean(y != own)
                scores += prior * (weight @ others) / places
    return scores / len(y)


def multisurf(X, y, categorical):
    gaps = np.stack([_differences(*pair) for pair in zip(X.T, categorical, strict=True)], axis=2)
    scores = np.zeros(X.shape[1])
    for query, own in enumerate(y if len(y) > 1 else []):
        rows, labels = np.delete(gaps[query], query, axis=0), np.delete(y, query)
        distance = rows.sum(axis=1)
        near = distance < (distance.mean() - distance.std() / 2) * (1 - 1e-10)
        for c in set(labels[near]):
            members = rows[near & (labels == c)]
            share = len(members) / np.sum(near & (labels != own)) if c != own else 0
            scores += members.mean(axis=0) * (-1 if c == own else share**2 * (len(set(y)) - 1))
    return scores / len(y)


def _entropy(counts):
    shares = counts[counts > 0] / counts.sum()
    return float(-np.sum(shares * np.log2(shares)))


def mdl_cuts(values, y):
    distinct = np.unique(values)
    if len(distinct) < 2:
        return []
    cuts, total = (distinct[:-1] + distinct[1:]) / 2, np.bincount(y)
    lower = [np.bincount(y[values < cut], minlength=len(total)) for cut in cuts]
    costs = [sum(s.sum() * _entropy(s) for s in (side, total - side)) / len(y) for side in lower]
    best = next(i for i, cost in enumerate(costs) if cost <= min(costs) + 1e-12)
    whole, one, other = (
        np.count_nonzero(sizes) * _entropy(sizes)
        for sizes in (total, lower[best], total - lower[best])
    )
    price = math.log2(len(cuts)) + math.log2(3 ** int(np.count_nonzero(total)) - 2)
    gain = _entropy(total) - costs[best]
    if gain <= 1e-12 or gain <= (price - whole + one + other) / len(y):
        return []
    below = values < cuts[best]
    return [*mdl_cuts(values[below], y[below]), cuts[best], *mdl_cuts(values[~below], y[~below])]


def discretised(X, y, categorical):
    """Each column as bin numbers, with NaN where missing."""
    columns = []
    for column, is_categorical in zip(X.T, categorical, strict=True):
        present = ~np.isnan(column)
        if not is_categorical:
            bins = np.searchsorted(mdl_cuts(column[present], y[present]), column)
            column = np.where(present, bins, np.nan)
        columns.append(column)
    return columns


def merged_table(first, second):
    """The two variables' contingency table, with missing cells shared out in proportion."""
    a, b = (x[:, None] == np.unique(x[~np.isnan(x)]) for x in (first, second))
    if not a.any() or not b.any():
        return np.ones((1, 1))
    table = a.T.astype(float) @ b
    no_first, no_second = np.isnan(first), np.isnan(second)
    merged = table + np.outer(a.sum(0) / a.sum(), b[no_first].sum(0))
    merged += np.outer(a[no_second].sum(0), b.sum(0) / b.sum())
    neither = np.sum(no_first & no_second)
    if table.any():
        return merged + table / table.sum() * neither
    merged = np.pad(merged, (0, 1))
    merged[-1, -1] = neither
    return merged


def _gain(table):
    gain = _entropy(table.sum(0)) + _entropy(table.sum(1)) - _entropy(table)
    return gain if gain > 1e-13 else 0.0


def _gain_ratio(table):
    return _gain(table) and _gain(table) / _entropy(table.sum(1))


def _chi_square(table):
    expected = np.outer(table.sum(1), table.sum(0)) / table.sum()
    return _gain(table) and np.sum((table - expected) ** 2 / expected)


def _uncertainty(table):
    return _gain(table) and 2 * _gain(table) / (_entropy(table.sum(0)) + _entropy(table.sum(1)))


def _against_class(statistic):
    def scores(X, y, categorical):
        return np.array([statistic(merged_table(x, y)) for x in discretised(X, y, categorical)])

    return scores


info_gain = _against_class(_gain)
gain_ratio = _against_class(_gain_ratio)
chi_square = _against_class(_chi_square)
uncertainty = _against_class(_uncertainty)


def fcbf(X, y, categorical):
    """The chosen features, ascending."""
    columns, relevance = discretised(X, y, categorical), uncertainty(X, y, categorical)
    ranked = order(relevance, fisher(X, y, categorical))
    chosen = ranked[:1]
    for j in ranked[1:]:
        shared = max(_uncertainty(merged_table(columns[i], columns[j])) for i in chosen)
        if relevance[j] > 0 and shared <= relevance[j] - 1e-8:
            chosen.append(j)
    return sorted(chosen)


def cfs(X, y, categorical):
    """The chosen features, ascending."""
    columns, exact = discretised(X, y, categorical), uncertainty(X, y, categorical)
    relevance, known = exact.astype(np.float32).astype(float), {}
    ranked = order(exact, fisher(X, y, categorical))
    relevant = [j for j in ranked if exact[j] >= 1e-6]

    def correlation(i, j):
        if (i, j) not in known:
            value = _uncertainty(merged_table(columns[i], columns[j]))
            known[i, j] = known[j, i] = float(np.float32(value)) if value >= 1e-6 else 1.0
        return known[i, j]

    def merit(subset):
        redundancy = sum(correlation(*pair) for pair in combinations(subset, 2))
        return sum(relevance[subset]) / math.sqrt(len(subset) + 2 * redundancy)

    queue, chosen, best, stale = [(0.0, [])], [], 0.0, 0
    while queue and stale < 5:
        (_, parent), stale = queue.pop(0), stale + 1
        for child in ([*parent, j] for j in relevant[:50] if j not in parent):
            value = merit(child)
            if value - best > 1e-5:
                chosen, best, stale = list(child), value, 0
            queue = sorted([*queue, (value, child)], key=lambda entry: -entry[0])[:5]
    for j in relevant:
        if j not in chosen:
            shared = max((correlation(i, j) for i in chosen), default=0.0)
            if shared <= relevance[j] and shared < 1 - 1e-6:
                chosen.append(j)
    return sorted(chosen or ranked[:1])


def standardised(X, categorical):
    """The L1-SVM's design matrix, and the feature that each of its columns comes from."""
    columns, owners = [], []
    for j, is_categorical in enumerate(categorical):
        for part in indicators(X[:, j], is_categorical):
            present = part[~np.isnan(part)]
            if len(set(present)) > 1:
                columns.append(np.nan_to_num((part - present.mean()) / present.std()))
                owners.append(j)
    return np.reshape(columns, (len(owners), len(X))).T, np.array(owners, int)


def one_against_rest(y):
    """Each problem's labels, as -1 and 1. Two classes make one problem."""
    classes = np.unique(y)
    return [np.where(y == c, 1.0, -1.0) for c in classes[len(classes) <= 2 :]]


def l1_objective(Z, signs, weights, intercept, C):
    slack = np.maximum(1 - signs * (Z @ weights + intercept), 0)
    return np.abs(weights).sum() + C * slack @ slack


def l1svm_solution(X, y, categorical, C=0.1):
    """Scores and the summed objective, from a general optimiser on the weights' two signs."""
    Z, owners = standardised(X, categorical)
    both = np.column_stack([Z, -Z, np.ones(len(Z))])
    penalty = np.append(np.ones(2 * len(owners)), 0)
    bounds = [(0, None)] * (2 * len(owners)) + [(None, None)]

    def objective(w, signs):
        slack = np.maximum(1 - signs * (both @ w), 0)
        return penalty @ w + C * slack @ slack, penalty - 2 * C * both.T @ (signs * slack)

    scores, total = np.zeros(X.shape[1]), 0.0
    options = {"ftol": 0, "gtol": 1e-10, "maxiter": 20000, "maxfun": 50000}
    for signs in one_against_rest(y):
        fit = minimize(objective, 0 * penalty, (signs,), jac=True, bounds=bounds, options=options)
        np.add.at(scores, owners, np.abs(np.subtract(*fit.x[:-1].reshape(2, -1))))
        total += fit.fun
    return scores, total


def l1svm(X, y, categorical, C=0.1):
    return l1svm_solution(X, y, categorical, C)[0]


def elastic_net(X, y, categorical, l1_ratio=0.5):
    Z, owners = standardised(X, categorical)
    scores, shares = np.zeros(X.shape[1]), np.geomspace(1, 0.05, 16)
    if len(set(y)) > 1 and len(owners):
        path = elastic_net_weights(Z, y, shares[1:], l1_ratio)
        for low, high, weights in zip(shares[1:], shares, path, strict=False):
            sizes = np.abs(weights).max(axis=1)
            np.maximum.at(scores, owners, (sizes > 0) * (low + (high - low) * sizes / (1 + sizes)))
    return scores


SCORES = {
    "fisher": fisher,
    "relieff": relieff,
    "info_gain": info_gain,
    "gain_ratio": gain_ratio,
    "chi_square": chi_square,
    "l1svm": l1svm,
    "cfs": uncertainty,
    "fcbf": uncertainty,
    "stable": stable,
    "moderated_f": moderated_f,
    "score_test": score_test,
    "variance": variance,
    "mrmr": mrmr,
    "multisurf": multisurf,
    "elastic_net": elastic_net,
}
SOLVED_TO = {"l1svm": 2e-5, "elastic_net": 1e-8}  # how far these scores may be from exact
SUBSETS = {"cfs": cfs, "fcbf": fcbf}
