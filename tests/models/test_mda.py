"""`MDA`, against its own mixtures in NumPy and SciPy, and the folds of grouped rows."""

import pickle

import hajipata_rs as hp
import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp, softmax
from scipy.stats import chi2, multivariate_normal
from support import bisect, blobs, close, real_data, same, shared_file


def chequered(rows=150, width=4, gap=4, seed=0):
    """Three classes, of three blobs each."""
    X, blob = blobs(rows, width, 9, gap, seed)
    return X, np.array(["ash", "elm", "oak"])[blob % 3]


X, Y = chequered()


def reference(model, rows):
    """ln(prior × density) for each class, and the distance from its likeliest component."""
    joint, distances = [], []
    for label, prior in zip(model.classes_, model.priors_, strict=True):
        mixture = model.mixture(label)
        parts = list(zip(mixture.weights_, mixture.means_, mixture.covariances_, strict=True))
        logs = np.array([np.log(w) + multivariate_normal(m, c).logpdf(rows) for w, m, c in parts])
        squares = np.array([((rows - m) @ np.linalg.inv(c) * (rows - m)).sum(axis=1) for _, m, c in parts])
        joint.append(np.log(prior) + logsumexp(logs, axis=0))
        distances.append(np.sqrt(squares[logs.argmax(axis=0), np.arange(len(rows))]))
    return np.transpose(joint), np.transpose(distances)


@pytest.mark.parametrize("costs", [None, [[0, 1, 9], [5, 0, 1], [1, 1, 0]]])
@pytest.mark.parametrize("width", [2, 20])
def test_every_score_is_that_of_the_mixtures(simd, width, costs):
    rows, labels = chequered(width=width, gap=2)
    model = hp.MDA(4, priors=[0.2, 0.5, 0.3], costs=costs).fit(rows, labels)
    assert model.n_components_.tolist() == [4, 4, 4]
    joint, distances = reference(model, rows)
    density = logsumexp(joint, axis=1)
    posteriors = np.exp(joint - density[:, None])
    close(model.discriminants(rows), -2 * joint - width * np.log(2 * np.pi))
    close(model.predict_proba(rows), posteriors)
    close(model.predict_log_proba(rows), joint - density[:, None])
    close(model.score_samples(rows), density)
    close(model.mahalanobis(rows), distances)
    answers = posteriors.argmax(axis=1) if costs is None else (posteriors @ costs).argmin(axis=1)
    same(model.predict(rows), model.classes_[answers])
    result, picked = model.classify(rows, min_p_value=0.2), (np.arange(len(rows)), answers)
    close(result.distance, distances[picked], 1e-6)
    close(result.probability, posteriors[picked], 1e-6)
    close(result.index, np.where(chi2.sf(distances[picked] ** 2, width) < 0.2, hp.REJECTED, answers))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("width", [3, 24])
def test_labels_beside_a_boundary_are_those_of_float64(simd, width, dtype):
    rows, labels = chequered(400, width)
    model = hp.MDA(8).fit(rows, labels)
    rows = np.vstack([rows.astype(dtype), bisect(model, rows.astype(dtype), 30)])
    same(model.predict(rows), model.classes_[model.discriminants(rows.astype(float)).argmin(axis=1)])


@pytest.mark.parametrize(("name", "most"), [("satellite", 180), ("vowel", 222), ("pima", 76), ("fgl", 32)])
def test_errors_on_real_data(name, most):
    rows, labels, is_training = real_data(name)
    if is_training is None:
        is_training = np.arange(len(rows)) % 3 > 0
    model = hp.MDA().fit(rows[is_training], labels[is_training])
    assert np.count_nonzero(model.predict(rows[~is_training]) != labels[~is_training]) <= most


def test_gaussian_classes_get_a_model_of_rda():
    rows, labels = blobs(gap=2)
    model, rda = hp.MDA().fit(rows, labels), hp.RDA().fit(rows, labels)
    assert model.n_components_.tolist() == [1, 1, 1]
    trials = pd.DataFrame(model.cv_results_).query("n_components == 1 and refining_rounds == 0")
    best = trials.loc[trials.brier_score.idxmin()]
    qda = hp.QDA(pooling=best.pooling, shrinkage=best.shrinkage).fit(rows, labels)
    same(model.discriminants(rows), qda.discriminants(rows))
    close(model.mixture(1).covariances_[0], qda.covariances_[1])
    both = trials.merge(pd.DataFrame(rda.cv_results_), on=["pooling", "shrinkage"])
    assert len(both) > 0
    close(both.error_x, both.error_y)


