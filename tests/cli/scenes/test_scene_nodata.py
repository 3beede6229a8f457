"""No-data values that a scene does not declare: from `--nodata`, and from the training scene."""

import hajipata_rs as hp
import numpy as np
import pytest
from hajipata_rs._cli import main
from scene_files import LABELS, SCENE, evaluated, fit, predicted, refusal, run, write
from support import close, same

WHOLE = np.maximum(SCENE, 1900)
BORDER = np.zeros((300, 530), bool)
BORDER[:20] = BORDER[:, 500:] = True
LOWEST = float(np.finfo(np.float32).min)


def bordered(value, dtype="uint16"):
    return np.where(BORDER, value, WHOLE).astype(dtype)


@pytest.mark.parametrize(
    ("dtype", "value", "text"),
    [
        ("uint16", 0, "0"),
        ("int16", -9999, "-9999"),
        ("float32", 0.1, "0.1"),
        ("float32", LOWEST, "-3.4028235e38"),
    ],
)
def test_the_option_is_like_a_declared_value(dtype, value, text, capsys):
    scene = bordered(value, dtype)
    scene[2, 100] = value
    write("declared.tif", scene, nodata=value)
    write("bare.tif", scene)
    fit("declared.tif")
    means, expected, report = (
        hp.load("model").means_,
        predicted("declared.tif"),
        evaluated(capsys, "declared.tif"),
    )
    option = f"--nodata={text}"
    fit(f"bare.tif {option}")
    close(hp.load("model").means_, means)
    same(predicted("bare.tif", option), expected)
    assert evaluated(capsys, f"bare.tif {option}") == report
    assert not predicted("bare.tif")[BORDER].any()
    run(f"cluster bare.tif {option} -k 1 -o model")
    close(hp.load("model").means_[0], scene[:, expected > 0].mean(axis=1, dtype=float))


def test_the_option_counts_beside_a_declared_value():
    scene = bordered(0)
    scene[:, 100] = 65535
    write("later.tif", scene, nodata=65535)
    fit()
    same(predicted("later.tif", "--nodata 0") == 0, np.isin(scene[0], [0, 65535]))


@pytest.mark.parametrize("options", ["", "--missing use", "--smooth 3"])
@pytest.mark.parametrize(("dtype", "units"), [("uint16", {}), ("float32", {"offsets": [-1] * 5})])
def test_the_training_scenes_value_hides_pixels_that_have_it_in_every_band(dtype, units, options, capsys):
    later = bordered(0, dtype)
    later[1, 100] = 0
    write("later.tif", later, **units)
    fit()
    same(predicted("later.tif", options) == 0, BORDER)
    assert evaluated(capsys, "later.tif")["no_data"] == np.count_nonzero(LABELS[BORDER])


@pytest.mark.parametrize(("declared", "options"), [(65535, ""), (None, "--nodata nan")])
def test_a_scene_with_a_value_of_its_own_keeps_the_others(declared, options):
    write("later.tif", bordered(0), nodata=declared)
    fit()
    assert predicted("later.tif", options).all()


@pytest.mark.parametrize("dtype", ["uint16", "float32"])
def test_a_value_that_the_later_type_lacks_hides_nothing(dtype):
    write("scene.tif", bordered(-1e308, "float64"), nodata=-1e308)
    write("later.tif", WHOLE.astype(dtype))
    fit()
    assert predicted("later.tif").all()


def test_mistakes(capsys):
    fit()
    with open("rows.csv", "w") as file:
        file.write("a,k\n1,2\n")
    assert "--nodata is for scenes" in refusal(capsys, "predict model rows.csv --nodata 0")
    with pytest.raises(SystemExit):
        main(["predict", "model", "scene.tif", "--nodata", "0", "--nodata", "1", "-o", "map.tif"])
    assert "only once" in capsys.readouterr().err
