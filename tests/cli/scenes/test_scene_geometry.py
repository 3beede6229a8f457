"""A polygon labels its own pixels, wherever it lies and however long its edges are."""

import hajipata_rs as hp
import numpy as np
import pytest
import rasterio
import rasterio.warp
import shapely
from scene_files import box, fit, refusal, write, write_shapes
from support import close

#: Each pixel holds its own place, so a class's count and mean tell which pixels it got.
PLACES = np.indices((100, 200)).astype(float)
HALF_MERCATOR = 20037508.342789244


def moved(places, source, target):
    return np.transpose(rasterio.warp.transform(source, target, *np.transpose(places)))


def check(polygon, crs, grid_crs, transform, as_written=None):
    """The pixels must be those whose centres, brought into the polygon's own system, lie in it."""
    write("scene.tif", PLACES, crs=grid_crs, transform=transform)
    centres = moved(np.transpose(rasterio.transform.xy(transform, *PLACES.reshape(2, -1))), grid_crs, crs)
    if crs == "EPSG:4326":
        middle = polygon.centroid.x
        centres[:, 0] = (centres[:, 0] - middle + 180) % 360 + middle - 180
    is_inside = shapely.contains_xy(polygon, centres)
    assert 50 < is_inside.sum() < 19000
    other = shapely.Point(centres[~is_inside][0])
    write_shapes("plot.gpkg", [as_written or polygon, other], [1, 2], crs=crs)
    fit(labels="plot.gpkg --field cover", model="nearest-mean")
    model = hp.load("model")
    assert model.counts_.tolist() == [is_inside.sum(), 1]
    close(model.means_[0], PLACES.reshape(2, -1)[:, is_inside].mean(axis=1))


SCENES_AT_180 = [
    ("EPSG:4326", rasterio.Affine(0.01, 0, 179, 0, -0.01, -16)),
    ("EPSG:4326", rasterio.Affine(0.01, 0, -181, 0, -0.01, -16)),
    ("EPSG:4326", rasterio.Affine(0.01, 0, 178, 0, -0.01, -16)),
    ("EPSG:4326", rasterio.Affine(0.01, 0, -180, 0, -0.01, -16)),
    ("EPSG:32760", rasterio.Affine(1000, 0, 72e4, 0, -1000, 823e4)),
    ("EPSG:3832", rasterio.Affine(1000, 0, 324e4, 0, -1000, -180e4)),
    ("EPSG:3857", rasterio.Affine(1000, 0, HALF_MERCATOR - 1e5, 0, -1000, -180e4)),
    ("EPSG:3857", rasterio.Affine(1000, 0, -HALF_MERCATOR, 0, -1000, -180e4)),
]


@pytest.mark.parametrize("grid", SCENES_AT_180)
@pytest.mark.parametrize("form", ["projected", "past 180", "wrapped"])
def test_a_polygon_across_180(grid, form):
    # The hole starts on the other side than the shell.
    hole = shapely.box(179.9, -16.6, 180.1, -16.5).exterior
    polygon = shapely.Polygon(shapely.box(179.7, -16.8, 180.2, -16.3, ccw=False).exterior, [hole])
    if form == "projected":
        check(shapely.transform(polygon, lambda p: moved(p, "EPSG:4326", "EPSG:32760")), "EPSG:32760", *grid)
    else:
        wrapped = shapely.transform(polygon, lambda places: (places + 180) % 360 - 180)
        check(polygon, "EPSG:4326", *grid, wrapped if form == "wrapped" else None)


@pytest.mark.parametrize("west", [0, -180])
@pytest.mark.parametrize("polygon", [shapely.box(-100, 10, -60, 40), shapely.box(-180, 10, 180, 40)])
def test_a_scene_of_the_whole_earth(west, polygon):
    check(polygon, "EPSG:4326", "EPSG:4326", rasterio.Affine(1.8, 0, west, 0, -1.8, 90))


@pytest.mark.parametrize(
    ("polygon", "crs", "grid_crs", "transform"),
    [
        (
            shapely.box(14, 60, 16, 61),
            "EPSG:4326",
            "EPSG:32633",
            rasterio.Affine(50, 0, 495e3, 0, -50, 6654e3),
        ),
        (
            shapely.box(4e5, 66e5, 6e5, 67e5),
            "EPSG:32633",
            "EPSG:4326",
            rasterio.Affine(1e-3, 0, 15, 0, -1e-3, 60.5),
        ),
    ],
)
def test_long_edges_bend(polygon, crs, grid_crs, transform):
    check(polygon, crs, grid_crs, transform)


def test_a_polygon_round_a_pole_is_refused_on_a_scene_in_degrees(capsys):
    write("scene.tif", PLACES, crs="EPSG:4326", transform=rasterio.Affine(1.8, 0, -180, 0, -0.1, -80))
    write_shapes("cap.gpkg", [shapely.box(-1e5, -1e5, 1e5, 1e5)], [1], crs="EPSG:3031")
    assert "round a pole" in refusal(capsys, "fit scene.tif --label cap.gpkg --field cover -o model")


def test_a_repaired_polygon_keeps_its_area():
    plot = box(10, 10, 20, 30)
    corners = list(plot.exterior.coords)
    repaired = shapely.make_valid(shapely.Polygon([*corners, (41e4, 4e6), corners[0]]))
    assert {part.geom_type for part in repaired.geoms} == {"Polygon", "LineString"}
    write_shapes("plots.gpkg", [repaired, box(50, 50, 60, 60)], [1, 2])
    fit(labels="plots.gpkg --field cover")
    assert hp.load("model").counts_.tolist() == [200, 100]