def test_the_brier_score_is_that_of_the_held_out_posteriors_at_their_best_temperature():
    rows, labels = blobs(gap=1)
    trial = pd.DataFrame(hp.MDA().fit(rows, labels).cv_results_).iloc[0]
    posteriors = hp.QDA(pooling=trial.pooling, shrinkage=trial.shrinkage).out_of_fold(rows, labels)
    tempered = [softmax(np.log(posteriors) / 2 ** (step / 2), axis=1) for step in range(-2, 9)]
    close(
        trial.brier_score,
        min(((each - np.eye(3)[labels]) ** 2).sum(axis=1).mean() for each in tempered),
        1e-6,
    )


def test_four_gaussians_get_few_components():
    means, sizes = [[30, 12], [42, 11], [27, 19], [17, 7]], [300, 150, 150, 150]
    covariances = [[[25, 12], [12, 8]], [[9, -3], [-3, 6]], [[4, 0], [0, 2]], [[4, 1], [1, 1.5]]]
    labels, counts = np.repeat(["bream", "pike", "roach", "pike"], sizes), []
    for seed in range(20):
        draw = np.random.default_rng(seed).multivariate_normal
        rows = np.vstack(list(map(draw, means, covariances, sizes)))
        counts.append(hp.MDA(random_state=seed).fit(rows, labels).n_components_.max())
    assert np.count_nonzero(np.less_equal(counts, 4)) >= 18


@pytest.mark.parametrize("name", ["kc1", "sylva"])
def test_the_mean_probability_of_a_rare_class_is_its_share(name):
    frame = pd.read_csv(shared_file(f"tables/{name}.csv.gz"))
    labels, is_test = frame.pop("label"), frame.index % 3 == 0
    model = hp.MDA().fit(frame[~is_test], labels[~is_test])
    assert model.predict_proba(frame[is_test]).mean(axis=0) == pytest.approx(model.priors_, rel=0.2)


def test_very_many_folds_count_as_twenty():
    many, twenty = (hp.MDA(folds=folds).fit(X, Y) for folds in (10_000, 20))
    np.testing.assert_equal(many.cv_results_, twenty.cv_results_)


def test_the_error_counts_no_answer_of_prior_zero():
    rows, labels = blobs(gap=1)
    model = hp.MDA(priors=[0.5, 0, 0.5], costs=[[0, 0.001, 1], [1, 0, 1], [1, 0.001, 0]]).fit(rows, labels)
    assert model.cv_results_["error"].min() > 0.002


@pytest.mark.parametrize("kind", [hp.MDA, hp.RDA])
def test_groups_of_which_only_one_varies_are_fitted(kind):
    rows, labels, groups = np.zeros((80, 2)), np.arange(80) % 2, np.arange(80) // 20
    rows[:20] = np.random.default_rng(0).normal(5 + 10 * labels[:20, None], 1, (20, 2))
    model, plain = kind().fit(rows, labels, groups=groups), hp.QDA().fit(rows, labels)
    assert model.score(rows, labels) == pytest.approx(plain.score(rows, labels), abs=0.02)


def test_flags_get_the_variance_of_their_rounding():
    rows = np.random.default_rng(0).integers(2, size=(2000, 9))
    labels = rows[:, :3].sum(axis=1) % 2
    model = hp.MDA(refine=False).fit(rows[:1500], labels[:1500])
    assert np.linalg.eigvalsh(model.mixture(0).covariances_).min() >= 1 / 12
    assert hp.MDA().fit(rows[:1500], labels[:1500]).score(rows[1500:], labels[1500:]) > 0.97


@pytest.mark.parametrize("kind", [hp.MDA, hp.RDA])
def test_few_groups_seldom_talk_a_search_out_of_plain_qda(kind):
    """Each class has two fields, which lie as far apart as the classes do. Holding one out tells little."""
    lost = []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        fields = np.arange(24).repeat(rng.integers(60, 300, 24))
        rows = (rng.normal(0, 1.5, (24, 8))[fields] + rng.normal(size=(len(fields), 8))) @ rng.normal(
            size=(8, 8)
        )
        training, test = (rows[::2], fields[::2] % 12), (rows[1::2], fields[1::2] % 12)
        errors = pd.DataFrame(hp.RDA().fit(*training, groups=fields[::2]).cv_results_)
        least = errors.loc[errors.error.idxmin(), ["pooling", "shrinkage"]]
        models = kind().fit(*training, groups=fields[::2]), hp.QDA(**least).fit(*training)
        lost.append([hp.QDA().fit(*training).score(*test) - model.score(*test) for model in models])
    ours, by_least_error = np.transpose(lost)
    assert np.median(ours) < 0.02 < 0.05 < np.median(by_least_error)


