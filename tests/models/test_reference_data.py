"""Published results: R's MASS, NIST's certified values, and error counts on classic data sets."""

import json
from fractions import Fraction

import hajipata_rs as hp
import numpy as np
import pytest
from support import real_data, shared_file

POLYNOMIALS = ["Norris", "Pontius", "Filip", *(f"Wampler{n}" for n in range(1, 6))]
UNIVARIATE = [*(f"NumAcc{n}" for n in range(1, 5)), "Lew", "Lottery", "Mavro", "Michelso"]
FITTED_BY_MASS = [
    (name, kind) for name in ("iris", "pima", "satellite", "smarket", "vowel") for kind in (hp.QDA, hp.LDA)
]


@pytest.mark.parametrize(("name", "kind"), [*FITTED_BY_MASS, ("fgl", hp.LDA)])
@pytest.mark.parametrize(("ddof", "method"), [(0, "mle"), (1, "moment")])
def test_mass(name, kind, ddof, method, simd):
    published = json.loads(shared_file(f"mass/{name}.json").read_text())
    expected = published[kind.__name__.lower()][method]
    X, y, train = real_data(name)
    train = np.ones(len(y), bool) if train is None else train
    model = kind(ddof=ddof).fit(X[train], y[train])
    wrong = model.predict(X) != y
    assert (wrong[train].sum(), wrong[~train].sum()) == (
        expected["train_errors"],
        expected["test_errors"] or 0,
    )
    rows = X[train if published["evaluated"] == "train" else ~train][published["posterior_rows"]]
    columns = [list(map(str, model.classes_)).index(str(label)) for label in published["classes"]]
    np.testing.assert_allclose(model.predict_proba(rows)[:, columns], expected["posterior"], atol=1e-7)


@pytest.mark.parametrize(
    ("name", "linear", "quadratic"),
    [("iris", 3, 3), ("pima", 67, 76), ("satellite", 343, 304), ("smarket", 111, 101), ("vowel", 257, 244)],
)
def test_error_counts_are_those_of_mass(name, linear, quadratic):
    """Unlike its posteriors, these need no file. Iris has no split, so it is scored on its own rows."""
    X, y, train = real_data(name)
    train, test = (slice(None), slice(None)) if train is None else (train, ~train)
    models = (kind(ddof=1).fit(X[train], y[train]) for kind in (hp.LDA, hp.QDA))
    assert [(model.predict(X[test]) != y[test]).sum() for model in models] == [linear, quadratic]


def errors(kind, name):
    X, y, train = real_data(name)
    splits = [train] if train is not None else [np.arange(len(y)) % 5 != fold for fold in range(5)]
    return sum((kind().fit(X[rows], y[rows]).predict(X[~rows]) != y[~rows]).sum() for rows in splits)


@pytest.mark.parametrize(
    ("name", "quadratic", "regularised"),
    [
        ("digits", 35, 36),
        ("ionosphere", 21, 22),
        ("fgl", 93, 78),
        ("satellite", 304, 266),
        ("vowel", 244, 211),
    ],
)
def test_errors_of_the_defaults(name, quadratic, regularised):
    assert abs(errors(hp.QDA, name) - quadratic) <= 2
    assert abs(errors(hp.RDA, name) - regularised) <= 0.05 * regularised


@pytest.mark.parametrize(("kind", "expected"), [(hp.LDA, 692), (hp.QDA, 634)])
def test_leave_one_out_on_satellite(kind, expected):
    X, y, train = real_data("satellite")
    model = kind().fit(X[train], y[train])
    assert (model.classes_[model.leave_one_out(X[train], y[train]).argmax(1)] != y[train]).sum() == expected


def test_few_satellite_rows_are_regularised():
    X, y, train = real_data("satellite")
    rng = np.random.default_rng(0)
    rows = np.concatenate(
        [rng.choice(np.flatnonzero(train & (y == label)), 44, replace=False) for label in np.unique(y)]
    )
    assert hp.QDA().fit(X[rows], y[rows]).score(X[~train], y[~train]) > 0.78
    assert hp.QDA(pooling=0, shrinkage=0).fit(X[rows], y[rows]).score(X[~train], y[~train]) < 0.65


def nist(section, name):
    certified = json.loads(shared_file("nist/certified.json").read_text())[section][name]
    return np.loadtxt(shared_file(f"nist/{name}.csv"), delimiter=",", skiprows=1, ndmin=2), certified


def digits(values, certified):
    pairs = zip(values, map(Fraction, certified), strict=True)
    return min(
        (-np.log10(float(abs(Fraction(value) / exact - 1)) + 1e-17) for value, exact in pairs if exact),
        default=17,
    )


@pytest.mark.parametrize("name", POLYNOMIALS)
def test_nist_polynomials(name, simd):
    points, certified = nist("polynomial", name)
    model = hp.PolynomialRegression(certified["degree"]).fit(*points.T)
    assert digits(model.coef_, certified["coefficients"]) >= 13
    assert digits(model.coef_std_errors_, certified["coefficient_sds"]) >= 10


@pytest.mark.parametrize("name", UNIVARIATE)
def test_nist_univariate(name, simd):
    values, certified = nist("univariate", name)
    assert digits(hp.mean(values), [certified["mean"]]) >= 14
    exact = [Fraction(value) for value in values.ravel()]
    mean = sum(exact) / len(exact)
    assert digits(hp.covariance(values)[0], [sum((value - mean) ** 2 for value in exact) / len(exact)]) >= 12
