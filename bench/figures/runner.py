"""Runs the commands that measure, within a time limit."""

import contextlib
import json
import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from .results import Json

T = TypeVar("T")


@dataclass
class Outcome:
    status: int
    output: str
    messages: str
    seconds: float

    def failure(self) -> Json:
        last_words = (self.messages.strip() or self.output.strip())[-400:]
        return {
            "error": f"status {self.status} after {self.seconds:.0f} s: {last_words}"
        }


def signal_group(leader: int, number: int) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.killpg(leader, number)


class Runner:
    def __init__(self, build: Path, scratch: Path, quick: bool, limit: float) -> None:
        self.build = build
        self.scratch = scratch
        self.quick = quick
        self.offblas = build / "bin/offblas"
        self.preload = {"LD_PRELOAD": str(build / "lib/liboffblas.so")}
        self._environment = {"OFFBLAS_HOME": str(scratch / "home"), **os.environ}
        self._deadline = time.monotonic() + limit
        # One command that hangs must leave time for the other tables.
        self._command_limit = limit / 4

    def choose(self, full: T, quick: T) -> T:
        return quick if self.quick else full

    def run(
        self, command: Sequence[object], variables: dict[str, str] | None = None
    ) -> Outcome:
        limit = min(self._command_limit, self._time_left())
        # Files, because a worker that outlives its program would hold a pipe open.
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
            # Timers, because wait(timeout) polls, which would coarsen the process's time.
            timers = [
                threading.Timer(limit + grace, signal_group, (process.pid, number))
                for grace, number in ((0, signal.SIGTERM), (3, signal.SIGKILL))
            ]
            try:
                for timer in timers:
                    timer.start()
                status = process.wait()
                seconds = time.perf_counter() - start
            finally:
                for timer in timers:
                    timer.cancel()
                if process.poll() is None:
                    signal_group(process.pid, signal.SIGTERM)
            if status != 0:
                self._time_left()
            output.seek(0)
            messages.seek(0)
            return Outcome(status, output.read(), messages.read(), seconds)

    def output(
        self, command: Sequence[object], variables: dict[str, str] | None = None
    ) -> str:
        outcome = self.run(command, variables)
        if outcome.status != 0 or "offblas: " in outcome.messages:
            raise RuntimeError(outcome.failure()["error"])
        return outcome.output

    def stop_workers(self, variables: dict[str, str] | None = None) -> None:
        self.output([self.offblas, "stop"], variables)

    def bench(self, arguments: str, variables: dict[str, str] | None = None) -> Json:
        """The JSON of `offblas bench`, which also holds the errors of single contenders."""
        outcome = self.run(
            [self.offblas, "bench", "--json", *arguments.split()], variables
        )
        try:
            return dict(json.loads(outcome.output))
        except ValueError:
            raise RuntimeError(
                f"offblas bench {arguments}: {outcome.failure()['error']}"
            ) from None

    def bench_section(
        self, name: str, arguments: str = "", variables: dict[str, str] | None = None
    ) -> Json:
        """The result of `offblas bench --NAME`, which succeeds or fails as a whole."""
        section: Json = self.bench(f"--{name} {arguments}", variables)[name]
        if cause := section.get("error") or section.get("absent"):
            raise RuntimeError(cause)
        return section

    def _time_left(self) -> float:
        left = self._deadline - time.monotonic()
        if left <= 0:
            raise TimeoutError("out of time; raise --limit")
        return left
