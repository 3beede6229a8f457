"""Label rasters: their grid, their class 0, and the codes of classes on a map."""

import hajipata_rs as hp
import numpy as np
import pytest
import rasterio
from rasterio.control import GroundControlPoint
from rasterio.crs import CRS
from scene_files import GRID, LABELS, SCENE, Y, evaluated, fit, predicted, refusal, write
from support import close, same

CLASSES = Y.reshape(300, 530)
FIT = "fit scene.tif --label labels.tif -o model"


def map_tags():
    with rasterio.open("map.tif") as file:
        return file.tags(1)


@pytest.mark.parametrize("model", ["qda", "rda"])
@pytest.mark.parametrize(("dtype", "nodata"), [("uint8", 255), ("int16", -1), ("float32", np.nan)])
def test_zero_is_a_class_where_another_value_is_no_data(model, dtype, nodata, capsys):
    fit(model=model)
    means, expected, report = hp.load("model").means_, predicted(), evaluated(capsys)
    write("labels.tif", np.where(LABELS, CLASSES, nodata).astype(dtype)[None], nodata=nodata)
    fit(model=model)
    assert "0 is a class in labels.tif" in capsys.readouterr().err
    assert hp.load("model").classes_.tolist() == [0, 1, 2]
    close(hp.load("model").means_, means)
    assert evaluated(capsys) == report | {"classes": [0, 1, 2]}
    for options in ("", "--min-p-value 0"):
        same(predicted(options=options), np.searchsorted([0, 1, 7, 300], expected).astype(np.uint8))
    assert map_tags() == {"CLASS_1": "0", "CLASS_2": "1", "CLASS_3": "2"}


@pytest.mark.parametrize("options", [{}, {"nodata": 0}, {"mask": LABELS > 0}])
def test_zero_is_otherwise_unlabelled(options):
    write("labels.tif", CLASSES.astype(np.uint8)[None], **options)
    fit()
    assert hp.load("model").classes_.tolist() == [1, 2]


def test_a_wrong_answer_of_zero_is_an_error_and_not_a_gap(capsys):
    model = hp.QDA().fit(SCENE, CLASSES, axis=0, nodata=0, unlabeled=None)
    model.save("model")
    write("labels.tif", CLASSES.astype(np.uint8)[None])
    report = evaluated(capsys)
    answers = model.classify(SCENE, axis=0, nodata=0).labels(-1)[CLASSES > 0]
    assert report["no_data"] == np.count_nonzero(answers == -1)
    assert np.sum(report["confusion"], axis=0)[0] == np.count_nonzero(answers == 0) > 0


@pytest.mark.parametrize(
    ("labels", "codes"),
    [
        (["crop", "forêt", "water"], [1, 2, 3]),
        ([-4, 0, 9], [1, 2, 3]),
        ([-4, 2, 9], [-4, 2, 9]),
        ([1, 7, 300], [1, 7, 300]),
    ],
)
def test_a_map_names_its_codes_and_can_serve_as_labels(labels, codes, capsys):
    model = hp.LDA().fit(SCENE, np.array(labels)[CLASSES], axis=0, nodata=0, unlabeled=None)
    model.save("model")
    index = model.classify(SCENE, axis=0, nodata=0).index
    assert (predicted() == np.array([*codes, 0, 0])[index]).all()
    assert map_tags() == {f"CLASS_{code}": str(label) for code, label in zip(codes, labels, strict=True)}
    report = evaluated(capsys, labels="map.tif")
    assert (report["accuracy"], report["classes"]) == (1, labels)


def test_text_classes_cannot_be_compared_with_bare_numbers(capsys):
    hp.LDA().fit(SCENE, np.array(list("abc"))[CLASSES], axis=0).save("model")
    assert "CLASS_<number>" in refusal(capsys, "evaluate model scene.tif --label labels.tif")


@pytest.mark.parametrize(
    "grid",
    [
        {"crs": "+proj=tmerc +lon_0=141 +k=0.9996 +x_0=500000 +ellps=GRS80 +units=m"},
        {"crs": "EPSG:32754", "transform": rasterio.Affine(30, 0, 4e5, 0, -30, 1.4e7)},
        {"transform": rasterio.Affine(30, 0, 4e5 + 1, 0, -30, 4e6)},
    ],
    ids=["spelled out", "another false northing", "rounded"],
)
def test_one_grid_written_two_ways_is_accepted(grid):
    write("labels.tif", LABELS[None], **grid)
    fit()


@pytest.mark.parametrize(
    ("grid", "cause"),
    [
        ({"transform": rasterio.Affine(30, 0, 4e5 + 15, 0, -30, 4e6)}, "0.5 pixels apart"),
        ({"transform": rasterio.Affine(30.1, 0, 4e5, 0, -30, 4e6)}, "1.77 pixels apart"),
        ({"crs": "+proj=utm +zone=54 +ellps=WGS84 +towgs84=100,0,0"}, "pixels apart"),
        ({"crs": "EPSG:4326"}, "cannot be placed"),
        ({"crs": 'LOCAL_CS["site",UNIT["metre",1]]'}, "cannot be placed"),
    ],
)
def test_another_grid_is_refused_with_the_difference(grid, cause, capsys):
    write("labels.tif", LABELS[None], **grid)
    assert cause in refusal(capsys, FIT)


def placed(east=0.0, down=0.0, crs=GRID["crs"], step=1):
    corners = [(0, 0), (0, 500), (300, 0), (300, 500)][::step]
    points = [
        GroundControlPoint(row + down, column, 30 * column + east, -30 * row) for row, column in corners
    ]
    return {"transform": None, "gcps": points, "crs": crs}


@pytest.mark.parametrize("crs", [GRID["crs"], CRS()], ids=["system", "no system"])
@pytest.mark.parametrize("meaning", ["Area", "Point"])
def test_a_map_keeps_control_points(crs, meaning):
    fit()
    write("scene.tif", SCENE, tags={"AREA_OR_POINT": meaning}, **placed(crs=crs))
    predicted()
    with rasterio.open("scene.tif") as scene, rasterio.open("map.tif") as result:
        assert [point.asdict() for point in result.gcps[0]] == [point.asdict() for point in scene.gcps[0]]
        assert (result.gcps[1], result.tags()) == (scene.gcps[1], scene.tags())


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
def test_labels_must_have_the_same_control_points_or_none(capsys):
    write("scene.tif", SCENE, **placed())
    for grid in (placed(), placed(east=0.01, step=-1), {"transform": None, "crs": None}):
        write("labels.tif", LABELS[None], **grid)
        fit()
    for grid in (placed(east=30), placed(down=1), placed(crs="EPSG:32655"), placed(step=2), GRID):
        write("labels.tif", LABELS[None], **grid)
        assert "control points" in refusal(capsys, FIT)


def sensed(latitude):
    terms = np.eye(20).tolist()
    rpcs = rasterio.rpc.RPC(
        0, 1, latitude, 1, terms[0], terms[2], 150, 150, 140, 1, terms[0], terms[1], 265, 265
    )
    return {"transform": None, "crs": None, "rpcs": rpcs}


def test_rpcs_are_kept_and_compared(capsys):
    write("scene.tif", SCENE, **sensed(36))
    write("labels.tif", LABELS[None], **sensed(36))
    fit()
    predicted()
    with rasterio.open("map.tif") as result:
        assert result.rpcs.lat_off == 36
    write("labels.tif", LABELS[None], **sensed(37))
    assert "RPCs differ" in refusal(capsys, FIT)
