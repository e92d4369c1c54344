"""What the emulator objects to, and what it refuses to launch."""

import io
import random

import numpy as np
import pytest
from emulator_support import kernel, llc, run_body

from wavec.emulator import progress, run
from wavec.errors import Error, KernelFault, LaunchError

pytestmark = pytest.mark.llvm

FILL = """
define amdgpu_kernel void @fill(ptr addrspace(1) %out, i32 %value) "amdgpu-flat-work-group-size"="1,128" {
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %first = mul i32 %group, 128
  %index = add i32 %first, %item
  %place = getelementptr i32, ptr addrspace(1) %out, i32 %index
  store i32 %value, ptr addrspace(1) %place
  ret void
}
"""


def fill(out=None, code=None, name="fill", grid=2, block=128, args=None, **options):
    args = [np.zeros(256, np.int32) if out is None else out, np.int32(7)] if args is None else args
    return run(llc(FILL, "gfx1100") if code is None else code, name, grid, block, args, **options)


@pytest.mark.parametrize(
    ("mcpu", "body", "message"),
    [
        ("gfx900", "global_load_dword v1, v7, s[6:7]; v_not_b32 v1, v1", r"v_not_b32.*vmcnt\(0\).*global_load_dword"),
        ("gfx900", "v_not_b32 v1, v1; v_mov_b32_dpp v1, v1 row_shr:1", "v_mov_b32_dpp.*wait state"),
        ("gfx900", "v_mov_b32 v16, 0", "uses v16, but .* 16 VGPRs"),
        ("gfx900", "s_mov_b32 s32, 0", "uses s32, but .* 32 SGPRs"),
        ("gfx942", "v_accvgpr_write_b32 a0, 0", "uses a0, but .* 0 AGPRs"),
        ("gfx1100", "ds_store_b32 v7, v1 offset:500", "offset 512, outside the 512 bytes of LDS.*lane 3"),
        ("gfx1100", "scratch_store_b32 v7, v1, off", "offset 16, outside the 16 bytes of scratch.*lane 4"),
        (
            "gfx1100",
            "global_load_b32 v1, v7, s[6:7] offset:-4",
            "reads 4 bytes at offset -4, outside argument 1.*lane 0",
        ),
        ("gfx1100", "global_store_b32 v[0:1], v1, off", "outside every buffer"),
        ("gfx1100", "global_store_b32 v7, v1, s[0:1]", "read-only"),
        ("gfx1100", "global_atomic_add_u32 v0, v1, s[4:5]", "misaligned.*lane 1"),
        ("gfx900", "s_mov_b32 s8, 0; scratch_store_dword off, v1, s8", "flat_scratch does not point"),
        ("gfx1201", "s_barrier_wait -1", "s_barrier_wait.*barrier that cannot complete"),
        ("gfx1100", "again: s_branch again", "has not ended after 1,000 instructions"),
        ("gfx1100", "s_setpc_b64 s[4:5]", "s_setpc_b64.*not code"),
        ("gfx1100", "s_trap 2", "s_trap 2: stops the kernel"),
    ],
)
def test_faults(mcpu, body, message):
    with pytest.raises(KernelFault, match=message):
        run_body(body, mcpu, range(128), max_steps=1000)


def test_a_fault_names_instruction_wave_and_lane():
    with pytest.raises(KernelFault, match=r"fill\+0x\w+: global_store_b32.*\(1, 0, 0\) wave 2, lane 8"):
        fill(np.zeros(200, np.int32))


def test_strict_checks_can_be_turned_off():
    body = "global_load_dword v1, v7, s[6:7]; v_add_u32 v16, 1, v1; v_mov_b32 v1, v16"
    assert run_body(body, "gfx900", [4, 5], strict=False) == [5, 6]


@pytest.mark.parametrize(
    "body", ["v_mov_b32 v1, v9", "v_mov_b32 v1, s20", "ds_load_b32 v1, v7", "scratch_load_b32 v1, off, off"]
)
def test_unset_state_is_junk(body):
    assert all(run_body(body + "; WAIT", "gfx1100", [0] * 4))


