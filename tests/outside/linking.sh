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
    if readelf -d "$program" | grep openblas || ldd "$program" | grep -v -e "$work" -e openblas | grep blas; then
      fail "$program is linked with another BLAS"
    fi
    LD_PRELOAD=$runtime "./$program" || fail "$program with $link on the host"
    LD_PRELOAD=$runtime OFFBLAS_MODE=device "./$program" || fail "$program with $link on the device"
    expect_device_calls dgemm dtrsm
  done
done

# Other builds find the moved prefix in each of four ways.
mkdir user
cat >user/CMakeLists.txt <<END
cmake_minimum_required(VERSION 3.25)
project(user C)
find_package(offblas 0.1 REQUIRED)
add_executable(by_package "$here/linked.c")
target_link_libraries(by_package offblas::offblas m)
find_package(BLAS REQUIRED)
add_executable(by_blas "$here/linked.c")
target_compile_options(by_blas PRIVATE "$include")
target_link_libraries(by_blas BLAS::BLAS m)
END
for way in "-DBLA_PREFER_PKGCONFIG=ON -DBLA_PKGCONFIG_BLAS=offblas" \
  "-DBLA_VENDOR=Generic -DCMAKE_LIBRARY_PATH=$work/prefix/lib/offblas"; do
  [[ -z $runtime ]] || break
  rm -rf user/build
  # shellcheck disable=SC2086 # A list of words.
  cmake -S user -B user/build -G Ninja "-DCMAKE_PREFIX_PATH=$work/prefix" $way >/dev/null
  cmake --build user/build >/dev/null
  for program in by_package by_blas; do
    OFFBLAS_MODE=device "user/build/$program" || fail "$program with $way"
    expect_device_calls dgemm
  done
done
read -ra flags < <(PKG_CONFIG_PATH=prefix/lib/pkgconfig pkg-config --cflags --libs offblas)
cc "$here/linked.c" -o by_pkg_config "${flags[@]}" -lm
readelf -d by_pkg_config | grep -F '[liboffblas.so.0]' >/dev/null || fail "the soname has no version"

names() { nm -D --defined-only -j "$1" | sort; }
reference=$(echo /usr/lib/*/blas/libblas.so.3)
[[ -e $reference ]] || skip "needs the package libblas3"
missing=$(comm -23 <(names "$reference") <(names prefix/lib/offblas/libblas.so.3))
[[ -z $missing ]] || fail "libblas.so.3 lacks $missing"

# The header declares exactly the plain C names that the library exports.
diff <(cc -E "$include" -include cblas.h -x c /dev/null | grep -oE '\bcblas_\w+' | sort) \
  <(names prefix/lib/liboffblas.so | grep '^cblas_' | grep -v 64) || fail "cblas.h is out of step"
