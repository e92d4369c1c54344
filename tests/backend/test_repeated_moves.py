"""A scalar move is dropped only while its source and its result are untouched."""

import pytest
from support import checked, kernel, opcodes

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
