"""A map and its side files are replaced together, and only by a map that is whole."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import rasterio
import rasterio.shutil
import rasterio.warp
from scene_files import SCENE, fit, predicted, refusal, write
from support import linux_only

PREDICT = "predict model scene.tif -o map.tif"
#: GeoTIFF has no keys for this system, so GDAL keeps it in an .aux.xml file.
ROTATED_POLE = "+proj=ob_tran +o_proj=longlat +o_lat_p=40 +lon_0=10 +R=6371000"


def write_earlier_map(**options):
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=False):
        write("map.tif", np.full((1, 300, 530), 99, np.uint8), np.eye(300, 530, dtype=bool))
    with rasterio.Env(**options), rasterio.open("map.tif", "r+") as file:
        file.build_overviews([2])
    Path("map.tif.aux.xml").write_text("<PAMDataset><SRS>EPSG:4326</SRS></PAMDataset>")


@pytest.fixture(autouse=True)
def earlier_map(scene_folder):
    fit()
    write_earlier_map(TIFF_USE_OVR=True)


def folder():
    return {path.name: path.read_bytes() if path.is_file() else None for path in Path().iterdir()}


@pytest.mark.parametrize("has_earlier_map", [True, False])
def test_earlier_side_files_go(has_earlier_map):
    assert {"map.tif.ovr", "map.tif.msk", "map.tif.aux.xml"} < folder().keys()
    others = {"map.tif.bak", "map.aux", "map.wld", "map.tiff.ovr", "old-map.tif.ovr"}
    for name in others:
        Path(name).write_text("not the map's")
    if not has_earlier_map:
        os.remove("map.tif")
    predicted()
    assert folder().keys() == {"scene.tif", "labels.tif", "model", "map.tif", "map.tif.aux.xml"} | others
    assert b"EPSG:4326" not in folder()["map.tif.aux.xml"]


def test_overviews_in_the_older_format_go():
    for file in Path().glob("map.*"):
        file.unlink()
    write("map.tif", np.full((1, 300, 530), 99, np.uint8))
    with rasterio.Env(USE_RRD=True, TIFF_USE_OVR=True), rasterio.open("map.tif", "r+") as file:
        file.build_overviews([2])
    assert "map.aux" in folder()
    predicted()
    assert "map.aux" not in folder()


def test_the_new_side_file_comes_with_the_map():
    write("scene.tif", SCENE, crs=ROTATED_POLE)
    predicted()
    with rasterio.open("scene.tif") as scene, rasterio.open("map.tif") as result:
        assert result.crs == scene.crs
    assert {name for name in folder() if "map" in name or name[0] == "."} == {"map.tif", "map.tif.aux.xml"}


@linux_only
def test_a_link_and_its_target_both_lose_their_side_files():
    os.mkdir("store")
    os.rename("map.tif", "store/real.tif")
    os.rename("map.tif.ovr", "store/real.tif.ovr")
    os.symlink("store/real.tif", "map.tif")
    predicted()
    assert sorted(os.listdir("store")) == ["real.tif", "real.tif.aux.xml"]
    assert folder().keys() == {"scene.tif", "labels.tif", "model", "map.tif", "map.tif.aux.xml", "store"}


@linux_only
@pytest.mark.parametrize("blocks", [0, 8, 40, 1000, 2000])
def test_a_full_disk_leaves_the_earlier_map(blocks):
    write("scene.tif", SCENE, crs=ROTATED_POLE)
    before = folder()
    command = ["sh", "-c", f'ulimit -f {blocks}; exec "$0" -m hajipata_rs {PREDICT}', sys.executable]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1
    (message,) = done.stderr.splitlines()
    assert message.startswith("hajipata: cannot write map.tif")
    assert folder() == before


def test_a_readable_draft_with_other_pixels_is_refused(monkeypatch, capsys):
    before = folder()
    monkeypatch.setattr(rasterio.io.DatasetWriter, "write", lambda *arguments, **options: None)
    assert "cannot write map.tif" in refusal(capsys, PREDICT)
    assert folder() == before


@pytest.mark.parametrize("is_replaced", [False, True])
def test_side_files_follow_the_map_when_the_last_step_fails(is_replaced, monkeypatch, capsys):
    write("scene.tif", SCENE, crs=ROTATED_POLE)
    before, replace = folder(), os.replace

    def failing(source, target):
        is_map = os.path.basename(target) == "map.tif"
        if is_replaced or not is_map:
            replace(source, target)
        if is_map:
            raise PermissionError("in use")

    monkeypatch.setattr(os, "replace", failing)
    assert "in use" in refusal(capsys, PREDICT)
    if is_replaced:
        assert "map.tif.ovr" not in folder()
        assert b"ob_tran" in folder()["map.tif.aux.xml"]
    else:
        assert folder() == before


@pytest.mark.parametrize("code", [27572, 27561, 29701])
def test_a_system_that_geotiffs_keys_would_garble(code):
    write("later.tif", SCENE, crs=f"EPSG:{code}", transform=rasterio.Affine(30, 0, 6e5, 0, -30, 3e5))
    rasterio.shutil.copy("later.tif", "later.img", driver="HFA")
    assert (predicted("later.tif") == predicted("later.img")).all()
    with rasterio.open("map.tif") as file:
        place = rasterio.warp.transform(file.crs, f"EPSG:{code}", [6e5], [3e5])
    np.testing.assert_allclose(place, [[6e5], [3e5]], atol=0.01)
