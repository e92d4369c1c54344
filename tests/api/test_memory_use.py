"""A compilation frees what it makes without help from the garbage collector, which cannot see some of it."""

import gc
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

import wavec

KERNELS = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "kernels.py"))
SOURCES = {
    "one_block": KERNELS["one_block"](200),
    "divergent_branches": KERNELS["divergent_branches"](20),
    "live_values": KERNELS["live_values"](300, 270),
    "nested_loops": KERNELS["nested_loops"](6),
    "many_functions": KERNELS["many_functions"](1),
}


@pytest.mark.parametrize("name", SOURCES)
def test_benchmark_kernel_is_compiled_rightly(name):
    arguments = [np.arange(64, dtype=np.uint32) * 77777, np.int32(2)]
    report = wavec.check(SOURCES[name], "gfx1100", grid=(1,), block=(64,), args=arguments)
    assert "agrees" in str(report)


def blocks_in_use_after_compiling(source, times):
    for _ in range(times):
        wavec.compile(source, "gfx942").object()
    return sys.getallocatedblocks()


@pytest.mark.parametrize("name", SOURCES)
def test_nothing_is_left_for_the_collector(name):
    gc.disable()
    try:
        before = blocks_in_use_after_compiling(SOURCES[name], 2)
        after = blocks_in_use_after_compiling(SOURCES[name], 2)
    finally:
        gc.enable()
    assert after - before < 300  # Python's own free lists may grow a little
