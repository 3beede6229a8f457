"""Scenes as they are delivered: in several files, in any format, with bands to choose and a mask."""

import json
import shutil
from pathlib import Path

import hajipata_rs as hp
import numpy as np
import pytest
import rasterio
import rasterio.shutil
from scene_files import LABELS, SCENE, evaluated, fit, predicted, refusal, run, write
from support import close, same

NAMES = ["B2", "B3", "B4", "B8A", "B11"]
FILES = [f"T54_2020_{name}.tif" for name in NAMES]
ALL_FILES = " ".join(FILES)
CLOUDS = np.zeros((300, 530), np.uint8)
CLOUDS[40:90], CLOUDS[200:, 300:], CLOUDS[:, :30] = 2, 4, 9
SHADE = CLOUDS[::-1, ::-1]


@pytest.fixture(autouse=True)
def band_files(scene_folder):
    for path, band in zip(FILES, SCENE, strict=True):
        write(path, band[None], nodata=0)


def by_hand(image):
    model = hp.QDA().fit(image, LABELS, axis=0, nodata=0, unlabeled=0)
    return model, model.classify(image, axis=0, nodata=0).labels(0)


def hiding(hidden):
    return np.ma.array(SCENE, mask=np.broadcast_to(hidden, SCENE.shape))


def in_every_form():
    yield ALL_FILES
    for path, driver, options in [
        ("scene.img", "ENVI", {}),
        ("scene.vrt", "VRT", {}),
        ("erdas.img", "HFA", {}),
        ("scene.jp2", "JP2OpenJPEG", {"reversible": True, "quality": 100}),
    ]:
        rasterio.shutil.copy("scene.tif", path, driver=driver, **options)
        yield path
    for path in ("tiff.dat", "tiff"):
        yield shutil.copy("scene.tif", path)
    write("first.tif", SCENE[:2], nodata=0, tiled=True)
    write("second.tif", np.where(SCENE[2:4], SCENE[2:4], -9.5).astype(np.float32), nodata=-9.5)
    write("third.tif", SCENE[4:].astype(np.int16))
    yield "first.tif second.tif third.tif"


def test_every_form_of_a_scene_gives_the_same_model_and_map(capsys):
    model, expected = by_hand(SCENE)
    fit()
    report = evaluated(capsys)
    for form in in_every_form():
        same(predicted(form), expected)
        fit(form)
        close(hp.load("model").means_, model.means_)
        same(predicted(form), expected)
        assert evaluated(capsys, form) == report


def test_a_vrt_may_mix_types(capsys):
    write("float.tif", SCENE[1:2].astype(np.float32))
    bands = "".join(
        f'<VRTRasterBand dataType="{kind}" band="{number}"><SimpleSource><SourceFilename>{path}'
        "</SourceFilename></SimpleSource></VRTRasterBand>"
        for number, kind, path in [(1, "UInt16", FILES[0]), (2, "Float32", "float.tif")]
    )
    grid = "<GeoTransform>4e5, 30, 0, 4e6, 0, -30</GeoTransform>"
    Path("mixed.vrt").write_text(
        f'<VRTDataset rasterXSize="530" rasterYSize="300">{grid}{bands}</VRTDataset>'
    )
    fit("mixed.vrt")
    same(predicted("mixed.vrt"), by_hand(SCENE[:2])[1])
    assert "also an input" in refusal(capsys, "predict model mixed.vrt -o float.tif")


def test_an_envi_file_must_be_whole_and_keeps_its_header(capsys):
    rasterio.shutil.copy("scene.tif", "scene.img", driver="ENVI")
    assert "also an input" in refusal(capsys, "fit scene.img --label labels.tif -o scene.hdr")
    Path("scene.img").write_bytes(Path("scene.img").read_bytes()[:-2])
    assert "scene.img is cut short" in refusal(capsys, "fit scene.img --label labels.tif -o model")


def test_the_training_files_are_known_in_any_order():
    fit(ALL_FILES)
    same(predicted(" ".join(reversed(FILES))), predicted(ALL_FILES))


