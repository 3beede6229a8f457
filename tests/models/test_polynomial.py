import hajipata_rs as hp
import numpy as np
import pytest
from numpy.polynomial import polynomial
from scipy import stats
from support import close, same


def points(n=200, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-1, 2, n)
    return x, 1 - 2 * x + x**3 + 0.3 * rng.standard_normal(n)


@pytest.mark.parametrize("n", [11, 200, 1003, 1006, 100_003])
@pytest.mark.parametrize("degree", [0, 1, 3, 5])
def test_against_numpy_and_scipy(n, degree, simd):
    x, t = points(n)
    model, design = hp.PolynomialRegression(degree).fit(x, t), polynomial.polyvander(x, degree)
    coefficients = np.linalg.lstsq(design, t, rcond=None)[0]
    curve, freedom = design @ coefficients, n - degree - 1
    sigma, inverse = np.sqrt(np.mean((curve - t) ** 2)), np.linalg.inv(np.linalg.qr(design)[1])
    spread = sigma * np.sqrt(n / freedom)
    close(model.coef_, coefficients)
    close(model.predict(x[:, None], return_std=True), (curve, np.full(n, sigma)))
    close([model.sigma_, model.rms_error(x, t), model.beta_**-0.5, model.degree_], [sigma] * 3 + [degree])
    close([model.log_likelihood_, model.log_likelihood(x, t)], [stats.norm(curve, sigma).logpdf(t).sum()] * 2)
    close(model.score(x, t), 1 - sigma**2 / t.var())
    close(model.coef_std_errors_, spread * np.linalg.norm(inverse, axis=1))
    for level in (0.5, 0.95, 0.9999):
        reach = stats.t(freedom).isf((1 - level) / 2) * spread * np.sqrt(1 + ((design @ inverse) ** 2).sum(1))
        close(model.prediction_interval(x, level), (curve - reach, curve + reach))


def test_intervals_with_very_many_degrees_of_freedom():
    model = hp.PolynomialRegression(0).fit([0, 1], [-1, 1], sample_weight=[2e7, 2e7])
    close(model.prediction_interval([0])[1], [stats.norm.isf(0.025)], 1e-7)


def test_weights_count_rows():
    x, t = points(3000)
    weights = np.arange(3000) % 4 * (np.arange(3000) > 1000)
    x[0] = np.nan
    weighted = hp.PolynomialRegression().fit(x, t, sample_weight=weights)
    copied = hp.PolynomialRegression().fit(x.repeat(weights), t.repeat(weights))
    for name in ("coef_", "sigma_", "coef_std_errors_", "log_likelihood_"):
        close(getattr(weighted, name), getattr(copied, name))


@pytest.mark.parametrize("noise", [0.03, 30])
def test_weights_that_are_not_whole_are_precisions(noise):
    rng, x = np.random.default_rng(0), np.linspace(0, 1, 400)
    sigma = noise * rng.uniform(0.5, 2, 400)
    t = 100 * noise * x**2 + rng.normal(0, sigma)
    model = hp.PolynomialRegression("auto").fit(x, t, 1 / sigma**2)
    assert model.degree_ == 2
    close(model.coef_std_errors_[::-1], np.sqrt(np.diag(np.polyfit(x, t, 2, w=1 / sigma, cov=True)[1])))
    halves = hp.PolynomialRegression(2).fit(x, t, np.full(400, 0.5))
    close(halves.prediction_interval(x), hp.PolynomialRegression(2).fit(x, t).prediction_interval(x))


def test_comparing_and_choosing_degrees():
    (x, t), validation = points(), points(seed=1)
    table = hp.compare_degrees(x, t, [5, 0, 3], validation)
    for row, degree in enumerate(table["degree"]):
        model = hp.PolynomialRegression(degree).fit(x, t)
        fit = -2 * model.log_likelihood_
        expected = [degree, model.sigma_, -fit / 2, fit + 2 * (degree + 2), fit + np.log(200) * (degree + 2)]
        close([column[row] for column in table.values()], [*expected, model.rms_error(*validation)])
    assert hp.PolynomialRegression("auto").fit(x, t).degree_ == 3
    assert hp.PolynomialRegression("auto", max_degree=2).fit(x, t).degree_ <= 2
    assert all(hp.PolynomialRegression("auto").fit(*points(10, seed)).degree_ <= 5 for seed in range(20))


