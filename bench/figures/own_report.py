"""What offblas has counted so far in the process that is being timed."""

import ctypes
import json
import sys
from importlib import import_module

from .results import Json


def routines_so_far() -> list[Json]:
    """Each routine's entry in this process's report. Empty if offblas is absent or counts nothing."""
    if "offblas" in sys.modules:
        line = import_module("offblas._library").report_line()
    elif preloaded := getattr(ctypes.CDLL(None), "offblas_report_line", None):
        preloaded.restype = ctypes.c_char_p
        line = preloaded()
    else:
        return []
    return list(json.loads(line or "{}").get("routines", {}).values())


def total_so_far(field: str) -> float:
    """The sum over all routines of one field of the report, such as "device_calls"."""
    return float(sum(each[field] for each in routines_so_far()))
