"""What a wave can ask about itself, and the handles that a kernel can be given."""

import numpy as np
import pytest
from emulator_support import run_body

import wavec


def by_wave(call, mcpu, waves, type="i32"):
    source = f"""
define amdgpu_kernel void @k(ptr addrspace(1) %out) {{
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %place = getelementptr {type}, ptr addrspace(1) %out, i32 %item
  %value = call {type} @llvm.amdgcn.{call}
  store {type} %value, ptr addrspace(1) %place
  ret void
}}"""
    out = np.ones((waves, 64 if len(mcpu) == 6 else 32), f"u{int(type[1:]) // 8}")
    wavec.run(wavec.compile(source, mcpu=mcpu, verify=True), "k", 2, out.size, [out])
    return out[:, 0].tolist()


def field(register, position=0, width=32):
    return f"s.getreg(i32 {register | position << 6 | width - 1 << 11})"


@pytest.mark.parametrize(("mcpu", "register", "simd"), [("gfx600", 4, 4), ("gfx942", 4, 4), ("gfx1201", 23, 8)])
def test_each_wave_of_a_workgroup_has_a_place_of_its_own(mcpu, register, simd):
    assert by_wave(field(register, simd, 2), mcpu, 6) == [0, 1, 2, 3, 0, 1]
    assert by_wave(field(register, 0, 4), mcpu, 6) == [0, 0, 0, 0, 1, 1]


def test_a_number_means_what_it_does_on_the_chip():
    assert by_wave(field(20), "gfx942", 2) == [0, 0]  # the chiplet
    assert all(by_wave(field(21), "gfx1201", 2))  # the high word of the scratch base
    with pytest.raises(wavec.LaunchError, match="hardware register 20 is not"):
        by_wave(field(20), "gfx900", 1)


def test_messages_and_the_number_of_a_wave():
    assert by_wave("s.get.waveid.in.workgroup()", "gfx1010", 3) == [0, 1, 2]
    assert by_wave("s.sendmsg.rtn.i64(i32 133)", "gfx1100", 1, "i64") == [0]
    with pytest.raises(wavec.LaunchError, match="MSG_RTN_SAVE_WAVE"):
        by_wave("s.sendmsg.rtn.i32(i32 132)", "gfx1100", 1)


@pytest.mark.llvm
def test_each_wave_keeps_its_own_exception_flags():
    body = """v_readfirstlane_b32 s8, v1; s_setreg_b32 hwreg(18, 2, 3), s8; s_setreg_imm32_b32 hwreg(18, 0, 1), 1
        s_getreg_b32 s9, hwreg(18); v_mov_b32 v1, s9"""
    assert run_body(body, "gfx1201", [2] * 32 + [15] * 32)[::32] == [0b01001, 0b11101]


def test_samplers_and_queues_are_pointers_or_numbers():
    source = """
define amdgpu_kernel void @k(i32 %sampler, ptr addrspace(1) %queue) !kernel_arg_base_type !0 {
  store i32 %sampler, ptr addrspace(1) %queue
  ret void
}
!0 = !{!"sampler_t", !"queue_t"}"""
    program, queue = wavec.compile(source, mcpu="gfx900"), np.zeros(1, np.int32)
    assert "sampler" in program.assembly()
    wavec.run(program, "k", 1, 1, [np.int32(21), queue])
    assert queue[0] == 21
    with pytest.raises(wavec.LaunchError, match=r"\(sampler\).*must be a numpy integer of 4 bytes, not an array"):
        wavec.run(program, "k", 1, 1, [queue, queue])
