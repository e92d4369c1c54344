"""Lets a vector move read SCC itself, rather than a copy of it in an SGPR."""

from wavec.backend.tidying.dead_scalars import scalar_reads, scalar_writes
from wavec.isa.instruction import Instruction
from wavec.isa.operands import CONSTANT, SCC, physical
from wavec.mir.function import MachineBlock
from wavec.native import Final

_REACH: Final = 16  # instructions in which the copy must be seen to die


def move_flags_directly(block: MachineBlock) -> None:
    code = block.instructions
    for index in range(len(code) - 2, -1, -1):
        copy, move = code[index], code[index + 1]
        if _copies_scc(copy) and move.opcode.name == "v_mov_b32" and not move.fields:
            if move.srcs[0] is copy.defs[0] and _dies(scalar_writes(copy), code[index + 2 : index + _REACH]):
                move.srcs = [physical(SCC)]
                del code[index]


def _copies_scc(instruction: Instruction) -> bool:
    if instruction.opcode.name != "s_cselect_b32":
        return False
    return [source.value if source.bank == CONSTANT else -1 for source in instruction.srcs] == [1, 0]


def _dies(register: int, following: list[Instruction]) -> bool:
    for instruction in following:
        if scalar_reads(instruction, 3) & register:
            return False
        if scalar_writes(instruction) & register or instruction.opcode.name == "s_endpgm":
            return True
    return False