@pytest.mark.parametrize("scene", ["named.tif", ALL_FILES])
@pytest.mark.parametrize(
    ("bands", "positions"),
    [("1,2,b8a", [0, 1, 3]), ("B11,1,3", [4, 0, 2]), ("2-3,5", [1, 2, 4]), ("4-5 --bands 1-1", [3, 4, 0])],
)
def test_the_model_remembers_its_bands(scene, bands, positions, capsys):
    write("named.tif", SCENE, nodata=0, names=NAMES)
    model, expected = by_hand(SCENE[positions])
    fit(f"{scene} --bands {bands}")
    close(hp.load("model").means_, model.means_)
    for later in (scene, f"{scene} --bands {bands}", "scene.tif"):
        same(predicted(later), expected)
    write("other.tif", SCENE[[2, *positions[::-1]]], nodata=0)
    same(predicted("other.tif --bands 4,3,2"), expected)
    capsys.readouterr()
    run("info model --json")
    assert json.loads(capsys.readouterr().out)["bands"] == [position + 1 for position in positions]


def test_a_part_of_a_scene_in_an_unknown_order_is_refused(capsys):
    fit("scene.tif --bands 3,1")
    write("two.tif", SCENE[[2, 0]])
    assert "choose those for band 3, band 1 with --bands" in refusal(
        capsys, "predict model two.tif -o map.tif"
    )


def test_bands_for_a_model_without_a_record():
    model, expected = by_hand(SCENE[[3, 1]])
    model.save("model")
    same(predicted("scene.tif --bands 4,2"), expected)


@pytest.mark.parametrize(
    ("options", "hidden"),
    [
        ("--mask clouds.tif", CLOUDS != 0),
        ("--mask clouds.tif --mask-values 2,4", np.isin(CLOUDS, [2, 4])),
        ("--mask quality.tif:2 --mask-values 0", CLOUDS == 0),
        ("--mask quality.tif:SCL", CLOUDS != 0),
        ("--mask-values 2 --mask clouds.tif", CLOUDS == 2),
        ("--mask clouds.tif --mask-values 2 --mask-values 4", np.isin(CLOUDS, [2, 4])),
        ("--mask clouds.tif --mask shade.tif", (CLOUDS != 0) | (SHADE != 0)),
        ("--mask clouds.tif --mask shade.tif --mask-values 2", (CLOUDS == 2) | (SHADE == 2)),
        ("--mask clouds.tif --mask-values 4 --mask shade.tif", (CLOUDS == 4) | (SHADE != 0)),
        ("--mask clouds.tif --mask-values 4 --mask shade.tif --mask-values 9", (CLOUDS == 4) | (SHADE == 9)),
    ],
)
def test_a_mask_hides_pixels(options, hidden, capsys):
    write("clouds.tif", CLOUDS[None], nodata=0)
    write("shade.tif", SHADE[None])
    write("quality.tif", np.stack([CLOUDS * 0, CLOUDS]), names=["haze", "SCL"])
    model, expected = by_hand(hiding(hidden))
    fit(f"{ALL_FILES} {options}")
    close(hp.load("model").means_, model.means_)
    same(predicted(ALL_FILES, options), expected)
    same(predicted(ALL_FILES, f"{options} --min-p-value 0"), expected)
    assert evaluated(capsys, f"{ALL_FILES} {options}")["no_data"] == np.count_nonzero(LABELS[expected == 0])


@pytest.mark.parametrize("training", ["stack.tif --mask stack.tif:6", "scene.tif --mask stack.tif:6"])
def test_a_mask_among_the_bands_is_no_feature(training):
    write("stack.tif", np.concatenate([SCENE, CLOUDS[None]]), nodata=0)
    fit(training)
    same(predicted("stack.tif", "--mask stack.tif:6"), by_hand(hiding(CLOUDS != 0))[1])


def test_info_counts_bands_from_one(capsys):
    scene = SCENE.copy()
    scene[2] = 7
    write("named.tif", scene, nodata=0, names=NAMES)
    fit("named.tif --bands 2,3,4")
    run("info model")
    text = capsys.readouterr().out
    assert text.splitlines()[1].split() == ["class", "count", "prior", "B3", "B4", "B8A"]
    assert "Ignored features: band 3 ('B4')" in text
    assert "(band 4 ('B8A') in 17)" in text
    distances = hp.load("model").separability()
    assert text.splitlines()[-1].split() == ["300", f"{distances[2, 0]:.3f}", f"{distances[2, 1]:.3f}"]
    run("info model --json")
    values = json.loads(capsys.readouterr().out)
    assert (values["band_names"], values["separability"]) == (NAMES[1:4], distances.tolist())


