"""A move is dropped only while its source and its result are untouched."""

import pytest
from support import checked, kernel, opcodes

from wavec.backend.tidying.known_constants import drop_known_constants
from wavec.backend.tidying.merge_moves import reuse_scalars
from wavec.isa.chips import find_chip
from wavec.mir.parser import parse_machine_function


@pytest.mark.parametrize(
    ("between", "left"),
    [("v0 = v_mov_b32 s4", 3), ("s3 = s_add_u32 s0, 1", 4), ("s5 = s_mov_b32 0", 4), ("s6 = s_mov_b32 0", 3)],
)
def test_repeated_move(between, left):
    move = "s[4:5] = s_mov_b64 s[2:3]"
    [block] = parse_machine_function(f"chip gfx700\n{move}\n{between}\n{move}\ns_endpgm\n").blocks
    reuse_scalars(block, find_chip("gfx700"))
    assert len(block.instructions) == left


@pytest.mark.parametrize("mcpu", ["gfx942", "gfx1100"])
def test_a_buffer_resource_is_put_together_once(mcpu):
    make = "call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1"
    store = "call void @llvm.amdgcn.raw.ptr.buffer.store.i32"
    body = "%at = shl i32 %lane, 8\n"
    for name in ("ins", "outs"):
        body += f"%r{name} = {make}(ptr addrspace(1) %{name}, i16 0, i64 2147483646, i32 822243328)\n"
    for offset in range(0, 64, 4):
        resource = "%routs" if offset else "%rins"
        body += f"{store}(i32 %n, ptr addrspace(8) {resource}, i32 %at, i32 {offset}, i32 0)\n"
    counts = opcodes(checked(kernel(body + "ret void"), mcpu))
    assert counts["s_mov_b32"] + counts["s_mov_b64"] <= 8


@pytest.mark.parametrize(
    ("between", "left"),
    [
        ("v2 = v_add_f32 v1, v1", 3),
        ("v1 = v_add_f32 v0, v0", 4),
        ("v1 = v_mov_b32 6", 4),
        ("v[0:1] = v_lshlrev_b64 1, v[2:3]", 4),
        ("exec = s_mov_b64 -1", 4),
    ],
)
def test_repeated_vector_constant(between, left):
    move = "v1 = v_mov_b32 5"
    function = parse_machine_function(f"chip gfx900\n{move}\n{between}\n{move}\ns_endpgm\n")
    drop_known_constants(function.blocks[0], None, {})
    assert len(function.blocks[0].instructions) == left


@pytest.mark.parametrize("mcpu", ["gfx900", "gfx1100"])
def test_accumulators_are_cleared_once_for_a_loop_that_may_be_skipped(mcpu):
    type = "<32 x i32>"
    body = f"""  %trips = and i32 %n, 3
      %at = getelementptr {type}, ptr addrspace(1) %outs, i32 %lane
      %skip = icmp eq i32 %trips, 0
      br i1 %skip, label %done, label %loop
    loop:
      %i = phi i32 [0, %entry], [%next, %loop]
      %sum = phi {type} [zeroinitializer, %entry], [%more, %loop]
      %v = load volatile {type}, ptr addrspace(1) %at
      %more = add {type} %sum, %v
      %next = add i32 %i, 1
      %again = icmp ult i32 %next, %trips
      br i1 %again, label %loop, label %done
    done:
      %r = phi {type} [zeroinitializer, %entry], [%more, %loop]
      store {type} %r, ptr addrspace(1) %at
      ret void"""
    assert opcodes(checked(kernel(body), mcpu, trials=4))["v_mov_b32"] < 40
