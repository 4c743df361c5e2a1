"""The `offblas` command that pip installs: it becomes the binary inside the offblas package.

This is no part of that package, whose import would start a worker.
"""

import contextlib
import os
import signal
import sys
from pathlib import Path


def _undo_python_start_up() -> None:
    """Keeps Python's own changes to this process from a program under `offblas run`."""
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    # In the C locale Python sets LC_CTYPE. The kernel still has the environment as it came.
    with contextlib.suppress(OSError):
        original = Path("/proc/self/environ").read_bytes().split(b"\0")
        os.environb.pop(b"LC_CTYPE", None)
        for name, _, value in (variable.partition(b"=") for variable in original):
            if name == b"LC_CTYPE":
                os.environb[name] = value


def main() -> None:
    _undo_python_start_up()
    binary = Path(__file__).parents[1] / "offblas/bin/offblas"
    os.execv(str(binary), ["offblas", *sys.argv[1:]])
