"""A DataArray's fill values are missing, and its pixels are paired by their coordinates."""

import pickle

import dask.array as da
import hajipata_rs as hp
import numpy as np
import pytest
import xarray as xr
from support import blobs, close, same

X, Y = blobs(gap=1)
COORDS = {"y": 5e6 - 10.1 * np.arange(20), "x": 3e5 + 10.1 * np.arange(30)}
CUBE = xr.DataArray(X.T.reshape(4, 20, 30), dims=("band", "y", "x"), coords=COORDS)
LABELS = xr.DataArray(1 + Y.reshape(20, 30), dims=("y", "x"), coords=COORDS)
WEIGHTS = LABELS.copy(data=1 + np.arange(600).reshape(20, 30) % 7)
MODEL = hp.QDA().fit(X, 1 + Y)
IS_GAP = np.arange(600) % 11 == 5


@pytest.mark.parametrize(
    ("dtype", "fill", "attrs"),
    [
        ("i2", -9999, {"_FillValue": np.int16(-9999)}),
        ("f4", -9999.9, {"_FillValue": -9999.9}),
        ("f4", -9999.9, {"_FillValue": np.nan, "missing_value": -9999.9}),
        ("f8", -999, {"missing_value": [-888, -999]}),
        ("f8", -999, {"missing_value": "-999"}),
    ],
)
def test_fill_values_are_missing(dtype, fill, attrs):
    rows = (100 * X).astype(dtype)
    rows[IS_GAP, 2] = fill
    cube = CUBE.copy(data=rows.T.reshape(CUBE.shape)).assign_attrs(attrs)
    model = hp.QDA().fit(cube, LABELS, axis=0, missing="skip")
    close(model.means_, hp.QDA().fit(rows[~IS_GAP], Y[~IS_GAP]).means_)
    for nodata in (None, 30_000):
        same(model.classify(cube, axis=0, nodata=nodata).index.values.ravel() == hp.NO_DATA, IS_GAP)
    table = xr.DataArray(rows, attrs=attrs)
    for call in (model.predict, hp.mean, hp.Gaussian.fit, lambda rows: hp.QDA().fit(rows, Y)):
        with pytest.raises(ValueError, match=r"missing.*row 5, column 2"):
            call(table)


@pytest.mark.parametrize(("dtype", "fill"), [("u1", 255), ("u1", 0), ("f4", np.nan)])
def test_filled_labels_are_unlabelled(dtype, fill):
    values = np.where(IS_GAP.reshape(20, 30), fill, LABELS).astype(dtype)
    labels = LABELS.copy(data=values).assign_attrs(_FillValue=fill)
    expected = hp.QDA().fit(X[~IS_GAP], Y[~IS_GAP]).means_
    for cube in (CUBE, CUBE.values, da.from_array(CUBE.values, 8)):
        close(hp.QDA().fit(cube, labels, axis=0).means_, expected)
    assert hp.evaluate(labels, LABELS).confusion.sum() == (~IS_GAP).sum()


REARRANGEMENTS = {
    "flipped": lambda image: image[::-1],
    "transposed": lambda image: image.T,
    "shuffled": lambda image: image.isel(x=np.random.default_rng(0).permutation(30)).T,
    "rounded": lambda image: image.assign_coords(y=image.y.astype(np.float32))[::-1],
    "with a band": lambda image: image[::-1].expand_dims("band"),
    "without coordinates": lambda image: image.drop_vars(["x", "y"]).T,
    "without names": lambda image: xr.DataArray(image.values),
    "flipped without names": lambda image: image.rename(y="dim_0", x="dim_1")[::-1],
}


@pytest.mark.parametrize("rearrange", REARRANGEMENTS.values(), ids=REARRANGEMENTS)
def test_labels_and_weights_are_aligned(rearrange):
    labels, weights = rearrange(LABELS), rearrange(WEIGHTS)
    flat_weights = WEIGHTS.values.ravel()
    for kind in (hp.QDA, hp.RDA):
        close(kind().fit(CUBE, labels, weights, axis=0).means_, kind().fit(X, Y, flat_weights).means_)
    close(hp.Gaussian.fit(CUBE, sample_weight=weights, axis=0).mean, hp.mean(X, sample_weight=flat_weights))
    result = pickle.loads(pickle.dumps(MODEL.classify(CUBE, axis=0)))
    assert hp.evaluate(labels, result).accuracy == MODEL.score(X, 1 + Y)
    assert hp.evaluate(LABELS, labels).accuracy == hp.evaluate(labels, LABELS).accuracy == 1


def test_calls_that_take_rows_align_too():
    def column(values):
        return xr.DataArray(values, coords={"sample": np.arange(600)})[::-1]

    rows = xr.DataArray(X, dims=("sample", "band"), coords={"sample": np.arange(600)})
    weights = 1.0 + np.arange(600) % 7
    assert MODEL.score(rows, column(1 + Y), column(weights)) == MODEL.score(X, 1 + Y, weights)
    same(MODEL.leave_one_out(rows, column(1 + Y)), MODEL.leave_one_out(X, 1 + Y))
    close(hp.mean(rows, sample_weight=column(weights)), hp.mean(X, sample_weight=weights))
    close(
        hp.Gaussian.fit(rows[:, 0], sample_weight=column(weights)).mean, hp.mean(X, sample_weight=weights)[:1]
    )
    points, expected = (rows[:, 0], column(X[:, 1]), column(weights)), (X[:, 0], X[:, 1], weights)
    curve = hp.PolynomialRegression().fit(*points)
    close(curve.coef_, hp.PolynomialRegression().fit(*expected).coef_)
    close(curve.score(*points), curve.score(*expected))


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        (LABELS.assign_coords(x=LABELS.x + 5), "different 'x' coordinates"),
        (LABELS[1:], "different 'y' coordinates"),
        (LABELS.assign_coords(y=np.zeros(20)), "different 'y' coordinates"),
        (LABELS.rename(y="lat", x="lon"), "dimensions"),
    ],
)
def test_another_grid_is_refused(labels, cause):
    with pytest.raises(ValueError, match=cause):
        hp.QDA().fit(CUBE, labels, axis=0)
    for predicted in (LABELS, MODEL.classify(CUBE, axis=0)):
        with pytest.raises(ValueError, match=cause):
            hp.evaluate(labels, predicted)


def test_coordinates_without_an_index_must_agree():
    latitude = {"latitude": (("y", "x"), np.linspace(40, 41, 600).reshape(20, 30))}
    cube, labels = (each.drop_vars(["x", "y"]).assign_coords(latitude) for each in (CUBE, LABELS))
    close(hp.QDA().fit(cube, labels.T, axis=0).means_, MODEL.means_)
    with pytest.raises(ValueError, match="different 'latitude' coordinates"):
        hp.QDA().fit(cube, labels[::-1], axis=0)
