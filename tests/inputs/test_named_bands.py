"""Names, units and missing pixels mean the same, however a scene or a row comes in."""

import pickle

import hajipata_rs as hp
import numpy as np
import pytest

xr = pytest.importorskip("xarray")
pd = pytest.importorskip("pandas")

RNG = np.random.default_rng(0)
NAMES = ["blue", "green", "red", "nir"]
TRUTH = RNG.integers(1, 4, (30, 40))
STORED = (RNG.normal(3000, 60, (4, 30, 40)) + RNG.normal(0, 150, (4, 4))[:, TRUTH]).astype(np.uint16)
STORED[:, :3] = 0
LABELS = xr.DataArray(TRUTH, dims=("y", "x"))
ORDER = [2, 0, 3, 1]


def scene(values=STORED, bands=(1, 2, 3, 4), **attrs):
    attrs = {"scale_factor": 1e-4, "add_offset": 0.0, "_FillValue": 0, "long_name": tuple(NAMES)} | attrs
    attrs = {name: value for name, value in attrs.items() if value is not None}
    return xr.DataArray(values, {"band": list(bands)}, ("band", "y", "x"), attrs=attrs)


def fitted(model, training):
    return model.fit(training, LABELS, axis="band", missing="skip")


def decoded():
    array = scene(
        np.where(STORED == 0, np.nan, STORED * 1e-4), scale_factor=None, add_offset=None, _FillValue=None
    )
    array.encoding = {"scale_factor": 1e-4, "_FillValue": 0}
    return array


SHIFTED = np.where(STORED == 0, 0, STORED + 1000).astype(np.uint16)
BY_BAND = np.where(STORED == 0, 0, STORED + np.arange(4)[:, None, None] * 100).astype(np.uint16)
LATER = {
    "picked in another order": lambda: scene().isel(band=ORDER),
    "saved in another order": lambda: scene(STORED[ORDER], long_name=tuple(np.array(NAMES)[ORDER])),
    "named by coordinates": lambda: scene(bands=NAMES, long_name=None).isel(band=ORDER),
    "with another band": lambda: scene(STORED[[0, 0, 1, 2, 3]], ["qa", *NAMES], long_name=None),
    "another offset": lambda: scene(SHIFTED, add_offset=-0.1).isel(band=ORDER),
    "an offset for each band": lambda: scene(BY_BAND, offsets=(0, -0.01, -0.02, -0.03)).isel(band=ORDER),
    "decoded": decoded,
    "nodata": lambda: scene(_FillValue=None, nodata=0),
    "nodatavals": lambda: scene(_FillValue=None, nodatavals=(0.0,) * 4),
    "no-data undeclared": lambda: scene(_FillValue=None),
}


@pytest.mark.parametrize("later", LATER)
@pytest.mark.parametrize("is_lazy", [False, True])
def test_one_scene_gives_one_map(later, is_lazy):
    if is_lazy:
        pytest.importorskip("dask")
    chunked = (lambda array: array.chunk({"y": 11, "band": 2})) if is_lazy else (lambda array: array)
    model = pickle.loads(pickle.dumps(fitted(hp.QDA(), chunked(scene()))))
    plain = hp.QDA().fit(STORED, TRUTH, axis=0, nodata=0)
    array = chunked(LATER[later]())
    expected = plain.classify(STORED, 0, nodata=0).index
    np.testing.assert_array_equal(model.classify(array, "band").index, expected)
    for call in (lambda m: m.predict_proba, lambda m: m.gaussian(2).logpdf, lambda m: m.boundary(1, 2)):
        np.testing.assert_allclose(call(model)(array, "band"), call(plain)(STORED, 0, nodata=0), 1e-7, 1e-7)
    streamed = fitted(hp.QDA(), scene()).partial_fit(array, LABELS, axis="band", missing="skip")
    np.testing.assert_allclose(streamed.means_, plain.means_)


def test_a_given_nodata_is_compared_before_the_values_are_converted():
    model, values = fitted(hp.LDA(), scene()), SHIFTED.copy()
    values[:, 5, 5] = 1000
    index = model.classify(scene(values, add_offset=-0.1, _FillValue=None), "band", nodata=0).index
    assert np.array_equal(index == hp.NO_DATA, STORED[0] == 0)


