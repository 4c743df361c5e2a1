#!/usr/bin/env bash
# Runs the eigenvalue and SVD testers of Debian's liblapack-test without offblas and in device mode,
# and expects the same outcome.
# usage: lapack_eigen.sh BUILD [PRECISIONS [SIZES [INPUTS]]]
# INPUTS are any of sep, se2, sg, svd, nep, ed and ec. LAPACK_TESTERS names their folder, if it is not the package's.
set -euo pipefail
testers=${LAPACK_TESTERS:-$(dirname /usr/lib/*/lapack/xeigtstd)}
# shellcheck source=tests/outside/common.sh
source "$(dirname "$0")/common.sh"
precisions=${2:-s d c z} sizes=${3:-} inputs=${4:-sep svd}
[[ -x $testers/xeigtstd ]] || skip "needs the package liblapack-test"
ulimit -s "$(ulimit -H -s)" # The complex testers keep their matrices on the stack.

# The block sizes that an input file sets mean nothing to the device.
edit=
[[ -z $sizes ]] || edit="s/.* Number of values of [MN]$/$(wc -w <<<"$sizes")/
  s/.* Number of matrix dimensions$/$(wc -w <<<"$sizes")/; s/.*  Matrix dimensions$/$sizes/
  s/.* Values of [MN]\( (.*\)\?$/$sizes/; s/.* Number of \(values of NB.*\|parameter values\)/1/"

for p in $precisions; do
  for input in $inputs; do
    [[ $input =~ ^(sg|ed|ec)$ ]] && file=$p$input.in || file=$input.in
    sed "$edit" "$testers/$file" >in
    expect_same_verdicts "$testers/xeigtst$p"
    [[ $p == [sd] ]] && kind=sy || kind=he
    case $input in
    svd) expect_device_calls "$p"{gebrd,gesdd,gesvd} ;;
    nep | ec) expect_device_calls "$p"{gehrd,hseqr} ;;
    ed) expect_device_calls "$p"{geev,geevx,gees,geesx} ;;
    sg) expect_device_calls "$p$kind"{gv,gvd,gvx} ;;
    *) expect_device_calls "$p$kind"{trd,ev,evd,evx} ;;
    esac
    echo "$p, $input, sizes ${sizes:-as shipped}: $(grep -c passed with) passed lines, as without"
  done
done
