"""Times the whole calls of docs/benchmarks.md in several builds, in turn, in one process."""

import argparse
import ctypes
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Argument = int | str | Array
Arguments = tuple[Argument, ...]

# The largest order of any case. Every case takes its operands from arrays of that size.
LARGEST = 16384
# The elements that one thread copies at a time.
PART = 1 << 21


def call(library: ctypes.CDLL, routine: str, *arguments: Argument) -> float:
    """Calls a routine by its Fortran name, and returns the seconds that it took."""

    def address(value: Argument) -> object:
        if isinstance(value, int):
            return ctypes.byref(ctypes.c_int(value))
        if isinstance(value, str):
            return value.encode()
        return ctypes.c_void_p(value.ctypes.data)

    function, addresses = library[routine + "_"], list(map(address, arguments))
    # Fortran passes the length of each flag after the arguments. No routine has more than four.
    flag_lengths = [ctypes.c_size_t(1)] * 4
    start = time.perf_counter()
    function(*addresses, *flag_lengths)
    return time.perf_counter() - start


def real_kind(routine: str) -> str:
    """NumPy's code for the real type of a routine's precision."""
    return "f" if routine[0] in "sc" else "d"


def in_parts(count: int, action: Callable[[slice], None]) -> None:
    """Runs `action` on slices that cover `count` elements, on all cores."""
    parts = (slice(at, min(count, at + PART)) for at in range(0, count, PART))
    with ThreadPoolExecutor() as pool:
        list(pool.map(action, parts))


def filled(count: int, kind: str, seed: int) -> Array:
    """Random values that repeat, since drawing gigabytes of them would outlast the benchmark.

    The period is prime, so that no two columns of a matrix are equal.
    """
    period = 1_000_003
    block = np.tile(np.random.default_rng(seed).uniform(-1, 1, period).astype(kind), 4)
    values = np.empty(count, kind)
    in_parts(
        count,
        lambda part: np.copyto(
            values[part], block[part.start % period :][: part.stop - part.start]
        ),
    )
    return values


