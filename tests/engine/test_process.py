"""Threads, forks, signals, memory and limits."""

import os
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import hajipata_rs as hp
import numpy as np
import pytest
from support import STREAMING, blobs, close, extra_megabytes, linux_only, run_python, same


@pytest.mark.parametrize(("rows", "d", "k"), [(70_001, 5, 4), (4001, 70, 3), (301, 140, 30), (500, 1100, 2)])
def test_results_do_not_depend_on_the_thread_count(rows, d, k, threads):
    X, y = blobs(rows, d, k, gap=1)

    def results():
        for kind in STREAMING:
            model = kind().fit(X, y, 1 + y % 2)
            yield from (
                model.means_,
                model.predict(X),
                model.discriminants(X[:5000]),
                model.classify(X).distance,
            )
        yield from (hp.covariance(X), hp.Whitener().fit_transform(X), hp.Gaussian.fit(X).log_likelihood(X))
        yield hp.PolynomialRegression().fit(X[:, 0], X[:, 1]).coef_

    threads(1)
    expected = list(results())
    for count in (2, 7):
        threads(count)
        for actual, wanted in zip(results(), expected, strict=True):
            same(actual, wanted)


@linux_only
def test_a_forked_child_computes():
    code = """
    import multiprocessing
    X = np.random.default_rng(0).standard_normal((400_000, 8))
    def work(_):
        return hp.QDA().fit(X, X[:, 0] > 0).predict_proba(X).tobytes()
    expected = work(0)
    with multiprocessing.get_context("fork").Pool(2) as pool:
        print(pool.map(work, range(3)) == [expected] * 3)
    """
    assert run_python(code, timeout=60) == "True"


@linux_only
def test_a_fork_while_helper_threads_still_wait_for_work():
    code = """
    import os, sys
    hp.set_threads(4)
    X = np.random.default_rng(0).standard_normal((50_000, 8))
    for attempt in range(30):
        expected = hp.covariance(X)
        if (child := os.fork()) == 0:
            sys.exit(int(attempt % 2 and (hp.covariance(X) != expected).any()))
        assert os.waitpid(child, 0)[1] == 0
    print("done")
    """
    assert run_python(code, timeout=60) == "done"


@linux_only
def test_helper_threads_end():
    code = """
    import os, time
    before = len(os.listdir("/proc/self/task"))
    hp.set_threads(4)
    hp.covariance(np.ones((500_000, 8)))
    while len(os.listdir("/proc/self/task")) > before:
        time.sleep(0.01)
    print("ended")
    """
    assert run_python(code, timeout=60) == "ended"


def test_python_threads_share_a_model():
    X, y = blobs(20_000, 8)
    model, expected, moments = (
        hp.QDA().partial_fit(X, y),
        hp.QDA().fit(X, y).predict_proba(X),
        hp.ClassMoments(),
    )
    with ThreadPoolExecutor(8) as pool:
        for result in pool.map(model.predict_proba, [X] * 16):
            same(result, expected)
        list(pool.map(lambda shift: moments.update(X, y + shift), range(8)))
    close(moments.counts, 20_000 * np.convolve(np.ones(8), np.ones(3)))


def test_the_gil_is_released():
    X, y = blobs(100, 32)
    model, has_run = hp.QDA().fit(X, y), []
    worker = threading.Thread(
        target=lambda: has_run.append(model.predict(np.broadcast_to(X[0], (2_000_000, 32))))
    )
    # With an endless switch interval, only a call that lets go of the GIL lets `start` return before it ends.
    before = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        worker.start()
        was_running = not has_run
    finally:
        sys.setswitchinterval(before)
        worker.join()
    assert was_running


@linux_only
@pytest.mark.parametrize(
    "call",
    [
        "model.predict(endless)",
        "model.classify(endless)",
        "model.partial_fit(endless, np.broadcast_to(0, len(endless)))",
        "hp.covariance(np.broadcast_to(wide[0], (10**7, 5000)))",
        "hp.symmetric_eigen(wide)",
        "hp.Whitener().fit(wide)",
        "hp.RDA().fit(wide[:, :900], np.arange(5000) % 5)",
        "hp.QDA().out_of_fold(np.tile(X, (4, 1)), np.arange(12_000) % 3, 12_000, np.arange(12_000))",
        "hp.PolynomialRegression().fit(*[np.broadcast_to(np.float32(1), 10**11)] * 2)",
    ],
)
def test_ctrl_c_stops_a_long_call(call):
    """Each call would run for many seconds. `benches/` measures how soon it stops."""
    code = f"""
    import os, signal, threading
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job inherits "ignore".
    rng = np.random.default_rng(0)
    X, wide = rng.standard_normal((3000, 300)), rng.standard_normal((5000, 5000))
    wide += wide.T
    model = hp.QDA().fit(X, np.arange(3000) % 3)
    before, endless = model.predict_proba(X), np.broadcast_to(X[0], (50_000_000, 300))
    threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
    try:
        {call}
    except KeyboardInterrupt:
        print((model.predict_proba(X) == before).all())
    """
    assert run_python(code, timeout=60) == "True"


