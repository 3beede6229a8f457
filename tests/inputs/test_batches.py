"""`Batches` give what the joined rows give."""

import hajipata_rs as hp
import numpy as np
import pandas as pd
import pytest
from support import blobs, close

X, Y = blobs(100, 3)
GAPS = np.where(np.random.default_rng(0).random(X.shape) < 0.1, np.nan, X)
WEIGHTS = np.arange(300) % 3


def cut(values):
    return hp.Batches([values[:7], values[7:7], values[7:200], values[200:]])


def test_a_classifier_with_weights_and_gaps():
    model = hp.QDA(missing="use").fit(cut(GAPS), cut(Y), cut(WEIGHTS))
    expected = hp.QDA(missing="use").fit(GAPS, Y, WEIGHTS)
    close(model.covariances_, expected.covariances_, 1e-6)
    close(model.score(cut(GAPS), cut(Y)), expected.score(GAPS, Y))


def test_a_mixture_of_tables_keeps_their_names():
    model = hp.GaussianMixture(3).fit(cut(pd.DataFrame(X, columns=list("abc"))))
    close(model.means_, hp.GaussianMixture(3).fit(X).means_)
    assert model.features_.names == ("a", "b", "c")


def test_statistics_and_images():
    close(hp.covariance(cut(X)), hp.covariance(X))
    tiles = hp.Batches(np.split(X.T.reshape(3, 15, 20), 3, axis=1))
    close(hp.Gaussian.fit(tiles, axis=0).covariance, hp.covariance(X))


def test_an_error_names_its_batch():
    with pytest.raises(hp.DataError, match="infinity at row 3 of batch 2, column 0") as caught:
        hp.mean(cut(np.where(np.arange(300)[:, None] == 10, np.inf, X)))
    assert caught.value.row == 3


@pytest.mark.parametrize(
    ("call", "kind", "cause"),
    [
        (lambda: hp.Batches(iter([X])), TypeError, "only once"),
        (lambda: hp.QDA().fit(cut(X), Y), TypeError, "y must be too"),
        (lambda: hp.QDA().fit(hp.Batches([X, X]), hp.Batches([Y])), ValueError, "numbers of batches"),
        (lambda: hp.mean(hp.Batches([])), ValueError, "no batches"),
        (lambda: hp.QDA().out_of_fold(cut(X), cut(Y)), TypeError, "batch by batch"),
        (lambda: hp.QDA().fit(X, Y).predict(cut(X)), TypeError, "batch by batch"),
    ],
)
def test_what_is_refused(call, kind, cause):
    with pytest.raises(kind, match=cause):
        call()
