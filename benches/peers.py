"""What a careful user does today: NumPy in cache-sized blocks, SciPy and scikit-learn."""

import numba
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
        numbers = self._in_blocks(lambda rows: self.scores(rows).argmax(axis=1), X)
        return numbers if self.classes.dtype.kind == "i" else self.classes[numbers]

    def predict_proba(self, X):
        return self._in_blocks(lambda rows: softmax(self.scores(rows)), X)

    def _temporaries(self):
        return max(self.weights.shape)

    def _in_blocks(self, step, X):
        return in_blocks(step, X, self._temporaries())

    def _keep(self, dtype, weights, *vectors):
        """Float32 rows are scored in float32, which is faster and less exact than we are."""
        dtype = np.float32 if dtype == np.float32 else float
        self.weights, self.vectors = (
            np.ascontiguousarray(weights, dtype),
            [vector.astype(dtype) for vector in vectors],
        )
        return self


class NumpyQDA(NumpyModel):
    """Whitens for all classes in one matrix product, which suits narrow rows."""

    def __init__(self, dtype=None):
        """`dtype` is that of the scoring, if not that of the training rows."""
        self.dtype = dtype

    def fit(self, X, y):
        factors = [np.linalg.cholesky(rows.T @ rows / len(rows)) for rows in self._centred_classes(X, y)]
        inverses = (
            np.array([linalg.lapack.dtrtri(factor, lower=1)[0] for factor in factors])
            if X.shape[1] > 500
            else np.linalg.inv(factors)
        )
        peaks = self.log_priors + np.log(inverses.diagonal(axis1=1, axis2=2)).sum(axis=1)
        shifts = (inverses @ self.means[..., None]).ravel()
        return self._keep(self.dtype or X.dtype, np.concatenate(inverses).T, shifts, peaks)

    def squared_distances(self, rows):
        whitened = rows.astype(self.weights.dtype, copy=False) @ self.weights
        whitened -= self.vectors[0]
        whitened = whitened.reshape(len(rows), len(self.classes), -1)
        return np.einsum("rcf,rcf->rc", whitened, whitened)

    def scores(self, rows):
        return self.vectors[1] - self.squared_distances(rows) / 2

    def discriminants(self, X):
        return self._in_blocks(lambda rows: self.squared_distances(rows) - 2 * self.vectors[1], X)

    def mahalanobis(self, X):
        return self._in_blocks(lambda rows: np.sqrt(self.squared_distances(rows)), X)

    def score_samples(self, X):
        def step(rows):
            scores = self.scores(rows)
            top = scores.max(axis=1)
            scores -= top[:, None]
            return top + np.log(np.exp(scores, out=scores).sum(axis=1))

        return self._in_blocks(step, X) - X.shape[1] / 2 * np.log(2 * np.pi)


class TriangularQDA(NumpyQDA):
    """Whitens for one class at a time with BLAS's triangular product, which leaves out the zeros.

    That is half the arithmetic, and suits wide rows.
    """

    def fit(self, X, y):
        super().fit(X, y)
        # BLAS would copy a matrix that is not in Fortran order.
        self._triangles = [np.asfortranarray(part.T) for part in np.hsplit(self.weights, len(self.classes))]
        self._centres = self.means.astype(self.weights.dtype)
        self._multiply = linalg.get_blas_funcs("trmm", [self.weights])
        return self

    def _temporaries(self):
        return max(2 * len(self.weights), len(self.classes))

    def squared_distances(self, rows):
        rows = np.ascontiguousarray(rows, self.weights.dtype)
        centred = np.empty_like(rows)
        squares = np.empty((len(self.classes), len(rows)), rows.dtype)
        for triangle, centre, result in zip(self._triangles, self._centres, squares, strict=True):
            np.subtract(rows, centre, out=centred)
            whitened = self._multiply(1.0, triangle, centred.T, lower=True, overwrite_b=True).T
            np.einsum("rf,rf->r", whitened, whitened, out=result)
        return squares.T


class NumpyLDA(NumpyModel):
    def fit(self, X, y):
        pooled = sum(rows.T @ rows for rows in self._centred_classes(X, y)) / len(X)
        weights = np.linalg.solve(pooled, self.means.T)
        return self._keep(X.dtype, weights, self.log_priors - (self.means.T * weights).sum(axis=0) / 2)

    def scores(self, rows):
        scores = rows @ self.weights
        scores += self.vectors[0]
        return scores


#: Rows that the Numba kernel scores together.
BLOCK = 256


@numba.njit(parallel=True, fastmath=True)
def likeliest(X, inverses, shifts, peaks):
    """The inner loops run across a block of rows, so that they compile to vector instructions."""
    labels, width = np.zeros(len(X), np.int64), X.shape[1]
    for block in numba.prange((len(X) + BLOCK - 1) // BLOCK):
        start = block * BLOCK
        height = min(BLOCK, len(X) - start)
        columns = np.zeros((width, BLOCK), np.float32)
        for row in range(height):
            for feature in range(width):
                columns[feature, row] = X[start + row, feature]
        best = np.empty(BLOCK, np.float32)
        whitened, squares = np.empty_like(best), np.empty_like(best)
        for label in range(len(peaks)):
            squares[:] = -2 * peaks[label]
            for output in range(width):
                whitened[:] = -shifts[label, output]
                for feature in range(output + 1):
                    weight = inverses[label, output, feature]
                    for row in range(BLOCK):
                        whitened[row] += weight * columns[feature, row]
                for row in range(BLOCK):
                    squares[row] += whitened[row] * whitened[row]
            for row in range(height):
                if label == 0 or squares[row] < best[row]:
                    best[row], labels[start + row] = squares[row], label
    return labels


class NumbaQDA(NumpyQDA):
    """NumPy fits it, and a compiled loop scores it in float32."""

    def predict(self, X):
        shape = len(self.classes), X.shape[1]
        inverses = np.ascontiguousarray(self.weights.T).reshape(*shape, -1)
        return likeliest(X, inverses, self.vectors[0].reshape(shape), self.vectors[1])


CLASSIFIERS = {
    "QDA": {"numpy": NumpyQDA, "sklearn": lambda: QuadraticDiscriminantAnalysis(tol=0)},
    "LDA": {"numpy": NumpyLDA, "sklearn": lambda: LinearDiscriminantAnalysis(solver="lsqr")},
}


def classifiers(kind, method, width):
    """What makes each peer of one method of QDA or LDA."""
    makers = dict(CLASSIFIERS[kind])
    if kind == "QDA" and method == "predict":
        # For labels the peers may use float32 as we do, although they then misplace near ties.
        makers["numpy float32"] = lambda: NumpyQDA(np.float32)
        makers["triangular float32"] = lambda: TriangularQDA(np.float32)
        # A plain loop beats BLAS only on narrow rows.
        if width <= 64:
            makers["numba"] = lambda: NumbaQDA(np.float32)
    elif kind == "QDA" and method != "fit":
        makers["triangular"] = TriangularQDA
    return makers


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
