"""Each example compares its own results with numpy, and fails if they differ."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def example(tmp_path):
    def run(name, *arguments):
        environment = os.environ | {"TRITON_HOME": str(tmp_path), "CACHELEVEL": "0", "PARALLEL": "0"}
        command = [sys.executable, EXAMPLES / name, *arguments]
        done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, env=environment)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("axpy.py", "y = [1. 3. 5. 7.]"),
        ("many.py", "%unknown: <input>:6:28: error: unknown value"),
        ("check.py", "the code gives"),
        pytest.param("with_llvmlite.py", "with 0 bytes of scratch", marks=pytest.mark.needs("llvmlite")),
        pytest.param("with_tinygrad.py", "agrees with numpy", marks=pytest.mark.needs("tinygrad")),
    ],
)
def test_example(example, name, expected):
    assert expected in example(name)


@pytest.mark.llvm
@pytest.mark.parametrize(("mcpu", "level"), [("gfx942", "-O2"), ("gfx1100", "-O0")])
def test_opencl_and_hip(example, mcpu, level):
    lines = example("with_clang.py", mcpu, level).splitlines()
    assert [line.partition(":")[0] for line in lines] == [f"block_sums.cl on {mcpu}", f"block_sums.hip on {mcpu}"]


@pytest.mark.needs("triton")
@pytest.mark.parametrize("mcpu", ["gfx942", "gfx1100"])
def test_triton(example, mcpu):
    lines = example("with_triton.py", mcpu).splitlines()
    assert [line.split()[:3] for line in lines] == [[name, "on", mcpu] for name in ("softmax", "matmul", "attention")]
