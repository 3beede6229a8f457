"""Columns of categories, against one-hot arrays and plain NumPy."""

import itertools
import json
import pickle
import tracemalloc

import dask.dataframe as dd
import hajipata_rs as hp
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.base import clone
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from support import STREAMING, close, same

RNG = np.random.default_rng(0)
Y = np.arange(900) % 3
COLOURS, SIZES = ["blue", "green", "red", None], [2, 10, 30]
PLAIN = {
    "colour": [COLOURS[each] for each in (Y + RNG.binomial(3, 0.3, 900)) % 4],
    "x": (Y + RNG.normal(size=900)).tolist(),
    "size": [SIZES[each] for each in (Y + RNG.binomial(2, 0.3, 900)) % 3],
    "flag": (RNG.random(900) < 0.3 + 0.2 * Y).tolist(),
}
KINDS = ("colour", "size", "flag")
FRAME = pd.DataFrame(PLAIN).astype(dict.fromkeys(KINDS, "category"))
NAMES = [
    "colour=blue",
    "colour=green",
    "colour=red",
    "colour=(null)",
    "x",
    "size=2",
    "size=10",
    "size=30",
    "flag=False",
    "flag=True",
]
ROUNDING = np.diag([0 if name == "x" else 1 / 12 for name in NAMES])
MODELS = [*(kind() for kind in STREAMING), hp.RDA(), hp.MDA(2), hp.GaussianMixture(2)]


def one_hot(values, categories):
    return np.array([[value == category for category in categories] for value in values], float)


HOT = np.c_[
    one_hot(PLAIN["colour"], COLOURS),
    PLAIN["x"],
    one_hot(PLAIN["size"], SIZES),
    one_hot(PLAIN["flag"], [False, True]),
]


def textbook():
    return hp.QDA(pooling=0, shrinkage=0)


def reference(X, y, rows):
    """The posteriors of `rows` under the textbook's QDA, with the rounding variance."""
    logs = []
    for label in range(3):
        own = X[y == label]
        covariance, offsets = np.cov(own.T, bias=True) + ROUNDING, rows - own.mean(0)
        distances = (offsets * np.linalg.solve(covariance, offsets.T).T).sum(1)
        logs.append(np.log(len(own)) - (distances + np.linalg.slogdet(covariance)[1]) / 2)
    odds = np.exp(np.transpose(logs))
    return odds / odds.sum(1, keepdims=True)


def arrow_chunked(null_encoding="mask"):
    """Each chunk has a dictionary of its own."""
    cuts = [0, 0, 3, 20, 500, 900]

    def column(values):
        whole = pa.array(values)
        parts = (whole[start:stop] for start, stop in itertools.pairwise(cuts))
        return pa.chunked_array([part.dictionary_encode(null_encoding) for part in parts])

    return pa.table({name: column(values) if name in KINDS else values for name, values in PLAIN.items()})


def polars_frame(kind):
    # These values join the pool that all of Polars's categorical columns share.
    other = pl.Series(["red", "mauve", "True", "30"], dtype=pl.Categorical)
    return pl.DataFrame(PLAIN).select(pl.col("colour").cast(kind or other.dtype), "x")


TABLES = {
    "pandas": lambda: FRAME,
    "unused and reordered": lambda: FRAME.astype(
        {"colour": pd.CategoricalDtype(["red", "pink", "blue", "green"])}
    ),
    "arrow": arrow_chunked,
    "null in the dictionary": lambda: arrow_chunked("encode"),
    "pandas on arrow": lambda: arrow_chunked().to_pandas(types_mapper=pd.ArrowDtype),
}
LATER = TABLES | {
    "plain pandas": lambda: pd.DataFrame(PLAIN),
    "objects": lambda: pd.DataFrame(PLAIN, dtype=object),
    "nullable": lambda: pd.DataFrame(PLAIN).convert_dtypes(),
    "floats": lambda: pd.DataFrame(PLAIN).astype({"size": float, "flag": float}),
    "all text": lambda: pl.DataFrame(PLAIN).cast(dict.fromkeys(KINDS, pl.String)),
    "plain polars": lambda: pl.DataFrame(PLAIN).select(reversed(PLAIN)),
    "plain arrow": lambda: pa.table(PLAIN),
    "arrow views": lambda: pa.table(pl.DataFrame(PLAIN).cast({"colour": pl.Categorical})),
    "no names": lambda: FRAME.set_axis(range(4), axis=1),
    "indicators": lambda: pd.DataFrame(HOT, columns=NAMES),
    "array": lambda: HOT,
}


