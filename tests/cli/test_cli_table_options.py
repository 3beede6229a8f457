"""Gaps, groups, calibration and probabilities in the command on tables, against the same calls in Python."""

import io
import json
from pathlib import Path

import hajipata_rs as hp
import numpy as np
import pandas as pd
import pytest
import rasterio
from hajipata_rs._cli import main, spool
from hajipata_rs._cli.arguments import MODELS
from hajipata_rs._cli.tables import answers as table_answers
from hajipata_rs._cli.tables import parquet_file
from support import close, same
from table_support import TABLE, X, cells, with_cell, write

KINDS = TABLE["kind"]
GAPS = np.where(np.random.default_rng(0).random(X.shape) < 0.15, np.nan, X)
GAPS[7] = np.nan
PLOTS = np.arange(120) // 6
each_ending = pytest.mark.parametrize("ending", ["csv", "parquet"])


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(parquet_file, "_BATCH_VALUES", 1)


def save(name, rows=X, **columns):
    table = TABLE.assign(**dict(zip("abc", rows.T, strict=True)), **columns)
    getattr(table, f"to_{name.rpartition('.')[2]}")(name, index=False)


def labels(output):
    return [row["label"] for row in cells(output)]


@each_ending
@pytest.mark.parametrize("name", MODELS)
def test_a_model_that_is_fitted_with_gaps_predicts_with_them(run, name, ending):
    save(f"gaps.{ending}", GAPS)
    assert "--missing use" in run(f"fit gaps.{ending} --label kind -o other --model {name}", fails=True)
    run(f"fit gaps.{ending} --label kind -o other --model {name} --missing use")
    expected = MODELS[name](missing="use").fit(GAPS, KINDS)
    close(hp.load("other").predict_proba(GAPS), expected.predict_proba(GAPS), 1e-6)
    answers = labels(run(f"predict other gaps.{ending}"))
    assert answers == expected.classify(GAPS).labels("").tolist()
    assert answers.count("") == np.isnan(GAPS).all(axis=1).sum()


@each_ending
def test_any_model_can_score_gaps(run, ending):
    save(f"gaps.{ending}", GAPS)
    for option, missing in [("", None), ("--missing use", "use")]:
        expected = hp.load("model").classify(GAPS, missing=missing)
        assert labels(run(f"predict model gaps.{ending} {option}")) == expected.labels("").tolist()
        report = json.loads(run(f"evaluate model gaps.{ending} --label kind --json {option}"))
        assert report["confusion"] == hp.evaluate(KINDS, expected).confusion.tolist()
        assert report["no_data"] == (np.any if missing is None else np.all)(np.isnan(GAPS), axis=1).sum()


def test_a_missing_label_is_no_gap(run):
    save("gaps.csv", GAPS, kind=KINDS.mask(TABLE.index == 3))
    message = run("fit gaps.csv --label kind -o other --missing use", fails=True)
    assert "row 3, column 'kind'" in message
    assert "--missing use" not in message
    run("fit gaps.csv --label kind -o other --missing use --skip-missing")
    close(
        hp.load("other").means_, hp.QDA(missing="use").fit(np.delete(GAPS, 3, 0), KINDS.drop(3)).means_, 1e-6
    )


