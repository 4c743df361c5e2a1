#!/usr/bin/env bash
# Keeps the README's table "What gains" true: see gains.py.
# usage: gains.sh BUILD python|r|octave|julia
set -euo pipefail
# shellcheck source=tests/outside/common.sh
source "$(dirname "$0")/common.sh"

case $2 in
python)
  interpreter=("$build/venv/bin/python")
  "${interpreter[@]}" -c 'import importlib.util as u; assert u.find_spec("sklearn")' 2>/dev/null ||
    skip "needs scikit-learn in $build/venv"
  ;;
r)
  command -v Rscript >/dev/null || skip "needs the package r-base-core"
  interpreter=(Rscript)
  ;;
octave)
  command -v octave-cli >/dev/null || skip "needs the package octave"
  interpreter=(octave-cli --no-init-file --no-history)
  ;;
julia)
  [[ -x $build/julia/bin/julia ]] || skip "needs Julia from conda-forge"
  # docs/resident.md says why Julia needs the second variable.
  export JULIA_DEPOT_PATH=$work/depot: UV_USE_IO_URING=0
  interpreter=("$build/julia/bin/julia" -O0)
  ;;
esac

python3 "$here/gains.py" write "$2" >script
LD_PRELOAD=$library OFFBLAS_MODE=device OFFBLAS_LOG=calls "${interpreter[@]}" script >/dev/null 2>log ||
  fail "$(tail log)"
status=0
python3 "$here/gains.py" judge "$2" <log || status=$?
((status != 77)) || skip "writes to a matrix cannot be watched here, so the middle column is untested"
((status == 0)) || fail "the README's table is not true"
expect_device_calls dgemm