@pytest.mark.parametrize("table", TABLES)
def test_a_fit_is_one_hot_with_the_rounding_variance(table):
    model = textbook().fit(TABLES[table](), Y)
    assert model.feature_names_in_.tolist() == NAMES
    assert model.features_ == textbook().fit(FRAME, Y).features_
    close(model.covariances_[1], np.cov(HOT[Y == 1].T, bias=True) + ROUNDING)
    columns = [(each.name, each.is_categorical) for each in model.features_.columns()]
    assert columns == [(name, name in KINDS) for name in PLAIN]


@pytest.mark.parametrize("kind", [None, pl.Enum(["red", "pink", "green", "blue"])], ids=str)
@pytest.mark.parametrize("call", ["fit", "partial_fit"])
def test_polars_gives_the_model_of_pandas(kind, call):
    frame, expected = polars_frame(kind), hp.QDA().fit(FRAME[["colour", "x"]], Y)
    model = getattr(hp.QDA(), call)(frame, Y)
    assert "colour=mauve" not in model.feature_names_in_
    close(model.predict_proba(frame), expected.predict_proba(FRAME))
    close(expected.predict_proba(frame[400:]), expected.predict_proba(FRAME)[400:])


@pytest.mark.parametrize("table", LATER)
@pytest.mark.parametrize("height", [0, 1, 9, 900])
def test_later_tables_are_matched_by_value(table, height):
    model, rows, expected = textbook().fit(FRAME, Y), LATER[table]()[:height], reference(HOT, Y, HOT[:height])
    close(model.predict_proba(rows), expected)
    same(model.predict(rows), expected.argmax(1))


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_every_model_takes_them_and_saves_them(model, tmp_path):
    model = clone(model).fit(FRAME, Y)
    later = pd.DataFrame(PLAIN).assign(colour="pink")
    hot = HOT.copy()
    hot[:, :4] = HOT[:, :4].mean(0)
    model.save(tmp_path / "whole")
    model.save(tmp_path / "compact", moments=False)
    for each in model, pickle.loads(pickle.dumps(model)), *map(hp.load, tmp_path.iterdir()):
        assert each.features_ == model.features_
        close(each.predict_proba(later), model.predict_proba(hot))
        same(each.classify(FRAME).index, model.classify(HOT).index)
        close(each.score(FRAME, Y), model.score(HOT, Y))
    assert "colour=red" in model._repr_html_() or model.summary()


def test_a_mixture_adds_the_rounding_variance():
    close(hp.GaussianMixture(reg_covar=0).fit(FRAME).covariances_[0], np.cov(HOT.T, bias=True) + ROUNDING)


def test_what_a_model_hands_out_reads_them_too():
    qda, mda = hp.QDA().fit(FRAME, Y), hp.MDA(2).fit(FRAME, Y)
    gaussian, boundary = qda.gaussian(1), pickle.loads(pickle.dumps(qda.boundary(0, 1)))
    lda = hp.LDA().fit(FRAME, Y)
    for call in gaussian.logpdf, boundary, mda.mixture(1).score_samples, lda.transform:
        close(call(FRAME), call(HOT))
    close(gaussian.logpdf(FRAME.iloc[5]), gaussian.logpdf(HOT[5]))
    close(gaussian.marginal(NAMES[4:]).logpdf(FRAME), gaussian.marginal(NAMES[4:]).logpdf(HOT[:, 4:]))
    with pytest.raises(hp.DataError, match=r"lacks the column.*colour=red"):
        gaussian.marginal(["colour=red", "x"]).logpdf(FRAME)
    close(hp.LDA().fit_moments(qda.moments_).predict_proba(FRAME), lda.predict_proba(FRAME))
    gappy = FRAME.assign(x=np.nan)[["x", *KINDS]]
    filled = gaussian.impute(gappy)
    close(filled[:, 1:], np.delete(HOT, 4, 1))
    lazy = gaussian.impute(dd.from_pandas(gappy, 2)).compute()
    close(lazy[NAMES].to_numpy(), filled[:, [1, 2, 3, 4, 0, 5, 6, 7, 8, 9]])


