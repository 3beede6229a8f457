"""`MDA`'s refining rounds, against the same update in NumPy."""

import pickle

import hajipata_rs as hp
import numpy as np
import pytest
from scipy.special import logsumexp, softmax
from scipy.stats import multivariate_normal
from support import close, real_data, same

RNG = np.random.default_rng(0)
#: Skewed rows and sharp boundaries, which Gaussians that are fitted to each class alone place badly.
ROWS = RNG.exponential(size=(1500, 4))
LABELS = np.digitize(ROWS[:, 0] - ROWS[:, 1] + RNG.normal(0, 0.1, 1500), [-0.3, 0.8])
ROWS[:, 3] = np.rint(ROWS[:, 3])
X, Y, TEST = ROWS[:700], LABELS[:700], (ROWS[700:], LABELS[700:])


def parameters(model):
    mixtures = [model.mixture(label) for label in model.classes_]
    return [
        np.concatenate([getattr(each, name) for each in mixtures])
        for name in ("weights_", "means_", "covariances_")
    ]


def choice_of(model):
    return model._current().findings["choice"]


def refined(start, rounds, temperature, weights):
    """The parameters after so many rounds. `weights` count rows."""
    owner = np.repeat(np.arange(3), start.n_components_)

    def expect(shares, means, covariances):
        logs = np.transpose(
            [multivariate_normal(*each).logpdf(X) for each in zip(means, covariances, strict=True)]
        )
        logs += np.log(shares * start.priors_[owner])
        of_class = np.transpose([logsumexp(logs[:, owner == k], axis=1) for k in range(3)])
        posteriors = softmax(of_class / temperature, axis=1)
        own = posteriors[np.arange(len(Y)), Y]
        w = (
            np.exp(logs - of_class[:, owner])
            * (np.eye(3)[Y] - posteriors)[:, owner]
            * (own / (own + 1e-3))[:, None]
        )
        return -weights @ np.log(own + 1e-3), np.where(abs(w) > 1e-3, w, 0) * weights[:, None]

    def step(share, mean, covariance, w, damping, rounding):
        z, net = X - mean, w.sum()
        resistance = damping * (abs(w).sum() + X.shape[1]) + max(0, -net)
        while True:
            shift = w @ z / (net + resistance)
            after = ((w * z.T) @ z + net * rounding + resistance * covariance) / (net + resistance)
            after -= np.outer(shift, shift)
            if np.linalg.eigvalsh(after - covariance / 2).min() > 0:
                return share * np.exp(net / resistance), mean + shift, after
            resistance *= 2

    best, damping = parameters(start), 2
    loss, w = expect(*best)
    for number in range(rounds):
        rounding = np.diag([0, 0, 0, 1 / 12]) * (number < 6)
        steps = [step(*each, damping, rounding) for each in zip(*best, w.T, strict=True)]
        shares, *others = map(np.array, zip(*steps, strict=True))
        proposed = [shares / np.bincount(owner, shares)[owner], *others]
        if (found := expect(*proposed))[0] < loss:
            best, (loss, w), damping = proposed, found, 0.7 * damping
        else:
            damping *= 3
    return best


@pytest.mark.parametrize("layout", [np.ascontiguousarray, np.asfortranarray])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_the_rounds_are_those_of_numpy(simd, layout, is_weighted):
    """The last column is rounded."""
    settings, weights = {}, np.ones(len(Y))
    if is_weighted:
        settings, weights = {"priors": [0.5, 0.3, 0.2]}, np.random.default_rng(1).uniform(0.2, 1, len(Y))
    model, start = (hp.MDA(2, refine=each, **settings).fit(layout(X), Y, weights) for each in (True, False))
    assert choice_of(model)["refining_rounds"] >= 3
    same(model.priors_, start.priors_)
    weights = weights * (start.priors_ / np.bincount(Y, weights))[Y]
    rounds, temperature = (choice_of(model)[name] for name in ("refining_rounds", "temperature"))
    expected = refined(start, rounds, temperature, weights * len(Y) / weights.sum())
    for ours, theirs in zip(parameters(model), expected, strict=True):
        close(ours, theirs, 1e-3)


