"""A small scene, and ways to write rasters and run the command on them."""

import json

import numpy as np
import pyogrio
import rasterio
import shapely
from hajipata_rs._cli import main
from support import blobs

X, Y = blobs(300 * 530 // 3, 5, gap=2)
SCENE = (X.T * 50 + 2000).astype(np.uint16).reshape(5, 300, 530)
SCENE[3, 10:20, 500:] = 0
LABELS = (np.array([1, 7, 300], np.uint16)[Y] * (np.arange(len(Y)) % 17 == 0)).reshape(300, 530)
GRID = {"crs": "EPSG:32654", "transform": rasterio.Affine(30, 0, 4e5, 0, -30, 4e6)}


def write(path, bands, mask=None, alpha=None, tags=None, names=None, scales=None, offsets=None, **options):
    """`alpha` is the number of a band to tag as alpha."""
    count, height, width = bands.shape
    with rasterio.open(path, "w", "GTiff", width, height, count, dtype=bands.dtype, **GRID | options) as file:
        if alpha:
            colours = list(file.colorinterp)
            colours[alpha - 1] = rasterio.enums.ColorInterp.alpha
            file.colorinterp = colours
        file.write(bands)
        file.update_tags(**tags or {})
        if mask is not None:
            file.write_mask(mask)
        if names:
            file.descriptions = names
        if scales:
            file.scales = scales
        if offsets:
            file.offsets = offsets


def box(top, left, bottom, right):
    """A rectangle on the scene, from its edges in pixels."""
    return shapely.box(4e5 + 30 * left, 4e6 - 30 * bottom, 4e5 + 30 * right, 4e6 - 30 * top)


def point(row, column):
    return shapely.Point(4e5 + 30 * (column + 0.5), 4e6 - 30 * (row + 0.5))


def write_shapes(path, shapes, labels, crs=GRID["crs"], field="cover", **options):
    values = np.array(labels, object if any(isinstance(label, str) for label in labels) else None)
    geometries = shapely.to_wkb(np.array(shapes, object))
    pyogrio.raw.write(path, geometries, [values], [field], crs=crs, geometry_type="Unknown", **options)


def read(path):
    with rasterio.open(path) as file:
        return file.read()


def run(line):
    assert main(line.split()) == 0


def fit(scene="scene.tif", labels="labels.tif", model="qda"):
    run(f"fit {scene} --label {labels} --model {model} -o model")


def predicted(scene="scene.tif", options=""):
    run(f"predict model {scene} -o map.tif {options}")
    with rasterio.open("map.tif") as file:
        return file.read(1)


def evaluated(capsys, scene="scene.tif", labels="labels.tif"):
    run(f"evaluate model {scene} --label {labels} --json")
    return json.loads(capsys.readouterr().out)


def refusal(capsys, line):
    """The one message of a command that fails."""
    capsys.readouterr()
    assert main(line.split()) == 1
    (message,) = capsys.readouterr().err.splitlines()
    return message
