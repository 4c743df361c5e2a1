"""Implements `with offblas.constant(X):`, by which a program vouches for a matrix."""

import contextlib
from typing import Any, Iterator

from . import _library


@contextlib.contextmanager
def constant(array: Any) -> Iterator[None]:
    """Promises that a NumPy array stays unchanged within a `with` block.

    The array can then stay on the GPU between calls, even where offblas cannot watch
    for writes to it. Within the block it is read-only, and so is any array that it is a
    view of. NumPy does not extend that to other views that were taken earlier, so the
    program must not write through those.
    """
    if not hasattr(array, "flags") or not hasattr(array, "ctypes"):
        raise TypeError(f"constant needs a NumPy array, not {type(array).__name__}")
    # The promise covers a range of memory, which must hold no other array's elements.
    if not array.flags.forc:
        raise ValueError("constant needs a contiguous array; pass the whole array")
    address, size = array.ctypes.data, array.nbytes
    locked = []
    while hasattr(array, "flags"):
        if array.flags.writeable:
            array.flags.writeable = False
            locked.append(array)
        array = array.base
    try:
        _library.begin_constant(address, size)
        yield
    finally:
        _library.end_constant(address, size)
        # NumPy lets a view become writeable only after its base.
        for each in reversed(locked):
            each.flags.writeable = True
