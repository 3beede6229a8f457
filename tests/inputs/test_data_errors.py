"""A `DataError` carries the row, the column and the label that its message names."""

import pickle

import dask.array as da
import dask.dataframe as dd
import hajipata_rs as hp
import numpy as np
import pandas as pd
import pytest
from support import blobs

X, Y = blobs(40, 3)
NAMES = np.array(["oak", "elm", "fir"])[Y]
FRAME = pd.DataFrame(X, columns=list("abc"))
MODEL = hp.QDA().fit(FRAME, NAMES)
HOLED = FRAME.copy()
HOLED.loc[77, "c"] = np.nan
ROWS = HOLED.to_numpy()
IS_ROW_77 = np.arange(120) == 77

CASES = {
    "array": (lambda: MODEL.predict(ROWS), (77, 2, None), "NaN at row 77, column 2"),
    "frame": (lambda: MODEL.predict(HOLED[["c", "a", "b"]]), (77, 0, None), "row 77, column 0 ('c')"),
    "image": (lambda: MODEL.predict(ROWS.reshape(12, 10, 3)), (77, 2, None), "pixel (7, 7), column 2"),
    "dask": (lambda: hp.mean(da.from_array(ROWS, 50)), (77, 2, None), "row 77, column 2"),
    "dask frame": (lambda: hp.mean(dd.from_pandas(HOLED, 2)), (None, 2, None), "row 17 of block 1"),
    "weight": (lambda: hp.QDA().fit(X, Y, np.where(IS_ROW_77, -1, 1)), (77, None, None), "at row 77"),
    "spread": (lambda: hp.QDA().fit(X * [1, 1e-150, 1], Y), (None, 1, None), "spread of column 1"),
    "missing label": (lambda: hp.QDA().fit(X, np.where(IS_ROW_77, np.nan, Y)), (77, None, None), "row 77"),
    "unknown label": (lambda: hp.QDA().partial_fit(X, NAMES, ["oak", "elm"]), (None, None, "fir"), "'fir'"),
    "singular class": (
        lambda: hp.QDA(pooling=0, shrinkage=0).fit(X, np.where(IS_ROW_77, "ash", NAMES)),
        (None, None, "ash"),
        "class 'ash'",
    ),
    "vanished class": (
        lambda: hp.QDA().fit(ROWS, np.where(IS_ROW_77, "ash", NAMES), missing="skip"),
        (None, 2, "ash"),
        "(column 2 in 1)",
    ),
    "list": (lambda: hp.mean(pd.Series([[1, 2], [3, 4], [5]])), (2, None, None), "at row 2"),
    "list in a frame": (
        lambda: hp.mean(pd.DataFrame({"a": 0, "e": [[1, 2], [3, 4], [5]]})),
        (2, 1, None),
        "column 'e' of X has a list of 1 numbers at row 2",
    ),
    "absent column": (
        lambda: MODEL.predict(FRAME[["a", "c"]]),
        (None, None, None),
        "lacks the column(s) 'b'",
    ),
    "polynomial": (
        lambda: hp.PolynomialRegression().fit(X[:, 0], Y).predict([0, 1e140]),
        (1, None, None),
        "x at row 1",
    ),
}


@pytest.mark.parametrize(("call", "fields", "words"), CASES.values(), ids=CASES)
def test_the_fields_agree_with_the_message_and_survive_a_pickle(call, fields, words):
    with pytest.raises(hp.DataError) as caught:
        call()
    for error in (caught.value, pickle.loads(pickle.dumps(caught.value))):
        assert (error.row, error.column, error.label) == fields
        assert words in str(error)


def test_a_name_that_reads_like_a_place_stays_as_it_is():
    with pytest.raises(hp.DataError) as caught:
        hp.mean(HOLED.rename(columns={"c": "at row 5"}))
    moved = pickle.loads(pickle.dumps(caught.value)).located(1077, advice="Fill it")
    assert (moved.row, str(moved)) == (1077, "X has NaN at row 1077, column 2 ('at row 5'). Fill it")
