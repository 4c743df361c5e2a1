"""`python -m offblas script.py`: the same as `offblas run -- python script.py`."""

import os
import subprocess
import sys

from ._library import COMMAND

if len(sys.argv) < 2 or sys.argv[1] in ("-h", "--help"):
    print("usage: python -m offblas (SCRIPT | -m MODULE | -c CODE) [ARGUMENT ...]")
    sys.exit(0 if sys.argv[1:] else 2)
# Pass this interpreter's command-line options on to the new one, as multiprocessing
# does. The helper leaves out -u (unbuffered output), so that is detected separately.
options = subprocess._args_from_interpreter_flags()  # type: ignore[attr-defined]
if getattr(sys.stdout, "write_through", False):
    options.append("-u")
os.execv(COMMAND, ["offblas", "run", "--", sys.executable, *options, *sys.argv[1:]])
