"""Finds and loads liboffblas.so. cblas_shim/python_exports.cpp has the functions called here."""

import ctypes
from pathlib import Path


def _find_prefix() -> Path:
    # Search upwards for the installation prefix. pip puts bin/ and lib/ inside this
    # package's folder, whereas a CMake installation puts this package below lib/.
    for folder in Path(__file__).resolve().parents:
        if (folder / "lib/liboffblas.so").exists():
            return folder
    raise ImportError(
        f"no folder above {__file__} has lib/liboffblas.so; install offblas again"
    )


_PREFIX = _find_prefix()
COMMAND = str(_PREFIX / "bin/offblas")
# Passing this to set_mode restores the mode that the OFFBLAS_MODE variable gave.
MODE_OF_ENVIRONMENT = -1

# If LD_PRELOAD has already put offblas into the process, use that copy.
_program = ctypes.CDLL(None)
_is_preloaded = hasattr(_program, "offblas_switch_on")
_offblas = (
    _program if _is_preloaded else ctypes.CDLL(str(_PREFIX / "lib/liboffblas.so"))
)
_offblas.offblas_switch_on.restype = ctypes.c_bool
_offblas.offblas_set_mode.restype = ctypes.c_bool
_offblas.offblas_report_line.restype = ctypes.c_void_p


def switch_on() -> None:
    """Starts counting BLAS calls and, unless offblas is preloaded, intercepting them."""
    hook = None
    if not _is_preloaded:
        library = ctypes.CDLL(
            str(_PREFIX / "lib/offblas/liboffblas-load-hook.so"), ctypes.RTLD_GLOBAL
        )
        hook = ctypes.byref(ctypes.c_void_p.in_dll(library, "offblas_load_hook"))
    if not _offblas.offblas_switch_on(hook):
        raise MemoryError


def set_mode(mode: int) -> None:
    if not _offblas.offblas_set_mode(mode):
        raise MemoryError


def begin_constant(address: int, size: int) -> None:
    _offblas.offblas_constant_begin(ctypes.c_void_p(address), ctypes.c_size_t(size))


def end_constant(address: int, size: int) -> None:
    _offblas.offblas_constant_end(ctypes.c_void_p(address), ctypes.c_size_t(size))


def report_line() -> bytes:
    """Returns the call statistics as a line of OFFBLAS_REPORT JSON; empty if no calls."""
    text = ctypes.c_void_p(_offblas.offblas_report_line())
    if not text:
        raise MemoryError
    line = ctypes.string_at(text)
    _program.free(text)
    return line
