#!/usr/bin/env bash
# Configures the project beside an MPI whose compiler wrapper is installed, but not its headers.
# usage: configure.sh BUILD
set -euo pipefail
# shellcheck source=tests/outside/common.sh
source "$(dirname "$0")/common.sh"

mkdir bin
cat >bin/mpicc <<END
#!/bin/sh
case \$1 in
*showme:compile) echo "-I$work/missing/include" ;;
*showme:link) echo "-L$work/missing/lib -lmpi" ;;
*showme:incdirs) echo "$work/missing/include" ;;
*showme:libdirs) echo "$work/missing/lib" ;;
*) exit 1 ;;
esac
END
chmod +x bin/mpicc
printf '#!/bin/sh\n' >bin/mpiexec && chmod +x bin/mpiexec
PATH=$work/bin:$PATH cmake -S "$here/../.." -B tree -G Ninja -DOFFBLAS_TESTS=OFF >log 2>&1 ||
  fail "$(cat log)"
if grep -q mpi_matmul tree/build.ninja; then fail "the MPI program would be built"; fi