@pytest.mark.parametrize(("offset", "unit"), [(1.7e9, 1), (0, 1e-120), (0, 1e120), (-4e15, 1)])
def test_the_offset_and_unit_of_x_do_not_matter(offset, unit):
    x, t = np.arange(100.0), points(100)[1]
    moved = x * unit + offset
    close(
        hp.PolynomialRegression().fit(moved, t).predict(moved), hp.PolynomialRegression().fit(x, t).predict(x)
    )


def test_the_highest_degree_agrees_with_an_orthogonal_basis():
    x, t = points(2000)
    close(hp.PolynomialRegression(30).fit(x, t).predict(x), np.polynomial.Chebyshev.fit(x, t, 30)(x), 1e-8)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("n", [9, 50, 100_000])
@pytest.mark.parametrize("coefficients", [[0], [4.1], [1, 2], [0.3, -1.7, 0.1, 2]])
def test_points_exactly_on_the_curve(n, coefficients):
    x = np.linspace(-3, 7, n)
    t = polynomial.polyval(x, coefficients)
    model = hp.PolynomialRegression("auto").fit(x, t)
    assert model.degree_ == len(coefficients) - 1
    assert model.sigma_ <= 1e-14 * np.abs(t).max()
    assert not np.isnan([model.beta_, model.log_likelihood_, *model.coef_std_errors_]).any()


@pytest.mark.parametrize(("degree", "rounding"), [(9, 1e-14), (15, 1e-13), (25, 1e-9)])
def test_sigma_keeps_its_digits_near_interpolation(degree, rounding):
    x, t = np.arange(degree + 1.0), points(degree + 1)[1]
    assert hp.PolynomialRegression(degree).fit(x, t).sigma_ < rounding
    close(hp.PolynomialRegression(degree).fit([*x, *x], [*(t + 1e-6), *(t - 1e-6)]).sigma_ / 1e-6, 1, 1e-6)


def test_interpolation_has_infinite_uncertainty():
    model = hp.PolynomialRegression(2).fit([0, 1, 2], [1, 0, 4])
    assert np.isposinf(model.coef_std_errors_).all()
    same(np.ravel(model.prediction_interval([1])), np.array([-np.inf, np.inf]))


@pytest.mark.parametrize(
    ("degree", "x", "t", "cause"),
    [
        (3, [1, 1, 2, 2, 3], range(5), "4 distinct values of x, but there are only 3"),
        (1, [1, np.nan, 3], range(3), "x has NaN at row 1"),
        (1, range(3), [1, 2, np.inf], "t has infinity at row 2"),
        (1, range(3), range(4), "4 values, but x has 3"),
        (1, np.ones((3, 2)), range(3), "shape"),
        (1, [], [], "no points"),
        (31, range(99), range(99), "at most 30"),
        (-1, range(3), range(3), "at least 0"),
        (9, [*np.linspace(0, 1, 20), 1e9], range(21), "clustered"),
    ],
)
def test_bad_input(degree, x, t, cause):
    with pytest.raises(ValueError, match=cause):
        hp.PolynomialRegression(degree).fit(x, t)


def test_the_table_and_auto_agree_on_few_points():
    x = np.linspace(0, 1, 10)
    for seed in range(20):
        t = np.sin(2 * np.pi * x) + np.random.default_rng(seed).normal(0, 0.3, 10)
        table = hp.compare_degrees(x, t, range(10))
        assert table["degree"][table["bic"].argmin()] == hp.PolynomialRegression("auto").fit(x, t).degree_
        assert np.isinf([table["aic"][6:], table["bic"][6:]]).all()
