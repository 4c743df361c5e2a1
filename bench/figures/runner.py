"""Runs the commands that measure, within a time limit."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from .results import Json

T = TypeVar("T")

# Environment variables that one command gets on top of this process's own.
Variables = dict[str, str]

# A program and its arguments, which may be paths and numbers as well as strings.
Command = Sequence[object]

# How long a command that has overrun gets to exit after SIGTERM, before it is killed.
GRACE_SECONDS = 3


@dataclass
class Outcome:
    """How a command ended, with its standard output and its standard error (`messages`)."""

    status: int
    output: str
    messages: str
    seconds: float

    def failure(self) -> str:
        """Describes a failed command by its status and the end of what it printed."""
        last_words = (self.messages.strip() or self.output.strip())[-400:]
        return f"status {self.status} after {self.seconds:.0f} s: {last_words}"


def python_command(module: str, *arguments: object) -> list[object]:
    """The command that runs another module of this package in a fresh interpreter."""
    return [sys.executable, "-B", "-m", f"figures.{module}", *arguments]


def wait_or_end(process: subprocess.Popen[bytes], seconds: float) -> int:
    """Returns a process's exit status, after ending its whole group if it overruns or on Ctrl-C."""
    for patience, number in (seconds, signal.SIGTERM), (GRACE_SECONDS, signal.SIGKILL):
        try:
            with contextlib.suppress(subprocess.TimeoutExpired):
                return process.wait(patience)
        finally:
            if process.poll() is None:
                os.killpg(process.pid, number)
    return process.wait()


class Runner:
    """Runs commands against one build of offblas, until `limit` seconds have passed in all."""

    def __init__(self, build: Path, scratch: Path, quick: bool, limit: float) -> None:
        self.build = build
        self.scratch = scratch
        self.quick = quick
        self.offblas = build / "bin/offblas"
        self.preload = {"LD_PRELOAD": str(build / "lib/liboffblas.so")}
        # Most tables repeat a call to time it, and must pay for its uploads every time.
        self._environment = {
            "OFFBLAS_HOME": str(scratch / "home"),
            "OFFBLAS_RESIDENT": "0",
            **os.environ,
        }
        self._deadline = time.monotonic() + limit
        # One command that hangs must leave time for the other tables.
        self._command_limit = limit / 4

    def choose(self, full: T, quick: T) -> T:
        """Picks the sizes or cases for this run: the tiny ones under --quick."""
        return quick if self.quick else full

    def run(self, command: Command, variables: Variables | None = None) -> Outcome:
        """Runs a command to its end, or to its time limit. A failed command is not an exception."""
        limit = min(self._command_limit, self._time_left())
        # Capture into files, because a worker that outlives its program would hold a pipe open.
        with (
            tempfile.TemporaryFile("w+") as output,
            tempfile.TemporaryFile("w+", errors="replace") as messages,
        ):
            start = time.perf_counter()
            process = subprocess.Popen(
                [str(word) for word in command],
                env=self._environment | (variables or {}),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=messages,
                start_new_session=True,
            )
            status = wait_or_end(process, limit)
            seconds = time.perf_counter() - start
            if status != 0:
                self._time_left()  # Raises if the overall limit is what ended the command.
            output.seek(0)
            messages.seek(0)
            return Outcome(status, output.read(), messages.read(), seconds)

    def output(self, command: Command, variables: Variables | None = None) -> str:
        """A command's standard output. Raises if the command fails, or if offblas warns."""
        outcome = self.run(command, variables)
        if outcome.status != 0 or "offblas: " in outcome.messages:
            raise RuntimeError(outcome.failure())
        return outcome.output

    def stop_workers(self, variables: Variables | None = None) -> None:
        self.output([self.offblas, "stop"], variables)

    def bench(self, arguments: str, variables: Variables | None = None) -> Json:
        """The JSON of `offblas bench`. A contender's failure is an entry in it, not an exception."""
        command = [self.offblas, "bench", "--json", *arguments.split()]
        outcome = self.run(command, variables)
        try:
            return dict(json.loads(outcome.output))
        except ValueError:
            raise RuntimeError(f"bench {arguments}: {outcome.failure()}") from None

    def bench_section(self, name: str, arguments: str = "", **variables: str) -> Json:
        """The result of `offblas bench --NAME`, which succeeds or fails as a whole."""
        section: Json = self.bench(f"--{name} {arguments}", variables)[name]
        if cause := section.get("error") or section.get("absent"):
            raise RuntimeError(cause)
        return section

    def _time_left(self) -> float:
        """The seconds until the overall limit. Raises TimeoutError once it has passed."""
        left = self._deadline - time.monotonic()
        if left <= 0:
            raise TimeoutError("out of time; raise --limit")
        return left
