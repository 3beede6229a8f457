"""Rows that are skipped for a missing value are counted, and no class vanishes without a word."""

import pickle

import dask.array as da
import hajipata_rs as hp
import numpy as np
import pandas as pd
import pytest
from support import CLASSIFIERS, blobs

NAMES = np.array(["oak", "elm", "fir"])
CAUSE = r"class 'elm' has no rows.*all 200 were left out.*column 2 in 200, column 0 in 7\)"


def without_elms(classes=3):
    X, y = blobs(k=classes)
    X[y == 1, 2] = np.nan
    X[np.flatnonzero(y == 1)[:7], 0] = np.nan
    X[np.flatnonzero(y == 0)[:5], 3] = np.nan
    return X, NAMES[y]


@pytest.mark.parametrize("kind", CLASSIFIERS)
@pytest.mark.parametrize("classes", [2, 3])
def test_a_class_whose_every_row_has_a_gap_is_named(kind, classes):
    with pytest.raises(ValueError, match=CAUSE):
        kind().fit(*without_elms(classes), missing="skip")


def test_every_kind_of_gap_is_counted():
    X, y = without_elms()
    filled = np.nan_to_num(X, nan=-9)
    for rows, options in [
        (filled.astype(">i2", order="F"), {"nodata": -9}),
        (np.ma.array(X, mask=np.isnan(X)), {"missing": "skip"}),
        (np.ma.array(filled, mask=np.isnan(X)), {"missing": "skip"}),
        (da.from_array(X, (70, 4)), {"missing": "skip"}),
    ]:
        with pytest.raises(ValueError, match=CAUSE):
            hp.LDA().fit(rows, y, **options)
    with pytest.raises(ValueError, match=r"column 'c' in 200, column 'a' in 7"):
        hp.LDA().fit(pd.DataFrame(X, columns=list("abcd")), y, missing="skip")


def test_a_stream_waits_for_the_rows_of_such_a_class(tmp_path):
    X, y = without_elms()
    model = hp.QDA().partial_fit(X[y == "elm"][:50], ["elm"] * 50, missing="skip")
    model = pickle.loads(pickle.dumps(model))
    rest = np.setdiff1d(np.arange(600), np.flatnonzero(y == "elm")[:50])
    for rows in np.array_split(rest, 9):
        model.partial_fit(X[rows], y[rows], missing="skip")
    model.save(tmp_path / "model")
    model = hp.load(tmp_path / "model")
    with pytest.raises(hp.NotFittedError, match=CAUSE):
        model.predict(np.zeros((1, 4)))
    with pytest.raises(ValueError, match=CAUSE):
        hp.LDA().fit_moments(model.moments_)
    model.partial_fit(np.eye(4), ["elm"] * 4)
    assert (
        "left out for a missing value: 205 (column 2 in 200, column 0 in 7, column 3 in 5)" in model.summary()
    )


def test_unlabelled_rows_and_rows_of_weight_zero_are_not_lost():
    X, y = without_elms()
    for options in [{"unlabeled": "elm"}, {"sample_weight": y != "elm"}]:
        model = hp.QDA().fit(X, y, missing="skip", **options)
        assert "left out for a missing value: 5 (column 3 in 5)" in model.summary()


def test_rows_without_labels_name_the_feature():
    for fit in (hp.Gaussian.fit, hp.Whitener().fit):
        with pytest.raises(ValueError, match=r"X has no rows to fit: all 2 .*column 1 in 2"):
            fit([[1, np.nan], [2, np.nan]], missing="skip")
