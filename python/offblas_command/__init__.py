"""The `offblas` command that pip installs: it execs the binary inside the offblas package.

This launcher is a separate package, because importing offblas would start a GPU worker process.
"""

import contextlib
import os
import signal
import sys
from pathlib import Path


def _undo_python_start_up() -> None:
    """Undoes Python's changes to this process, which `offblas run` would pass on to its program."""
    # Python ignores these two signals, and an ignored signal stays ignored after exec.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    # In the C locale, Python sets LC_CTYPE at start-up. Restore the original value from
    # /proc/self/environ, which holds the environment that the process started with.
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
