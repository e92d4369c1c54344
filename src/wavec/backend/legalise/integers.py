"""Integer operations of any width, as operations on words."""

from wavec.backend.legalise.lowering import Lowering
from wavec.backend.legalise.parts import (
    from_words,
    joined,
    native,
    sign_extended,
    signed_width,
    words_of,
    zero_extended,
)
from wavec.facts.fold import signed
from wavec.ir import ops
from wavec.ir.types import I1, I32, Type, integer
from wavec.ir.values import SCALAR, Value, constant
from wavec.optimise.builder import boolean, word
from wavec.rules.matcher import is_same


def bitwise(b: Lowering, op: int, x: Value, y: Value) -> Value:
    first, second = words_of(b, x), words_of(b, y)
    return from_words(b, x.type, [b.binary(op, first[index], second[index]) for index in range(len(first))])


def chain(b: Lowering, subtract: bool, first: list[Value], second: list[Value], carry: Value) -> list[Value]:
    """The words of a sum or difference, and then the carry or borrow out of it."""
    results: list[Value] = []
    for index in range(len(first)):
        results.append(b.make(ops.SUBB if subtract else ops.ADDC, I32, [first[index], second[index], carry]))
        carry = b.make(ops.BORROW if subtract else ops.CARRY, I1, [first[index], second[index], carry])
    results.append(carry)
    return results


def add(b: Lowering, op: int, args: list[Value]) -> Value:
    """ADD, SUB, ADDC or SUBB."""
    first, second, subtract = words_of(b, args[0]), words_of(b, args[1]), op in (ops.SUB, ops.SUBB)
    results = chain(b, subtract, first[:-1], second[:-1], args[2] if len(args) > 2 else boolean(False))
    results[-1] = b.make(ops.SUBB if subtract else ops.ADDC, I32, [first[-1], second[-1], results[-1]])
    return from_words(b, args[0].type, results)


def carry_out(b: Lowering, op: int, args: list[Value]) -> Value:
    results = chain(b, op == ops.BORROW, zero_extended(b, args[0]), zero_extended(b, args[1]), args[2])
    used = args[0].type.bits & 31
    return b.compare(ops.ULT, word((1 << used) - 1), results[-2]) if used and op == ops.CARRY else results[-1]


def compare(b: Lowering, op: int, x: Value, y: Value) -> Value:
    is_signed = op >= ops.SLT
    first = sign_extended(b, x) if is_signed else zero_extended(b, x)
    second = sign_extended(b, y) if is_signed else zero_extended(b, y)
    count = len(first)
    if count > 1 and max(signed_width(first), signed_width(second)) <= 32:
        count = 1  # sign extension keeps both orders
    while count > 1 and is_same(first[count - 1], second[count - 1]):
        count -= 1
        op = op - ops.SLT + ops.ULT if op >= ops.SLT else op
    first, second = first[:count], second[:count]
    if count == 1:
        return b.compare(op, first[0], second[0])
    if op == ops.SLT and (_is_all(second[:-1], 0) or _is_all(first[:-1], 0xFFFFFFFF)):
        return b.compare(op, first[-1], second[-1])
    if count == 2 and _suits_one_comparison(b, op, x, y):
        return native(b, op, I1, [joined(b, first), joined(b, second)])
    if op > ops.NE:
        return _order(b, op, first, second)
    if count > 2 and count & 1 == 0 and y.op != ops.CONST and _suits_one_comparison(b, op, x, y):
        return _equality_of_pairs(b, op, first, second)
    return _equality(b, op, first, second)


def _is_all(words: list[Value], bits: int) -> bool:
    return all(part.op == ops.CONST and part.imm == bits for part in words)


def _suits_one_comparison(b: Lowering, op: int, x: Value, y: Value) -> bool:
    """An unsigned order is a borrow chain, which a subtraction may share. Selection joins it up again if none does."""
    if op in (ops.ULT, ops.ULE) or (max(x.level, y.level) == SCALAR and (op > ops.NE or not b.has("s_cmp_eq_u64"))):
        return False
    return op >= ops.SLT or all(side.op != ops.CONST or -16 <= signed(side.imm, 64) <= 64 for side in (x, y))


