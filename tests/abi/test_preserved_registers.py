"""What a call leaves alone: the inactive lanes of every VGPR, the caller's frame, and the AGPRs of the convention."""

import numpy as np
import pytest
from support import by_llc, checked, kernel

import wavec
from wavec.emulator.functions import call

LARGE_FRAME = """
define void @leaf() noinline {
  fence seq_cst
  ret void
}
define i32 @f(i32 %x) {
  %array = alloca [2000 x i32], addrspace(5)
  store volatile i32 %x, ptr addrspace(5) %array
  call void @leaf()
  %y = load volatile i32, ptr addrspace(5) %array
  ret i32 %y
}"""


@pytest.mark.parametrize("mcpu", ["gfx700", "gfx900", "gfx942", "gfx1030", "gfx1201"])
def test_saves_far_up_a_frame_spare_the_inactive_lanes(mcpu):
    program = wavec.compile(LARGE_FRAME, mcpu=mcpu, verify=True)
    after = call(program, "f", [100 + n for n in range(8)], exec_mask=1)
    assert [int(after.vgpr(n)[0, 1]) for n in range(8)] == list(range(100, 108))
    assert after.vgpr(0)[0, 0] == 100


REALIGNED = """
define amdgpu_gfx void @leaf() noinline {
  call void asm sideeffect "s_mov_b32 s34, 0", "~{s34}"()
  ret void
}
define amdgpu_gfx i32 @f(i32 %a) noinline {
  %place = alloca i32, align 256, addrspace(5)
  store volatile i32 %a, ptr addrspace(5) %place
  call amdgpu_gfx void @leaf()
  %b = load volatile i32, ptr addrspace(5) %place
  ret i32 %b
}"""


@pytest.mark.parametrize("mcpu", ["gfx900", "gfx1100"])
def test_a_realigned_frame_survives_a_graphics_callee(mcpu):
    program = wavec.compile(REALIGNED, mcpu=mcpu, verify=True)
    assert call(program, "f", [7], graphics=True, frame=32).vgpr(0)[0, 0] == 7  # it checks the stack pointer


COUNT = 40
HELD = kernel(
    "\n".join(f'%a{n} = call i32 asm sideeffect "v_accvgpr_write_b32 $0, $1", "=a,v"(i32 %x)' for n in range(COUNT))
    + "\ncall void @f()\n%s0 = add i32 0, 0\n"
    + "\n".join(
        f'%v{n} = call i32 asm sideeffect "v_accvgpr_read_b32 $0, $1", "=v,a"(i32 %a{n})\n'
        f"%s{n + 1} = add i32 %s{n}, %v{n}"
        for n in range(COUNT)
    )
    + f"\nstore i32 %s{COUNT}, ptr addrspace(1) %out\nret void"
)
WRITES_AGPRS = (
    "define void @f() {\n"
    + "".join(f'call void asm sideeffect "v_accvgpr_write_b32 a{n}, 0", "~{{a{n}}}"()\n' for n in range(48))
    + "ret void\n}"
)


@pytest.mark.llvm
@pytest.mark.parametrize("mcpu", ["gfx908", "gfx90a"])
def test_agprs_cross_a_call_only_where_llc_preserves_them(mcpu):
    objects = [wavec.compile(HELD + "declare void @f()", mcpu=mcpu, verify=True), by_llc(WRITES_AGPRS, mcpu)]
    outs, ins = np.zeros(64, np.uint32), np.arange(64, dtype=np.uint32)
    wavec.run(objects, "k", (1,), (64,), [outs, ins, np.int32(0)])
    assert outs.tolist() == (COUNT * ins).tolist()


@pytest.mark.parametrize("mcpu", ["gfx700", "gfx900", "gfx1030"])
def test_calls_that_need_no_stack_ask_for_no_scratch(mcpu):
    callee = "define i32 @f(i32 %a) noinline {\n%b = mul i32 %a, %a\nret i32 %b\n}"
    caller = kernel("%r = call i32 @f(i32 %x)\nstore i32 %r, ptr addrspace(1) %out\nret void")
    text = checked(caller + callee, mcpu).assembly()
    assert "private_segment_fixed_size 0" in text
    assert "private_segment_wavefront_offset 1" not in text
