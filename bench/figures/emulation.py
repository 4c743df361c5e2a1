"""The tables of double precision on the int8 units."""

import json
from pathlib import Path

from .markdown import table
from .results import Result, Rows
from .runner import Runner
from .whole_calls import by_case, label, speedup_over, tflops

CONSUMER_PROFILE = Path(__file__).parents[2] / "tuning_db/profiles/nvidia-sm89.json"


def measure(runner: Runner) -> Rows:
    variables = {"OFFBLAS_FP64": "emulated"}
    cases = runner.choose("dgemm:8192x8192x1024,dgemm:8192,dgemm:16384", "dgemm:64")
    rows = by_case(
        runner.bench(f"--peers cublas --on-device {cases}", variables)["on_device"]
    )
    # Only Hopper has wgmma. There, also time the mma.sync kernel that other NVIDIA GPUs use, by
    # installing a consumer card's profile as a site profile that matches every device.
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
    columns = {
        "Emulated": tflops("offblas", "seconds"),
        "By `mma.sync` alone": tflops("mma.sync", "seconds"),
        "cuBLAS": tflops("cuBLAS", "seconds"),
    }
    return table(result, "On the device, TFLOP/s", columns, label)


def measure_long_call(runner: Runner) -> Rows:
    """Times a dgemm so long that offblas emulates it by default, even on a GPU with fast fp64."""
    case = runner.choose("dgemm:32768", "dgemm:64")
    found = runner.bench(f"--peers cublas --on-device {case} {case}")
    row = by_case(found["whole_calls"])[case]
    # The table sets our whole call against cuBLAS's kernel alone, so both need the same key.
    resident = by_case(found["on_device"])[case]["cuBLAS"]
    if "seconds" in resident:
        resident = {"warm_seconds": resident["seconds"]}
    yield case, row | {"cuBLAS": resident}


def long_call_table(result: Result) -> str:
    columns = {
        "offblas, whole call": tflops("offblas"),
        "cuBLAS, on the device": tflops("cuBLAS"),
        "Times cuBLAS": speedup_over("cuBLAS"),
    }
    return table(result, "TFLOP/s", columns, label)
