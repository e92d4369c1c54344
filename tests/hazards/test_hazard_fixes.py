import pytest
from code_under_test import added_by, instructions, parsed

from wavec.backend.finish.hazards import fix_hazards
from wavec.backend.finish.waits import insert_waits
from wavec.isa.operands import VCCZ, physical
from wavec.verify.static import check_function

READ_LANE = "s0 = v_readfirstlane_b32 v0"
STORE = "global_store_b32 v0, s[0:1], v1"
FILL = "s9 = s_mov_b32 0"
VALU = "v9 = v_mov_b32 0"
MFMA = "a[0:15] = v_mfma_f32_32x32x8_f16 v[0:1], v[2:3], a[0:15]"
WMMA = "v[0:7] = v_wmma_f32_16x16x16_f16 v[8:15], v[16:23], v[0:7]"
RCP, USE = "v0 = v_rcp_f32 v1", "v2 = v_not_b32 v0"
COMPARE, SELECT = "vcc = v_cmp_eq_u32 v0, v1", "v2 = v_cndmask_b32 v0, v1, vcc"
PERMUTE = "v_cmpx_eq_u32 v0, v1|v2 = v_permlane16_b32 v3, 0, 0, v2"
WAVE64 = "+wavefrontsize64"

NEEDED = [
    ("gfx900", f"{READ_LANE}|{STORE}", "s_nop 4"),
    ("gfx900", f"{READ_LANE}|{FILL}|{FILL}|{STORE}", "s_nop 2"),
    ("gfx900", f"{READ_LANE}|s_cbranch_scc1 bb2|bb1:|s_nop 7|bb2:|{STORE}", "s_nop 3"),
    ("gfx900", f"s_nop 0|bb1:|{STORE}|{READ_LANE}|s_cbranch_scc1 bb1|bb2:", "s_nop 3"),
    ("gfx600", f"{READ_LANE}|s4 = s_load_b32 s[0:1], off", "s_nop 3"),
    ("gfx803", f"{COMPARE}|v2 = v_div_fmas_f32 v0, v1, v2", "s_nop 3"),
    ("gfx803", f"{VALU}|v1 = v_mov_b32 v9 .dpp_ctrl=0x111", "s_nop 1"),
    ("gfx900", "global_store_b128 v[4:5], off, v[0:3]|v3 = v_mov_b32 0", "s_nop 0"),
    ("gfx900", "v0 = global_load_b32 v[2:3], off|v2 = global_load_b32 v[4:5], off", "s_nop 0"),
    ("gfx900", "s_setreg_b32 3, s2|s_rfe_b64 s[0:1]|bb1:", "s_nop 0"),
    ("gfx1010", "global_store_b32 v0, s[30:31], v1|s[30:31] = s_swappc_b64 s[4:5]", "s_waitcnt_depctr 0xffe3"),
    ("gfx908", f"{MFMA}|v4 = v_accvgpr_read_b32 a3", "s_nop 15|s_nop 1"),
    ("gfx90a", f"{MFMA}|v4 = v_accvgpr_read_b32 a3", "s_nop 15|s_nop 2"),
    ("gfx942", f"{MFMA}|v4 = v_accvgpr_read_b32 a3", "s_nop 10"),
    ("gfx950", f"{MFMA}|v4 = v_accvgpr_read_b32 a3", "s_nop 11"),
    ("gfx942", f"{COMPARE}|{SELECT}", "s_nop 1"),
    ("gfx942", f"{RCP}|{USE}", "s_nop 0"),
    ("gfx1010", f"{STORE}|s0 = s_mov_b32 0", "s_waitcnt_depctr 0xffe3"),
    ("gfx1010", f"s4 = s_load_b32 s[0:1], off|{READ_LANE}", "s_mov_b32 null, 0"),
    ("gfx1010", "s0 = s_mov_b32 exec_lo|v_cmpx_eq_u32 v0, v1", "s_waitcnt_depctr 0xfffe"),
    ("gfx1010", f"ds_store_b32 v0, v1|s_cbranch_scc1 bb1|bb1:|{STORE}", "s_waitcnt_vscnt null, 0x0"),
    ("gfx1100", PERMUTE, "v_mov_b32_e32 v3, v3"),
    ("gfx1100", f"v3 = v_rcp_f32 v1|{PERMUTE}", "s_waitcnt_depctr 0xfff|v_mov_b32_e32 v3, v3"),
    ("gfx1100", "|".join([RCP, *[VALU] * 5, USE]), "s_waitcnt_depctr 0xfff"),
    ("gfx1100", f"{WMMA}|v[24:31] = v_wmma_f32_16x16x16_f16 v[0:7], v[16:23], v[24:31]", "v_nop"),
    ("gfx1100" + WAVE64, f"{SELECT}|vcc = s_mov_b64 s[0:1]|{SELECT}", "s_waitcnt_depctr 0xfffe"),
    (
        "gfx1150" + WAVE64,
        "v0 = v_mov_b32 0|exec = s_mov_b64 s[0:1]|v1 = v_mov_b32 0|v2 = v_or_b32 v0, v1",
        "s_waitcnt_depctr 0xfff",
    ),
    ("gfx1201", "v0 = v_mov_b32 s1|s0 = s_mov_b32 0|s2 = s_not_b32 s0", "s_wait_alu 0xfffe"),
    ("gfx1201", f"v0 = v_mov_b32 s0|{READ_LANE}|s1 = s_mov_b32 0|v1 = v_or_b32 s0, s1", "s_wait_alu 0xf1fe"),
    ("gfx1201", "v0 = v_mov_b32 vcc_lo|vcc_lo = s_mov_b32 0|s_cbranch_vccz bb1|bb1:", "s_wait_alu 0xfffe"),
]
NOT_NEEDED = [
    ("gfx1030", f"{READ_LANE}|{STORE}|s0 = s_mov_b32 0"),
    ("gfx900:xnack-", "v0 = global_load_b32 v[2:3], off|v2 = global_load_b32 v[4:5], off"),
    ("gfx942", f"{MFMA}|{MFMA}"),
    ("gfx942", "v0, vcc = v_add_co_u32 v0, v2|v1, vcc = v_add_co_ci_u32 v1, v3, vcc"),
    ("gfx1100", "|".join([RCP, *[VALU] * 6, USE])),
    ("gfx1150", f"{RCP}|{USE}"),
    ("gfx1100", f"{WMMA}|{WMMA}"),
    ("gfx1201", "s0 = s_mov_b32 0|v0 = v_mov_b32 s0"),
]


