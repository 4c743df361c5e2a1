"""What the modules of whole programs share: a program's description, and running one."""

import argparse
import json
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

# The timed part of a program. It returns a number which the runs with and without offblas must
# agree on. A program that times itself returns that number and its seconds.
Timed = Callable[[], float | tuple[float, float]]


@dataclass
class Program:
    """A row of a table: its label, the function that prepares it, and its full sizes."""

    label: str
    prepare: Callable[..., Timed]
    sizes: tuple[int, ...]


def run_one(programs: dict[str, Program]) -> None:
    """Runs the program that the command line names, once, and prints JSON."""
    parser = argparse.ArgumentParser()
    parser.add_argument("name", choices=programs)
    parser.add_argument("--quick", action="store_true", help="use tiny sizes")
    options = parser.parse_args()
    program = programs[options.name]
    sizes = [size // 40 if options.quick else size for size in program.sizes]
    line: dict[str, Any] = {"label": f"{program.label} {' × '.join(map(str, sizes))}"}
    warnings.simplefilter("ignore")  # The solvers are stopped before they converge.
    try:
        timed = program.prepare(*sizes)
        start = time.perf_counter()
        found = timed()
        seconds = time.perf_counter() - start
        line["value"], line["seconds"] = (
            found if isinstance(found, tuple) else (found, seconds)
        )
    except ModuleNotFoundError as error:
        line["absent"] = str(error)
    print(json.dumps(line))
