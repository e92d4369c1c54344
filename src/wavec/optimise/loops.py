"""The shape of loops: preheaders, induction variables and trip counts."""

from wavec.facts.fold import fold
from wavec.ir import ops
from wavec.ir.edit import gather_edges
from wavec.ir.graph import analyse
from wavec.ir.module import Function
from wavec.ir.offsets import signed
from wavec.ir.types import I1, INTEGER
from wavec.ir.values import Block, Loop, Value
from wavec.native import final


def blocks_of(function: Function, loop: Loop) -> list[Block]:
    return function.blocks[loop.header.index : loop.end]


def innermost_loops(function: Function) -> list[Loop]:
    parents = {loop.parent for loop in function.loops}
    return [loop for loop in function.loops if loop not in parents]


def is_invariant(value: Value, loop: Loop) -> bool:
    return value.block is None or not loop.contains(value.block)


def add_preheaders(function: Function) -> None:
    """Afterwards each loop is entered from one block, its header's dominator, which leads nowhere else."""
    count = len(function.blocks)
    for loop in function.loops:
        preds = loop.header.preds
        entries = [place for place in range(len(preds)) if not loop.contains(preds[place])]
        if len(entries) > 1 or len(preds[entries[0]].succs) > 1:
            gather_edges(function, loop.header, entries)
    if len(function.blocks) > count:
        analyse(function)


def preheader_of(loop: Loop) -> Block:
    preheader = loop.header.dominator
    assert preheader is not None
    return preheader


def back_edge(loop: Loop) -> int:
    """Its place among the header's predecessors; -1 unless there are just it and one entering edge."""
    preds = loop.header.preds
    return -1 if len(preds) != 2 else 1 if loop.contains(preds[1]) else 0


@final
class Induction:
    """A phi to which each trip adds the same step."""

    def __init__(self, phi: Value, start: Value, increment: Value, step: Value) -> None:
        self.phi = phi
        self.start = start
        self.increment = increment
        self.step = step


def find_induction(phi: Value, loop: Loop) -> Induction | None:
    back = back_edge(loop)
    if phi.op != ops.PHI or phi.block is not loop.header or back < 0 or phi.type.kind != INTEGER:
        return None
    increment = phi.args[back]
    if increment.op != ops.ADD or phi not in increment.args:
        return None
    step = increment.args[1 - increment.args.index(phi)]
    return Induction(phi, phi.args[1 - back], increment, step) if is_invariant(step, loop) else None


def bound_counters(function: Function) -> None:
    for loop in function.loops:
        count_trips(loop)


def count_trips(loop: Loop) -> int:
    """How often the latch runs unless another exit is taken, or 0 if that is unknown.

    What the count shows of the counter's range is recorded in its flags and known bits.
    """
    back = back_edge(loop)
    latch = loop.header.preds[back]
    if back < 0 or latch.values[-1].op != ops.BRANCH or all(loop.contains(succ) for succ in latch.succs):
        return 0
    test = latch.values[-1].args[0]
    if not ops.EQ <= test.op <= ops.SLE or (test.args[0].op == ops.CONST) == (test.args[1].op == ops.CONST):
        return 0
    tested = test.args[1] if test.args[0].op == ops.CONST else test.args[0]
    counter = find_induction(tested.args[0] if tested.op == ops.ADD else tested, loop)
    if counter is None or counter.start.op != ops.CONST or counter.step.op != ops.CONST or counter.step.imm == 0:
        return 0
    if tested is not counter.phi and tested is not counter.increment:
        return 0
    start, step = signed(counter.start), signed(counter.step)
    trips = _trips_until(
        test, 0 if latch.succs[0] is loop.header else 1, start if tested is counter.phi else start + step, step
    )
    low, high = min(start, start + trips * step), max(start, start + trips * step)
    greatest = tested.type.mask >> 1
    # The search took the test to change only once, which holds while the counter does not wrap.
    if trips == 0 or high > greatest or low < (0 if ops.ULT <= test.op <= ops.ULE else -greatest - 1):
        return 0
    counter.increment.flags |= ops.NSW | (ops.NUW if low >= 0 and step > 0 else 0)
    if low >= 0:
        counter.phi.zeros |= tested.type.mask & -(1 << max(start, start + (trips - 1) * step).bit_length())
    return trips


def _trips_until(test: Value, outcome: int, first: int, step: int) -> int:
    limit = test.args[0] if test.args[0].op == ops.CONST else test.args[1]
    near = max(0, (signed(limit) - first) // step)
    for trip in (0, 1, near, near + 1):
        counter = (first + trip * step) & limit.type.mask
        left, right = (limit.imm, counter) if limit is test.args[0] else (counter, limit.imm)
        if fold(test.op, I1, limit.type, left, right, 0) == outcome:
            return trip + 1
    return 0
