"""The speed-up to expect on more cores than there are. It is an estimate, and ignores memory bandwidth.

A call is cut up as for that many threads, but its tasks run one after another and are timed. They are then
dealt, on paper, to whichever thread is free first. All the time outside the tasks counts as serial.

It needs a build that can do so: `maturin develop --release --features rehearsal`.
"""

import heapq
import time

import hajipata_rs as hp
import numpy as np
import pytest
from hajipata_rs import _core
from jobs import WORKLOADS, generate, job
from real import drawn, split

pytestmark = pytest.mark.skipif(not hasattr(_core, "rehearse"), reason="built without the feature rehearsal")


def finishing_time(threads, tasks):
    free_at = [0.0] * threads
    for seconds in tasks:
        heapq.heapreplace(free_at, free_at[0] + seconds)
    return max(free_at)


def rehearsal(call, cores):
    """The speed-up, the serial share and the longest task's share. Each time is the best of several runs."""
    before, serial, runs = hp.get_threads(), [], []
    hp.set_threads(cores)
    for _ in range(6):
        start = time.perf_counter()
        runs.append(_core.rehearse(call))
        serial.append(time.perf_counter() - start - sum(sum(tasks) for _, tasks in runs[-1]))
    hp.set_threads(before)
    # The first run also compiles the model's plans.
    jobs = [
        (same[0][0], np.min([tasks for _, tasks in same], axis=0)) for same in zip(*runs[1:], strict=True)
    ]
    total = min(serial) + sum(tasks.sum() for _, tasks in jobs)
    shared = min(serial) + sum(finishing_time(*each) for each in jobs)
    return total / shared, min(serial) / total, max(tasks.max() for _, tasks in jobs) / total


def report(note, call):
    for cores in 16, 64:
        speed_up, serial, longest = rehearsal(call, cores)
        note(f"{cores} cores: {speed_up:4.1f}x one, serial {serial:.1%}, longest task {longest:.1%}")


@pytest.mark.parametrize("workload", ["sensors", "spectra"])
@pytest.mark.parametrize(
    "name", ["QDA.predict", "QDA.predict_proba", "QDA.fit", "covariance", "whiten", "logpdf"]
)
def bench_cores(note, workload, name):
    report(note, job(name, *generate(*WORKLOADS[workload]))[0])


@pytest.mark.parametrize("name", ["LDA.predict", "LDA.fit", "covariance", "whiten", "logpdf"])
def bench_cores_embeddings(note, name):
    report(note, job(name, *generate(*WORKLOADS["embeddings"]))[0])


@pytest.mark.parametrize(("name", "kind", "count"), [("pines", hp.QDA, 50_000), ("landsat", hp.MDA, 300_000)])
def bench_cores_pruned(note, name, kind, count):
    X, y, test = split(name)
    model, rows = kind().fit(X, y), drawn(test, count)
    report(note, lambda: model.predict(rows))
