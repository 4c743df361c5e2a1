#!/usr/bin/env bash
# Installs offblas, and links programs with it and no other BLAS.
# usage: linking.sh BUILD
set -euo pipefail
# shellcheck source=tests/outside/common.sh
source "$(dirname "$0")/common.sh"
command -v gfortran >/dev/null || skip "needs the package gfortran"

cmake --install "$build" --prefix first >/dev/null
mv first prefix
include=-I$work/prefix/include/offblas
strict=(-Wall -Wextra -Wpedantic -Werror)

for link in "lib -loffblas" "lib/offblas -lcblas" "lib/offblas -lblas"; do
  folder=$work/prefix/${link% *}
  flags=("-L$folder" "${link#* }" "-Wl,-rpath,$folder" -lm)
  cc -std=c99 "${strict[@]}" "$include" "$here/linked.c" -o from_c "${flags[@]}"
  c++ "${strict[@]}" "$include" -x c++ "$here/linked.c" -o from_cxx "${flags[@]}"
  gfortran "$here/linked.f90" -o from_fortran "${flags[@]}"
  for program in from_c from_cxx from_fortran; do
    if ldd "$program" | grep -v "$work" | grep blas; then fail "$program has another BLAS"; fi
    LD_PRELOAD=$runtime "./$program" || fail "$program with $link on the host"
    LD_PRELOAD=$runtime OFFBLAS_MODE=device "./$program" || fail "$program with $link on the device"
    expect_device_calls dgemm dtrsm zdotc
  done
done

names() { nm -D --defined-only -j "$1" | sort; }
reference=$(echo /usr/lib/*/blas/libblas.so.3)
[[ -e $reference ]] || skip "needs the package libblas3"
missing=$(comm -23 <(names "$reference") <(names prefix/lib/offblas/libblas.so.3))
[[ -z $missing ]] || fail "libblas.so.3 lacks $missing"

# The header declares exactly the plain C names that the library exports.
diff <(cc -E "$include" -include cblas.h -x c /dev/null | grep -oE '\bcblas_\w+' | sort) \
  <(names prefix/lib/liboffblas.so | grep '^cblas_' | grep -v 64) || fail "cblas.h is out of step"
