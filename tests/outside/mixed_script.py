"""Mixes large, unsupported, tiny and forked calls, prints its own timers as JSON, and ends by Ctrl-C.

usage: mixed_script.py SIZE
"""

import json
import multiprocessing
import os
import signal
import sys
import time
from collections.abc import Callable

import numpy as np
from scipy.linalg import lapack  # type: ignore[import-untyped]

SIZE = int(sys.argv[1])
TINY_SOLVES, TASKS = 10_000, 6


def seconds_of(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def task(seed: int) -> float:
    single = np.random.default_rng(seed).random((SIZE, SIZE), dtype=np.float32)
    other = single.copy()
    return seconds_of(lambda: single @ other)


def main() -> None:
    # An exception could leave the pool's locks held, and Python would then hang at its exit.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    random = np.random.default_rng(1)
    a, b = random.random((2, SIZE, SIZE))
    symmetric, general = a + a.T, b[: SIZE // 2, : SIZE // 2].copy()
    systems, right_sides = (
        random.random((TINY_SOLVES, 48, 48)),
        random.random((1, 48, 1)),
    )
    timers = {
        "dgemm": (3, sum(seconds_of(lambda: a @ b) for _ in range(3))),
        "dsyevd": (1, seconds_of(lambda: np.linalg.eigh(symmetric))),
        "dgeev": (1, seconds_of(lambda: np.linalg.eig(general))),
        "dgesv": (
            TINY_SOLVES,
            seconds_of(lambda: np.linalg.solve(systems, right_sides)),
        ),
    }
    # NumPy copies each system to and fro, which its timer includes. This one holds LAPACK alone.
    definite, columns = np.eye(48, order="F"), np.ones((48, 48), order="F")
    timers["dposv"] = (
        TINY_SOLVES,
        sum(
            seconds_of(lambda: lapack.dposv(definite, columns, 0, 1, 1))
            for _ in range(TINY_SOLVES)
        ),
    )
    # Its processes still run when the signal comes.
    pool = multiprocessing.get_context("fork").Pool(2)
    timers["sgemm"] = (TASKS, sum(pool.map(task, range(TASKS))))
    print(
        json.dumps(
            {
                name: {"calls": calls, "seconds": seconds}
                for name, (calls, seconds) in timers.items()
            }
        ),
        flush=True,
    )
    os.killpg(
        0, signal.SIGINT
    )  # As a terminal does. The caller gives it a group of its own.
    time.sleep(60)


if __name__ == "__main__":
    main()
