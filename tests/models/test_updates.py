"""An update is one step, which threads, signals and forks cannot split."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import hajipata_rs as hp
import numpy as np
import pytest
from support import blobs, close, linux_only, run_python


@pytest.fixture
def eager_switching():
    before = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    yield
    sys.setswitchinterval(before)


@pytest.mark.parametrize("rows", [10, 20_000])
def test_threads_that_make_the_first_partial_fit_all_count(rows, eager_switching):
    X, y = blobs(rows)
    with ThreadPoolExecutor(4) as pool:
        for _ in range(20):
            model, start = hp.QDA(), threading.Barrier(4)

            def add(shift, model=model, start=start):
                start.wait()
                model.partial_fit(X, y + shift)

            list(pool.map(add, range(4)))
            close(model.counts_, rows * np.convolve(np.ones(4), np.ones(3)))


def test_predict_during_a_stream_that_adds_classes(eager_switching):
    X = blobs(20, 4, 1)[0]
    model = hp.QDA().partial_fit(np.r_[X, X + 50], [1000] * 20 + [999] * 20)

    def stream():
        for label in range(300):
            model.partial_fit(X - 50 * (label + 1), [label] * 20)

    with ThreadPoolExecutor(1) as pool:
        streaming = pool.submit(stream)
        while not streaming.done():
            assert (model.predict(X) == 1000).all()
        streaming.result()
    assert len(model.classes_) == 302


@linux_only
def test_an_exception_from_a_signal_handler_leaves_a_consistent_model(tmp_path):
    code = """
    import signal
    def give_up(*_):
        raise TimeoutError
    signal.signal(signal.SIGALRM, give_up)
    rng = np.random.default_rng(0)
    X, model, label = rng.standard_normal((50, 30)), hp.NaiveBayes(), 0
    model.partial_fit(X, -1 - np.arange(50) % 2)
    for _ in range(200):
        try:
            signal.setitimer(signal.ITIMER_REAL, rng.uniform(1e-5, 3e-4))
            while True:
                label += 1
                model.partial_fit(X + label, np.full(50, label))
        except TimeoutError:
            assert model.classes_.shape == model.counts_.shape and (model.counts_[2:] == 50).all()
    model.save("model")
    print((hp.load("model").classes_ == model.classes_).all())
    """
    assert run_python(code, cwd=tmp_path) == "True"


@linux_only
def test_a_signal_handler_can_save_during_a_long_update(tmp_path):
    code = """
    import signal, sys
    X = np.random.default_rng(0).standard_normal((100, 300))
    moments = hp.Moments().update(X)
    def checkpoint(*_):
        moments.save("moments")
        print(hp.load("moments").count)
        sys.exit()
    signal.signal(signal.SIGALRM, checkpoint)
    signal.setitimer(signal.ITIMER_REAL, 0.3)
    moments.update(np.broadcast_to(X[0], (500_000_000, 300)))
    """
    assert run_python(code, timeout=60, cwd=tmp_path) == "100.0"


@linux_only
def test_a_fork_during_an_update():
    code = """
    import os, signal, threading
    X = np.random.default_rng(0).standard_normal((20_000, 100))
    moments, is_over = hp.Moments().update(X), threading.Event()
    def stream():
        while not is_over.is_set():
            moments.update(X)
    threading.Thread(target=stream).start()
    try:
        for _ in range(10):
            if (child := os.fork()) == 0:
                signal.alarm(20)
                os._exit(int(moments.update(X).count % 20_000))
            assert os.waitpid(child, 0)[1] == 0
    finally:
        is_over.set()
    print("done")
    """
    assert run_python(code) == "done"
