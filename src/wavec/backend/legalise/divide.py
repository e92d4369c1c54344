"""Integer division and remainder. The chips have neither."""

from __future__ import annotations

from wavec.backend.legalise.lowering import Lowering
from wavec.backend.legalise.parts import (
    from_words,
    sign_extended,
    signed_width,
    unsigned_width,
    words_of,
    zero_extended,
)
from wavec.ir import ops
from wavec.ir.types import F32, I32, I64, integer
from wavec.ir.values import SCALAR, Value, constant
from wavec.optimise.fold import float_bits


def divide(b: Lowering, op: int, x: Value, y: Value) -> Value:
    wants_quotient = op in (ops.UDIV, ops.SDIV)
    if op in (ops.UDIV, ops.UREM):
        return _unsigned(b, wants_quotient, x, y)
    bits = max(signed_width(sign_extended(b, x)), signed_width(sign_extended(b, y)))
    type = integer((bits + 31) & -32)
    n, d = (b.convert(ops.SEXT if type.bits > x.type.bits else ops.TRUNC, type, each) for each in (x, y))
    n_sign, d_sign = b.with_constant(ops.ASHR, n, type.bits - 1), b.with_constant(ops.ASHR, d, type.bits - 1)
    magnitude = b.convert(ops.ZEXT, x.type, _unsigned(b, wants_quotient, b.unary(ops.ABS, n), b.unary(ops.ABS, d)))
    sign = b.convert(ops.SEXT, x.type, b.binary(ops.XOR, n_sign, d_sign) if wants_quotient else n_sign)
    return b.binary(ops.SUB, b.binary(ops.XOR, magnitude, sign), sign)


def _unsigned(b: Lowering, wants_quotient: bool, x: Value, y: Value) -> Value:
    bits = unsigned_width(zero_extended(b, x))
    type = integer((max(1, bits, unsigned_width(zero_extended(b, y))) + 31) & -32)
    n, d = b.convert(ops.ZEXT, type, x), b.convert(ops.ZEXT, type, y)
    if d.op == ops.CONST:
        result = _by_constant(b, wants_quotient, n, d.imm, bits)
    elif type.bits > 64:
        b.refuse(f"division of {x.type.name} by a variable")
    else:
        result = _by_reciprocal(b, wants_quotient, n, d)
    return b.convert(ops.ZEXT, x.type, result)


def _by_constant(b: Lowering, wants_quotient: bool, n: Value, divisor: int, bits: int) -> Value:
    """`n` has at most `bits` bits."""
    if divisor & (divisor - 1) == 0:
        if wants_quotient:
            return b.with_constant(ops.LSHR, n, max(0, divisor.bit_length() - 1))
        return b.with_constant(ops.AND, n, divisor - 1)
    quotient = _quotient_by_constant(b, n, divisor, bits)
    return quotient if wants_quotient else b.binary(ops.SUB, n, b.with_constant(ops.MUL, quotient, divisor))


def _quotient_by_constant(b: Lowering, n: Value, divisor: int, bits: int) -> Value:
    """Multiply by 2**k / divisor, rounded up. That is exact while the rounding error times n is below 2**k."""
    width = n.type.bits
    for shift in range(divisor.bit_length()):
        excess = -(1 << (width + shift)) % divisor
        if excess * ((1 << bits) - 1) < 1 << (width + shift):
            factor = ((1 << (width + shift)) + excess) // divisor
            return b.with_constant(ops.LSHR, b.with_constant(ops.UMULH, n, factor), shift)
    if divisor & 1 == 0:
        return _quotient_by_constant(b, b.with_constant(ops.LSHR, n, 1), divisor >> 1, bits - 1)
    # The factor needs one more bit, whose product is n itself.
    high = b.with_constant(ops.UMULH, n, (1 << (width + divisor.bit_length())) // divisor + 1)
    half = b.with_constant(ops.LSHR, b.binary(ops.SUB, n, high), 1)
    return b.with_constant(ops.LSHR, b.binary(ops.ADD, half, high), divisor.bit_length() - 1)


def _by_reciprocal(b: Lowering, wants_quotient: bool, n: Value, d: Value) -> Value:
    """Newton's steps refine a reciprocal from below, so that the quotient is at most two short."""
    reciprocal = _estimate_32(b, d) if d.type is I32 else _estimate_64(b, d)
    if d.level == SCALAR and b.has("s_mul_hi_u32"):
        lanes = [b.machine("v_readfirstlane_b32", I32, [part]) for part in words_of(b, reciprocal)]
        reciprocal = from_words(b, d.type, lanes)
    negated = b.binary(ops.SUB, constant(d.type, 0), d)
    for _ in range(d.type.words):
        error = b.binary(ops.MUL, negated, reciprocal)
        reciprocal = b.binary(ops.ADD, reciprocal, b.binary(ops.UMULH, reciprocal, error))
    quotient = b.binary(ops.UMULH, n, reciprocal)
    rest = b.binary(ops.SUB, n, b.binary(ops.MUL, quotient, d))
    for _ in range(2):
        short = b.compare(ops.ULE, d, rest)
        quotient = b.make(ops.ADDC, d.type, [quotient, constant(d.type, 0), short])
        reduced = b.binary(ops.SUB, rest, d)
        rest = b.binary(ops.UMIN, rest, reduced) if d.type is I32 else b.select(short, reduced, rest)
    return quotient if wants_quotient else rest


def _real(number: float) -> Value:
    return constant(F32, float_bits(number, F32))


def _estimate_32(b: Lowering, d: Value) -> Value:
    inverse = b.machine("v_rcp_iflag_f32", F32, [b.convert(ops.UITOFP, F32, d)])
    return b.convert(ops.FPTOUI, I32, b.binary(ops.FMUL, inverse, _real(2.0**32 - 512)))


def _estimate_64(b: Lowering, d: Value) -> Value:
    low, high = (b.convert(ops.UITOFP, F32, part) for part in words_of(b, d))
    inverse = b.machine("v_rcp_f32", F32, [b.make(ops.FMA, F32, [high, _real(2.0**32), low])])
    scaled = b.binary(ops.FMUL, inverse, _real(2.0**64 - 2.0**42))
    return b.convert(ops.FPTOUI, I64, scaled)
