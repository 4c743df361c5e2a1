"""Runs cells in a real Jupyter kernel, whose Python has offblas installed."""

from jupyter_client.manager import start_new_kernel

manager, client = start_new_kernel()


def run(cell):
    shown = []
    reply = client.execute_interactive(cell, output_hook=shown.append, timeout=300)
    assert reply["content"]["status"] == "ok", reply["content"]
    return [
        each["content"]["data"]
        for each in shown
        if each["msg_type"] == "execute_result"
    ]


try:
    run(
        "import numpy as np; a = np.random.default_rng(1).random((200, 200)); a = a + a.T"
    )
    run("%load_ext offblas")
    run(
        "values, vectors = np.linalg.eigh(a); assert np.allclose(a @ vectors, vectors * values)"
    )
    (summary,) = run("import offblas; offblas.summary()")
    assert "<table>" in summary["text/html"] and "dsyevd" in summary["text/plain"]
    run(
        "assert all(offblas.summary().routines[name]['device_calls'] for name in ('dgemm', 'dsyevd'))"
    )
finally:
    client.stop_channels()
    manager.shutdown_kernel()
