"""The command on GeoTIFF scenes."""

import json

import hajipata_rs as hp
import numpy as np
import pytest
import rasterio
from hajipata_rs._cli import main, rasters
from hajipata_rs._cli.arguments import MODELS
from rasterio.control import GroundControlPoint
from support import blobs, close, same

X, Y = blobs(300 * 530 // 3, 5, gap=2)
SCENE = (X.T * 50 + 2000).astype(np.uint16).reshape(5, 300, 530)
SCENE[3, 10:20, 500:] = 0
LABELS = (np.array([1, 7, 300], np.uint16)[Y] * (np.arange(len(Y)) % 17 == 0)).reshape(300, 530)
GRID = {"crs": "EPSG:32654", "transform": rasterio.Affine(30, 0, 4e5, 0, -30, 4e6)}


def write(path, bands, mask=None, **options):
    count, height, width = bands.shape
    with rasterio.open(path, "w", "GTiff", width, height, count, dtype=bands.dtype, **GRID | options) as file:
        file.write(bands)
        if mask is not None:
            file.write_mask(mask)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(rasters, "_WINDOW_BYTES", 1 << 20)
    write("scene.tif", SCENE, nodata=0)
    write("labels.tif", LABELS[None])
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
        ("predict zero scene.tif -o map.tif", ["0 for no data"]),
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
    hp.QDA().fit(X, Y).save("zero")
    assert main(line.split()) == 1
    message = capsys.readouterr().err
    assert all(cause in message for cause in causes), message
    assert not (tmp_path / "map.tif").exists()
