#!/usr/bin/env bash
# Runs real work under the preload. Each program checks its own results without a BLAS.
# usage: clients.sh BUILD r|r-stand-in|octave|julia|gsl|lapacke|PYTHON
set -euo pipefail
# shellcheck source=tests/outside/common.sh
source "$(dirname "$0")/common.sh"

case $2 in
r)
  command -v Rscript >/dev/null || skip "needs the package r-base-core"
  command=(Rscript "$here/work.R") routines=(dgemm dsyrk dtrsm zgemm dgemv dgesv dpotrf dpotri dsyevr dgesdd dgeev)
  ;;
r-stand-in)
  command -v Rscript >/dev/null || skip "needs the package r-base-core"
  library=${runtime:+$runtime:}$build/lib/offblas/libblas.so.3
  command=(Rscript "$here/work.R") routines=(dgemm dsyrk dtrsm zgemm)
  ;;
julia)
  [[ -x $build/julia/bin/julia ]] || skip "needs Julia from conda-forge"
  export JULIA_DEPOT_PATH=$work/depot:
  OFFBLAS_MODE=device "$build/bin/offblas" run -- "$build/julia/bin/julia" -O0 "$here/work.jl" 2>summary ||
    fail "$(cat summary)"
  expect_device_calls dgemm dgetrf dgetrs dsyevr dgeqrt dgemqrt dgeqp3 dsytrf dgeevx
  exit
  ;;
octave)
  command -v octave-cli >/dev/null || skip "needs the package octave"
  command=(octave-cli --no-init-file --no-history "$here/work.m") routines=(dgemm sgemm zgemm dsyrk zherk dgecon dgetrf dgetrs dpotrf dgelsd dsyev dsygv dgesvd dgeevx zgeesx)
  ;;
gsl)
  command -v gsl-config >/dev/null || skip "needs the package libgsl-dev"
  cc "$here/work_gsl.c" -o work_gsl -lgsl -lgslcblas -lm
  command=(./work_gsl) routines=(dgemm dsyrk dtrsm dtrsv)
  ;;
lapacke)
  [[ -e /usr/include/lapacke.h ]] || skip "needs the package liblapacke-dev"
  cc "$here/work_lapacke.c" -o work_lapacke -llapacke -lm
  command=(./work_lapacke) routines=(dgesv)
  ;;
*)
  "$2" -c 'import numpy, scipy' 2>/dev/null || skip "needs NumPy and SciPy in $2"
  command=("$2" "$here/work.py") routines=({s,d,c,z}gemm dsyrk dgemv dtrsm zhemm d{gesdd,sytrd,ormtr} z{gesv,geqrf,ungqr,heevd,heevr,hegvd,gelsd} {s,z}{getrf,getrs,getri,potrf,potrs,trtrs})
  ;;
esac

LD_PRELOAD=$library "${command[@]}" || fail "wrong on the host"
grep -q host_calls "$OFFBLAS_REPORT" || fail "no call reached offblas"
LD_PRELOAD=$library OFFBLAS_MODE=device "${command[@]}" || fail "wrong on the device"
expect_device_calls "${routines[@]}"
