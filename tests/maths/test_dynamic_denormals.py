"""A function whose denormal mode is `dynamic` runs in its caller's mode, and leaves that mode as it was."""

import numpy as np
import pytest

import wavec

CHIPS = ["gfx803", "gfx942", "gfx1030", "gfx1201"]
TINY = np.float32(2.0**-140)


def call(mcpu, body, callee, caller, x, y):
    """The callee's result, and whether the kernel keeps denormal floats and doubles after the call."""
    source = f"""
define float @f(float %x, float %y) noinline {callee} {{
  {body}
  ret float %r
}}
define amdgpu_kernel void @k(ptr addrspace(1) %xs, ptr addrspace(1) %ys, ptr addrspace(1) %mode) {caller} {{
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %px = getelementptr float, ptr addrspace(1) %xs, i32 %lane
  %py = getelementptr float, ptr addrspace(1) %ys, i32 %lane
  %x = load float, ptr addrspace(1) %px
  %y = load float, ptr addrspace(1) %py
  %r = call float @f(float %x, float %y)
  store float %r, ptr addrspace(1) %px
  %m = call i32 @llvm.amdgcn.s.getreg(i32 6401)
  store i32 %m, ptr addrspace(1) %mode
  ret void
}}"""
    x, y, mode = np.array(x, np.float32), np.array(y, np.float32), np.zeros(1, np.uint32)
    wavec.run(wavec.compile(source, mcpu, verify=True), "k", 1, len(x), [x, y, mode])
    return x, int(mode[0])


def modes(general, single=""):
    return f'"denormal-fp-math"="{general}" "denormal-fp-math-f32"="{single or general}"'


@pytest.mark.parametrize("mcpu", CHIPS)
@pytest.mark.parametrize(("caller", "bits"), [("ieee", 15), ("preserve-sign", 0)])
def test_division_rounds_correctly_and_restores_the_mode(mcpu, caller, bits):
    random = np.random.default_rng(1)
    x = np.ldexp(random.uniform(1, 2, 256), random.integers(-124, -95, 256)).astype(np.float32)
    y = random.uniform(1, 2, 256).astype(np.float32)
    for body, expected in (("%r = fdiv float %x, %y", x / y), ("%r = fdiv float %x, 3.0", x / np.float32(3))):
        result, mode = call(mcpu, body, modes("dynamic"), modes(caller), x, y)
        assert (result == expected).all()
        assert mode == bits


@pytest.mark.parametrize("mcpu", CHIPS)
def test_division_of_floats_leaves_the_mode_of_doubles(mcpu):
    callee = modes("dynamic", "preserve-sign")
    assert call(mcpu, "%r = fdiv float %x, %y", callee, modes("preserve-sign"), [1], [3])[1] == 0


@pytest.mark.parametrize("mcpu", CHIPS)
@pytest.mark.parametrize(("caller", "expected"), [("ieee", TINY), ("preserve-sign", 0)])
def test_canonicalize_follows_the_caller(mcpu, caller, expected):
    body = "%r = call nnan float @llvm.canonicalize.f32(float %x)"
    assert call(mcpu, body, modes("dynamic"), modes(caller), [TINY], [0])[0][0] == expected
