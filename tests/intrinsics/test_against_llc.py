"""Intrinsics that are one instruction give the same bits as llc's code for them, which tests operands and modifiers."""

import random
import re

import numpy as np
import pytest
from support import by_llc

import wavec

SCALARS = {"f16": "half", "bf16": "bfloat", "f32": "float", "f64": "double"}
LANES, STRIDE = 64, 128  # bytes for each lane and value

# Name, result and parameters. `i32:4` is a constant below 4.
ARITHMETIC = """
lerp i32 i32 i32 i32; sad.u16 i32 i32 i32=305419896 i32; msad.u8 i32 i32 i32 i32; alignbyte i32 i32 i32 i32
perm i32 i32 i32 i32; mqsad.u32.u8 v4i32 i64 i32 v4i32; qsad.pk.u16.u8 i64 i64 i32 i64; cubeid f32 f32 f32 f32
cubesc f32 f32 f32 f32; cvt.pknorm.i16 v2i16 f32 f32; cvt.pk.u8.f32 i32 f32 i32 i32; cvt.pk.u16 v2i16 i32 i32
frexp.exp i16 f16; frexp.exp i32 f64; frexp.mant f32 f32; fract f16 f16; rcp f64 f64; rsq.clamp f32 f32; sin f32 f32
trig.preop f64 f64 i32; div.fixup f32 f32 f32 f32; div.fmas f64 f64 f64 f64 i1; fmul.legacy f32 f32 f32
class i1 f32 i32; class i1 f64 i32:1024; ubfe i32 i32 i32 i32; sbfe i32 i32 i32:32 i32:32; ubfe i32 i32 i32:32 i32:32
mul.i24 i64 i32 i32; mulhi.u24 i32 i32 i32; sffbh i32 i32; fdiv.fast f32 f32 f32
"""
DOTS = "udot4 i32 i32 i32 i32 i1:2; sdot4 i32 i32 i32 i32 i1:2; sdot8 i32 i32 i32=-2 i32 i1:2\n"
DOTS += "fdot2 f32 v2f16 v2f16 f32 i1:2\n"
FP8 = """
cvt.f32.fp8 f32 i32 i32:4; cvt.pk.f32.bf8 v2f32 i32 i1:2; cvt.pk.fp8.f32 i32 f32 f32 i32 i1:2
cvt.sr.bf8.f32 i32 f32 i32 i32 i32:4
"""
MFMA = """
mfma.f32.16x16x1f32 v16f32 f32 f32 v16f32 i32:3 i32:1 i32:8
mfma.f32.4x4x4f16 v4f32 v4f16 v4f16 v4f32 i32:3 i32:1 i32:8
mfma.i32.32x32x4i8 v32i32 i32 i32 v32i32 i32:2 i32:1 i32:8
"""
CASES = {
    "gfx803": ARITHMETIC + "fmad.ftz f32 f32 f32 f32",
    "gfx908": MFMA + DOTS + "mfma.f32.32x32x4bf16 v16f32 v2i16 v2i16 v16f32 i32:1 i32:1 i32:8",
    "gfx942": MFMA + FP8 + DOTS + """
mfma.f32.32x32x4bf16.1k v32f32 v4i16 v4i16 v32f32 i32:2 i32:1 i32:8
mfma.f64.4x4x4f64 f64 f64 f64 f64 i32:1 i32:1 i32:8
mfma.f32.16x16x32.bf8.fp8 v4f32 i64 i64 v4f32 i32:1 i32:1 i32:1; udot2 i32 v2i16 v2i16 i32 i1:2
smfmac.i32.16x16x64.i8 v4i32 v2i32 v4i32 v4i32 i32 i32:2 i32:2
""",
    "gfx950": """
mfma.scale.f32.16x16x128.f8f6f4 v4f32 v8i32 v8i32 v4f32 i32:5 i32:5 i32=0 i32=0 i32=0 i32=0
cvt.scalef32.f32.fp8 f32 i32 f32 i32:4; cvt.scalef32.f16.bf8 v2f16 v2f16 i32 f32 i32:4 i1:2
cvt.scalef32.pk.f32.fp4 v2f32 i32 f32 i32:4; cvt.scalef32.pk.f16.fp8 v2f16 i32 f32 i1:2
cvt.scalef32.pk.fp8.f32 v2i16 v2i16 f32 f32 f32 i1:2; cvt.scalef32.pk.fp4.f16 i32 i32 v2f16 f32 i32:4
cvt.scalef32.sr.bf8.f32 i32 i32 f32 i32 f32 i32:4; cvt.scalef32.pk32.f16.fp6 v32f16 v6i32 f32
cvt.scalef32.2xpk16.fp6.f32 v6i32 v16f32 v16f32 f32; cvt.sr.f16.f32 v2f16 v2f16 f32 i32 i1:2
bitop3 i32 i32 i32 i32 i32:256; prng.b32 i32 i32
permlane16.swap {i32,i32} i32 i32 i1:1 i1:1; permlane32.swap {i32,i32} i32 i32 i1:1 i1:1
""",
    "gfx1100": ARITHMETIC + DOTS + """
sudot4 i32 i1:2 i32 i1:2 i32 i32 i1:2; fdot2.f16.f16 f16 v2f16 v2f16 f16; fma.legacy f32 f32 f32 f32
wmma.f16.16x16x16.f16.tied v16f16 v16f16 v16f16 v16f16 i1:2
wmma.i32.16x16x16.iu4 v8i32 i1:2 v2i32 i1:2 v2i32 v8i32 i1:2
""",
    "gfx1201": FP8 + """
wmma.i32.16x16x16.iu8 v8i32 i1:2 v2i32 i1:2 v2i32 v8i32 i1:2; wmma.f32.16x16x16.fp8.bf8 v8f32 v2i32 v2i32 v8f32
swmmac.i32.16x16x32.iu8 v8i32 i1:2 v2i32 i1:2 v4i32 v8i32 i16 i1:2
swmmac.f32.16x16x32.f16 v8f32 v8f16 v16f16 v8f32 i16
dot4.f32.fp8.bf8 f32 i32 i32 f32; permlane16.var i32 i32 i32 i32 i1:2 i1:2
""",
}  # fmt: skip


