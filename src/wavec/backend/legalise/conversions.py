"""Conversions to, from and between floats."""

from __future__ import annotations

from wavec.backend.legalise.lowering import Lowering
from wavec.backend.legalise.parts import (
    from_words,
    native,
    sign_extended,
    signed_width,
    unsigned_width,
    words_of,
    zero_extended,
)
from wavec.ir import ops
from wavec.ir.types import BF16, F16, F32, F64, I1, I32, Type, integer
from wavec.ir.values import Value, constant
from wavec.optimise.builder import word
from wavec.optimise.fold import float_bits


def real(type: Type, number: float) -> Value:
    return constant(type, float_bits(number, type))


def extend(b: Lowering, type: Type, x: Value) -> Value:
    if x.type is BF16:
        x = from_words(b, F32, [b.with_constant(ops.SHL, words_of(b, x)[0], 16)])
    elif x.type is F16:
        x = native(b, ops.FPEXT, F32, [x])
    return x if x.type is type else native(b, ops.FPEXT, type, [x])


def truncate(b: Lowering, type: Type, x: Value) -> Value:
    if x.type is F64 and type is not F32:
        x = _rounded_to_odd(b, x)
    if type is not BF16:
        return native(b, ops.FPTRUNC, type, [x])
    if b.has("v_cvt_pk_bf16_f32"):
        return from_words(b, BF16, [b.machine("v_cvt_pk_bf16_f32", I32, [x, real(F32, 0)])])
    bits = words_of(b, x)[0]
    tie_breaker = b.make(ops.UBFE, I32, [bits, word(16), word(1)])
    rounded = b.with_constant(ops.ADD, b.binary(ops.ADD, bits, tie_breaker), 0x7FFF)
    chosen = b.select(b.compare(ops.FUNO, x, x), word(-1), rounded)
    return from_words(b, BF16, [b.with_constant(ops.LSHR, chosen, 16)])


def _rounded_to_odd(b: Lowering, x: Value) -> Value:
    """A double as a float that rounds to 16 bits as the double itself would."""
    nearest = native(b, ops.FPTRUNC, F32, [x])
    back = native(b, ops.FPEXT, F64, [nearest])
    overshot = b.compare(ops.FOLT, b.unary(ops.FABS, x), b.unary(ops.FABS, back))
    bits = words_of(b, nearest)[0]
    odd = b.with_constant(ops.OR, b.make(ops.SUBB, I32, [bits, word(0), overshot]), 1)
    return from_words(b, F32, [b.select(b.compare(ops.FONE, x, back), odd, bits)])


def to_integer(b: Lowering, op: int, type: Type, x: Value) -> Value:
    if type.bits <= 32 or x.type is F16:
        converted = native(b, op, I32, [x if x.type is F64 else extend(b, F32, x)])
        return b.convert(ops.SEXT if op == ops.FPTOSI else ops.ZEXT, type, converted)
    if x.type is BF16:
        x = extend(b, F32, x)
    if op == ops.FPTOSI and not (x.type is F64 and type.words == 2):
        sign = b.convert(ops.SEXT, type, b.with_constant(ops.ASHR, words_of(b, x)[-1], 31))
        magnitude = to_integer(b, ops.FPTOUI, type, b.unary(ops.FABS, x))
        return b.binary(ops.SUB, b.binary(ops.XOR, magnitude, sign), sign)
    # Peel off one word at a time. Each step is exact.
    rest = b.unary(ops.FTRUNC, x) if op == ops.FPTOSI else x
    words = [word(0)] * type.words
    for index in range(min(type.words, 4 if x.type is F32 else 32) - 1, 0, -1):
        scaled = b.binary(ops.FMUL, rest, real(x.type, 2.0 ** (-32 * index)))
        digit = b.unary(ops.FLOOR if op == ops.FPTOSI else ops.FTRUNC, scaled)
        words[index] = native(b, op, I32, [digit])
        rest = b.make(ops.FMA, x.type, [digit, real(x.type, -(2.0 ** (32 * index))), rest])
    words[0] = native(b, ops.FPTOUI, I32, [rest])
    return from_words(b, type, words)


def to_float(b: Lowering, op: int, type: Type, x: Value) -> Value:
    is_signed = op == ops.SITOFP
    if x.type is I1:
        return b.select(x, real(type, -1 if is_signed else 1), real(type, 0))
    words = sign_extended(b, x) if is_signed else zero_extended(b, x)
    bits = signed_width(words) if is_signed else unsigned_width(words)
    working = F64 if type is F64 or (type is BF16 and bits > 24) else F32
    if bits <= 32:
        result = native(b, op, working, [words[0]])
    elif type is F64 and bits <= 64:
        high = b.make(ops.LDEXP, F64, [native(b, op, F64, [words[1]]), word(32)])
        result = b.binary(ops.FADD, high, native(b, ops.UITOFP, F64, [words[0]]))
    else:
        n = from_words(b, integer(32 * len(words)), words)
        result = _from_leading_bits(b, working, b.unary(ops.ABS, n) if is_signed else n, 2 if type is F64 else 1)
        if is_signed:
            parts = words_of(b, result)
            sign = b.with_constant(ops.AND, words[-1], 1 << 31)
            result = from_words(b, working, [*parts[:-1], b.binary(ops.OR, parts[-1], sign)])
    return result if working is type else truncate(b, type, result)


def _from_leading_bits(b: Lowering, type: Type, n: Value, count: int) -> Value:
    """Round the `count` words at the leading one, with a sticky bit for the rest."""
    below = integer(n.type.bits - 32 * count)
    shift = b.convert(ops.ZEXT, I32, b.unary(ops.CTLZ, from_words(b, below, words_of(b, n)[count:])))
    words = words_of(b, b.binary(ops.SHL, n, b.convert(ops.ZEXT, n.type, shift)))
    sticky = word(0)
    for part in words[:-count]:
        sticky = b.binary(ops.OR, sticky, part)
    kept = [b.binary(ops.OR, words[-count], b.with_constant(ops.UMIN, sticky, 1)), *words[len(words) - count + 1 :]]
    rounded = to_float(b, ops.UITOFP, type, from_words(b, integer(32 * count), kept))
    return b.make(ops.LDEXP, type, [rounded, b.binary(ops.SUB, word(below.bits), shift)])
