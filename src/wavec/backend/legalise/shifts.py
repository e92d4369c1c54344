"""Shifts and funnel shifts of any width."""

from __future__ import annotations

from wavec.backend.legalise.lowering import Lowering
from wavec.backend.legalise.parts import (
    bits_at,
    from_words,
    joined,
    native,
    sign_extended,
    signed_width,
    words_of,
    zero_extended,
)
from wavec.ir import ops
from wavec.ir.types import I32, I64
from wavec.ir.values import SCALAR, Value, constant
from wavec.optimise.builder import word
from wavec.optimise.known_bits import maximum


def shift(b: Lowering, op: int, x: Value, y: Value) -> Value:
    amount = zero_extended(b, y)[0]
    words = words_of(b, x) if op == ops.SHL else zero_extended(b, x) if op == ops.LSHR else sign_extended(b, x)
    if len(words) == 1:
        words = [b.binary(op, words[0], amount)]
    elif len(words) == 2 and not _is_simpler_in_words(b, op, words, amount):
        words = words_of(b, native(b, op, I64, [joined(b, words), amount]))
    else:
        fill = b.with_constant(ops.ASHR, words[-1], 31) if op == ops.ASHR else word(0)
        if amount.op == ops.CONST:
            words = _by_constant(b, op, words, min(amount.imm, 32 * len(words)), fill)
        else:
            words = _by_variable(b, op, words, amount, fill)
    return from_words(b, x.type, words)


def _is_simpler_in_words(b: Lowering, op: int, words: list[Value], amount: Value) -> bool:
    if amount.op != ops.CONST:
        return amount.ones & 32 != 0
    if amount.imm == 0 or amount.imm >= 32 or words[0].op == ops.CONST or words[1].op == ops.CONST:
        return True
    return signed_width(words) <= 32 or not (b.chip.has_full_rate_64 or max(words[0].level, words[1].level) == SCALAR)


def _by_constant(b: Lowering, op: int, words: list[Value], amount: int, fill: Value) -> list[Value]:
    bits, filler = 32 * len(words), [fill] * len(words)
    if op == ops.SHL:
        return bits_at(b, filler + words, bits - amount, bits)
    return bits_at(b, words + filler, amount, bits)


def _by_variable(b: Lowering, op: int, words: list[Value], amount: Value, fill: Value) -> list[Value]:
    """Move whole words by each upper bit of the amount, and then shift within them."""
    count, step = len(words), 1
    while step < count:
        moves = b.compare(ops.NE, b.with_constant(ops.AND, amount, 32 * step), word(0))
        moved = [fill] * step + words[:-step] if op == ops.SHL else words[step:] + [fill] * step
        words = [b.select(moves, moved[index], words[index]) for index in range(count)]
        step *= 2
    rest = amount if maximum(amount) < 32 else b.with_constant(ops.AND, amount, 31)
    if op == ops.SHL:
        words = [fill, *words]
    else:
        words = [*words, fill]
    funnel = ops.FSHL if op == ops.SHL else ops.FSHR
    return [b.make(funnel, I32, [words[index + 1], words[index], rest]) for index in range(count)]


def funnel_shift(b: Lowering, op: int, args: list[Value]) -> Value:
    high, low, type = args[0], args[1], args[0].type
    amount = b.with_constant(ops.UREM, args[2], type.bits)
    if amount.op == ops.CONST and type.bits & 31 == 0:
        start = amount.imm if op == ops.FSHR else type.bits - amount.imm
        return from_words(b, type, bits_at(b, words_of(b, low) + words_of(b, high), start, type.bits))
    # The other side moves in two steps, since the amount may be zero.
    other = b.binary(ops.SUB, constant(type, type.bits - 1), amount)
    if op == ops.FSHL:
        high, low = b.binary(ops.SHL, high, amount), b.binary(ops.LSHR, b.with_constant(ops.LSHR, low, 1), other)
    else:
        high, low = b.binary(ops.SHL, b.with_constant(ops.SHL, high, 1), other), b.binary(ops.LSHR, low, amount)
    return b.binary(ops.OR, high, low)
