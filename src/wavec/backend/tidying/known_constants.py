"""Drops the move of a constant to a vector register that holds it already, as a loop's accumulators often do."""

from wavec.backend.finish.motion import blocks_motion
from wavec.isa.instruction import Instruction
from wavec.isa.opcode import BRANCH
from wavec.isa.operands import CONSTANT, SGPR
from wavec.mir.function import MachineBlock
from wavec.native import Final

_MOVES: Final = ("v_mov_b32", "v_mov_b64", "v_accvgpr_write_b32")


def drop_known_constants(block: MachineBlock, previous: MachineBlock | None, known: dict[int, int]) -> None:
    """`known` is by register. It lasts while exec stays the same, and passes on if nothing else leads here."""
    if len(block.preds) != 1 or block.preds[0] is not previous:
        known.clear()
    kept: list[Instruction] = []
    for instruction in block.instructions:
        if _moves_constant(instruction):
            if not _record(instruction, known):
                continue
        elif known:
            _forget(instruction, known)
        kept.append(instruction)
    block.instructions = kept


def _moves_constant(instruction: Instruction) -> bool:
    sources = instruction.srcs
    if len(sources) != 1 or sources[0].bank != CONSTANT or instruction.opcode.name not in _MOVES:
        return False
    return not (instruction.fields or instruction.dual or instruction.neg or instruction.abs or instruction.op_sel)


def _record(move: Instruction, known: dict[int, int]) -> bool:
    """Says whether the move changes anything."""
    result, changes = move.defs[0], False
    for index in range(result.size):
        word = move.srcs[0].value >> 32 * index & 0xFFFFFFFF
        changes |= known.get(result.register + index, -1) != word
        known[result.register + index] = word
    return changes


def _forget(instruction: Instruction, known: dict[int, int]) -> None:
    if instruction.dual is not None or (blocks_motion(instruction) and not instruction.opcode.flags & BRANCH):
        known.clear()
    for result in instruction.defs:
        if result.bank != SGPR:
            for register in range(result.register, result.register + result.size):
                known.pop(register, 0)
