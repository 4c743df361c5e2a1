"""`python -m offblas script.py`: the same as `offblas run -- python script.py`."""

import os
import subprocess
import sys
from typing import List, Tuple

from ._library import COMMAND

_USAGE = """\
usage: python -m offblas [--as CARD] (SCRIPT | -m MODULE | -c CODE) [ARGUMENT ...]

  --as CARD  Estimate for a GPU that you do not have, such as h100 or "RTX 4090"\
"""


def _split_off_card(arguments: List[str]) -> Tuple[List[str], List[str]]:
    """Returns the --as option for `offblas run`, if any, and the arguments for Python."""
    if arguments and arguments[0].startswith("--as="):
        return arguments[:1], arguments[1:]
    if arguments[:1] != ["--as"]:
        return [], arguments
    # A name without quotes, as in `--as RTX 4090`, lasts until an option or a script.
    end = 2
    while end < len(arguments) and not (
        arguments[end].startswith("-")
        or "." in arguments[end]
        or "/" in arguments[end]
        or os.path.exists(arguments[end])
    ):
        end += 1
    return ["--as=" + " ".join(arguments[1:end])], arguments[end:]


card, program = _split_off_card(sys.argv[1:])
if program[:1] == ["--"]:
    del program[0]
if not program or program[0] in ("-h", "--help"):
    print(_USAGE)
    sys.exit(0 if program else 2)
# Pass this interpreter's command-line options on to the new one, as multiprocessing
# does. The helper leaves out -u (unbuffered output), so that is detected separately.
options = subprocess._args_from_interpreter_flags()  # type: ignore[attr-defined]
if getattr(sys.stdout, "write_through", False):
    options.append("-u")
os.execv(COMMAND, ["offblas", "run", *card, "--", sys.executable, *options, *program])
