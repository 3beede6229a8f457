"""Scoring and searching on real data, where classes lie far enough apart to be pruned, or are thin."""

import hajipata_rs as hp
import numpy as np
import peers
import pytest
from jobs import generate
from real import drawn, split
from sklearn.ensemble import RandomForestClassifier
from support import extra_megabytes, shared_file
from timing import best_time

ROWS = {"landsat": 300_000, "pines": 50_000, "intents": 3000}


@pytest.mark.parametrize(("name", "target"), [("landsat", 6), ("pines", 4), ("intents", 4)])
@pytest.mark.parametrize("share", [1, 0.01])
def bench_real_qda(race, name, target, share):
    X, y, test = split(name)
    model, rows = hp.QDA().fit(X, y), drawn(test, int(ROWS[name] * share))
    # The peers cannot fit a class with few rows. Their work depends on the shape alone, so they fit others.
    stand_in = generate(2 * X.shape[1] * len(model.classes_), X.shape[1], len(model.classes_))
    kinds = {"triangular float32": peers.TriangularQDA, "numpy float32": peers.NumpyQDA}
    fitted = {peer: kind(np.float32).fit(*stand_in) for peer, kind in kinds.items()}
    theirs = {peer: lambda each=each: each.predict(rows) for peer, each in fitted.items()}
    race(lambda: model.predict(rows), theirs, target if share == 1 else 2)


@pytest.mark.parametrize(("name", "kind"), [("landsat", hp.QDA), ("landsat", hp.MDA), ("pines", hp.QDA)])
def bench_real_classify(race, name, kind):
    X, y, test = split(name)
    model, rows = kind().fit(X, y), drawn(test, ROWS[name])
    race(lambda: model.classify(rows), {"our predict": lambda: model.predict(rows)}, 1 / 1.7)


@pytest.mark.parametrize("count", [1, 300_000])
def bench_real_mda(race, count):
    X, y, test = split("landsat")
    model, forest = hp.MDA().fit(X, y), RandomForestClassifier(n_jobs=-1, random_state=0).fit(X, y)
    rows = drawn(test, count).astype(np.float32)
    race(lambda: model.predict(rows), {"forest": lambda: forest.predict(rows)}, 12)


def bench_four_times_the_components(race):
    X, y, test = split("landsat")
    few, many, rows = hp.MDA(4).fit(X, y), hp.MDA(16).fit(X, y), drawn(test, 300_000)
    race(lambda: many.predict(rows), {"a quarter of them": lambda: few.predict(rows)}, 1 / 2.5)


def bench_thin_classes(note, tmp_path):
    small = generate(160, 200, 16)
    note(f"RDA on 160 x 200: {best_time(lambda: hp.RDA().fit(*small)):.2f} s (target 0.5)")
    X, y, _ = split("intents")
    setup = f"file = np.load({str(shared_file('embeddings/clinc150.npz'))!r}); X, y = file['X'], file['y']"
    seconds, megabytes = best_time(lambda: hp.RDA().fit(X, y)), extra_megabytes(setup, "hp.RDA().fit(X, y)")
    note(f"RDA on the intents: {seconds:.1f} s (target 20), {megabytes:.0f} MB (target 1000)")
    hp.QDA().fit(X, y).save(tmp_path / "model", moments=False)
    note(f"QDA's compact file: {(tmp_path / 'model').stat().st_size / 1e6:.1f} MB (target 15)")
