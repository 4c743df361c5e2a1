#!/usr/bin/env bash
# Follows docs/dask.md, with a scheduler and two Dask workers on the loopback interface.
# usage: dask.sh BUILD
set -euo pipefail
# shellcheck source=tests/outside/common.sh
source "$(dirname "$0")/common.sh"
python=$build/venv/bin/python
"$python" -c 'import importlib.util as u; assert u.find_spec("distributed")' 2>/dev/null ||
  skip "needs Dask's package distributed in $build/venv"
[[ -z $runtime ]] || skip "a sanitizer's runtime cannot be loaded late"
export PYTHONPATH=$build/lib/python3/dist-packages PYTHONDONTWRITEBYTECODE=1 DASK_TEMPORARY_DIRECTORY=$work

stop_cluster() {
  local process
  for process in "${cluster[@]}"; do
    kill "$process" 2>/dev/null || true
    wait "$process" || true
  done
}
cluster=()
trap 'stop_cluster; stop_workers; rm -rf "$work"' EXIT

# The scheduler takes any free port, and writes its address to the file, for which the others wait.
on_loopback=(--host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0 --scheduler-file scheduler.json)
"$python" -m dask scheduler --port 0 "${on_loopback[@]}" 2>>log &
scheduler=$!
OFFBLAS_MODE=device OFFBLAS_THREADS=2 \
  "$python" -m dask worker "${on_loopback[@]}" --nworkers 2 --nthreads 1 --preload offblas 2>>log &
cluster=($! "$scheduler")
until address=$(grep -so 'tcp://127.0.0.1:[0-9]*"' scheduler.json); do
  kill -0 "${cluster[@]}" || fail "the cluster did not start: $(cat log)"
  sleep 0.1
done
address=${address%\"}

"$python" "$here/../../examples/dask_product.py" "$address" 100 >out || fail "$(cat out log)"
grep -q dgemm out || fail "the example shows no summary: $(cat out)"

"$python" - "$address" "$build/bin/offblas" <<'END' || fail "$(cat out log)"
import json
import os
import subprocess
import sys

from distributed import Client


def device_calls(further_products):
    assert "offblas" in sys.modules, "the Dask worker has not imported offblas"
    import numpy as np
    import offblas

    for _ in range(further_products):
        assert (np.ones((50, 60)) @ np.ones((60, 70)) == 60).all()
    return offblas.summary().routines.get("dgemm", {}).get("device_calls", 0)


with Client(sys.argv[1]) as client:
    # The example's 3 x 3 chunks make 27 products, which Dask may divide in any way.
    before = client.run(device_calls, 0)
    assert len(before) == 2 and sum(before.values()) >= 27, before
    after = client.run(device_calls, 1)
    assert after == {worker: calls + 1 for worker, calls in before.items()}, after
    processes = set(client.run(os.getpid).values())
    devices = json.loads(subprocess.check_output([sys.argv[2], "devices", "--json"]))

# Both Dask workers must be clients of one offblas worker. Those of other tests may be listed too,
# and offblas-warm-up is a further client for as long as it has kernels to build.
workers = [worker for device in devices for worker in device["workers"]]
assert any(processes <= {each["pid"] for each in worker["clients"] or []} for worker in workers), workers
END
