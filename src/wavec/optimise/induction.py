"""What is known of the bits of a loop counter."""

from wavec.facts.known_bits import at_most, is_non_negative, low_zeros, maximum
from wavec.ir import ops
from wavec.ir.values import Block, Value


def infer_induction(phi: Value, args: list[Value], header: Block) -> None:
    """For a phi of two values, where one may be the phi itself plus a step."""
    back = 0 if header.dominates(header.preds[0]) else 1
    start, following = args[1 - back], args[back]
    if following.op != ops.ADD or header.dominates(header.preds[1 - back]):
        return
    first, second = following.args[0].resolved(), following.args[1].resolved()
    if phi is not first and phi is not second:
        return
    step = second if first is phi else first
    phi.zeros |= (1 << min(low_zeros(start), low_zeros(step))) - 1
    if not (is_non_negative(start) and is_non_negative(step)):
        return
    largest = phi.type.mask >> 1
    last = _last_to_go_round(phi, start, step, header.preds[back], header)
    if 0 <= last <= largest >> 1 and max(maximum(start), maximum(step)) <= largest >> 1:
        at_most(phi, max(maximum(start), last + maximum(step)))
    elif following.flags & ops.NSW:
        at_most(phi, largest)
        at_most(following, largest)  # so that it keeps the flag


def _last_to_go_round(phi: Value, start: Value, step: Value, latch: Block, header: Block) -> int:
    """A bound on the counter in any trip that is followed by another, or -1."""
    if len(latch.succs) == 1 and len(latch.preds) == 1:
        latch, header = latch.preds[0], latch
    if not latch.values or latch.values[-1].op != ops.BRANCH or latch.succs[0] is latch.succs[1]:
        return -1
    test, goes_on_if_true = latch.values[-1].args[0].resolved(), latch.succs[0] is header
    if not ops.EQ <= test.op <= ops.SLE:
        return -1
    counter, limit = test.args[0].resolved(), test.args[1].resolved()
    if test.op > ops.NE and not goes_on_if_true:
        counter, limit = limit, counter
    lead = 0
    if counter.op == ops.ADD and counter.args[1].op == ops.CONST:
        counter, lead = counter.args[0].resolved(), counter.args[1].imm
    if counter is not phi or lead > phi.type.mask >> 3 or not is_non_negative(limit):
        return -1
    if test.op > ops.NE:
        is_strict = (test.op in (ops.ULT, ops.SLT)) == goes_on_if_true
        return max(0, maximum(limit) - lead - is_strict)
    if (test.op == ops.NE) != goes_on_if_true or any(value.op != ops.CONST for value in (start, step, limit)):
        return -1
    distance = limit.imm - lead - start.imm
    return max(0, limit.imm - lead - step.imm) if step.imm and distance >= 0 and distance % step.imm == 0 else -1
