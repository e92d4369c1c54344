"""Simplifies the control-flow graph: constant branches go, blocks merge, and short arms become selects."""

from wavec.ir import ops
from wavec.ir.edit import keep_only_edge, place_of
from wavec.ir.graph import analyse
from wavec.ir.values import Block
from wavec.native import Final
from wavec.optimise.if_conversion import convert_to_selects, join_conditions
from wavec.optimise.unit import Unit

_MAX_ROUNDS: Final = 8
_SHORT_BLOCK: Final = 64
_ANY_LENGTH: Final = 1 << 40


def simplify_flow(unit: Unit) -> bool:
    function = unit.function
    changed = False
    for _ in range(_MAX_ROUNDS if len(function.blocks) > 1 else 0):
        if not _sweep(function.blocks, _ANY_LENGTH):
            break
        # Backward, inner conditions are converted before outer ones, but a chain would be copied again and again.
        _sweep(function.blocks[::-1], _SHORT_BLOCK)
        changed = True
        function.blocks = [block for block in function.blocks if block.values]
        analyse(function)
        function.apply_forwards()
    return changed


def _sweep(blocks: list[Block], longest_absorbed: int) -> bool:
    """A block that has been absorbed is left without values and edges."""
    changed = False
    for block in blocks:
        while block.succs and _improve(block, longest_absorbed):
            changed = True
    return changed


def _improve(block: Block, longest_absorbed: int) -> bool:
    terminator = block.values[-1]
    if terminator.op == ops.JUMP:
        return len(block.succs[0].values) <= longest_absorbed and _absorb_successor(block)
    taken = _known_edge(block)
    if taken >= 0:
        keep_only_edge(block, taken)
        return True
    return terminator.op == ops.BRANCH and (convert_to_selects(block) or join_conditions(block))


def _known_edge(block: Block) -> int:
    terminator = block.values[-1]
    condition = terminator.args[0].resolved()
    if condition.op != ops.CONST:
        return 0 if block.succs.count(block.succs[0]) == len(block.succs) else -1
    if terminator.op == ops.BRANCH:
        return 1 - condition.imm
    for index in range(1, len(terminator.args)):
        if terminator.args[index].imm == condition.imm:
            return index
    return 0


def _absorb_successor(block: Block) -> bool:
    succ = block.succs[0]
    if len(succ.preds) != 1 or succ.index <= block.index:
        return False
    for phi in succ.phis:
        if phi.args[0].resolved() is not phi:
            phi.forward = phi.args[0]
    block.values.pop()
    for value in succ.values:
        block.append(value)
    block.succs = succ.succs
    for following in block.succs:
        following.preds[place_of(succ, following)] = block
    succ.phis, succ.values, succ.preds, succ.succs = [], [], [], []
    return True