@linux_only
@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ("hp.QDA().fit(np.ones((4, 200_000)), [0, 0, 1, 1])", "GB"),
        ("hp.QDA().fit(np.broadcast_to(1.0, (100_000, 1000)), np.arange(100_000))", "GB"),
        ("hp.covariance(np.ones((2, 30_000)))", "GB"),
        ("hp.Whitener().partial_fit(np.ones((2, 200_000)))", "GB"),
        ("hp.NaiveBayes().fit(np.eye(2, 200_000), [0, 1]).gaussian(0).covariance", "GB"),
        ("hp.NearestMean().fit(np.arange(10.0**5)[:, None], np.arange(10**5)).separability()", "GB"),
        ("hp.Gaussian(0, 1).sample(10**12)", "GB"),
        ("hp.Gaussian(0, 1).logpdf(np.broadcast_to(0.0, 10**12))", "GB"),
        ("hp.mean(np.broadcast_to(1.0, (2, 10**6 + 1)))", "1000000"),
        ("hp.NaiveBayes().fit(np.ones((1_100_000, 1)), np.arange(1_100_000))", "1000000"),
        ("hp.compare_degrees([1, 2], [1, 2], range(10**12))", "30"),
        ("hp.load('/dev/zero')", "not a model file"),
    ],
)
def test_limits_are_refused_under_a_cap(call, cause):
    code = f"""
    import resource
    resource.setrlimit(resource.RLIMIT_AS, (3 << 30, 3 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
    try:
        {call}
    except (MemoryError, ValueError) as error:
        print(error)
    """
    assert cause in run_python(code, timeout=60)


@linux_only
@pytest.mark.parametrize(
    "call", ["hp.LDA().fit(X, y)", "hp.LDA().partial_fit(X, y)", "hp.Gaussian.fit(X)", "hp.Whitener().fit(X)"]
)
def test_a_model_that_will_not_fit_is_refused_before_its_moments_are_made(call):
    setup = """
    import contextlib, resource
    X, y = np.random.default_rng(0).standard_normal((40, 12_000)), np.arange(40) % 2
    resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
    """
    attempt = f"""
    with contextlib.suppress(MemoryError):
        {call}
        raise SystemExit("it was not refused")
    """
    assert extra_megabytes(setup, attempt) < 20


OWN_CGROUP = """
set -e
own=$(grep -m1 -E ':memory:|^0::' /proc/self/cgroup | cut -d: -f3)
root=/sys/fs/cgroup; grep -q :memory: /proc/self/cgroup && root=$root/memory
mount -t tmpfs none $root
mkdir -p $root$own
for folder in $(find $root -type d); do
    echo 9000000000000000 | tee $folder/memory.limit_in_bytes > $folder/memory.max
    echo 0 | tee $folder/memory.usage_in_bytes > $folder/memory.current
    printf 'total_rss 0\\nanon 0\\n' > $folder/memory.stat
done
echo 100000000 | tee $root$own/memory.limit_in_bytes > $root$own/memory.max
exec "$@"
"""


@linux_only
def test_a_limit_on_the_process_own_cgroup_is_seen():
    """The cgroup's files are mocked in a mount namespace that only the child sees."""
    private = ["unshare", "--mount", "--propagation", "private", "sh", "-c", OWN_CGROUP, "sh"]
    if not shutil.which("unshare") or subprocess.run([*private, "true"], capture_output=True).returncode:
        pytest.skip("this user cannot make a mount namespace")
    code = "import hajipata_rs as hp, numpy as np; hp.covariance(np.eye(2, 6000))"
    assert (
        "MemoryError"
        in subprocess.run([*private, sys.executable, "-c", code], capture_output=True, text=True).stderr
    )


