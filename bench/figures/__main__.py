"""Measures every figure in the docs, and rewrites their tables and plots. It builds nothing."""

import argparse
import contextlib
import json
import sys
import time
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

from . import machine
from .catalogue import FIGURES, TABLES
from .markdown import replace_block
from .results import Result
from .runner import Runner

ROOT = Path(__file__).resolve().parents[2]

Results = dict[str, Result]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/figures", description=__doc__)
    add = parser.add_argument
    add(
        "build",
        nargs="?",
        type=Path,
        default=ROOT / "build",
        metavar="BUILD",
        help="by default build/",
    )
    add(
        "--only",
        nargs="+",
        choices=TABLES,
        default=list(TABLES),
        metavar="TABLE",
        help=", ".join(TABLES),
    )
    add(
        "--quick",
        action="store_true",
        help="try the script on tiny sizes; leave the docs alone",
    )
    add(
        "--limit",
        type=float,
        default=570,
        metavar="SECONDS",
        help="stop measuring then; by default 570",
    )
    files = parser.add_mutually_exclusive_group()
    files.add_argument(
        "--save",
        type=Path,
        metavar="FILE.json",
        help="save the results after each table",
    )
    files.add_argument(
        "--from",
        type=Path,
        dest="source",
        metavar="FILE.json",
        help="take saved results; measure nothing",
    )
    return parser.parse_args()


def log(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def save(results: Results, path: Path | None) -> None:
    if path is not None:
        tables = {name: asdict(result) for name, result in results.items()}
        path.write_text(json.dumps(tables, indent=1) + "\n")


def load(path: Path, names: list[str]) -> Results:
    tables = dict(json.loads(path.read_text()))
    return {name: Result(**tables[name]) for name in names if name in tables}


def fill_kernel_cache(runner: Runner) -> None:
    """Builds the kernels by making small calls, so that no table's time includes compiling.

    `offblas doctor` would build them too, but also for every device that is not in use.
    """
    routines = runner.choose("sgemm dgemm cgemm zgemm sgetrf dgetrf zgetrf", "dgemm")
    cases = [f"{routine}:256" for routine in routines.split()]
    command = [runner.offblas, "bench", "--peers", "none", *cases]
    outcome = runner.run(command, {"OFFBLAS_MODE": "device"})
    log(f"kernel cache: {outcome.seconds:.0f} s")
    if outcome.status != 0:
        log(outcome.failure())


def measure(runner: Runner, names: list[str], path: Path | None) -> Results:
    """Runs the named measurements, and saves all results so far to `path` after each."""
    hardware = machine.hardware(runner)
    log(hardware)
    results: Results = {}
    save(results, path)  # A bad path should fail before the work.
    fill_kernel_cache(runner)
    for name in names:
        result = results[name] = Result(hardware, runner.quick)
        start = time.monotonic()
        try:
            for key, row in TABLES[name](runner):
                result.rows[key] = row
        except Exception as error:  # noqa: BLE001 - the other tables must go on
            result.unfinished = f"unfinished: {error!r}"
        result.seconds = time.monotonic() - start
        with contextlib.suppress(RuntimeError, TimeoutError):
            runner.stop_workers()
        log(f"{name}: {result.seconds:.0f} s")
        save(results, path)
    return results


def rewrite(results: Results, quick: bool) -> list[str]:
    """Prints and writes each figure whose measurement finished. Returns the failures."""
    failures = []
    for figure in FIGURES:
        result = results.get(figure.measurement)
        if result is None or result.unfinished:
            continue
        path = ROOT / figure.path
        try:
            text = figure.render(result)
            if figure.marker is not None:
                print(f"{text}\n", flush=True)
                text = replace_block(path.read_text("utf-8"), figure.marker, text)
            if not quick and not result.quick:
                path.write_text(text, "utf-8")
        except ModuleNotFoundError as error:
            log(f"{figure.path} is not redrawn: {error}")
        except (OSError, LookupError, TypeError, ValueError, ArithmeticError) as error:
            failures.append(f"{figure.path}, {figure.marker or 'plot'}: {error!r}")
    return failures


def measure_or_load(options: argparse.Namespace) -> Results:
    if options.source:
        return load(options.source, options.only)
    # A worker that is still exiting may write to its cache while the folder is being removed.
    with TemporaryDirectory(
        prefix="offblas-figures-", ignore_cleanup_errors=True
    ) as scratch:
        build = options.build.resolve()
        runner = Runner(build, Path(scratch), options.quick, options.limit)
        return measure(runner, options.only, options.save)


def main() -> int:
    options = parse_options()
    try:
        results = measure_or_load(options)
    except (OSError, RuntimeError, TypeError, ValueError) as error:
        log(f"figures: {error}")
        return 1
    failures = rewrite(results, options.quick)
    for name, result in results.items():
        failures += [f"{name}: {failure}" for failure in result.failures()]
    for failure in failures:
        log(f"FAILED {failure}")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
