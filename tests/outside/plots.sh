#!/usr/bin/env bash
# The plots of the docs show their figures, and come out the same on every run.
# usage: plots.sh BUILD
set -euo pipefail
# shellcheck source=tests/outside/common.sh
source "$(dirname "$0")/common.sh"
/usr/bin/python3 -c 'import matplotlib' 2>/dev/null || skip "needs the package python3-matplotlib"

draw() {
  PYTHONPATH=$here/../../bench /usr/bin/python3 -B - <<'END'
from figures import applications, plot
from figures.results import Result

call = {"label": "`call` 100", "without": {"best": 3.0}, "with": {"best": 0.25}}
print(plot.programs_plot(Result("A GPU", quick=True, rows=dict.fromkeys(plot.HEADLINE, call))))

product = {"flops": 1e9, "offblas": {"warm_seconds": 0.01}, "NVBLAS": {"absent": "no CUDA"}}
rows = {"machine": {"device": "A GPU"}, "double": {"dgemm:256": product}, "large": {"dgemm:512": product}}
print(plot.speed_plot(Result("A GPU", quick=True, rows=rows)))

# Half of these gain nothing, and half are nine times as fast, so their geometric mean is 3.
rows = {
    f"{language}: job {job}": {"without": {"seconds": 9.0}, "with": {"seconds": seconds}}
    for language, seconds in (("Python", 1.0), ("R", 9.0))
    for job in range(8)
}
print(applications.picture(Result("A GPU", quick=True, rows=rows)))
for unfair in dict(list(rows.items())[:14]), rows | {"R: crash": {"without": {"error": "it crashed"}}}:
    try:
        applications.picture(Result("A GPU", quick=True, rows=unfair))
    except ValueError:
        continue
    raise AssertionError("a mean was drawn that leaves applications out")
END
}
draw >first
draw >second
cmp first second || fail "two runs drew different files"
for text in '0.250 s' '12× as fast' 'Whole dgemm calls on A GPU' '3.0 times as fast' '9.00 s → 1.00 s'; do
  grep -qF "$text" first || fail "no plot says: $text"
done
if grep -q NVBLAS first; then fail "an absent peer has a curve"; fi
