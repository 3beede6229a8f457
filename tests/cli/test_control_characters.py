"""A user's text reaches a terminal with escapes in place of its control characters."""

import hajipata_rs as hp
import numpy as np
import pytest
from hajipata_rs import plot
from hajipata_rs._cli import main
from support import linux_only
from table_support import TABLE

ODD = "\x1b[2J\x07\r\n\x7f\x9b\u202e!"
ESCAPED = r"\x1b[2J\x07\r\n\x7f\x9b\u202e!"
FEATURES = TABLE[["a", "b", "c"]].assign(constant=1.0).add_suffix(ODD)
LABELS = TABLE["kind"] + ODD


def assert_escaped(text):
    assert ESCAPED in text
    assert text.replace("\n", "").isprintable()


def test_summaries_and_reports():
    many = np.char.add(np.arange(30).astype(str), ODD)
    assert_escaped(hp.QDA().fit(FEATURES, LABELS).summary())
    assert_escaped(hp.GaussianMixture(2).fit(FEATURES).summary())
    assert_escaped(str(hp.evaluate(LABELS, LABELS)))
    assert_escaped(str(hp.evaluate(many, many[::-1])))


def test_columns_stay_aligned_and_other_letters_stay():
    names = ["\x1b", "forêt\xa0森", "می\u200cرود"]
    lines = str(hp.evaluate(names, names)).splitlines()[:4]
    assert len(set(map(len, lines))) == 1
    assert all(name in lines[0] for name in names[1:])


def test_plots():
    (ax,) = plot.spectra(hp.QDA().fit(FEATURES, TABLE["kind"] + "\x1b")).axes
    assert_escaped(ax.get_xticklabels()[0].get_text())
    assert ax.get_legend().get_texts()[0].get_text() == r"elm\x1b"


def test_the_command(run):
    FEATURES.assign(kind=LABELS).to_parquet("odd.parquet")
    run("fit odd.parquet --label kind -o other")
    assert_escaped(run.stderr)
    assert_escaped(run("info other"))
    assert_escaped(run("evaluate other odd.parquet --label kind"))
    assert hp.load("other").classes_.tolist() == sorted(set(LABELS))


@linux_only
def test_a_files_name_in_an_error(run, capsys):
    assert_escaped(run("predict model", f"absent{ODD}.csv", fails=True))
    with pytest.raises(SystemExit):
        main(["info", "model", f"further{ODD}"])
    assert_escaped(capsys.readouterr().err)


@linux_only
def test_a_model_files_name_in_an_error(tmp_path):
    model, path = hp.QDA().fit(FEATURES, LABELS), tmp_path / ODD
    with pytest.raises(FileNotFoundError) as no_folder:
        model.save(path / "model")
    path.mkdir()
    with pytest.raises(IsADirectoryError) as folder:
        model.save(path)
    (path / "empty").touch()
    with pytest.raises(ValueError, match="cannot load") as empty:
        hp.load(path / "empty")
    for caught in (no_folder, folder, empty):
        assert_escaped(str(caught.value))
