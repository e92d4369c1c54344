"""Labels, symbols and errors in one line of assembly."""

from random import Random

import pytest
from isa_samples import machine_code, random_instruction

from wavec.errors import CompileError
from wavec.isa.chips import find_chip
from wavec.isa.parser import parse_instruction
from wavec.isa.printer import format_instruction


@pytest.mark.parametrize(
    ("mcpu", "line", "message", "culprit"),
    [
        ("gfx900", "v_addd_f32 v0, v1, v2", "did you mean 'v_add_f32'", "v_ad"),
        ("gfx900", "v_add_f32 v0, v1", "expected an operand", ""),
        ("gfx900", "v_add_f64 v[0:1], v2, v[4:5]", "expected 2 registers", "v2,"),
        ("gfx900", "s_mov_b64 s[1:2], 0", "multiple of 2", "s[1"),
        ("gfx90a", "v_add_f64 v[0:1], v[3:4], 0", "multiple of 2", "v[3"),
        ("gfx900", "s_mov_b32 s0, s102", "no s102", "s102"),
        ("gfx900", "s_mov_b32 s0, null", "no null", "null"),
        ("gfx900", "v_mov_b32 v0, 0x100000000", "does not fit", "0x1"),
        ("gfx900", "  v_add_f32 v0, s0, s1", "constant bus", "v_add"),
        ("gfx1030", "  v_div_fmas_f32 v0, vcc_lo, s1, v2", "constant bus", "v_div"),
        ("gfx900", "v_add_f32_e32 v0, -v0, v1", "long encoding", "v_add"),
        ("gfx900", "v_and_b32 v0, v0, v1 glc", "takes no 'glc'", "glc"),
        ("gfx900", "global_load_dword v0, v[0:1], off offset:4096", "out of range", "global"),
        ("gfx900", "buffer_load_dword v0, v1, s[0:3], 0", "offen", "buffer"),
        ("gfx900", "s_waitcnt lgkmcnt(16)", "between 0 and 15", "16"),
        ("gfx1201", "v_dot4_f32_bf8_bf8 v9, v1, v2, s3 row_share:0", "do not go with DPP", "v_dot4"),
        ("gfx1100", "v_dual_mov_b32 v0, v1 :: v_dual_mov_b32 v2, v2", "even", "v_dual"),
    ],
)
def test_errors_point_at_the_culprit(mcpu, line, message, culprit):
    with pytest.raises(CompileError, match=message) as caught:
        parse_instruction(line, find_chip(mcpu))
    assert caught.value.position == (line.index(culprit) if culprit else len(line))


def test_labels_are_numbered_as_they_come():
    chip, labels = find_chip("gfx900"), {}
    lines = ["s_branch .L1", 's_cbranch_scc0 "a b" ; why', "s_cbranch_execz .L1"]
    assert [parse_instruction(line, chip, labels).target for line in lines] == [0, 1, 0]
    assert list(labels) == [".L1", "a b"]


@pytest.mark.parametrize("operand", ["f@rel32@lo+4", '"v0"@abs32@hi-8', "size"])
def test_a_symbol_is_a_zero_literal(operand):
    chip = find_chip("gfx900")
    instruction = parse_instruction(f"s_add_u32 s0, s0, {operand}", chip)
    assert format_instruction(instruction, chip) == f"s_add_u32 s0, s0, {operand}"
    assert machine_code(instruction, chip).hex() == "00ff008000000000"


@pytest.mark.parametrize("mcpu", ["gfx700", "gfx950", "gfx1100", "gfx1201"])
def test_mistyped_lines_are_encoded_or_refused(mcpu):
    chip, random = find_chip(mcpu), Random(mcpu)
    outcomes = set()
    for opcode in chip.table.all_opcodes():
        line = format_instruction(random_instruction(random, opcode, chip), chip)
        at = random.randint(len(line.split()[0]), len(line))
        line = line[:at] + random.choice([" ", *(" " + mark for mark in ',[]:-|(9v"'), " off"]) + line[at + 1 :]
        try:
            outcomes.add(len(machine_code(parse_instruction(line, chip), chip)) % 4)
        except CompileError:
            outcomes.add("refused")
    assert outcomes == {0, "refused"}
