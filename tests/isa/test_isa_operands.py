"""Which operands are legal before allocation, and which encoding physical ones get."""

import pytest
from isa_samples import machine_code

from wavec.isa.chips import find_chip
from wavec.isa.constants import is_inline
from wavec.isa.instruction import Instruction
from wavec.isa.legality import operands_are_legal
from wavec.isa.operands import FIRST_VGPR, M0, SGPR, VCC, VGPR, Operand, group, immediate, physical
from wavec.isa.printer import format_instruction

V, W = Operand(VGPR, 1, 0), Operand(VGPR, 1, 1)
S, T = Operand(SGPR, 1, 2), Operand(SGPR, 1, 3)
PAIR, MASK, PINNED_MASK = group([V, W]), group([S, T]), group([S, T], VCC)
BIG, OTHER = immediate(1000), immediate(2000)


def vgpr(number):
    return physical(FIRST_VGPR + number)


@pytest.mark.parametrize(
    ("name", "defs", "srcs", "on_gfx9", "on_gfx10"),
    [
        ("v_add_f32", [V], [S, S], True, True),
        ("v_add_f32", [V], [S, T], False, True),
        ("v_add_f32", [V], [V, BIG], True, True),
        ("v_add_f32", [V], [S, BIG], False, True),
        ("v_add_f32", [S], [V, V], False, False),
        ("v_lshlrev_b32", [V], [V, BIG], False, True),
        ("v_fma_f32", [V], [BIG, BIG, V], False, True),
        ("v_fma_f32", [V], [BIG, OTHER, V], False, False),
        ("v_fma_f32", [V], [S, T, BIG], False, False),
        ("v_fma_f64", [PAIR], [MASK, group([S, T]), PAIR], True, True),
        ("v_add_f64", [PAIR], [immediate(0x4009_0000_0000_0001, 2), PAIR], False, False),
        ("v_add_f64", [PAIR], [immediate(0x4009_0000_0000_0000, 2), PAIR], False, True),
        ("v_lshlrev_b64", [PAIR], [S, MASK], False, False),
        ("v_cmp_lt_u32", [MASK], [BIG, V], False, True),
        ("v_cmp_lt_u32", [PINNED_MASK], [V, BIG], True, True),
        ("v_cndmask_b32", [V], [S, V, MASK], False, True),
        ("v_div_fmas_f32", [V], [S, T, V], False, False),
        ("v_madak_f32", [V], [V, S, BIG], False, False),
        ("v_writelane_b32", [V], [S, physical(M0), V], True, True),
        ("s_add_u32", [S], [BIG, BIG], True, True),
        ("s_add_u32", [S], [BIG, OTHER], False, False),
        ("s_add_u32", [S], [V, T], False, False),
        ("s_and_b64", [MASK], [MASK, immediate(0x8000_0000, 2)], False, False),
    ],
)
def test_legality_of_virtual_operands(name, defs, srcs, on_gfx9, on_gfx10):
    chips = find_chip("gfx900"), find_chip("gfx1010", "+wavefrontsize64")
    found = [operands_are_legal(Instruction(chip.opcode(name), defs, srcs), chip) for chip in chips]
    assert found == [on_gfx9, on_gfx10]


@pytest.mark.parametrize(
    ("mcpu", "name", "value", "expected"),
    [
        ("gfx700", "v_add_f32", 0x3E22F983, False),
        ("gfx803", "v_add_f32", 0x3E22F983, True),
        ("gfx900", "v_add_f16", 0x3C00, True),
        ("gfx900", "v_add_nc_u16", 0x3C00, False),
        ("gfx900", "v_add_nc_u16", 0xFFF0, True),
        ("gfx900", "v_pk_add_f16", 0x3C003C00, False),
        ("gfx900", "s_mov_b64", 0xFFFFFFFF, False),
        ("gfx900", "s_mov_b64", 0x4010 << 48, True),
    ],
)
def test_inline_constants(mcpu, name, value, expected):
    chip = find_chip(mcpu)
    assert is_inline(value, chip.opcode(name).srcs[0], chip) == expected


@pytest.mark.parametrize(
    ("mcpu", "name", "defs", "srcs", "text", "size"),
    [
        ("gfx900", "v_sub_nc_u32", [vgpr(0)], [vgpr(1), physical(2)], "v_subrev_u32_e32 v0, s2, v1", 4),
        ("gfx900", "v_lshlrev_b32", [vgpr(0)], [vgpr(1), physical(2)], "v_lshlrev_b32_e64 v0, v1, s2", 8),
        ("gfx700", "v_lshlrev_b32", [vgpr(0)], [vgpr(1), physical(2)], "v_lshl_b32_e32 v0, s2, v1", 4),
        ("gfx1100", "v_cmp_lt_f32", [physical(VCC)], [vgpr(1), BIG], "v_cmp_gt_f32_e32 vcc_lo, 0x3e8, v1", 8),
        ("gfx1100", "v_cmp_lt_f32", [physical(4)], [vgpr(1), vgpr(2)], "v_cmp_lt_f32_e64 s4, v1, v2", 8),
        ("gfx1100", "v_add_f16", [vgpr(127)], [vgpr(1), vgpr(2)], "v_add_f16_e32 v127, v1, v2", 4),
        ("gfx1100", "v_add_f16", [vgpr(128)], [vgpr(1), vgpr(2)], "v_add_f16_e64 v128, v1, v2", 8),
        ("gfx1201", "v_mov_b32_tied", [vgpr(0)], [vgpr(1), vgpr(0)], "v_mov_b32_e32 v0, v1", 4),
    ],
)
def test_the_shortest_encoding_is_chosen(mcpu, name, defs, srcs, text, size):
    chip = find_chip(mcpu)
    instruction = Instruction(chip.opcode(name), defs, srcs)
    assert (format_instruction(instruction, chip), len(machine_code(instruction, chip))) == (text, size)