def test_awkward_columns_and_a_class_of_one_row_fit():
    rows = np.c_[X, np.ones(len(X)), X[:, 0], X[:, 1] > 0].repeat(2, axis=0)
    labels = Y.repeat(2)
    labels[0] = "yew"
    for setting in ("auto", 5):
        model = hp.MDA(setting).fit(rows, labels)
        assert np.isfinite(model.predict_proba(rows)).all()
        assert model.score(rows, labels) > 0.9
        assert model.n_components_[-1] == 1


def test_units_and_threads_change_nothing(threads):
    expected, units = hp.MDA().fit(X, Y).predict_proba(X), 2.0 ** np.array([-30, 0, 9, 40])
    close(hp.MDA().fit(X * units, Y).predict_proba(X * units), expected, 1e-7)
    for count in (1, 7):
        threads(count)
        same(hp.MDA().fit(X, Y).predict_proba(X), expected)


def test_large_classes_are_fitted_to_all_their_rows():
    rows, labels = chequered(9000, 3)
    weights = np.arange(len(rows)) % 3
    model = hp.MDA(4, refine=False).fit(rows, labels, weights)
    means = [np.average(rows[labels == label], 0, weights[labels == label]) for label in model.classes_]
    close([each.weights_ @ each.means_ for each in map(model.mixture, model.classes_)], means, 1e-3)
    close(hp.MDA(4).fit(rows, labels, weights).means_, means)


def test_files_keep_everything(tmp_path):
    frame = pd.DataFrame(X, columns=list("abcd"))
    frame.iloc[3, 1] = np.nan
    model = hp.MDA(costs=1 - np.eye(3), missing="skip").fit(frame, Y)
    assert "components" in model.summary()
    model.save(tmp_path / "model")
    for other in (hp.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        same(other.predict_proba(X), model.predict_proba(X))
        assert other.summary() == model.summary()
        np.testing.assert_equal(other.cv_results_, model.cv_results_)
        assert other.distance_threshold(X, Y) == model.distance_threshold(X, Y)


def test_the_distance_threshold_rejects_its_rate_of_new_rows():
    rows, labels = chequered(1200)
    model = hp.MDA().fit(rows[::2], labels[::2])
    threshold = model.distance_threshold(rows[::2], labels[::2], 0.1)
    assert 0.07 < np.mean(model.classify(rows[1::2], max_distance=threshold).index == hp.REJECTED) < 0.13


@pytest.mark.parametrize("kind", [hp.MDA, hp.RDA])
def test_groups_keep_near_copies_from_flattering_the_search(kind):
    rng = np.random.default_rng(0)
    groups = np.arange(40).repeat(30)
    rows = rng.standard_normal((40, 30))[groups] + rng.normal(0, 0.01, (1200, 30))
    labels = groups % 2
    assert kind().fit(rows, labels).cv_results_["error"].min() < 0.05
    errors = kind().fit(rows, labels, groups=groups).cv_results_["error"]
    assert errors.min() > 0.2
    for alike in (pd.Series(groups).astype(str), groups + 0.5, list(groups)):
        same(kind().fit(rows, labels, groups=alike).cv_results_["error"], errors)
    with pytest.raises(ValueError, match="groups has shape"):
        kind().fit(rows, labels, groups=groups[1:])
    with pytest.raises(ValueError, match="two groups or more"):
        kind().fit(rows, labels, groups=labels)


@pytest.mark.parametrize(
    ("settings", "labels", "message"),
    [
        ({"n_components": 0}, Y, "at least 1"),
        ({"folds": 1}, Y, "folds"),
        ({"priors": [1, 0]}, Y, "priors"),
        ({"costs": np.eye(2)}, Y, "costs"),
        ({}, np.zeros(len(Y), int), "one class"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(settings, labels, message):
    model = hp.MDA(3).fit(X, Y)
    before = model.predict_proba(X)
    with pytest.raises(ValueError, match=message):
        model.set_params(**settings).fit(X, labels)
    same(model.predict_proba(X), before)


def test_it_lacks_the_calls_of_one_gaussian_and_of_one_pass():
    names = ("boundary", "gaussian", "separability", "leave_one_out", "partial_fit", "fit_moments")
    assert [name for name in names if hasattr(hp.MDA, name)] == []
