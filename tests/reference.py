"""The textbook's formulas and the regularisation rule in plain NumPy, with no concern for speed."""

import numpy as np
from scipy.special import logsumexp


class Model:
    def __init__(
        self, kind, X, y, weights=None, ddof=0, priors=None, pooling=0.0, shrinkage=0.0, identity=False
    ):
        X, d = np.asarray(X, float), np.shape(X)[1]
        weights = np.ones(len(X)) if weights is None else weights
        self.classes, self.is_linear = np.unique(y), kind in ("LDA", "NearestMean")
        groups = [(X[y == label], weights[y == label]) for label in self.classes]
        self.counts = np.array([w.sum() for _, w in groups])
        self.means = np.array([w @ rows / w.sum() for rows, w in groups])
        scatters = np.array(
            [(rows - m).T * w @ (rows - m) for (rows, w), m in zip(groups, self.means, strict=True)]
        )
        self.pooled = scatters.sum(0) / (self.counts - ddof).sum()
        own = scatters / (self.counts - ddof)[:, None, None]
        spherical = np.eye(d) * np.trace(self.pooled) / d
        pooling = np.reshape(1.0 if kind == "LDA" else pooling, (-1, 1, 1))
        target = spherical if identity else self.pooled * np.eye(d)
        self.covariances = (1 - shrinkage) * (
            (1 - pooling) * own + pooling * self.pooled
        ) + shrinkage * target
        if kind == "NaiveBayes":
            self.covariances = own * np.eye(d)
        if kind == "NearestMean":
            self.covariances = np.broadcast_to(spherical, own.shape)
        default = np.ones(len(groups)) if kind == "NearestMean" else self.counts
        self.priors = default / default.sum() if priors is None else np.asarray(priors)

    def mahalanobis(self, X):
        factors = np.linalg.cholesky(self.covariances)
        whitened = [np.linalg.solve(L, (X - mean).T) for L, mean in zip(factors, self.means, strict=True)]
        return np.linalg.norm(whitened, axis=1).T

    def discriminants(self, X):
        return self.mahalanobis(X) ** 2 + np.linalg.slogdet(self.covariances)[1] - 2 * np.log(self.priors)

    def predict(self, X):
        return self.classes[self.discriminants(X).argmin(1)]

    def predict_log_proba(self, X):
        scores = -self.discriminants(X) / 2
        return scores - logsumexp(scores, axis=1, keepdims=True)

    def predict_proba(self, X):
        return np.exp(self.predict_log_proba(X))

    def decision_function(self, X):
        scores = -self.discriminants(X) / 2
        if self.is_linear:
            centre = self.priors @ self.means
            weights = np.linalg.solve(self.covariances[0], (self.means - centre).T)
            scores = (
                (X - centre) @ weights - np.diag((self.means - centre) @ weights) / 2 + np.log(self.priors)
            )
        return scores[:, 1] - scores[:, 0] if len(self.classes) == 2 else scores

    def score_samples(self, X):
        return logsumexp(-self.discriminants(X) / 2, axis=1) - X.shape[1] / 2 * np.log(2 * np.pi)


def automatic_amounts(X, y):
    """Pooling for each class and shrinkage, for distinct rows without constant columns."""
    model, d = Model("QDA", X, y), X.shape[1]
    n = (model.counts - 1).sum()
    spreads = np.sqrt(np.diag(model.pooled))
    trace = ((model.pooled / np.outer(spreads, spreads)) ** 2).sum()
    oracle = ((1 - 2 / d) * trace + d**2) / ((n + 1 - 2 / d) * (trace - d)) if d > 1 else 1
    return d / (d + model.counts - 1), min(1, d / n, oracle)


def fade(freedom, d, end):
    if freedom <= d or d <= 2:
        return float(freedom <= d)
    return np.clip((end - freedom / (d - 2)) / (end - 2), 0, 1)


def default_amounts(X, y):
    """QDA's pooling and shrinkage, and LDA's shrinkage, for rows in general position."""
    (pooling, shrinkage), freedom = automatic_amounts(X, y), np.bincount(y) - 1
    pooling = pooling * [fade(each, X.shape[1], 4) for each in freedom]
    return pooling, shrinkage * pooling[y].mean(), shrinkage * fade(freedom.sum(), X.shape[1], 10)


def folds_of(y, folds):
    """A class's j-th row is in fold j mod `folds`."""
    numbers = np.empty(len(y), int)
    for label in np.unique(y):
        numbers[y == label] = np.arange((y == label).sum()) % folds
    return numbers
