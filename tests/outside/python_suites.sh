#!/usr/bin/env bash
# NumPy's and SciPy's own tests must end the same with offblas, in device mode, as without.
# usage: python_suites.sh BUILD PYTHON [all]
set -euo pipefail
# shellcheck source=tests/outside/common.sh
source "$(dirname "$0")/common.sh"
python=$2
"$python" -c 'import numpy, scipy, pytest, hypothesis' 2>/dev/null ||
  skip "needs NumPy, SciPy, pytest and Hypothesis in $python"

folder_of() { "$python" -c "import $1; print($1.__path__[0])"; }
numpy=$(folder_of numpy) scipy=$(folder_of scipy)
arrays=$numpy/_core/tests/test_multiarray.py
[[ -e $arrays ]] || arrays=$numpy/core/tests/test_multiarray.py

suites=("$arrays::TestMatmul" "$scipy/linalg/tests/test_blas.py")
if [[ ${3:-} == all ]]; then
  suites+=("$arrays"::Test{MatmulOperator,Dot,Inner,Vdot} "$numpy/linalg/tests"
    "$scipy"/linalg/tests/test_{fblas,cython_blas,decomp,solvers,matfuncs}.py)
fi

# As in numpy.test(), those marked slow are left out: they take tens of gigabytes.
outcomes() {
  env "$@" "$python" -m pytest -p no:cacheprovider -q -rA --tb=no --show-capture=no \
    -m "not slow" "${suites[@]}" >log 2>&1 || true
  grep -E '^(PASSED|FAILED|ERROR|XFAIL|XPASS) ' log | cut -d ' ' -f 1,2 | sort
}
outcomes >without || fail "no test ran: $(tail log)"
outcomes "LD_PRELOAD=$library" OFFBLAS_MODE=device >with || fail "no test ran: $(tail log)"
diff without with || fail "the outcomes differ"
grep -q PASSED with || fail "nothing passed: $(tail log)"
expect_device_calls dgemm zgemm dsyrk dtrsm dgemv
tail -n 1 log
