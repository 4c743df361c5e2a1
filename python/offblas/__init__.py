"""Importing this runs NumPy's and SciPy's BLAS and LAPACK calls on a GPU whenever that is faster."""

from . import _library, _threads
from ._constant import constant
from ._modes import mode
from ._summary import Summary

__all__ = ["Summary", "constant", "mode", "summary"]


def summary() -> Summary:
    """Returns which BLAS and LAPACK calls ran on the GPU or the CPU so far, and why."""
    return Summary(_library.report_line())


def load_ipython_extension(_shell: object) -> None:
    """Lets `%load_ext offblas` work in IPython. The import itself does all the work."""


_library.switch_on()
_threads.register()
