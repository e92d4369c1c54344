from pathlib import Path

from distributed import Client, LocalCluster

import wavec

AXPY = (Path(__file__).parents[2] / "examples/axpy.ll").read_text()
LOOPBACK = "127.0.0.1"


def test_a_dask_cluster_needs_no_code_of_ours(tmp_path):
    addresses = {"host": LOOPBACK, "dashboard_address": f"{LOOPBACK}:0", "worker_dashboard_address": f"{LOOPBACK}:0"}
    with LocalCluster(n_workers=1, local_directory=tmp_path, **addresses) as cluster, Client(cluster) as client:
        program, error = wavec.compile_many([AXPY, AXPY[:200]], mcpu="gfx942", executor=client.get_executor())
    assert program.code_object() == wavec.compile(AXPY, "gfx942").code_object()
    assert isinstance(error, wavec.CompileError) and error.line > 1