def test_only_the_rows_that_count_give_categories_and_shares():
    frame = pd.DataFrame(PLAIN)
    frame.loc[:2, "colour"] = ["weightless", "unlabelled", "skipped"]
    frame.loc[2, "x"] = np.nan
    weights, y = RNG.integers(1, 4, 900), Y.copy()
    weights[0], y[1] = 0, -1
    model = textbook().fit(
        frame.astype(dict.fromkeys(KINDS, "category")), y, weights, unlabeled=-1, missing="skip"
    )
    assert model.feature_names_in_.tolist() == NAMES
    X, y = HOT[3:].repeat(weights[3:], 0), Y[3:].repeat(weights[3:])
    average = X.mean(0)
    average[4] = 1
    later = pl.DataFrame({"colour": ["skipped"], "x": [1], "size": [None], "flag": [None]})
    close(model.predict_proba(later), reference(X, y, average[None]))


def test_gaps_and_nodata_are_only_in_numbers():
    frame = FRAME.assign(x=np.where(np.arange(900) % 7 == 0, 0, FRAME["x"]))
    model = hp.QDA(missing="use").fit(frame, Y, nodata=0)
    assert model.left_out_ is None
    close(model.features_.categories[0].shares, HOT[:, :4].mean(0))
    hot = HOT.copy()
    hot[::7, 4] = np.nan
    close(model.predict_proba(frame, nodata=0), model.predict_proba(hot))
    close(model.score_samples(frame, nodata=0), model.score_samples(hot))
    assert hp.QDA().fit(frame, Y, nodata=0).left_out_.gaps.sum(0).tolist() == [0] * 4 + [129] + [0] * 5
    with pytest.raises(hp.DataError, match=r"NaN at row 0, column 1 \('x'\)"):
        hp.QDA().fit(FRAME.assign(x=np.nan), Y)


def test_past_the_commonest_the_rest_share_an_indicator():
    values = np.r_[np.arange(100, 164).repeat(12), np.arange(66).repeat(2)]
    frame = pd.DataFrame({"kind": pd.Categorical(values), "x": PLAIN["x"]})
    model = hp.LDA().fit(frame, Y)
    assert model.feature_names_in_.tolist() == [
        *(f"kind={each}" for each in range(100, 164)),
        "kind=(other)",
        "x",
    ]
    hot = np.c_[one_hot(values, range(100, 164)), values < 100, frame["x"]]
    close(model.predict_proba(frame), model.predict_proba(hot))
    hot[:, :65] = hot[:, :65].mean(0)
    close(model.predict_proba(frame.assign(kind=99)), model.predict_proba(hot))


def test_a_column_of_ids_stays_small(tmp_path):
    y = np.arange(30_000) % 2
    frame = pd.DataFrame(
        {"id": pd.Categorical([f"id {each}" for each in range(30_000)]), "x": RNG.normal(3 * y)}
    )
    model = hp.LDA().fit(frame, y)
    model.save(tmp_path / "model")
    assert (tmp_path / "model").stat().st_size < 100_000
    assert (
        model.features_
        == hp.LDA().fit(hp.Batches([frame[:9], frame[9:]]), hp.Batches([y[:9], y[9:]])).features_
    )
    later = frame[-100:]
    close(hp.load(tmp_path / "model").predict_proba(later.assign(id="new")), model.predict_proba(later))
    close(model.predict_proba(later), hp.LDA().fit(frame[["x"]], y).predict_proba(later), 1e-3)


