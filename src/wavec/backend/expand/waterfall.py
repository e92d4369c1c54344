"""Loops that run an instruction once for each value that the lanes hold in its scalar operands."""

from wavec.backend.expand.cursor import Cursor
from wavec.ir import ops, types
from wavec.ir.types import POINTER, VOID
from wavec.ir.values import DIVERGENT, Value, undef
from wavec.native import Callable


def in_waterfall(c: Cursor, operands: list[Value], body: Callable[[list[Value]], Value]) -> Value:
    """`body` gets uniform copies of the operands, and runs for the lanes that hold just those."""
    header = c.begin_loop()
    chosen: list[Value] = []
    copies: list[tuple[Value, Value]] = []
    for operand in operands:
        type = operand.type
        bits = c.emit(ops.PTRTOINT if type.kind == POINTER else ops.BITCAST, types.integer(type.bits), [operand])
        first = c.intrinsic("amdgcn.readfirstlane", bits.type, [bits], ops.CONVERGENT)
        chosen.append(c.emit(ops.INTTOPTR if type.kind == POINTER else ops.BITCAST, type, [first]))
        copies.append((bits, first))
    tests: list[Value] = []  # after all the reads, which some chips make a comparison wait for
    for bits, first in copies:
        for start in range(0, bits.type.bits, 64):
            part = types.integer(min(64, bits.type.bits - start))
            mine, theirs = [c.resize(c.with_constant(ops.LSHR, each, start), part) for each in (bits, first)]
            tests.append(c.compare(ops.EQ, mine, theirs))
    served = tests[0]
    for test in tests[1:]:
        served = c.binary(ops.AND, served, test)
    others = c.begin_if(served)
    result = body(chosen)
    c.end_if(others)
    if result.type is not VOID:
        result = c.phi([result, undef(result.type)])
    c.end_loop(header, served)
    return result


def with_uniform_arguments(c: Cursor, call: Value, places: list[int]) -> Value:
    """A copy of a call or intrinsic whose arguments at these places are uniform."""
    divergent = [place for place in places if call.args[place].level == DIVERGENT]

    def body(chosen: list[Value]) -> Value:
        args = call.args.copy()
        for place, value in zip(divergent, chosen):
            args[place] = value
        return c.repeat(call, args)

    return in_waterfall(c, [call.args[place] for place in divergent], body)
