#!/usr/bin/env bash
# Runs the symmetric eigenvalue testers of Debian's liblapack-test without offblas and in device mode,
# and expects the same outcome.
# usage: lapack_eigen.sh BUILD [PRECISIONS [SIZES [INPUTS]]]
# INPUTS are any of sep, se2 and sg. LAPACK_TESTERS names their folder, if it is not the package's.
set -euo pipefail
testers=${LAPACK_TESTERS:-$(dirname /usr/lib/*/lapack/xeigtstd)}
# shellcheck source=tests/outside/common.sh
source "$(dirname "$0")/common.sh"
precisions=${2:-s d c z} sizes=${3:-} inputs=${4:-sep}
[[ -x $testers/xeigtstd ]] || skip "needs the package liblapack-test"
ulimit -s "$(ulimit -H -s)" # The complex testers keep their matrices on the stack.

# They exit 0 whatever happens.
verdicts() { grep -E 'passed|failed|out of|\*\*\*|End of tests|offblas' "$1"; }

# The block sizes that an input file sets mean nothing to the device.
edit=
[[ -z $sizes ]] || edit="s/.* Number of values of N$/$(wc -w <<<"$sizes")/
  s/.* Values of N (.*/$sizes/; s/.* Number of values of NB.*/1/"

for p in $precisions; do
  for input in $inputs; do
    [[ $input == sg ]] && file=${p}sg.in || file=$input.in
    sed "$edit" "$testers/$file" >in
    "$testers/xeigtst$p" <in >without 2>&1
    LD_PRELOAD=$library OFFBLAS_MODE=device "$testers/xeigtst$p" <in >with 2>&1 ||
      fail "xeigtst$p ended with $?: $(tail with)"
    grep -q 'End of tests' with || fail "xeigtst$p did not finish: $(tail with)"
    diff <(verdicts without) <(verdicts with) || fail "xeigtst$p, $input: $(head -n 150 with)"
    [[ $p == [sd] ]] && kind=sy || kind=he
    expect_device_calls "$p$kind"{ev,evd,evx}
    echo "$p, $input, sizes ${sizes:-as shipped}: $(grep -c passed with) passed lines, as without"
  done
done
