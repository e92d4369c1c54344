"""The check's model of addresses and of the stack."""

import pytest
from support import by_llc, checked

import wavec

NARROW_POINTER = """
define i64 @f(ptr addrspace(6) inreg %p) "amdgpu-32bit-address-high-bits"="{high}" {{
  %x = load i64, ptr addrspace(6) %p
  %wide = addrspacecast ptr addrspace(6) %p to ptr addrspace(4)
  %address = ptrtoint ptr addrspace(4) %wide to i64
  %r = add i64 %x, %address
  ret i64 %r
}}
"""

LARGE_FRAME = """
define i32 @f(i32 %x) {
  %cells = alloca [6000 x i32], addrspace(5)
  %last = getelementptr i32, ptr addrspace(5) %cells, i32 5999
  store volatile i32 %x, ptr addrspace(5) %last
  %r = load volatile i32, ptr addrspace(5) %last
  ret i32 %r
}
"""


def test_a_32_bit_pointer_takes_its_high_bits_from_the_function():
    program = checked(NARROW_POINTER.format(high="0x12"), "gfx900")
    assert wavec.check(NARROW_POINTER.format(high="0x13"), "gfx900", against=program).exit_status == 3


@pytest.mark.parametrize("mcpu", ["gfx900", "gfx1100"])
def test_the_stack_grows_with_the_allocas(mcpu):
    checked(LARGE_FRAME, mcpu, trials=1)


FAT_POINTERS = """
define ptr addrspace(7) @f(ptr addrspace(7) %p, i32 %x) noinline {
  %q = getelementptr i32, ptr addrspace(7) %p, i32 -3
  %old = atomicrmw add ptr addrspace(7) %q, i32 %x monotonic
  ret ptr addrspace(7) %q
}
define amdgpu_kernel void @k(ptr addrspace(7) %p, ptr addrspace(8) %resource, i32 %x) {
  %q = call ptr addrspace(7) @f(ptr addrspace(7) %p, i32 %x)
  %start = addrspacecast ptr addrspace(8) %resource to ptr addrspace(7)
  %y = load i32, ptr addrspace(7) %start
  %next = getelementptr i32, ptr addrspace(7) %q, i32 1
  store i32 %y, ptr addrspace(7) %next
  ret void
}
"""


@pytest.mark.parametrize("mcpu", ["gfx900", "gfx1201"])
def test_fat_pointers_are_followed_and_passed(mcpu):
    checked(FAT_POINTERS, mcpu, trials=1)


@pytest.mark.llvm
def test_llc_passes_fat_pointers_in_the_same_way():
    report = wavec.check(FAT_POINTERS, "gfx942", against=by_llc(FAT_POINTERS, "gfx942"), trials=1)
    assert report and len(report.verdicts) == 2, str(report)


def test_a_function_whose_lanes_all_race_is_called_in_one_lane():
    text = "define void @f(ptr addrspace(1) inreg %p, i32 %x) {\nstore i32 %x, ptr addrspace(1) %p\nret void\n}"
    program = checked(text, "gfx1100")
    assert wavec.check(text.replace("store i32 %x", "store i32 7"), "gfx1100", against=program).exit_status == 3
