"""Intrinsics that are plain arithmetic, or whose results are partly known."""

from __future__ import annotations

from typing import Final

from wavec.ir import ops
from wavec.ir.types import I1, INTEGER
from wavec.ir.values import Value, constant
from wavec.optimise.builder import Builder

WORKITEM_IDS: Final = ("amdgcn.workitem.id.x", "amdgcn.workitem.id.y", "amdgcn.workitem.id.z")
_OVERFLOWING: Final = {"add": ops.ADD, "sub": ops.SUB, "mul": ops.MUL}


def simplify_intrinsic(builder: Builder, value: Value) -> Value:
    name = value.text
    if name in WORKITEM_IDS:
        largest = builder.target.max_workitem_id(WORKITEM_IDS.index(name))
        if largest == 0:
            return constant(value.type, 0)
        value.zeros |= value.type.mask & -(1 << largest.bit_length())
    elif name == "amdgcn.wavefrontsize":
        return constant(value.type, builder.chip.wave_size)
    elif name.endswith(".with.overflow") and value.args[0].type.kind == INTEGER:
        return builder.make(ops.AGGREGATE, value.type, with_overflow(builder, name, value.args[0], value.args[1]))
    return builder.append(value)


def with_overflow(builder: Builder, name: str, a: Value, b: Value) -> list[Value]:
    """The result and flag of a scalar llvm.*.with.overflow."""
    op, type = _OVERFLOWING[name[1:4]], a.type
    result, zero = builder.binary(op, a, b), constant(type, 0)
    if op == ops.MUL:
        high = builder.binary(ops.UMULH if name[0] == "u" else ops.SMULH, a, b)
        expected = zero if name[0] == "u" else builder.with_constant(ops.ASHR, result, type.bits - 1)
        return [result, builder.compare(ops.NE, high, expected)]
    if name[0] == "u":
        return [result, builder.make(ops.CARRY if op == ops.ADD else ops.BORROW, I1, [a, b, constant(I1, 0)])]
    should_fall = builder.compare(ops.SLT, b, zero) if op == ops.ADD else builder.compare(ops.SLT, zero, b)
    return [result, builder.binary(ops.XOR, should_fall, builder.compare(ops.SLT, result, a))]
