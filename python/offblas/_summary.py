"""The summary of a process's BLAS calls, rendered by running `offblas report`."""

import json
import subprocess
from typing import Any, Dict, Optional

from ._library import COMMAND

_NO_CALLS = "offblas: no BLAS or LAPACK calls so far"


class Summary:
    """Which calls ran on the GPU or the CPU. Prints as text, or as a table in a notebook."""

    def __init__(self, report_line: bytes, profile: Optional[str] = None) -> None:
        self._line = report_line
        self._options = [] if profile is None else [f"--as={profile}"]

    @property
    def routines(self) -> Dict[str, Dict[str, Any]]:
        """Maps each routine's name to its OFFBLAS_REPORT fields, such as `device_calls`."""
        return dict(json.loads(self._line)["routines"]) if self._line else {}

    def estimate(self, profile: str) -> "Summary":
        """Predicts these calls' times on a GPU such as "h100" or "RTX 4090"."""
        estimated = Summary(self._line, profile)
        # Render once now, so that an unknown card raises here and not on display.
        repr(estimated)
        return estimated

    def __repr__(self) -> str:
        return self._render().rstrip("\n") if self._line else _NO_CALLS

    def _repr_html_(self) -> str:
        if not self._line:
            return f"<p>{_NO_CALLS}</p>"
        return self._render("--html").partition("<body>")[2].rpartition("</body>")[0]

    def _render(self, *options: str) -> str:
        """Pipes the report through `offblas report`, and returns that command's output."""
        command = [COMMAND, "report", *self._options, *options, "-"]
        done = subprocess.run(
            command,
            input=self._line,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            check=False,
        )
        if done.returncode != 0:
            raise ValueError(done.stderr.decode(errors="replace").strip())
        return done.stdout.decode(errors="replace")
