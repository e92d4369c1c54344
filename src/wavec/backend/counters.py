"""Makes a loop test its counter after the step, so that the old value needs no register and no copy."""

from wavec.facts.known_bits import maximum
from wavec.ir import ops
from wavec.ir.module import Function
from wavec.ir.types import I32
from wavec.ir.values import SCALAR, Loop, Value, constant
from wavec.optimise.loops import back_edge, find_induction, is_invariant, preheader_of


def compare_counters_after_step(function: Function) -> None:
    """For legal IR whose uses are counted. No rule may run afterwards, since one would undo it."""
    for loop in function.loops:
        latch = loop.header.preds[back_edge(loop)]
        latch = latch.preds[0] if len(latch.values) == len(latch.preds) == 1 else latch
        last = latch.values[-1]
        if last.op == ops.BRANCH and ops.EQ <= last.args[0].op <= ops.SLE:
            test = last.args[0]
            if test.uses == 1 and test.level == SCALAR and test.block is latch and test.args[0].type is I32:
                if _move_past_step(test, 0, loop) or _move_past_step(test, 1, loop):
                    latch.values.remove(test)
                    latch.values.insert(-1, test)


def _move_past_step(test: Value, side: int, loop: Loop) -> bool:
    counter, limit = find_induction(test.args[side], loop), test.args[1 - side]
    if counter is None or counter.step.op != ops.CONST or counter.increment.block is not test.block:
        return False
    step = counter.step.imm
    keeps_order = max(maximum(counter.phi), maximum(limit)) + step < 1 << 31
    if not is_invariant(limit, loop) or not (test.op <= ops.NE or keeps_order):
        return False
    if limit.op == ops.CONST:
        moved = constant(I32, limit.imm + step)
    else:
        moved = Value(ops.ADD, I32, [limit, counter.step], 0, 0, test.position)
        moved.block, moved.uses = preheader_of(loop), 1
        preheader_of(loop).values.insert(-1, moved)
    test.args[side], test.args[1 - side] = counter.increment, moved
    counter.increment.uses += 1
    return True
