"""The command's `fit` says which rows it used, and lets no class vanish."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import rasterio
from support import blobs


@pytest.mark.parametrize("model", ["qda", "rda"])
def test_a_table(run, model):
    X, y = blobs(20, 2)
    table = pd.DataFrame(X, columns=["a", "b"]).assign(kind=np.array(["oak", "elm", "fir"])[y])
    table.loc[np.flatnonzero(y == 0)[:3], "a"] = np.nan
    table.to_csv("gaps.csv", index=False)
    line = f"fit gaps.csv --label kind --skip-missing --model {model} -o"
    run(line, "some")
    assert [row.split() for row in run.stderr.splitlines()[1:4]] == [
        ["elm", "20", "0"],
        ["fir", "20", "0"],
        ["oak", "17", "3"],
    ]
    assert "column 'a' in 3" in run.stderr
    table.loc[y == 1, "b"] = np.nan
    table.to_csv("gaps.csv", index=False)
    assert "class 'elm' has no rows to fit: all 20 were left out" in run(line, "none", fails=True)
    assert "column 'b' in 20" in run.stderr
    assert not Path("none").exists()


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
def test_a_scene_names_bands_as_its_user_counts_them(run):
    labels = np.arange(1, 4, dtype=np.uint8).repeat(100).reshape(1, 15, 20)
    scene = np.random.default_rng(0).integers(1, 99, (4, 15, 20), np.uint16)
    scene[0] = 0
    scene[2, labels[0] == 2] = 0
    for name, values in [("scene.tif", scene), ("labels.tif", labels)]:
        with rasterio.open(name, "w", "GTiff", 20, 15, len(values), dtype=values.dtype, nodata=0) as file:
            file.write(values)
    message = run("fit scene.tif --label labels.tif -o cover", fails=True)
    assert "class 2 has no rows to fit: all 100 were left out for a missing value (band 3 in 100)" in message
