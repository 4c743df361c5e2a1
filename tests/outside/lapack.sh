#!/usr/bin/env bash
# Runs the linear-equation testers of Debian's liblapack-test without offblas and in device mode, and
# expects the same outcome.
# usage: lapack.sh BUILD [PRECISIONS [SIZES [PATHS]]]
# PATHS is a pattern such as 'GE|PO|QR'. LAPACK_TESTERS names their folder, if it is not the package's.
set -euo pipefail
testers=${LAPACK_TESTERS:-$(dirname /usr/lib/*/lapack/xlintstd)}
# shellcheck source=tests/outside/common.sh
source "$(dirname "$0")/common.sh"
precisions=${2:-s d c z} sizes=${3:-} paths=${4:-..}
[[ -x $testers/xlintstd ]] || skip "needs the package liblapack-test"

# The input file with our sizes and paths. The block sizes that it sets mean nothing to the device.
input() {
  local edit=
  [[ -z $sizes ]] || edit="s/.* Number of values of [MN]$/$(wc -w <<<"$sizes")/
    s/.* Values of [MN] (.*/$sizes/; s/.* Number of values of NB$/1/"
  sed "$edit" "$testers/$1test.in" | awk -v wanted="^[SDCZ]($paths)" '!/^[SDCZ][A-Z][A-Z0-9]/ || $0 ~ wanted'
}

for p in $precisions; do
  input "$p" >in
  expect_same_verdicts "$testers/xlintst$p"
  [[ $p == [sd] ]] && kind=or || kind=un
  routines=()
  while read -r path; do
    case $path in
    GE) routines+=(getrf getrs gesv getri gecon) ;;
    PO) routines+=(potrf potrs posv potri pocon) ;;
    TR) routines+=(trtri trtrs trcon) ;;
    QR) routines+=(geqrf "$kind"{gqr,mqr}) ;;
    LQ) routines+=(gelqf "$kind"{glq,mlq}) ;;
    LS) routines+=(gels gelsd gelsy) ;;
    SY) routines+=(sy{trf,trs,sv,con}) ;;
    HE) routines+=(he{trf,trs,sv,con}) ;;
    QP) routines+=(geqp3) ;;
    QT) routines+=(geqrt gemqrt) ;;
    esac
  done < <(grep -oE '^[SDCZ][A-Z][A-Z0-9]' in | cut -c 2-)
  expect_device_calls "${routines[@]/#/$p}"
  echo "$p, sizes ${sizes:-as shipped}: $(grep -c passed with) passed and $(grep -c failed with) failed lines, as without"
done
