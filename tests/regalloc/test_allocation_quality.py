"""What the passes promise about the code that they leave, on small programs written as machine IR."""

import pytest
from machine_programs import random_function

from wavec.backend.pseudos.lower_pseudos import lower_pseudos
from wavec.backend.registers.allocate import allocate
from wavec.backend.scheduling.schedule import schedule
from wavec.backend.tidying.tidy import tidy
from wavec.errors import CompileError, InternalError
from wavec.isa.chips import find_chip
from wavec.isa.operands import NULL, VCC, VGPR, physical
from wavec.mir import pseudo
from wavec.mir.parser import parse_machine_function
from wavec.mir.verifier import verify_machine_function
from wavec.verify.allocation import check_allocation, record

ENTRY = "{%s0 %s1}@s0, {%v0}@v0 = p_entry\n"


def parse(text, mcpu="gfx1100"):
    return parse_machine_function(text, find_chip(mcpu))


def finish(function):
    verify_machine_function(function)
    claims = record(function)
    allocate(function)
    check_allocation(function, claims)
    lower_pseudos(function)
    tidy(function)
    verify_machine_function(function)
    return function


def code(function):
    return [instruction for block in function.blocks for instruction in block.instructions]


def names(function):
    return [instruction.opcode.name for instruction in code(function)]


def words(prefix, count):
    return "{" + " ".join(f"%v_{prefix}{index}" for index in range(count)) + "}"


def test_a_loaded_tuple_is_stored_from_where_it_landed():
    text = f"{words('x', 4)} = global_load_b128 %v0, {{%s0 %s1}}\n"
    text += f"global_store_b128 %v0, {{%s0 %s1}}, {words('x', 4)}\ns_endpgm"
    function = finish(parse(ENTRY + text))
    assert names(function) == ["global_load_b128", "global_store_b128", "s_endpgm"]
    assert function.vgprs == 5


def matrix_loop(accumulators):
    text = "kernel @k max_workgroup_size=256\nbb0:\n" + ENTRY + "s_branch bb1\nbb1: loop_depth=1\n"
    for n in range(accumulators):
        text += "".join(f"%v_p{n}_{k} = p_lane_phi 0, %v_d{n}_{k}\n" for k in range(4))
    text += "%s_i = p_phi 0, %s_next\n"
    for n in range(accumulators):
        text += f"{words(f'd{n}_', 4)} = v_mfma_f32_16x16x4_f32 %v0, %v0, {words(f'p{n}_', 4)}\n"
    text += "%s_next = s_add_i32 %s_i, 1\ns_cmp_lt_u32 %s_next, 9\ns_cbranch_scc0 bb3\ns_branch bb2\n"
    text += "bb2: loop_depth=1\ns_branch bb1\nbb3:\n"
    for n in range(accumulators):
        text += f"global_store_b128 %v0, {{%s0 %s1}}, {words(f'd{n}_', 4)}\n"
    return parse(text + "s_endpgm", "gfx942")


@pytest.mark.parametrize(("accumulators", "in_agprs"), [(4, False), (64, True)])
def test_accumulators_stay_in_place_through_a_loop(accumulators, in_agprs):
    function = finish(matrix_loop(accumulators))
    loop = [instruction.opcode.name for instruction in function.blocks[1].instructions]
    assert loop == ["v_mfma_f32_16x16x4_f32"] * accumulators + ["s_add_i32", "s_cmp_lt_u32", "s_cbranch_scc1"]
    assert function.agprs == 4 * accumulators * in_agprs
    assert function.frame_size == 0


def test_masks_go_to_vcc_unused_carries_to_null_and_fma_accumulates_in_place():
    text = """%s_m = v_cmp_lt_u32 5, %v0
    %v1 = v_cndmask_b32 0, %v0, %s_m
    %v2, %s_carry = v_add_co_u32 %v1, %v0
    %v3 = v_fma_f32 %v0, %v1, %v2
    global_store_b32 %v0, {%s0 %s1}, %v3
    s_endpgm"""
    compare, _, add, fma, *_ = code(finish(parse(ENTRY + text)))
    assert (compare.defs[0].register, add.defs[1].register, fma.opcode.name) == (VCC, NULL, "v_fmac_f32")


def test_an_early_exit_costs_no_save_or_restore_of_exec():
    text = """%s_m = v_cmp_lt_u32 5, %v0
    s_branch bb1
    bb1: has_lanes=false
    %s_saved = s_mov_b32 exec_lo
    exec_lo = s_and_b32 exec_lo, %s_m
    s_cbranch_execz bb3
    s_branch bb2
    bb2:
    %v1 = global_load_b32 %v0, {%s0 %s1}
    global_store_b32 %v1, {%s0 %s1}, %v0
    s_branch bb3
    bb3: has_lanes=false
    exec_lo = s_mov_b32 %s_saved
    s_branch bb4
    bb4: lane_preds=(bb2)
    """
    text = "bb0: lane_succs=(bb2)\n" + ENTRY + text.replace("bb2:", "bb2: lane_succs=(bb4)")
    exiting = names(finish(parse(text + "s_endpgm")))
    assert "s_mov_b32" not in exiting and "s_and_saveexec_b32" not in exiting and "s_branch" not in exiting
    going_on = names(finish(parse(text + "global_store_b32 %v0, {%s0 %s1}, %v0\ns_endpgm")))
    assert going_on[1:3] == ["s_and_saveexec_b32", "s_cbranch_execz"]


