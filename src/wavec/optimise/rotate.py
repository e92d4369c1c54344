"""Moves a loop's test from its top to its bottom, and puts a copy before the loop."""

from wavec.ir import ops
from wavec.ir.copy import copy_blocks
from wavec.ir.dead import remove_dead_values
from wavec.ir.edit import copy_edge, gather_edges, remove_pred
from wavec.ir.module import Function
from wavec.ir.ssa import Duplicates
from wavec.ir.values import Loop, Value
from wavec.native import Final
from wavec.optimise.loops import back_edge
from wavec.optimise.speculation import cost, is_speculable
from wavec.optimise.unit import Unit

_MAX_HEADER_COST: Final = 16


def rotate_loops(unit: Unit) -> bool:
    function = unit.function
    loops = [loop for loop in function.loops if _tests_at_top(loop)]
    if not loops:
        return False
    remove_dead_values(function)
    for loop in loops:
        _sink_increments(loop)
    duplicates = Duplicates()
    for loop in loops:
        _rotate(function, loop, duplicates)
    duplicates.repair(function)
    unit.is_raw = True
    return True


def _tests_at_top(loop: Loop) -> bool:
    header = loop.header
    if header.values[-1].op != ops.BRANCH or all(loop.contains(succ) for succ in header.succs):
        return False
    if any(loop.contains(pred) and len(pred.succs) > 1 for pred in header.preds):
        return False
    total = 0
    for value in header.values:
        total += cost(value)
        if total > _MAX_HEADER_COST or value.flags & ops.CONVERGENT or value.op == ops.ASM or value.op == ops.ALLOCA:
            return False
    return True


def _sink_increments(loop: Loop) -> None:
    """An increment that stayed in the header would become a second counter, one trip ahead."""
    header, back = loop.header, back_edge(loop)
    for phi in header.phis if back >= 0 else []:
        increment, latch = phi.args[back], header.preds[back]
        if increment.block is header and increment.uses == 1 and is_speculable(increment):
            header.values.remove(increment)
            latch.values.insert(len(latch.values) - 1, increment)
            increment.block = latch


def _rotate(function: Function, loop: Loop, duplicates: Duplicates) -> None:
    header = loop.header
    body = header.succs[0 if loop.contains(header.succs[0]) else 1]
    gather_edges(function, body, [body.preds.index(header)])  # the new header, which no inner loop shares
    mapping: dict[Value, Value] = {}
    guard = copy_blocks([header], mapping, {})[0]
    function.blocks.append(guard)
    for pred in header.preds.copy():
        if loop.contains(pred):
            remove_pred(guard, pred)
        else:
            remove_pred(header, pred)
            pred.succs[pred.succs.index(header)] = guard
    for succ in header.succs:
        copy_edge(succ, header, guard, mapping)
    duplicates.add(header, header, {})
    duplicates.add(header, guard, mapping)
