"""`cluster` and `fit --model mda`, on tables and scenes."""

import io
import json

import hajipata_rs as hp
import numpy as np
import pandas as pd
import pytest
import rasterio
from hajipata_rs._cli import main, spool
from hajipata_rs._cli.feeds import Batch, Feed
from hajipata_rs._cli.verbs import cluster
from support import blobs, close, same

X, BLOB = blobs(300, 3, 4)
FRAME = pd.DataFrame(X, columns=list("abc"))


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Gives stdout and stderr."""
    monkeypatch.chdir(tmp_path)

    def run(line, code=0):
        assert main(line.split()) == code
        return capsys.readouterr()

    return run


def write_scene(path, bands, nodata):
    count, height, width = bands.shape
    transform = rasterio.Affine(30, 0, 0, 0, -30, 0)
    with rasterio.open(
        path, "w", "GTiff", width, height, count, "EPSG:32617", transform, bands.dtype, nodata
    ) as file:
        file.write(bands)


@pytest.mark.parametrize("count", [4, "auto"])
def test_clusters_of_a_table_are_the_librarys(command, count):
    FRAME.to_csv("rows.csv", index=False)
    assert "4 components" in command(f"cluster rows.csv -k {count} -o model").err
    expected = hp.GaussianMixture(count).fit(X)
    close(hp.load("model").covariances_, expected.covariances_)
    answers = pd.read_csv(io.StringIO(command("predict model rows.csv").out))
    close(answers["label"], expected.predict(X))
    assert json.loads(command("info model --json").out)["n_components"] == 4
    assert "Converged" in command("info model").out
    assert "holds clusters" in command("evaluate model rows.csv --label a", 1).err


def test_rows_that_wait_on_disk_give_the_same_model(command, monkeypatch):
    monkeypatch.setattr(spool, "_BLOCK_BYTES", 5000)
    model = hp.GaussianMixture(4)
    batches = (Batch(part, str) for part in np.array_split(X, 11))
    cluster._fit(model, Feed(hp.Features(3), batches), "skip")
    close(model.covariances_, hp.GaussianMixture(4).fit(X).covariances_)


def test_gaps_and_too_many_clusters_are_named(command):
    FRAME.assign(b=FRAME["b"].mask(FRAME.index == 7)).to_csv("rows.csv", index=False)
    assert "--skip-missing" in command("cluster rows.csv -k 2 -o model", 1).err
    assert "value: 1 (column 'b' in 1)" in command("cluster rows.csv -k 2 -o model --skip-missing").err
    assert "only 1199" in command("cluster rows.csv -k 2000 -o model --skip-missing", 1).err
    assert "would be lost" in command("cluster rows.csv -k 2 -o rows.csv", 1).err
    FRAME[:0].to_csv("empty.csv", index=False)
    assert "no rows" in command("cluster empty.csv -k 2 -o model", 1).err


@pytest.mark.parametrize("dtype", ["uint16", "float32"])
def test_clusters_of_a_scene_get_codes_from_one(command, dtype):
    bands = (X.T.reshape(3, 30, 40) * 100 + 3000).astype(dtype)
    bands[1, :2] = 0
    write_scene("scene.tif", bands, 0)
    assert "value: 80 (band 2 in 80)" in command("cluster scene.tif -k 4 -o model").err
    command("predict model scene.tif -o map.tif")
    expected = hp.GaussianMixture(4).fit(bands, axis=0, nodata=0).classify(bands, axis=0, nodata=0).index
    with rasterio.open("map.tif") as file:
        close(file.read(1), np.maximum(expected + 1, 0))


def test_a_scenes_clusters_are_listed_by_their_codes(command):
    write_scene("scene.tif", X.T.reshape(3, 30, 40), None)
    for text in (command("cluster scene.tif -k 10 -o model").err, command("info model").out):
        rows = [line.split()[:2] for line in text.splitlines()[2:12]]
        assert rows == [[str(k + 1), f"{weight:.4g}"] for k, weight in enumerate(hp.load("model").weights_)]
    command("predict model scene.tif -o map.tif")
    with rasterio.open("map.tif") as file:
        assert file.tags(1) == {f"CLASS_{code}": str(code) for code in range(1, 11)}


def test_mda_on_a_table_and_a_scene_is_the_librarys(command):
    labels = BLOB % 2 + 1
    expected = hp.MDA().fit(X, labels)
    assert expected.n_components_.min() > 1
    FRAME.assign(kind=labels).to_parquet("rows.parquet")
    write_scene("scene.tif", X.T.reshape(3, 30, 40), None)
    write_scene("labels.tif", labels.reshape(1, 30, 40).astype("uint8"), 0)
    for data in ("rows.parquet --label kind", "scene.tif --label labels.tif"):
        assert "600" in command(f"fit {data} --model mda -o model").err
        same(hp.load("model").predict(X), expected.predict(X).astype(hp.load("model").classes_.dtype))
        assert json.loads(command(f"evaluate model {data} --json").out)["accuracy"] == expected.score(
            X, labels
        )
    assert json.loads(command("info model --json").out)["n_components"] == expected.n_components_.tolist()


def test_the_spool_gives_the_same_blocks_in_every_pass(monkeypatch):
    monkeypatch.setattr(spool, "_BLOCK_BYTES", 9000)
    groups = np.ma.masked_less(np.arange(len(X)) // 7, 3)
    cuts = np.split(np.arange(len(X)), [0, 100, 700, 700, 1150])
    with spool.spooled(Batch(X[cut], str, BLOB[cut], groups[cut]) for cut in cuts) as rows:
        arguments = rows.arguments()
        assert len(next(iter(arguments.labels))) == 700
        for _ in range(2):
            blocks = list(zip(*arguments, strict=True))
            assert [len(block[0]) for block in blocks] == [700, 450, 50]
            for parts, whole in zip(zip(*blocks, strict=True), (X, BLOB, groups), strict=True):
                assert np.ma.concatenate(parts).tolist() == whole.tolist()


@pytest.mark.parametrize("block_bytes", [1, 1 << 20])
def test_an_error_of_the_clusters_names_its_pixel(command, monkeypatch, block_bytes):
    monkeypatch.setattr(spool, "_BLOCK_BYTES", block_bytes)
    bands = X.T.reshape(3, 30, 40).astype(np.float32)
    bands[1, 20, 7] = np.inf
    write_scene("scene.tif", bands, None)
    assert "infinity at pixel (20, 7), band 2" in command("cluster scene.tif -k 4 -o model", 1).err
