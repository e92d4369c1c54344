"""Exponentials, logarithms, sines and powers of floats up to 32 bits, on the hardware's approximations."""

import math

from wavec.backend.legalise import double_functions
from wavec.backend.legalise.conversions import extend, to_word, truncate
from wavec.backend.legalise.lowering import Lowering
from wavec.backend.legalise.reals import (
    INFINITIES,
    KEEPS_RESULTS,
    fma,
    hardware,
    is_in_class,
    ldexp,
    may_be_denormal,
    minus,
    number_of,
    real,
    times,
    top_word,
    with_top_word,
)
from wavec.ir import ops
from wavec.ir.types import F16, F32, F64, I32, Type
from wavec.ir.values import Value, constant
from wavec.optimise.builder import word


def transcendental(b: Lowering, value: Value) -> Value:
    op, type, flags, x = value.op, value.type, value.flags, value.args[0]
    if op == ops.POW:
        return power(b, x, value.args[1], flags)
    if type is F64:
        return double_functions.function_of_double(b, op, x)
    if not b.computes_in(type) or (op in (ops.EXP, ops.EXP10) and not flags & ops.AFN):
        x = extend(b, F32, x)
    if op <= ops.EXP10:
        result = _exponential(b, x, op, type, flags)
    elif op <= ops.LOG10:
        result = _logarithm(b, x, op, type is F32 and not flags & ops.AFN)
    else:
        turns = times(b, x, 0.5 / math.pi)
        reduced = hardware(b, "fract", [turns]) if b.chip.has_narrow_sine_range else turns
        result = hardware(b, "sin" if op == ops.SIN else "cos", [reduced])
    return truncate(b, type, result)


def _in_two_parts(number: float) -> list[Value]:
    """Two positive floats with this sum. As their signs agree, an infinite factor gives no NaN."""
    high = real(F32, number)
    if number_of(high) > number:
        high = constant(F32, high.imm - 1)
    return [high, real(F32, number - number_of(high))]


def _exponential(b: Lowering, x: Value, op: int, type: Type, flags: int) -> Value:
    """`type` is what the result will be rounded to."""
    factor = math.log2(10 if op == ops.EXP10 else math.e)
    is_precise = type is F32 and not flags & ops.AFN
    if op != ops.EXP2 and is_precise:
        parts = _in_two_parts(factor)
        whole = b.machine("v_cvt_nearest_i32_f32", I32, [b.binary(ops.FMUL, x, parts[0])])
        rest = fma(b, x, parts[1], fma(b, x, parts[0], minus(b, b.convert(ops.SITOFP, F32, whole))))
        return ldexp(b, hardware(b, "exp", [rest]), whole)
    if op != ops.EXP2:
        x = times(b, x, factor)
    if type is F16 or flags & ops.AFN or not b.target.denormals(F32) & KEEPS_RESULTS:
        return hardware(b, "exp", [x])
    # The instruction gives no denormals. The conversion saturates, so infinities and NaNs stay in the rest.
    whole = to_word(b, x, True)
    return ldexp(b, hardware(b, "exp", [b.binary(ops.FSUB, x, b.convert(ops.SITOFP, F32, whole))]), whole)


def _logarithm(b: Lowering, x: Value, op: int, is_precise: bool) -> Value:
    if may_be_denormal(b, x):
        shift = b.select(b.compare(ops.FOLT, x, real(F32, 2.0**-126)), word(32), word(0))
        binary = b.binary(ops.FSUB, hardware(b, "log", [ldexp(b, x, shift)]), b.convert(ops.SITOFP, F32, shift))
    else:
        binary = hardware(b, "log", [x])
    if op == ops.LOG2:
        return binary
    if op == ops.LOG or not is_precise:  # the float nearest to ln 2 is off by only a thirtieth of an ULP
        return times(b, binary, math.log(2) if op == ops.LOG else math.log10(2))
    parts = _in_two_parts(math.log10(2))
    return fma(b, binary, parts[0], b.binary(ops.FMUL, binary, parts[1]))


def power(b: Lowering, x: Value, y: Value, flags: int) -> Value:
    """`y` has the type of `x`, or is a float where `x` has 16 bits."""
    type = x.type
    if type is not F64:
        x, y = extend(b, F32, x), extend(b, F32, y)
    if flags & ops.AFN and type is not F64:
        return truncate(b, type, hardware(b, "exp", [_times_or_zero(b, y, hardware(b, "log", [x]))]))
    # A negative base stays so, and gives NaN, only if it is finite and the exponent has a fraction.
    is_whole = b.compare(ops.FOEQ, b.unary(ops.FTRUNC, y), y)
    has_power = is_whole if flags & ops.NINF else b.binary(ops.OR, is_whole, is_in_class(b, x, INFINITIES))
    base = b.select(has_power, b.unary(ops.FABS, x), x)
    if type is F64:
        size = double_functions.power(b, base, y)
    else:
        size = _exponential(b, _times_or_zero(b, y, _logarithm(b, base, ops.LOG2, False)), ops.EXP2, type, 0)
    is_odd = b.compare(ops.FOEQ, hardware(b, "fract", [times(b, b.unary(ops.FABS, y), 0.5)]), real(y.type, 0.5))
    sign = b.with_constant(ops.AND, b.select(is_odd, top_word(b, x), word(0)), 1 << 31)
    return truncate(b, type, with_top_word(b, size, b.binary(ops.OR, top_word(b, size), sign)))


def _times_or_zero(b: Lowering, x: Value, y: Value) -> Value:
    """Zero times anything is zero, so that x ** 0 and 1 ** y are 1."""
    return b.machine("v_mul_dx9_zero_f32", F32, [x, y])
