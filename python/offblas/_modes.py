"""Implements `with offblas.mode(...)`, whose blocks in different threads may overlap."""

import contextlib
import os
import threading
from typing import Dict, Iterator

from . import _library

# The names of the modes, in the order of the C++ enum Mode.
_MODES = ("auto", "host", "device")

# The mode of each `with` block that is still open, by a unique token, oldest first.
_open_blocks: Dict[object, int] = {}

# One lock for each process id. A forked child must not use its parent's lock, which may
# be held by a thread that does not exist in the child.
_locks: Dict[int, "threading.RLock"] = {}


def _apply_newest() -> None:
    """Sets the library to the newest open block's mode, or else to OFFBLAS_MODE."""
    with _locks.setdefault(os.getpid(), threading.RLock()):
        modes = list(_open_blocks.values())
        _library.set_mode(modes[-1] if modes else _library.MODE_OF_ENVIRONMENT)


@contextlib.contextmanager
def mode(name: str) -> Iterator[None]:
    """Acts as OFFBLAS_MODE=name within a `with` block, in all threads.

    Where blocks overlap, the newest one that is still open decides.
    """
    if name not in _MODES:
        raise ValueError(f"the mode must be one of {', '.join(_MODES)}, not {name!r}")
    token = object()
    _open_blocks[token] = _MODES.index(name)
    try:
        _apply_newest()
        yield
    finally:
        del _open_blocks[token]
        _apply_newest()
