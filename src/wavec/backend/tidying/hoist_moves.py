"""Moves register copies from a short arm of a branch to before the branch, in the hope of emptying the arm."""

from wavec.backend.tidying.dead_scalars import EXEC_BITS, ScalarLiveness, scalar_writes
from wavec.isa.instruction import Instruction
from wavec.isa.opcode import CONTROL, SIDE_EFFECT
from wavec.isa.operands import CONSTANT, SGPR, VCC
from wavec.isa.queries import overlap
from wavec.mir.function import MachineBlock, MachineFunction
from wavec.mir.queries import first_branch
from wavec.native import Final

_MOVES: Final = ("v_mov_b32", "v_mov_b64", "s_mov_b32", "s_mov_b64", "v_accvgpr_write_b32")
_REACH: Final = 160  # instructions of either arm to look at


def hoist_moves(function: MachineFunction, liveness: ScalarLiveness) -> bool:
    """Returns whether any rose."""
    hoisted = False
    for block in function.blocks:
        if len(block.succs) != 2 or block.succs[0] is block.succs[1]:
            continue
        arm, other = block.succs[0], block.succs[1]
        if _length(other) < _length(arm):
            arm, other = other, arm
        if len(arm.preds) != 1 or len(arm.instructions) > _REACH:
            continue
        if _are_harmless_before(arm, liveness.live_in(other)):
            risen = arm.instructions[:-1]
            del arm.instructions[:-1]
        else:
            risen = _take_shared_constants(arm, other) if len(other.preds) == 1 else []
        if risen:
            place = first_branch(block)
            block.instructions[place:place] = risen
            hoisted = True
    return hoisted


def _length(block: MachineBlock) -> int:
    return len(block.instructions) if len(block.preds) == 1 else _REACH + 1


def _are_harmless_before(arm: MachineBlock, live_in_other: int) -> bool:
    """Whether the arm only sets SGPRs that the other way does not read."""
    if len(arm.succs) != 1:
        return False
    for move in arm.instructions[:-1]:
        if move.opcode.name not in _MOVES or move.defs[0].bank != SGPR or move.defs[0].register >= VCC:
            return False
        if scalar_writes(move) & live_in_other:
            return False
    return True


def _take_shared_constants(arm: MachineBlock, other: MachineBlock) -> list[Instruction]:
    """Remove from both arms the constants that both set before any other use of the register."""
    theirs = _leading_constants(other)
    risen: list[Instruction] = []
    for key, move in _leading_constants(arm).items():
        if key in theirs:
            risen.append(move)
            arm.instructions.remove(move)
            other.instructions.remove(theirs[key])
    return risen


def _leading_constants(block: MachineBlock) -> dict[tuple[int, int, int], Instruction]:
    found: dict[tuple[int, int, int], Instruction] = {}
    before: list[Instruction] = []
    for instruction in block.instructions[:_REACH]:
        opcode = instruction.opcode
        if opcode.flags & SIDE_EFFECT or opcode.unit == CONTROL or scalar_writes(instruction) & EXEC_BITS:
            break
        if opcode.name in _MOVES and instruction.srcs[0].bank == CONSTANT and instruction.defs[0].bank != SGPR:
            written = instruction.defs
            if not any(overlap(written, earlier.srcs) or overlap(written, earlier.defs) for earlier in before):
                found[written[0].register, written[0].size, instruction.srcs[0].value] = instruction
        before.append(instruction)
    return found