@each_ending
@pytest.mark.parametrize("block_bytes", [1, 1 << 20])
def test_clusters_with_gaps(run, ending, block_bytes, monkeypatch, capsys):
    monkeypatch.setattr(spool, "_BLOCK_BYTES", block_bytes)
    rows = GAPS + 9 * (KINDS == "oak").to_numpy()[:, None]
    save(f"gaps.{ending}", rows)
    assert main(f"cluster gaps.{ending} --features a,b,c -k 2 --missing use -o clusters".split()) == 0
    capsys.readouterr()
    model, expected = hp.load("clusters"), hp.GaussianMixture(2, missing="use").fit(rows)
    assert model.feature_names_in_.tolist() == ["a", "b", "c"]
    close(model.means_, expected.means_, 1e-6)
    close(model.covariances_, expected.covariances_, 1e-6)
    answers = labels(run(f"predict clusters gaps.{ending}"))
    assert answers == list(map(str, expected.classify(rows).labels("")))


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
@pytest.mark.parametrize("has_mask", [False, True])
def test_a_scene_keeps_its_gaps_while_it_waits_in_a_file(run, has_mask, monkeypatch):
    monkeypatch.setattr(spool, "_BLOCK_BYTES", 1)
    rows = (100 * GAPS + 900 * (KINDS == "oak").to_numpy()[:, None] + 1000).round()
    is_hidden = np.arange(120) % 9 == 0
    for name, values in [("scene.tif", np.nan_to_num(rows).T), ("mask.tif", is_hidden[None])]:
        nodata = 0 if name == "scene.tif" else None
        with rasterio.open(name, "w", "GTiff", 12, 10, len(values), dtype="uint16", nodata=nodata) as file:
            file.write(values.reshape(-1, 10, 12).astype(np.uint16))
    line = "cluster scene.tif -k 2 --missing use -o clusters" + " --mask mask.tif" * has_mask
    assert main(line.split()) == 0
    rows[is_hidden & has_mask] = np.nan
    close(hp.load("clusters").means_, hp.GaussianMixture(2, missing="use").fit(rows).means_, 1e-6)


@each_ending
@pytest.mark.parametrize("name", ["rda", "mda"])
def test_groups_reach_the_search(run, name, ending):
    save(f"plots.{ending}", plot=PLOTS)
    run(f"fit plots.{ending} --label kind -o other --model {name} --groups PLOT")
    model, expected = hp.load("other"), MODELS[name]().fit(X, KINDS, groups=PLOTS)
    assert model.feature_names_in_.tolist() == ["a", "b", "c"]
    close(model.cv_results_["error"], expected.cv_results_["error"])
    assert (model.cv_results_["error"][:5] != MODELS[name]().fit(X, KINDS).cv_results_["error"][:5]).any()


@each_ending
@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("groups", [None, PLOTS], ids=["rows", "plots"])
def test_calibration(run, name, groups, ending):
    save(f"plots.{ending}", plot=PLOTS)
    option = "--features a,b,c" if groups is None else "--groups plot"
    run(f"fit plots.{ending} --label kind -o other --model {name} --calibrate {option}")
    expected = MODELS[name]().fit(X, KINDS, **({"groups": groups} if name in ("rda", "mda") else {}))
    close(hp.load("other").temperature_, expected.calibrate(X, KINDS, groups=groups).temperature_, 1e-6)
    assert expected.temperature_ != 1


@pytest.mark.parametrize(("option", "missing"), [("--skip-missing", "skip"), ("--missing use", "use")])
def test_groups_stay_with_their_rows_among_gaps(run, option, missing):
    has_label = np.arange(120) % 11 > 0
    save("gaps.csv", GAPS, plot=PLOTS, kind=KINDS.where(has_label))
    run(f"fit gaps.csv --label kind -o other --calibrate --groups plot --skip-missing {option}")
    rows = GAPS[has_label], KINDS[has_label]
    expected = hp.QDA(missing=missing).fit(*rows).calibrate(*rows, groups=PLOTS[has_label])
    close(hp.load("other").temperature_, expected.temperature_, 1e-6)


