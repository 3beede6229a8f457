"""Per-row calls on images, and results that keep an xarray's coordinates."""

import dask
import dask.array as da
import hajipata_rs as hp
import numpy as np
import pytest
import xarray as xr
from support import SCORE_METHODS, blobs, close, same

X, y = blobs(200, 5, gap=2)
X = np.rint(100 * X + 3000)
NAMES = np.array(["crop", "town", "wood"])
CUBE = X.T.reshape(5, 20, 30)


def calls():
    classifier, mixture, gaussian = (
        hp.LDA().fit(X, NAMES[y]),
        hp.GaussianMixture(3).fit(X),
        hp.Gaussian.fit(X),
    )
    whitener = hp.Whitener().fit(X)
    return [
        *(getattr(classifier, name) for name in ("predict", "transform", *SCORE_METHODS)),
        *(getattr(mixture, name) for name in ("predict", "predict_proba", "score_samples", "impute")),
        *(getattr(gaussian, name) for name in ("logpdf", "pdf", "mahalanobis", "impute")),
        classifier.boundary("crop", "wood"),
        whitener.transform,
        whitener.inverse_transform,
        hp.Whitener(n_components=2).fit(X).transform,
    ]


def labelled(values=CUBE, **attributes):
    coords = {"band": list("bgrnw"), "y": 50.0 - np.arange(20), "x": np.arange(30.0), "spatial_ref": 0}
    return xr.DataArray(values, coords, ("band", "y", "x"), attrs=attributes)


def refuse_to_compute(*_, **__):
    raise AssertionError("the result was to stay lazy")


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_every_per_row_call_returns_an_image(axis):
    image = np.moveaxis(CUBE, 0, axis)
    for call in calls():
        flat = call(X)
        expected = flat.reshape(20, 30) if flat.ndim == 1 else np.moveaxis(flat.reshape(20, 30, -1), -1, axis)
        same(call(image, axis=axis), expected)
        same(call(da.from_array(image, chunks=4), axis=axis).compute(), expected)
        same(call(X.T, axis=0), flat.T)


@pytest.mark.parametrize("is_chunked", [False, True])
def test_results_keep_the_coordinates(is_chunked):
    scene = labelled(crs="EPSG:32119", scale_factor=2)
    for call in calls():
        with dask.config.set(scheduler=refuse_to_compute):
            result = call(scene.chunk(y=7, band=2) if is_chunked else scene, axis="band")
        assert (result.chunks is not None) == is_chunked
        assert result.dims[-2:] == ("y", "x") and result.y.equals(scene.y) and "spatial_ref" in result.coords
        # Only imputed values mean what the scene's did.
        assert result.attrs == (scene.attrs if "impute" in repr(call) else {"crs": "EPSG:32119"})
        same(result.values, call(CUBE, axis=0))
    posteriors = hp.QDA().fit(X, NAMES[y]).predict_proba(scene, axis="band")
    assert posteriors["class"].values.tolist() == NAMES.tolist()
    assert hp.Gaussian.fit(X).impute(scene, axis=0).band.equals(scene.band)


@pytest.mark.parametrize("smooth", [None, 5, 17, 99])
@pytest.mark.parametrize("missing", ["skip", "use"])
def test_a_chunked_scene_classifies_as_one_in_memory(smooth, missing):
    values = CUBE.astype(np.uint16)
    values[1, 3:9, 5:20] = values[:, 15, 15] = 0
    scene, model = labelled(values, _FillValue=0), hp.QDA().fit(X, NAMES[y])
    options = {"smooth": smooth, "missing": missing, "posteriors": True}
    expected = model.classify(values, axis=0, nodata=0, **options)
    with dask.config.set(scheduler=refuse_to_compute):
        lazy = model.classify(scene.chunk(y=6, x=11), axis="band", **options)
        labels = lazy.labels("")
    same(labels.values, expected.labels(""))
    truth = xr.DataArray(NAMES[y].reshape(20, 30), {"y": scene.y, "x": scene.x}).isel(y=slice(None, None, -1))
    for result in lazy, model.classify(scene, axis="band", **options):
        same(result.index.values, expected.index)
        for part in "probability", "distance", "posteriors":
            close(getattr(result, part).values, getattr(expected, part), 0 if missing == "skip" else 1e-6)
        assert result.labels("").x.equals(scene.x) and result.posteriors.dims == ("class", "y", "x")
        assert hp.evaluate(truth, result).accuracy == hp.evaluate(NAMES[y].reshape(20, 30), expected).accuracy


def test_a_chunked_scene_is_fitted_block_by_block():
    values = CUBE.astype(np.uint16)
    values[1, 3:9, 5:20] = 0
    scene = labelled(values, _FillValue=0)
    truth = xr.DataArray(y.reshape(20, 30) + 1, {"y": scene.y, "x": scene.x}).T.isel(y=slice(None, None, -1))
    for missing in "skip", "use":
        expected = hp.QDA(missing=missing).fit(values, y.reshape(20, 30) + 1, axis=0, nodata=0)
        for labels in truth, truth.chunk(x=4):
            model = hp.QDA(missing=missing).fit(scene.chunk(y=11), labels, axis="band")
            close(model.covariances_, expected.covariances_, 1e-7)


def test_errors_name_the_pixel_or_the_axis():
    model, cube = hp.QDA().fit(X, y), CUBE.copy()
    cube[2, 4, 7] = np.nan
    with pytest.raises(ValueError, match=r"NaN at pixel \(4, 7\), column 2"):
        model.predict(cube, axis=0)
    for image, axis, cause in (
        (CUBE, "band", "only an xarray"),
        (labelled(), "z", "dimensions"),
        (CUBE, 3, "axis"),
    ):
        for call in model.predict, model.classify:
            with pytest.raises(ValueError, match=cause):
                call(image, axis=axis)
