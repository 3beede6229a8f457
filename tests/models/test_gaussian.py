import hajipata_rs as hp
import numpy as np
import pytest
from scipy import stats
from support import blobs, close


@pytest.mark.parametrize("d", [2, 5, 33, 300, 620])
def test_against_scipy(d, simd):
    X = blobs(d + 40, d)[0]
    gaussian, expected = hp.Gaussian.fit(X), stats.multivariate_normal(X.mean(0), np.cov(X.T, ddof=0))
    close(gaussian.mean, expected.mean)
    close(gaussian.covariance, expected.cov)
    close(gaussian.logpdf(X), expected.logpdf(X))
    np.testing.assert_allclose(gaussian.pdf(X), expected.pdf(X), rtol=1e-9)
    close(gaussian.mahalanobis(X) ** 2, 2 * (expected.logpdf(expected.mean) - expected.logpdf(X)))
    close(gaussian.log_likelihood(X), expected.logpdf(X).sum())
    close(gaussian.logpdf(X[3]), expected.logpdf(X[3]))
    close(hp.Gaussian.fit(X, sample_weight=np.full(len(X), 2), ddof=2).covariance, np.cov(X.T))


def test_one_dimension():
    x = np.linspace(-3, 9, 7)
    gaussian = hp.Gaussian(2, 9)
    for points in (x, x[:, None], list(x)):
        close(gaussian.pdf(points), stats.norm(2, 3).pdf(x))
    close(gaussian.logpdf(1), stats.norm(2, 3).logpdf(1))
    close(hp.Gaussian.fit(x).covariance, [[x.var()]])


def test_marginals_maps_and_sums():
    first, second = hp.Gaussian.fit(blobs()[0]), hp.Gaussian.fit(blobs(seed=1)[0])
    A, b = np.arange(8.0).reshape(2, 4) ** 2, np.array([1.0, -1])
    cases = [
        (first.marginal([2, 0]), first.mean[[2, 0]], first.covariance[np.ix_([2, 0], [2, 0])]),
        (first.affine(A, b), A @ first.mean + b, A @ first.covariance @ A.T),
        (first + second, first.mean + second.mean, first.covariance + second.covariance),
    ]
    for gaussian, mean, covariance in cases:
        close(gaussian.mean, mean)
        close(gaussian.covariance, covariance)


def test_samples_are_the_coloured_noise_of_their_seed():
    gaussian = hp.Gaussian.fit(blobs()[0])
    noise = np.random.default_rng(5).standard_normal((1001, 4))
    close(gaussian.sample(1001, rng=5), noise @ np.linalg.cholesky(gaussian.covariance).T + gaussian.mean)
    assert gaussian.sample(0).shape == (0, 4)


def test_it_cannot_be_changed():
    mean = np.zeros(2)
    gaussian = hp.Gaussian(mean, np.eye(2))
    mean += 1
    assert not gaussian.mean.any()
    with pytest.raises(AttributeError):
        gaussian.mean = mean
    with pytest.raises(ValueError, match="read-only"):
        gaussian.covariance[0, 0] = 2


def test_extreme_and_zero_variances():
    close(hp.Gaussian([0, 0], np.diag([1e-12, 1e12])).logpdf([1e-6, 2e6]), -2.5 - np.log(2 * np.pi))
    ignoring = hp.Gaussian([0, 7], np.diag([4, 0]))
    close(ignoring.logpdf([[1, 99]]), stats.norm(0, 2).logpdf([1]))
    assert (ignoring.sample(9)[:, 1] == 7).all()


@pytest.mark.parametrize(
    ("covariance", "cause"),
    [
        ([[1, 0.5], [0.1, 1]], "not symmetric"),
        ([[1, 2], [2, 1]], "positive definite"),
        ([[1, 1], [1, 1]], "singular"),
        ([[0, 1], [1, 1]], "positive definite"),
        ([[-1, 0], [0, 1]], "positive definite"),
        ([[1, 0], [0, np.nan]], "NaN"),
        (np.eye(3), "3 features, but the mean has 2"),
    ],
)
def test_bad_covariances(covariance, cause):
    with pytest.raises(ValueError, match=cause):
        hp.Gaussian([0, 0], covariance)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_asymmetry_from_rounding_is_accepted(dtype):
    A = np.random.default_rng(0).standard_normal((6, 9)).astype(dtype)
    matrix = A @ np.diag(np.arange(1, 10, dtype=dtype)) @ A.T
    assert (matrix != matrix.T).any()
    close(hp.Gaussian(np.zeros(6), matrix).covariance, matrix, 1e-5)


def test_only_a_singular_fit_is_regularised():
    X = blobs(4, 10)[0]
    close(hp.Gaussian.fit(X).covariance, np.cov(X.T, ddof=0))
    covariance = np.cov(X[:5].T, ddof=0)
    assert np.linalg.eigvalsh(hp.Gaussian.fit(X[:5]).covariance).min() > 1e-3
    close(hp.Gaussian.fit(X[:5], shrinkage=0.3).covariance, covariance * (0.7 + 0.3 * np.eye(10)))
    with pytest.raises(ValueError, match="singular"):
        hp.Gaussian.fit(X[:5], shrinkage=0)
