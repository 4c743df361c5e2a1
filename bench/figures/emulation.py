"""The tables of double precision on the int8 units."""

import json
from pathlib import Path

from .markdown import table
from .results import Result, Rows
from .runner import Runner
from .whole_calls import by_case, label, tflops, times

CONSUMER_PROFILE = Path(__file__).parents[2] / "tuning_db/profiles/nvidia-sm89.json"


def measure(runner: Runner) -> Rows:
    variables = {"OFFBLAS_FP64": "emulated"}
    cases = runner.choose("dgemm:8192x8192x1024,dgemm:8192,dgemm:16384", "dgemm:64")
    rows = by_case(
        runner.bench(f"--peers cublas --on-device {cases}", variables)["on_device"]
    )
    # On Hopper, also the form that the other NVIDIA GPUs have.
    if any("wgmma" in row["offblas"].get("kernel", "") for row in rows.values()):
        site = runner.scratch / "consumer/offblas"
        site.mkdir(parents=True)
        profile = json.loads(CONSUMER_PROFILE.read_text()) | {"match": {}}
        (site / "consumer.json").write_text(json.dumps(profile))
        variables["XDG_DATA_DIRS"] = str(site.parent)
        found = runner.bench(f"--peers none --on-device {cases}", variables)
        for case, row in by_case(found["on_device"]).items():
            rows[case]["mma.sync"] = row["offblas"]
    yield from rows.items()


def emulation_table(result: Result) -> str:
    head = ["On the device, TFLOP/s", "Emulated", "By `mma.sync` alone", "cuBLAS"]
    rows = (
        [label(case), *tflops(row, ["offblas", "mma.sync", "cuBLAS"], "seconds")]
        for case, row in result.rows.items()
    )
    return table(result, head, rows)


def measure_long_call(runner: Runner) -> Rows:
    """Long enough to be emulated by default, even on a device with fast fp64."""
    case = runner.choose("dgemm:32768", "dgemm:64")
    found = runner.bench(f"--peers cublas --on-device {case} {case}")
    row = by_case(found["whole_calls"])[case]
    resident = by_case(found["on_device"])[case]["cuBLAS"]
    if "seconds" in resident:
        resident = {"warm_seconds": resident["seconds"]}
    yield case, row | {"cuBLAS": resident}


def long_call_table(result: Result) -> str:
    head = ["TFLOP/s", "offblas, whole call", "cuBLAS, on the device", "Times cuBLAS"]
    rows = (
        [label(case), *tflops(row, ["offblas", "cuBLAS"]), times(row, "cuBLAS")]
        for case, row in result.rows.items()
    )
    return table(result, head, rows)
