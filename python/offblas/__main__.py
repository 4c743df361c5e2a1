"""`python -m offblas script.py`: the same as `offblas run -- python script.py`."""

import os
import sys

from ._library import COMMAND

if len(sys.argv) < 2 or sys.argv[1] in ("-h", "--help"):
    print("usage: python -m offblas (SCRIPT | -m MODULE | -c CODE) [ARGUMENT ...]")
    sys.exit(0 if sys.argv[1:] else 2)
os.execv(COMMAND, ["offblas", "run", "--", sys.executable, *sys.argv[1:]])
