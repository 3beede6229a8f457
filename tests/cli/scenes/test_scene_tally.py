"""`predict` says what it made, and stops on a scene that resembles no class."""

import re
from pathlib import Path

import hajipata_rs as hp
import numpy as np
import pytest
import rasterio
from hajipata_rs._cli import tally
from scene_files import SCENE, fit, predicted, refusal, run, write

WAYS = ["", "--smooth 5", "--confidence sure.tif", "--smooth 3 --confidence sure.tif --probabilities all.tif"]


@pytest.fixture(autouse=True)
def model(scene_folder, capsys):
    fit()
    capsys.readouterr()


def table_in(text):
    rows = re.findall(r"(?m)^(\d+|\(.*\))((?: +[\d,]+)+)$", text)
    return {name: [int(cell) for cell in cells.replace(",", "").split()] for name, cells in rows}


@pytest.mark.parametrize("options", WAYS)
def test_the_pixels_and_areas_of_each_class(options, capsys):
    codes = predicted(options=f"{options} --min-p-value 0.05")
    counts = {str(code): np.count_nonzero(codes == code) for code in (1, 7, 300)}
    counts |= {"(rejected)": np.count_nonzero(codes == 0) - 300, "(no data)": 300}
    printed = capsys.readouterr().err
    assert table_in(printed) == {name: [count, 900 * count] for name, count in counts.items()}
    assert "square metre" in printed
    assert "note" not in printed


def test_the_areas_are_on_the_ground(capsys):
    write("later.tif", SCENE, nodata=0, crs="EPSG:3857", transform=rasterio.Affine(30, 0, 0, 0, -30, 8.4e6))
    predicted("later.tif", "--smooth 3")
    pixels, areas = np.transpose(list(table_in(capsys.readouterr().err).values()))
    np.testing.assert_allclose(areas, pixels * 900 / 4, 0.01)


@pytest.mark.parametrize("options", WAYS)
@pytest.mark.parametrize("is_large", [False, True])
def test_far_pixels_are_counted_and_nodata_removes_them(options, is_large, capsys, monkeypatch):
    if is_large:
        monkeypatch.setattr(tally, "_MOST_VALUES_MEASURED", 0)
    later = np.maximum(SCENE, 1900)
    later[:, :, :53] = 7
    write("later.tif", later)
    predicted("later.tif", options)
    far = re.search(r"([\d,]+) of the 159,000 pixels with data .* are far", capsys.readouterr().err)
    assert int(far[1].replace(",", "")) == pytest.approx(15_900, rel=0.1 * is_large)
    predicted("later.tif", f"{options} --nodata 7")
    assert "far" not in capsys.readouterr().err


@pytest.mark.parametrize("options", WAYS)
@pytest.mark.parametrize("data_rows", [300, 1])
def test_a_scene_that_is_mostly_far_writes_nothing(options, data_rows, capsys):
    later = np.full(SCENE.shape, np.nan)
    later[:, -data_rows:] = SCENE[:, -data_rows:] * 1e4
    write("later.tif", later)
    Path("map.tif").write_text("earlier")
    before = set(Path().iterdir())
    message = refusal(capsys, f"predict model later.tif -o map.tif {options}")
    assert all(
        cause in message for cause in ("units", "band order", "no-data", "clouds", "--max-distance inf")
    )
    assert (set(Path().iterdir()), Path("map.tif").read_text()) == (before, "earlier")
    assert predicted("later.tif", f"{options} --max-distance inf")[-1].all()
    assert "(100%) are far" in capsys.readouterr().err
    assert not predicted("later.tif", f"{options} --min-p-value 1e-9").any()


def test_a_table_is_counted_and_never_stopped(capsys):
    hp.LDA.from_parameters([[0], [2]], [[1]]).save("model")
    Path("rows.csv").write_text("a\n0\n-9.9\n12.1\n99\n-99\n1e3\nNA\n")
    run("predict model rows.csv")
    printed = capsys.readouterr()
    assert len(printed.out.splitlines()) == 8
    assert table_in(printed.err) == {"0": [3], "1": [3], "(no data)": [1]}
    assert "4 of the 6 rows with data (66.7%) are far" in printed.err