def test_info_lists_the_closest_of_many_classes(capsys):
    hp.LDA.from_parameters(np.arange(30.0)[:, None] ** 2, [[1]]).save("model")
    run("info model")
    assert capsys.readouterr().out.splitlines()[-20].split() == ["0", "1", "0.235"]


def test_a_table_by_another_ending_is_still_a_table():
    Path("grid.dat").write_text(
        "x y z\n" + "".join(f"{x} {y} {x // 3}\n" for y in range(6) for x in range(6))
    )
    run("fit grid.dat --label z -o model")
    assert hp.load("model").feature_names_in_.tolist() == ["x", "y"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (
            "fit scene.tif shifted.tif --label labels.tif -o out",
            "files are on different grids (their corners",
        ),
        ("fit scene.tif scene.tif --label labels.tif -o out", "given twice"),
        ("fit scene.tif rows.csv --label labels.tif -o out", "rows.csv is not a raster"),
        ("fit rows.csv rows.csv --label k -o out", "rows.csv is given twice"),
        ("fit junk.bin --label labels.tif -o out", "junk.bin is neither a table"),
        ("fit junk.tif --label labels.tif -o out", "junk.tif is not a raster"),
        ("fit scene.tif --bands 6 --label labels.tif -o out", "band 6, but scene.tif has the bands 1 to 5"),
        ("fit scene.tif --bands 0 --label labels.tif -o out", "band 0"),
        ("fit scene.tif --bands 2-6 --label labels.tif -o out", "band 6, but scene.tif has the bands 1 to 5"),
        ("fit scene.tif --bands 4-2 --label labels.tif -o out", "runs backwards"),
        (f"fit {ALL_FILES} --bands B8 --label labels.tif -o out", "'B8', but the scene has only band 1 (T54"),
        (f"fit {ALL_FILES} --bands T54 --label labels.tif -o out", "could be any of"),
        (f"fit {ALL_FILES} --bands 4,B8A --label labels.tif -o out", "twice"),
        (
            "fit scene.tif empty.tif --bands 1,6 --label labels.tif -o out",
            "no data anywhere in the scene: band 6",
        ),
        (f"predict model {' '.join(FILES[:4])} -o out.tif", "needs band 5 (T54_2020_B11.tif)"),
        ("predict model scene.tif --bands 1,2 -o out.tif", "names 2 bands, but the model has 5"),
        ("predict model scene.tif --mask shifted.tif -o out.tif", "the mask is on another grid"),
        ("predict model scene.tif --mask scene.tif -o out.tif", "must name one band"),
        ("predict model scene.tif --mask labels.tif:2 -o out.tif", "must name one band"),
        ("predict model scene.tif --mask-values 1 -o out.tif", "needs a --mask"),
        ("predict model scene.tif --mask labels.tif:1 -o labels.tif", "also an input"),
        ("predict model scene.tif --mask labels.tif --mask empty.tif -o labels.tif", "also an input"),
        ("predict model scene.tif --probabilities -o out.tif", "--probabilities FILE.tif"),
        ("predict model scene.tif --confidence out.csv -o out.tif", "must end in .tif"),
        ("predict model scene.tif --confidence ./out.tif -o out.tif", "two outputs"),
        ("predict model scene.tif --probabilities scene.tif -o out.tif", "also an input"),
        ("fit scene.tif --label labels.tif --groups g -o out", "--groups is for tables"),
        ("fit scene.tif --label labels.tif --field g -o out", "labels.tif is a raster"),
        ("predict model rows.csv --smooth 3", "--smooth is for scenes"),
        ("predict model rows.csv --probabilities out.csv", "without a file"),
        ("fit rows.csv --label k --bands 1 -o out", "--bands is for scenes"),
    ],
)
def test_mistakes(line, cause, capsys):
    fit(ALL_FILES)
    write("shifted.tif", SCENE[:1], transform=rasterio.Affine(30, 0, 4e5 + 30, 0, -30, 4e6))
    write("empty.tif", SCENE[:1] * 0, nodata=0)
    Path("rows.csv").write_text("a,k\n1,2\n")
    for name in ("junk.bin", "junk.tif"):
        Path(name).write_bytes(bytes(range(256)))
    assert cause in refusal(capsys, line)
    assert not list(Path().glob("*out*"))
