"""Importing this runs NumPy's and SciPy's BLAS and LAPACK calls on a GPU whenever that is faster."""

import contextlib
from typing import Iterator

from . import _library, _modes, _threads
from ._summary import Summary

__all__ = ["Summary", "mode", "summary"]

_MODES = ("auto", "host", "device")  # In the library's order.


def summary() -> Summary:
    """What this process has run where since the import, and why."""
    return Summary(_library.report_line())


@contextlib.contextmanager
def mode(name: str) -> Iterator[None]:
    """Acts as OFFBLAS_MODE=name within a `with` block, in all threads.

    Where blocks overlap, the newest one that is still open decides.
    """
    if name not in _MODES:
        raise ValueError(f"the mode must be one of {', '.join(_MODES)}, not {name!r}")
    with _modes.block(_MODES.index(name)):
        yield


def load_ipython_extension(_shell: object) -> None:
    """For `%load_ext offblas`, whose import has done everything."""


_library.switch_on()
_threads.register()
