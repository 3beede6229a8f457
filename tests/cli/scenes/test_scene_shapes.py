"""Polygons and points as labels."""

import json
import os
from pathlib import Path

import hajipata_rs as hp
import numpy as np
import pytest
import rasterio.features
import rasterio.warp
import shapely
from hajipata_rs._cli.scenes.pixels import PixelReader
from scene_files import GRID, SCENE, box, evaluated, fit, point, predicted, refusal, run, write, write_shapes
from support import close, same

POLYGONS = [
    point(250, 250).buffer(700).difference(point(250, 250).buffer(200)),
    shapely.MultiPolygon([box(3.2, 490.1, 30.7, 580), box(100.4, 7.7, 120.1, 30.2)]),
    point(60, 200).buffer(500),
    box(-20, 60.3, 15.4, 90.6),
    box(150.2, 400.3, 170.4, 420.6),
    point(280, 450).buffer(400),
]
NAMES = ["water", "forêt", "crop", "water", "forêt", "crop"]
CLASSES = np.array(["crop", "forêt", "water"])
FIT = "fit scene.tif --label plots.gpkg --field cover -o model"


def burnt(shapes, values):
    return rasterio.features.rasterize(
        zip(shapes, values, strict=True), (300, 530), transform=GRID["transform"]
    )


CODES = burnt(POLYGONS, np.searchsorted(CLASSES, NAMES) + 1)
GROUPS = burnt(POLYGONS, range(1, 7))
READING = {"axis": 0, "nodata": 0, "unlabeled": 0}


@pytest.fixture(autouse=True)
def plots(scene_folder):
    write_shapes("plots.gpkg", POLYGONS, NAMES)


def in_degrees(shapes):
    return shapely.transform(
        shapes, lambda places: np.transpose(rasterio.warp.transform(GRID["crs"], "EPSG:4326", *places.T))
    )


@pytest.mark.parametrize("path", ["other.gpkg", "other.shp", "other.geojson"])
@pytest.mark.parametrize("crs", [GRID["crs"], "EPSG:4326"])
def test_polygons_label_the_pixels_whose_centres_they_hold(path, crs, capsys):
    write_shapes(path, POLYGONS if crs == GRID["crs"] else in_degrees(POLYGONS), NAMES, crs)
    expected = hp.QDA().fit(SCENE, CODES, **READING)
    fit(labels=f"{path} --field COVER")
    model = hp.load("model")
    assert model.classes_.tolist() == CLASSES.tolist()
    same(model.counts_, expected.counts_)
    close(model.means_, expected.means_)
    result = expected.classify(SCENE, axis=0, nodata=0)
    assert (predicted() == result.labels(0)).all()
    report = evaluated(capsys, labels=f"{path} --field cover")
    assert report["confusion"] == hp.evaluate(CODES, result, unlabeled=0).confusion.tolist()


def test_each_polygon_is_a_group():
    fit(labels="plots.gpkg --field cover", model="rda")
    scores = [hp.RDA().fit(SCENE, CODES, groups=groups, **READING).cv_results_ for groups in (GROUPS, None)]
    found = hp.load("model").cv_results_
    assert all(np.allclose(found[key], scores[0][key], equal_nan=True) for key in found)
    assert not all(np.allclose(found[key], scores[1][key], equal_nan=True) for key in found)


def test_a_pixel_in_two_classes_is_left_out_and_counted(capsys):
    shapes = [
        box(100, 250, 110, 260),
        box(105, 250, 115, 260),
        box(112, 250, 130, 260),
        box(90, 250, 101, 260),
    ]
    write_shapes("plots.gpkg", shapes, [5, 5, 9, 5])
    run(FIT)
    assert hp.load("model").counts_.tolist() == [220, 150]
    assert "left out 30 pixel(s)" in capsys.readouterr().err
    assert set(np.unique(predicted())) == {0, 5, 9}


def test_each_point_is_a_sample(capsys):
    rows, columns = np.random.default_rng(0).integers(0, [300, 500], (200, 2)).T
    rows[1], columns[1] = rows[0], columns[0]
    labels = np.arange(200) % 3
    shapes = [*map(point, rows, columns), point(-1, 5), point(5, 530), None, point(1, 1)]
    write_shapes("plots.gpkg", shapes, [*labels, 0, 0, 0, np.nan])
    run(FIT)
    model = hp.load("model")
    assert model.classes_.tolist() == [0, 1, 2]
    close(model.means_, hp.QDA().fit(SCENE[:, rows, columns].T, labels).means_)
    notes = capsys.readouterr().err
    assert all(text in notes for text in ("2 of the 202", "without a geometry", "without a value"))


def test_a_far_polygon_does_not_spoil_the_others():
    write_shapes(
        "plots.gpkg", [*in_degrees(POLYGONS), shapely.box(50, 0, 51, 99)], [*NAMES, "crop"], "EPSG:4326"
    )
    run(FIT)
    same(hp.load("model").counts_, hp.QDA().fit(SCENE, CODES, **READING).counts_)


