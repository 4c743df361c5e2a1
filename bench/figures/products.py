"""A short NumPy program: prints the seconds that each of its products takes, or that a pool takes."""

import argparse
import json
import multiprocessing
import time

import numpy as np

from .calls import random


def time_products(size: int, count: int, begin: float = 0) -> list[float]:
    """Times `count` products, the first not before the Unix time `begin`, and checks the last."""
    a, b, x = random(size, size), random(size, size, seed=1), random(size)
    time.sleep(max(0, begin - time.time()))
    times = []
    for _ in range(count):
        start = time.perf_counter()
        c = a @ b
        times.append(time.perf_counter() - start)
    if not np.allclose(c @ x, a @ (b @ x), rtol=0, atol=1e-9):
        raise ArithmeticError("WRONG RESULT")
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("size", type=int)
    parser.add_argument("count", type=int)
    parser.add_argument(
        "--begin", type=float, default=0, help="wait for this Unix time"
    )
    parser.add_argument("--processes", type=int, help="run a pool of this size")
    options = parser.parse_args()
    if options.processes is None:
        print(json.dumps(time_products(options.size, options.count, options.begin)))
        return
    start = time.perf_counter()
    with multiprocessing.get_context("fork").Pool(options.processes) as pool:
        jobs = [(options.size, options.count)] * options.processes
        pool.starmap(time_products, jobs, chunksize=1)
        print(json.dumps([time.perf_counter() - start]))


if __name__ == "__main__":
    main()
