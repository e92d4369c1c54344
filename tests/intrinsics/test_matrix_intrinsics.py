"""Matrix products and small floats, run against the IR's meaning."""

import pytest
from support import checked, instructions

FP8_FACTORS = "<2 x i32> %a, <2 x i32> %b"
HALVES = "<16 x half> splat (half 1.0), <16 x half> splat (half 3.0)"
ONES = "<4 x float> splat (float 1.0), i32 0, i32 0, i32 0"
CALLS = [
    ("gfx942", "i64", "<4 x float>", f"mfma.f32.16x16x32.fp8.bf8(i64 %a, i64 %b, {ONES})"),
    ("gfx950", "i64", "<4 x float>", f"mfma.f32.16x16x32.fp8.fp8(i64 %a, i64 1, {ONES})"),
    ("gfx908", "float", "<4 x float>", f"mfma.f32.4x4x1f32(float %a, float %b, {ONES})"),
    ("gfx1201", "<2 x i32>", "<8 x float>", f"wmma.f32.16x16x16.bf8.fp8({FP8_FACTORS}, <8 x float> splat (float 2.0))"),
    ("gfx1100", "<16 x half>", "<16 x half>", f"wmma.f16.16x16x16.f16.tied({HALVES}, <16 x half> %a, i1 true)"),
    ("gfx1100", "float", "float", "cubesc(float %a, float %b, float 1.0)"),
    ("gfx1100", "float", "float", "cubeid(float %a, float 1.0, float %b)"),
    ("gfx1100", "float", "float", "cubetc(float 1.0, float %a, float %b)"),
    *[
        (mcpu, *rest)
        for mcpu in ("gfx942", "gfx1201")
        for rest in [
            ("i32", "float", "cvt.f32.fp8(i32 %a, i32 1)"),
            ("i32", "<2 x float>", "cvt.pk.f32.bf8(i32 %a, i1 true)"),
            ("float", "i32", "cvt.pk.fp8.f32(float %a, float %b, i32 4660, i1 true)"),
        ]
    ],
]


def kernel_calling(type, result, call):
    return f"""
define amdgpu_kernel void @k(ptr addrspace(1) noalias %outs, ptr addrspace(1) noalias %ins) {{
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %pa = getelementptr [2 x {type}], ptr addrspace(1) %ins, i32 %lane, i32 0
  %pb = getelementptr [2 x {type}], ptr addrspace(1) %ins, i32 %lane, i32 1
  %a = load {type}, ptr addrspace(1) %pa
  %b = load {type}, ptr addrspace(1) %pb
  %r = call {result} @llvm.amdgcn.{call}
  %out = getelementptr {result}, ptr addrspace(1) %outs, i32 %lane
  store {result} %r, ptr addrspace(1) %out
  ret void
}}"""


@pytest.mark.parametrize(("mcpu", "type", "result", "call"), CALLS)
def test_meaning(mcpu, type, result, call):
    checked(kernel_calling(type, result, call), mcpu, block=64, grid=1, trials=3)


def test_a_constant_accumulator_takes_no_registers():
    program = checked(kernel_calling(*CALLS[2][1:]), "gfx942", block=64, grid=1, trials=1)
    assert [line.endswith(", 1.0") for line in instructions(program) if line.startswith("v_mfma")] == [True]