def function_for(target, text):
    mcpu, plus, features = target.partition("+")
    return parsed(mcpu, text + "|s_endpgm", plus + features)


@pytest.mark.parametrize(("target", "text", "expected"), NEEDED)
def test_the_fix_is_added_and_satisfies_the_check(target, text, expected):
    function = function_for(target, text)
    insert_waits(function)
    assert check_function(function)
    assert [added.partition(" > ")[0] for added in added_by(fix_hazards, function)] == expected.split("|")
    assert check_function(function) == []


@pytest.mark.parametrize(("target", "text"), NOT_NEEDED)
def test_no_fix_where_none_is_needed(target, text):
    assert added_by(fix_hazards, function_for(target, text)) == []


def test_vccz_as_a_source_needs_five_wait_states():
    function = function_for("gfx900", f"{COMPARE}|{VALU}")
    instructions(function)[1].srcs = [physical(VCCZ)]
    assert check_function(function)
    assert added_by(fix_hazards, function) == ["s_nop 4 > v_mov_b32"]


def test_the_matrix_unit_finishes_before_a_return():
    function = parsed("gfx942", f"function @f|{MFMA}|s_setpc_b64 s[30:31]")
    assert added_by(fix_hazards, function) == ["s_nop 8 > s_setpc_b64"]


def test_an_address_allows_for_the_fixes_after_s_getpc():
    low, high = 's0 = s_add_u32 s0, @g("rel32@lo" 8)', 's1 = s_addc_u32 s1, @g("rel32@hi" 16)'
    function = parsed("gfx1201", f"function @f|s[0:1] = s_getpc_b64|s1 = s_sext_i32_i16 s1|{low}|{high}|s_endpgm")
    fix_hazards(function)
    distance = 0
    for instruction in instructions(function)[1:-1]:
        distance += 4
        if instruction.srcs[-1].symbol:
            assert instruction.srcs[-1].value == distance  # from the end of s_getpc to this literal
            distance += 4
    assert distance == 28


def test_a_wide_shift_on_gfx90a_does_not_take_its_amount_from_the_last_vgpr():
    function = parsed("gfx90a", "v[6:7] = v_lshlrev_b64 v7, v[0:1]|s_endpgm")
    fix_hazards(function)
    registers = {256 + number: f"v{number}" for number in range(8)}
    for instruction in instructions(function):
        values = [registers.get(source.register) for source in instruction.srcs]
        if instruction.opcode.name == "v_swap_b32":
            registers.update(zip([result.register for result in instruction.defs], values))
        elif instruction.opcode.name == "v_lshlrev_b64":
            assert (values, instruction.srcs[0].register != 263) == (["v7", "v0"], True)
            registers.update({instruction.defs[0].register: "low", instruction.defs[0].register + 1: "high"})
    assert list(registers.values()) == ["v0", "v1", "v2", "v3", "v4", "v5", "low", "high"]


