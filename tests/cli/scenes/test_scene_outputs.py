"""Finished outputs: smoothed maps with a legend and overviews, probabilities and confidence."""

import colorsys
import json
import os
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import hajipata_rs as hp
import matplotlib.pyplot as plt
import numpy as np
import pytest
import rasterio
from hajipata_rs._cli.scenes import windows
from scene_files import GRID, LABELS, SCENE, Y, fit, predicted, read, refusal, write
from scipy.ndimage import uniform_filter
from support import same

BOTH = "--probabilities all.tif --confidence sure.tif"
ODD_NAMES = ['<b>&amp;"x"', "forêt ]]> 森", "water"]


@pytest.mark.parametrize("layout", [{}, {"tiled": True}], ids=["strips", "tiles"])
@pytest.mark.parametrize("side", [1, 3, 9])
def test_outputs_are_those_of_the_whole_image(layout, side):
    write("scene.tif", SCENE, nodata=0, **layout)
    fit()
    options = f"--smooth {side} --min-probability 0.4"
    model = hp.load("model")
    whole = model.classify(SCENE, axis=0, nodata=0, smooth=side, min_probability=0.4, posteriors=True)
    same(predicted(options=options), whole.labels(0))
    same(predicted(options=f"{options} {BOTH}"), whole.labels(0))
    same(read("all.tif"), whole.posteriors)
    same(read("sure.tif"), np.stack([whole.probability, whole.distance]))

    has_data = SCENE.all(axis=0)
    posteriors = model.predict_proba(SCENE.reshape(5, -1).T).T.reshape(3, 300, 530) * has_data
    sums = uniform_filter(posteriors, (1, side, side), mode="constant")[:, has_data]
    np.testing.assert_allclose(read("all.tif")[:, has_data], sums / sums.sum(axis=0), atol=1e-5)


def test_windows_may_be_smaller_than_their_margin(monkeypatch):
    fit()
    expected = predicted(options="--smooth 21")
    monkeypatch.setattr(windows, "_WINDOW_BYTES", 1 << 17)
    same(predicted(options="--smooth 21"), expected)


def test_every_output_is_placed_named_and_has_overviews():
    fit()
    predicted(options=BOTH)
    for path, names in [("all.tif", ("1", "7", "300")), ("sure.tif", ("probability", "distance"))]:
        with rasterio.open(path) as file:
            assert (file.descriptions, set(file.dtypes)) == (names, {"float32"})
            assert np.isnan(file.nodata)
    for path in ("map.tif", "all.tif", "sure.tif"):
        with rasterio.open(path) as file:
            assert (file.crs, file.transform, file.overviews(1)) == (*GRID.values(), [2, 4])
    with rasterio.open("map.tif", overview_level=0) as overview:
        assert set(np.unique(overview.read())) == {0, 1, 7, 300}


def save_named(names):
    hp.LDA().fit(SCENE, np.array(names)[Y].reshape(300, 530), axis=0, nodata=0).save("model")


def test_names_stay_text():
    save_named(ODD_NAMES)
    predicted(options=BOTH)
    categories = [each.text for each in ElementTree.parse("map.tif.aux.xml").iter("Category")]
    assert categories == [None, *ODD_NAMES]
    with rasterio.open("map.tif") as file, rasterio.open("all.tif") as probabilities:
        assert [file.tags(1)[f"CLASS_{code}"] for code in (1, 2, 3)] == ODD_NAMES
        assert list(probabilities.descriptions) == ODD_NAMES
    save_named(["a\x01", "b", "c"])
    predicted()
    assert len(list(ElementTree.parse("map.tif.aux.xml").iter("Category"))) == 4


def test_each_class_has_a_colour_of_its_own():
    names = ["water", "water (deep)", *(f"kind {number}" for number in range(60))]
    hp.NearestMean().fit(SCENE[:, 0, :124].T, names * 2).save("model")
    predicted()
    with rasterio.open("map.tif") as file:
        colours = file.colormap(1)
    assert colours[0][3] == 0
    assert len({colours[code] for code in range(1, 63)}) == 62
    assert np.argmax(colours[61][:3]) == 2


@pytest.mark.parametrize("count", [0, 60])
def test_a_map_and_its_plot_share_a_palette_in_which_only_water_is_blue(count):
    waters = ["Water", "lake", "open water"]
    names = ["cleared", "wetland", "snow", "watermelon", *waters, *(f"kind {k}" for k in range(count))]
    model = hp.NearestMean().fit(SCENE[:, 0, : 2 * len(names)].T, names * 2)
    model.save("model")
    predicted()
    with rasterio.open("map.tif") as file:
        colours = np.array([file.colormap(1)[code + 1] for code in range(len(names))])
    hues = np.array([colorsys.rgb_to_hsv(*colour[:3])[0] * 360 for colour in colours])
    assert model.classes_[(hues > 170) & (hues < 290)].tolist() == waters
    figure = hp.plot.map(hp.Classification(model.classes_, np.arange(len(names))[None]))
    same(figure.axes[0].images[0].get_array()[0].tolist(), colours)
    plt.close(figure)


@pytest.mark.skipif(not shutil.which("gdalinfo"), reason="gdalinfo is not installed")
def test_another_gdal_finds_the_legend():
    save_named(ODD_NAMES)
    predicted()
    info = json.loads(subprocess.check_output(["gdalinfo", "-json", "map.tif"]))
    (band,) = info["bands"]
    assert band["categories"] == ["", *ODD_NAMES]
    assert (len(band["overviews"]), band["colorTable"]["count"]) == (2, 256)
    assert info["geoTransform"] == list(GRID["transform"].to_gdal())


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
@pytest.mark.parametrize("shape", [(1, 1), (1, 300), (3, 2)])
def test_a_tiny_scene(shape):
    fit()
    write("tiny.tif", SCENE[:, : shape[0], : shape[1]], crs=None, transform=None)
    assert predicted("tiny.tif", f"--smooth 5 {BOTH}").shape == shape


@pytest.mark.parametrize("failure", ["folder", "pixel", "disk"])
def test_no_output_is_replaced_unless_all_are_whole(failure, monkeypatch, capsys):
    hp.QDA().fit(SCENE, LABELS, axis=0, nodata=0, unlabeled=0).save("model")
    scene = SCENE.astype(np.float32)
    scene[0, -1, -1] = np.inf if failure == "pixel" else 1
    write("scene.tif", scene)
    for path in ("map.tif", "all.tif", "sure.tif"):
        Path(path).write_text("earlier")
    before, write_bands = sorted(os.listdir()), rasterio.io.DatasetWriter.write

    def losing_confidence(file, bands, **options):
        if file.count != 2:
            write_bands(file, bands, **options)

    if failure == "disk":
        monkeypatch.setattr(rasterio.io.DatasetWriter, "write", losing_confidence)
    options = BOTH.replace("sure", "absent/sure") if failure == "folder" else BOTH
    cause = {"folder": "does not exist", "pixel": "pixel (299, 529)", "disk": "cannot write sure.tif"}[
        failure
    ]
    assert cause in refusal(capsys, f"predict model scene.tif -o map.tif --smooth 3 {options}")
    assert sorted(os.listdir()) == before
    assert {Path(path).read_text() for path in ("map.tif", "all.tif", "sure.tif")} == {"earlier"}
