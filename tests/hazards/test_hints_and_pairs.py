import random
import subprocess

import pytest
from code_under_test import added_by, instructions, parsed

from wavec.backend.finish.dual_issue import pair_instructions
from wavec.backend.finish.hints import insert_hints
from wavec.isa.printer import format_instruction

LOADS = "v0 = global_load_b32 v[8:9], off|v1 = global_load_b32 v[8:9], off"
STORES = "global_store_b32 v[8:9], off, v0|global_store_b32 v[8:9], off, v1"


@pytest.mark.parametrize(
    ("mcpu", "text", "expected"),
    [
        ("gfx900", LOADS, []),
        ("gfx1030", f"{LOADS}|{STORES}", ["s_clause 0x1 > global_load_b32"]),
        ("gfx1100", f"{LOADS}|{STORES}", ["s_clause 0x1 > global_load_b32", "s_clause 0x1 > global_store_b32"]),
        ("gfx1010", LOADS.replace("|", "|s_nop 0|"), []),
        ("gfx1100", "v0 = v_not_b32 v1|v2 = v_bfrev_b32 v0", ["s_delay_alu instid0(VALU_DEP_1) > v_bfrev_b32"]),
        (
            "gfx1201",
            "v0 = v_rcp_f32 v1|v2 = v_not_b32 v0|s0 = s_mov_b32 0|v3 = v_bfrev_b32 v2",
            ["s_delay_alu instid0(TRANS32_DEP_1) | instskip(SKIP_1) | instid1(VALU_DEP_1) > v_not_b32"],
        ),
        (
            "gfx1100",
            "global_store_b32 v[8:9], off, v200",
            ["s_nop 0 > s_endpgm", "s_sendmsg sendmsg(MSG_DEALLOC_VGPRS) > s_endpgm"],
        ),
        ("gfx1150", "shader @main|global_store_b32 v[8:9], off, v200|exp v0, v0, v0, v0 .target=0", []),
        ("gfx1100", "function @f|global_store_b32 v[8:9], off, v200", []),
        ("gfx1100", "kernel @k frame_size=4|scratch_store_b32 off, off, v200", []),
    ],
)
def test_hints(mcpu, text, expected):
    assert added_by(insert_hints, parsed(mcpu, text + "|s_endpgm")) == expected


def pairs_in(mcpu, text, features=""):
    function = parsed(mcpu, text + "|s_endpgm", features)
    pair_instructions(function)
    return sum(instruction.dual is not None for instruction in instructions(function))


@pytest.mark.parametrize(
    ("text", "pairs"),
    [
        ("v0 = v_add_f32 v2, v3|v1 = v_mul_f32 v4, v5", 1),
        ("v0 = v_add_f32 v2, v3|v1 = v_mul_f32 v6, v7", 1),  # the banks clash until one is commuted
        ("v0 = v_and_b32 v2, v3|v9 = v_not_b32 v9|v1 = v_mov_b32 1", 1),
        ("v0 = v_add_f32 v2, v3|v8 = v_mul_f32 v4, v5", 0),
        ("v0 = v_add_f32 v2, v3|v1 = v_mul_f32 v0, v5", 0),
        ("v0 = v_add_f32 100, v3|v1 = v_mul_f32 200, v5", 0),
        ("v0 = v_and_b32 v2, v3|v1 = v_and_b32 v4, v5", 0),
        ("v0 = v_add_f32 v2, v3|exec_lo = s_mov_b32 s0|v1 = v_mul_f32 v4, v5", 0),
        ("v0 = v_add_f32 v2, v3|v1 = v_mul_f32 v4, v5 clamp", 0),
    ],
)
def test_pairing_rules(text, pairs):
    assert pairs_in("gfx1100", text) == pairs
    assert pairs_in("gfx1100", text, "+wavefrontsize64") == 0


def test_gfx11_reads_an_even_and_an_odd_vgpr_through_each_port():
    same_parity = "v0 = v_add_f32 v2, v4|v1 = v_mul_f32 v4, v6"
    assert [pairs_in(mcpu, same_parity) for mcpu in ("gfx1100", "gfx1150", "gfx1201")] == [0, 0, 1]


def random_code(seed):
    chance = random.Random(seed)
    shapes = [
        "{d} = v_add_f32 {any}, {any}",
        "{d} = v_sub_f32 {any}, {v}",
        "{d} = v_fmac_f32 {any}, {v}, {d}",
        "{d} = v_mov_b32 {any}",
        "{d} = v_fmamk_f32 {v}, 77, {v}",
        "{d} = v_fmaak_f32 {v}, {v}, 99",
        "{d} = v_cndmask_b32 {any}, {v}, vcc_lo",
        "{d} = v_and_b32 {v}, {any}",
        "{d} = v_lshlrev_b32 {any}, {v}",
        "{d} = v_not_b32 {v}",
        "s0 = s_not_b32 s1",
        "vcc_lo = v_cmp_eq_u32 {v}, {v}",
        "{d} = ds_load_b32 {v}",
    ]
    lines = []
    for _ in range(400):
        line = chance.choice(shapes).replace("{d}", f"v{chance.randrange(12)}")
        line = line.replace("{any}", chance.choice(["{v}", "{v}", "s0", "s1", "1", "77"]), 1).replace("{any}", "{v}")
        while "{v}" in line:
            line = line.replace("{v}", f"v{chance.randrange(12)}", 1)
        lines.append(line)
    return "|".join([*lines, "s_endpgm"])


def final_values(function):
    """Runs the code on hashes; the halves of a pair both read before either writes."""
    registers = {}
    for instruction in instructions(function):
        writes = {}
        for half in filter(None, (instruction, instruction.dual)):
            name = half.opcode.name
            values = [registers.get(source.register, (source.register, source.value)) for source in half.srcs]
            if half.opcode.swapped:
                name, values[:2] = min(name, half.opcode.swapped), oriented(half.opcode, values[:2])
            writes.update({result.register: hash((name, *values)) for result in half.defs})
        registers.update(writes)
        yield from writes.values()


def oriented(opcode, pair):
    if opcode.swapped == opcode.name:
        return sorted(pair, key=str)
    return pair if opcode.name < opcode.swapped else pair[::-1]


@pytest.mark.parametrize("mcpu", ["gfx1100", "gfx1201"])
def test_pairing_computes_the_same_values(mcpu):
    for seed in range(5):
        function = parsed(mcpu, random_code(seed))
        expected = sorted(final_values(function))
        pair_instructions(function)
        assert len(instructions(function)) < 380
        assert sorted(final_values(function)) == expected


@pytest.mark.llvm
@pytest.mark.parametrize("mcpu", ["gfx1100", "gfx1201"])
def test_llvm_accepts_every_pair(mcpu):
    function = parsed(mcpu, "|".join(random_code(seed) for seed in range(5)))
    pair_instructions(function)
    pairs = [format_instruction(each, function.chip) for each in instructions(function) if each.dual]
    command = ["llvm-mc-22", "-triple=amdgcn", f"-mcpu={mcpu}"]
    done = subprocess.run(command, input="\n".join(pairs), capture_output=True, text=True, check=False)
    assert (done.stderr, done.stdout.count("::")) == ("", len(pairs))
