#!/usr/bin/env bash
# Runs unchanged MPI programs on four ranks and two PoCL devices, with the preload exported.
# usage: mpi.sh BUILD openmpi|mpich pblas|lu|hpl|matmul|copies [PRECISIONS [quick]]
set -euo pipefail
# shellcheck source=tests/outside/common.sh
source "$(dirname "$0")/common.sh"
mpi=$2 program=$3 precisions=${4:-s d c z}
testers=$(echo /usr/lib/*/scalapack/"$mpi"-tests)
command -v "mpirun.$mpi" >/dev/null || skip "needs $mpi"
[[ -z $runtime ]] || skip "MPI is not built for sanitizers"

export POCL_DEVICES="pthread pthread" OFFBLAS_DEVICE="portable computing" OFFBLAS_MODE=device
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
export OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_btl=self,vader OPENBLAS_NUM_THREADS=1

launch() {
  LD_PRELOAD=$library "mpirun.$mpi" -n 4 "$@" >log 2>&1 </dev/null || fail "$* ended with $?: $(tail log)"
  if grep offblas: log; then fail "$* met a fault"; fi
}

expect_ranks_on_both_devices() {
  "$build/bin/offblas" report "$OFFBLAS_REPORT" >summary
  local even odd
  even=$(grep -E '^ +rank [02] +[1-9]' summary | sed 's/.*device //' | xargs)
  odd=$(grep -E '^ +rank [13] +[1-9]' summary | sed 's/.*device //' | xargs)
  [[ $even =~ ^([0-9]+)\ ([0-9]+)$ && $odd == "$((BASH_REMATCH[1] + 1)) $((BASH_REMATCH[2] + 1))" ]] ||
    fail "the ranks are not spread: $(cat summary)"
  expect_device_calls "$@"
}

case $program in
pblas)
  [[ -d $testers ]] || skip "needs the package scalapack-mpi-test"
  for p in $precisions; do
    cp "$testers/PBLAS/P${p^^}BLAS3TST.dat" .
    launch "$testers/PBLAS/${p}pb3tst"
    # The summary's columns are the tests run, passed, failed and skipped.
    awk '$1 == "|" { ++rows; bad += $3 == 0 || $3 != $4 } END { exit bad || rows < 8 }' log ||
      fail "${p}pb3tst: $(tail -n 25 log)"
    expect_ranks_on_both_devices "$p"{gemm,trsm}
  done
  ;;
lu)
  [[ -d $testers ]] || skip "needs the package scalapack-mpi-test"
  edit=
  [[ ${5:-} != quick ]] || edit="/number of NRHS/Is/^3/1/; /Number of NBRHS/s/^3/1/
    /number of process grids/s/^4/1/; /values of [PQ]/s/^1/2/"
  sed "$edit" "$testers/LU.dat" >LU.dat
  for p in $precisions; do
    launch "$testers/x${p}lu"
    if ! grep -qE '[1-9][0-9]* tests completed and passed' log || ! grep -qE ' 0 tests completed and failed' log; then
      fail "x${p}lu: $(tail log)"
    fi
    expect_ranks_on_both_devices "$p"{gemm,trsm}
  done
  ;;
hpl)
  example=/usr/share/doc/hpcc/examples/_hpccinf.txt
  [[ -e $example ]] || skip "needs the package hpcc"
  sed 's/^1000 .* Ns/400 Ns/' "$example" >hpccinf.txt
  launch hpcc
  if ! grep -qE '^\|\|Ax-b.* PASSED' hpccoutf.txt || ! grep -qx Success=1 hpccoutf.txt; then
    fail "hpcc: $(grep -E 'FAILED|Success' hpccoutf.txt)"
  fi
  expect_ranks_on_both_devices dgemm dtrsm
  ;;
matmul)
  [[ -x $build/bench/mpi_matmul ]] || skip "needs the package libopenmpi-dev"
  launch "$build/bench/mpi_matmul" 200 2
  expect_ranks_on_both_devices dgemm
  ;;
copies)
  launch "$build/bench/matmul" 200 d 1
  expect_ranks_on_both_devices dgemm
  ;;
*) fail "unknown program: $program" ;;
esac
