"""On real tables, no default loses badly to the simplest thing that a user would do instead.

Each table is made small, unbalanced, rounded, gappy or wild in turn. Models are judged by their mean over
tables and seeds.
"""

import functools

import hajipata_rs as hp
import numpy as np
import pytest
from gaps_reference import with_gaps
from sklearn import datasets
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import NearestCentroid
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

pytestmark = pytest.mark.filterwarnings("ignore:::sklearn")
TABLES = [
    load(return_X_y=True) for load in (datasets.load_iris, datasets.load_wine, datasets.load_breast_cancer)
]


def plain_qda():
    """scikit-learn refuses a singular class, so its users add a little shrinkage."""
    return make_pipeline(
        StandardScaler(), QuadraticDiscriminantAnalysis(solver="eigen", shrinkage=1e-3, tol=0)
    )


INSTEAD = {
    hp.QDA: plain_qda,
    hp.LDA: LinearDiscriminantAnalysis,
    hp.NaiveBayes: GaussianNB,
    hp.NearestMean: NearestCentroid,
    hp.RDA: plain_qda,
    hp.MDA: plain_qda,
}


def few_rows(rows_for_a_feature, X, y, fresh, rng):
    kept = np.concatenate([np.flatnonzero(y == label)[: rows_for_a_feature * X.shape[1]] for label in set(y)])
    return X[kept], y[kept], fresh


def unbalanced(X, y, fresh, rng):
    kept = (y > 0) | (np.cumsum(y == 0) % 6 == 0)
    return X[kept], y[kept], fresh


def rounded(X, y, fresh, rng):
    return np.rint(X / X.std(0)), y, np.rint(fresh / X.std(0))


def gaps(share, X, y, fresh, rng):
    return with_gaps(X, share, rng), y, fresh


def wild_cell(X, y, fresh, rng):
    X, column = X.copy(), rng.integers(X.shape[1])
    X[0, column] += 100 * X[:, column].std()
    return X, y, fresh


CHANGES = {
    **{f"{count} rows for a feature": functools.partial(few_rows, count) for count in (1, 2, 4)},
    **{f"{share:.0%} gaps": functools.partial(gaps, share) for share in (0.02, 0.3)},
    "unbalanced": unbalanced,
    "rounded": rounded,
    "one wild cell": wild_cell,
}


def cases(change):
    """Training rows, the same with means in their gaps, their labels, and fresh rows with theirs."""
    for X, y in TABLES:
        for seed in range(3):
            rng = np.random.default_rng(seed)
            fresh, training = np.split(rng.permutation(len(y)), [len(y) // 3])
            rows, labels, fresh_rows = CHANGES[change](X[training], y[training], X[fresh], rng)
            yield rows, np.where(np.isnan(rows), np.nanmean(rows, axis=0), rows), labels, fresh_rows, y[fresh]


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("kind", INSTEAD)
def test_classifiers(kind, change):
    gains = [
        kind(missing="use").fit(X, y).score(*fresh) - INSTEAD[kind]().fit(filled, y).score(*fresh)
        for X, filled, y, *fresh in cases(change)
    ]
    assert np.mean(gains) > -0.02


@pytest.mark.parametrize("change", CHANGES)
def test_calibrated_probabilities_beat_the_shares_of_the_classes(change):
    ratios = []
    for X, _, y, fresh, truth in cases(change):
        model = hp.QDA(missing="use").fit(X, y).calibrate(X, y)
        logs = model.predict_log_proba(fresh)[np.arange(len(truth)), truth]
        ratios.append(logs.mean() / np.log(model.priors_[truth]).mean())
    assert np.median(ratios) < 0.6


@pytest.mark.parametrize("change", CHANGES)
def test_clusters(change):
    gains = []
    for X, filled, y, fresh, truth in cases(change):
        ours = hp.GaussianMixture(y.max() + 1, missing="use").fit(X)
        theirs = GaussianMixture(y.max() + 1, random_state=0).fit(filled)
        gains.append(
            np.subtract(*(adjusted_rand_score(truth, each.predict(fresh)) for each in (ours, theirs)))
        )
    assert np.mean(gains) > -0.1


@pytest.mark.parametrize("change", [name for name in CHANGES if "gaps" in name])
def test_a_gaussian_fills_gaps_better_than_means_do(change):
    for X, _, _, fresh, _ in cases(change):
        holed, spreads = with_gaps(fresh, 0.2), fresh.std(0)
        filled = (
            hp.Gaussian.fit(X, missing="use").impute(holed),
            np.where(np.isnan(holed), np.nanmean(X, 0), holed),
        )
        ours, means = (np.linalg.norm((each - fresh) / spreads) for each in filled)
        assert ours < means
