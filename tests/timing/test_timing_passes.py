"""What the back end does to save stalls. Each result is checked on the strict emulator too."""

import re

import pytest
from support import checked, kernel

from wavec.backend.finish.hazards import fix_hazards
from wavec.isa.chips import find_chip
from wavec.isa.parser import parse_instruction
from wavec.mir.function import KERNEL, MachineBlock, MachineFunction
from wavec.mir.interface import Interface
from wavec.verify.static import check_function

COMPARE, SELECT = "v_cmp_eq_u32 vcc, v0, v1", "v_cndmask_b32 v2, v3, v4, vcc"


def fixed(mcpu, *lines):
    """For each instruction that the pass leaves, its place among the lines, or its name if it is a fix."""
    chip = find_chip(mcpu)
    function = MachineFunction("f", KERNEL, chip, Interface())
    function.blocks.append(MachineBlock(0))
    given = [parse_instruction(line, chip) for line in (*lines, "s_endpgm")]
    function.blocks[0].instructions = list(given)
    fix_hazards(function)
    assert not check_function(function)
    return [given.index(each) if each in given else each.opcode.name for each in function.blocks[0].instructions[:-1]]


def test_later_instructions_fill_wait_states():
    assert fixed("gfx942", COMPARE, SELECT, "v_not_b32 v5, v2", "v_not_b32 v6, v0", "s_not_b32 s0, s1") == [
        0,
        3,
        4,
        1,
        2,
    ]


@pytest.mark.parametrize(
    "rest",
    [
        ["v_not_b32 v5, v2"],
        ["v_not_b32 v3, v0"],
        ["v_not_b32 v2, v0"],
        ["s_mov_b32 m0, 0"],
        ["s_waitcnt vmcnt(0)", "v_not_b32 v5, v6"],
        ["s_mov_b64 exec, 1", "v_not_b32 v5, v6"],
        ["s_getpc_b64 s[0:1]", "v_not_b32 v5, v6"],
        ["s_cselect_b32 s0, 1, 2", "s_not_b32 s1, s2"],
        ["global_store_dword v2, v5, s[0:1]", "v_not_b32 v5, v6"],
    ],
)
def test_what_must_keep_its_place_fills_nothing(rest):
    assert fixed("gfx942", COMPARE, SELECT, *rest) == [0, "s_nop", *range(1, 2 + len(rest))]


def test_one_wait_covers_all_exposed_sgpr_writes():
    reads = ["v_cndmask_b32 v2, v3, v4, vcc_lo", "v_add_nc_u32 v5, s0, v5"]
    assert (
        fixed("gfx1201", *reads, "v_cmp_eq_u32 vcc_lo, v0, v1", "s_mov_b32 s0, 1", *reads).count("s_waitcnt_depctr")
        == 1
    )


def test_gfx12_gives_what_the_valu_reads_a_fresh_pair():
    steps = "".join(
        f"%s{n} = mul i32 %n, {77 + n}\n%c{n} = icmp ult i32 %v{n}, %s{n}\n%w{n} = xor i32 %v{n}, %s{n}\n"
        f"%v{n + 1} = select i1 %c{n}, i32 %w{n}, i32 %lane\n"
        for n in range(6)
    )
    program = checked(kernel(f"%v0 = add i32 %x, 1\n{steps}store i32 %v6, ptr addrspace(1) %out\nret void"), "gfx1201")
    assert "s_wait_alu" not in program.assembly()


@pytest.mark.parametrize("mcpu", ["gfx942", "gfx1100"])
def test_hidden_arguments_are_loaded_with_the_others(mcpu):
    body = """
  %some = icmp ult i32 %lane, %n
  br i1 %some, label %then, label %done
then:
  %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %groups = load i32, ptr addrspace(4) %hidden
  %sum = add i32 %x, %groups
  store i32 %sum, ptr addrspace(1) %out
  br label %done
done:
  ret void"""
    assembly = checked(kernel(body), mcpu, trials=4).assembly()
    assert "s_load" not in re.split("lgkmcnt", assembly, maxsplit=1)[1]
