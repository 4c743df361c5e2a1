"""The summary of a process. The `offblas` command draws it, so it looks as it does there."""

import json
import subprocess
from typing import Any, Dict, Optional

from ._library import COMMAND

_NO_CALLS = "offblas: no BLAS or LAPACK calls so far"


class Summary:
    """Prints as text, and shows as a table in a notebook."""

    def __init__(self, report_line: bytes, profile: Optional[str] = None) -> None:
        self._line = report_line
        self._options = [] if profile is None else [f"--as={profile}"]

    @property
    def routines(self) -> Dict[str, Dict[str, Any]]:
        """The fields of each routine in OFFBLAS_REPORT, such as `device_calls`."""
        return dict(json.loads(self._line)["routines"]) if self._line else {}

    def estimate(self, profile: str) -> "Summary":
        """The same calls as they might run with a shipped profile's GPU, such as "nvidia-sm90"."""
        estimated = Summary(self._line, profile)
        repr(estimated)  # An unknown name is refused here, and not when it is shown.
        return estimated

    def __repr__(self) -> str:
        return self._drawn().rstrip("\n") if self._line else _NO_CALLS

    def _repr_html_(self) -> str:
        if not self._line:
            return f"<p>{_NO_CALLS}</p>"
        return self._drawn("--html").partition("<body>")[2].rpartition("</body>")[0]

    def _drawn(self, *options: str) -> str:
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
