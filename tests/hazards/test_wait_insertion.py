import pytest
from code_under_test import added_by, parsed

from wavec.backend.finish.waits import insert_waits
from wavec.verify.static import check_function

LOAD_0 = "v0 = global_load_b32 v[8:9], off"
LOAD_1 = "v1 = global_load_b32 v[8:9], off"
STORE = "global_store_b32 v[8:9], off, v7"
LDS_0 = "v0 = ds_load_b32 v8"
LDS_1 = "v1 = ds_load_b32 v8"
SCALAR = "s0 = s_load_b32 s[4:5], off"
FLAT = "v0 = flat_load_b32 v[8:9], off"
RAY = "v[0:3] = image_bvh_intersect_ray v[16:26], s[0:3], off .dmask=15"
SIGNAL = "s_barrier_signal_isfirst 0xffffffff"
USE = "v2 = v_not_b32 v0"

NEEDED = {
    "younger loads stay in flight": ("gfx900", f"{LOAD_0}|{LOAD_1}|{USE}", ["s_waitcnt vmcnt(1) > v_not_b32"]),
    "stores share the counter": ("gfx900:xnack-", f"{LOAD_0}|{STORE}|{USE}", ["s_waitcnt vmcnt(1) > v_not_b32"]),
    "stores have their own": ("gfx1030", f"{LOAD_0}|{STORE}|{USE}", ["s_waitcnt vmcnt(0) > v_not_b32"]),
    "an overwrite": ("gfx1100", f"{LOAD_0}|v0 = v_mov_b32 1", ["s_waitcnt vmcnt(0) > v_mov_b32"]),
    "loads overtake": ("gfx1201", f"{LOAD_0}|{LOAD_0}", ["s_wait_loadcnt 0x0 > global_load_b32"]),
    "scalar loads are unordered": (
        "gfx900",
        f"{SCALAR}|s1 = s_load_b32 s[4:5], off|s2 = s_not_b32 s0",
        ["s_waitcnt lgkmcnt(0) > s_not_b32"],
    ),
    "a scalar load is no LDS access": (
        "gfx900",
        f"{LDS_0}|{SCALAR}|{LDS_1}|{USE}",
        ["s_waitcnt lgkmcnt(1) > v_not_b32"],
    ),
    "flat counts twice": ("gfx900", f"{FLAT}|{LOAD_1}|{USE}", ["s_waitcnt vmcnt(0) lgkmcnt(0) > v_not_b32"]),
    "flat is ordered": ("gfx1030", f"{FLAT}|{LOAD_1}|{USE}", ["s_waitcnt vmcnt(1) lgkmcnt(0) > v_not_b32"]),
    "flat for global": ("gfx803", f"{FLAT} .global|{USE}", ["s_waitcnt vmcnt(0) > v_not_b32"]),
    "a combined wait": ("gfx1201", f"{LOAD_0}|{LDS_1}|v2 = v_or_b32 v0, v1", ["s_wait_loadcnt_dscnt 0x0 > v_or_b32"]),
    "scalar loads have their own counter": (
        "gfx1201",
        f"{SCALAR}|{LDS_1}|v2 = v_or_b32 s0, v1",
        ["s_wait_dscnt 0x0 > v_or_b32", "s_wait_kmcnt 0x0 > v_or_b32"],
    ),
    "store data is read late": (
        "gfx600",
        "buffer_store_b32 off, s[0:3], 0, v0|v0 = v_mov_b32 1",
        ["s_waitcnt expcnt(0) > v_mov_b32"],
    ),
    "the count saturates": ("gfx900", "|".join([LDS_0, *[LDS_1] * 20, USE]), ["s_waitcnt lgkmcnt(14) > v_not_b32"]),
    "an old barrier": ("gfx908", f"{STORE}|s_barrier", ["s_waitcnt vmcnt(0) > s_barrier"]),
    "the shorter path decides": (
        "gfx1100",
        f"{LOAD_0}|{LOAD_1}|s_cbranch_scc1 bb2|bb1:|{LOAD_1}|bb2:|{USE}",
        ["s_waitcnt vmcnt(1) > v_not_b32"],
    ),
    "around a loop": (
        "gfx1100",
        f"s_nop 0|bb1:|{USE}|{LOAD_0}|{LOAD_1}|s_cbranch_scc1 bb1|bb2:",
        ["s_waitcnt vmcnt(1) > v_not_b32"],
    ),
    "loads used together share a wait": (
        "gfx1100",
        f"{LOAD_0}|{LOAD_1}|v3 = global_load_b32 v[8:9], off|{USE}|{STORE}|v4 = v_bfrev_b32 v1",
        ["s_waitcnt vmcnt(1) > v_not_b32"],
    ),
    "loads used apart do not": (
        "gfx1100",
        "|".join([LOAD_0, LOAD_1, *[USE] * 20, "v4 = v_bfrev_b32 v1"]),
        ["s_waitcnt vmcnt(1) > v_not_b32", "s_waitcnt vmcnt(0) > v_bfrev_b32"],
    ),
    "before a loop, not in it": (
        "gfx1100",
        f"{LOAD_0}|s_cbranch_scc0 bb2|bb1: loop_depth=1|{STORE}|{USE}|s_cbranch_scc1 bb1|bb2:",
        ["s_waitcnt vmcnt(0) > s_cbranch_scc0"],
    ),
    "half of vcc leaves vccz stale": (
        "gfx900",
        "vcc_lo = s_mov_b32 1|s_cbranch_vccnz bb1|bb1:",
        ["s_mov_b64 vcc, vcc > s_cbranch_vccnz"],
    ),
    "rays have a counter of their own": (
        "gfx1201",
        f"{RAY}|{LOAD_1.replace('v1', 'v4')}|{USE}",
        ["s_wait_bvhcnt 0x0 > v_not_b32"],
    ),
    "a load can overtake a ray": ("gfx1030", f"{RAY}|{LOAD_0}", ["s_waitcnt vmcnt(0) > global_load_b32"]),
    "a message can overtake a reply": (
        "gfx1100",
        "s0 = s_sendmsg_rtn_b32 0x83|s_sendmsg 1|s1 = s_not_b32 s0",
        ["s_waitcnt lgkmcnt(0) > s_not_b32"],
    ),
    "a barrier's state comes late": (
        "gfx1201",
        "s0 = s_get_barrier_state 0xffffffff|s1 = s_not_b32 s0",
        ["s_wait_kmcnt 0x0 > s_not_b32"],
    ),
    "so does its flag": ("gfx1201", f"{SIGNAL}|s0 = s_cselect_b32 1, 0", ["s_wait_kmcnt 0x0 > s_cselect_b32"]),
    "which would spoil a later one": ("gfx1201", f"{SIGNAL}|s_cmp_eq_u32 s0, 0", ["s_wait_kmcnt 0x0 > s_cmp_eq_u32"]),
    "primitives can overtake positions": (
        "gfx1100",
        "exp v0, v0, v0, v0 .target=12|exp v1, off, off, off .target=20|v0 = v_mov_b32 1",
        ["s_waitcnt expcnt(0) > v_mov_b32"],
    ),
    "a scalar load spoils vccz": (
        "gfx700",
        f"{SCALAR}|vcc = s_mov_b64 s[8:9]|s_cbranch_vccnz bb1|bb1:",
        ["s_waitcnt lgkmcnt(0) > s_cbranch_vccnz", "s_mov_b64 vcc, vcc > s_cbranch_vccnz"],
    ),
}


