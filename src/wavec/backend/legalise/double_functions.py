"""Exponentials, logarithms, sines and powers of doubles, which have no instructions: reduce, then sum a series."""

import math

from wavec.backend.legalise.conversions import to_word
from wavec.backend.legalise.lowering import Lowering
from wavec.backend.legalise.reals import (
    exponent_of,
    fma,
    hardware,
    is_in_class,
    ldexp,
    mantissa_of,
    minus,
    real,
    scaled_if,
    times,
    top_word,
    with_top_word,
)
from wavec.ir import ops
from wavec.ir.types import F64, I32
from wavec.ir.values import Value
from wavec.native import Final
from wavec.optimise.builder import word

Pair = tuple[Value, Value]  # an unrounded sum, the greater part first

# Constants to twice the precision of a double.
_LN_2: Final = (0.6931471805599453, 2.3190468138462996e-17)
_LOG2_E: Final = (1.4426950408889634, 2.0355273740931033e-17)
_LOG2_10: Final = (3.321928094887362, 1.661617516973592e-16)
_LOG10_2: Final = (0.3010299956639812, -2.8037281277851704e-18)
_HALF_PI: Final = (1.5707963267948966, 6.123233995736766e-17)

_POSITIVE_FINITE: Final = 0x180  # a mask of llvm.is.fpclass, without zero
_BEYOND_RANGE: Final = 1100.0  # 2 to this power overflows, and its reciprocal rounds to zero


def function_of_double(b: Lowering, op: int, x: Value) -> Value:
    if op == ops.EXP2:
        return _exp2(b, (x, real(F64, 0)))
    if op <= ops.EXP10:
        return _exp2(b, _times_constant(b, (x, real(F64, 0)), _LOG2_E if op == ops.EXP else _LOG2_10))
    if op > ops.LOG10:
        return _sine(b, x, op == ops.COS)
    binary = _log2(b, x)
    high, low = binary if op == ops.LOG2 else _times_constant(b, binary, _LN_2 if op == ops.LOG else _LOG10_2)
    return _unless_special(b, x, b.binary(ops.FADD, high, low))


def power(b: Lowering, x: Value, y: Value) -> Value:
    high, low = _log2(b, x)
    logarithm = _unless_special(b, x, high)
    product, error = _exact_product(b, logarithm, y)
    is_one = b.binary(ops.OR, b.compare(ops.FOEQ, x, real(F64, 1)), b.compare(ops.FOEQ, y, real(F64, 0)))
    return b.select(is_one, real(F64, 1), _exp2(b, (product, fma(b, low, y, error))))


def _exact_product(b: Lowering, x: Value, y: Value) -> Pair:
    product = b.binary(ops.FMUL, x, y)
    return product, fma(b, x, y, minus(b, product))


def _exact_sum(b: Lowering, x: Value, y: Value) -> Pair:
    """For an `x` that is zero, or has no smaller an exponent than `y`."""
    total = b.binary(ops.FADD, x, y)
    return total, b.binary(ops.FSUB, y, b.binary(ops.FSUB, total, x))


def _exact_sum_of_any(b: Lowering, x: Value, y: Value) -> Pair:
    total, lost_of_y = _exact_sum(b, x, y)
    kept_of_x = b.binary(ops.FSUB, total, b.binary(ops.FSUB, total, x))
    return total, b.binary(ops.FADD, b.binary(ops.FSUB, x, kept_of_x), lost_of_y)


def _times_constant(b: Lowering, x: Pair, factor: tuple[float, float]) -> Pair:
    product, error = _exact_product(b, x[0], real(F64, factor[0]))
    error = fma(b, x[0], real(F64, factor[1]), error)
    return product, error if x[1].op == ops.CONST else fma(b, x[1], real(F64, factor[0]), error)


