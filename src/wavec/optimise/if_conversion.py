"""Removes branches around short arms that have no side effects."""

from wavec.ir import ops
from wavec.ir.edit import place_of, remove_pred
from wavec.ir.types import I1, VECTOR
from wavec.ir.values import Block, Value, constant
from wavec.native import Final
from wavec.optimise.speculation import speculation_cost
from wavec.rules.matcher import is_same

_BUDGET: Final = 8  # about what a divergent branch and its join cost


def _is_arm(block: Block, successors: int) -> bool:
    return len(block.preds) == 1 and len(block.succs) == successors and not block.phis


def convert_to_selects(block: Block) -> bool:
    """For `if` and `if`-`else` alike."""
    if_true, if_false = block.succs[0], block.succs[1]
    true_arm = if_true if _is_arm(if_true, 1) and if_true.succs[0] is not block else block
    false_arm = if_false if _is_arm(if_false, 1) and if_false.succs[0] is not block else block
    if true_arm is not block and true_arm.succs[0] is if_false:
        false_arm = block
    elif false_arm is not block and false_arm.succs[0] is if_true:
        true_arm = block
    join = if_true if true_arm is block else true_arm.succs[0]
    if join is not (if_false if false_arm is block else false_arm.succs[0]) or join.index <= block.index:
        return False
    arms = [arm for arm in (true_arm, false_arm) if arm is not block]
    cost = sum([speculation_cost(arm, _BUDGET) for arm in arms])
    if cost > _BUDGET or cost + _select_cost(join, true_arm, false_arm) > _BUDGET:
        return False
    terminator = block.values.pop()
    for arm in arms:
        _move_values(arm, block)
    _merge_edges(block, terminator.args[0], join, true_arm, false_arm)
    terminator.op, terminator.args = ops.JUMP, []
    block.values.append(terminator)
    block.succs = [join]
    return True


def join_conditions(block: Block) -> bool:
    """Make one branch of two that share a target, as `a && b` and `a || b` give."""
    if block.loop is not None and block.loop.header is block and not block.loop.contains(block.succs[1]):
        return False  # The loop's own test stays apart, so that its trips can be counted.
    for side in range(2):
        second, shared = block.succs[side], block.succs[1 - side]
        if not _is_arm(second, 2) or second.values[-1].op != ops.BRANCH or second.succs.count(shared) != 1:
            continue
        if second.loop is not block.loop or shared.index <= block.index:
            continue
        room = _BUDGET // 2 - speculation_cost(second, _BUDGET)
        if room >= 0 and _select_cost(shared, block, second) <= room:
            _join(block, side)
            return True
    return False


def _join(block: Block, side: int) -> None:
    second, shared = block.succs[side], block.succs[1 - side]
    first_condition = block.values.pop().args[0]
    terminator, targets = second.values[-1], second.succs
    _move_values(second, block)
    _merge_edges(block, first_condition, shared, block if side else second, second if side else block)
    # A select, unlike `and`, keeps poison in the second condition from mattering when the first decides.
    choices = [terminator.args[0], constant(I1, 1 if targets[0] is shared else 0)]
    terminator.args = [_select(block, first_condition, choices[side], choices[1 - side])]
    block.append(terminator)
    block.succs = targets
    other = targets[1] if targets[0] is shared else targets[0]
    other.preds[place_of(second, other)] = block


def _select_cost(join: Block, first: Block, second: Block) -> int:
    left, right = place_of(first, join), place_of(second, join)
    total = 0
    for phi in join.phis:
        if not is_same(phi.args[left].resolved(), phi.args[right].resolved()):
            total += phi.type.words if phi.type.kind <= VECTOR else _BUDGET
    return total


def _move_values(arm: Block, block: Block) -> None:
    for value in arm.values[:-1]:
        block.append(value)
    arm.values, arm.preds, arm.succs = [], [], []


def _select(block: Block, condition: Value, if_true: Value, if_false: Value) -> Value:
    if is_same(if_true, if_false):
        return if_true
    return block.append(Value(ops.SELECT, if_true.type, [condition, if_true, if_false], 0, 0, condition.position))


def _merge_edges(block: Block, condition: Value, join: Block, if_true: Block, if_false: Block) -> None:
    """Make one edge from `block` of the two that reach `join` from `if_true` and `if_false`."""
    kept, dropped = place_of(if_true, join), place_of(if_false, join)
    for phi in join.phis:
        phi.args[kept] = _select(block, condition, phi.args[kept].resolved(), phi.args[dropped].resolved())
    remove_pred(join, if_false)
    join.preds[place_of(if_true, join)] = block
