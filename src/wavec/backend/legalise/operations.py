"""Sends each operation on values of any type to the code that splits it."""

from wavec.backend.legalise import conversions, integers, shifts
from wavec.backend.legalise.divide import divide
from wavec.backend.legalise.floats import float_operation
from wavec.backend.legalise.lowering import Lowering
from wavec.backend.legalise.multiply import multiply, multiply_add, multiply_high, multiply_word
from wavec.backend.legalise.parts import flatten, from_words, native, unflatten, whole, words_of
from wavec.ir import ops
from wavec.ir.types import FLOAT, I1, I32
from wavec.ir.values import DIVERGENT, Value
from wavec.optimise.builder import boolean, word


def split(b: Lowering, value: Value) -> Value:
    """`value` is a scalar operation in no block, and its arguments are legalised."""
    op, args = value.op, value.args
    if op <= ops.SLE:
        return _integer_operation(b, value)
    if op <= ops.CLAMP:
        return float_operation(b, value)
    if op <= ops.SITOFP:
        return _conversion(b, value)
    if op <= ops.BITCAST:
        same_size = value.type.bits == args[0].type.bits
        return (
            from_words(b, value.type, words_of(b, args[0])) if same_size else b.convert(ops.ZEXT, value.type, args[0])
        )
    if op == ops.SELECT:
        return _select(b, value)
    if op in (ops.FREEZE, ops.HOLD):
        return unflatten(b, value.type, [_pinned(b, op, part) for part in flatten(b, args[0])])
    value.args = [whole(b, arg) for arg in args]
    return b.settle(value)


def _integer_operation(b: Lowering, value: Value) -> Value:
    op, args = value.op, value.args
    type = args[0].type
    if ops.UDIV <= op <= ops.SREM:
        return divide(b, value)
    if op == ops.UMAD and type is value.type:
        return multiply_add(b, args[0], args[1], args[2])
    if op in (ops.CTLZ, ops.CTTZ):
        return integers.count_bits(b, op, args[0], value.flags)
    if ops.UMAD <= op <= ops.UMAD_CARRY or (ops.SHL <= op <= ops.ASHR and args[1].type is not type):
        return native(b, op, value.type, args)
    if op == ops.MUL and type is I32:
        return multiply_word(b, value)
    if type is I32 or (type is I1 and ops.AND <= op <= ops.XOR):
        return b.settle(value)
    if op in (ops.ADD, ops.SUB, ops.ADDC, ops.SUBB):
        return integers.add(b, op, args)
    if op >= ops.EQ:
        return integers.compare(b, op, args[0], args[1])
    if op == ops.MUL:
        return multiply(b, args[0], args[1])
    if op <= ops.XOR:
        return integers.bitwise(b, op, args[0], args[1])
    if op <= ops.ASHR:
        return shifts.shift(b, op, args[0], args[1])
    return _rarer_integer_operation(b, value)


def _rarer_integer_operation(b: Lowering, value: Value) -> Value:
    op, args = value.op, value.args
    if op <= ops.SMAX:
        return integers.extreme(b, op, args[0], args[1])
    if op in (ops.FSHL, ops.FSHR):
        return shifts.funnel_shift(b, op, args)
    if op == ops.CTPOP:
        return integers.count_bits(b, op, args[0], 0)
    if op in (ops.BSWAP, ops.BITREVERSE):
        return integers.reverse(b, op, args[0])
    if op in (ops.CARRY, ops.BORROW):
        return integers.carry_out(b, op, args)
    if op in (ops.UMULH, ops.SMULH):
        return multiply_high(b, op, args[0], args[1])
    return b.refuse(f"{ops.NAMES[op]} of {args[0].type.name}")


def _conversion(b: Lowering, value: Value) -> Value:
    op, type, x = value.op, value.type, value.args[0]
    if op <= ops.SEXT:
        return integers.resize(b, op, type, x)
    if op == ops.FPEXT:
        return conversions.extend(b, type, x)
    if op == ops.FPTRUNC:
        return conversions.truncate(b, type, x, value.flags)
    return conversions.to_integer(b, op, type, x) if op <= ops.FPTOSI else conversions.to_float(b, op, type, x)


def _select(b: Lowering, value: Value) -> Value:
    condition, if_true, if_false = value.args[0], value.args[1], value.args[2]
    if if_true.op == ops.UNDEF or if_false.op == ops.UNDEF:
        return if_false if if_true.op == ops.UNDEF else if_true
    type = value.type
    if type is I32 or type is I1 or (type.kind == FLOAT and type.words == 1):
        return b.settle(value)
    first, second = flatten(b, if_true), flatten(b, if_false)
    return unflatten(b, type, [b.select(condition, first[index], second[index]) for index in range(len(first))])


def _pinned(b: Lowering, op: int, part: Value) -> Value:
    """FREEZE or HOLD of a word or boolean."""
    if part.op == ops.UNDEF:
        return boolean(False) if part.type is I1 else word(0)
    home = part.block
    if home is None or (op == ops.HOLD and home.loop is None):
        return part
    pinned = b.settle(Value(op, part.type, [part], 0, 0, b.position))
    if op == ops.HOLD:
        pinned.level, pinned.zeros, pinned.ones = DIVERGENT, part.zeros, part.ones
    return pinned
