"""The names of classes in a Shapefile, whose encoding is in a side file that often gets lost."""

import json
import os

import hajipata_rs as hp
import pytest
from scene_files import box, evaluated, fit, predicted, refusal, run, write_shapes

PLOTS = [box(0, 0, 9, 9), box(50, 50, 59, 59)]


@pytest.mark.parametrize(
    ("names", "encoding", "has_cpg", "option"),
    [
        (["forêt", "水田"], "UTF-8", False, ""),
        (["forêt", "水田"], "UTF-8", False, "--encoding utf-8"),
        (["forêt", "pré"], "cp1252", True, ""),
        (["forêt", "pré"], "cp1252", False, "--encoding latin-1"),
        (["вода", "лес"], "cp1251", False, "--encoding cp1251"),
        (["森", "水田"], "cp932", False, "--encoding shift_jis"),
        (["숲", "호수"], "cp949", False, "--encoding euc-kr"),
    ],
)
def test_names_come_out_right(names, encoding, has_cpg, option, capsys):
    write_shapes("plots.shp", PLOTS, names, field=names[0], encoding=encoding)
    if not has_cpg:
        os.remove("plots.cpg")
    labels = f"plots.shp --field {names[0]} {option}"
    fit(labels=labels)
    assert hp.load("model").classes_.tolist() == names
    predicted()
    run(f"assess map.tif --label {labels} --json")
    assert json.loads(capsys.readouterr().out)["classes"] == names


@pytest.mark.parametrize("field", ["cover", "côté"])
def test_an_undeclared_encoding_is_asked_for(field, capsys):
    write_shapes("plots.shp", PLOTS, ["forêt", "pré"], field=field, encoding="cp1252")
    os.remove("plots.cpg")
    assert "--encoding cp1252" in refusal(capsys, f"fit scene.tif --label plots.shp --field {field} -o model")


def test_an_accent_finds_its_class_in_either_unicode_form(capsys):
    write_shapes("plots.gpkg", PLOTS, ["for\u00eat", "lac"])
    write_shapes("apart.gpkg", PLOTS, ["fore\u0302t", "lac"])
    fit(labels="plots.gpkg --field cover")
    assert evaluated(capsys, labels="apart.gpkg --field cover") == evaluated(
        capsys, labels="plots.gpkg --field cover"
    )