def _equality(b: Lowering, op: int, first: list[Value], second: list[Value]) -> Value:
    difference = word(0)
    for index in range(len(first)):
        difference = b.binary(ops.OR, difference, b.binary(ops.XOR, first[index], second[index]))
    return b.compare(op, difference, word(0))


def _equality_of_pairs(b: Lowering, op: int, first: list[Value], second: list[Value]) -> Value:
    result = boolean(op == ops.EQ)
    for index in range(0, len(first), 2):
        pairs = [joined(b, first[index : index + 2]), joined(b, second[index : index + 2])]
        result = b.binary(ops.AND if op == ops.EQ else ops.OR, result, native(b, op, I1, pairs))
    return result


def _order(b: Lowering, op: int, first: list[Value], second: list[Value]) -> Value:
    if op >= ops.SLT:
        first = [*first[:-1], b.with_constant(ops.XOR, first[-1], 1 << 31)]
        second = [*second[:-1], b.with_constant(ops.XOR, second[-1], 1 << 31)]
    if op in (ops.ULT, ops.SLT):
        return chain(b, True, first, second, boolean(False))[-1]
    return b.with_constant(ops.XOR, chain(b, True, second, first, boolean(False))[-1], 1)


def extreme(b: Lowering, op: int, x: Value, y: Value) -> Value:
    is_signed = op >= ops.SMIN
    if x.type.words > 1:
        less = b.compare(ops.SLT if is_signed else ops.ULT, x, y)
        return b.select(less, x, y) if op in (ops.UMIN, ops.SMIN) else b.select(less, y, x)
    extension = ops.SEXT if is_signed else ops.ZEXT
    return from_words(b, x.type, [b.binary(op, b.convert(extension, I32, x), b.convert(extension, I32, y))])


def resize(b: Lowering, op: int, type: Type, x: Value) -> Value:
    """TRUNC, ZEXT or SEXT; ZEXT also narrows."""
    if type.bits <= x.type.bits:
        return from_words(b, type, words_of(b, x)[: type.words])
    words = sign_extended(b, x) if op == ops.SEXT else zero_extended(b, x)
    if type.words > len(words):
        fill = b.with_constant(ops.ASHR, words[-1], 31) if op == ops.SEXT else word(0)
        words = words + [fill] * (type.words - len(words))
    return from_words(b, type, words)


def count_bits(b: Lowering, op: int, x: Value, flags: int) -> Value:
    """CTPOP, CTLZ or CTTZ."""
    words, bits = zero_extended(b, x), x.type.bits
    padding = -bits & 31 if op == ops.CTLZ else 0
    total = word(0 if op == ops.CTPOP else -1)
    for index, part in enumerate(words[::-1] if op == ops.CTLZ else words):
        if op == ops.CTPOP:
            total = b.binary(ops.ADD, total, b.unary(ops.CTPOP, part))
        else:  # a word of zeros gives -1, which stays the largest
            found = b.with_constant(ops.OR, b.unary(ops.FFBH if op == ops.CTLZ else ops.FFBL, part), 32 * index)
            total = b.binary(ops.UMIN, total, found)
    if op != ops.CTPOP and not flags & ops.ZERO_POISON:
        total = b.with_constant(ops.UMIN, total, bits + padding)
    return resize(b, ops.ZEXT, x.type, b.with_constant(ops.SUB, total, padding))


def reverse(b: Lowering, op: int, x: Value) -> Value:
    """BSWAP or BITREVERSE."""
    padded = integer(32 * x.type.words)
    mirrored = from_words(b, padded, [b.unary(op, part) for part in words_of(b, x)[::-1]])
    return resize(b, ops.TRUNC, x.type, b.binary(ops.LSHR, mirrored, constant(padded, -x.type.bits & 31)))
