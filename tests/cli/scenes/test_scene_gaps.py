"""What the command takes for missing in a scene: no-data values, masks and alpha."""

from pathlib import Path

import hajipata_rs as hp
import numpy as np
import pytest
import rasterio
from hajipata_rs._cli import tally
from hajipata_rs._cli.scenes.pixels import PixelReader
from rasterio.rio.main import main_group as rio
from scene_files import LABELS, SCENE, evaluated, fit, predicted, refusal, write
from support import close, same

FULL = np.where(SCENE, SCENE, 2000)
BYTES = np.clip(FULL[:4].astype(int) - 1900, 0, 255).astype(np.uint8)
VISIBLE = np.ones((300, 530), bool)
VISIBLE[250:, :200] = False
LOWEST = np.finfo(np.float32).min


def with_alpha(bands, position=None):
    """Opaque but for a transparent corner, which holds nonsense, and an edge that fades."""
    alpha = (VISIBLE * 255).astype(bands.dtype)
    alpha[:30] = np.arange(1, 31)[:, None]
    return np.insert(np.where(VISIBLE, bands, 7), len(bands) if position is None else position, alpha, axis=0)


def check(capsys, values, visible, model="qda"):
    """All three commands treat scene.tif as `values` with gaps where it is not `visible`."""
    image = np.ma.array(values, mask=np.broadcast_to(~visible, values.shape))
    expected = {"qda": hp.QDA, "rda": hp.RDA}[model]().fit(image, LABELS, axis=0, missing="skip", unlabeled=0)
    fit(model=model)
    close(hp.load("model").means_, expected.means_)
    same(predicted(), expected.classify(image, axis=0).labels(0))
    same(predicted(options="--min-p-value 0"), expected.classify(image, axis=0).labels(0))
    assert evaluated(capsys)["no_data"] == np.count_nonzero(LABELS[~visible])


@pytest.mark.parametrize("model", ["qda", "rda"])
@pytest.mark.parametrize(
    ("bands", "position"),
    [(FULL, 5), (FULL, 1), (FULL.astype(np.float32), 5), (BYTES[:3], 3)],
    ids=["last", "second", "float", "rgba"],
)
def test_alpha_hides_pixels_and_is_no_feature(bands, position, model, capsys):
    write("scene.tif", with_alpha(bands, position), alpha=position + 1)
    check(capsys, bands, VISIBLE, model)


def test_alpha_and_a_no_data_value_both_count(capsys):
    write("scene.tif", with_alpha(BYTES[:3]), nodata=0)
    check(capsys, BYTES[:3], VISIBLE & BYTES[:3].all(axis=0))


@pytest.mark.parametrize("training", ["plain.tif", "alpha.tif"])
def test_alpha_may_come_and_go(training):
    write("plain.tif", FULL)
    write("alpha.tif", with_alpha(FULL), alpha=6)
    fit(training)
    assert predicted("plain.tif").all()
    same(predicted("alpha.tif"), predicted("plain.tif") * VISIBLE)


@pytest.mark.parametrize("width", [5, 6])
def test_alpha_hides_pixels_from_a_model_without_a_record(width):
    scene = with_alpha(FULL)
    write("scene.tif", scene, alpha=6)
    model = hp.LDA().fit(scene[:width], LABELS, axis=0, unlabeled=0)
    model.save("model")
    same(predicted(), model.classify(scene[:width], axis=0).labels(0) * VISIBLE)


@pytest.mark.parametrize("model", ["qda", "rda"])
def test_infrared_tagged_as_alpha_is_a_feature(model, capsys):
    write("scene.tif", BYTES)
    with rasterio.open("scene.tif") as file:
        assert file.colorinterp[3].name == "alpha"
        assert not file.read_masks(1).all()
    check(capsys, BYTES, np.ones_like(VISIBLE), model)
    water = BYTES.copy()
    water[3] = 0
    write("water.tif", water)
    same(predicted("water.tif"), hp.load("model").classify(water, axis=0).labels(0))


