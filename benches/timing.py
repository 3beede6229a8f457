"""Best-of-several timing, and the machine's limits."""

import functools
import json
import os
import subprocess
import time
from typing import NamedTuple

import hajipata_rs as hp
from support import ROOT

#: Seconds that each contestant may spend on repeats.
BUDGET = float(os.environ.get("BENCH_SECONDS", 0.1))


def best_time(call, budget=BUDGET):
    """The shortest of at least two runs, or of one that takes over a second."""
    time.sleep(0.12)  # BLAS threads spin for a while after their last job.
    times = []
    while sum(times) < (1.0 if len(times) < 2 else budget) and len(times) < 1000:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


@functools.cache
def limits():
    """Float64 multiply-adds a second at each SIMD level, and bytes a second from memory, on all threads."""
    command = f"cargo run -q --release -p hajipata-core --example limits {hp.get_threads()}".split()
    lines = subprocess.run(command, cwd=ROOT, check=True, capture_output=True).stdout.splitlines()
    return {name: rate for line in lines for name, rate in json.loads(line).items()}


class Share(NamedTuple):
    fraction: float
    limit: str

    def __str__(self):
        return f"{self.fraction:.0%} of {self.limit}"


def share_of_limit(seconds, multiply_adds, size):
    """How near a job is to the limit that binds it. A float32 multiply-add counts as half of one."""
    return max(
        Share(multiply_adds / limits()[hp.runtime_info()["simd"]] / seconds, "FMA"),
        Share(size / limits()["bandwidth"] / seconds, "bandwidth"),
    )