def _polynomial(b: Lowering, x: Value, coefficients: list[float]) -> Value:
    """The constant term comes first."""
    total = real(F64, coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = fma(b, total, x, real(F64, coefficient))
    return total


def _exp2(b: Lowering, x: Pair) -> Value:
    whole = b.unary(ops.RINT, x[0])
    rest = b.binary(ops.FSUB, x[0], whole)
    if x[1].op != ops.CONST:
        rest = b.binary(ops.FADD, rest, x[1])
    is_extreme = b.compare(ops.FOLT, real(F64, _BEYOND_RANGE), b.unary(ops.FABS, x[0]))
    series = [_LN_2[0] ** n / math.factorial(n) for n in range(14)]
    return ldexp(b, _polynomial(b, b.select(is_extreme, real(F64, 0), rest), series), to_word(b, whole, True))


def _log2(b: Lowering, x: Value) -> Pair:
    """With the mantissa m near 1, ln m is 2 atanh s for s = (m - 1) / (m + 1)."""
    one, mantissa = real(F64, 1), mantissa_of(b, x)
    is_low = b.compare(ops.FOLT, mantissa, real(F64, math.sqrt(0.5)))
    exponent = b.make(ops.SUBB, I32, [exponent_of(b, x), word(0), is_low])
    excess = b.binary(ops.FSUB, scaled_if(b, is_low, mantissa, 1), one)
    divisor, divisor_low = _exact_sum(b, real(F64, 2), excess)
    inverse = b.binary(ops.FDIV, one, divisor, ops.AFN)
    s = b.binary(ops.FMUL, excess, inverse)
    s_low = b.binary(ops.FMUL, fma(b, minus(b, s), divisor_low, fma(b, minus(b, s), divisor, excess)), inverse)
    square = b.binary(ops.FMUL, s, s)
    series = _polynomial(b, square, [1 / (2 * n + 3) for n in range(11)])
    tail = fma(b, b.binary(ops.FMUL, s, square), series, fma(b, s_low, square, s_low))
    high, low = _times_constant(b, _exact_sum(b, s, tail), (2 * _LOG2_E[0], 2 * _LOG2_E[1]))
    total, error = _exact_sum(b, b.convert(ops.SITOFP, F64, exponent), high)
    return total, b.binary(ops.FADD, error, low)


def _unless_special(b: Lowering, x: Value, logarithm: Value) -> Value:
    """The root of an infinite, negative or NaN argument is also its logarithm."""
    special = b.select(b.compare(ops.FOEQ, x, real(F64, 0)), real(F64, -math.inf), hardware(b, "sqrt", [x]))
    return b.select(is_in_class(b, x, _POSITIVE_FINITE), logarithm, special)


def _quarter_turns(b: Lowering, size: Value) -> tuple[Value, Pair]:
    """size * 2 / pi as a whole number, right in its last two bits, and a rest within a half (Payne and Hanek).

    The hardware gives pieces of 2 / pi, without the bits that add only whole turns, and scaled up for a huge size.
    """
    scaled = scaled_if(b, b.compare(ops.FOLE, real(F64, 2.0**945), size), size, -128)
    pieces = [_exact_product(b, scaled, hardware(b, "trig_preop", [size, word(n)])) for n in range(3)]
    turns = b.unary(ops.FTRUNC, times(b, pieces[0][0], 0.25))
    middle, middle_error = _exact_sum_of_any(b, pieces[0][1], pieces[1][0])
    total, error = _exact_sum_of_any(b, fma(b, turns, real(F64, -4), pieces[0][0]), middle)
    whole = b.unary(ops.RINT, total)
    high = b.binary(ops.FSUB, total, whole)
    low = fma(b, scaled, hardware(b, "trig_preop", [size, word(3)]), pieces[2][1])
    for term in (error, middle_error, pieces[1][1], pieces[2][0]):
        high, lost = _exact_sum_of_any(b, high, term)
        low = b.binary(ops.FADD, low, lost)
    return to_word(b, whole, True), (high, low)


def _sine(b: Lowering, x: Value, is_cosine: bool) -> Value:
    size = b.unary(ops.FABS, x)
    quadrant, rest = _quarter_turns(b, size)
    angle, low = _times_constant(b, rest, _HALF_PI)
    square = b.binary(ops.FMUL, angle, angle)
    odd_series = _polynomial(b, square, [(-1.0) ** (n + 1) / math.factorial(2 * n + 3) for n in range(8)])
    even_series = _polynomial(b, square, [(-1.0) ** (n + 1) / math.factorial(2 * n + 2) for n in range(8)])
    sine = b.binary(ops.FADD, angle, fma(b, b.binary(ops.FMUL, angle, square), odd_series, low))
    cosine = b.binary(ops.FADD, real(F64, 1), fma(b, square, even_series, minus(b, b.binary(ops.FMUL, angle, low))))
    if is_cosine:
        quadrant = b.with_constant(ops.ADD, quadrant, 1)
    result = b.select(b.compare(ops.EQ, b.with_constant(ops.AND, quadrant, 1), word(0)), sine, cosine)
    flip = b.with_constant(ops.SHL, quadrant, 30)
    flip = b.with_constant(ops.AND, flip if is_cosine else b.binary(ops.XOR, flip, top_word(b, x)), 1 << 31)
    result = with_top_word(b, result, b.binary(ops.XOR, top_word(b, result), flip))
    return result if is_cosine else b.select(b.compare(ops.FOLT, size, real(F64, 2.0**-27)), x, result)