def test_bands_without_names_are_told_apart_by_their_numbers():
    unnamed = scene(long_name=None)
    model = fitted(hp.QDA(), unnamed)
    assert model.classify(unnamed.isel(band=ORDER), "band").index.equals(
        model.classify(unnamed, "band").index
    )


def test_a_band_that_is_lacking_is_named():
    with pytest.raises(ValueError, match="one band named 'nir'"):
        fitted(hp.QDA(), scene()).classify(scene(bands=[*NAMES[:3], "swir"]), "band")


def test_moments_in_other_units_are_not_added():
    first, second = (
        hp.Moments().update(scene(add_offset=offset), axis=0, missing="skip") for offset in (0, 1)
    )
    with pytest.raises(ValueError, match="offsets"):
        first + second


FRAME = pd.DataFrame(STORED[:, 3:].reshape(4, -1).T.astype(float), columns=NAMES)


def test_a_model_of_a_frame_reads_named_bands_and_rows_by_name():
    gaussian = hp.Gaussian.fit(FRAME)
    expected = gaussian.logpdf(FRAME)
    array = xr.DataArray(FRAME.to_numpy(), {"band": NAMES}, ("row", "band")).isel(band=ORDER)
    np.testing.assert_array_equal(gaussian.logpdf(array), expected)
    assert gaussian.logpdf(FRAME.iloc[7].iloc[ORDER]) == gaussian.logpdf(array[7]) == expected[7]
    for covariance in (FRAME.cov(ddof=0), FRAME.cov(ddof=0).iloc[::-1, ORDER]):
        given = hp.Gaussian(FRAME.mean(), covariance)
        np.testing.assert_allclose(given.logpdf(FRAME.iloc[:, ORDER]), expected)


@pytest.mark.parametrize("model", [hp.Gaussian, hp.GaussianMixture(2)])
def test_impute_keeps_the_order_of_its_input(model):
    model, gappy = model.fit(FRAME), FRAME.mask(RNG.random(FRAME.shape) < 0.1)
    expected = model.impute(gappy)[:, ORDER]
    gappy = gappy.iloc[:, ORDER]
    np.testing.assert_array_equal(model.impute(gappy.assign(other=1)), expected)
    array = xr.DataArray(gappy.to_numpy(), {"band": list(gappy)}, ("row", "band"))
    assert model.impute(array).equals(array.copy(data=expected))
    lazy = model.impute(pytest.importorskip("dask.dataframe").from_pandas(gappy, 3)).compute()
    pd.testing.assert_frame_equal(lazy, pd.DataFrame(expected, columns=list(gappy)), check_column_type=False)


def test_impute_keeps_the_units_of_its_input():
    gaussian = hp.Gaussian.fit(scene(), axis="band", missing="skip")
    later = LATER["another offset"]()
    filled = gaussian.impute(later, "band")
    np.testing.assert_allclose(filled[:, 3:], later[:, 3:])
    np.testing.assert_allclose(filled[:, 0, 0], gaussian.mean[ORDER] + 1000)
    assert filled.attrs["add_offset"] == -0.1


def test_results_keep_their_place_and_the_inverse_has_the_bands_names():
    array = scene().assign_coords(crs=0)
    array.encoding["grid_mapping"] = "crs"
    whitener = hp.Whitener().fit(array, axis="band", missing="skip")
    white = whitener.transform(array, "band")
    back = whitener.inverse_transform(white.isel(feature=ORDER), "feature")
    assert white.encoding == back.encoding == {"grid_mapping": "crs"}
    assert back["feature"].values.tolist() == NAMES
    np.testing.assert_allclose(back[:, 3:], array[:, 3:])


@pytest.mark.skipif(not hasattr(xr.indexes, "RangeIndex"), reason="this xarray has only pandas's indexes")
def test_an_index_that_is_not_pandas_s():
    coords = xr.Coordinates.from_xindex(xr.indexes.RangeIndex.arange(0, 400, 10, dim="x"))
    array, labels = scene().assign_coords(coords), LABELS.assign_coords(coords)
    index = hp.QDA().fit(array, labels, axis="band", missing="skip").classify(array, "band").index
    np.testing.assert_array_equal(index["x"], array["x"])
    np.testing.assert_array_equal(index, fitted(hp.QDA(), scene()).classify(scene(), "band").index)
