"""Clears up after allocation: needless blocks, branches and scalar code, and long forms of instructions."""

from wavec.backend.tidying.compare_into_exec import compare_into_exec
from wavec.backend.tidying.dead_scalars import ScalarLiveness, scalar_writes
from wavec.backend.tidying.exec_updates import fuse_exec_updates
from wavec.backend.tidying.flag_moves import move_flags_directly
from wavec.backend.tidying.graph import simplify_graph
from wavec.backend.tidying.hoist_moves import hoist_moves
from wavec.backend.tidying.known_constants import drop_known_constants
from wavec.backend.tidying.merge_moves import merge_moves, repeats_a_move, reuse_scalars
from wavec.backend.tidying.shorten import shorten
from wavec.isa.chips import Chip
from wavec.isa.instruction import Instruction
from wavec.isa.opcode import CROSS_LANE, ENDS_FLOW, LOADS, MATRIX, READS_EXEC, SALU, SIDE_EFFECT
from wavec.mir import pseudo
from wavec.mir.function import SHADER, MachineBlock, MachineFunction
from wavec.mir.queries import first_branch
from wavec.native import Final

_OPPOSITES: Final = {
    "s_cbranch_scc0": "s_cbranch_scc1",
    "s_cbranch_scc1": "s_cbranch_scc0",
    "s_cbranch_vccz": "s_cbranch_vccnz",
    "s_cbranch_vccnz": "s_cbranch_vccz",
    "s_cbranch_execz": "s_cbranch_execnz",
    "s_cbranch_execnz": "s_cbranch_execz",
}
_WORTH_SKIPPING: Final = 6  # issue slots; running fewer with no lanes costs about as much as a taken branch
_ROUNDS: Final = 3


def tidy(function: MachineFunction) -> None:
    """From here on a block may fall through, and only the wave's graph is kept."""
    chip, liveness = function.chip, ScalarLiveness(function)
    has_branches = len(function.blocks) > 1
    if has_branches:
        _simplify_flow(function, liveness)
    elif chip.has_addr64:  # allocation often makes a resource's constant words again in another place
        liveness.remove_dead()
    constants: dict[int, int] = {}
    previous: MachineBlock | None = None
    for block in function.blocks:
        if has_branches:
            compare_into_exec(chip, block, liveness.live_out(block))
            fuse_exec_updates(chip, block)
            drop_known_constants(block, previous, constants)
        _tidy_instructions(block, chip)
        previous = block
    if function.kind == SHADER:
        _run_off_the_end(function)
    for block, following in zip(function.blocks, function.blocks[1:]):
        _fall_through(function, block, following)


def _tidy_instructions(block: MachineBlock, chip: Chip) -> None:
    if chip.has_addr64 or repeats_a_move(block, chip):
        reuse_scalars(block, chip)
    merge_moves(block, chip)
    if chip.valu_reads_scc:
        move_flags_directly(block)
    for instruction in block.instructions:
        shorten(instruction, chip)


def _simplify_flow(function: MachineFunction, liveness: ScalarLiveness) -> None:
    """Dead code can empty a block, and a branch that goes can leave its condition dead."""
    simplify_graph(function)
    emptied = liveness.remove_dead()
    for _ in range(_ROUNDS):
        lost_branch = _drop_short_skips(function, liveness)
        hoisted = hoist_moves(function, liveness)
        if emptied or lost_branch or hoisted:
            lost_branch |= simplify_graph(function)
        if lost_branch or hoisted:
            emptied = liveness.remove_dead()
        if not lost_branch:
            break


def _drop_short_skips(function: MachineFunction, liveness: ScalarLiveness) -> bool:
    """Removes each branch that, when no lane is active, goes round a short block that would then do nothing."""
    dropped = False
    for block, body in zip(function.blocks, function.blocks[1:]):
        if len(block.succs) == 2 and len(body.succs) == 1 and body in block.succs and body.succs[0] in block.succs:
            branch, join = block.instructions[-2], body.succs[0]
            skipping = "s_cbranch_execz" if branch.target == join.label else "s_cbranch_execnz"
            if branch.opcode.name == skipping and _is_idle_without_lanes(body, liveness.live_in(join)):
                del block.instructions[-2]
                block.instructions[-1].target = body.label
                dropped = True
    return dropped


def _is_idle_without_lanes(block: MachineBlock, live_after: int) -> bool:
    cost = 0
    for instruction in block.instructions[:-1]:
        opcode = instruction.opcode
        cost += opcode.cost
        if cost >= _WORTH_SKIPPING or opcode.flags & (LOADS | SIDE_EFFECT | CROSS_LANE | MATRIX):
            return False
        if not (opcode.unit == SALU or opcode.flags & READS_EXEC) or scalar_writes(instruction) & live_after:
            return False
    return True


def _run_off_the_end(function: MachineFunction) -> None:
    """A shader that returns values is continued by whatever code is placed after it."""
    returning = [block for block in function.blocks if block.instructions[-1].opcode is pseudo.RETURN]
    for block in returning:
        block.instructions.pop()
    if not returning or returning == function.blocks[-1:]:
        return
    end = function.new_block()
    end.preds = returning
    function.blocks.append(end)
    function.renumber()
    for block in returning:
        jump = Instruction(function.chip.opcode("s_branch"), [], [], function.position)
        jump.target = end.label
        block.instructions.append(jump)
        block.succs = [end]


def _fall_through(function: MachineFunction, block: MachineBlock, following: MachineBlock) -> None:
    branches = block.instructions[first_branch(block) :]
    if not branches or not branches[-1].opcode.flags & ENDS_FLOW:
        return
    if branches[-1].target == following.label:
        block.instructions.pop()
    elif len(branches) == 2 and branches[0].target == following.label and branches[0].opcode.name in _OPPOSITES:
        branches[0].opcode = function.chip.opcode(_OPPOSITES[branches[0].opcode.name])
        branches[0].target = block.instructions.pop().target
    elif len(branches) == 2 and branches[0].opcode.name in _OPPOSITES and _goes_back(block, branches[1]):
        branches[0].opcode = function.chip.opcode(_OPPOSITES[branches[0].opcode.name])  # one branch for each trip
        branches[0].target, branches[1].target = branches[1].target, branches[0].target


def _goes_back(block: MachineBlock, branch: Instruction) -> bool:
    return any(succ.label == branch.target and succ.index <= block.index for succ in block.succs)
