"""A long outline is shared out among the squares of the scene, and labels the same pixels."""

from types import SimpleNamespace

import numpy as np
import pytest
import rasterio.features
import shapely
from hajipata_rs._cli.scenes.labels import placing
from hajipata_rs._cli.scenes.labels.vector import LabelShapes
from hajipata_rs._cli.scenes.labels.vector_file import Shapes
from scene_files import GRID
from support import same

SIDE = 1024
#: Its numbers are exact, so that a vertex can lie exactly on a pixel's centre.
TRANSFORM = rasterio.Affine(32, 0, 0, 0, -32, 0)


def star(count, random):
    angles = np.linspace(0, 2 * np.pi, count, endpoint=False)
    radii = 450 + 150 * np.sin(7 * angles) + random.uniform(0, 9, count)
    return shapely.Polygon(512 + np.c_[radii * np.cos(angles), radii * np.sin(angles)])


def steps(random):
    """Concave, with level edges through the centres of pixels."""
    corners = random.integers(-100, SIDE, (60, 2)) + 0.5
    union = shapely.union_all(shapely.box(*corners.T, *(corners + random.integers(20, 300, (60, 2))).T))
    return max(shapely.get_parts(union), key=shapely.area)


def repeated(polygon):
    return shapely.Polygon(np.repeat(shapely.get_coordinates(polygon.exterior), 2, axis=0))


POLYGONS = {
    "star": lambda random: star(2000, random),
    "holes": lambda random: (
        star(500, random)
        .difference(shapely.multipoints(random.uniform(0, SIDE, (200, 2))).buffer(9))
        .buffer(0.1)
    ),
    "diagonal": lambda random: shapely.LineString([(20, 20), (1000, 990)]).buffer(9).segmentize(0.5),
    "crossing": lambda random: shapely.Polygon(random.uniform(-500, 1500, (60, 2))),
    "steps": steps,
    "reversed": lambda random: steps(random).reverse(),
    "repeated": lambda random: repeated(steps(random)),
}


def labelled(parts):
    """The pixels that the command reads as labelled."""
    zeros = np.zeros(len(parts), int)
    shapes = Shapes("plots", GRID["crs"], parts, zeros, np.array([1]), zeros[:1])
    grid = SimpleNamespace(
        crs=rasterio.CRS.from_string(GRID["crs"]), transform=TRANSFORM, width=SIDE, height=SIDE
    )
    reader = SimpleNamespace(grid=grid, read=lambda window: np.zeros((1, window.height, window.width)))
    labels = LabelShapes(shapes, SimpleNamespace(name="scene", grid=grid))
    return np.sort(np.concatenate([samples.places for samples in labels.training_samples(reader)]))


def on_the_ground(polygon):
    return shapely.get_parts(shapely.transform(polygon, lambda pixels: pixels * [32, -32]))


@pytest.mark.parametrize("kind", POLYGONS)
def test_the_pixels_are_those_of_the_whole_outline(kind, monkeypatch):
    monkeypatch.setattr(placing, "_MANY_VERTICES", 0)
    for seed in range(4):
        parts = on_the_ground(POLYGONS[kind](np.random.default_rng(seed)))
        whole = rasterio.features.rasterize(parts, (SIDE, SIDE), transform=TRANSFORM)
        same(labelled(parts), np.flatnonzero(whole))


@pytest.mark.parametrize("kind", ["star", "holes", "diagonal"])
def test_each_vertex_is_rasterised_about_once(kind, monkeypatch):
    counts, rasterize = [], rasterio.features.rasterize

    def counting(shapes, *arguments, **options):
        shapes = list(shapes)
        counts.extend(shapely.get_num_coordinates(shapely.geometry.shape(shape)) for shape, _ in shapes)
        return rasterize(shapes, *arguments, **options)

    monkeypatch.setattr(rasterio.features, "rasterize", counting)
    parts = on_the_ground(POLYGONS[kind](np.random.default_rng(0)))
    labelled(parts)
    assert 0 < sum(counts) < 1.5 * shapely.get_num_coordinates(parts).sum()
