#!/usr/bin/env bash
# Runs R's own examples for its linear models, and further fits, without offblas and with it. The results
# must be the same: once on the device, and once by the blocked forms on a host without a device.
# usage: statistics.sh BUILD
set -euo pipefail
# shellcheck source=tests/outside/common.sh
source "$(dirname "$0")/common.sh"
Rscript -e 'library(nlme); library(mgcv)' >/dev/null 2>&1 || skip "needs the packages r-cran-nlme and r-cran-mgcv"

Rscript "$here/statistics.R" save
LD_PRELOAD=$library OFFBLAS_MODE=device Rscript "$here/statistics.R" compare || fail "wrong on the device"
expect_device_calls dqrls dqrdc2 dqrcf dqrqty dqrqy dpofa dtrsl dgeqp3

OCL_ICD_VENDORS=/nonexistent/none.icd OCL_ICD_FILENAMES='' XDG_CACHE_HOME=$work/cache LD_PRELOAD=$library \
  Rscript "$here/statistics.R" compare || fail "wrong without a device"
[[ $(grep -o '"blocked_calls":[1-9]' "$OFFBLAS_REPORT" | wc -l) -ge 3 ]] ||
  fail "the blocked forms did not run: $(cat "$OFFBLAS_REPORT")"
