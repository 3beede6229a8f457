"""The command on tables: its four verbs, its options and its messages."""

import json

import hajipata_rs as hp
import numpy as np
import pandas as pd
import pytest
from hajipata_rs._cli import main
from hajipata_rs._cli.arguments import MODELS
from support import close
from table_support import CLEAN, TABLE, X, Y, cells, with_cell, write


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_the_four_commands(run, name, ending):
    TABLE.to_parquet("clean.parquet")
    run(f"fit clean.{ending} --label kind -o model --model {name} --priors equal")
    run(f"predict model clean.{ending} -o out.{ending} --keep kind --max-distance 2.5")
    model = MODELS[name](priors="equal").fit(X, TABLE["kind"])
    output, expected = getattr(pd, f"read_{ending}")(f"out.{ending}"), model.classify(X, max_distance=2.5)
    assert list(output) == ["kind", "label", "probability", "distance", "status"]
    assert output["label"].fillna("").tolist() == expected.labels("").tolist()
    assert output["status"].tolist() == np.where(expected.index < 0, "rejected", "ok").tolist()
    close(output[["probability", "distance"]].T, [expected.probability, expected.distance], 1e-6)
    report, expected = (
        json.loads(run(f"evaluate model clean.{ending} --label kind --json")),
        hp.evaluate(TABLE["kind"], model.predict(X)),
    )
    assert (report["rows"], report["errors"], report["kappa"]) == (
        120,
        round(120 * (1 - expected.accuracy)),
        expected.kappa,
    )
    assert (report["classes"], report["confusion"]) == (
        expected.classes.tolist(),
        expected.confusion.tolist(),
    )
    assert run(f"evaluate model clean.{ending} --label kind") == f"{expected}\n"
    assert "épicéa" in run("info model")
    assert json.loads(run("info model --json"))["features"] == ["a", "b", "c"]


def test_options_reach_the_model(run):
    run("fit clean.csv --label KIND -o model --features c,a --shrinkage 0.2")
    close(hp.load("model").covariances_, hp.QDA(shrinkage=0.2).fit(X[:, [2, 0]], TABLE["kind"]).covariances_)
    (model := hp.LDA().fit(X, Y)).save("unnamed")
    for option, keywords in [
        ("--min-p-value 0.2", {"min_p_value": 0.2}),
        ("--min-probability 0.8", {"min_probability": 0.8}),
    ]:
        labels = [row["label"] for row in cells(run(f"predict unnamed clean.csv --keep kind {option}"))]
        assert labels == list(map(str, model.classify(X, **keywords).labels("")))
    assert "4 features, but the model has 3" in run("predict unnamed clean.csv", fails=True)


def test_no_rows(run):
    write("odd.csv", "a,b,c,kind\n")
    assert run("predict model odd.csv") == "label,probability,distance,status\n"
    assert "no rows" in run("fit odd.csv --label kind -o other", fails=True)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("fit absent.csv --label kind -o other", "does not exist"),
        ("fit clean.csv --label species -o other", "no column 'species'"),
        ("fit clean.csv --label a --features b,c -o other", "continuous"),
        ("fit clean.csv --label kind -o clean.csv", "also an input"),
        ("fit clean.csv --label kind -o absent/model", "folder"),
        ("fit clean.csv --label kind -o other --model rda --shrinkage 0.1", "--shrinkage"),
        ("fit single.csv --label kind -o other", "one class"),
        ("fit ragged.csv --label kind -o other", "line 4"),
        ("predict model empty.csv", "empty"),
        ("predict model fake.parquet", "fake.parquet"),
        ("predict model clean.csv -o map.tif", "CSV or Parquet"),
        ("predict clean.csv clean.csv", "not a model file"),
        ("predict gaussian clean.csv", "not a classifier"),
        ("info absent", "absent"),
    ],
)
def test_mistakes_get_one_message(run, line, cause):
    write("single.csv", "a,kind\n1,x\n2,x\n")
    write("ragged.csv", "a,b,kind\n1,2,x\n2,1,x\n3,y\n4,5,y\n")
    write("empty.csv", "")
    write("fake.parquet", CLEAN)
    hp.Gaussian(0, 1).save("gaussian")
    message = run(line, fails=True)
    assert cause in message
    assert message.count("\n") == 1


@pytest.mark.parametrize(
    ("line", "code"),
    [("", 2), ("fit x.csv", 2), ("predict m x.csv --min-p-value 2", 2), ("--help", 0), ("fit --help", 0)],
)
def test_usage(line, code, capsys):
    with pytest.raises(SystemExit) as raised:
        main(line.split())
    assert raised.value.code == code
    assert "usage: hajipata" in "".join(capsys.readouterr())


@pytest.mark.parametrize(
    ("options", "model"),
    [
        ("--pooling 0.3", hp.QDA(pooling=0.3)),
        ("--pooling auto --shrinkage 0", hp.QDA(pooling="auto", shrinkage=0)),
        ("--shrinkage 0.5 --shrinkage-target identity", hp.QDA(shrinkage=0.5, shrinkage_target="identity")),
        (
            "--model lda --shrinkage 0.5 --shrinkage-target identity",
            hp.LDA(shrinkage=0.5, shrinkage_target="identity"),
        ),
    ],
)
def test_regularisation_options(run, options, model):
    run(f"fit clean.csv --label kind -o other {options}")
    assert hp.load("other").get_params() == model.get_params()
    close(hp.load("other").predict_proba(X), model.fit(X, TABLE["kind"]).predict_proba(X))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--model lda --pooling 0", "--pooling is for qda, not lda"),
        ("--model rda --shrinkage-target identity", "--shrinkage-target is for qda and lda, not rda"),
    ],
)
def test_a_setting_that_the_model_lacks(run, options, message):
    assert message in run(f"fit clean.csv --label kind -o other {options}", fails=True)


@pytest.mark.parametrize(("name", "method"), [("qda", "partial_fit"), ("rda", "fit")])
def test_the_model_sees_the_rows_with_gaps(run, monkeypatch, name, method):
    original = getattr(MODELS[name], method)
    heights = []

    def counting(model, features, labels, **options):
        heights.append(len(features))
        return original(model, features, labels, **options)

    monkeypatch.setattr(MODELS[name], method, counting)
    with_cell("NA")
    run(f"fit odd.csv --label kind -o other --skip-missing --model {name}")
    assert (sum(heights), hp.load("other").counts_.sum()) == (120, 119)
