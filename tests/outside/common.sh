# shellcheck shell=bash
# Sourced by the tests that run other people's programs. Their first argument is the build tree.

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
build=$(cd "$1" && pwd)
runtime=${SANITIZER_RUNTIME:-} # Set by scripts/sanitize; it must be loaded first.
library=${runtime:+$runtime:}$build/lib/liboffblas.so
export here library runtime

work=$(mktemp -d)
trap 'stop_workers; rm -rf "$work"' EXIT
cd "$work" || exit
export OFFBLAS_REPORT=$work/report XDG_DATA_HOME=$work XDG_DATA_DIRS=$work/site XDG_CACHE_HOME=$build/tests/cache
unset OFFBLAS_MODE OFFBLAS_HOME OFFBLAS_HOST_BLAS OFFBLAS_LOG

# Those of this test alone, which its folder tells apart.
stop_workers() {
  local process
  for process in $(pgrep -x offblas-worker); do
    if grep -qzxF "XDG_DATA_HOME=$work" "/proc/$process/environ" 2>/dev/null; then kill "$process" || true; fi
  done
}

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

# CTest takes this status for a skipped test. CI sets TEST_EVERYTHING, lest a missing package hide one.
skip() {
  [[ -z ${TEST_EVERYTHING:-} ]] || fail "$*"
  echo "skipped: $*"
  exit 77
}

# Each routine must have run on the device since the last check, and without a fault.
expect_device_calls() {
  local routine
  for routine; do
    grep -q "\"$routine\":{\"device_calls\":[1-9]" "$OFFBLAS_REPORT" ||
      fail "$routine never ran on the device: $(cat "$OFFBLAS_REPORT")"
  done
  [[ ${OFFBLAS_FP64:-} != emulated ]] || grep -q '"emulated_calls":[1-9]' "$OFFBLAS_REPORT" || fail "nothing was emulated"
  if grep -v '"faults":0' "$OFFBLAS_REPORT"; then fail "the device faulted"; fi
  rm "$OFFBLAS_REPORT"
}

# Runs one of LAPACK's testers on the file `in`, into the files `without` and `with`. They exit 0
# whatever happens, and some tests fail on OpenBLAS alone, so the two must give the same verdicts.
expect_same_verdicts() {
  local verdicts='passed|failed|out of|\*\*\*|End of tests|offblas'
  "$1" <in >without 2>&1
  LD_PRELOAD=$library OFFBLAS_MODE=device "$1" <in >with 2>&1 || fail "$1 ended with $?: $(tail with)"
  grep -q 'End of tests' with || fail "$1 did not finish: $(tail with)"
  # The host's geev may give other last digits with vectors than without, which fails test 5 of its
  # testers. The device does not, so it may pass those cases, but may fail no other.
  if grep -q 'W same no matter' without; then
    local failures='test\(|returned INFO|\*\*\*|offblas'
    cases_in() { grep -E "$failures" "$1" | sed -E 's/(IWK|seed)=[0-9, ]*//g' | sort -u; }
    [[ -z $(comm -13 <(cases_in without) <(cases_in with)) ]] || fail "$1: $(grep -E "$failures" with)"
    return
  fi
  diff <(grep -E "$verdicts" without) <(grep -E "$verdicts" with) || fail "$1: $(head -n 150 with)"
}
