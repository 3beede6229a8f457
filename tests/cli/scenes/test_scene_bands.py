"""The command matches a later scene's bands to the training scene's, by name and by unit."""

from pathlib import Path

import hajipata_rs as hp
import numpy as np
import pytest
import rasterio.shutil
from scene_files import LABELS, SCENE, evaluated, fit, predicted, refusal, write
from support import change_description, close, description_in, same

NAMES = ["blue", "green", "red", "nir", "swir"]
ORDER = [3, 0, 4, 2, 1]
REFLECTANCE = {"scales": [1e-4] * 5, "offsets": [0] * 5}
PREDICT = "predict model later.tif -o other.tif"


def shifted(amount):
    return np.where(SCENE, SCENE + amount, 0).astype(np.uint16)


@pytest.mark.parametrize("model", ["qda", "rda"])
@pytest.mark.parametrize("options", ["", "--min-p-value 0.01"])
def test_a_declared_offset_gives_the_same_map(model, options, capsys):
    write("scene.tif", SCENE, nodata=0, **REFLECTANCE)
    write("later.tif", shifted(1000), nodata=0, scales=[1e-4] * 5, offsets=[-0.1] * 5)
    fit(model=model)
    same(predicted("later.tif", options), predicted("scene.tif", options))
    assert evaluated(capsys, "later.tif") == evaluated(capsys)


def test_each_band_has_its_own_units_and_takes_them_along():
    scales, offsets = np.array([1, 2, 0.5, 4, 8]), np.array([0, -7, 3, 0, 100])
    write("scene.tif", SCENE, nodata=0, names=NAMES, scales=list(scales), offsets=list(offsets))
    physical = np.where(SCENE, (SCENE.T * scales + offsets).T / 4 - 5, -9999)
    names = [NAMES[band] for band in ORDER]
    write("later.tif", physical[ORDER], nodata=-9999, names=names, scales=[4] * 5, offsets=[20] * 5)
    fit()
    same(predicted("later.tif"), predicted())


def test_units_declared_by_one_scene_only_are_converted_with_a_note(capsys):
    write("scene.tif", SCENE, nodata=0, **REFLECTANCE)
    write("later.tif", np.where(SCENE, SCENE * 1e-4, np.nan))
    fit()
    same(predicted("later.tif"), predicted())
    assert "lost its scale and offset" in capsys.readouterr().err


def test_names_units_and_no_data_in_a_side_file(capsys):
    write("scene.tif", SCENE, nodata=0, names=NAMES, **REFLECTANCE)
    write("later.tif", shifted(1000)[ORDER])
    bands = "".join(
        f'<PAMRasterBand band="{number}"><Description>{NAMES[band]}</Description><Scale>1e-4</Scale>'
        "<Offset>-0.1</Offset><NoDataValue>0</NoDataValue></PAMRasterBand>"
        for number, band in enumerate(ORDER, 1)
    )
    Path("later.tif.aux.xml").write_text(f"<PAMDataset>{bands}</PAMDataset>")
    fit()
    same(predicted("later.tif"), predicted())
    Path("later.tif.aux.xml").write_text(f"<PAMDataset>{bands[:300]}")
    assert "later.tif.aux.xml is damaged" in refusal(capsys, PREDICT)


def test_a_scale_of_zero_is_refused(capsys):
    fit()
    write("later.tif", SCENE, scales=[1, 0, 1, 1, 1])
    assert "band 2 of later.tif declares the scale 0" in refusal(capsys, PREDICT)
    assert "declares the scale 0" in refusal(capsys, "fit later.tif --label labels.tif -o other")


@pytest.mark.parametrize(
    ("order", "names"),
    [
        (ORDER, [NAMES[band] for band in ORDER]),
        (ORDER, [f" {NAMES[band].upper()}" for band in ORDER]),
        ([0, *ORDER, 1], ["cloud", *(NAMES[band] for band in ORDER), ""]),
    ],
    ids=["order", "case", "extra bands"],
)
def test_bands_are_found_by_name(order, names, capsys):
    write("scene.tif", SCENE, nodata=0, names=NAMES)
    later = SCENE[order]
    if len(order) > 5:
        later[0, :99] = later[-1] = 0  # Gaps in bands that the model does not use hide nothing.
    write("later.tif", later, nodata=0, names=names)
    fit()
    same(predicted("later.tif"), predicted())
    assert evaluated(capsys, "later.tif") == evaluated(capsys)


@pytest.mark.parametrize(
    ("before", "later", "has_note"),
    [
        (NAMES, None, True),
        (NAMES, ["blue", "", "", "", ""], True),
        (None, NAMES, False),
        (["a", "a", "b", "b", ""], ["a", "a", "b", "b", ""], False),
    ],
)
def test_bands_without_distinct_names_are_read_by_position(before, later, has_note, capsys):
    write("scene.tif", SCENE, nodata=0, names=before)
    write("later.tif", SCENE, nodata=0, names=later)
    fit()
    same(predicted("later.tif"), predicted())
    assert ("training scene's order" in capsys.readouterr().err) == has_note


