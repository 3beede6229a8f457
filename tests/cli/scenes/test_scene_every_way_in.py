"""A scene gives one map, whether it comes as a file, as band files or through xarray."""

import hajipata_rs as hp
import numpy as np
import pytest
from scene_files import SCENE, fit, predicted, write
from support import close, indian_pines, same

NAMES = np.array(["B2", "B3", "B4", "B8", "B10"])
ORDER = [4, 0, 3, 1, 2]


def band_files(date, order):
    for band in order:
        write(f"{date}_{NAMES[band]}.tif", SCENE[band][None], nodata=0, names=[NAMES[band]], scales=[1e-4])
    return " ".join(f"{date}_{NAMES[band]}.tif" for band in order)


@pytest.mark.parametrize("options", [{}, {"chunks": 200}, {"masked": True}, {"mask_and_scale": True}])
def test_a_file_band_files_and_rioxarray(options):
    rioxarray = pytest.importorskip("rioxarray")
    write("scene.tif", SCENE, nodata=0, names=NAMES.tolist(), scales=[1e-4] * 5)
    fit(band_files("0601", range(5)))
    expected = predicted()
    same(predicted(band_files("0617", ORDER)), expected)
    later = np.where(SCENE == 0, 0, SCENE + 1000)[ORDER]
    write("later.tif", later, nodata=0, names=NAMES[ORDER].tolist(), scales=[1e-4] * 5, offsets=[-0.1] * 5)
    same(predicted("later.tif"), expected)
    with rioxarray.open_rasterio("later.tif", **options) as array:
        labels = hp.load("model").classify(array[::-1], axis="band").labels(fill=0)
        # xarray decodes to float32, which moves a few ties.
        assert np.mean(labels.values != expected) <= (1e-4 if "mask_and_scale" in options else 0)
        assert labels.rio.crs == array.rio.crs


def test_indian_pines_with_an_edge_without_data():
    xr = pytest.importorskip("xarray")
    cube = indian_pines()[0]
    cube[:9] = cube[:, -7:] = 0
    scene = xr.DataArray(cube, dims=("y", "x", "band"), attrs={"_FillValue": 0})
    white = hp.Whitener(n_components=10).fit(scene, missing="skip").transform(scene).values
    anomaly = hp.Gaussian.fit(scene, missing="skip").mahalanobis(scene).values

    has_data = cube.all(axis=-1)
    assert np.isnan(white[~has_data]).all() and np.isnan(anomaly[~has_data]).all()
    centred = cube[has_data] - cube[has_data].mean(axis=0)
    variances, axes = np.linalg.eigh(np.cov(centred.T, ddof=0))
    expected = (centred @ axes / np.sqrt(variances))[:, ::-1]
    close(abs(white[has_data]), abs(expected[:, :10]), 1e-7)
    close(anomaly[has_data], np.linalg.norm(expected, axis=1), 1e-7)
