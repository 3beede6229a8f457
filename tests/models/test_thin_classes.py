"""Classes with far fewer rows than features, which are kept as a shared part plus a low-rank one."""

import hajipata_rs as hp
import numpy as np
import pytest
import reference
from gaps_reference import with_gaps
from safetensors.numpy import load_file
from support import SCORE_METHODS, blobs, close, same, shared_file


def thin_data(seed=0):
    """Sixteen classes of unequal size in 120 features of unlike units, far from 0."""
    X, y = blobs(12, 120, 16, seed=seed)
    kept = (y > 4) | (np.arange(len(y)) % 2 == 0)
    return X[kept] * np.geomspace(0.1, 10, 120) + 1e4, y[kept]


def is_low_rank(model, folder):
    model.save(folder / "model")
    return "model.loadings" in load_file(folder / "model")


@pytest.mark.parametrize(
    ("pooling", "shrinkage", "target"),
    [
        (0.5, 0.1, "diagonal"),
        (0, 0.01, "diagonal"),
        (0.3, 0, "identity"),
        (1, 0.2, "identity"),
        (0.2, 1, "diagonal"),
    ],
)
def test_scores_are_those_of_the_full_matrices(pooling, shrinkage, target, simd, tmp_path):
    (X, y), (rows, _) = thin_data(), thin_data(1)
    model = hp.QDA(pooling=pooling, shrinkage=shrinkage, shrinkage_target=target).fit(X, y)
    assert is_low_rank(model, tmp_path)
    plain = reference.Model("QDA", X, y, pooling=pooling, shrinkage=shrinkage, identity=target == "identity")
    close(model.covariances_, plain.covariances)
    for part in X, rows, rows[:1]:
        for method in SCORE_METHODS:
            close(getattr(model, method)(part), getattr(plain, method)(part), 1e-8)
        same(model.predict(part), plain.predict(part))


def test_every_other_call_agrees_with_the_full_form(tmp_path):
    X, y = blobs(4, 120, 16)
    X[:, 7] = 3
    X[y == 2, 9] = X[0, 9]
    X, y = np.r_[X, X[:1] + 1], np.r_[y, 16]
    model = hp.QDA(missing="use").fit(X, y)
    assert is_low_rank(model, tmp_path)
    full = hp.QDA.from_parameters(model.means_, model.covariances_, model.priors_).set_params(missing="use")
    close(model.discriminants(with_gaps(X, 0.05)), full.discriminants(with_gaps(X, 0.05)), 1e-8)
    close(model.classify(X).distance, full.classify(X).distance, 1e-6)
    close(model.separability(), full.separability(), 1e-8)
    close(model.boundary(0, 2).S, full.boundary(0, 2).S, 1e-8)
    close(model.boundary(0, 2)(X), full.boundary(0, 2)(X), 1e-8)
    close(model.gaussian(3).logpdf(X), full.gaussian(3).logpdf(X), 1e-8)
    close(model.gaussian(3).sample(5, 0), full.gaussian(3).sample(5, 0), 1e-8)


def test_the_full_form_stays_where_the_other_would_lose_digits(tmp_path):
    X, y = thin_data()
    assert not is_low_rank(hp.QDA(pooling=0, shrinkage=1e-9).fit(X, y), tmp_path)
    assert not is_low_rank(hp.QDA().fit(X + 1e8 * (y == 0)[:, None], y), tmp_path)
    assert not is_low_rank(hp.QDA().fit(*blobs(100, 120, 16)), tmp_path)


def test_rda_finds_the_errors_of_plain_cross_validation():
    X, y = thin_data()
    results, folds = hp.RDA(folds=3).fit(X, y).cv_results_, reference.folds_of(y, 3)
    for pooling, shrinkage, error in list(zip(*results.values(), strict=True))[1::5]:
        if shrinkage == 0:
            assert error == np.inf
            continue
        wrong = 0
        for fold in range(3):
            plain = reference.Model(
                "QDA", X[folds != fold], y[folds != fold], pooling=pooling, shrinkage=shrinkage
            )
            wrong += (plain.predict(X[folds == fold]) != y[folds == fold]).sum()
        close(error, wrong / len(y))


@pytest.mark.parametrize("kind", [hp.QDA, hp.LDA, hp.RDA, hp.MDA, hp.NaiveBayes])
def test_a_file_without_moments_scores_alike(kind, tmp_path):
    X, y = thin_data()
    model = kind().fit(X, y)
    model.save(tmp_path / "compact", moments=False)
    assert not any(name.startswith("moments") for name in load_file(tmp_path / "compact"))
    loaded = hp.load(tmp_path / "compact")
    same(loaded.predict_proba(X), model.predict_proba(X))
    assert loaded.summary() == model.summary()
    if hasattr(model, "partial_fit"):
        model.partial_fit(X, y).save(tmp_path / "stream", moments=False)
        same(hp.load(tmp_path / "stream").discriminants(X), model.discriminants(X))
        with pytest.raises(ValueError, match="moments=False"):
            loaded.partial_fit(X, y)


def test_other_objects_without_moments(tmp_path):
    X, _ = blobs()
    whitener = hp.Whitener().fit(X)
    whitener.save(tmp_path / "file", moments=False)
    same(hp.load(tmp_path / "file").transform(X), whitener.transform(X))
    same(hp.load(tmp_path / "file").mean_, whitener.mean_)
    with pytest.raises(ValueError, match="nothing but moments"):
        hp.Moments().update(X).save(tmp_path / "file", moments=False)


def test_sentence_embeddings_make_a_small_file(tmp_path):
    data = np.load(shared_file("embeddings/clinc150.npz"))
    hp.QDA().fit(data["X"], data["y"]).save(tmp_path / "file", moments=False)
    assert (tmp_path / "file").stat().st_size < 15e6
    assert hp.load(tmp_path / "file").score(data["X_test"], data["y_test"]) > 0.91
