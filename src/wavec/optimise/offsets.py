"""Puts pointer arithmetic in the shape that addressing modes want: variable parts first, one constant last."""

from wavec.facts.fold import signed
from wavec.facts.known_bits import is_non_negative, low_zeros, maximum
from wavec.ir import ops
from wavec.ir.types import POINTER, Type, integer
from wavec.ir.values import Value, constant
from wavec.native import Final
from wavec.optimise.builder import Builder

_MAX_STEPS: Final = 8


def simplify_offset(builder: Builder, value: Value) -> Value:
    base, index = value.args[0], value.args[1]
    if value.type.kind != POINTER or value.type.bits > 64:
        return builder.settle(value)
    whole = integer(value.type.bits)
    offset, flags = 0, value.flags
    if base.op == ops.PTRADD and base.args[1].op == ops.CONST:
        offset = signed(base.args[1].imm, base.args[1].type.bits) * base.imm
        base, flags = base.args[0], flags & base.flags
    variable, addend = _without_constant(builder, index, whole)
    if base is value.args[0] and (variable is index or (variable is None and addend and value.imm == 1)):
        return builder.settle(value)
    if variable is not None:
        base = builder.make(ops.PTRADD, value.type, [base, variable], value.imm)
    offset += addend * value.imm
    if not offset:
        return base
    # Constants that were moved past a variable part may start from outside the object.
    kept = ops.INBOUNDS | ops.NSW if variable is None and flags & ops.INBOUNDS else 0
    return builder.make(ops.PTRADD, value.type, [base, constant(whole, offset)], 1, kept)


def _without_constant(builder: Builder, index: Value, whole: Type) -> tuple[Value | None, int]:
    """A value and a number whose sum is the index, once both are as wide as the pointer."""
    if index.op == ops.CONST:
        return None, signed(index.imm, index.type.bits)
    extension = index.op if index.op in (ops.ZEXT, ops.SEXT) else ops.SEXT
    inner = index.args[0] if extension == index.op else index
    rest, addend = inner, 0
    for _ in range(_MAX_STEPS):
        if not _adds_constant_exactly(rest, extension, whole):
            break
        bits = rest.args[1].imm
        addend += signed(bits, rest.type.bits) if extension == ops.SEXT else bits
        rest = rest.args[0]
    if rest.op == ops.ADD and rest.args[1].op == ops.CONST:
        # What falls in the other term's low zeros carries nowhere, so it can never be the cause of a wrap.
        low = rest.args[1].imm & (1 << low_zeros(rest.args[0])) - 1
        if 0 < low <= rest.type.mask >> 1:
            rest, addend = builder.with_constant(ops.ADD, rest.args[0], rest.args[1].imm - low), addend + low
    if rest is inner:
        return index, 0
    return (rest if inner is index else builder.make(extension, index.type, [rest])), addend


def _adds_constant_exactly(value: Value, extension: int, whole: Type) -> bool:
    if value.op not in (ops.ADD, ops.OR) or value.args[1].op != ops.CONST:
        return False
    term, bits = value.args[0], value.args[1].imm
    if value.op == ops.OR:
        return value.flags & ops.DISJOINT != 0 or bits & maximum(term) == 0
    if value.type.bits >= whole.bits or value.flags & (ops.NSW if extension == ops.SEXT else ops.NUW):
        return True
    if bits & maximum(term) == 0 or maximum(term) + bits <= value.type.mask >> 1:
        return True
    return value.flags & ops.NSW != 0 and is_non_negative(term) and is_non_negative(value.args[1])
