"""A compilation frees what it makes without help from the garbage collector."""

import gc
import runpy
import subprocess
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


DEEP_FREES = """
from wavec.isa.operands import immediate

for depth in range(200):
    nest = immediate(100_000 + depth)
    for _ in range(depth):
        nest = [nest]
"""


def test_objects_freed_deep_in_a_nest_leave_the_heap_whole():
    # Python puts off such frees by writing to the collector's header, so every compiled class needs one.
    result = subprocess.run([sys.executable, "-X", "dev", "-c", DEEP_FREES], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
