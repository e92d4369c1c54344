"""Results worked out from the manuals."""

import math

import pytest
from opcode_calls import call

from wavec.isa.semantics import FloatMode

INF, NAN, SIGNALLING = 0x7F800000, 0x7FC00000, 0x7F800001
ONE = 0x3F800000
FLUSHING = {"mode": FloatMode(0, 0)}
SHADER = {"mode": FloatMode(0, 0, ieee=False)}


def sdwa(dst_sel=6, dst_unused=0, **fields):
    return {"fields": {"dst_sel": dst_sel, "dst_unused": dst_unused, **fields}}


CASES = [
    ("gfx900", "s_add_i32", (0x7FFFFFFF, 1), {}, (0x80000000, True)),
    ("gfx900", "s_addc_u32", (-1, 0, True), {}, (0, True)),
    ("gfx900", "s_subb_u32", (5, 5, True), {}, (0xFFFFFFFF, True)),
    ("gfx900", "s_bfe_i32", (0xF0, 0x40004), {}, (0xFFFFFFFF, True)),
    ("gfx900", "s_bfe_u32", (0xF0000000, 0x20001C), {}, (0xF, True)),
    ("gfx900", "s_lshl_b64", (1, 64 + 33), {}, (1 << 33, True)),
    ("gfx900", "s_cls_i32", (0xFFFF0000,), {}, (16,)),
    ("gfx900", "s_wqm_b32", (0x0210,), {}, (0x0FF0, True)),
    ("gfx900", "s_and_not1_saveexec_b64", (0b1100, 0b1010), {}, (0b1010, 0b0100, True)),
    ("gfx900", "s_addk_i32", (0xFFFF, 5), {}, (4, False)),
    ("gfx900", "s_cmpk_lt_u32", (5, 0xFFFF), {}, (True,)),
    ("gfx900", "s_cmpk_lt_i32", (5, 0xFFFF), {}, (False,)),
    ("gfx900", "v_subrev_co_ci_u32", (1, 1, True), {}, (0xFFFFFFFF, True)),
    ("gfx900", "v_sub_nc_u32", (1, 2), {"clamp": True}, (0,)),
    ("gfx900", "v_add_nc_i32", (0x7FFFFFFF, 9), {"clamp": True}, (0x7FFFFFFF,)),
    ("gfx900", "v_mad_u64_u32", (-1, -1, -1), {}, (0xFFFFFFFE00000000, True)),
    ("gfx900", "v_mad_i64_i32", (-1, 3, 1), {}, (2**64 - 2, True)),
    ("gfx900", "v_mul_i32_i24", (0x12FFFFFF, 3), {}, (0xFFFFFFFD,)),
    ("gfx900", "v_perm_b32", (0x88776655, 0x44332211, 0x0B0C0D04), {}, (0xFF00FF55,)),
    ("gfx900", "v_alignbyte_b32", (0x88776655, 0x44332211, 5), {}, (0x55443322,)),
    ("gfx900", "v_msad_u8", (0x0A0A0A0A, 0x00010200, 1), {}, (18,)),
    ("gfx950", "v_bitop3_b32", (0xF0, 0xCC, 0xAA), {"fields": {"bitop3": 0xE8}}, (0xE8,)),
    ("gfx1100", "v_dot4_i32_iu8", (0xFF, 0xFF, 0), {"neg": 1}, (2**32 - 255,)),
    # The other half of a 16-bit result.
    ("gfx803", "v_fma_f16", (0x3C00, 0x3C00, 0), {}, (0x3C00,)),
    ("gfx900", "v_fma_f16", (0x3C00, 0x3C00, 0), {}, (0xDEAD3C00,)),
    ("gfx900", "v_add_f16", (0x3C00, 0), {}, (0x3C00,)),
    ("gfx1030", "v_add_f16", (0x3C00, 0), {}, (0xDEAD3C00,)),
    ("gfx1100", "v_add_f16", (0x3C000000, 0), {"op_sel": 9}, (0x3C00BEEF,)),
    ("gfx1100", "v_fmac_f16", (0x3C00, 0x3C00, 0x3C000000), {"op_sel": 8}, (0x4000BEEF,)),
    ("gfx1150", "s_add_f16", (0x12343C00, 0), {}, (0x3C00,)),
    ("gfx900", "v_pk_add_f16", (0x40003C00, 0x3C003C00), {"op_sel": 1, "op_sel_hi": 2, "abs": 1}, (0x00004200,)),
    ("gfx90a", "v_pk_mul_f32", (0x40000000 << 32 | ONE, 0x40400000), {"op_sel_hi": 1}, (0x40C00000_40400000,)),
    ("gfx906", "v_fma_mix_f32", (1, 1.0, 0.0), {"op_sel_hi": 1}, (0x33800000,)),
    ("gfx900", "v_mad_mix_f32", (1, 1.0, 0.0), {"op_sel_hi": 1}, (0,)),
    ("gfx900", "v_mad_mixlo_f16", (0x33800000, 1.0, 0.0), {}, (0xDEAD0000,)),
    ("gfx906", "v_fma_mixhi_f16", (0xC0000000, 3.0, 1.0), {"op_sel": 1, "op_sel_hi": 1, "abs": 1}, (0x4700BEEF,)),
    ("gfx1100", "v_alignbit_b32", (0, 0x100, 0x00040001), {"op_sel": 4}, (0x10,)),
    ("gfx900", "v_add_nc_u32", (0x8000, 0), sdwa(src0_sel=1, sext=1), (0xFFFFFF80,)),
    ("gfx900", "v_mov_b32", (0x1280,), sdwa(1, 1), (0xFFFF8000,)),
    ("gfx900", "v_mov_b32", (0x1280,), sdwa(2, 2), (0xDE80BEEF,)),
    # Modes and modifiers of floats.
    ("gfx900", "v_add_f32", (1, 1), {}, (2,)),
    ("gfx900", "v_mul_f32", (0x80800000, 0.5), FLUSHING, (0x80000000,)),
    ("gfx900", "v_mad_f32", (1, 2.0**100, 0), {}, (0,)),
    ("gfx900", "v_mad_f32", (ONE + 1, ONE + 1, -1 - 2.0**-22), {}, (0,)),
    ("gfx900", "v_fma_f32", (ONE + 1, ONE + 1, -1 - 2.0**-22), {}, (0x28800000,)),
    ("gfx900", "v_add_f32", (-1.0, -2.0), {"abs": 1, "neg": 2}, (0x40400000,)),
    ("gfx900", "v_add_f32", (0.5, 0.5), {"omod": 1}, (ONE,)),
    ("gfx900", "v_add_f32", (0.5, 0.5), {"omod": 1, **SHADER}, (0x40000000,)),
    ("gfx1200", "v_add_f32", (0.5, 0.5), {"omod": 3}, (0x3F000000,)),
    ("gfx900", "v_add_f32", (NAN, 1.0), {"clamp": True}, (0,)),
    ("gfx900", "v_add_f32", (NAN, 1.0), {"clamp": True, "mode": FloatMode(dx10_clamp=False)}, (NAN,)),
    ("gfx900", "v_max_f32", (SIGNALLING, 1.0), {}, (NAN | 1,)),
    ("gfx900", "v_max_f32", (SIGNALLING, 1.0), SHADER, (ONE,)),
    ("gfx1200", "v_max_f32", (SIGNALLING, 1.0), {}, (ONE,)),
    ("gfx1200", "v_maximum_f32", (NAN, 1.0), {}, (NAN,)),
    ("gfx900", "v_min_f32", (0.0, -0.0), {}, (0x80000000,)),
    ("gfx803", "v_max_f32", (1, 0), FLUSHING, (1,)),
    ("gfx900", "v_max_f32", (1, 0), FLUSHING, (0,)),
    ("gfx900", "v_med3_f32", (NAN, 2.0, 1.0), {}, (ONE,)),
    ("gfx900", "v_cmp_class_f32", (0x80000001, 1 << 4), FLUSHING, (True,)),
    ("gfx900", "v_rcp_f32", (0x00400000,), {}, (INF,)),
    ("gfx900", "v_sin_f32", (0.25,), {}, (ONE,)),
    ("gfx900", "v_cos_f32", (1.25,), {}, (0,)),
    ("gfx900", "v_fract_f32", (-(2.0**-40),), {}, (ONE - 1,)),
    ("gfx900", "v_frexp_exp_i32_f32", (1,), {}, (2**32 - 148,)),
    ("gfx900", "v_frexp_mant_f32", (3,), {}, (0x3F400000,)),
    ("gfx900", "v_cubeid_f32", (1.0, -2.0, 0.5), {}, (0x40400000,)),
    # Conversions.
    ("gfx900", "v_cvt_i32_f32", (-math.inf,), {}, (0x80000000,)),
    ("gfx900", "v_cvt_u32_f32", (NAN,), {}, (0,)),
    ("gfx900", "v_cvt_pk_rtz_f16_f32", (1e9, 1.0009), {}, (0x3C007BFF,)),
    ("gfx1100", "v_cvt_pk_rtz_f16_f32", (2.0, -1.0), {"clamp": True}, (0x00003C00,)),
    ("gfx900", "v_cvt_pk_norm_i16_f32", (-2.0, 1.0), {}, (0x7FFF8001,)),
    ("gfx950", "v_cvt_pk_bf16_f32", (0x3F808000, 0x3F818000), {}, (0x3F823F80,)),
    ("gfx942", "v_cvt_pk_fp8_f32", (240.0, 1000.0), {"op_sel": 8}, (0x807FBEEF,)),
    ("gfx950", "v_cvt_pk_fp8_f32", (448.0, -1000.0), {}, (0xDEADFF7E,)),
    ("gfx1200", "v_cvt_pk_bf8_f32", (1.125, 1e9), {}, (0xDEAD7C3C,)),
    ("gfx1200", "v_cvt_f32_fp8", (0x3800,), {"op_sel": 1}, (ONE,)),
    ("gfx942", "v_cvt_f32_fp8", (0x4000,), sdwa(src0_sel=1), (ONE,)),
    ("gfx950", "v_cvt_scalef32_pk_f32_fp4", (0xF1, 2.0), {}, (0xC1400000 << 32 | ONE,)),
]


@pytest.mark.parametrize(("mcpu", "name", "sources", "settings", "expected"), CASES, ids=[case[1] for case in CASES])
def test_result(mcpu, name, sources, settings, expected):
    assert tuple(result.item() for result in call(mcpu, name, *sources, **settings)) == expected
