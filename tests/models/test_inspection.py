"""Looking inside a classifier."""

import hajipata_rs as hp
import numpy as np
import pytest
import reference
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from support import STREAMING, blobs, close


@pytest.mark.parametrize("kind", STREAMING)
def test_boundary_gaussian_and_separability(kind):
    X, y = blobs(gap=1)
    model, expected = kind().fit(X[:450], y[:450]), reference.Model(kind.__name__, X[:450], y[:450])
    (first, _, second), (a, _, b) = expected.covariances, expected.means
    boundary, scores = model.boundary(0, 2), expected.discriminants(X)
    close(boundary.S, np.linalg.inv(first) - np.linalg.inv(second))
    close(boundary.c, np.linalg.solve(second, b) - np.linalg.solve(first, a))
    close(
        np.einsum("ni,ij,nj->n", X, boundary.S, X) + 2 * X @ boundary.c + boundary.F,
        scores[:, 0] - scores[:, 2],
    )
    close(boundary(X), scores[:, 0] - scores[:, 2])

    close(model.gaussian(2).covariance, second)
    close(model.gaussian(2).mahalanobis(X), expected.mahalanobis(X)[:, 2])

    average, table = (first + second) / 2, model.separability()
    volumes = np.linalg.det(average) / np.sqrt(np.linalg.det(first) * np.linalg.det(second))
    close(table[0, 2], 2 * (1 - np.exp(-(a - b) @ np.linalg.solve(average, a - b) / 8 - np.log(volumes) / 2)))
    assert (table == table.T).all()
    assert not table.diagonal().any()
    with pytest.raises(ValueError, match="7"):
        model.boundary(0, 7)


@pytest.mark.parametrize(("d", "k"), [(4, 2), (6, 4), (3, 9), (40, 30)])
def test_linear_coefficients_and_fisher_axes(d, k):
    X, y = blobs(60, d, k, gap=1)
    X, y = X[17:], y[17:]
    model, peer = hp.LDA().fit(X, y), LinearDiscriminantAnalysis().fit(X, y)
    close(model.coef_, peer.coef_)
    close(model.intercept_, peer.intercept_)
    close(model.explained_variance_ratio_, peer.explained_variance_ratio_)
    close(np.abs(model.transform(X)), np.abs(peer.transform(X)))
    close(model.transform(X), (X - model.priors_ @ model.means_) @ model.scalings_)
    close(model.scalings_.T @ model.covariance_ @ model.scalings_, np.eye(min(d, k - 1)))
    close(hp.LDA(n_components=1).fit_transform(X, y), model.transform(X)[:, :1])
    with pytest.raises(ValueError, match="n_components"):
        hp.LDA(n_components=k).fit(X, y)


def test_fisher_axes_of_collinear_means_and_an_ignored_column():
    model = hp.LDA.from_parameters(np.outer(range(3), [1, 1, 0, 2]), np.diag([1.0, 2, 0, 3]))
    close(model.explained_variance_ratio_, [1, 0])
    close(model.scalings_.T @ model.covariance_ @ model.scalings_, np.eye(2))


def test_summary_says_what_was_done():
    X, y = blobs(5, 12)
    text = hp.QDA().fit(np.c_[X, np.ones(15)], np.array(["oak", "elm", "fir"])[y]).summary()
    for part in ("oak", "0.3333", "Ignored features: 12", "pooling 0.75", "shrinkage"):
        assert part in text