SMALL_MFMA = "v[0:3] = v_mfma_f32_16x16x16_f16 v[20:21], v[22:23], v[0:3]"
SGEMM = "v[0:15] = v_mfma_f32_32x32x2_f32 v20, v21, v[0:15]"
DGEMM = "v[0:7] = v_mfma_f64_16x16x4_f64 v[8:9], v[10:11], v[0:7]"
TO_FP8 = "v0 = v_cvt_pk_fp8_f32_tied v1, v2, v0"
OMITTED_BY_LLVM = [
    ("gfx600", f"{READ_LANE}|v1 = buffer_load_b32 off, s[0:3], 0", "s_nop 4"),
    ("gfx700", f"{READ_LANE}|v1 = buffer_load_b32 off, s[0:3], 0", "s_nop 4"),
    ("gfx600", "m0 = s_mov_b32 0|s_sendmsg 1", "s_nop 0"),
    ("gfx700", "m0 = s_mov_b32 0|s_sendmsg 1", "s_nop 0"),
    ("gfx803", "s2 = s_mov_b32 64|s4 = s_buffer_load_b32 s[0:3], off", "s_nop 0"),
    ("gfx900", f"s_setreg_b32 0x701, s0|{VALU}", "s_nop 1"),
    ("gfx900", "s_setvskip s0, 0|s1 = s_getreg_b32 1", "s_nop 1"),
    ("gfx942", "buffer_store_b128 off, s[0:3], s4, v[0:3]|v1 = v_mov_b32 0", "s_nop 0"),
    ("gfx942", f"{TO_FP8}|{TO_FP8} op_sel=8", "s_nop 0"),
    ("gfx942", f"{SGEMM}|{SMALL_MFMA}", "s_nop 15"),
    ("gfx950", f"{SMALL_MFMA}|v[0:3] = v_mfma_f32_4x4x4_16b_f16 v[4:5], v[6:7], v[0:3]", "s_nop 5"),
    ("gfx950", f"{DGEMM}|s_nop 10|v0 = v_mov_b32 0", "s_nop 7"),
    ("gfx9-4-generic", f"{MFMA}|s_nop 10|v4 = v_accvgpr_read_b32 a3", "s_nop 0"),
    ("gfx1030", PERMUTE, "v_mov_b32_e32 v3, v3"),
    ("gfx1100", "v0 = v_rcp_f16 v1|v2 = v_sqrt_f16 v0 op_sel=1", "s_waitcnt_depctr 0xfff"),
    (
        "gfx1150" + WAVE64,
        "v0 = v_mov_b32 0|exec = s_mov_b64 s[0:1]|v1 = v_mov_b32 0|v[2:3] = v_lshlrev_b64 1, v[0:1]",
        "s_waitcnt_depctr 0xfff",
    ),
    ("gfx1201", "s_setprio 1|s0 = s_getreg_b32 4", "s_nop 0"),
]


@pytest.mark.parametrize(("target", "text", "expected"), OMITTED_BY_LLVM)
def test_our_code_gets_the_fixes_that_llvm_omits(target, text, expected):
    function = function_for(target, text)
    assert check_function(function) == []
    assert [added.partition(" > ")[0] for added in added_by(fix_hazards, function)] == [expected]


def test_a_wave_that_skips_its_barrier_signal_is_the_first():
    function = function_for("gfx1201", "s_barrier_signal_isfirst 0xffffffff")
    assert added_by(fix_hazards, function) == ["s_cmp_eq_u32 0, 0 > s_barrier_signal_isfirst"]


def test_a_shader_leaves_no_sgpr_write_exposed_to_its_epilogue():
    function = parsed("gfx1201", "shader @main|v0 = v_mov_b32 s0|s0 = s_mov_b32 1")
    assert added_by(fix_hazards, function) == ["s_wait_alu 0xfffe"]


@pytest.mark.parametrize(("mcpu", "yields"), [("gfx1100", False), ("gfx1150", True), ("gfx11-generic", True)])
def test_exports_go_out_at_a_low_priority_wherever_gfx1150_may_run_them(mcpu, yields):
    function = parsed(mcpu, "shader @main|exp v0, v0, v0, v0 .target=0|s_endpgm")
    assert ("s_setprio 0 > s_endpgm" in added_by(fix_hazards, function)) == yields


def test_a_function_does_not_load_a_parameter_over_the_data_of_its_callers_store():
    function = parsed("gfx1100", "function @f|v0 = lds_direct_load|s_setpc_b64 s[30:31]")
    assert added_by(fix_hazards, function) == ["s_waitcnt_depctr 0xffe3 > lds_direct_load"]
