#!/usr/bin/env bash
# Checks the links between the manual's pages: see links.py.
# usage: links.sh BUILD
set -euo pipefail
# shellcheck source=tests/outside/common.sh
source "$(dirname "$0")/common.sh"
command -v python3 >/dev/null || skip "needs the package python3"
python3 "$here/links.py" || fail "the manual has broken links"
