"""Products of any width, as products of words."""

from __future__ import annotations

from wavec.backend.legalise.integers import chain
from wavec.backend.legalise.lowering import Lowering
from wavec.backend.legalise.parts import from_words, native, signed_width, unsigned_width, words_of
from wavec.ir import ops
from wavec.ir.types import I64, integer
from wavec.ir.values import SCALAR, Value, constant
from wavec.optimise.builder import boolean, word


def multiply(b: Lowering, x: Value, y: Value) -> Value:
    if y.op == ops.CONST and y.imm.bit_count() == 1:
        return b.with_constant(ops.SHL, x, y.imm.bit_length() - 1)
    first, second = words_of(b, x), words_of(b, y)
    count = len(first)
    fits_unsigned = max(unsigned_width(first), unsigned_width(second)) <= 32
    if count == 2 and not fits_unsigned and max(signed_width(first), signed_width(second)) <= 32:
        return from_words(b, x.type, _full_product(b, ops.SMAD, first[0], second[0]))
    total = [word(0)] * count
    for row in range(count):
        # The products of every other word do not overlap, so they are added in one chain.
        for parity in (0, 1):
            addend: list[Value] = []
            for column in range(parity, count - row, 2):
                if row + column == count - 1:
                    addend.append(b.binary(ops.MUL, first[column], second[row]))
                else:
                    addend += _full_product(b, ops.UMAD, first[column], second[row])
            total[row + parity :] = chain(b, False, total[row + parity :], addend, boolean(False))[:-1]
    return from_words(b, x.type, total)


def _full_product(b: Lowering, op: int, x: Value, y: Value) -> list[Value]:
    high = b.binary(ops.UMULH if op == ops.UMAD else ops.SMULH, x, y)
    stays_scalar = max(x.level, y.level) == SCALAR and b.has("s_mul_hi_u32")
    if high.op not in (ops.UMULH, ops.SMULH) or stays_scalar or not b.has("v_mad_u64_u32"):
        return [b.binary(ops.MUL, x, y), high]
    return words_of(b, native(b, op, I64, [x, y, constant(I64, 0)]))


def multiply_high(b: Lowering, op: int, x: Value, y: Value) -> Value:
    double, extension = integer(2 * x.type.bits), ops.ZEXT if op == ops.UMULH else ops.SEXT
    product = b.binary(ops.MUL, b.convert(extension, double, x), b.convert(extension, double, y))
    return b.convert(ops.TRUNC, x.type, b.with_constant(ops.LSHR, product, x.type.bits))
