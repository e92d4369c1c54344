"""The model on assembly whose cycles can be counted from the table in docs/performance.md."""

import numpy as np
import pytest
from support import assembly_kernel

import wavec
from wavec.assembler.assemble import assemble
from wavec.emulator.timing.profile import overlapped


def profile(body, mcpu, vgprs=32, lds=0, groups=1):
    settings = {"accum_offset": 32} if mcpu == "gfx942" else {"wavefront_size32": 1}
    settings |= {"next_free_vgpr": vgprs, "next_free_sgpr": 16, "kernarg_size": 8, "group_segment_fixed_size": lds}
    text = assembly_kernel(body, **settings)
    lanes = 64 if mcpu == "gfx942" else 32
    return wavec.run(assemble(text.encode(), mcpu), "k", groups, lanes, [np.zeros(64, np.int32)], profile=True).profile


def stalls(body, mcpu):
    return [line.stall_cycles for line in profile(body, mcpu).lines[:-1]]


@pytest.mark.parametrize(
    ("mcpu", "body", "expected"),
    [
        ("gfx1100", "v_not_b32 v1, v0; v_not_b32 v2, v0", [0, 0]),
        ("gfx1100", "v_not_b32 v1, v0; v_not_b32 v2, v1", [0, 4]),
        ("gfx1100", "v_not_b32 v1, v0; v_not_b32 v3, v0; v_not_b32 v2, v1", [0, 0, 3]),
        ("gfx1100", "v_dual_mov_b32 v1, v0 :: v_dual_mov_b32 v2, 0; v_not_b32 v3, v2", [0, 4]),
        ("gfx1201", "v_exp_f32 v1, v0; v_exp_f32 v2, v0; v_not_b32 v3, v2", [0, 3, 9]),
        ("gfx1201", "v_cmp_eq_u32 vcc_lo, 0, v0; s_wait_alu 0xfffd", [0, 4]),
        ("gfx942", "v_not_b32 v1, v0; v_not_b32 v2, v1", [0, 0]),
        ("gfx942", "v_readfirstlane_b32 s2, v0; s_not_b32 s3, s2", [0, 12]),
        ("gfx942", "v_mfma_f32_16x16x16_f16 v[4:7], v[0:1], v[0:1], 0; v_not_b32 v2, v0", [0, 0]),
        ("gfx942", ";".join(f"v_mfma_f32_16x16x16_f16 v[{n}:{n + 3}], v[0:1], v[0:1], 0" for n in (4, 8)), [0, 12]),
    ],
)
def test_stalls(mcpu, body, expected):
    assert stalls(body, mcpu) == expected


@pytest.mark.parametrize(
    ("mcpu", "body", "cycles"),
    [
        ("gfx942", "s_nop 2", 12),
        ("gfx942", "v_exp_f32 v1, v0", 16),
        ("gfx1100", "s_delay_alu 1", 0),
        ("gfx1100", "v_mul_lo_u32 v1, v0, v0", 4),
        ("gfx1100", "s_branch .Lnext; s_nop 0; .Lnext:", 20),
    ],
)
def test_issue_cycles(mcpu, body, cycles):
    assert profile(body, mcpu).alone - profile("", mcpu).alone == cycles


LOADS = (
    "s_load_b64 s[2:3], s[0:1], 0; v_mov_b32 v0, 0; s_waitcnt lgkmcnt(0);"
    "global_load_b32 v1, v0, s[2:3]; {} global_load_b32 v2, v0, s[2:3]; s_waitcnt vmcnt(0)"
)


def test_loads_in_flight_together_share_their_latency():
    together, in_turn = (profile(LOADS.format(wait), "gfx1100") for wait in ("", "s_waitcnt vmcnt(0);"))
    assert 600 < together.alone < 620 and 1100 < in_turn.alone < 1120


def test_occupancy_hides_latency():
    many, few = (profile(LOADS.format(""), "gfx1100", vgprs) for vgprs in (32, 256))
    one = profile(LOADS.format(""), "gfx1100", lds=65536)
    assert (many.occupancy, few.occupancy, one.occupancy) == (16, 5, 1)
    assert many.cycles == pytest.approx(many.alone / 16, rel=0.02)
    assert many.cycles < few.cycles < one.cycles == one.alone


def test_waves_cannot_outrun_the_busiest_unit():
    cycles = [overlapped(1000, [300, 100], waves) for waves in range(1, 17)]
    assert cycles == sorted(cycles, reverse=True) and cycles[0] == 1000 and 300 <= cycles[-1] < 301


@pytest.mark.parametrize(
    ("stride", "access", "cycles"),
    [
        (4, "ds_load_b32 v1, v0", 1),
        (0, "ds_load_b32 v1, v0", 1),
        (8, "ds_load_b32 v1, v0", 2),
        (128, "ds_store_b32 v0, v0", 32),
        (132, "ds_load_b32 v1, v0", 1),
        (16, "ds_load_b128 v[4:7], v0", 4),
        (4, "ds_load_2addr_b32 v[4:5], v0 offset1:32", 2),
        (0, "ds_add_u32 v0, v0", 32),
        (128, "s_mov_b32 exec_lo, 7; ds_load_b32 v1, v0", 3),
        (128, "ds_bpermute_b32 v1, v0, v0", 1),
    ],
)
def test_bank_conflicts(stride, access, cycles):
    lines = profile(f"v_mul_u32_u24 v0, {stride}, v0; {access}", "gfx1100", lds=8192).lines
    assert lines[-2].bank_cycles == cycles


def test_a_loop_is_timed_each_time_round_in_a_launch_of_many_batches():
    loop = "s_mov_b32 s2, 5; .Lloop:; s_sub_u32 s2, s2, 1; s_cmp_lg_u32 s2, 0; s_cbranch_scc1 .Lloop"
    lines = profile(loop, "gfx942", groups=3000).lines
    assert [line.executions for line in lines] == pytest.approx([1, 5, 5, 5, 1])
    assert lines[3].issue_cycles == pytest.approx(4 * 20 + 4)
