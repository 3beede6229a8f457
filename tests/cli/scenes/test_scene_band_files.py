"""The band files of another date are known by the part of their names that tells them apart."""

from pathlib import Path

import pytest
from scene_files import SCENE, fit, predicted, refusal, write
from support import same

BANDS = ["B2", "B3", "B4", "B8", "B10"]


def files(pattern, parts, order=range(5)):
    """The band of each position in `order`, in a file that is named by the part at that position."""
    for position in order:
        write(pattern.format(parts[position]), SCENE[position % 5][None], nodata=0)
    return " ".join(pattern.format(parts[position]) for position in order)


@pytest.mark.parametrize(
    ("before", "later", "parts", "later_parts"),
    [
        ("LC08_0601_{}.TIF", "LC09_0617_{}.TIF", BANDS, BANDS),
        ("LC08_0601_{}.TIF", "{}-june.tif", BANDS, ["b02", "b03", "b04", "b08", "b10"]),
        ("s0601{}.tif", "s0617{}.tif", BANDS, BANDS),
        ("2020_06_01_{}.tif", "2020_02_03_{}.tif", "12345", "12345"),
        ("a_{}.tif", "b_{}.tif", *[["B02_10m", "B08_10m", "B8A_20m", "B11_20m", "B12_20m"]] * 2),
        ("{}.tif", "{}.tif", ["dem", *(f"a_{b}" for b in BANDS)], ["dem", *(f"b_{b}" for b in BANDS)]),
    ],
)
def test_files_of_another_date_in_another_order(before, later, parts, later_parts, capsys):
    fit(files(before, parts))
    same(predicted(files(later, later_parts, [4, 0, 3, 1, 2])), predicted())
    assert "note" not in capsys.readouterr().err


def test_further_files_and_unused_ones_do_not_matter():
    parts = ["SR_B2", "SR_B3", "SR_B4", "SR_B5", "ST_B10", "QA_PIXEL"]
    fit(files("0601_{}.tif", parts) + " --bands 1,3,4")
    expected = predicted()
    for order in ([5, 4, 3, 2, 1, 0], [3, 0, 2]):
        same(predicted(files("0617_{}.tif", parts, order)), expected)


@pytest.mark.parametrize("other", ["B8A", "B5", "B80"])
def test_another_band_does_not_stand_for_one_that_is_lacking(other, capsys):
    fit(files("0601_{}.tif", BANDS))
    expected, later = predicted(), files("0617_{}.tif", ["B2", "B3", "B4", other, "B10"])
    assert "needs band 4 (0601_B8.tif)" in refusal(capsys, f"predict model {later} -o other.tif")
    assert not Path("other.tif").exists()
    same(predicted(later, "--bands 1,2,3,4,5"), expected)


def test_names_that_say_nothing_are_read_by_position_with_a_note(capsys):
    fit(files("0601_{}.tif", BANDS))
    same(predicted(files("{}.tif", ["blue", "green", "red", "nir", "heat"])), predicted())
    assert "taken to be in its order: 0601_B2.tif, " in capsys.readouterr().err


def test_a_stack_of_several_dates_must_keep_its_order(capsys):
    fit(files("{}.tif", ["0601_B2", "0601_B10", "0701_B2", "0701_B10", "0801_B2"]))
    parts = ["0603_B2", "0603_B10", "0705_B2", "0705_B10", "0802_B2"]
    same(predicted(files("{}.tif", parts)), predicted())
    later = files("{}.tif", parts, [1, 0, 3, 2, 4])
    assert "in the same order" in refusal(capsys, f"predict model {later} -o other.tif")