@pytest.mark.parametrize(
    ("name", "spell", "absent"),
    [
        ("plots.csv", lambda row, plot: f"{plot}.0" if row % 2 else f" {plot}", "NA"),
        ("plots.csv", lambda row, plot: f"plot {plot:02}" + " " * (row % 2), ""),
        ("plots.csv", lambda row, plot: (" ", "\xa0", "  ")[row % 3].join(["plot", f"{plot:02}"]), ""),
        ("plots.parquet", lambda row, plot: 10.5 + plot, np.nan),
        ("plots.parquet", lambda row, plot: pd.Timestamp(2024, 1, 1 + plot), None),
        ("plots.parquet", lambda row, plot: f"{plot:03}", None),
    ],
)
def test_groups_however_they_are_written(run, name, spell, absent):
    is_alone = PLOTS % 4 == 1
    save(name, plot=[absent if is_alone[row] else spell(row, plot) for row, plot in enumerate(PLOTS)])
    run(f"fit {name} --label kind -o other --calibrate --groups plot")
    expected = hp.QDA().fit(X, KINDS).calibrate(X, KINDS, groups=np.ma.array(PLOTS, mask=is_alone))
    close(hp.load("other").temperature_, expected.temperature_, 1e-6)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--groups plot", "--groups is for rda, mda and --calibrate"),
        ("--calibrate --groups field", "no column 'field'"),
        ("--calibrate --groups kind", "cannot be the label or a feature"),
        ("--calibrate --groups plot --features a,plot", "cannot be the label or a feature"),
        ("--calibrate --groups blank --features a,b", "'blank' is empty"),
        ("--calibrate --groups lists --features a,b", "a group is one value"),
        ("--calibrate --groups one --features a,b", "group"),
    ],
)
def test_groups_that_will_not_do(run, options, cause):
    save("plots.parquet", plot=PLOTS, blank=None, lists=list(X), one=1)
    assert cause in run(f"fit plots.parquet --label kind -o other {options}", fails=True)
    assert not Path("other").exists()


@each_ending
def test_a_column_for_each_class(run, ending, monkeypatch):
    monkeypatch.setattr(table_answers, "_MOST_PROBABILITIES", 1)
    rows = np.tile(GAPS, (5, 1))
    pd.DataFrame(rows, columns=list("abc")).assign(Probability_oak=range(600)).to_csv("gaps.csv", index=False)
    run(f"predict model gaps.csv --probabilities --keep probability_oak --max-distance 2 -o out.{ending}")
    output = getattr(pd, f"read_{ending}")(f"out.{ending}")
    assert list(output)[5:] == ["probability_elm", "probability_oak", "probability_épicéa"]
    same(output["input_Probability_oak"].to_numpy(int), np.arange(600))
    is_complete = ~np.isnan(rows).any(axis=1)
    assert "rejected" in output["status"].tolist()
    close(output.iloc[is_complete, 5:], hp.load("model").predict_proba(rows[is_complete]), 1e-6)
    assert output.iloc[~is_complete, 5:].isna().all(axis=None)


def test_probabilities_of_odd_classes_and_of_clusters(run):
    hp.LDA().fit(TABLE[["a", "b", "c"]], KINDS.replace({"oak": "=1+1", "elm": 'a,"b"'})).save("odd")
    header = list(pd.read_csv(io.StringIO(run("predict odd clean.csv --probabilities"))))
    assert header[4:] == ["probability_=1+1", 'probability_a,"b"', "probability_épicéa"]
    (mixture := hp.GaussianMixture(2).fit(TABLE[["a", "b", "c"]])).save("clusters")
    output = pd.read_csv(io.StringIO(run("predict clusters clean.csv --probabilities")))
    close(output[["probability_0", "probability_1"]], mixture.predict_proba(X), 1e-6)
    with_cell("NA")
    assert run("predict clusters odd.csv --probabilities").splitlines()[6] == ",,,no_data,,"
    write("odd.csv", "a,b,c\n")
    assert run("predict clusters odd.csv --probabilities").endswith(",status,probability_0,probability_1\n")


@pytest.mark.parametrize("option", ["--model rda", "--model mda", "--calibrate"])
def test_folds_of_a_table_that_waits_in_a_file_are_those_of_the_library(run, option, monkeypatch):
    monkeypatch.setattr(spool, "_BLOCK_BYTES", 1)
    # Every plot has rows in both batches.
    plots = np.arange(120) % 20
    save("plots.parquet", plot=plots)
    run(f"fit plots.parquet --label kind --groups plot -o other {option}")
    if option == "--calibrate":
        expected = hp.QDA().fit(X, KINDS).calibrate(X, KINDS, groups=plots)
    else:
        expected = MODELS[option.split()[1]]().fit(X, KINDS, groups=plots)
    close(hp.load("other").predict_proba(X), expected.predict_proba(X), 1e-6)
