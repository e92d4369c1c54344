"""Small questions about machine IR that several passes ask."""

from wavec.isa.instruction import Instruction
from wavec.isa.opcode import BRANCH
from wavec.isa.operands import Operand
from wavec.mir import pseudo
from wavec.mir.function import MachineBlock, MachineFunction


def words_of(operand: Operand) -> list[Operand]:
    """The virtual words in an operand."""
    return [operand] if operand.id >= 0 else operand.words


def count_uses(function: MachineFunction) -> list[int]:
    """By word."""
    uses = [0] * function.word_count
    for block in function.blocks:
        for instruction in block.phis + block.instructions:
            for source in instruction.srcs:
                for word in words_of(source):
                    uses[word.id] += 1
    return uses


def phi_preds(block: MachineBlock, phi: Instruction) -> list[MachineBlock]:
    return block.preds if phi.opcode is pseudo.PHI else block.lane_preds


def first_branch(block: MachineBlock) -> int:
    """The index of the first of the branches that end the block."""
    index = len(block.instructions)
    while index and block.instructions[index - 1].opcode.flags & BRANCH:
        index -= 1
    return index
