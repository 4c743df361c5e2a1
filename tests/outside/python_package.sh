#!/usr/bin/env bash
# The Python package, from the build tree.
# usage: python_package.sh BUILD PYTHON
set -euo pipefail
# shellcheck source=tests/outside/common.sh
source "$(dirname "$0")/common.sh"
"$2" -c 'import numpy, scipy' 2>/dev/null || skip "needs NumPy and SciPy in $2"
[[ -z $runtime ]] || skip "a sanitizer's runtime cannot be loaded late"
export PYTHONPATH=$build/lib/python3/dist-packages PYTHONDONTWRITEBYTECODE=1

echo 'int dgemm = 2, dposv = 3; int sum(void) { return dgemm + dposv; }' | cc -shared -fPIC -x c - -o libvariables.so
for order in first last lazy; do
  "$2" "$here/python_package.py" $order || fail "imported $order"
  expect_device_calls dgemm dsyevd dgetrf
done
# A preload that has not been counting.
OFFBLAS_REPORT='' LD_PRELOAD=$library "$2" "$here/python_package.py" last || fail "under a preload"

echo 'import sys, numpy as np; np.ones((99, 99)) @ np.ones((99, 99)); print(sys.argv[1:], __debug__); sys.exit(7)' >script.py
status=0
OFFBLAS_MODE=device "$2" -O -m offblas --as RTX 4090 script.py -x 'a b' >out 2>err || status=$?
[[ $status == 7 && $(cat out) == "['-x', 'a b'] False" ]] || fail "python -m offblas: $status $(cat out err)"
grep -Ezq 'dgemm, matrix product +NumPy +1 +0.*for NVIDIA GeForce RTX 4090' err || fail "python -m offblas: $(cat err)"

# As pip lays it out under --target, with the binaries inside the package.
mkdir target
cp -r "$here"/../../python/offblas{,_command} target/
ln -s "$build/bin" "$build/lib" target/offblas/
export PYTHONPATH=$work/target OFFBLAS_MODE=host
"$2" -c 'import offblas' || fail "import offblas, from pip's layout"
# Python ignores SIGPIPE and sets LC_CTYPE, which the program under `offblas run` must not inherit.
unset "${!LC_@}" LANG
inherited=(sh -c 'grep SigIgn /proc/self/status; printenv LC_CTYPE; true')
launched=$("$2" -c 'import offblas_command; offblas_command.main()' run -q -- "${inherited[@]}")
[[ $launched == "$(env --default-signal=PIPE,XFSZ "${inherited[@]}")" ]] || fail "pip's command passes on: $launched"
