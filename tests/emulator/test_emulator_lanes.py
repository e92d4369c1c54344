"""Instructions that move data between lanes or registers."""

import pytest
from emulator_support import run_body

pytestmark = pytest.mark.llvm

OLD = 7


def value(lane):
    return 100 + lane


def check(body, mcpu, lanes, expected, wave64=False):
    assert run_body(body, mcpu, [value(lane) for lane in range(lanes)], wave64) == list(map(expected, range(lanes)))


@pytest.mark.parametrize(
    ("control", "expected"),
    [
        ("quad_perm:[1,0,3,3]", lambda i: value(i & ~3 | [1, 0, 3, 3][i & 3])),
        ("row_shl:3", lambda i: value(i + 3) if i % 16 < 13 else OLD),
        ("row_shr:2 bound_ctrl:1", lambda i: value(i - 2) if i % 16 > 1 else 0),
        ("row_ror:5", lambda i: value(i & ~15 | (i - 5) % 16)),
        ("wave_shr:1", lambda i: value(i - 1) if i else OLD),
        ("wave_rol:1", lambda i: value((i + 1) % 64)),
        ("row_mirror", lambda i: value(i & ~15 | 15 - i % 16)),
        ("row_half_mirror bank_mask:5", lambda i: OLD if i & 4 else value(i & ~7 | 7 - i % 8)),
        ("row_bcast:15 row_mask:0xa", lambda i: value(i // 16 * 16 - 1) if i & 16 else OLD),
        ("row_bcast:31 row_mask:0xc", lambda i: value(31) if i > 31 else OLD),
    ],
)
def test_dpp(control, expected):
    check(f"v_mov_b32 v2, v1; v_mov_b32 v1, {OLD}; s_nop 2; v_mov_b32_dpp v1, v2 {control}", "gfx900", 64, expected)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("v_add_nc_u32_dpp v1, v1, v0 dpp8:[7,6,5,4,3,2,1,0]", lambda i: value(i ^ 7) + i),
        ("v_mov_b32_dpp v1, v1 row_share:3", lambda i: value(i & 16 | 3)),
        ("v_mov_b32_dpp v1, v1 row_xmask:9", lambda i: value(i ^ 9)),
        ("s_mov_b32 s8, 0x76543210; v_permlanex16_b32 v1, v1, s8, s8", lambda i: value(~i & 16 | i & 7)),
        ("s_mov_b32 s8, 0x22222222; v_permlane16_b32 v1, v1, s8, 0", lambda i: value(i & 16 | (0 if i & 8 else 2))),
        ("v_readlane_b32 s8, v1, 37; v_writelane_b32 v1, s8, 2", lambda i: value(5 if i == 2 else i)),
        ("v_mbcnt_lo_u32_b32 v1, 0x55, 1", lambda i: 1 + min(4, (i + 1) // 2)),
        ("v_swap_b32 v1, v0", lambda i: i),
        ("ds_swizzle_b32 v1, v1 offset:swizzle(SWAP,4); WAIT", lambda i: value(i ^ 4)),
        (
            "ds_swizzle_b32 v1, v1 offset:swizzle(QUAD_PERM,2,2,0,1); WAIT",
            lambda i: value(i & ~3 | [2, 2, 0, 1][i & 3]),
        ),
        ("ds_swizzle_b32 v1, v1 offset:0xc020; WAIT", lambda i: value((i + 1) % 32)),
        ("ds_bpermute_b32 v1, v7, v1 offset:12; WAIT", lambda i: value((i + 3) % 32)),
        ("ds_permute_b32 v1, v7, v1 offset:12; WAIT", lambda i: value((i - 3) % 32)),
        ("v_dual_mov_b32 v0, v1 :: v_dual_add_nc_u32 v1, v0, v1", lambda i: i + value(i)),
        ("s_mov_b32 m0, 3; v_movreld_b32 v2, v0; v_mov_b32 v1, v5", lambda i: i),
        ("s_mov_b32 m0, 4; v_movrels_b32 v1, v3", lambda i: 4 * i),
        ("s_mov_b32 m0, 2; s_mov_b32 s10, 9; s_movrels_b32 s9, s8; v_mov_b32 v1, s9", lambda i: 9),
    ],
)
def test_wave32(body, expected):
    check(body, "gfx1100", 32, expected)


def test_inactive_lanes_give_zero_to_a_permute():
    body = "s_mov_b32 exec_lo, 0xffff; ds_bpermute_b32 v1, v7, v1 offset:4; WAIT; s_mov_b32 exec_lo, -1"
    check(body, "gfx1100", 32, lambda i: value(i + 1) if i < 15 else 0 if i == 15 else value(i))


@pytest.mark.parametrize(("mcpu", "reach"), [("gfx900", 64), ("gfx1100", 32), ("gfx1201", 64)])
def test_reach_of_bpermute_in_wave64(mcpu, reach):
    body = "ds_bpermute_b32 v1, v7, v1 offset:4; WAIT"
    check(body, mcpu, 64, lambda i: value(i // reach * reach + (i + 1) % reach), wave64=True)


def test_permlane64_and_readfirstlane():
    check("v_permlane64_b32 v1, v1", "gfx1100", 64, lambda i: value(i ^ 32), wave64=True)
    body = "s_mov_b32 exec_lo, 0; v_readfirstlane_b32 s8, v1; s_mov_b32 exec_lo, -1; v_mov_b32 v1, s8"
    check(body, "gfx900", 64, lambda i: value(32))


def test_swap_of_rows():
    check("v_permlane16_swap_b32 v1, v0", "gfx950", 64, lambda i: i - 16 if i & 16 else value(i))
    check("v_permlane32_swap_b32 v0, v1", "gfx950", 64, lambda i: value(i) if i & 32 else i + 32)


def test_index_mode_with_a_different_index_in_each_wave():
    body = """v_mov_b32 v2, 20; v_mov_b32 v3, 30; v_readfirstlane_b32 s8, v0; s_lshr_b32 s8, s8, 6
        s_set_gpr_idx_on s8, gpr_idx(SRC0); v_mov_b32 v1, v2; s_set_gpr_idx_off; v_add_u32 v1, v1, v2"""
    check(body, "gfx900", 128, lambda i: 40 if i < 64 else 50)


def test_mode_register_switches_denormals():
    body = """v_mul_f32 v2, 1.0, v1; s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 2), 3; s_nop 3
        v_mul_f32 v1, 1.0, v1; s_getreg_b32 s8, hwreg(HW_REG_MODE, 4, 2); v_add3_u32 v1, v1, v2, s8"""
    check(body, "gfx900", 4, lambda i: value(i) + 3)
