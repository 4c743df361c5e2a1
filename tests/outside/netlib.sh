#!/usr/bin/env bash
# Runs the netlib testers of Debian's libblas-test: levels 1 to 3, Fortran and CBLAS, error exits too.
# usage: netlib.sh BUILD preloaded|replacing|device [PRECISIONS [SIZES]]
# NETLIB_TESTERS names their folder, if it is not the package's.
set -euo pipefail
testers=${NETLIB_TESTERS:-$(dirname /usr/lib/*/blas/xblat3d)}
# shellcheck source=tests/outside/common.sh
source "$(dirname "$0")/common.sh"
way=$2 precisions=${3:-s d c z} sizes=${4:-}
[[ -x $testers/xblat3d ]] || skip "needs the package libblas-test"

rest=${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
case $way in
preloaded) setup=("LD_LIBRARY_PATH=$testers$rest" "LD_PRELOAD=$library") ;;
device) setup=("LD_LIBRARY_PATH=$testers$rest" "LD_PRELOAD=$library" OFFBLAS_MODE=device) ;;
replacing) setup=("LD_LIBRARY_PATH=$build/lib/offblas$rest" "LD_PRELOAD=$runtime") ;;
*) fail "unknown way: $way" ;;
esac

# The input file, with our sizes in place of its own.
input() {
  local edit=
  [[ -z $sizes ]] || edit="s/.* NUMBER OF VALUES OF N$/$(wc -w <<<"$sizes")/; s/.* VALUES OF N$/$sizes/"
  sed "$edit" "$testers/$1"
}

passed=0
run() {
  local tester=$1 routines=$2
  rm -f ./*.out
  env "${setup[@]}" "$testers/$tester" >log 2>&1 || fail "$tester ended with $?: $(tail log)"
  cat ./*.out >>log 2>/dev/null || true
  # They exit 0 whatever happens.
  if grep -E -m 20 -A 3 'FAIL|FATAL|SUSPECT|ABANDON|\*\*\*\*\*|offblas' log; then fail "$tester"; fi
  grep -qE 'END OF TESTS|-- PASS --' log || fail "$tester did not finish: $(tail log)"
  passed=$((passed + $(grep -c PASS log)))
  [[ -s $OFFBLAS_REPORT ]] || fail "$tester did not call offblas"
  # shellcheck disable=SC2086 # A list of words.
  if [[ $way == device && -n $routines ]]; then expect_device_calls $routines; else rm "$OFFBLAS_REPORT"; fi
}

for p in $precisions; do
  level3=("$p"{gemm,symm,syrk,syr2k,trmm,trsm})
  level2=("$p"{gemv,trmv,trsv})
  if [[ $p == [sd] ]]; then
    level2+=("$p"{ger,symv,syr,syr2})
  else
    level3+=("$p"{hemm,herk,her2k})
    level2+=("$p"{geru,gerc,hemv,her,her2})
  fi
  run "xblat1$p" "" </dev/null
  run "x${p}cblat1" "" </dev/null
  run "xblat2$p" "${level2[*]}" < <(input "${p}blat2.in")
  run "x${p}cblat2" "${level2[*]}" < <(input "${p}in2")
  run "xblat3$p" "${level3[*]}" < <(input "${p}blat3.in")
  run "x${p}cblat3" "${level3[*]}" < <(input "${p}in3")
done
echo "$way, $precisions, sizes ${sizes:-as shipped}: $passed PASS lines"
