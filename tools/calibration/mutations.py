"""The ways to spoil one wait or hazard fix."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from wavec.isa.chips import Chip
from wavec.isa.instruction import Instruction
from wavec.isa.operands import NULL, VCC
from wavec.isa.wait_rules import counters
from wavec.mir.function import MachineBlock, MachineFunction

CACHE_LINE = 64
WAITS = "waits"
FIXES = "hazard fixes"


@dataclass(frozen=True)
class Site:
    group: str
    block: MachineBlock
    index: int
    original: Instruction
    replacement: list[Instruction]


def is_fix(instruction: Instruction, following: Instruction | None) -> bool:
    name = instruction.opcode.name
    if name == "s_mov_b32":
        return instruction.defs[0].register == NULL
    if name == "s_mov_b64":
        return instruction.defs[0].register == instruction.srcs[0].register == VCC
    if name == "v_mov_b32":
        permutes = following is not None and following.opcode.name.startswith("v_permlane")
        return permutes and instruction.defs[0].register == instruction.srcs[0].register and not instruction.fields
    return name in ("s_nop", "v_nop", "s_waitcnt_depctr")


def is_padding(rest_of_block: list[Instruction]) -> bool:
    """The assembler aligns loops, and the code after a kernel's preamble, with s_nop 0."""
    aligned = (rest_of_block[-1].position + 4) % CACHE_LINE == 0
    return aligned and all(each.opcode.name == "s_nop" and not each.srcs[0].value for each in rest_of_block)


def shortened(fix: Instruction, chip: Chip) -> list[Instruction]:
    """An s_nop loses only one wait state, so that the count is tested too."""
    if fix.opcode.name == "s_nop" and fix.srcs[0].value:
        return [counters.control(chip, "s_nop", fix.srcs[0].value - 1, fix.position)]
    return []


def sites_of(function: MachineFunction) -> list[Site]:
    sites = []
    for block in function.blocks:
        for index, (instruction, following) in enumerate(zip(block.instructions, [*block.instructions[1:], None])):
            if counters.wait_of(instruction, function.chip) != counters.NOT_A_WAIT:
                sites.append(Site(WAITS, block, index, instruction, []))
            elif is_fix(instruction, following) and not is_padding(block.instructions[index:]):
                sites.append(Site(FIXES, block, index, instruction, shortened(instruction, function.chip)))
    return sites


@contextmanager
def applied(site: Site) -> Iterator[None]:
    intact = site.block.instructions
    site.block.instructions = intact[: site.index] + site.replacement + intact[site.index + 1 :]
    try:
        yield
    finally:
        site.block.instructions = intact