@pytest.mark.parametrize("case", NEEDED)
def test_the_weakest_wait_is_added_and_satisfies_the_check(case):
    mcpu, text, expected = NEEDED[case]
    function = parsed(mcpu, text + "|s_endpgm")
    assert check_function(function)
    assert added_by(insert_waits, function) == expected
    assert check_function(function) == []


@pytest.mark.parametrize(
    ("mcpu", "text"),
    [
        ("gfx900", f"{LOAD_0}|{LOAD_0}"),
        ("gfx1100", f"{LDS_0}|{LDS_0}"),
        ("gfx900", f"{STORE}|v7 = v_mov_b32 1"),
        ("gfx942", f"{STORE}|s_barrier"),
        ("gfx942", f"{SCALAR}|s[2:3] = s_mov_b64 0:2"),
        ("gfx1201", f"{SIGNAL}|s_barrier_wait 0xffff|s0 = s_cselect_b32 1, 0"),
        ("gfx1100", f"{LOAD_0}|p_wait offset=6"),
    ],
)
def test_no_wait_where_none_is_needed(mcpu, text):
    assert added_by(insert_waits, parsed(mcpu, text + "|s_endpgm")) == []


@pytest.mark.parametrize(
    ("mcpu", "expected"),
    [
        ("gfx900", ["s_waitcnt vmcnt(1) lgkmcnt(0)"]),
        ("gfx1100", ["s_waitcnt lgkmcnt(0)", "s_waitcnt_vscnt null, 0x0"]),
        ("gfx1201", ["s_wait_storecnt_dscnt 0x0"]),
    ],
)
def test_a_fence_waits_for_what_it_names(mcpu, expected):
    function = parsed(mcpu, f"{STORE}|{LOAD_1}|{LDS_0}|p_wait offset=6|s_endpgm")
    assert added_by(insert_waits, function) == [f"{wait} > s_endpgm" for wait in expected]


