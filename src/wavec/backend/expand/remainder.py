"""The exact remainder of floats, by long division of their mantissas."""

from wavec.backend.expand.cursor import Cursor
from wavec.backend.legalise.reals import fraction_bits, real
from wavec.ir import ops
from wavec.ir.types import F32, I32, VECTOR, shaped_like, struct
from wavec.ir.values import Value, constant


def expand_remainder(c: Cursor, value: Value) -> Value:
    type = value.type
    wide = shaped_like(type, F32) if type.scalar.bits == 16 else type
    x, y = [arg if wide is type else c.emit(ops.FPEXT, wide, [arg]) for arg in value.args]
    if type.kind == VECTOR:
        elements = [_remainder(c, _element(c, x, index), _element(c, y, index)) for index in range(type.count)]
        result = c.emit(ops.AGGREGATE, wide, elements)
    else:
        result = _remainder(c, x, y)
    return result if wide is type else c.emit(ops.FPTRUNC, type, [result])


def _element(c: Cursor, vector: Value, index: int) -> Value:
    return c.emit(ops.EXTRACTELEMENT, vector.type.scalar, [vector, constant(I32, index)])


def _remainder(c: Cursor, x: Value, y: Value) -> Value:
    """Each turn takes so few bits that an estimated quotient leaves an exact rest, of either sign, below the divisor.

    An infinite dividend or a zero divisor becomes NaN on the way.
    """
    type = x.type
    size_x, size_y = c.emit(ops.FABS, type, [x]), c.emit(ops.FABS, type, [y])
    parts_x, parts_y = [c.intrinsic("frexp", struct([type, I32]), [size]) for size in (size_x, size_y)]
    dividend, divisor, exponent = c.member(parts_x, 0), c.member(parts_y, 0), c.member(parts_y, 1)
    gap = c.binary(ops.SUB, c.member(parts_x, 1), exponent)
    inverse = c.emit(ops.FDIV, type, [real(type, 1), divisor], 0, ops.AFN)

    header = c.begin_loop()
    carried, places = c.phi([dividend]), c.phi([gap])
    step = c.with_constant(ops.SMIN, places, fraction_bits(type) - 3)
    shifted = c.binary(ops.LDEXP, carried, step)
    quotient = c.emit(ops.RINT, type, [c.binary(ops.FMUL, shifted, inverse)])
    rest = c.emit(ops.FMA, type, [c.emit(ops.FNEG, type, [quotient]), divisor, shifted])
    left = c.binary(ops.SUB, places, step)
    carried.args.append(rest)
    places.args.append(left)
    c.end_loop(header, c.compare(ops.EQ, left, constant(I32, 0)))

    positive = c.select(c.compare(ops.FOLT, rest, real(type, 0)), c.binary(ops.FADD, rest, divisor), rest)
    remainder = c.binary(ops.COPYSIGN, c.binary(ops.LDEXP, positive, exponent), x)
    return c.select(c.compare(ops.FOLT, size_x, size_y), x, remainder)