ROWS = """
X = np.random.default_rng(0).standard_normal((20_000_000, 8), np.float32)
y = np.arange(len(X)) % 8
model = hp.QDA().fit(X[:9999], y[:9999])
"""
SCENE = """
scene = np.random.default_rng(0).integers(1, 9999, (7, 4000, 5000), np.uint16)
labels = (scene[0] % 9).astype(np.uint8)
"""


@linux_only
def test_the_memory_measure_catches_a_copy():
    assert extra_megabytes(ROWS, "model.predict(X.copy())") > 640 + 150


@linux_only
@pytest.mark.parametrize(
    ("setup", "call", "result_megabytes"),
    [
        (ROWS, "hp.QDA().fit(X, y)", 0),
        (ROWS, "hp.LDA().fit(X[:, ::-1], y, X[:, 0].view(np.uint32))", 0),
        (ROWS, "model.predict(X)", 160),
        (ROWS, "hp.PolynomialRegression(9).fit(X[:10**7, 0], X[:10**7, 1])", 0),
        (
            SCENE,
            "hp.QDA().fit(scene, labels, axis=0, nodata=0, unlabeled=0).classify(scene, axis=0, nodata=0)",
            200,
        ),
        (
            SCENE,
            "hp.LDA().fit(scene, labels, axis=0, nodata=0, unlabeled=0).classify(scene, axis=0, nodata=0)",
            200,
        ),
    ],
    ids=["fit", "strided fit", "predict", "polynomial", "scene QDA", "scene LDA"],
)
def test_no_call_copies_its_input(setup, call, result_megabytes):
    assert extra_megabytes(setup, call) - result_megabytes < 64


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"HAJIPATA_THREADS": "5", "OMP_NUM_THREADS": "3"}, 5),
        ({"HAJIPATA_THREADS": "", "OMP_NUM_THREADS": "3,2"}, 3),
    ],
)
def test_the_environment_sets_threads_and_simd(variables, expected):
    environment = os.environ | variables | {"HAJIPATA_SIMD": "portable"}
    assert (
        run_python("print(hp.get_threads(), hp.runtime_info()['simd'])", env=environment)
        == f"{expected} portable"
    )


@pytest.mark.parametrize("variable", ["HAJIPATA_THREADS", "HAJIPATA_SIMD"])
def test_a_bad_variable_is_named(variable):
    done = subprocess.run(
        [sys.executable, "-c", "import hajipata_rs"],
        env=os.environ | {variable: "many"},
        capture_output=True,
        text=True,
    )
    assert f"ValueError: {variable}" in done.stderr


def test_a_bad_thread_count():
    with pytest.raises(ValueError, match="at least 1"):
        hp.set_threads(0)


@linux_only
@pytest.mark.parametrize("call", ["transform", "predict"])
def test_a_fork_while_another_thread_makes_the_first_call(call):
    code = f"""
    import os, pickle, signal, threading, time
    X = np.random.default_rng(0).standard_normal((3000, 1200))
    kinds = dict(transform=hp.Whitener("cholesky"), predict=hp.NaiveBayes())
    fitted = kinds["{call}"].fit(X, np.arange(3000))
    for delay in np.linspace(0, 0.01, 8):
        model = pickle.loads(pickle.dumps(fitted))
        other = threading.Thread(target=model.{call}, args=(X[:20],))
        other.start()
        time.sleep(delay)
        if (child := os.fork()) == 0:
            signal.alarm(20)
            model.{call}(X[:20])
            os._exit(0)
        other.join()
        assert os.waitpid(child, 0)[1] == 0
    print("done")
    """
    assert run_python(code) == "done"


@linux_only
@pytest.mark.parametrize("setting", [2, 5])
def test_sixteen_callers_share_one_budget_of_helpers(setting):
    most = run_python(f"""
        import concurrent.futures, glob
        hp.set_threads({setting})
        X = np.random.default_rng(0).standard_normal((60_000, 8))
        model = hp.QDA().fit(X, np.arange(len(X)) % 4)
        expected = model.predict_proba(X)

        def is_helper(path):
            try:
                return open(path).read() == "hajipata\\n"
            except OSError:
                return False

        def call(_):
            assert (model.predict_proba(X) == expected).all()
            return sum(map(is_helper, glob.glob("/proc/self/task/*/comm")))

        with concurrent.futures.ThreadPoolExecutor(16) as callers:
            print(max(callers.map(call, range(200))))
    """)
    assert 1 <= int(most) <= setting - 1