def load_and_store(count, store_alias, distance):
    text = ENTRY
    for n in range(count):
        text += f"%v_x{n} = global_load_b32 %v0, {{%s0 %s1}} offset={4 * n} alias=1\n"
        text += f"global_store_b32 %v0, {{%s0 %s1}}, %v_x{n} offset={4 * n + distance} alias={store_alias}\n"
    return parse(text + "s_endpgm")


def test_loads_pass_only_the_stores_that_they_cannot_alias():
    other_class, other_bytes, together = load_and_store(3, 2, 4), load_and_store(3, 1, 0), load_and_store(3, 1, 4)
    for function in (other_class, other_bytes, together):
        schedule(function)
    for apart in (other_class, other_bytes):
        assert names(apart)[1:-1] == ["global_load_b32"] * 3 + ["global_store_b32"] * 3
    assert names(together)[1:-1] == ["global_load_b32", "global_store_b32"] * 3


def test_scheduling_interleaves_loads_that_would_not_fit_with_their_uses():
    text = ENTRY + "".join(f"%v_x{n} = global_load_b32 %v0, {{%s0 %s1}} offset={4 * n}\n" for n in range(300))
    text += "%v_sum0 = v_mov_b32 0\n"
    text += "".join(f"%v_sum{n + 1} = v_add_f32 %v_sum{n}, %v_x{n}\n" for n in range(300))
    function = parse(text + "global_store_b32 %v0, {%s0 %s1}, %v_sum300\ns_endpgm")
    schedule(function)
    assert function.chip.waves_for_vgprs(finish(function).vgprs) == function.chip.max_waves
    assert function.frame_size == 0


def test_constants_are_made_again_rather_than_spilled():
    text = ENTRY + "".join(f"%v_c{n} = v_mov_b32 {1000 + n}\n" for n in range(300))
    text += "".join(f"global_store_b32 %v0, {{%s0 %s1}}, %v_c{n}\n" for n in range(300))
    function = finish(parse(text + "s_endpgm"))
    assert function.frame_size == 0
    assert names(function).count("v_mov_b32") == 300


def test_an_instruction_that_cannot_fit_gives_the_need_and_the_limit():
    text = f"kernel @wide min_waves=10\n{ENTRY}{words('x', 4)} = global_load_b128 %v0, {{%s0 %s1}}\n"
    text += "{" + " ".join(f"%a{n}" for n in range(32)) + "} = v_mfma_f32_32x32x1_2b_f32 %v0, %v_x0, 0\ns_endpgm"
    with pytest.raises(CompileError, match="'wide' needs 32 AGPRs at once, and the limit is 24"):
        allocate(parse(text, "gfx908"))


@pytest.mark.parametrize("seed", range(10))
def test_the_checker_notices_a_wrong_register_and_a_lost_copy(seed):
    function = random_function(seed, find_chip("gfx1100"), statements=40)
    claims = record(function)
    allocate(function)
    reader = [i for i in code(function) if i.opcode.name == "v_mul_f32" and i.srcs[1].bank == VGPR][-1]
    right = reader.srcs[1]
    reader.srcs[1] = physical(256 + function.vgprs)
    with pytest.raises(InternalError, match="wrong allocation"):
        check_allocation(function, claims)
    reader.srcs[1] = right
    check_allocation(function, claims)
    for block in function.blocks:
        block.instructions = [i for i in block.instructions if i.opcode is not pseudo.COPY or i in claims.writes]
    with pytest.raises(InternalError, match="wrong allocation"):
        check_allocation(function, claims)


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("%v1 = v_mov_b32 %v2\n%v2 = v_mov_b32 0\ns_endpgm", "does not dominate"),
        ("%v0 = v_mov_b32 0\ns_endpgm", "defined twice"),
        ("%s2 = s_cselect_b32 1, 0\ns_endpgm", "reads SCC"),
        ("%s2 = p_copy %v0\ns_endpgm", "vector word to a scalar"),
        ("%s2 = s_mov_b32 %v0\ns_endpgm", "not legal"),
        ("s_branch bb1\nbb1: has_lanes=false\n%v1 = v_mov_b32 0\ns_endpgm", "without lanes"),
        ("s_cmp_eq_u32 0, 0\ns_cbranch_scc0 bb2\ns_branch bb1\nbb1:\ns_branch bb2\nbb2:\ns_endpgm", "critical"),
    ],
)
def test_the_verifier_names_the_fault(text, fault):
    with pytest.raises(InternalError, match=fault):
        verify_machine_function(parse(ENTRY + text))
