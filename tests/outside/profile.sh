#!/usr/bin/env bash
# The summary of a script that mixes all kinds of calls, forks a pool, and is ended by Ctrl-C.
# usage: profile.sh BUILD PYTHON
set -euo pipefail
# shellcheck source=tests/outside/common.sh
source "$(dirname "$0")/common.sh"
"$2" -c 'import numpy, scipy' 2>/dev/null || skip "needs NumPy and SciPy in $2"

status=0
OFFBLAS_MODE=host setsid --wait "$build/bin/offblas" run -- "$2" "$here/mixed_script.py" 300 \
  >timers 2>summary || status=$?
((status != 0)) || fail "it was not ended by the signal"
"$2" - <<'END' || fail "$(cat timers summary)"
import json, re
summary = open("summary").read()
units = {"s": 1, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
timers = json.load(open("timers"))
assert len(timers) == 6
for name, own in timers.items():
    calls, time, unit = re.search(rf"^  {name},\D* 0 +(\d+) +([\d.]+) (\w+)", summary, re.M).groups()
    assert int(calls) == own["calls"], name
    # A call lies within its timer, but for rounding. The time of small calls is a sample's.
    assert 0 < float(time) * units[unit] <= own["seconds"] * (3 if name.endswith("sv") else 1.01), name
assert re.search(r"^  dsyevd, symmetric eigenproblem +NumPy ", summary, re.M)
assert re.search(r"^  dposv, positive definite system +SciPy ", summary, re.M)
# Importing NumPy calls sdot, which gets a row if that call happens to be interrupted.
assert len(re.findall(r"^  (?!sdot,)[sdcz]\w+, ", summary, re.M)) == 6, "inner calls are listed"
wall, inside, outside = (
    float(found[1]) * units[found[2]]
    for pattern in (r"(\S+) (\w+) of wall", r"(\S+) (\w+) in BLAS", r"outside BLAS and LAPACK +(\S+) (\w+)")
    for found in [re.search(pattern, summary)]
)
# At most three processes have made calls side by side. The margins allow for rounding.
assert 0.98 * wall - inside < outside < 1.01 * wall - inside / 3, "the times do not add up"
END
