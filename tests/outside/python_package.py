"""`import offblas`, in the order that the argument names. Results are checked by einsum."""

import ctypes
import mmap
import os
import sys
import threading

# ruff: noqa: F401
if sys.argv[1] == "first":
    import offblas
elif sys.argv[1] == "lazy":
    sys.setdlopenflags(os.RTLD_LAZY)
import numpy as np

random = np.random.default_rng(1)
a, b = random.standard_normal((2, 200, 200))
variables = ctypes.CDLL("./libvariables.so")
a @ b  # Some slots are bound by now, and under "lazy" others are not.

import offblas
from scipy import (
    linalg,
)  # It has a BLAS of its own, which comes after offblas in any order.


def calls(routine):
    counts = offblas.summary().routines.get(routine, {})
    return counts.get("device_calls", 0), counts.get("host_calls", 0)


def expect_added(routine, device, host, action):
    before = calls(routine)
    result = action()
    assert calls(routine) == (before[0] + device, before[1] + host), (
        routine,
        before,
        calls(routine),
    )
    return result


def expect_product(actual, left, right):
    np.testing.assert_allclose(actual, np.einsum("ik,kj->ij", left, right), atol=1e-10)


def small_products():
    for _ in range(1000):
        a[:8, :8] @ b[:8, :8]


# Small calls take a short cut after a while, which a change of mode must close.
expect_added("dgemm", 0, 1000, small_products)
with offblas.mode("device"):
    expect_added("dgemm", 1, 0, lambda: a[:8, :8] @ b[:8, :8])
    expect_product(expect_added("dgemm", 1, 0, lambda: a @ b), a, b)
    values, vectors = expect_added("dsyevd", 1, 0, lambda: np.linalg.eigh(a + a.T))
    expect_product(vectors * values, a + a.T, vectors)
    factors = expect_added("dgetrf", 1, 0, lambda: linalg.lu_factor(a))
    expect_product(b, a, linalg.lu_solve(factors, b))
    expect_product(
        expect_added("dgemm", 1, 0, lambda: linalg.blas.dgemm(1, a, b)), a, b
    )
    assert linalg.blas.zdotc([1j, 2], [1j, 3]) == 7
    try:
        with offblas.mode("host"):
            expect_added("dgemm", 0, 1, lambda: a @ b)
            raise KeyError
    except KeyError:
        expect_added("dgemm", 1, 0, lambda: a @ b)
expect_added("dgemm", 0, 1000, small_products)

# Shared memory cannot be watched, so only the promise makes this matrix resident.
shared = np.frombuffer(mmap.mmap(-1, 8 * 400 * 400)).reshape(400, 400)
for value in (1, 2):
    shared[:] = 1
    shared[7, 9] = value
    with offblas.mode("device"), offblas.constant(shared):
        assert not shared.flags.writeable
        for _ in range(4):
            assert (shared @ np.ones(400))[7] == 399 + value
    assert offblas.summary().routines["dgemv"]["resident_calls"] >= 2 * value
whole = np.ones((9, 9))
transposed = whole.T
with offblas.constant(transposed):
    assert not whole.flags.writeable and not transposed.flags.writeable
assert whole.flags.writeable and transposed.flags.writeable
for unfit, kind in ((shared[:, :9], ValueError), ([1.0], TypeError)):
    try:
        offblas.constant(unfit).__enter__()
        raise AssertionError("it was accepted")
    except kind as error:
        assert "constant needs" in str(error)

# Blocks in two threads may end in the order in which they began.
older, newer = offblas.mode("device"), offblas.mode("host")
older.__enter__()
newer.__enter__()
older.__exit__(None, None, None)
expect_added("dgemm", 0, 1, lambda: a[:8, :8] @ b[:8, :8])
newer.__exit__(None, None, None)
expect_added("dgemm", 0, 1000, small_products)

expect_added("dggev", 0, 1, lambda: linalg.eigvals(a, b))


def in_threads():
    threads = [threading.Thread(target=small_products) for _ in range(4)]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]


expect_added("dgemm", 0, 4000, in_threads)

summary = offblas.summary()
assert "dggev, generalised eigenproblem" in repr(summary)
assert "<table>" in summary._repr_html_() and "<html" not in summary._repr_html_()
assert "estimates" in repr(summary.estimate("RTX 4090"))
for mistake in (lambda: summary.estimate("voodoo"), offblas.mode("gpu").__enter__):
    try:
        mistake()
        raise AssertionError("it was accepted")
    except ValueError as error:
        assert "voodoo" in str(error) or "gpu" in str(error)
if "offblas" not in os.environ.get("LD_PRELOAD", ""):
    assert not hasattr(ctypes.CDLL(None), "dgemm_"), "the global scope has changed"
    assert variables.sum() == 5, "a variable has been taken for a routine"

try:
    from threadpoolctl import ThreadpoolController, register
except ImportError:
    sys.exit(0)
ours = ThreadpoolController().select(internal_api="offblas")
(usual,) = (each["num_threads"] for each in ours.info())
with ThreadpoolController().limit(limits=1, user_api="blas"):
    assert [each["num_threads"] for each in ours.info()] == [1]
assert [each["num_threads"] for each in ours.info()] == [usual]
