"""What a careful user does today: NumPy in cache-sized blocks, SciPy and scikit-learn."""

import numpy as np
from scipy import linalg, stats
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis


def in_blocks(step, X, temporaries):
    """`step` on blocks whose `temporaries` values a row stay in cache."""
    size = max(512, 250_000 // temporaries)
    if len(X) <= size:
        return step(X)
    example = step(X[:1])
    result = np.empty((len(X), *example.shape[1:]), example.dtype)
    for start in range(0, len(X), size):
        result[start : start + size] = step(X[start : start + size])
    return result


def softmax(scores):
    scores -= scores.max(axis=1, keepdims=True)
    np.exp(scores, out=scores)
    scores /= scores.sum(axis=1, keepdims=True)
    return scores


class NumpyModel:
    def _centred_classes(self, X, y):
        """Sets the classes and means, and yields each class's centred rows."""
        if y.dtype.kind == "i":
            self.classes, numbers = np.arange(y.max() + 1), y
        else:
            self.classes, numbers = np.unique(y, return_inverse=True)
        self.log_priors, self.means = (
            np.log(np.bincount(numbers) / len(y)),
            np.empty((len(self.classes), X.shape[1])),
        )
        for number, mean in enumerate(self.means):
            chosen = np.flatnonzero(numbers == number)
            rows = (X.take(chosen, axis=0) if X.flags.c_contiguous else X[chosen]).astype(float, copy=False)
            mean[:] = np.full(len(rows), 1 / len(rows)) @ rows
            rows -= mean
            yield rows

    def predict(self, X):
        numbers = in_blocks(lambda rows: self.scores(rows).argmax(axis=1), X, max(self.weights.shape))
        return numbers if self.classes.dtype.kind == "i" else self.classes[numbers]

    def predict_proba(self, X):
        return in_blocks(lambda rows: softmax(self.scores(rows)), X, max(self.weights.shape))

    def _keep(self, dtype, weights, *vectors):
        """Float32 rows are scored in float32, which is faster and less exact than we are."""
        dtype = np.float32 if dtype == np.float32 else float
        self.weights, self.vectors = (
            np.ascontiguousarray(weights, dtype),
            [vector.astype(dtype) for vector in vectors],
        )
        return self


class NumpyQDA(NumpyModel):
    def fit(self, X, y):
        factors = [np.linalg.cholesky(rows.T @ rows / len(rows)) for rows in self._centred_classes(X, y)]
        inverses = (
            np.array([linalg.lapack.dtrtri(factor, lower=1)[0] for factor in factors])
            if X.shape[1] > 500
            else np.linalg.inv(factors)
        )
        peaks = self.log_priors + np.log(inverses.diagonal(axis1=1, axis2=2)).sum(axis=1)
        return self._keep(
            X.dtype, np.concatenate(inverses).T, (inverses @ self.means[..., None]).ravel(), peaks
        )

    def scores(self, rows):
        whitened = rows @ self.weights
        whitened -= self.vectors[0]
        whitened = whitened.reshape(len(rows), len(self.classes), -1)
        return self.vectors[1] - np.einsum("rcf,rcf->rc", whitened, whitened) / 2


class NumpyLDA(NumpyModel):
    def fit(self, X, y):
        pooled = sum(rows.T @ rows for rows in self._centred_classes(X, y)) / len(X)
        weights = np.linalg.solve(pooled, self.means.T)
        return self._keep(X.dtype, weights, self.log_priors - (self.means.T * weights).sum(axis=0) / 2)

    def scores(self, rows):
        scores = rows @ self.weights
        scores += self.vectors[0]
        return scores


CLASSIFIERS = {
    "QDA": {"numpy": NumpyQDA, "sklearn": lambda: QuadraticDiscriminantAnalysis(tol=0)},
    "LDA": {"numpy": NumpyLDA, "sklearn": lambda: LinearDiscriminantAnalysis(solver="lsqr")},
}


def densities(X, sample):
    """Calls that give ln N(x) for `X`, under the Gaussian of `sample`."""
    # SciPy's own rank test refuses columns of very different scale.
    factor = np.linalg.cholesky(np.atleast_2d(np.cov(sample, rowvar=False)))
    inverse = np.linalg.inv(factor)
    frozen = stats.multivariate_normal(
        sample.mean(axis=0, dtype=float), stats.Covariance.from_precision(inverse.T @ inverse)
    )
    dtype = np.float32 if X.dtype == np.float32 else float
    weights, mean = inverse.T.astype(dtype, "C"), frozen.mean.astype(dtype)
    peak = float(frozen.logpdf(mean))

    def step(rows):
        whitened = (rows - mean) @ weights
        return peak - np.einsum("rf,rf->r", whitened, whitened) / 2

    return {"numpy": lambda: in_blocks(step, X, X.shape[1]), "scipy": lambda: frozen.logpdf(X)}
