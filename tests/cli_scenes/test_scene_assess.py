"""`assess`: a finished map against reference labels."""

import json

import numpy as np
import pytest
import rasterio
from scene_files import GRID, point, refusal, run, write, write_shapes
from support import close

RANDOM = np.random.default_rng(0)
MAP = RANDOM.choice(4, (300, 530), p=[0.1, 0.5, 0.3, 0.1]).astype(np.uint8)
ROWS, COLUMNS = np.divmod(RANDOM.choice(MAP.size, 600, replace=False), 530)
ANSWERS = MAP[ROWS, COLUMNS]
TRUTH = np.where((RANDOM.random(600) < 0.7) & (ANSWERS > 0), ANSWERS, RANDOM.integers(1, 4, 600))
NAMES = np.array(["", "crop", "water", "wood"])


def tag(path, names):
    with rasterio.open(path, "r+") as file:
        file.update_tags(1, **{f"CLASS_{code}": name for code, name in names.items()})


@pytest.fixture(autouse=True)
def files(scene_folder):
    for path in ("map.tif", "bare.tif"):
        write(path, MAP[None], nodata=0)
    tag("map.tif", {code: NAMES[code] for code in (1, 2, 3)})
    points = list(map(point, ROWS, COLUMNS))
    write_shapes("names.gpkg", points, NAMES[TRUTH].tolist())
    write_shapes("numbers.gpkg", points, TRUTH)
    reference = np.zeros_like(MAP)
    reference[ROWS, COLUMNS] = TRUTH
    write("numbers.tif", reference[None])
    write("names.tif", np.where(reference, 4 - reference, 0)[None])
    tag("names.tif", {4 - code: NAMES[code] for code in (1, 2, 3)})


def assessed(capsys, line):
    run(f"assess {line} --json")
    return json.loads(capsys.readouterr().out)


@pytest.mark.parametrize(
    "line",
    [
        "map.tif --label names.gpkg --field cover",
        "map.tif --label names.tif",
        "bare.tif --label numbers.gpkg --field cover",
        "bare.tif --label numbers.tif",
    ],
)
def test_areas_follow_the_formula(line, capsys):
    counts = np.array([[np.sum((i == ANSWERS) & (j == TRUTH)) for j in (1, 2, 3)] for i in (1, 2, 3)])
    mapped = np.bincount(MAP.ravel())[1:] * 900.0
    points = counts.sum(axis=1, keepdims=True)
    found = counts / points
    values = assessed(capsys, line)
    assert values["classes"] == (NAMES[1:].tolist() if "names" in line else [1, 2, 3])
    assert (values["confusion"], values["no_data"]) == (counts.T.tolist(), np.sum(ANSWERS == 0))
    assert (values["mapped_area"], values["area_unit"]) == (mapped.tolist(), "square metre")
    close(values["area"], mapped @ found)
    close(values["area_std_error"], np.sqrt(mapped**2 @ (found * (1 - found) / (points - 1))))
    close(values["weighted_accuracy"], mapped @ found.diagonal() / mapped.sum())
    run(f"assess {line}")
    assert f"{values['area'][0]:,.0f}" in capsys.readouterr().out


def test_a_class_that_the_map_lacks_has_an_area(capsys):
    write_shapes("more.gpkg", list(map(point, ROWS, COLUMNS)), ["bog"] * 50 + NAMES[TRUTH[50:]].tolist())
    values = assessed(capsys, "map.tif --label more.gpkg --field cover")
    assert (values["classes"][0], values["mapped_area"][0]) == ("bog", 0)
    assert values["area"][0] > 0


def test_a_mapped_class_without_points_leaves_the_areas_unknown(capsys):
    kept = ANSWERS != 3
    write_shapes("few.gpkg", list(map(point, ROWS[kept], COLUMNS[kept])), NAMES[TRUTH[kept]].tolist())
    run("assess map.tif --label few.gpkg --field cover --json")
    printed = capsys.readouterr()
    assert json.loads(printed.out)["area"] == [None] * 3
    assert "note: no reference point lies where the map gives the class(es) 'wood'" in printed.err


def test_areas_in_degrees_come_with_a_note(capsys):
    grid = {"crs": "EPSG:4326", "transform": rasterio.Affine(0.01, 0, 9, 0, -0.01, 50)}
    write("degrees.tif", MAP[None], **grid)
    run("assess degrees.tif --label degrees.tif")
    printed = capsys.readouterr()
    assert "square degree" in printed.out
    assert "changes with latitude" in printed.err


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("map.tif --label numbers.gpkg --field cover", "labels like ['1', '2', '3'], but the map's are like"),
        ("bare.tif --label names.gpkg --field cover", "check --field"),
        ("map.tif --label numbers.tif", "CLASS_<number>"),
        ("scene.tif --label numbers.tif", "a map has one band"),
        ("floats.tif --label numbers.tif", "no map of classes"),
        ("empty.tif --label numbers.tif", "no answer in any pixel"),
        ("bare.tif --label empty.tif", "labels no pixel"),
        ("absent.tif --label numbers.tif", "does not exist"),
    ],
)
def test_mistakes(line, cause, capsys):
    write("floats.tif", MAP[None] / 2, **GRID)
    write("empty.tif", MAP[None] * 0)
    assert cause in refusal(capsys, f"assess {line}")
