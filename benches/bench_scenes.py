"""The command on a scene of 7 × 10,000 × 10,000 values in seven files, with 500 training polygons."""

import time

import numpy as np
import pyogrio
import pytest
import rasterio
import shapely
from bench_command import folder, python  # noqa: F401 (a fixture)
from hajipata_rs._cli import main
from hajipata_rs._cli.scenes.pixels import PixelReader

SIDE, FIELD, CLASSES = 10_000, 50, 8
FILES = [f"B{number}.tif" for number in range(1, 8)]
GRID = {"crs": "EPSG:32654", "transform": rasterio.Affine(30, 0, 4e5, 0, -30, 4e6)}
FIT = ["fit", *FILES, "--label", "plots.gpkg", "--field", "cover", "-o", "model"]
#: Reads the scene and writes the finished map again, without its overviews.
COPY = f"""
import numpy as np, rasterio
codes = np.load("codes.npy", mmap_mode="r")
with rasterio.Env(GDAL_CACHEMAX=128 << 20), rasterio.open("map.tif") as like:
    bands = [rasterio.open(path) for path in {FILES}]
    with rasterio.open("copy.tif", "w", zlevel=1, **like.profile) as target:
        for top in range(0, like.height, 256):
            window = rasterio.windows.Window(0, top, like.width, min(256, like.height - top))
            for band in bands:
                band.read(window=window)
            target.write(codes[top : top + 256], 1, window=window)
"""


def write_scene(layout):
    """Square fields of one class each, so noisy that a pixel alone is often wrong. Returns their classes."""
    random = np.random.default_rng(0)
    fields = np.tile(random.integers(CLASSES, size=(1000 // FIELD, SIDE // FIELD)), (SIDE // 1000, 1))
    truth = fields[: 1000 // FIELD].repeat(FIELD, 0).repeat(FIELD, 1)
    for path in FILES:
        means = random.normal(3000, 300, CLASSES).astype(np.float32)
        part = (means[truth] + 300 * random.standard_normal(truth.shape, np.float32)).astype(np.uint16)
        with rasterio.open(
            path, "w", "GTiff", SIDE, SIDE, 1, dtype="uint16", nodata=0, **GRID, **layout
        ) as file:
            for top in range(0, SIDE, 1000):
                file.write(part, 1, window=rasterio.windows.Window(0, top, SIDE, 1000))
    return fields


def write_polygons(fields):
    rows, columns = np.divmod(np.random.default_rng(1).choice(fields.size, 500, replace=False), len(fields))
    centres = shapely.points(4e5 + 30 * FIELD * (columns + 0.5), 4e6 - 30 * FIELD * (rows + 0.5))
    circles = shapely.to_wkb(shapely.buffer(centres, 30 * 15))
    classes = [fields[rows, columns] + 1]
    pyogrio.raw.write("plots.gpkg", circles, classes, ["cover"], crs=GRID["crs"], geometry_type="Polygon")


def share_read_by_fit(monkeypatch):
    sizes, read = [], PixelReader.read

    def counted(reader, window):
        sizes.append(window.width * window.height)
        return read(reader, window)

    monkeypatch.setattr(PixelReader, "read", counted)
    assert main(FIT) == 0
    return sum(sizes) / SIDE**2


@pytest.mark.parametrize(
    "layout",
    [
        {"tiled": True},
        {},
        {"tiled": True, "blockxsize": 512, "blockysize": 512, "compress": "deflate", "zlevel": 1},
    ],
    ids=["tiles", "strips", "compressed"],
)
def bench_band_files(race, note, layout, monkeypatch):
    fields = write_scene(layout)
    write_polygons(fields)
    start = time.perf_counter()
    peak = python("-m", "hajipata_rs", *FIT)
    seconds = time.perf_counter() - start
    note(f"fit: {seconds:.1f} s, {peak:.0f} MB, asks for {share_read_by_fit(monkeypatch):.1%} of the pixels")

    predict = ["-m", "hajipata_rs", "predict", "model", *FILES, "--smooth", "5", "-o", "map.tif"]
    peaks = [python(*predict)]
    with rasterio.open("map.tif") as result:
        codes = result.read(1)
    assert (codes[FIELD // 2 :: FIELD, FIELD // 2 :: FIELD] == fields + 1).mean() > 0.95
    np.save("codes.npy", codes)
    race(lambda: peaks.append(python(*predict)), {"read and write": lambda: python("-c", COPY)}, target=1 / 3)
    note(f"predict --smooth 5: {max(peaks):.0f} MB (target 1000)")