def spelt(short):
    count, scalar = re.fullmatch(r"(?:v(\d+))?(.+)", short).groups()
    scalar = SCALARS.get(scalar, scalar)
    return f"<{count} x {scalar}>" if count else scalar


def kernel_for(name, case, generator):
    intrinsic, result, *params = case.split()
    lines, args = [], []
    for index, param in enumerate(params):
        short, kind, number = re.fullmatch(r"(\w+)([:=]?)(.*)", param).groups()
        type = spelt(short)
        if not kind:
            lines.append(f"%p{index} = getelementptr i8, ptr addrspace(1) %in, i32 {index * LANES * STRIDE}")
            lines.append(f"%a{index} = load {'i8' if type == 'i1' else type}, ptr addrspace(1) %p{index}")
            lines.append(f"%c{index} = trunc i8 %a{index} to i1" * (type == "i1"))
        value = generator.randrange(int(number)) if kind == ":" else number or f"%{'ac'[type == 'i1']}{index}"
        args.append(f"{type} {value}")
    return f"""
define amdgpu_kernel void @{name}(ptr addrspace(1) %outs, ptr addrspace(1) %ins) {{
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %in = getelementptr [{STRIDE} x i8], ptr addrspace(1) %ins, i32 %lane
  %out = getelementptr [{STRIDE} x i8], ptr addrspace(1) %outs, i32 %lane
  {chr(10).join(lines)}
  %r = call {spelt(result)} @llvm.amdgcn.{intrinsic}({", ".join(args)})
  store {spelt(result)} %r, ptr addrspace(1) %out
  ret void
}}"""


def output_of(code, name, inputs, strict):
    output = np.zeros(LANES * STRIDE, np.uint8)
    wavec.run(code, name, 1, LANES, [output, inputs], strict=strict)
    return output


@pytest.mark.llvm
@pytest.mark.parametrize("mcpu", CASES)
def test_results_are_those_of_llc(mcpu):
    generator = random.Random(1)
    cases = [case for case in re.split("[;\n]", CASES[mcpu]) if case.strip() for _ in range(3 if ":" in case else 1)]
    source = "".join(kernel_for(f"k{index}", case, generator) for index, case in enumerate(cases))
    theirs = by_llc(source, mcpu)
    ours = wavec.compile(source, mcpu=mcpu, verify=True)
    # Bytes that make moderate numbers in every float format.
    inputs = np.random.default_rng(1).integers(0x38, 0x48, 9 * LANES * STRIDE, np.uint8)
    inputs[::3] |= 0x80
    inputs[::4] = np.random.default_rng(2).integers(0, 256, len(inputs) // 4, np.uint8)
    differing = [
        case
        for index, case in enumerate(cases)
        if (output_of(ours, f"k{index}", inputs, True) != output_of(theirs, f"k{index}", inputs, False)).any()
    ]
    assert not differing
