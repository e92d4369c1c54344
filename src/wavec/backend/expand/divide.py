"""Divisions by a variable that need a branch: a short cut for 64 bits, and a loop for anything wider."""

from wavec.backend.expand.cursor import Cursor
from wavec.facts.known_bits import maximum, sign_bits
from wavec.ir import ops
from wavec.ir.module import Function
from wavec.ir.types import I1, I32, I64, INTEGER, VECTOR, Type
from wavec.ir.values import Value, constant


def needs_blocks(division: Value) -> bool:
    x, y = division.args[0], division.args[1]
    if y.op in (ops.CONST, ops.UNDEF, ops.ZERO):
        return False
    if division.type.scalar.bits > 64:
        return True
    is_wide = division.type.bits > 32 and division.type.kind == INTEGER and not _fits(division, x, 32)
    return is_wide and (x.ones | y.ones) >> 32 == 0


def _is_signed(division: Value) -> bool:
    return division.op in (ops.SDIV, ops.SREM)


def _fits(division: Value, x: Value, bits: int) -> bool:
    return x.type.bits - sign_bits(x) < bits if _is_signed(division) else maximum(x) >> bits == 0


def expand_division(cursor: Cursor, division: Value) -> Value:
    x, y = division.args[0], division.args[1]
    which = int(division.op in (ops.UREM, ops.SREM))
    home = division.block
    assert home is not None
    key = (_is_signed(division), x, y)
    earlier = cursor.divisions.get(key)
    if earlier is not None and earlier[0].dominates(home):
        return earlier[1][which]
    if division.type.kind == VECTOR:
        both = [
            _wide(cursor, division, _element(cursor, x, index), _element(cursor, y, index))
            for index in range(x.type.count)
        ]
        results = [cursor.emit(ops.AGGREGATE, x.type, [each[index] for each in both]) for index in range(2)]
    elif x.type.bits > 64:
        results = _wide(cursor, division, x, y)
    elif _is_uniform_argument(cursor.function, y):
        return cursor.block.append(Value(division.op, x.type, [x, y], 0, division.flags, division.position))
    else:
        results = _with_short_cut(cursor, division, x, y)
    cursor.divisions[key] = home, results
    return results[which]


def _element(cursor: Cursor, vector: Value, index: int) -> Value:
    if vector.op == ops.AGGREGATE:
        return vector.args[index].resolved()
    return cursor.emit(ops.EXTRACTELEMENT, vector.type.scalar, [vector, constant(I32, index)])


def _is_uniform_argument(function: Function, y: Value) -> bool:
    """Without a branch, all divisions by it share one reciprocal, which also leaves loops."""
    return y.op == ops.ARGUMENT and (function.is_kernel or function.params[y.imm].has("inreg"))


def _plain(cursor: Cursor, is_signed: bool, x: Value, y: Value, type: Type) -> list[Value]:
    """The quotient and remainder, worked out in `type` by the legaliser."""
    n, d, extension = cursor.resize(x, type), cursor.resize(y, type), ops.SEXT if is_signed else ops.ZEXT
    pair = (ops.SDIV, ops.SREM) if is_signed else (ops.UDIV, ops.UREM)
    return [cursor.resize(cursor.binary(op, n, d), x.type, extension) for op in pair]


def _with_short_cut(cursor: Cursor, division: Value, x: Value, y: Value) -> list[Value]:
    """Most 64-bit numbers that are divided are small, and words take less than half as long."""
    upper = cursor.resize(cursor.with_constant(ops.LSHR, cursor.binary(ops.OR, x, y), 32), I32)
    other = cursor.begin_if(cursor.compare(ops.NE, upper, constant(I32, 0)))
    long = _plain(cursor, _is_signed(division), x, y, x.type)
    other = cursor.otherwise(other)
    short = _plain(cursor, False, x, y, I32)
    cursor.end_if(other)
    return [cursor.phi([short[index], long[index]]) for index in range(2)]


def _wide(cursor: Cursor, division: Value, x: Value, y: Value) -> list[Value]:
    is_signed, type = _is_signed(division), x.type
    if y.op == ops.CONST:
        return _plain(cursor, is_signed, x, y, type)
    if _fits(division, x, 63 if is_signed else 64) and _fits(division, y, 64):  # -2**63 / -1 would not fit
        return _plain(cursor, is_signed, x, y, I64)
    if not is_signed:
        return _bit_by_bit(cursor, x, y)
    x_sign, y_sign = cursor.with_constant(ops.ASHR, x, type.bits - 1), cursor.with_constant(ops.ASHR, y, type.bits - 1)
    quotient, rest = _bit_by_bit(cursor, _negated_by(cursor, x, x_sign), _negated_by(cursor, y, y_sign))
    return [_negated_by(cursor, quotient, cursor.binary(ops.XOR, x_sign, y_sign)), _negated_by(cursor, rest, x_sign)]


def _negated_by(cursor: Cursor, x: Value, sign: Value) -> Value:
    return cursor.binary(ops.SUB, cursor.binary(ops.XOR, x, sign), sign)


def _bit_by_bit(cursor: Cursor, n: Value, d: Value) -> list[Value]:
    """One turn for each bit that the quotient can have: the divisor starts under the dividend's leading one."""
    type = n.type
    zeros = [cursor.resize(cursor.emit(ops.CTLZ, type, [each]), I32) for each in (d, n)]
    distance = cursor.with_constant(ops.SMAX, cursor.binary(ops.SUB, zeros[0], zeros[1]), 0)
    aligned = cursor.binary(ops.SHL, d, cursor.resize(distance, type))
    header = cursor.begin_loop()
    rest, step = cursor.phi([n]), cursor.phi([aligned])
    quotient, left = cursor.phi([constant(type, 0)]), cursor.phi([distance])
    is_less = cursor.compare(ops.ULT, rest, step)
    rest.args.append(cursor.select(is_less, rest, cursor.binary(ops.SUB, rest, step)))
    quotient.args.append(
        cursor.emit(ops.ADDC, type, [quotient, quotient, cursor.binary(ops.XOR, is_less, constant(I1, 1))])
    )
    step.args.append(cursor.with_constant(ops.LSHR, step, 1))
    left.args.append(cursor.with_constant(ops.SUB, left, 1))
    cursor.end_loop(header, cursor.compare(ops.EQ, left, constant(I32, 0)))
    return [quotient.args[1], rest.args[1]]