def test_a_wait_is_shared_with_the_access_just_before_it():
    function = parsed("gfx1100", f"{LOAD_0}|{LOAD_1}|{USE}|v3 = v_bfrev_b32 v1|s_endpgm")
    assert added_by(insert_waits, function) == ["s_waitcnt vmcnt(0) > v_not_b32"]


def test_a_wait_is_not_shared_with_one_that_comes_before_its_access():
    function = parsed("gfx1201", "|".join([f"{STORE} cache=24"] * 3 + ["s_endpgm"]))
    assert added_by(insert_waits, function) == ["s_wait_storecnt 0x0 > global_store_b32"] * 2


def test_a_callable_function_keeps_to_the_convention():
    call = "s[30:31] = s_swappc_b64 s[4:5]"
    function = parsed("gfx1100", f"function @f|{LOAD_0}|{call}|{USE}|{LDS_1}|{STORE}|s_setpc_b64 s[30:31]")
    assert len(check_function(function)) == 2
    assert added_by(insert_waits, function) == [
        "s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0) > global_load_b32",
        "s_waitcnt lgkmcnt(0) > s_setpc_b64",
    ]
    assert check_function(function) == []


def test_a_fence_in_a_function_covers_the_callers_stores():
    function = parsed("gfx1030", "function @f|s_nop 0|p_wait offset=2|s_setpc_b64 s[30:31]")
    assert "s_waitcnt_vscnt null, 0x0 > s_setpc_b64" in added_by(insert_waits, function)


def test_a_shader_waits_before_it_runs_off_its_end():
    assert added_by(insert_waits, parsed("gfx900", f"shader @main|{LOAD_0}")) == ["s_waitcnt vmcnt(0)"]


def test_an_objection_names_producer_consumer_and_reason():
    (objection,) = check_function(parsed("gfx900", f"{LOAD_0}|{LOAD_1}|s_waitcnt 0xf72|{USE}|s_endpgm"))
    assert (objection.producer.defs[0].register, objection.consumer.opcode.name) == (256, "v_not_b32")
    assert all(part in str(objection) for part in ("global_load_dword v0", "v_not_b32", "vmcnt(1)"))
