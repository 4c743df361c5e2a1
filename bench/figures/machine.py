"""Names the hardware and the host BLAS."""

import json
import os
import re
import sys
from pathlib import Path

from .runner import Runner

# Runs in a process of its own, so that a missing OpenBLAS only leaves the version blank.
PRINT_OPENBLAS = """
import ctypes
config = ctypes.CDLL("libopenblas.so.0").openblas_get_config
config.restype = ctypes.c_char_p
print(config().decode().split()[1])
"""


def cores() -> int:
    return len(os.sched_getaffinity(0))


def hardware(runner: Runner) -> str:
    """Describes the machine, as in "NVIDIA H200, with 16 cores of Intel Xeon Processor"."""
    outcome = runner.run([runner.offblas, "devices", "--json"])
    devices = json.loads(outcome.output or "[]")
    chosen = [device["name"] for device in devices if device["selected"]]
    if not chosen:
        raise RuntimeError(
            "no device is in use; see `offblas devices`. A CPU device needs OFFBLAS_MODE=device"
        )
    models = re.findall(
        r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE
    )
    host = f"{cores()} cores"
    if models and models[0] != "unknown":
        host += " of " + re.sub(r"\((R|TM)\)", "", models[0])
    return f"{' + '.join(chosen)}, with {host}"


def openblas_version(runner: Runner) -> str:
    return runner.run([sys.executable, "-c", PRINT_OPENBLAS]).output.strip()
