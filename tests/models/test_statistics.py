import hajipata_rs as hp
import numpy as np
import pytest
from support import blobs, close, same


@pytest.mark.parametrize(
    ("n", "d"), [(2, 1), (70_001, 1), (7, 3), (129, 13), (100_003, 5), (5003, 67), (301, 1030)]
)
@pytest.mark.parametrize("order", "CF")
def test_against_numpy(n, d, order, simd):
    rng = np.random.default_rng(n)
    X, weights = np.asarray(rng.standard_normal((n, d)) + 5, order=order), rng.integers(1, 4, n)
    close(hp.mean(X), X.mean(0))
    close(hp.mean(X, sample_weight=weights), np.average(X, 0, weights))
    close(hp.covariance(X), np.atleast_2d(np.cov(X.T, ddof=0)))
    close(hp.covariance(X, 1, sample_weight=weights), np.atleast_2d(np.cov(X.T, fweights=weights)))
    close(hp.correlation(X), np.atleast_2d(np.corrcoef(X.T)))
    for matrix in (hp.covariance(X), hp.correlation(X, sample_weight=weights)):
        same(matrix, matrix.T)


def test_correlation_stays_in_range():
    x = np.random.default_rng(0).standard_normal(1000)
    matrix = hp.correlation(np.c_[x, 3.3 * x, -0.7 * x, np.full(1000, 0.1)])
    assert np.abs(matrix).max() == 1
    same(matrix[3], np.array([0.0, 0, 0, 1]))


def test_moments_add_and_leave_their_terms_alone():
    X, y = blobs()
    first, second = hp.Moments().update(X[:7]), hp.Moments().update(X[7:])
    total = sum([first, hp.Moments(), second])
    assert (first.count, total.count) == (7, 600)
    close(total.mean, X.mean(0))
    close(total.covariance(ddof=1), np.cov(X.T))
    close(total.correlation(), np.corrcoef(X.T))
    for structure in ("full", "pooled", "diagonal"):
        late = hp.ClassMoments(structure).update(X[y > 0], y[y > 0]) + hp.ClassMoments(structure).update(
            X[y < 2], y[y < 2]
        )
        close(late.classes, [0, 1, 2])
        close(late.counts, [200, 400, 200])
        close(late.means, [X[y == c].mean(0) for c in range(3)])


def test_moments_that_do_not_match_cannot_be_added():
    X, y = blobs()
    with pytest.raises(ValueError, match="4 and 2 features"):
        hp.Moments().update(X) + hp.Moments().update(X[:, :2])
    with pytest.raises(ValueError, match="full and pooled"):
        hp.ClassMoments().update(X, y) + hp.ClassMoments("pooled").update(X, y)
    with pytest.raises(ValueError, match="different types"):
        hp.ClassMoments().update(X, y).update(X, y.astype(str))
    with pytest.raises(TypeError):
        hp.Moments() + hp.ClassMoments()


def test_too_few_rows():
    with pytest.raises(ValueError, match="no rows"):
        hp.Moments().mean  # noqa: B018
    with pytest.raises(ValueError, match="no rows"):
        hp.covariance(np.empty((0, 3)))
    with pytest.raises(ValueError, match="ddof"):
        hp.covariance([[1, 2]], ddof=1)


def random_symmetric(d):
    A = np.random.default_rng(d).standard_normal((d, d))
    return A + A.T


def with_eigenvalues(values):
    Q = np.linalg.qr(random_symmetric(len(values)))[0]
    return Q * values @ Q.T


MATRICES = [
    *map(random_symmetric, [1, 2, 3, 8, 24, 25, 64, 301]),
    *(with_eigenvalues(np.repeat([3.0, 1.0, 0.0], n)) for n in (1, 2, 7, 20)),
    *(
        make(d)
        for d in (2, 9, 40)
        for make in (np.eye, lambda d: np.zeros((d, d)), lambda d: np.ones((d, d)))
    ),
    np.diag([1.0, 5, -2, 5]),
    np.array([[0.0, 1], [1, 0]]),
    np.array([[1, 1e-9], [1e-9, 1]]),
    np.array([[2, 1e-10, 0], [1e-10, 1, 1e-7], [0, 1e-7, 3]]),
]


@pytest.mark.parametrize("A", MATRICES, ids=lambda A: f"{len(A)}")
@pytest.mark.parametrize("scale", [1, 1e-200, 1e200])
def test_symmetric_eigen(A, scale):
    values, vectors = hp.symmetric_eigen(A * scale)
    values /= scale
    close(values, np.linalg.eigvalsh(A)[::-1], 1e-12)
    close(A @ vectors, vectors * values, 1e-12)
    close(vectors.T @ vectors, np.eye(len(A)), 1e-12)
    assert (vectors[np.abs(vectors).argmax(0), np.arange(len(A))] > 0).all()


@pytest.mark.parametrize(
    ("A", "cause"),
    [
        ([[1, 2], [3, 4]], "not symmetric"),
        ([[1, np.nan], [0, 1]], "NaN at row 0, column 1"),
        ([[np.inf]], "infinity"),
        ([[1, 2, 3]], "square"),
    ],
)
def test_symmetric_eigen_refuses(A, cause):
    with pytest.raises(ValueError, match=cause):
        hp.symmetric_eigen(A)