@pytest.mark.parametrize("model", [hp.QDA(), hp.RDA(), hp.GaussianMixture()], ids=repr)
def test_parts_with_different_categories_give_the_model_of_the_whole(model):
    plain = pd.DataFrame(PLAIN).assign(y=Y).sort_values(["colour", "size"], ignore_index=True)
    kinds = dict.fromkeys(KINDS, "category")
    whole = plain.astype(kinds)[list(PLAIN)]
    expected = clone(model).fit(whole, plain["y"])
    parts = [plain[start : start + 100].astype(kinds) for start in range(0, 900, 100)]
    batches = hp.Batches([part[list(PLAIN)] for part in parts]), hp.Batches([part["y"] for part in parts])
    unknown, known = dd.from_pandas(plain, 5).astype(kinds), dd.from_pandas(plain.astype(kinds), 5)
    for X, y in batches, *((each[list(PLAIN)], each["y"]) for each in (unknown, known)):
        fitted = clone(model).fit(X, y)
        assert fitted.features_ == expected.features_
        close(fitted.predict_proba(FRAME), expected.predict_proba(FRAME))
        close(fitted.score(X, y), expected.score(FRAME, Y))
    close(expected.predict_proba(unknown).compute().to_numpy(), expected.predict_proba(plain))


def test_a_stream_takes_the_declared_categories_and_follows_their_shares():
    frame = TABLES["unused and reordered"]()
    order = np.argsort(frame["colour"] == "red", kind="stable").to_numpy()
    later = pd.DataFrame(PLAIN)[:30].assign(colour=["red", "pink", "mauve"] * 10)
    model = hp.QDA()
    for stop in 300, 600, 900:
        rows, so_far = order[stop - 300 : stop], order[:stop]
        batch = frame if stop == 300 else pd.DataFrame(PLAIN)
        model = pickle.loads(pickle.dumps(model.partial_fit(batch.iloc[rows], Y[rows])))
        close(model.predict_proba(later), hp.QDA().fit(frame.iloc[so_far], Y[so_far]).predict_proba(later))


def test_a_stream_refuses_a_new_category_and_stays_as_it_was():
    model = hp.LDA().partial_fit(FRAME, Y)
    before = model.features_
    for batch, problem in [
        (FRAME.assign(colour="pink"), "'colour' of X has the new category 'pink'.*CategoricalDtype"),
        (FRAME.assign(size=None), "'size' of X has a null.*hp.Batches"),
        (HOT, "must be a table with the column 'colour'"),
    ]:
        with pytest.raises(hp.DataError, match=problem):
            model.partial_fit(batch, Y)
    assert (model.features_, model.counts_.sum()) == (before, 900)
    with pytest.raises(ValueError, match="different categories"):
        _ = model.moments_ + hp.ClassMoments("pooled").update(HOT, Y)


def test_rows_that_are_held_out():
    folds = np.arange(900) // 3 % 5
    expected = np.empty((900, 3))
    for fold in range(5):
        expected[folds == fold] = reference(HOT[folds != fold], Y[folds != fold], HOT[folds == fold])
    close(textbook().out_of_fold(FRAME, Y), expected)
    model = textbook().fit(FRAME, Y)
    alone = hp.QDA(model.priors_, pooling=0, shrinkage=0).fit(FRAME[1:], Y[1:])
    close(model.leave_one_out(FRAME, Y)[:1], alone.predict_proba(FRAME[:1]))
    close(model.distance_threshold(FRAME, Y), model.distance_threshold(HOT, Y))
    close(clone(model).fit(FRAME, Y).calibrate(FRAME, Y).temperature_, model.calibrate(HOT, Y).temperature_)


def test_a_category_that_only_one_fold_has_counts_as_an_even_blend():
    frame = pd.DataFrame(PLAIN)
    frame.loc[0, "colour"] = "pink"
    is_kept, row = np.arange(900) // 3 % 5 > 0, HOT[:1].copy()
    row[:, :4] = 1 / 4
    posteriors = textbook().out_of_fold(frame.astype(dict.fromkeys(KINDS, "category")), Y)
    close(posteriors[:1], reference(HOT[is_kept], Y[is_kept], row))


def test_scikit_learn():
    assert cross_val_score(make_pipeline(hp.LDA(), hp.QDA()), FRAME, Y).mean() > 0.6
    assert hp.LDA().fit(FRAME, Y).get_feature_names_out(list(PLAIN)).tolist() == ["lda0", "lda1"]


