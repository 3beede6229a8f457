"""Scores and fits of rows with gaps, in plain NumPy and one row at a time."""

import numpy as np


def with_gaps(X, share, seed=0):
    return np.where(np.random.default_rng(seed).random(np.shape(X)) < share, np.nan, X)


def marginal_terms(X, mean, covariance):
    """Each row's squared distance and ln|Σ|, over the features that it has."""
    squares, volumes = np.zeros(len(X)), np.zeros(len(X))
    patterns, numbers = np.unique(~np.isnan(X) & (np.diag(covariance) > 0), axis=0, return_inverse=True)
    for number, present in enumerate(patterns):
        rows = numbers.ravel() == number
        if present.any():
            factor = np.linalg.cholesky(covariance[np.ix_(present, present)])
            squares[rows] = (np.linalg.solve(factor, (X[rows] - mean)[:, present].T) ** 2).sum(0)
            volumes[rows] = 2 * np.log(np.diag(factor)).sum()
    return squares, volumes


def component_terms(X, weights, means, covariances):
    """The squared distances and the discriminants, each (n, components)."""
    terms = [marginal_terms(X, *component) for component in zip(means, covariances, strict=True)]
    squares, volumes = np.transpose(terms, (1, 2, 0))
    return squares, squares + volumes - 2 * np.log(weights)


def conditional(row, mean, covariance):
    """The row with its conditional means, and its conditional covariance, which is 0 where it has a value."""
    absent = np.isnan(row)
    slopes = np.linalg.solve(covariance[np.ix_(~absent, ~absent)], covariance[np.ix_(~absent, absent)]).T
    filled, left = row.copy(), np.zeros_like(covariance)
    filled[absent] = mean[absent] + slopes @ (row - mean)[~absent]
    left[np.ix_(absent, absent)] = (
        covariance[np.ix_(absent, absent)] - slopes @ covariance[np.ix_(~absent, absent)]
    )
    return filled, left


def expected_moments(X, weights, mean, covariance):
    """One round of EM for one Gaussian."""
    filled, left = map(np.array, zip(*(conditional(row, mean, covariance) for row in X), strict=True))
    shares = weights / weights.sum()
    mean = shares @ filled
    return mean, (filled - mean).T * shares @ (filled - mean) + np.tensordot(shares, left, 1)


def fit_classes(X, y, constrain, weights=None, rounds=60):
    """EM for a Gaussian in each class. `constrain(covariances, shares)` ties the covariances together."""
    weights = np.ones(len(X)) if weights is None else weights
    classes = [(X[y == label], weights[y == label]) for label in np.unique(y)]
    shares = np.array([own.sum() for _, own in classes]) / weights.sum()
    means = [np.nanmean(rows, 0) for rows, _ in classes]
    covariances = [np.diag(np.nanvar(rows, 0)) for rows, _ in classes]
    for _ in range(rounds):
        found = [expected_moments(*own, *old) for own, *old in zip(classes, means, covariances, strict=True)]
        means, covariances = map(np.array, zip(*found, strict=True))
        covariances = constrain(covariances, shares)
    return means, covariances