def test_a_row_with_a_gap_acts_as_a_complete_one_does():
    idle = np.where(np.arange(len(X)) % 2, np.nan, 7)
    model, expected = hp.MDA(2, missing="use").fit(np.c_[X, idle], Y), hp.MDA(2).fit(X, Y)
    assert choice_of(model)["refining_rounds"] >= 3
    close(model.predict_proba(np.c_[X, idle]), expected.predict_proba(X), 1e-6)


@pytest.mark.parametrize(
    ("gaps", "groups", "share_left"), [(0, None, 0.7), (0, np.arange(len(Y)) // 4, 0.7), (0.1, None, 0.97)]
)
def test_refining_makes_fewer_errors(gaps, groups, share_left):
    rows = np.where(np.random.default_rng(1).random(X.shape) < gaps, np.nan, X)
    model, start = (hp.MDA(missing="use", refine=each).fit(rows, Y, groups=groups) for each in (True, False))
    assert 1 - model.score(*TEST) < share_left * (1 - start.score(*TEST))
    assert not start.cv_results_["refining_rounds"].any()


def test_refining_lowers_the_cost():
    costs = np.array([[0, 1, 1], [20, 0, 20], [1, 1, 0]])
    rows, truth = TEST
    refined, start = (
        costs[truth, hp.MDA(costs=costs, refine=each).fit(X, Y).predict(rows)].mean()
        for each in (True, False)
    )
    assert refined < 0.8 * start


def test_a_class_of_prior_zero_is_never_answered():
    rows = np.where(np.random.default_rng(1).random(X.shape) < 0.05, np.nan, X)
    model = hp.MDA(priors=[0.5, 0.5, 0], missing="use").fit(rows, Y)
    assert set(model.predict(TEST[0])) == {0, 1}
    assert model.score(*(part[TEST[1] < 2] for part in TEST)) > 0.9


def test_the_last_rounds_on_batches_are_those_in_memory():
    rng = np.random.default_rng(2)
    rows = rng.exponential(size=(90_000, 3))
    labels = rows[:, 0] > rows[:, 1] + 0.7
    parts = [hp.Batches(np.array_split(each, 3)) for each in (rows, labels)]
    model = hp.MDA(2).fit(*parts)
    assert choice_of(model)["refining_rounds"] >= 3
    assert model.score(rows, labels) > hp.MDA(2, refine=False).fit(*parts).score(rows, labels) + 0.005
    assert model.score(rows, labels) == pytest.approx(
        hp.MDA(2).fit(rows, labels).score(rows, labels), abs=0.005
    )


def test_a_file_keeps_the_refined_model_and_the_class_means(tmp_path):
    model = hp.MDA().fit(X, Y)
    model.save(tmp_path / "model")
    for other in (hp.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        same(other.predict_proba(X), model.predict_proba(X))
        close(other.means_, [X[label == Y].mean(axis=0) for label in range(3)])
        assert other.distance_threshold(X, Y) == model.distance_threshold(X, Y)


def test_refining_does_no_harm_to_rows_with_gaps_or_to_rejection():
    rows, labels, is_training = real_data("satellite")
    known, new = is_training & (labels != labels[0]), ~is_training & (labels == labels[0])
    test = ~is_training & ~new
    with_gaps = np.where(np.random.default_rng(0).random(rows.shape) < 0.2, np.nan, rows)
    scores = []
    for refine in (True, False):
        model = hp.MDA(missing="use", refine=refine).fit(rows[known], labels[known])
        distances = model.classify(rows).distance
        rejected = np.mean(distances[new] > np.quantile(distances[test], 0.95))
        scores.append([model.score(with_gaps[test], labels[test]), rejected])
    assert np.subtract(*scores).min() > -0.01


def test_refine_must_be_a_flag():
    with pytest.raises(TypeError, match="refine must be True or False"):
        hp.MDA(refine="no").fit(X, Y)
