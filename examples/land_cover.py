"""From a satellite scene to a land-cover map and its accuracy report. Needs the `raster` extra.

The scene is simulated, and written to the current folder with the map.
"""

import subprocess
import sys

import hajipata_rs as hp
import numpy as np
import rasterio

rng = np.random.default_rng(0)
grid = {"crs": "EPSG:32654", "transform": rasterio.Affine(30, 0, 400_000, 0, -30, 4_000_000)}


def write(path, bands):
    with rasterio.open(path, "w", "GTiff", 800, 600, len(bands), dtype=bands.dtype, nodata=0, **grid) as file:
        file.write(bands)


# Fields of four kinds in six bands, a cloud that is none of them, and an edge without data.
cover = rng.integers(1, 5, (15, 20), np.uint8).repeat(40, axis=0).repeat(40, axis=1)
scene = (rng.uniform(1000, 1600, (6, 5))[:, cover] + rng.normal(0, 60 + 20 * cover, (6, 600, 800))).astype(
    np.uint16
)
scene[:, 100:160, 300:420] = 9000
scene[:, :, :25] = 0
is_surveyed = (rng.random(cover.shape) < 0.02) & (scene[0] < 9000)
is_training = rng.random(cover.shape) < 0.5
write("scene.tif", scene)

# 0 means "unlabelled" in the label rasters, and "no data" in the scene.
model = hp.QDA(priors="equal").fit(scene, cover * (is_surveyed & is_training), axis=0, nodata=0, unlabeled=0)
result = model.classify(scene, axis=0, nodata=0, min_p_value=1e-6)
print(model.summary(), end="\n\n")
print(hp.evaluate(cover * (is_surveyed & ~is_training), result, unlabeled=0))
print(f"cloud rejected: {np.mean(result.index[100:160, 300:420] == hp.REJECTED):.0%}")

# The command does the same window by window, for scenes that do not fit in memory.
model.save("cover.safetensors")
command = "predict cover.safetensors scene.tif --min-p-value 1e-6 -o map.tif"
subprocess.run([sys.executable, "-m", "hajipata_rs", *command.split()], check=True)
with rasterio.open("map.tif") as file:
    print("map.tif equals the result in memory:", np.array_equal(file.read(1), result.labels(0)))