@pytest.mark.parametrize(
    ("before", "later", "cause"),
    [
        (NAMES, [*NAMES[:4], "thermal"], "named 'swir', but later.tif has no band"),
        (NAMES, NAMES[:4], "named 'swir', but later.tif has no band"),
        (NAMES, [*NAMES, "red"], "named 'red', but later.tif has 2 bands"),
        (NAMES, ["", "blue", "", "", ""], "same names in the same order"),
        (["a", "a", "b", "b", "c"], ["b", "b", "a", "a", "c"], "same names in the same order"),
        (["a", "", "", "", ""], ["", "a", "", "", ""], "same names in the same order"),
        (None, [*NAMES, "thermal"], "6 bands of measurements, but the model has 5"),
    ],
)
def test_bands_that_cannot_be_matched_are_refused(before, later, cause, capsys):
    write("scene.tif", SCENE, nodata=0, names=before)
    write("later.tif", SCENE[np.arange(len(later)) % 5], nodata=0, names=later)
    fit()
    assert cause in refusal(capsys, PREDICT)
    assert cause in refusal(capsys, "evaluate model later.tif --label labels.tif")
    assert not Path("other.tif").exists()


def test_a_model_without_a_record_reads_stored_values_by_position():
    model = hp.QDA().fit(SCENE, LABELS, axis=0, nodata=0, unlabeled=0)
    model.save("model")
    write("later.tif", SCENE, nodata=0, names=NAMES[::-1], scales=[3] * 5, offsets=[-9] * 5)
    same(predicted("later.tif"), model.classify(SCENE, axis=0, nodata=0).labels(0))


@pytest.mark.parametrize("model", ["lda", "rda"])
@pytest.mark.parametrize(("dtype", "nodata"), [("uint16", 0), ("float32", -9999), ("float32", np.nan)])
def test_empty_bands_are_ignored(model, dtype, nodata, capsys):
    fit(model=model)
    means, expected = hp.load("model").means_, predicted()
    scene = np.where(SCENE, SCENE.astype(dtype), nodata)
    declared = None if np.isnan(nodata) else nodata
    write("empty.tif", np.insert(scene, [0, 3], nodata, axis=0), nodata=declared)
    fit("empty.tif", model=model)
    assert "band 1, band 5" in capsys.readouterr().err
    close(hp.load("model").means_, means)
    write("filled.tif", np.insert(scene, [0, 3], 77, axis=0), nodata=declared)
    for later in ("empty.tif", "filled.tif", "scene.tif"):
        same(predicted(later), expected)


def test_a_band_with_data_only_in_the_last_window_is_not_empty():
    scene = SCENE.copy()
    scene[2, :280] = 0
    write("scene.tif", scene, nodata=0)
    fit()
    assert hp.load("model").n_features_in_ == 5


def test_an_empty_band_that_the_model_needs_is_named(capsys):
    fit()
    later = SCENE.copy()
    later[2] = 0
    write("later.tif", later, nodata=0, names=NAMES)
    assert "no data anywhere in later.tif: band 3 ('red')" in refusal(capsys, PREDICT)
    write("later.tif", SCENE * 0, nodata=0)
    assert not predicted("later.tif").any()
    assert "no data in any pixel" in refusal(capsys, "fit later.tif --label labels.tif -o other")


def test_the_record_is_plain_and_is_checked(capsys):
    write("scene.tif", SCENE[:2], names=["red", ""], scales=[0.5, 1], offsets=[-1, 0])
    fit()
    red = {"name": "red", "scale": 0.5, "offset": -1, "used": True}
    assert description_in("model")["scene"] == {
        "bands": [red, {"name": None, "scale": 1, "offset": 0, "used": True}]
    }
    for record in ({"bands": [red]}, {"bands": [{}, {}]}, {"bands": 1}):
        change_description("model", scene=record)
        assert "damaged" in refusal(capsys, "predict model scene.tif -o map.tif")


def write_envi(bad_band_list):
    rasterio.shutil.copy("scene.tif", "scene.img", driver="ENVI")
    with open("scene.hdr", "a") as header:
        header.write(f"{bad_band_list}\n")


@pytest.mark.parametrize("listed", ["bbl = {1, 0, 1, 1, 0}", "BBL = {\n 1.0, 0.000e+00,\n 1,1, 0.0 }"])
def test_bad_bands_are_no_features_unless_named(listed, capsys):
    write_envi(listed)
    good = SCENE[[0, 2, 3]]
    model = hp.QDA().fit(good, LABELS, axis=0, nodata=0, unlabeled=0)
    expected = model.classify(good, axis=0, nodata=0).labels(0)
    model.save("model")
    same(predicted("scene.img"), expected)
    fit("scene.img")
    assert "marks as bad, unless --bands names it: band 2, band 5" in capsys.readouterr().err
    same(predicted("scene.img"), expected)
    fit("scene.img --bands 1-3")
    assert hp.load("model").features_.titles == ["band 1", "band 2", "band 3"]
    predicted("scene.img")
    assert "uses what the header of scene.img marks as bad: band 2" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("flags", "cause"),
    [("1, 0", "each of 5"), ("1, 0, x, 1, 1", "each of 5"), ("0, 0, 0, 0, 0", "every band")],
)
def test_a_useless_list_of_bad_bands(flags, cause, capsys):
    write_envi(f"bbl = {{{flags}}}")
    assert cause in refusal(capsys, "fit scene.img --label labels.tif -o model")


def test_a_palettes_numbers_are_no_features_unless_named(capsys):
    write("later.tif", SCENE[:1], photometric="palette")
    with rasterio.open("later.tif", "r+") as file:
        file.write_colormap(1, {2000: (255, 0, 0, 255)})
    fit("scene.tif --bands 1")
    for line in (
        PREDICT,
        "fit scene.tif later.tif --label labels.tif -o out",
        "cluster later.tif -k 2 -o out",
    ):
        assert "-expand rgb" in refusal(capsys, line)
    same(predicted("later.tif --bands 1"), predicted())
