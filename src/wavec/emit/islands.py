"""Branches that reach further than 128 KiB, as chains of `s_branch` islands. These need no registers and keep SCC."""

from bisect import bisect_left

from wavec.isa.encoder import encoded_size
from wavec.isa.instruction import Instruction
from wavec.isa.opcode import ENDS_FLOW
from wavec.isa.operands import NULL, immediate, physical
from wavec.mir.function import MachineBlock, MachineFunction
from wavec.native import Final, final

_SPACING: Final = 32 * 1024
_REACH: Final = 96 * 1024  # the rest of a branch's range is left for the islands themselves
# Each starts a sequence of at most so many more instructions that must stay together. They do not nest.
_SEQUENCE_LENGTHS: Final = {"s_clause": 64, "s_getpc_b64": 8, "s_set_gpr_idx_on": 8}


@final
class _Site:
    """A place for islands, just before a block."""

    def __init__(self, block: MachineBlock) -> None:
        self.block = block
        self.islands: dict[int, MachineBlock] = {}  # by the label that each leads to in the end


def add_islands(function: MachineFunction) -> None:
    """Only `blocks` and the branches are kept up to date, not the graphs."""
    starts: dict[int, int] = {}
    branches: list[tuple[int, Instruction]] = []
    sites = _make_sites(function, starts, branches)
    places = [starts[site.block.label] for site in sites]
    for address, branch in branches:
        label = branch.target
        while abs(starts[label] - address) > _REACH:
            forward = starts[label] > address
            index = bisect_left(places, address + _REACH) - 1 if forward else bisect_left(places, address - _REACH)
            islands = sites[index].islands
            is_new = label not in islands
            if is_new:
                islands[label] = function.new_block()
                islands[label].instructions.append(_jump(function, label))
            branch.target = islands[label].label
            if not is_new:
                break
            address, branch = places[index], islands[label].instructions[0]
    _place_islands(function, {site.block.label: site for site in sites if site.islands})


def _make_sites(
    function: MachineFunction, starts: dict[int, int], branches: list[tuple[int, Instruction]]
) -> list[_Site]:
    """Split blocks about every _SPACING bytes, and note the address of each block and branch."""
    sites: list[_Site] = []
    blocks: list[MachineBlock] = []
    address = last_site = bound = 0
    for block in function.blocks:
        instructions, block.instructions = block.instructions, []
        blocks.append(block)
        starts[block.label] = address
        for instruction in instructions:
            if address - last_site >= _SPACING and (bound <= 0 or instruction.opcode.name in _SEQUENCE_LENGTHS):
                blocks.append(function.new_block())
                sites.append(_Site(blocks[-1]))
                starts[blocks[-1].label] = last_site = address
            blocks[-1].instructions.append(instruction)
            if instruction.target >= 0:
                branches.append((address, instruction))
            address += encoded_size(instruction, function.chip)
            bound = max(bound - 1, _SEQUENCE_LENGTHS.get(instruction.opcode.name, 0))
    function.blocks = blocks
    return sites


def _place_islands(function: MachineFunction, sites: dict[int, _Site]) -> None:
    blocks: list[MachineBlock] = []
    for block in function.blocks:
        if block.label in sites:
            before = blocks[-1].instructions
            if not (before and before[-1].opcode.flags & ENDS_FLOW):
                before += _jump_over(function, block.label)
            blocks += sites[block.label].islands.values()
        blocks.append(block)
    function.blocks = blocks
    function.renumber()


def _jump_over(function: MachineFunction, label: int) -> list[Instruction]:
    chip = function.chip
    if not 1010 <= chip.level < 1030:
        return [_jump(function, label)]
    # On gfx10.1 a branch between an LDS and a memory access is a hazard, which this wait clears.
    return [Instruction(chip.opcode("s_waitcnt_vscnt"), [], [physical(NULL), immediate(0)]), _jump(function, label)]


def _jump(function: MachineFunction, label: int) -> Instruction:
    jump = Instruction(function.chip.opcode("s_branch"), [], [], function.position)
    jump.target = label
    return jump
