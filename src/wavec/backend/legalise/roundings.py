"""Rounding to whole numbers, where the chip has no instruction for it."""

from wavec.backend.legalise.lowering import Lowering
from wavec.backend.legalise.parts import from_words, words_of
from wavec.backend.legalise.reals import copy_sign, minus, real, top_word
from wavec.ir import ops
from wavec.ir.types import F64, I32, I64
from wavec.ir.values import Value, constant
from wavec.optimise.builder import word


def round_half_away(b: Lowering, x: Value) -> Value:
    """Adding just under a half carries for a tie, and for nothing below one."""
    almost_half = constant(x.type, real(x.type, 0.5).imm - 1)
    return b.unary(ops.FTRUNC, b.binary(ops.FADD, x, copy_sign(b, almost_half, x)))


def round_double(b: Lowering, op: int, x: Value) -> Value:
    if op == ops.RINT:
        return _nearest(b, x)
    whole = _without_fraction(b, x)
    if op == ops.FTRUNC:
        return whole
    must_step = b.compare(ops.FOLT, x, whole) if op == ops.FLOOR else b.compare(ops.FOLT, whole, x)
    step = b.select(must_step, real(F64, 1), real(F64, 0))
    return b.binary(ops.FSUB, whole, step) if op == ops.FLOOR else minus(b, b.binary(ops.FSUB, minus(b, whole), step))


def _exponent(b: Lowering, x: Value) -> Value:
    return b.with_constant(ops.ADD, b.make(ops.UBFE, I32, [top_word(b, x), word(20), word(11)]), -1023)


def _nearest(b: Lowering, x: Value) -> Value:
    """A sum of at least 2 ** 52 has no room for a fraction."""
    pad = b.select(b.compare(ops.SLT, _exponent(b, x), word(52)), real(F64, 2.0**52), real(F64, 0))
    return copy_sign(b, b.binary(ops.FSUB, b.binary(ops.FADD, b.unary(ops.FABS, x), pad), pad), x)


def _without_fraction(b: Lowering, x: Value) -> Value:
    exponent = _exponent(b, x)
    shift = b.convert(ops.ZEXT, I64, b.with_constant(ops.UMIN, exponent, 52))
    whole_places = b.binary(ops.ASHR, constant(I64, -1 << 52), shift)
    kept = b.select(b.compare(ops.SLT, exponent, word(0)), constant(I64, 1 << 63), whole_places)
    return from_words(b, F64, words_of(b, b.binary(ops.AND, from_words(b, I64, words_of(b, x)), kept)))
