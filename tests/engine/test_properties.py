"""The chapter's identities, and what no result may depend on, over seeded random problems."""

import hajipata_rs as hp
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from support import STREAMING, blobs, close, same

seeds = st.integers(0, 2**32 - 1)
problems = st.builds(
    blobs, st.integers(30, 90), st.integers(1, 12), st.integers(2, 5), st.floats(0.5, 3), seeds
)
#: From one row in a class, which must be regularised, to plenty.
any_problems = st.builds(
    blobs, st.integers(1, 40), st.integers(1, 20), st.integers(2, 4), st.floats(0.5, 3), seeds
)
kinds = st.sampled_from(STREAMING)


@given(problems)
def test_decorrelation_is_a_rotation_to_the_eigenvalues(problem):
    rotation = hp.Decorrelator().fit(X := problem[0])
    close(rotation.components_ @ rotation.components_.T, np.eye(X.shape[1]), 1e-12)
    close(hp.covariance(rotation.transform(X)), np.diag(rotation.explained_variance_))


@given(problems, st.sampled_from(["pca", "zca", "cholesky"]))
def test_whitened_covariance_is_the_identity(problem, method):
    close(hp.covariance(hp.Whitener(method).fit_transform(X := problem[0])), np.eye(X.shape[1]))


@given(problems, kinds)
def test_the_boundary_is_the_difference_of_discriminants(problem, kind):
    model = kind().fit(X := problem[0], problem[1])
    boundary, scores = model.boundary(1, 0), model.discriminants(X)
    close(((X @ boundary.S + 2 * boundary.c) * X).sum(1) + boundary.F, scores[:, 1] - scores[:, 0])
    assert boundary.S.any() == (kind in (hp.QDA, hp.NaiveBayes))


@given(problems)
def test_a_spherical_covariance_gives_the_nearest_mean(problem):
    model = hp.NearestMean().fit(X := problem[0], problem[1])
    nearest = np.linalg.norm(X[:, None] - model.means_, axis=2).argmin(1)
    same(model.predict(X), nearest)
    same(hp.LDA.from_parameters(model.means_, 2.5 * np.eye(X.shape[1])).predict(X), nearest)


@given(problems, st.integers(0, 6), seeds)
def test_no_other_parameters_are_more_likely(problem, degree, seed):
    X, rng = problem[0], np.random.default_rng(seed)
    gaussian, d = hp.Gaussian.fit(X), X.shape[1]
    mix = np.eye(d) + 0.01 * rng.standard_normal((d, d))
    other = hp.Gaussian(gaussian.mean + 0.01 * rng.standard_normal(d), mix @ gaussian.covariance @ mix.T)
    assert other.log_likelihood(X) < gaussian.log_likelihood(X)
    x, t = X[:, 0], rng.standard_normal(len(X))
    model = hp.PolynomialRegression(degree).fit(x, t)
    close(model.sigma_, model.rms_error(x, t))
    other = hp.PolynomialRegression.from_parameters(
        model.coef_ + 1e-3 * rng.standard_normal(degree + 1), model.sigma_ * rng.uniform(0.9, 1.1)
    )
    assert other.log_likelihood(x, t) < model.log_likelihood_


def agree(model, other, X, other_X=None):
    close(model.predict_proba(X), other.predict_proba(X if other_X is None else other_X), 1e-7)


@given(any_problems, st.sampled_from(STREAMING[:3]), seeds)
def test_units_and_offsets(problem, kind, seed):
    (X, y), rng = problem, np.random.default_rng(seed)
    moved = (X + rng.uniform(-100, 100, X.shape[1])) * 10.0 ** rng.uniform(-50, 50, X.shape[1])
    agree(kind().fit(X, y), kind().fit(moved, y), X, moved)


@given(any_problems, kinds, seeds)
def test_row_order(problem, kind, seed):
    (X, y), order = problem, np.random.default_rng(seed).permutation(len(problem[1]))
    agree(kind().fit(X, y), kind().fit(X[order], y[order]), X)


@given(any_problems, kinds, seeds)
def test_weights_against_copies(problem, kind, seed):
    (X, y), weights = problem, np.random.default_rng(seed).integers(0, 4, len(problem[1]))
    weights[[np.argmax(y == 0), np.argmax(y == 1)]] += 1
    agree(kind().fit(X, y, weights), kind().fit(X.repeat(weights, axis=0), y.repeat(weights)), X)


@given(any_problems, kinds, st.lists(st.integers(0, 160), max_size=6))
def test_batches_against_one_fit(problem, kind, cuts):
    (X, y), model = problem, kind()
    for rows in np.split(np.arange(len(y)), sorted(cuts)):
        model.partial_fit(X[rows], y[rows])
    agree(model, kind().fit(X, y), X)


@st.composite
def awkward_problems(draw):
    """Classes of unequal size and weight, with a flag that is flat in one, and perhaps a copied column."""
    sizes, d = draw(st.lists(st.integers(1, 90), min_size=2, max_size=4)), draw(st.integers(1, 20))
    rng = np.random.default_rng(draw(seeds))
    y = rng.permutation(np.arange(len(sizes)).repeat(sizes))
    X = rng.standard_normal((len(y), d)) + rng.standard_normal((len(sizes), d))[y]
    extras = [(y > 0) * rng.integers(2, size=len(y)), X[:, 0], np.ones(len(y))]
    X = np.column_stack([X, *(column for column in extras if draw(st.booleans()))])
    return X, y, rng.lognormal(0, draw(st.sampled_from([0, 1, 3])), len(y))


@given(awkward_problems(), st.sampled_from(STREAMING[:3]), seeds)
def test_the_defaults_depend_on_no_unit_offset_or_batch(problem, kind, seed):
    (X, y, weights), rng = problem, np.random.default_rng(seed)
    moved = (X + rng.uniform(-100, 100, X.shape[1])) * 10.0 ** rng.uniform(-50, 50, X.shape[1])
    streamed = kind()
    for rows in np.array_split(rng.permutation(len(y)), rng.integers(1, 6)):
        streamed.partial_fit(moved[rows], y[rows], sample_weight=weights[rows])
    agree(kind().fit(X, y, weights), streamed, X, moved)
