"""What may be computed where the program would not have computed it, and at what cost."""

from wavec.ir import ops
from wavec.ir.values import Block, Value
from wavec.native import Final

FORBIDDEN: Final = 1 << 20
_EXPENSIVE: Final = 12


def is_speculable(value: Value) -> bool:
    op = value.op
    if ops.UDIV <= op <= ops.SREM:
        divisor = value.args[1]
        return divisor.op == ops.CONST and 0 < divisor.imm < divisor.type.mask
    if op == ops.INTRINSIC:
        return not value.flags & (ops.READS | ops.WRITES | ops.CONVERGENT)
    return op < ops.ALLOCA and op != ops.PHI


def cost(value: Value) -> int:
    """Roughly, in machine instructions."""
    op = value.op
    if op == ops.BITCAST or op == ops.TRUNC or op == ops.FREEZE or op == ops.FNEG or op == ops.FABS or op >= ops.JUMP:
        return 0
    if op == ops.PTRADD or op == ops.EXTRACTELEMENT or op == ops.INSERTELEMENT:
        return 0 if value.args[-1].op == ops.CONST else 2
    if ops.AGGREGATE <= op <= ops.INSERTVALUE:
        return 0
    is_slow = ops.UDIV <= op <= ops.SREM or ops.FDIV <= op <= ops.FREM or op == ops.SQRT or ops.EXP <= op <= ops.POW
    return (_EXPENSIVE if is_slow else 1) * (max(1, value.type.words) if op < ops.ALLOCA else 1)


def speculation_cost(block: Block, limit: int) -> int:
    """Of running a block whatever its condition; FORBIDDEN if that is wrong, or costs more than `limit`."""
    total = 0
    for index in range(len(block.values) - 1):
        value = block.values[index]
        total += cost(value)
        if total > limit or index > 4 * limit or not is_speculable(value):
            return FORBIDDEN
    return total