def test_only_the_windows_of_polygons_are_read(monkeypatch):
    write_shapes("plots.gpkg", [box(270, 300, 280, 320), box(30, 515, 40, 525)], ["a", "b"])
    windows, read = set(), PixelReader.read
    monkeypatch.setattr(PixelReader, "read", lambda self, at: windows.add(at.toranges()) or read(self, at))
    run(FIT)
    assert windows == {((270, 280), (300, 320)), ((30, 40), (515, 525))}


def test_a_layer_and_a_field_with_odd_names(capsys):
    field = 'a";DROP'
    write_shapes("plots.gpkg", POLYGONS, [1, 2] * 3, layer="it's", field=field, append=True)
    assert "choose one, as in --label plots.gpkg:plots" in refusal(capsys, FIT)
    fit(labels=f"plots.gpkg:it's --field {field}")
    assert hp.load("model").classes_.tolist() == [1, 2]


@pytest.mark.parametrize("folder", ["a!b;c", "a#b" if os.name == "nt" else "a#b?c"])
@pytest.mark.parametrize("name", ["p.gpkg", "p.shp", "p.geojson"])
def test_a_path_is_not_a_url(folder, name):
    Path("plain").mkdir()
    write_shapes(f"plain/{name}", POLYGONS, NAMES)
    Path("plain").rename(folder)
    fit(labels=f"{folder}/{name} --field cover")
    assert hp.load("model").classes_.tolist() == CLASSES.tolist()


def test_labels_find_their_classes_whatever_the_type_of_the_field(capsys):
    write_shapes("numbers.gpkg", POLYGONS, [1, 2, 10] * 2)
    write_shapes("text.gpkg", POLYGONS, ["1", "2", "10"] * 2)
    write_shapes("more.gpkg", POLYGONS, [1, 2, 10, 1, 2, 4])
    fit(labels="numbers.gpkg --field cover")
    assert evaluated(capsys, labels="text.gpkg --field cover") == evaluated(
        capsys, labels="numbers.gpkg --field cover"
    )
    run("evaluate model scene.tif --label more.gpkg --field cover --json")
    printed = capsys.readouterr()
    assert json.loads(printed.out)["classes"] == [1, 2, 4, 10]
    assert "the model has no class '4'" in printed.err
    assert "check --field" in refusal(capsys, "evaluate model scene.tif --label plots.gpkg --field cover")


@pytest.mark.filterwarnings("ignore:'crs' was not provided")
@pytest.mark.parametrize(
    ("shapes", "labels", "crs", "cause"),
    [
        ([box(400, 0, 410, 9)] * 2, "ab", GRID["crs"], "all of plots.gpkg lies outside scene.tif"),
        (POLYGONS[:2], "ab", "EPSG:4326", "all of plots.gpkg lies outside scene.tif"),
        (POLYGONS[:2], "ab", None, "no coordinate system"),
        (
            [*POLYGONS[:2], box(400, 0, 410, 9)],
            "abc",
            GRID["crs"],
            "'c' of plots.gpkg has no pixel: it lies outside",
        ),
        ([*POLYGONS[:2], box(50.6, 50, 51.4, 59)], "abc", GRID["crs"], "too small to hold a pixel's centre"),
        ([*POLYGONS[:2], box(105, 10, 109, 20)], "abc", GRID["crs"], "also in polygons of another class"),
        ([POLYGONS[0], POLYGONS[2].boundary], "ab", GRID["crs"], "has lines"),
        ([*POLYGONS[:2], None], "abc", GRID["crs"], "its features have no geometry"),
        (POLYGONS[:2], [1.5, 2.0], GRID["crs"], "holds 1.5"),
        (POLYGONS[:2], ["Water", "water"], GRID["crs"], "--exact-labels"),
        ([], [], GRID["crs"], "no polygons or points"),
    ],
)
def test_shapes_that_cannot_label(shapes, labels, crs, cause, capsys):
    write_shapes("plots.gpkg", shapes, list(labels), crs)
    assert cause in refusal(capsys, FIT)
    assert not Path("model").exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("scene.tif --label plots.gpkg --field kind", "no field 'kind'; its fields are ['cover']"),
        (
            "scene.tif --label plots.gpkg",
            "needs --field to say where its classes are; its fields are ['cover']",
        ),
        ("scene.tif --label plots.gpkg:roads --field cover", "no layer 'roads'"),
        ("scene.tif --label bare.shp --field cover", "restore its .prj file"),
        ("scene.tif --label cut.shp --field cover", "cut.shp is cut short"),
        ("scene.tif --label junk --field cover", "cannot read junk as a raster, polygons or points"),
        ("nowhere.tif --label plots.gpkg --field cover", "nowhere.tif has no coordinate system"),
    ],
)
def test_mistakes(arguments, cause, capsys):
    write_shapes("bare.shp", POLYGONS, NAMES)
    Path("bare.prj").unlink()
    write_shapes("cut.shp", POLYGONS, NAMES)
    Path("cut.shp").write_bytes(Path("cut.shp").read_bytes()[:-50])
    Path("junk").write_bytes(bytes(range(256)))
    write("nowhere.tif", SCENE, crs=None)
    assert cause in refusal(capsys, f"fit {arguments} -o model")
