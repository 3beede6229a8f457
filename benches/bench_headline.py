"""The main jobs on the four workloads, and what sets their pace."""

import hajipata_rs as hp
import pytest
from hajipata_rs import _core
from jobs import WORKLOADS, converted, generate, job, race_job
from timing import best_time, limits, share_of_limit

JOBS = [
    "QDA.predict",
    "QDA.predict_proba",
    "QDA.fit",
    "LDA.predict",
    "LDA.fit",
    "covariance",
    "whiten",
    "logpdf",
]
#: The least ratio is 2, except where the triangular product is a peer.
TARGETS = {
    "QDA.predict": {"pixels": 15, "sensors": 5.5, "spectra": 1.8},
    "QDA.predict_proba": {"pixels": 10, "sensors": 4.5, "spectra": 1.8},
}


def bench_machine(note):
    note(
        ", ".join(f"{name} {rate / 1e9:.1f} G/s" for name, rate in limits().items())
        + f"; {hp.runtime_info()}"
    )


@pytest.mark.parametrize(
    ("workload", "name"),
    [(w, name) for w in WORKLOADS for name in JOBS if (w, name[:3]) != ("embeddings", "QDA")],
)
def bench_headline(race, workload, name):
    race_job(race, name, *generate(*WORKLOADS[workload]), target=TARGETS.get(name, {}).get(workload, 2))


@pytest.mark.parametrize("kind", ["QDA", "LDA"])
@pytest.mark.parametrize(("d", "k"), [(8, 8), (32, 12)])
def bench_one_row(race, kind, d, k):
    ours, theirs, _ = job(f"{kind}.predict", *generate(10_000, d, k), rows=1)
    race(ours, {"sklearn": theirs["sklearn"]}, target=30)


@pytest.mark.parametrize("workload", ["sensors", "spectra"])
@pytest.mark.parametrize("name", ["QDA.predict", "QDA.predict_proba", "QDA.fit", "covariance"])
def bench_two_threads(race, workload, name):
    ours, before = job(name, *generate(*WORKLOADS[workload]))[0], hp.get_threads()

    def on(threads):
        hp.set_threads(threads)
        ours()
        hp.set_threads(before)

    race(lambda: on(2), {"one thread": lambda: on(1)}, target=1.7)


@pytest.mark.parametrize("workload", ["sensors", "spectra"])
@pytest.mark.parametrize("dtype", ["float64", "float32"])
def bench_simd_levels(note, workload, dtype):
    X, y = generate(*WORKLOADS[workload])
    ours, _, work = job("QDA.predict", converted(X, dtype), y)
    before, shares = hp.runtime_info()["simd"], []
    for level in hp.runtime_info()["simd_available"]:
        _core.set_simd(level)
        shares.append(f"{level} {share_of_limit(best_time(ours), *work)}")
    _core.set_simd(before)
    note(", ".join(shares))


@pytest.mark.parametrize("workload", WORKLOADS)
def bench_float32_whitening(race, workload):
    X, y = generate(*WORKLOADS[workload])
    race_job(race, "whiten", converted(X, "float32"), y)


@pytest.mark.parametrize("workload", ["pixels", "sensors", "spectra"])
def bench_classify(race, workload):
    X, y = generate(*WORKLOADS[workload])
    model = hp.QDA().fit(X, y)
    race(lambda: model.classify(X), {"our predict": lambda: model.predict(X)}, 1 / 1.7)
