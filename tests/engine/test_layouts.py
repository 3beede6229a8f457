"""Every dtype, order and stride gives the result of the plain copy."""

import hajipata_rs as hp
import numpy as np
import pytest
from support import blobs, close, same


def unaligned(X):
    array = np.zeros(X.nbytes + 1, np.uint8)[1:].view(X.dtype).reshape(X.shape)
    array[:] = X
    return array


def field(X):
    records = np.zeros(len(X), [("flag", "u1"), ("values", X.dtype, X.shape[1:])])
    records["values"] = X
    return records["values"]


LAYOUTS = {
    "plain": lambda X: X,
    "fortran": np.asfortranarray,
    "every other row": lambda X: X.repeat(2, axis=0)[::2],
    "every other column": lambda X: X.repeat(2, axis=1)[:, ::2],
    "reversed": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "read-only": lambda X: np.broadcast_to(X, X.shape),
    "big-endian": lambda X: X.astype(X.dtype.newbyteorder()),
    "big-endian fortran": lambda X: np.asfortranarray(X, X.dtype.newbyteorder()),
    "unaligned": unaligned,
    "field": field,
    "lists": lambda X: X.tolist(),
}
DTYPES = ["f8", "f4", "f2", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "?", "g"]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("d", [1, 3, 4, 7, 13, 26])
def test_layouts(dtype, d, simd):
    X, y = blobs(111, d, gap=1)
    X = (
        X.mean(0) < X
        if dtype == "?"
        else (X * 9 + (dtype[0] == "u") * 60).clip(0 if dtype[0] == "u" else -99).astype(dtype)
    )
    plain = X.astype(float)
    expected, whitener = hp.QDA().fit(plain, y), hp.Whitener().fit(plain)
    for name, layout in LAYOUTS.items():
        rows = layout(X)
        close(hp.QDA().fit(rows, y).covariances_, expected.covariances_, 1e-12)
        same(expected.predict(rows), expected.predict(plain))
        result = np.float32 if dtype == "f4" and name != "lists" else float
        same(expected.mahalanobis(rows), expected.mahalanobis(plain).astype(result))
        # Only float32 rows may be whitened in float32.
        np.testing.assert_allclose(
            whitener.transform(rows), whitener.transform(plain), 0, 1e-5 if result is np.float32 else 0
        )
        assert whitener.transform(rows).dtype == result
        same(np.asarray(rows, float), plain)


def test_broadcast_rows_and_strided_labels_and_weights():
    X, y = blobs()
    model, weights = hp.QDA().fit(X, y), np.arange(600) % 3
    same(model.predict_proba(np.broadcast_to(X[5], (99, 4))), model.predict_proba(X[[5] * 99]))
    strided = hp.QDA().fit(X, y[::-1].copy()[::-1], unaligned(weights.astype(">f4")))
    same(strided.covariances_, hp.QDA().fit(X, y, weights).covariances_)


@pytest.mark.parametrize("dtype", ["f8", "f4", "u2"])
@pytest.mark.parametrize("run", [1, 3, 7, 8, 13, 31, 50, 101])
def test_runs_of_rows_that_start_anywhere_in_a_strip(run, dtype, simd):
    X, y = blobs(1000, 6, gap=1)
    X = (100 * X + 1000).astype(dtype)
    model, window = hp.QDA().fit(X, y), X.reshape(25, 120, 6)[:, 5 : 5 + run]
    same(model.classify(window).distance, model.classify(window.copy()).distance)
    columns = np.moveaxis(np.ascontiguousarray(X.T).reshape(6, 25, 120)[..., 5 : 5 + run], 0, -1)
    same(model.classify(columns).distance, model.classify(window.copy()).distance)
