"""The headline: whole applications in Python and R, each run once without offblas and once with it."""

import json
import shutil
from collections.abc import Iterator
from importlib import import_module, util
from pathlib import Path
from statistics import geometric_mean

from . import plot
from .markdown import column, number, ratio, table
from .results import Json, Result, Rows
from .runner import Runner, Variables, python_command
from .whole_programs import counts_in, mark_wrong_results

R_SCRIPT = Path(__file__).with_name("applications.R")

# A mean over fewer applications, or over those of one language, is not published.
FEWEST_APPLICATIONS = 15
LANGUAGES = {"Python", "R"}


def commands(runner: Runner) -> Iterator[tuple[str, list[object]]]:
    """The language and the command of each application whose interpreter is installed."""
    if util.find_spec("numpy") is not None:
        for name in import_module("figures.application_programs").PROGRAMS:
            yield "Python", python_command("application_programs", name)
    if shutil.which("Rscript") is not None:
        for name in runner.output(["Rscript", R_SCRIPT]).split():
            yield "R", ["Rscript", R_SCRIPT, name]


def time_process(runner: Runner, command: list[object], variables: Variables) -> Json:
    """An application's own JSON, with the time of its whole process as `seconds`."""
    outcome = runner.run(command, variables)
    if outcome.status != 0 or "offblas: " in outcome.messages:
        return {"error": outcome.failure()}
    return dict(json.loads(outcome.output), seconds=outcome.seconds)


def measure(runner: Runner) -> Rows:
    if not runner.quick:
        if shutil.which("Rscript") is None:
            raise RuntimeError("the headline needs the applications in R; install R")
        runner.run([runner.offblas, "doctor"])  # Compiles all kernels.
    report = runner.scratch / "application.jsonl"
    variables = {"OFFBLAS_REPORT": str(report), "OFFBLAS_RESIDENT": "1"}
    for language, command in commands(runner):
        # A tiny run reads the packages from disk, which would otherwise slow only the first run.
        tiny = time_process(runner, [*command, "--quick"], {})
        if "absent" in tiny:
            continue
        without = tiny if runner.quick else time_process(runner, command, {})
        runner.stop_workers()
        report.write_text("")
        under_offblas = [runner.offblas, "run", "--quiet", "--", *command]
        with_offblas = time_process(
            runner, under_offblas + runner.choose([], ["--quick"]), variables
        )
        row = {"without": without, "with": with_offblas | counts_in(report)}
        mark_wrong_results(row)
        yield f"{language}: {without.get('label', command[-1])}", row


def times(result: Result) -> dict[str, tuple[float, float]]:
    """Each application's seconds without and with offblas. Raises unless they make a fair headline."""
    if result.failures():
        raise ValueError(
            "an application has failed, and the mean must not leave it out"
        )
    languages = {label.partition(":")[0] for label in result.rows}
    if len(result.rows) < FEWEST_APPLICATIONS or languages != LANGUAGES:
        raise ValueError("too few applications ran; install R, SciPy and scikit-learn")
    return {
        label: (row["without"]["seconds"], row["with"]["seconds"])
        for label, row in result.rows.items()
    }


def mean_gain(result: Result) -> str:
    gains = (without / with_it for without, with_it in times(result).values())
    return number(geometric_mean(gains), 2)


def applications_table(result: Result) -> str:
    columns = {
        "Without": column("without", "seconds"),
        "With": column("with", "seconds"),
        "Times as fast": ratio("without", "with", "seconds"),
    }
    text = table(result, "Application and its size, in seconds", columns)
    if result.failures():
        return text
    return f"{text}\nThe geometric mean of the last column is {mean_gain(result)}."


def caption(result: Result) -> str:
    """The text under the README's picture."""
    return (
        f"These {len(result.rows)} applications ran **{mean_gain(result)} times as fast** with offblas, as a "
        "geometric mean that includes those that gain nothing.\n"
        "Each [ran once](docs/benchmarks.md#whole-applications), and its time is that of the whole process, "
        "including the start of the GPU."
    )


def picture(result: Result) -> str:
    title = (
        f"Whole applications: {mean_gain(result)} times as fast, as a geometric mean"
    )
    return plot.times_plot(times(result), title, result.hardware)
