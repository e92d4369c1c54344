"""Conversions to, from and between floats. Each rounds once."""

from wavec.backend.legalise import bfloats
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
from wavec.backend.legalise.reals import copy_sign, fma, ldexp, max_exponent, minus, real, times, top_word
from wavec.ir import ops
from wavec.ir.types import BF16, F16, F32, F64, I1, I32, I64, Type, integer
from wavec.ir.values import Value
from wavec.native import Final
from wavec.optimise.builder import word

# The last place of a double this large is worth 1, or 2 ** 32, so its low word can hold an integer.
_UNITS: Final = 4503599627370496.0  # 2 ** 52
_WORDS: Final = 19342813113834066795298816.0  # 2 ** 84


def extend(b: Lowering, type: Type, x: Value) -> Value:
    if x.type is BF16:
        x = bfloats.as_float(b, x)
    elif x.type is F16:
        x = native(b, ops.FPEXT, F32, [x])
    return x if x.type is type else native(b, ops.FPEXT, type, [x])


def truncate(b: Lowering, type: Type, x: Value, flags: int = 0) -> Value:
    if x.type is type:
        return x
    if x.type is F64 and type is not F32:
        x = native(b, ops.FPTRUNC, F32, [_shortened(b, x, 0 if type is F16 else 6)])
    return bfloats.rounded(b, x, flags & ops.NNAN != 0) if type is BF16 else native(b, ops.FPTRUNC, type, [x])


def _with_sticky_bit(b: Lowering, kept: Value, dropped: Value) -> Value:
    """Rounding to odd: a later rounding to fewer bits gives what it would have given with all of them."""
    return b.binary(ops.OR, kept, b.with_constant(ops.UMIN, dropped, 1))


def _odd_above(b: Lowering, bits: Value, count: int) -> Value:
    """Rounds away the lowest `count` bits, to odd."""
    mask = (1 << count) - 1
    carried = b.with_constant(ops.ADD, b.with_constant(ops.AND, bits, mask), mask)
    return b.with_constant(ops.AND, b.binary(ops.OR, bits, carried), ~mask)


def _shortened(b: Lowering, x: Value, count: int) -> Value:
    """A double that a float holds exactly. For bfloat, `count` more bits go, since that float may be denormal."""
    words = words_of(b, x)
    return from_words(b, F64, [word(0), _odd_above(b, _with_sticky_bit(b, words[1], words[0]), count)])


def saturated(b: Lowering, words: list[Value], is_signed: bool) -> Value:
    """The nearest number that fits one word."""
    if (signed_width(words) if is_signed else unsigned_width(words)) <= 32:
        return words[0]
    type = integer(32 * len(words))
    fits = b.compare(ops.EQ, from_words(b, type, words), b.convert(ops.SEXT if is_signed else ops.ZEXT, type, words[0]))
    limit = b.with_constant(ops.XOR, b.with_constant(ops.ASHR, words[-1], 31), 0x7FFFFFFF) if is_signed else word(-1)
    return b.select(fits, words[0], limit)


def to_word(b: Lowering, x: Value, is_signed: bool) -> Value:
    """The hardware's conversion of a float or double, which saturates and takes NaN to 0."""
    return b.machine(f"v_cvt_{'i' if is_signed else 'u'}32_f{x.type.bits}", I32, [x])


def to_integer(b: Lowering, op: int, type: Type, x: Value) -> Value:
    is_signed = op == ops.FPTOSI
    if type is I1:  # any value but 0 and one other is poison
        return b.compare(ops.FOLE, real(x.type, 1), minus(b, x) if is_signed else x)
    if x.type is F16 and b.chip.has_16bit_insts and type.bits <= 16:
        return from_words(b, type, [b.machine("v_cvt_i16_f16" if is_signed else "v_cvt_u16_f16", I32, [x])])
    fits_word = type.bits <= 32 or x.type is F16
    if x.type.bits == 16:
        x = extend(b, F32, x)
    if fits_word:
        return b.convert(ops.SEXT if is_signed else ops.ZEXT, type, native(b, op, I32, [x]))
    if type.words == 2 and x.type is F64 and (is_signed or not b.chip.has_full_rate_64):
        return from_words(b, type, _double_to_pair(b, x))
    if not is_signed:
        return from_words(b, type, _digits(b, x, type.words))
    if type.words == 2:
        return b.convert(ops.TRUNC, type, _float_to_signed_pair(b, x))
    sign = b.convert(ops.SEXT, type, b.with_constant(ops.ASHR, top_word(b, x), 31))
    magnitude = from_words(b, type, _digits(b, b.unary(ops.FABS, x), type.words))
    return b.binary(ops.SUB, b.binary(ops.XOR, magnitude, sign), sign)


def _digits(b: Lowering, x: Value, count: int) -> list[Value]:
    """Peels off one word at a time. Each step is exact."""
    words = [word(0)] * count
    for index in range(min(count - 1, max_exponent(x.type) >> 5), 0, -1):
        digit = b.unary(ops.FTRUNC, times(b, x, 2.0 ** (-32 * index)))
        words[index] = native(b, ops.FPTOUI, I32, [digit])
        x = fma(b, digit, real(x.type, -(2.0 ** (32 * index))), x)
    words[0] = native(b, ops.FPTOUI, I32, [x])
    return words


