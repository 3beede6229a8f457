"""`hajipata compare`."""

import json

import hajipata_rs as hp
import numpy as np
import pandas as pd
import pytest
from hajipata_rs._cli import main, sampling
from hajipata_rs._cli.arguments import MODELS
from hajipata_rs._cli.feeds import Batch
from support import close
from table_support import TABLE, X, Y

KINDS = TABLE["kind"].to_numpy(str)
PLOTS = np.sqrt(np.arange(120) * 5).astype(int)
SCORES = ["accuracy", "accuracy_std_error", "balanced_accuracy", "log_loss"]


@pytest.fixture
def compare(tmp_path, monkeypatch, capsys):
    """Gives the parsed JSON for a frame, and the notes."""
    monkeypatch.chdir(tmp_path)

    def compare(frame, options="", code=0):
        frame.to_csv("rows.csv", index=False)
        assert main(f"compare rows.csv --label kind --json {options}".split()) == code
        printed = capsys.readouterr()
        return printed.out and json.loads(printed.out, parse_constant=pytest.fail), printed.err

    return compare


def assert_scores(line, model, rows, labels, groups=None, folds=5):
    posteriors = model.out_of_fold(rows, labels, folds, groups)
    classes, truth = np.unique(labels, return_inverse=True)
    frame = pd.DataFrame(
        {
            "label": labels,
            "group": np.arange(len(rows)) if groups is None else groups,
            "right": classes[posteriors.argmax(axis=1)] == labels,
            "own": posteriors[np.arange(len(rows)), truth],
        }
    ).dropna()
    accuracy, by_group = frame["right"].mean(), frame.groupby("group")["right"].agg(["sum", "size"])
    variance = (by_group["sum"] - accuracy * by_group["size"]).var() / len(by_group)
    expected = [
        accuracy,
        variance**0.5 / by_group["size"].mean(),
        frame.groupby("label")["right"].mean().mean(),
        -np.log(frame["own"]).mean(),
    ]
    close([line[key] for key in SCORES], expected, 1e-6)


def test_the_figures_are_those_of_whole_groups(compare):
    lines, notes = compare(TABLE.assign(plot=PLOTS), f"--groups plot --folds 3 --models {','.join(MODELS)}")
    assert notes == ""
    assert [list(line) for line in lines] == [["model", *SCORES, "seconds"]] * len(MODELS)
    for line, (name, kind) in zip(lines, MODELS.items(), strict=True):
        assert line["model"] == name
        assert_scores(line, kind(), X, KINDS, PLOTS, 3)


def test_the_text_has_the_same_figures(compare, capsys):
    lines, _ = compare(TABLE)
    assert main(["compare", "rows.csv", "--label", "kind"]) == 0
    printed = [row.split()[:5] for row in capsys.readouterr().out.splitlines()]
    assert printed[1:] == [[line["model"], *(f"{line[key]:.4f}" for key in SCORES)] for line in lines]
    assert [row[0] for row in printed] == ["model", "qda", "lda", "mda"]


def test_a_row_without_a_group_is_its_own(compare):
    plots = np.where(np.arange(120) % 4 == 0, np.nan, PLOTS)
    (line,), _ = compare(TABLE.assign(plot=plots), "--groups plot --models lda")
    assert_scores(line, hp.LDA(), X, KINDS, np.where(np.isnan(plots), np.arange(120) + 99, plots))


def test_a_setting_goes_to_the_models_that_have_it(compare):
    (qda, lda), _ = compare(TABLE[9:], "--models qda,lda --pooling 0.5 --priors equal")
    assert_scores(qda, hp.QDA(priors="equal", pooling=0.5), X[9:], KINDS[9:])
    assert_scores(lda, hp.LDA(priors="equal"), X[9:], KINDS[9:])
    assert "--pooling is for qda, not lda or mda" in compare(TABLE, "--models lda,mda --pooling 1", 1)[1]


@pytest.mark.parametrize(("option", "missing"), [("--skip-missing", "skip"), ("--missing use", "use")])
def test_gaps(compare, option, missing):
    frame = TABLE.assign(b=TABLE["b"].mask(TABLE.index % 10 == 0))
    assert "row 0, column 'b'" in compare(frame, code=1)[1]
    (line,), notes = compare(frame, f"--models qda {option}")
    assert_scores(line, hp.QDA(missing=missing), frame[["a", "b", "c"]].to_numpy(), KINDS)
    assert ("missing value: 12 " in notes) == (missing == "skip")
    assert "held out" not in notes


def test_rows_that_are_never_held_out_are_said_and_not_counted(compare):
    plots = np.where(KINDS == "elm", -1, PLOTS)
    lines, notes = compare(TABLE.assign(plot=plots), "--groups plot --models qda,lda")
    assert notes.count("40 row(s) that could not be held out (40 of 40 in elm)") == 1
    assert_scores(lines[0], hp.QDA(), X, KINDS, plots)
    assert "two groups or more" in compare(TABLE.assign(plot=Y), "--groups plot", 1)[1]


def test_an_infinite_log_loss_is_null(compare):
    frame = TABLE.assign(a=X[:, 0] + 1000 * Y)
    frame.loc[Y.argmin(), "a"] += 1000
    (line,), notes = compare(frame, "--models qda")
    assert (line["log_loss"], line["accuracy"]) == (None, 119 / 120)
    assert "log loss of qda is infinite" in notes


def test_one_model_may_fail(compare):
    frame = TABLE.assign(a=np.where(Y == 0, 1, X[:, 0]))
    (qda, lda), notes = compare(frame, "--models qda,lda --pooling 0 --shrinkage 0")
    assert qda == {"model": "qda"} | dict.fromkeys([*SCORES, "seconds"])
    assert "qda failed" in notes
    assert_scores(lda, hp.LDA(shrinkage=0), frame[["a", "b", "c"]].to_numpy(), KINDS)


def test_a_large_table_is_sampled(compare, monkeypatch):
    monkeypatch.setattr(sampling, "_MOST_ROWS", 60)
    keys = np.random.default_rng(0).random(120)
    chosen, kinds = np.sort(keys.argsort()[:60]), np.where(keys == keys.max(), "yew", KINDS)
    (line,), notes = compare(TABLE.assign(plot=PLOTS, kind=kinds), "--groups plot --models lda")
    assert_scores(line, hp.LDA(), X[chosen], KINDS[chosen], PLOTS[chosen])
    assert "sample of 60 of the 120 rows" in notes
    assert "do not count: yew" in notes


@pytest.mark.parametrize("parts", [1, 7, 120])
def test_the_sample_does_not_depend_on_the_batches(monkeypatch, parts):
    monkeypatch.setattr(sampling, "_MOST_VALUES", 20 * (3 + 3))
    cuts = np.array_split(np.arange(120), parts)
    batch = sampling.sample_of(Batch(X[cut], str, Y[cut], cut) for cut in cuts).batch
    assert batch.groups.tolist() == sorted(np.random.default_rng(0).random(120).argsort()[:20])
    assert np.array_equal(batch.rows, X[batch.groups])
