"""Under `ulimit -v`, a call gives its result or a `MemoryError`. It never takes the process down."""

import os

import pytest
from support import linux_only, run_python

pytestmark = linux_only

#: Each call runs in a forked child, with so many megabytes of address space to spare.
SPARE = [int(each) for each in os.environ.get("HAJIPATA_SPARE_MEGABYTES", "2,40,150,400").split(",")]
PROGRAM = """
import os, pickle, resource, tempfile, traceback
rng, folder = np.random.default_rng(0), tempfile.TemporaryDirectory()
path = folder.name + "/model"

def table(rows, width, classes, gaps=0):
    y = np.arange(rows) % classes
    X = rng.normal(rng.standard_normal((classes, width))[y])
    return np.where(rng.random(X.shape) < gaps, np.nan, X), y

{setup}
for spare in {spare}:
    if not (child := os.fork()):
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + (spare << 20),) * 2)
        try:
            {call}
        except MemoryError:
            pass
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0, f"with {{spare}} MB to spare"
"""

LARGE = "X, y = table(30_000, 400, 100); model = hp.QDA().fit(X, y)"
LONG = "X, y = table(20_000_000, 1, 2); model = hp.LDA().fit(X, y)"
CASES = {
    "fit": ("X, y = table(30_000, 400, 100)", "hp.QDA().fit(X, y)"),
    "save": (LARGE, "model.save(path)"),
    "pickle": (LARGE, "pickle.dumps(model)"),
    "load": (f"{LARGE}; model.save(path)", "hp.load(path)"),
    "first answers": (LARGE, "model.predict(X[:500]); model.classify(X[:500]); model.covariances_"),
    "gaps to score": (f"{LARGE}; X[::2, 0] = np.nan", "model.classify(X[:20], missing='use')"),
    "gaps to fit": ("X, y = table(4000, 200, 200, 0.001)", "hp.QDA(missing='use', shrinkage=1).fit(X, y)"),
    "many classes": ("X, y = table(6000, 2, 3000); model = hp.LDA().fit(X, y)", "model.calibrate(X, y)"),
    "many groups": (f"{LONG}; groups = np.arange(len(y)) // 2", "model.calibrate(X, y, 2, groups)"),
    "threshold": (LONG, "model.distance_threshold(X, y, folds=2)"),
    "mixture": ("X, y = table(400, 400, 20)", "hp.GaussianMixture(20, tol=1e9).fit(X).precisions_"),
    "a wide matrix": ("g = hp.Gaussian(np.zeros(3300), np.eye(3300))", "g.impute(np.full(3300, np.nan))"),
    "many features": ("X, y = table(40, 500_000, 20)", "hp.Standardizer().fit(X).transform(X)"),
    "search": ("X, y = table(3000, 100, 5)", "hp.MDA().fit(X, y)"),
}


@pytest.mark.parametrize("name", CASES)
def test_no_call_aborts(name):
    setup, call = CASES[name]
    run_python(PROGRAM.format(setup=setup, call=call, spare=SPARE))