class Cases:
    """The calls to compare, and the arrays that they share. Their sizes are divided by `divisor`.

    `all` maps each case's name to a function that makes the call in a given library, leaves the
    result in `out`, and returns the seconds that the call took.
    """

    def __init__(self, divisor: int) -> None:
        self.divisor = divisor
        count = (LARGEST // divisor) ** 2
        self.inputs = {
            kind: (filled(count, kind, 1), filled(count, kind, 2)) for kind in "df"
        }
        self.out = filled(count, "d", 3)
        # Workspaces that are large enough for any case. Pages that no call writes take no memory.
        self.work, self.integers = np.zeros(count), np.zeros(8 * LARGEST, "i")
        self.info = np.zeros(1, "i")
        self.all: dict[str, Callable[[ctypes.CDLL], float]] = {}
        self.add_products()
        self.add_level3(8192 // divisor)
        self.add_factorisations()
        self.add_eigenvalues()

    def add(
        self, name: str, *arguments: Argument, refills: int = 0, order: int = 0
    ) -> None:
        """Adds a case, whose name is its routine's up to the first colon.

        Before each call, the first `refills` elements of `out` are restored, for a routine that
        reads them. Given an `order`, the matrix in `out` also gets a dominant diagonal.
        """
        source, out = self.inputs[real_kind(name)][1], self.out.view(real_kind(name))

        def run(library: ctypes.CDLL) -> float:
            in_parts(refills, lambda part: np.copyto(out[part], source[part]))
            out[: order * order : order + 1] = order
            return call(library, name.split(":")[0], *arguments)

        self.all[name] = run

    def add_products(self) -> None:
        squares = {
            "d": (512, 1024, 2048, 4096, 8192, 16384),
            "s": (4096, 8192, 16384),
            "c": (4096,),
            "z": (4096, 8192),
        }
        # Each shape is a precision, a label, the order of C, the depth k, and beta.
        shapes = [(p, str(n), n, n, 0) for p, sizes in squares.items() for n in sizes]
        shapes += [
            ("d", "thin", 8192, 256, 0),
            ("d", "thin:beta=1", 8192, 256, 1),
            ("d", "deep", 512, 131072, 0),
        ]
        for precision, label, order, depth, beta in shapes:
            kind = real_kind(precision)
            n, k = order // self.divisor, depth // self.divisor
            a, b = self.inputs[kind]
            one, factor = np.array([1, 0], kind), np.array([beta, 0], kind)
            operands: Arguments = (one, a, n, b, k, factor, self.out, n)
            name = f"{precision}gemm:{label}"
            self.add(name, "N", "N", n, n, k, *operands, refills=beta * n * n)

    def add_level3(self, n: int) -> None:
        (a, b), c = self.inputs["d"], self.out
        one, zero = np.array([1.0, 0]), np.zeros(2)
        triangle = a[: n * n].copy()
        triangle[:: n + 1] = n
        self.add("dsyrk", "L", "N", n, n, one, a, n, zero, c, n)
        self.add("dsyr2k", "L", "N", n, n, one, a, n, b, n, zero, c, n)
        self.add("dsymm", "L", "L", n, n, one, a, n, b, n, zero, c, n)
        for name in ("dtrmm", "dtrsm"):
            self.add(name, *"LLNN", n, n, one, triangle, n, c, n, refills=n * n)
        self.add("zherk", "L", "N", n // 2, n // 2, one, a, n // 2, zero, c, n // 2)
        self.add("dgemv", "N", n, n, one, a, n, b, 1, zero, c, 1)
        m, batch_size = n // 16, 1000
        items: Arguments = (a, m, m * m, b, m, m * m, zero, c, m, m * m)
        self.add("dgemm_batch_strided", "N", "N", m, m, m, one, *items, batch_size)

    def add_factorisations(self) -> None:
        a, info, pivots, work = self.out, self.info, self.integers, self.work
        for size in (1024, 2048, 8192, 16384):
            n = size // self.divisor
            self.add(f"dgetrf:{size}", n, n, a, n, pivots, info, refills=n * n)
            tau_work: Arguments = (work[:n], work[n:], 64 * n)
            self.add(f"dgeqrf:{size}", n, n, a, n, *tau_work, info, refills=n * n)
            for uplo in "LU":
                name = f"dpotrf:{size}:{uplo}"
                self.add(name, uplo, n, a, n, info, refills=n * n, order=n)
        n = 4096 // self.divisor
        self.add("sgetrf", n, n, a, n, pivots, info, refills=n * n)
        self.add("sgeqrf", n, n, a, n, work[:n], work[n:], 64 * n, info, refills=n * n)
        self.add("spotrf", "L", n, a, n, info, refills=n * n, order=n)

    def add_eigenvalues(self) -> None:
        """Puts the values at the start of `out`, which is the part that is compared between builds.

        The vectors would not do for that, since their signs are arbitrary.
        """
        values, a, info = self.out, self.out[LARGEST:], self.info
        integers = self.integers
        u, vt, reals = (np.zeros(self.work.size // 4) for _ in range(3))
        work: Arguments = (self.work, self.work.size)
        iwork: Arguments = (integers, integers.size)
        for name in (
            *("dsyevd:2048", "dsyevd:4096", "dsyevd:8192", "ssyevd:8192"),
            *("zheevd:4096", "dsyevr:4096", "dgesdd:2048", "dgesdd:4096"),
        ):
            n = int(name.split(":")[1]) // self.divisor
            evd: Arguments = ("V", "L", n, a, n, values, *work)
            bounds: Arguments = (reals, reals, 1, n, reals)  # vl, vu, il, iu, abstol
            found: Arguments = (integers[-1:], values, u, n, vt)  # m, w, z, ldz, isuppz
            arguments: dict[str, Arguments] = {
                "syevd": (*evd, *iwork, info),
                "heevd": (*evd, reals, reals.size, *iwork, info),
                "syevr": (*"VAL", n, a, n, *bounds, *found, *work, *iwork, info),
                "gesdd": ("S", n, n, a, n, values, u, n, vt, n, *work, integers, info),
            }
            # The matrix starts LARGEST doubles into `out`, which is twice as many floats.
            refills = 2 * LARGEST + n * n * (2 if name[0] == "z" else 1)
            self.add(name, *arguments[name[1:6]], refills=refills)


def load(build: Path, scratch: Path) -> ctypes.CDLL:
    """Loads a build's library, with a private worker and a cache and report of its own.

    A library reads the environment at its first call, so that call is made here, before the
    variables change for the next build.
    """
    os.environ["OFFBLAS_MODE"], os.environ["OFFBLAS_WORKER"] = "device", "private"
    os.environ["OFFBLAS_HOME"] = str(scratch)
    os.environ["OFFBLAS_REPORT"] = f"{scratch}.jsonl"
    library = ctypes.CDLL(str(build.resolve() / "lib/liboffblas.so"))
    n, one = 200, np.ones(1)
    a, c = np.ones(n * n), np.ones(n * n)
    call(library, "dgemm", "N", "N", n, n, n, one, a, n, a, n, one, c, n)
    return library


def compare(options: argparse.Namespace) -> None:
    """Prints, for each case, the first build's time and the other builds' ratios to it."""
    libraries = [
        load(build, options.scratch / str(i)) for i, build in enumerate(options.builds)
    ]
    cases = Cases(64 if options.quick else 1)
    for name in options.only or cases.all:
        run, results = cases.all[name], []
        for library in libraries:
            run(library)
            results.append(cases.out[:32].copy().view(real_kind(name)))
        if not np.allclose(results, results[0], rtol=1e-3, atol=1e-2):
            raise ArithmeticError(f"{name}: the builds' results differ")
        # A round has up to seven calls of each build, or as many as fit in 50 ms.
        calls = max(1, min(7, int(0.05 / run(libraries[0]))))
        times: list[list[float]] = [[] for _ in libraries]
        for turn in range(options.rounds):
            # Alternate the order, so that no build always runs first.
            for i in range(len(libraries))[:: 1 if turn % 2 else -1]:
                # Let the previous library's copy threads stop spinning.
                time.sleep(0.002)
                seconds = (run(libraries[i]) for _ in range(calls))
                times[i].append(statistics.median(seconds))
        first, *others = map(statistics.median, times)
        ratios = (f"{each / first:6.3f}" for each in others)
        print(f"{name:22} {1e3 * first:8.2f} ms", *ratios, flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/compare", description=__doc__)
    add = parser.add_argument
    add("builds", nargs="+", type=Path, metavar="BUILD", help="the first is the base")
    add("--only", nargs="+", metavar="CASE", help="as the output names them")
    add("--rounds", type=int, default=3)
    add("--quick", action="store_true", help="try the script on tiny sizes")
    add("--scratch", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if len({build.resolve() for build in options.builds}) < len(options.builds):
        parser.error(
            "a library loads only once; copy a build to compare it with itself"
        )
    if options.scratch:
        compare(options)
        return 0
    # A library writes its report only when its process ends. So run the comparison in a child,
    # which --scratch marks, and then read the reports for faults and for calls that ran on the host.
    with tempfile.TemporaryDirectory(prefix="offblas-compare-") as scratch:
        command = [sys.executable, "-B", "-m", "figures.compare", "--scratch", scratch]
        status = subprocess.call(command + sys.argv[1:])
        for i, build in enumerate(options.builds if status == 0 else []):
            report = json.loads(Path(f"{scratch}/{i}.jsonl").read_text())
            on_host = sum(each["host_calls"] for each in report["routines"].values())
            faults = report["faults"]
            print(f"{build}: {report['device']}, {faults} faults, {on_host} host calls")
            status = max(status, int(faults + on_host > 0))
        return status


if __name__ == "__main__":
    sys.exit(main())
