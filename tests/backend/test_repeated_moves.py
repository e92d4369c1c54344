"""A scalar move is dropped only while its source and its result are untouched."""

import pytest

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