def test_true_alpha_does_not_stand_in_for_infrared(capsys):
    write("scene.tif", BYTES)
    write("rgba.tif", with_alpha(BYTES[:3]))
    fit()
    message = refusal(capsys, "predict model rgba.tif -o map.tif")
    assert "band 4 of rgba.tif is alpha" in message
    rio(message.split("`")[1].split()[1:], standalone_mode=False)
    assert predicted("rgba.tif").all()


def test_a_name_settles_that_saturated_infrared_is_a_feature():
    names = ["red", "green", "blue", "nir"]
    write("scene.tif", BYTES, names=names)
    write("snow.tif", with_alpha(BYTES[:3]), names=names)
    fit()
    assert predicted("snow.tif").all()


@pytest.mark.parametrize(
    ("dtype", "nodata", "stored"),
    [
        ("float32", -3.40282e38, LOWEST),
        ("float32", -np.inf, -np.inf),
        ("float64", -9999.9, np.float32(-9999.9)),
        ("uint16", 1.5, 1),
        ("int64", -1, -1),
    ],
)
@pytest.mark.parametrize("has_mask", [False, True])
def test_no_data_is_what_gdal_masks(dtype, nodata, stored, has_mask, capsys):
    scene = FULL.astype(dtype)
    scene[1, :40] = stored
    write("scene.tif", scene, VISIBLE if has_mask else None, nodata=nodata)
    visible = VISIBLE.copy() if has_mask else np.ones_like(VISIBLE)
    visible[:40] = False
    check(capsys, FULL, visible)


def test_each_band_has_its_own_no_data_value(capsys):
    write("scene.tif", FULL)
    bands = "".join(
        f'<PAMRasterBand band="{number}"><NoDataValue>{value}</NoDataValue></PAMRasterBand>'
        for number, value in [(1, 2001), (3, 2002)]
    )
    Path("scene.tif.aux.xml").write_text(f"<PAMDataset>{bands}</PAMDataset>")
    check(capsys, FULL, (FULL[0] != 2001) & (FULL[2] != 2002))


@pytest.mark.parametrize("flags", [[2], [0] * 5], ids=["one for all", "one for each band"])
def test_a_mask_file(flags, capsys, monkeypatch):
    masks = np.full((len(flags), 300, 530), 255, np.uint8)
    masks[-1] *= VISIBLE
    tags = {f"INTERNAL_MASK_FLAGS_{number}": flags[0] for number in range(1, 6)}
    write("scene.tif.msk", masks, tags=tags)
    monkeypatch.setenv("GDAL_DISABLE_READDIR_ON_OPEN", "EMPTY_DIR")
    check(capsys, FULL, VISIBLE & SCENE.all(axis=0))


def test_a_mask_file_that_gdal_would_pass_over_is_refused(capsys):
    line = "fit scene.tif --label labels.tif -o model"
    Path("scene.tif.msk").write_bytes(b"II*\0")
    assert "scene.tif.msk is not a GeoTIFF mask" in refusal(capsys, line)
    Path("scene.tif.msk").unlink()
    write("scene.tif.msk", VISIBLE[None].astype(np.uint8))
    assert "scene.tif.msk is not a GeoTIFF mask" in refusal(capsys, line)


def test_the_usual_scene_needs_no_masks_and_no_floats(monkeypatch):
    write("scene.tif", SCENE, nodata=0, scales=[1e-4] * 5, offsets=[-0.1] * 5)
    kinds, read = set(), PixelReader.read

    def watched(reader, window):
        pixels = read(reader, window)
        kinds.add((type(pixels), pixels.dtype.name))
        return pixels

    monkeypatch.setattr(PixelReader, "read", watched)
    heights, measure = [], hp._core.Classifier.classify

    def counted(model, rows, shape, thresholds, radius, wanted, progress):
        wants_measures, _ = wanted
        if wants_measures:
            heights.append(rows.height)
        return measure(model, rows, shape, thresholds, radius, wanted, progress)

    monkeypatch.setattr(hp._core.Classifier, "classify", counted)
    monkeypatch.setattr(tally, "_MOST_VALUES_MEASURED", 0)
    fit()
    predicted()
    # Only a sample has its distances found.
    assert max(heights) < 5000
    assert kinds == {(np.ndarray, "uint16")}
