"""No output replaces a file behind an input."""

import gzip
import os
import shutil
import sys
from pathlib import Path

import pytest
import rasterio.shutil
from scene_files import GRID, LABELS, SCENE, box, fit, refusal, run, write, write_shapes
from support import linux_only


def source(name, is_relative):
    element = f'<SourceFilename relativeToVRT="{is_relative:d}">{name}</SourceFilename>'
    return f"<SimpleSource>{element}</SimpleSource>"


def write_vrt(path, *names, mask=None, is_relative=True):
    sources = "".join(source(name, is_relative) for name in names)
    if mask:
        sources += f'<MaskBand><VRTRasterBand dataType="Byte">{source(mask, True)}</VRTRasterBand></MaskBand>'
    Path(path).write_text(
        f'<VRTDataset rasterXSize="530" rasterYSize="300"><SRS>{GRID["crs"]}</SRS>'
        "<GeoTransform>4e5, 30, 0, 4e6, 0, -30</GeoTransform>"
        f'<VRTRasterBand dataType="UInt16" band="1">{sources}</VRTRasterBand></VRTDataset>'
    )


@pytest.fixture(autouse=True)
def files(scene_folder):
    write("band.tif", SCENE[:1])
    write("deep.tif", LABELS[None])
    fit("band.tif")
    os.mkdir("folder")
    write_vrt("folder/inner.vrt", "../deep.tif")
    write_vrt("middle.vrt", "folder/inner.vrt")
    write_vrt("outer.vrt", "middle.vrt")


def assert_refused(capsys, line):
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    assert "also an input" in refusal(capsys, line)
    assert {path: path.read_bytes() for path in before} == before


@pytest.mark.parametrize(
    "line",
    [
        "predict model outer.vrt -o deep.tif",
        "predict model outer.vrt -o map.tif --probabilities deep.tif",
        "predict model outer.vrt -o map.tif --confidence deep.tif",
        "predict model band.tif --mask outer.vrt:1 -o deep.tif",
        "fit outer.vrt --label labels.tif -o folder/inner.vrt",
        "fit band.tif --label outer.vrt -o deep.tif",
        "cluster outer.vrt -k 2 -o deep.tif",
    ],
)
def test_sources_at_any_depth(line, capsys):
    assert_refused(capsys, line)


@pytest.mark.parametrize(
    ("name", "output"),
    [
        ("GTIFF_DIR:1:band.tif", "band.tif"),
        ("vrt://band.tif?bands=1", "band.tif"),
        ("/vsisubfile/0,band.tif", "band.tif"),
        ("/vsigzip/band.gz", "band.gz"),
        ("/vsizip/pack.zip/band.tif", "pack.zip"),
        ("/vsizip/HERE/pack.zip/band.tif", "pack.zip"),
        ("/vsizip/{pack.zip}/band.tif", "pack.zip"),
        ("/vsitar/pack.tar/band.tif", "pack.tar"),
        ("/vsitar//vsigzip/pack.tar.gz/band.tif", "pack.tar.gz"),
        ("GTIFF_DIR:1:/vsizip/pack.zip/band.tif", "pack.zip"),
        ("band.img", "band.hdr"),
    ],
)
def test_subdatasets_archives_and_headers(name, output, capsys):
    for kind in ("zip", "tar", "gztar"):
        shutil.make_archive("pack", kind, ".", "band.tif")
    Path("band.gz").write_bytes(gzip.compress(Path("band.tif").read_bytes()))
    rasterio.shutil.copy("band.tif", "band.img", driver="ENVI")
    write_vrt("one.vrt", name.replace("HERE", os.getcwd()), is_relative=False)
    assert_refused(capsys, f"fit one.vrt --label labels.tif -o {output}")


def test_the_source_of_a_vrts_mask(capsys):
    write_vrt("folder/masked.vrt", "../band.tif", mask="../deep.tif")
    assert_refused(capsys, "predict model folder/masked.vrt -o deep.tif")


@linux_only
@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_links(link, capsys):
    link("deep.tif", "map.tif")
    assert_refused(capsys, "predict model outer.vrt -o map.tif")


@pytest.mark.parametrize("labels", ["folder/plots.shp", "folder/plots.dbf", "folder", "plots.vrt"])
def test_the_files_of_polygons(labels, capsys):
    write_shapes("folder/plots.shp", [box(0, 0, 9, 9), box(20, 0, 29, 9)], [1, 2])
    Path("plots.vrt").write_text(
        '<OGRVRTDataSource><OGRVRTLayer name="plots"><SrcDataSource relativeToVRT="1">folder/plots.shp'
        "</SrcDataSource></OGRVRTLayer></OGRVRTDataSource>"
    )
    line = f"fit band.tif --label {labels} --field cover -o folder/plots"
    for ending in ("shp", "shx", "dbf", "prj", "cpg"):
        assert_refused(capsys, f"{line}.{ending}")
    for _ in range(2):
        run(f"{line}.safetensors")


@pytest.mark.parametrize(
    ("original", "side_file", "inputs"),
    [
        ("model", "map.tif.aux.xml", "map.tif.aux.xml band.tif"),
        ("band.tif", "map.tif.ovr", "model map.tif.ovr"),
        ("deep.tif", "map.tif.msk", "model band.tif --mask map.tif.msk"),
    ],
)
def test_an_outputs_side_files(original, side_file, inputs, capsys):
    shutil.copy(original, side_file)
    assert_refused(capsys, f"predict {inputs} -o map.tif")


def test_a_circle_of_vrts_ends(capsys):
    write_vrt("folder/inner.vrt", "../outer.vrt", "../folder/../middle.vrt", "../deep.tif")
    assert_refused(capsys, "predict model outer.vrt -o deep.tif")
    assert "cannot process" in refusal(capsys, "predict model outer.vrt -o map.tif")


def test_a_namesake_of_a_file_in_an_archive_is_replaced():
    shutil.make_archive("pack", "zip", ".", "band.tif")
    write_vrt("one.vrt", "/vsizip/pack.zip/band.tif", is_relative=False)
    run("predict model one.vrt -o band.tif")
    with rasterio.open("band.tif") as file:
        assert file.descriptions == ("class",)


@pytest.mark.parametrize(
    ("line", "path"),
    [
        ("evaluate model band.tif --label outer.vrt", "deep.tif"),
        ("evaluate model band.tif --label labels.tif", "model"),
        ("assess outer.vrt --label labels.tif", "deep.tif"),
        ("info model", "model"),
    ],
)
def test_standard_output_is_not_added_to_an_input(line, path, capsys, monkeypatch):
    with open(path, "a") as stdout, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", stdout)
        assert "would be spoilt" in refusal(capsys, line)
