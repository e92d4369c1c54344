"""What is known of a float value from the operation that makes it."""

from __future__ import annotations

from wavec.ir import ops
from wavec.ir.types import BF16, FLOAT
from wavec.ir.values import Value
from wavec.optimise.fold import float_value
from wavec.target import Target


def _magnitude(value: Value) -> Value:
    while value.op in (ops.FNEG, ops.FABS, ops.COPYSIGN):
        value = value.args[0]
    return value


def never_nan(value: Value) -> bool:
    if value.flags & ops.NNAN:
        return True
    value = _magnitude(value)
    if value.op == ops.CONST and value.type.kind == FLOAT:
        number = float_value(value.imm, value.type)
        return number == number
    return value.op in (ops.UITOFP, ops.SITOFP) or value.flags & ops.NNAN != 0


def is_quiet(value: Value, target: Target) -> bool:
    """Whether the value is no signalling NaN. In IEEE mode, arithmetic never gives one."""
    if never_nan(value):
        return True
    value = _magnitude(value)
    if value.op in (ops.FPEXT, ops.FPTRUNC):
        return target.mode.ieee and value.args[0].type is not BF16 and value.type is not BF16
    return target.mode.ieee and (ops.FADD <= value.op <= ops.CLAMP or value.op == ops.MACHINE)
