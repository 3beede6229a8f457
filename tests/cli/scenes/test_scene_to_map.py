"""The command on GeoTIFF scenes."""

import json

import hajipata_rs as hp
import numpy as np
import pytest
import rasterio
from hajipata_rs._cli import main
from hajipata_rs._cli.arguments import MODELS
from rasterio.control import GroundControlPoint
from scene_files import GRID, LABELS, SCENE, X, Y, evaluated, fit, predicted, write
from support import close, north_carolina, same


@pytest.fixture(autouse=True)
def model(scene_folder):
    hp.QDA().fit(SCENE, LABELS, axis=0, nodata=0, unlabeled=0).save("model")


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize(
    "layout", [{}, {"tiled": True, "compress": "lzw", "interleave": "band"}], ids=["strips", "tiles"]
)
def test_scene_to_map(name, layout, capsys):
    write("scene.tif", SCENE, nodata=0, **layout)
    assert main(f"fit scene.tif --label labels.tif -o model --model {name}".split()) == 0
    model = hp.load("model")
    close(
        model.discriminants(X[:9]),
        MODELS[name]().fit(SCENE, LABELS, axis=0, nodata=0, unlabeled=0).discriminants(X[:9]),
    )
    assert main(["predict", "model", "scene.tif", "-o", "map.tif", "--min-p-value", "0.01"]) == 0
    with rasterio.open("map.tif") as file:
        same(file.read(1), model.classify(SCENE, axis=0, nodata=0, min_p_value=0.01).labels(0))
        assert (file.crs, file.transform, file.nodata) == (GRID["crs"], GRID["transform"], 0)
        assert (file.profile["tiled"], file.profile["compress"]) == (True, "deflate")
    assert main(["predict", "model", "scene.tif", "-o", "map.tif"]) == 0
    with rasterio.open("map.tif") as file:
        same(file.read(1), model.classify(SCENE, axis=0, nodata=0).labels(0))
    assert main(["evaluate", "model", "scene.tif", "--label", "labels.tif", "--json"]) == 0
    expected = hp.evaluate(LABELS, model.classify(SCENE, axis=0, nodata=0), unlabeled=0)
    assert json.loads(capsys.readouterr().out)["confusion"] == expected.confusion.tolist()


def test_masks_label_nodata_and_control_points():
    points = [
        GroundControlPoint(row, column, 30 * column, -30 * row) for row, column in [(0, 0), (0, 9), (9, 0)]
    ]
    write("masked.tif", SCENE + 1, SCENE.all(0), transform=None, gcps=points)
    assert main(["predict", "model", "masked.tif", "-o", "map.tif"]) == 0
    with rasterio.open("map.tif") as file:
        same(file.read(1) != 0, SCENE.all(0))
        assert (len(file.gcps[0]), file.gcps[1]) == (3, GRID["crs"])
    write("labels.tif", np.where(LABELS, LABELS.astype(np.float32), -9)[None], nodata=-9)
    assert main(["fit", "scene.tif", "--label", "labels.tif", "-o", "other"]) == 0
    close(hp.load("other").means_, hp.load("model").means_)


@pytest.mark.parametrize(
    ("line", "causes"),
    [
        ("fit scene.tif --label small.tif -o other", ["300 × 530", "299 × 530"]),
        ("fit scene.tif --label shifted.tif -o other", ["400000", "400030"]),
        ("evaluate model scene.tif --label elsewhere.tif", ["32654", "32655"]),
        ("fit scene.tif --label scene.tif -o other", ["one band"]),
        ("fit scene.tif --label kind -o other", ["kind", "does not exist"]),
        ("predict model labels.tif -o map.tif", ["1 bands", "5 features"]),
        ("predict model scene.tif", ["-o MAP.tif"]),
        ("predict huge scene.tif -o map.tif", ["cannot hold", "2147483650"]),
        ("fit infinite.tif --label everywhere.tif -o other", ["infinity at pixel (299, 400)"]),
        ("fit infinite.tif --label everywhere.tif -o other --model rda", ["infinity at pixel (299, 400)"]),
        ("evaluate model infinite.tif --label everywhere.tif", ["infinity at pixel (299, 400)"]),
        ("predict model complex.tif -o map.tif", ["complex numbers"]),
        ("predict model infinite.tif -o map.tif", ["infinity at pixel (299, 400)"]),
        ("predict model cut.tif -o map.tif", ["cut.tif"]),
    ],
)
def test_mistakes(line, causes, capsys, tmp_path):
    write("small.tif", LABELS[None, 1:])
    write("shifted.tif", LABELS[None], transform=rasterio.Affine(30, 0, 4e5 + 30, 0, -30, 4e6))
    write("elsewhere.tif", LABELS[None], crs="EPSG:32655")
    infinite = SCENE.astype(np.float32)
    infinite[1, 299, 400] = np.inf
    write("infinite.tif", infinite, tiled=True)
    (tmp_path / "cut.tif").write_bytes((tmp_path / "scene.tif").read_bytes()[:900_000])
    write("everywhere.tif", (Y + 1).astype(np.uint8).reshape(1, 300, 530))
    write("complex.tif", SCENE[:, :9].astype(np.complex64))
    hp.QDA().fit(X, Y + 2**31).save("huge")
    assert main(line.split()) == 1
    message = capsys.readouterr().err
    assert all(cause in message for cause in causes), message
    assert not (tmp_path / "map.tif").exists()


def test_a_real_landsat_scene(capsys):
    folder = north_carolina()
    bands = []
    for number in (10, 20, 30, 40, 50):
        with rasterio.open(folder / f"lsat7_2000_{number}.tif") as file:
            bands.append(file.read(1))
            transform = file.transform
    # The labels' system is this one on a later datum, which moves a pixel by under a metre.
    write("landsat.tif", np.array(bands), nodata=-99999, crs="EPSG:32119", transform=transform)
    with rasterio.open(folder / "landsat96_labelled_pixels.tif") as file:
        labels = file.read()
    write("cover.tif", labels, nodata=-99999, crs="EPSG:3358", transform=transform)
    fit("landsat.tif", "cover.tif")
    expected = hp.QDA().fit(np.array(bands), labels[0], axis=0, nodata=-99999, unlabeled=-99999)
    answers = expected.classify(np.array(bands), axis=0, nodata=-99999)
    same(predicted("landsat.tif"), answers.labels(0).astype(np.uint8))
    report = hp.evaluate(labels[0], answers, unlabeled=-99999)
    assert evaluated(capsys, "landsat.tif", "cover.tif")["confusion"] == report.confusion.tolist()
