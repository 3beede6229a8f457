"""`assess`: a finished map against reference labels."""

import json

import numpy as np
import pytest
import rasterio
import rasterio.warp
from scene_files import GRID, box, point, refusal, run, write, write_shapes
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


def zone_areas(latitudes):
    """Square metres for a degree of longitude between each two latitudes, on the ellipsoid of WGS 84."""
    e, sines = 0.0818191908426, np.sin(np.radians(latitudes))
    from_equator = 6378137**2 * (1 - e**2) / 2 * (sines / (1 - (e * sines) ** 2) + np.arctanh(e * sines) / e)
    return np.abs(np.diff(from_equator)) * np.pi / 180


@pytest.mark.parametrize(
    ("crs", "transform"),
    [
        ("EPSG:4326", rasterio.Affine(0.01, 0, 9, 0, -0.01, 50)),
        ("EPSG:4326", rasterio.Affine(0.6, 0, 0, 0, -0.6, 90)),
        ("EPSG:3857", rasterio.Affine(30, 0, 1e6, 0, -30, 8.4e6)),
        ("EPSG:3857", rasterio.Affine(5e4, 0, 1e7, 0, -5e4, 1.4e7)),
        ("EPSG:4087", rasterio.Affine(1e3, 0, 0, 0, 1e3, -7e6)),
    ],
)
def test_areas_are_on_the_ground(crs, transform, capsys):
    zones = (1 + np.arange(300) // 100).repeat(530).reshape(1, 300, 530)
    write("zones.tif", zones.astype(np.int16), crs=crs, transform=transform)
    y = transform.f + transform.e * np.array([0, 100, 200, 300])
    x, latitudes = rasterio.warp.transform(crs, "EPSG:4326", [transform.a] * 4, y)
    values = assessed(capsys, "zones.tif --label zones.tif")
    np.testing.assert_allclose(values["mapped_area"], 530 * x[0] * zone_areas(latitudes), 1e-3)
    assert values["area_unit"] == "square metre"


@pytest.mark.parametrize(
    ("crs", "transform", "unit"),
    [
        ("EPSG:2264", rasterio.Affine(100, 0, 2e6, 0, -100, 7e5), "square US survey foot"),
        ("ESRI:54009", rasterio.Affine(7e4, 0, -18.55e6, 0, -7e4, 10.5e6), "square metre"),
        ('LOCAL_CS["site",UNIT["metre",1]]', rasterio.Affine(2, 0, 0, 0, -2, 0), "square metre"),
    ],
)
def test_a_true_or_an_unknown_projection_keeps_its_areas(crs, transform, unit, capsys):
    write("other.tif", MAP[None], crs=crs, transform=transform)
    values = assessed(capsys, "other.tif --label other.tif")
    np.testing.assert_allclose(values["mapped_area"], np.bincount(MAP.ravel())[1:] * transform.a**2, 0.01)
    assert values["area_unit"] == unit


def test_a_rare_class_is_not_flattered_by_its_share_of_the_points(capsys):
    rare = np.ones((300, 530), np.uint8)
    rare[:3] = 2
    write("rare.tif", rare[None])
    points = [point(row, 2 * column) for row in (0, 100) for column in range(50)]
    write_shapes("equal.gpkg", points, [2] * 55 + [1] * 45)
    values = assessed(capsys, "rare.tif --label equal.gpkg --field cover")
    close(values["recall"], [1, 50 / 55])
    close(values["weighted_recall"], [1, 0.01 / (0.01 + 0.99 * 0.1)])
    close(values["weighted_precision"], [0.9, 1])
    close(values["weighted_precision_std_error"], [np.sqrt(0.09 / 49), 0])
    run("assess rare.tif --label equal.gpkg --field cover")
    assert f"0.0917          {values['weighted_recall_std_error'][1]:.4f}" in capsys.readouterr().out


def test_polygons_give_no_standard_errors_or_estimates(capsys):
    write_shapes("plots.gpkg", [box(0, 0, 30, 30), box(50, 50, 90, 90), point(200, 200)], [1, 2, 3])
    values = assessed(capsys, "bare.tif --label plots.gpkg --field cover")
    assert values["area"] == values["area_std_error"] == values["weighted_recall_std_error"] == [None] * 3
    assert values["weighted_accuracy_std_error"] is None
    assert values["mapped_area"] == (np.bincount(MAP.ravel())[1:] * 900.0).tolist()
    run("assess bare.tif --label plots.gpkg --field cover")
    printed = capsys.readouterr()
    assert "hajipata compare" in printed.err
    assert "standard error" not in printed.out


def test_a_raster_of_patches_gets_a_note(capsys):
    for labels, has_note in [("numbers.tif", False), ("bare.tif", True)]:
        run(f"assess bare.tif --label {labels}")
        assert ("lie in patches" in capsys.readouterr().err) == has_note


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
