"""Errata that the compiler avoids by its choice of instructions, constants and registers."""

import re

import numpy as np
import pytest
from support import checked, instructions, kernel

import wavec


def test_gfx942_widens_byte_0_of_an_fp8_word_through_sdwa():
    source = kernel(
        "%r = call float @llvm.amdgcn.cvt.f32.fp8(i32 %x, i32 0)\nstore float %r, ptr addrspace(1) %out\nret void"
    )
    for mcpu, through_sdwa in (("gfx942", True), ("gfx950", False)):
        (line,) = [line for line in instructions(checked(source, mcpu)) if "fp8" in line]
        assert ("src0_sel:BYTE_0" in line) == through_sdwa


def test_a_wave64_compare_does_not_write_over_its_scalar_source():
    lines = [f"%s{n} = mul i32 %n, {n + 77}\n%c{n} = icmp ult i32 %x, %s{n}" for n in range(6)]
    lines += [f"%m{n} = call i64 @llvm.amdgcn.ballot.i64(i1 %c{n})" for n in range(6)]
    lines += [f"store volatile i64 %m{n}, ptr addrspace(1) %outs" for n in range(6)]
    program = checked(kernel("\n".join([*lines, "ret void"])), "gfx1030", features="+wavefrontsize64")
    compares = re.findall(r"v_cmp\w+ s\[(\d+):(\d+)\],.* s(\d+)", program.assembly())
    assert compares
    assert not [compare for compare in compares if compare[2] in compare[:2]]


def dot_kernel(call):
    return kernel(
        f"%a = bitcast i32 %x to <2 x half>\n%r = call half {call}\nstore half %r, ptr addrspace(1) %out\nret void"
    )


def test_a_dot_product_takes_no_inline_factor():
    source = dot_kernel("@llvm.amdgcn.fdot2.f16.f16(<2 x half> %a, <2 x half> <half 1.0, half 0.0>, half 0.0)")
    (line,) = [line for line in instructions(checked(source, "gfx1201")) if "v_dot2" in line]
    assert "1.0" not in line


def run_on_two_and_three(assembly):
    source = dot_kernel(f'asm "{assembly}", "=v,v"(<2 x half> %a)')
    outs, ins = np.zeros(128, np.float16), np.tile(np.float16([2, 3]), 64)
    wavec.run(wavec.compile(source, mcpu="gfx1201"), "k", grid=(1,), block=(64,), args=[outs, ins, np.int32(0)])
    return outs[0]


def test_the_emulator_reads_inline_factors_as_the_manuals_say():
    assert run_on_two_and_three("v_dot2_f16_f16 $0, $1, 1.0, 0") == 5
    with pytest.raises(wavec.Error, match="manuals disagree"):
        run_on_two_and_three("v_dot2_f32_f16 $0, $1, 1.0, 0")


@pytest.mark.parametrize("op_sel_hi", ["[1,0,0]", "[1,1,0]"])
def test_an_inline_constant_of_a_mix_instruction_has_the_width_of_its_source(op_sel_hi):
    assert run_on_two_and_three(f"v_fma_mixlo_f16 $0, $1, 4.0, 0 op_sel_hi:{op_sel_hi}") == 8