def test_names():
    def names(**columns):
        return hp.LDA().fit(pd.DataFrame(columns), Y).feature_names_in_.tolist()

    assert names(a=pd.Categorical(["(null)", None] * 450)) == ["a=(null)", "a=((null))"]
    assert names(a=pd.Categorical([1, np.nan, 2.0] * 300)) == ["a=1", "a=2", "a=(null)"]
    assert names(a=pd.cut(Y, [-1, 0, 2]), b=list(HOT[:, 3:5])) == ["a=(-1, 0]", "a=(0, 2]", "b[0]", "b[1]"]
    with pytest.raises(ValueError, match="two features that are called 'colour=red'"):
        hp.LDA().fit(FRAME.rename(columns={"x": "colour=red"}), Y)
    unnamed = FRAME.set_axis(range(4), axis=1)
    close(hp.LDA().fit(unnamed, Y).predict_proba(unnamed), hp.LDA().fit(FRAME, Y).predict_proba(FRAME))


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_fit_refuses_text_with_advice_that_works(make):
    names = {"X": make(PLAIN), "pl": pl}
    with pytest.raises(TypeError, match="column 'colour' of X holds text") as refusal:
        hp.QDA().fit(names["X"], Y)
    exec(str(refusal.value).partition("say so: ")[2], names)
    assert "colour=red" in hp.QDA().fit(names["X"], Y).feature_names_in_


def test_what_is_refused():
    for call in (
        hp.Whitener().fit,
        hp.Standardizer().partial_fit,
        hp.Gaussian.fit,
        hp.Moments().update,
        hp.mean,
    ):
        with pytest.raises(TypeError, match="column 'colour' of X is categorical, but it must hold numbers"):
            call(FRAME)
    for values, problem in ([1, "a"], "mixes text and numbers"), (pd.to_datetime([0, 1]), "type Timestamp"):
        with pytest.raises(TypeError, match=problem):
            hp.QDA().fit(pd.DataFrame({"a": pd.Categorical(list(values) * 450)}), Y)
    with pytest.raises(ValueError, match="no rows to fit"):
        hp.QDA().fit(FRAME[:0], Y[:0])
    with pytest.raises(ValueError, match="parts of X must have the same columns"):
        hp.GaussianMixture().fit(hp.Batches([FRAME, FRAME.astype({"size": int})]))
    model = hp.QDA().fit(FRAME, Y)
    for later, problem in [
        (FRAME.assign(colour=FRAME["colour"].cat.codes), "its categories are text"),
        (FRAME.assign(size="large"), "has the text 'large'"),
        (FRAME.assign(size=list(HOT)), "holds lists"),
        (FRAME.assign(size=list(HOT))[:1], "type ndarray"),
        (pa.table(PLAIN | {"size": list(HOT)}), "type list"),
        (FRAME.drop(columns="size"), "lacks the column.* 'size'"),
        (HOT[:, :4], "pass a table"),
    ]:
        with pytest.raises((TypeError, ValueError), match=problem):
            model.predict(later)


def test_a_damaged_record_is_refused(tmp_path):
    path = tmp_path / "model"
    hp.LDA().fit(FRAME, Y).save(path)
    archive, header = hp._core.Archive.decode(path.read_bytes())
    damages = [
        (key, wrong) for key in ("column", "values", "rare", "weights") for wrong in (None, "x", [1], [[]])
    ]
    for key, wrong in *damages, ("unlisted", "x"), ("unlisted", 1), ("weights", [1, 1, 1, -1]):
        description = json.loads(header)["object"]
        description["categories"][0][key] = wrong
        path.write_bytes(archive.encode(json.dumps(description)))
        with pytest.raises(ValueError, match="damaged"):
            hp.load(path)


def test_the_indicators_are_never_held_whole():
    codes = RNG.integers(60, size=400_000)
    frame, y = pd.DataFrame({"a": pd.Categorical(codes)}), (codes % 2).astype(np.int8)
    tracemalloc.start()
    try:
        assert (hp.LDA().fit(frame, y).predict(frame) == y).all()
        assert tracemalloc.get_traced_memory()[1] < 6 * len(y)
    finally:
        tracemalloc.stop()
