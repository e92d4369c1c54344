"""`install` changes tinygrad for good, so each test has a process of its own."""

import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.needs("tinygrad")

PRELUDE = """
import wavec
from tinygrad import Device, Tensor
from wavec.integrations.tinygrad import WavecCompiler, install
install()
assert "libLLVM" not in open("/proc/self/maps").read()
"""


def run(script, **settings):
    without_llvm = {"LLVM_PATH": __file__, "PATH": "", "CACHELEVEL": "0"}  # tinygrad tries this file alone
    environment = os.environ | without_llvm | {"DEV": "NULL:AMDLLVM:gfx1201"} | settings
    done = subprocess.run([sys.executable, "-c", PRELUDE + script], capture_output=True, text=True, env=environment)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_spawned_workers_compile_with_wavec():
    script = """
from tinygrad.engine.realize import compile_linear
WavecCompiler.compile = None  # this process cannot compile, so the workers must
for call in compile_linear(Tensor.empty(8, 64).softmax().schedule_linear()).src:
    source, binary = call.src[0].src[-2:]
    print(binary.arg == wavec.compile(source.arg, "gfx1201", features="+cumode").object())
"""
    assert run(script, PARALLEL="1").split() == ["True"] * 3


def test_an_amd_device_prefers_wavec_unless_told_otherwise():
    script = """
from tinygrad import Context
from tinygrad.device import Compiled
from tinygrad.renderer import Renderer
from tinygrad.renderer.llvmir import AMDLLVMRenderer
class HIPRenderer(Renderer): pass
device = Compiled("AMD", None, [HIPRenderer, AMDLLVMRenderer], None, arch="gfx1100")
print(type(device.compiler).__name__)
with Context(DEV="AMD:HIP"): print(type(device.renderer).__name__)
"""
    assert run(script, DEV="AMD").split() == ["WavecCompiler", "HIPRenderer"]


def test_errors_and_listings_are_as_tinygrad_expects():
    script = """
from tinygrad.device import CompileError
compiler = Device.default.compiler
compiler.disassemble(compiler.compile("define amdgpu_kernel void @k() { ret void }"))
try: compiler.compile("define void @k() { ret i32 %x }")
except CompileError as error: print(error)
"""
    output = run(script)
    assert "s_endpgm" in output
    assert "<tinygrad>:1:" in output
