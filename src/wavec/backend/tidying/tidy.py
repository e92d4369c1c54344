"""Clears up after allocation: needless blocks, branches and scalar code, and long forms of instructions."""

from wavec.backend.tidying.compare_into_exec import compare_into_exec
from wavec.backend.tidying.dead_scalars import ScalarLiveness, scalar_writes
from wavec.backend.tidying.exec_updates import fuse_exec_updates
from wavec.backend.tidying.flag_moves import move_flags_directly
from wavec.backend.tidying.hoist_moves import hoist_moves
from wavec.backend.tidying.known_constants import drop_known_constants
from wavec.backend.tidying.merge_moves import merge_moves, repeats_a_move, reuse_scalars
from wavec.backend.tidying.shorten import shorten
from wavec.isa.instruction import Instruction
from wavec.isa.opcode import BRANCH, CROSS_LANE, ENDS_FLOW, LOADS, MATRIX, READS_EXEC, SALU, SIDE_EFFECT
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
    for block in function.blocks:
        block.lane_preds.clear()
        block.lane_succs.clear()
    if len(function.blocks) > 1:
        _simplify_flow(function)
        drop_known_constants(function)
    elif function.chip.has_addr64:  # allocation often makes a resource's constant words again in another place
        ScalarLiveness(function).remove_dead()
    for block in function.blocks:
        if function.chip.has_addr64 or repeats_a_move(block, function.chip):
            reuse_scalars(block, function.chip)
        merge_moves(block, function.chip)
        if function.chip.valu_reads_scc:
            move_flags_directly(block)
        for instruction in block.instructions:
            shorten(instruction, function.chip)
    if function.kind == SHADER:
        _run_off_the_end(function)
    for block, following in zip(function.blocks, function.blocks[1:]):
        _fall_through(function, block, following)


def _simplify_flow(function: MachineFunction) -> None:
    """Dead code can empty a block, and a branch that goes can leave its condition dead."""
    _simplify_graph(function)
    liveness = ScalarLiveness(function)
    for _ in range(_ROUNDS):
        block_count = len(function.blocks)
        liveness.remove_dead()
        lost_branch = _drop_short_skips(function, liveness)
        hoisted = hoist_moves(function, liveness)
        lost_branch |= _simplify_graph(function)
        if lost_branch or hoisted or len(function.blocks) < block_count:
            liveness = ScalarLiveness(function)
        if not lost_branch:
            break
    for block in function.blocks:
        compare_into_exec(function.chip, block, liveness.live_out(block))
        fuse_exec_updates(function.chip, block)


def _simplify_graph(function: MachineFunction) -> bool:
    """Returns whether a conditional branch went."""
    destinations = _destinations(function)
    lost_branch = False
    for block in function.blocks:
        code, succs = block.instructions, block.succs
        block.preds.clear()
        succs.clear()
        for index in range(first_branch(block), len(code)):
            succs.append(destinations[code[index].target])
            code[index].target = succs[-1].label
        if len(succs) == 2 and succs[0] is succs[1]:
            del code[-2]
            del succs[0]
            lost_branch = True
    _link_reachable(function)
    _merge_straight_lines(function)
    return lost_branch


def _destinations(function: MachineFunction) -> dict[int, MachineBlock]:
    """For each label, the first block on the way from it that does something."""
    found = {block.label: block for block in function.blocks}
    for block in reversed(function.blocks):
        if len(block.instructions) == 1 and block.instructions[0].opcode.flags & BRANCH:
            found[block.label] = found[block.instructions[0].target]
    return found


def _link_reachable(function: MachineFunction) -> None:
    """Takes blocks without preds."""
    entry = function.blocks[0]
    work = [entry]
    while work:
        block = work.pop()
        for succ in block.succs:
            if not succ.preds and succ is not entry:
                work.append(succ)
            succ.preds.append(block)
    function.blocks = [block for block in function.blocks if block.preds or block is entry]


def _merge_straight_lines(function: MachineFunction) -> None:
    merged = function.blocks[:1]
    for block in function.blocks[1:]:
        last = merged[-1]
        if len(last.succs) == 1 and len(block.preds) == 1 and block.preds[0] is last:
            last.instructions.pop()
            last.instructions.extend(block.instructions)
            last.succs = block.succs
            for succ in block.succs:
                succ.preds[succ.preds.index(block)] = last
        else:
            merged.append(block)
    function.blocks = merged
    function.renumber()


def _drop_short_skips(function: MachineFunction, liveness: ScalarLiveness) -> bool:
    """Removes each branch that, when no lane is active, goes round a short block that would then do nothing."""
    dropped = False
    for block, body in zip(function.blocks, function.blocks[1:]):
        if len(block.succs) == 2 and len(body.succs) == 1 and body in block.succs and body.succs[0] in block.succs:
            branch, join = block.instructions[-2], body.succs[0]
            skipping = "s_cbranch_execz" if branch.target == join.label else "s_cbranch_execnz"
            if branch.opcode.name == skipping and _is_idle_without_lanes(body, liveness.live_in[join.index]):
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