def _float_to_signed_pair(b: Lowering, x: Value) -> Value:
    """The nearest multiple of 2 ** 32 leaves an exact rest, which is either added or taken away."""
    digit = b.unary(ops.RINT, times(b, x, 2.0**-32))
    rest = fma(b, digit, real(F32, -(2.0**32)), x)
    raised = from_words(b, I64, [to_word(b, rest, False), to_word(b, digit, True)])
    return b.binary(ops.SUB, raised, b.convert(ops.ZEXT, I64, to_word(b, minus(b, rest), False)))


def _double_to_pair(b: Lowering, x: Value) -> list[Value]:
    """Two sums leave the upper part and the signed rest in the low bits of their mantissas."""
    whole, units = b.unary(ops.FTRUNC, x), real(F64, 1.5 * _UNITS)
    upper = b.binary(ops.FADD, whole, real(F64, 1.5 * _WORDS))
    rest = words_of(b, b.binary(ops.FSUB, whole, b.binary(ops.FSUB, upper, real(F64, 1.5 * (_WORDS + _UNITS)))))
    return [rest[0], b.with_constant(ops.ADD, b.binary(ops.ADD, words_of(b, upper)[0], rest[1]), -(units.imm >> 32))]


def to_float(b: Lowering, op: int, type: Type, x: Value) -> Value:
    is_signed = op == ops.SITOFP
    if x.type is I1:
        return b.select(x, real(type, -1 if is_signed else 1), real(type, 0))
    words = sign_extended(b, x) if is_signed else zero_extended(b, x)
    is_signed = is_signed and not words[-1].zeros >> 31
    bits = signed_width(words) if is_signed else unsigned_width(words)
    if type is F16 and b.chip.has_16bit_insts and bits <= 16 and words[0].op != ops.CONST:
        short = top_word(b, x) if x.type.bits == 16 else words[0]
        return b.machine("v_cvt_f16_i16" if is_signed else "v_cvt_f16_u16", F16, [short])
    words = [saturated(b, words, is_signed)] if type is F16 else words[: max(1, (bits + 31) >> 5)]
    result = _from_words(b, type, words, is_signed)
    if type is BF16 and bits <= 8:
        return bfloats.upper_half(b, result)
    return truncate(b, type, result, ops.NNAN)


def _from_words(b: Lowering, type: Type, words: list[Value], is_signed: bool) -> Value:
    """A double if that is the type, and otherwise a float that rounds to the type as the integer would."""
    if len(words) == 1:
        source = _at_most_24_bits(b, words[0], is_signed) if type is BF16 else words[0]
        return native(b, ops.SITOFP if is_signed else ops.UITOFP, F64 if type is F64 else F32, [source])
    if len(words) == 2 and type is F64:
        return _pair_to_double(b, words, is_signed)
    n = from_words(b, integer(32 * len(words)), words)
    if is_signed and len(words) > 2:
        magnitude = _from_words(b, type, words_of(b, b.unary(ops.ABS, n)), False)
        return copy_sign(b, magnitude, from_words(b, F32, [words[-1]]))
    # Round the leading words, with a sticky bit for the rest.
    below = len(words) - (2 if type is F64 else 1)
    if is_signed:
        shift = _spare_sign_bits(b, words[0], words[1])
    else:
        shift = b.convert(ops.ZEXT, I32, b.unary(ops.CTLZ, from_words(b, integer(32 * below), words[-below:])))
    shifted = words_of(b, b.binary(ops.SHL, n, b.convert(ops.ZEXT, n.type, shift)))
    dropped = word(0)
    for part in shifted[:below]:
        dropped = b.binary(ops.OR, dropped, part)
    leading = _from_words(b, type, [_with_sticky_bit(b, shifted[below], dropped), *shifted[below + 1 :]], is_signed)
    return ldexp(b, leading, b.binary(ops.SUB, word(32 * below), shift))


def _spare_sign_bits(b: Lowering, low: Value, high: Value) -> Value:
    """How far a signed pair can be shifted left, up to a word."""
    limit = b.with_constant(ops.ADD, b.with_constant(ops.ASHR, b.binary(ops.XOR, low, high), 31), 33)
    return b.with_constant(ops.ADD, b.binary(ops.UMIN, b.machine("v_cls_i32", I32, [high]), limit), -1)


def _at_most_24_bits(b: Lowering, n: Value, is_signed: bool) -> Value:
    if (signed_width([n]) if is_signed else unsigned_width([n])) <= 24:
        return n
    biased = b.with_constant(ops.ADD, n, 1 << 23) if is_signed else n
    return b.select(b.compare(ops.ULT, biased, word(1 << 24)), n, _odd_above(b, n, 8))


def _pair_to_double(b: Lowering, words: list[Value], is_signed: bool) -> Value:
    if b.chip.has_full_rate_64:
        high = ldexp(b, _from_words(b, F64, [words[1]], is_signed), word(32))
        return b.binary(ops.FADD, high, _from_words(b, F64, [words[0]], False))
    # Each word is written straight into a mantissa, which halves the work of the slow double unit.
    bias = 1 << 31 if is_signed else 0
    high = from_words(b, F64, [b.with_constant(ops.XOR, words[1], bias), top_word(b, real(F64, _WORDS))])
    low = from_words(b, F64, [words[0], top_word(b, real(F64, _UNITS))])
    return b.binary(ops.FADD, b.binary(ops.FSUB, high, real(F64, _WORDS + _UNITS + bias * 2.0**32)), low)