def test_code_that_is_not_reached_does_no_harm():
    assert run_body("s_branch over; s_trap 2; .long 0xffffffff; over:", "gfx1100", [3]) == [3]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("image_load v1, v0, s[8:15] dmask:1 dim:SQ_RSRC_IMG_1D", "image_load.*images are not modelled"),
        ("exp mrt0 v0, v0, v0, v0 done", "exports are not modelled"),
        ("s_round_mode 1; v_rcp_f32 v1, v1", "v_rcp_f32.*this rounding mode"),
        ("s_round_mode 4; v_cvt_f32_f64 v1, v[0:1]", "v_cvt_f32_f64.*this rounding mode"),
        ("s_getreg_b32 s8, hwreg(HW_REG_IB_STS)", "register IB_STS is not"),
        ("s_setreg_b32 hwreg(HW_REG_HW_ID1), s4", "write to the hardware register HW_ID1"),
    ],
)
def test_what_is_not_modelled_is_refused_by_name(body, message):
    with pytest.raises(LaunchError, match=message):
        run_body(body, "gfx1100", [0])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"code": b"hello"}, "not a code object"),
        ({"code": "fill.o"}, "not str"),
        ({"name": "fil"}, "no kernel 'fil'; it has fill"),
        ({"args": []}, "takes 2 arguments, not 0"),
        ({"args": [np.int64(1), np.int32(1)]}, r"argument 0 \(out\).*must be a numpy array"),
        ({"args": [np.zeros(256), 7]}, "must be a numpy scalar of 4 bytes.*not a Python int"),
        ({"args": [np.zeros(256), np.int64(7)]}, r"not int64 \(8 bytes\)"),
        ({"out": np.zeros(256, object)}, "plain data"),
        ({"grid": 0}, "grid must be"),
        ({"grid": (1, 1, 1, 1)}, "grid must be"),
        ({"block": 1.5}, "block must be"),
        ({"block": 256}, "at most 128 work-items"),
        ({"block": (64, 64)}, "limit of 1024"),
        ({"grid": 1 << 30}, "more work-items than"),
        ({"dynamic_lds": 1 << 17}, "131072 bytes of LDS"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(LaunchError, match=message):
        fill(**options)


def test_damaged_objects_raise_only_our_errors():
    code, rng, refused = llc(FILL, "gfx1100"), random.Random(1), 0
    for _ in range(300):
        damaged = bytearray(code)
        for _ in range(rng.choice([1, 4, 16])):
            damaged[rng.randrange(len(code))] = rng.randrange(256)
        try:
            fill(code=damaged, max_steps=1000)
        except Error:
            refused += 1
    assert 50 < refused < 300


def test_strided_arrays_are_updated_and_read_only_ones_are_not():
    whole = np.zeros(512, np.int32)
    fill(whole[::2])
    assert whole.tolist() == [7, 0] * 256
    whole.flags.writeable = False
    with pytest.raises(KernelFault, match="read-only"):
        fill(whole)


def test_counts():
    counts = run(kernel("v_not_b32 v1, v1", "gfx1100"), "k", 3, 40, [np.zeros(40, np.int32)] * 2)
    assert (counts.waves, counts.wave_instructions, counts.lane_instructions) == (6, 6 * 9, 3 * 40 * 9)
    assert counts.opcodes["s_waitcnt"] == 12


def test_trace_shows_results():
    stream = io.StringIO()
    run_body("v_add_nc_u32 v1, 1, v1; s_cmp_eq_u32 0, 0", "gfx1100", [4, 9], trace=stream)
    lines = stream.getvalue().splitlines()
    assert len(lines) == 10
    assert lines[5].startswith("workgroup (0, 0, 0) wave 0: k+0x") and lines[5].endswith("; v1 = [0x5 0xa]")
    assert lines[6].endswith("; scc = 1")


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_shows_only_in_a_terminal(monkeypatch, is_terminal):
    stream = io.StringIO()
    stream.isatty = lambda: is_terminal
    monkeypatch.setattr("sys.stderr", stream)
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    fill()
    assert ("fill: 0 of 2 workgroups" in stream.getvalue()) == is_terminal
