"""`--missing use`, `--calibrate` and `--compact` on scenes, and the whole job on a real one."""

import json
import os

import hajipata_rs as hp
import numpy as np
import pytest
import rasterio.features
from hajipata_rs._cli import main
from scene_files import (
    GRID,
    LABELS,
    SCENE,
    box,
    evaluated,
    fit,
    predicted,
    read,
    refusal,
    run,
    write,
    write_shapes,
)
from support import close, north_carolina, same

HOLED = SCENE.copy()
HOLED[1, :, :200] = HOLED[:, 280:] = 0
READING = {"axis": 0, "nodata": 0, "unlabeled": 0}


@pytest.mark.parametrize("name", ["qda", "rda"])
@pytest.mark.parametrize("scene", ["holed.tif", "first.tif second.tif"])
def test_a_model_that_was_fitted_with_gaps_answers_with_them(name, scene, capsys):
    write("holed.tif", HOLED, nodata=0)
    write("first.tif", np.where(HOLED[:2], HOLED[:2], -9.0).astype(np.float32), nodata=-9)
    write("second.tif", HOLED[2:], nodata=0)
    expected = {"qda": hp.QDA, "rda": hp.RDA}[name](missing="use").fit(HOLED, LABELS, **READING)
    fit(f"{scene} --missing use", model=name)
    close(hp.load("model").means_, expected.means_)
    result = expected.classify(HOLED, axis=0, nodata=0)
    same(predicted(scene), result.labels(0))
    same(predicted(scene) > 0, HOLED.any(axis=0))
    assert (
        evaluated(capsys, scene)["confusion"] == hp.evaluate(LABELS, result, unlabeled=0).confusion.tolist()
    )


def test_any_model_can_answer_without_a_band(capsys):
    fit()
    later = HOLED.copy()
    later[4] = 0
    write("later.tif", later, nodata=0)
    assert "pass --missing use" in refusal(capsys, "predict model later.tif -o map.tif")
    expected = hp.load("model").classify(later, axis=0, nodata=0, missing="use")
    same(predicted("later.tif", "--missing use"), expected.labels(0))


def test_alpha_hides_only_its_own_file():
    opacity = np.full((1, 300, 530), 255, np.uint16)
    opacity[:, :50] = 0
    write("first.tif", np.concatenate([SCENE[:2], opacity]), nodata=0, alpha=3)
    write("second.tif", SCENE[2:], nodata=0)
    fit()
    seen = SCENE.copy()
    seen[:2, :50] = 0
    expected = hp.load("model").classify(seen, axis=0, nodata=0, missing="use")
    same(predicted("first.tif second.tif", "--missing use"), expected.labels(0))


def test_a_class_that_lacks_a_band_is_told_the_cure(capsys):
    write("scene.tif", np.where((LABELS == 7) & (np.arange(5) == 2)[:, None, None], 0, SCENE), nodata=0)
    message = refusal(capsys, "fit scene.tif --label labels.tif -o model")
    assert "(band 3 in " in message
    assert "Pass --missing use" in message


@pytest.mark.parametrize("dtype", ["uint16", "float32"])
def test_clusters_with_gaps(dtype):
    write("holed.tif", HOLED[:, 200:, 100:300].astype(dtype), nodata=0)
    run("cluster holed.tif -k 3 --missing use -o model")
    rows = np.where(HOLED, HOLED, np.nan)[:, 200:, 100:300].reshape(5, -1).T
    np.testing.assert_allclose(
        hp.load("model").means_, hp.GaussianMixture(3, missing="use").fit(rows).means_, 1e-3
    )
    same(predicted("holed.tif") > 0, HOLED[:, 200:, 100:300].any(axis=0))


def test_calibration_keeps_each_polygon_in_one_fold():
    shapes = [box(20 * k, 30 * k, 20 * k + 3, 30 * k + 4) for k in range(12)]
    write_shapes("plots.gpkg", shapes, [1, 2] * 6)
    groups = rasterio.features.rasterize(
        zip(shapes, range(1, 13), strict=True), (300, 530), transform=GRID["transform"]
    )
    labels = np.where(groups, 2 - groups % 2, 0)
    fit(labels="plots.gpkg --field cover --calibrate")
    expected = hp.QDA().fit(SCENE, labels, **READING).calibrate(SCENE, labels, groups=groups, **READING)
    assert hp.load("model").temperature_ == pytest.approx(expected.temperature_)
    assert expected.temperature_ != 1
    assert hp.load("model").features_.bands


def test_a_compact_model_keeps_its_bands():
    fit("scene.tif --bands 4,2")
    size, expected = os.path.getsize("model"), predicted()
    fit("scene.tif --bands 4,2 --compact")
    assert os.path.getsize("model") < size
    same(predicted(), expected)


def test_the_whole_job_on_a_real_scene(capsys):
    folder = north_carolina()
    bands = sorted(map(str, folder.glob("lsat7_2000_*.tif")))
    training, reference = (
        ["--label", str(folder / f"landsat96_{kind}.shp"), "--field", "label"]
        for kind in ("polygons", "points")
    )
    assert main(["fit", *bands, *training, "--missing", "use", "-o", "model"]) == 0
    assert main(["predict", "model", *bands, "--smooth", "5", "-o", "map.tif"]) == 0
    assert main(["assess", "map.tif", *reference, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["accuracy"] >= 0.62
    assert np.unique(read("map.tif")).tolist() == list(range(8))
    same(read("map.tif") > 0, np.any([read(band) > -9999 for band in bands], axis=0))
