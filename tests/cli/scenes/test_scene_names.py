"""Names that a map's tags or a terminal cannot take as they are."""

import json

import hajipata_rs as hp
import numpy as np
import pytest
from hajipata_rs._cli import main
from scene_files import SCENE, box, evaluated, refusal, run, write, write_shapes
from support import linux_only

HALVES = [box(0, 0, 150, 530), box(150, 0, 300, 530)]
IS_LOWER = np.broadcast_to(np.arange(300)[:, None] >= 150, (300, 530))


def save_model(names):
    scene = SCENE[:2] + IS_LOWER * np.uint16(9000)
    write("scene.tif", scene)
    hp.LDA().fit(scene, np.array(names)[IS_LOWER.astype(int)], axis=0).save("model")


@pytest.mark.parametrize(
    "name", ["a\x1b[31mb", "\x01a", "a\rb", "a\r\nb", "a\tb", "a\x7f\x9bb", "a\uffff", " a", "a ", "a\x1f"]
)
def test_a_map_agrees_with_its_labels(name, capsys):
    save_model([name, "z"])
    write_shapes("plots.gpkg", HALVES, [name, "z"])
    run("predict model scene.tif -o map.tif --probabilities all.tif")
    run("assess map.tif --label plots.gpkg --field cover --json")
    assert json.loads(capsys.readouterr().out)["accuracy"] == 1
    assert evaluated(capsys, labels="map.tif")["accuracy"] == 1
    write_shapes("other.gpkg", HALVES, [name, "unknown"])
    assert evaluated(capsys, labels="other.gpkg --field cover")["accuracy"] == 0.5
    run("assess map.tif --label plots.gpkg --field cover")
    assert "".join(capsys.readouterr()).replace("\n", "").isprintable()


@pytest.mark.parametrize(
    ("names", "cause"),
    [(["a", " a"], "the same name"), (["a\x1b", r"a\x1b"], "the same name"), (["a", " "], "is blank")],
)
def test_classes_that_a_map_cannot_tell_apart(names, cause, capsys):
    save_model(names)
    assert cause in refusal(capsys, "predict model scene.tif -o map.tif")


@linux_only
def test_the_names_of_bands_and_files(capsys):
    write("a\x1b.tif", SCENE[:1])
    write("b.tif", SCENE[1:2], names=["b\x9b"])
    files = ["a\x1b.tif", "b.tif"]
    assert main(["cluster", *files, "-k", "2", "-o", "model"]) == 0
    # A class 0 brings a note that names the map.
    hp.GaussianMixture(2).fit(SCENE[:2], axis=0).save("from-0")
    assert main(["predict", "from-0", *files, "-o", "map\x1b.tif"]) == 0
    assert main(["predict", "model", *files, "-o", "map\x1b.tif"]) == 0
    run("info model")
    printed = "".join(capsys.readouterr())
    assert all(name in printed for name in (r"a\x1b.tif", r"b\x9b", r"map\x1b.tif"))
    assert printed.replace("\n", "").isprintable()
