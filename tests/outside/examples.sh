#!/usr/bin/env bash
# Runs one of examples/ at a small size. Each verifies its own result.
# usage: examples.sh BUILD notebook|r|c
set -euo pipefail
# shellcheck source=tests/outside/common.sh
source "$(dirname "$0")/common.sh"
examples=$here/../../examples
export OFFBLAS_MODE=device

case $2 in
notebook)
  python=$build/venv/bin/python
  "$python" -c 'import numpy' 2>/dev/null || skip "needs NumPy in $build/venv"
  [[ -z $runtime ]] || skip "a sanitizer's runtime cannot be loaded late"
  # The cells are plain Python. scripts/check-packages tests offblas in a real Jupyter kernel.
  "$python" - "$examples/notebook.ipynb" >cells.py <<'END'
import json, sys

for cell in json.load(open(sys.argv[1]))["cells"]:
    if cell["cell_type"] == "code":
        print("".join(cell["source"]))
END
  sed -i 's/^n = [0-9]*$/n = 100/' cells.py
  grep -qx 'n = 100' cells.py || fail "the notebook has no line that sets its size"
  PYTHONPATH=$build/lib/python3/dist-packages "$python" -B cells.py
  expect_device_calls dsyrk dsyevd
  ;;
r)
  command -v Rscript >/dev/null || skip "needs the package r-base-core"
  LD_PRELOAD=$runtime "$build/bin/offblas" run -- Rscript "$examples/regression.R" 50
  expect_device_calls dqrls
  ;;
c)
  cc -std=c99 -Wall -Wextra -Werror "-I$build/include/offblas" "$examples/product.c" -o product \
    "-L$build/lib" -loffblas "-Wl,-rpath,$build/lib" -lm
  LD_PRELOAD=$runtime ./product 200
  expect_device_calls dgemm
  ;;
esac
