"""The `race` fixture: one call of ours beside its peers. It reports figures and never fails on one."""

import math
import os

# A pinned, older BLAS kernel would flatter us.
for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(variable, None)

import pytest  # noqa: E402
from timing import BUDGET, best_time, share_of_limit  # noqa: E402

_LINES = []


@pytest.fixture
def note(request):
    """Adds a line to the closing table."""
    return lambda text: _LINES.append(f"{request.node.name.removeprefix('bench_'):58} {text}")


@pytest.fixture
def race(benchmark, note):
    def run(ours, peers, target=1.0, work=None, enough_share=math.inf):
        """`target` is the fastest peer's time over ours; `work` is (multiply-adds, bytes).

        A job that reaches `enough_share` of the machine's limit meets its target too.
        """
        estimate = best_time(ours, budget=0)
        calls = max(1, int(2e-4 / estimate))
        benchmark.pedantic(ours, iterations=calls, rounds=max(1, min(100, int(BUDGET / estimate / calls))))
        seconds = min(estimate, benchmark.stats.stats.min)
        times = {name: best_time(call) for name, call in peers.items()}
        fastest = min(times, key=times.get)
        ratio = times[fastest] / seconds
        share = share_of_limit(seconds, *work) if work else ""
        benchmark.extra_info.update(peers=times, ratio=ratio, target=target)
        verdict = "" if ratio >= target or (share and share.fraction >= enough_share) else " SHORT"
        note(f"{seconds * 1e3:10.4f} ms {ratio:7.2f}x {fastest} (target {target:.3g}){verdict} {share}")

    return run


def pytest_terminal_summary(terminalreporter):
    terminalreporter.section("our time, and the fastest peer's time over ours")
    for line in _LINES:
        terminalreporter.line(line)
