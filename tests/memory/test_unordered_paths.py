"""Accesses that reach memory by another path than the vector cache: scalar loads, loads into LDS, flat ones to LDS."""

import re

import pytest
from support import checked, kernel

import wavec

CHIPS = ["gfx700", "gfx900", "gfx942", "gfx1100", "gfx1201"]
BARRIER = 'fence syncscope("{}") release\ncall void @llvm.amdgcn.s.barrier()'


def after_scalar_load(middle, mcpu, qualifier=""):
    """The code from a scalar load to the first store or barrier. Nothing needs the load's result until later."""
    source = f"""
define amdgpu_kernel void @k(ptr addrspace(1) {qualifier} %p, ptr addrspace(1) {qualifier} %q, i64 %n) {{
  %x = load i32, ptr addrspace(1) %p
  %same = getelementptr i32, ptr addrspace(1) %p, i64 %n
  %other = getelementptr i32, ptr addrspace(1) %q, i64 %n
  {middle}
  store i32 %x, ptr addrspace(1) %q
  ret void
}}"""
    text = wavec.compile(source, mcpu=mcpu, verify=True).assembly()
    return re.search(r"s_load_(?:dword|b32) s\d+,(.*?)(_store_|_atomic_|s_barrier)", text, re.S)[1]


def waits_for_scalar_loads(code):
    return "lgkmcnt(0)" in code or "s_wait_kmcnt 0x0" in code


@pytest.mark.parametrize("mcpu", CHIPS)
@pytest.mark.parametrize(
    ("middle", "qualifier"),
    [
        ("store i32 7, ptr addrspace(1) %p", ""),
        ("store i32 7, ptr addrspace(1) %other", ""),
        ("store i32 7, ptr addrspace(1) %same", "noalias"),
        ("atomicrmw xchg ptr addrspace(1) %same, i32 7 monotonic", "noalias"),
        (BARRIER.format("workgroup"), ""),
        (BARRIER.format("workgroup-one-as"), ""),
    ],
)
def test_a_scalar_load_is_complete_before_its_memory_may_be_written(middle, qualifier, mcpu):
    assert waits_for_scalar_loads(after_scalar_load(middle, mcpu, qualifier))


@pytest.mark.parametrize("mcpu", ["gfx942", "gfx1201"])
def test_a_store_to_other_memory_does_not_wait_for_it(mcpu):
    assert not waits_for_scalar_loads(after_scalar_load("store i32 7, ptr addrspace(1) %other", mcpu, "noalias"))


@pytest.mark.parametrize("scope", ["workgroup", "workgroup-one-as"])
def test_a_release_waits_for_loads_into_lds(scope):
    source = f"""
define amdgpu_kernel void @k(ptr addrspace(1) %p, ptr addrspace(3) %place) {{
  call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %p, ptr addrspace(3) %place, i32 4, i32 0, i32 0)
  {BARRIER.format(scope)}
  ret void
}}"""
    assert re.search(r"load_lds.*vmcnt\(0\).*s_barrier", wavec.compile(source, mcpu="gfx942").assembly(), re.S)


EITHER_SPACE = "@shared = addrspace(3) global [64 x i32] poison\n" + kernel("""
  %slot = getelementptr i32, ptr addrspace(3) @shared, i32 %lane
  %near = addrspacecast ptr addrspace(3) %slot to ptr
  %far = addrspacecast ptr addrspace(1) %in to ptr
  %odd = trunc i32 %x to i1
  %p = select i1 %odd, ptr %near, ptr %far
  store volatile i32 %lane, ptr %p
  %old = atomicrmw add ptr %p, i32 %n monotonic
  %new = load volatile i32, ptr %p
  %r = mul i32 %old, %new
  store i32 %r, ptr addrspace(1) %out
  ret void""")


@pytest.mark.parametrize(("mcpu", "needed"), [("gfx700", True), ("gfx803", True), ("gfx900", False)])
def test_m0_has_the_limit_of_lds_before_a_flat_access(mcpu, needed):
    before = checked(EITHER_SPACE, mcpu).assembly().partition("flat_store")[0]
    assert ("s_mov_b32 m0, -1" in before) == needed
