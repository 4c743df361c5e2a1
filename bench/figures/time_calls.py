"""Times calls from calls.py in this process, and prints a line of JSON for each."""

import argparse
import json
import time
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from .calls import CALLS, Work, random
from .own_report import total_so_far
from .results import Json

MAX_CALLS = 12
# OpenBLAS's idle threads have stopped spinning after this long.
PAUSE_SECONDS = 0.2
# The relative error allowed in a check: far above the rounding errors of double precision, and far
# below those of single precision.
TOLERANCE = 1e-9


def as_tuple(result: Any) -> tuple[Any, ...]:
    return tuple(result) if isinstance(result, tuple) else (result,)


def ported(work: Work, quick: bool) -> Callable[..., Any]:
    """The call's PyTorch port as a function of NumPy arrays, so that its time includes the copies."""
    torch = import_module("torch")
    device = "cuda" if torch.cuda.is_available() else "cpu"
    if device == "cpu" and not quick:
        raise ModuleNotFoundError("no CUDA in PyTorch")

    def run(*inputs: Any) -> Any:
        tensors = (torch.from_numpy(array).to(device) for array in inputs)
        results = as_tuple(work.port(torch, *tensors))
        return tuple(each.cpu().numpy() for each in results)

    return run


def interlude(kind: str | None) -> Callable[[], object]:
    """What the program does before each timed call: nothing, a pause, or a call on the host."""
    if kind == "pause":
        return partial(time.sleep, PAUSE_SECONDS)
    if kind == "host":
        # This matrix-vector product stays on the host, and is large enough to wake its threads.
        return partial(np.matmul, random(1500, 1500), random(1500))
    return lambda: None


def time_work(work: Work, run: Callable[..., Any], options: argparse.Namespace) -> Json:
    """Repeats `run` as the options say, and checks the results of its first and last calls."""
    before_each = interlude(options.after)
    times: list[float] = []
    used_device: list[bool] = []
    first_and_last: list[Any] = []
    while len(times) < options.min_calls or (
        sum(times) < options.seconds and len(times) < MAX_CALLS
    ):
        del first_and_last[1:]  # Frees the previous result outside the timed span.
        device_calls = total_so_far("device_calls")
        before_each()
        start = time.perf_counter()
        first_and_last.append(run(*work.inputs))
        times.append(time.perf_counter() - start)
        used_device.append(total_so_far("device_calls") > device_calls)
    for result in first_and_last:
        for actual, expected in work.check(*as_tuple(result)):
            error = np.linalg.norm(actual - expected) / np.linalg.norm(expected)
            if not error < TOLERANCE:
                raise ArithmeticError(f"WRONG RESULT: off by {error:.1e}")
    return {
        "first": times[0],
        "best": min(times),
        "times": times,
        "used_device": used_device,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="CALL", help="by default, all")
    parser.add_argument("--list", action="store_true", help="only name the calls")
    parser.add_argument("--port", action="store_true", help="time the PyTorch ports")
    parser.add_argument("--quick", action="store_true", help="use tiny sizes")
    parser.add_argument("--seconds", type=float, default=3, help="repeat for this long")
    parser.add_argument("--min-calls", type=int, default=2)
    parser.add_argument("--order", type=int, help="in place of each call's first size")
    parser.add_argument("--after", choices=["pause", "host"], help="before each call")
    parser.add_argument("--import-offblas", action="store_true")
    options = parser.parse_args()
    if options.import_offblas:
        import_module("offblas")
    for name in options.names or CALLS:
        call = CALLS[name]
        sizes = [size // 100 if options.quick else size for size in call.sizes]
        sizes[0] = options.order or sizes[0]
        label = f"{call.label} {' × '.join(map(str, sizes))}"
        line: Json = {"name": name, "label": label}
        try:
            if not options.list:
                if options.port:
                    # Find out that PyTorch is absent before making large inputs.
                    import_module("torch")
                work = call.prepare(*sizes)
                run = ported(work, options.quick) if options.port else work.run
                line |= time_work(work, run, options)
        except ModuleNotFoundError as error:
            line["absent"] = str(error)
        except Exception as error:  # noqa: BLE001 - the other calls must go on
            line["error"] = repr(error)
        print(json.dumps(line), flush=True)


if __name__ == "__main__":
    main()
