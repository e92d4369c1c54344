import random
import re
from pathlib import Path

import pytest

import wavec
from wavec.isa.chips import find_chip
from wavec.mir.parser import parse_machine_function, parse_machine_module
from wavec.mir.printer import print_machine_module

EVERYTHING = r"""chip gfx1100 features="+cumode" triple="amdgcn--" code_object_version=5

data @"odd \22name" align=8 constant=true content="a\00\5C" size=16
  pointer 8 @k -4

kernel @k allocated=false callees=("" f) frame_size=16 inputs=(kernarg_segment_ptr) required_workgroup_size=(1 2 3) ieee=false
  argument x 0 8 global_buffer address_space=global is_const=true pointee_align=4
  detail language_version=(2 0)
bb0:
  {%s0 %s1}@s0, {%v2}@v0 = p_entry
  {%s3 %s4} = p_address @f("rel32" 0)
  %v5 = v_add_f32 %v2, 0x3f800000 clamp=true neg=1
  s_cbranch_scc1 bb7
bb3: has_lanes=false loop_depth=1
  lane[3], stack[7], %l8 = p_copy vcc_lo, v255, undef
  r[235:236] = s_mov_b64 0xffffffffffffffff:2
  s_branch bb7
bb7: preds=(bb3 bb0)
  %s6 = p_phi 1, %s0
  v0 = buffer_load_b32 v1, s[4:7], 0 alias=-1 offset=16 .offen=1
  v0 = v_mov_b32 v1 :: v1 = v_mul_f32 v2, v3
  s_endpgm
"""  # noqa: E501


def test_text_round_trips():
    assert print_machine_module(parse_machine_module(EVERYTHING)) == EVERYTHING


def test_defaults():
    function = parse_machine_function(
        "%s0 = s_mov_b32 -1\n %v0 = v_mov_b32 1.0\n s_cbranch_scc0 bb2\nbb1:\n s_endpgm\nbb2:\n s_branch bb1",
        find_chip("gfx900"),
    )
    entry, last, middle = function.blocks
    assert (entry.succs, last.preds, last.lane_preds) == ([middle, last], [entry, middle], [entry, middle])
    assert [each.defs[0].id for each in entry.instructions[:2]] == [0, 1]
    assert [each.srcs[0].value for each in entry.instructions[:2]] == [0xFFFFFFFF, 0x3F800000]
    assert not function.allocated
    allocated = parse_machine_function("chip gfx900\n v3, vcc = v_add_co_u32 s9, v0")
    assert (allocated.allocated, allocated.vgprs, allocated.sgprs, allocated.uses_vcc) == (True, 4, 10, True)


def test_the_example_in_the_manual_parses():
    page = (Path(__file__).parents[2] / "docs/machine-ir.md").read_text()
    assert parse_machine_function(re.search(r"```\n(chip.*?)```", page, re.S)[1]).name == "double"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("v0 = v_nothing v1", "2:6: error: gfx900 has no opcode 'v_nothing'"),
        ("v0 = v_mov_b32 v256", "2:16: error: 'v256' is not an operand"),
        ("v0 = v_mov_b32", "has 1 results and 1 sources"),
        ("s_branch bb9", "there is no block bb9"),
        ('kernel @"k', "this string has no end"),
        ("kernel @k vgprs=many", "'vgprs' takes a value of type int"),
    ],
)
def test_errors_are_located(line, message):
    with pytest.raises(wavec.CompileError) as caught:
        parse_machine_module("chip gfx900\n" + line)
    assert message in str(caught.value)


def test_mutated_text_is_refused_or_round_trips():
    generator = random.Random(2)
    tokens = re.findall(r"\w+|\W", EVERYTHING)
    accepted = 0
    for _ in range(300):
        mutated = list(tokens)
        mutated[generator.randrange(len(tokens))] = generator.choice([*tokens, "", "é", "-1", "9" * 30])
        try:
            printed = print_machine_module(parse_machine_module("".join(mutated)))
        except wavec.CompileError:
            continue
        accepted += 1
        assert print_machine_module(parse_machine_module(printed)) == printed
    assert accepted > 10
