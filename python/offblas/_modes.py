"""The open `offblas.mode` blocks. Those of different threads may end in any order."""

import contextlib
import os
import threading
from typing import Dict, Iterator, List

from . import _library


class _Block:
    def __init__(self, mode: int) -> None:
        self.mode = mode


_open_blocks: List[_Block] = []  # The oldest first.

# By process id, since a fork may inherit its parent's lock from a thread that it lacks.
_locks: Dict[int, "threading.RLock"] = {}


def _apply_newest() -> None:
    with _locks.setdefault(os.getpid(), threading.RLock()):
        newest = _open_blocks[-1:]
        _library.set_mode(newest[0].mode if newest else _library.MODE_OF_ENVIRONMENT)


@contextlib.contextmanager
def block(mode: int) -> Iterator[None]:
    """The process has the mode of the newest block that is still open."""
    own = _Block(mode)
    _open_blocks.append(own)
    try:
        _apply_newest()
        yield
    finally:
        _open_blocks.remove(own)
        _apply_newest()
