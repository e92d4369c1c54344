"""Shifts and funnel shifts of any width."""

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


def shift(b: Lowering, op: int, x: Value, y: Value) -> Value:
    amount = zero_extended(b, y)[0]
    words = words_of(b, x) if op == ops.SHL else zero_extended(b, x) if op == ops.LSHR else sign_extended(b, x)
    if len(words) == 1:
        words = [b.binary(op, words[0], amount)]
    elif len(words) == 2 and not _is_simpler_in_words(b, words, amount):
        words = words_of(b, native(b, op, I64, [joined(b, words), amount]))
    else:
        fill = b.with_constant(ops.ASHR, words[-1], 31) if op == ops.ASHR else word(0)
        if amount.op == ops.CONST:
            words = _by_constant(b, op, words, min(amount.imm, 32 * len(words)), fill)
        elif len(words) > 2 and (len(words) == 4 or b.chip.has_full_rate_64 or max(x.level, y.level) == SCALAR):
            words = _by_variable_in_pairs(b, op, words + [fill] * (len(words) & 1), amount, fill)[: len(words)]
        else:
            words = _by_variable(b, op, words, amount, fill)
    return from_words(b, x.type, words)


def _is_simpler_in_words(b: Lowering, words: list[Value], amount: Value) -> bool:
    if amount.op != ops.CONST:
        return amount.ones & 32 != 0
    if amount.imm == 0 or amount.imm >= 32 or words[0].op == ops.CONST or words[1].op == ops.CONST:
        return True
    # Words that do not already lie side by side would have to be moved, and that costs more than it saves.
    is_pair = all(part.op in (ops.WORD, ops.INPUT, ops.PHI) for part in words)
    return signed_width(words) <= 32 or not (
        is_pair or b.chip.has_full_rate_64 or max(words[0].level, words[1].level) == SCALAR
    )


def _by_constant(b: Lowering, op: int, words: list[Value], amount: int, fill: Value) -> list[Value]:
    bits, filler = 32 * len(words), [fill] * len(words)
    if op == ops.SHL:
        # The top word first, so that each may overwrite its source.
        return [bits_at(b, filler + words, start - amount, 32)[0] for start in range(2 * bits - 32, bits - 1, -32)][
            ::-1
        ]
    shifted = bits_at(b, words + filler, amount, bits)
    if op == ops.ASHR and amount < bits:
        shifted[-1 - amount // 32 :] = [b.with_constant(op, words[-1], amount & 31), *filler[: amount // 32]]
    return shifted


def _moved_by_words(b: Lowering, op: int, words: list[Value], amount: Value, fill: Value, step: int) -> list[Value]:
    """Move `step` words, twice as many, and so on, by the bits of the amount that stand for those."""
    while step < len(words):
        moved = [fill] * step + words[:-step] if op == ops.SHL else words[step:] + [fill] * step
        words = _moved_if_set(b, words, moved, amount, step)
        step *= 2
    return words


def _moved_if_set(b: Lowering, words: list[Value], moved: list[Value], amount: Value, step: int) -> list[Value]:
    """`moved` if the amount has the bit that stands for `step` words, or else as many of `words`."""
    stays = b.compare(ops.EQ, b.with_constant(ops.AND, amount, 32 * step), word(0))
    return [b.select(stays, words[index], moved[index]) for index in range(len(moved))]


def _inverted(b: Lowering, amount: Value, mask: int) -> Value:
    return b.with_constant(ops.AND, b.with_constant(ops.XOR, amount, -1), mask)


def _by_variable(b: Lowering, op: int, words: list[Value], amount: Value, fill: Value) -> list[Value]:
    rest, count = b.with_constant(ops.AND, amount, 31), len(words)
    if op != ops.SHL:
        shifted = [b.make(ops.FSHR, I32, [words[index + 1], words[index], rest]) for index in range(count - 1)]
        shifted.append(b.binary(op, words[-1], rest))
    else:  # the hardware funnels only to the right: go left by 31, and back by 31 less the amount
        ahead, back = bits_at(b, [fill, *words, fill], 1, 32 * count + 32), _inverted(b, amount, 31)
        shifted = [b.make(ops.FSHR, I32, [ahead[index + 1], ahead[index], back]) for index in range(1, count)]
        shifted.insert(0, b.binary(ops.SHL, words[0], rest))
    return _moved_by_words(b, op, shifted, amount, fill, 1)


def _by_variable_in_pairs(b: Lowering, op: int, words: list[Value], amount: Value, fill: Value) -> list[Value]:
    """What crosses into the next pair goes there in two steps, since the amount may be zero."""
    pairs = [from_words(b, I64, words[index : index + 2]) for index in range(0, len(words), 2)]
    rest = b.with_constant(ops.AND, amount, 63)
    back = _inverted(b, amount, 63)
    opposite, way = (ops.LSHR, -1) if op == ops.SHL else (ops.SHL, 1)
    shifted: list[Value] = []
    for index, own in enumerate(pairs):
        if 0 <= index + way < len(pairs):
            crossing = native(b, opposite, I64, [native(b, opposite, I64, [pairs[index + way], word(1)]), back])
            result = b.binary(ops.OR, native(b, op if op == ops.SHL else ops.LSHR, I64, [own, rest]), crossing)
        else:
            result = native(b, op, I64, [own, rest])
        shifted += words_of(b, result)
    return _moved_by_words(b, op, shifted, amount, fill, 2)


def funnel_shift(b: Lowering, op: int, args: list[Value]) -> Value:
    high, low, type = args[0], args[1], args[0].type
    amount = b.with_constant(ops.UREM, args[2], type.bits)
    if amount.op == ops.CONST and type.bits & 31 == 0:
        start = amount.imm if op == ops.FSHR else type.bits - amount.imm
        return from_words(b, type, bits_at(b, words_of(b, low) + words_of(b, high), start, type.bits))
    is_whole = type.bits >= 64 and type.bits.bit_count() == 1 and max([arg.level for arg in args]) != SCALAR
    if is_whole and (op == ops.FSHR or high is low or type.bits > 64):
        words, steps = words_of(b, low) + words_of(b, high), words_of(b, args[2])[0]
        if op == ops.FSHL and high is low:
            steps = b.binary(ops.SUB, word(0), steps)
        elif op == ops.FSHL:  # right by one, and then by the rest, which unlike the whole is below the width
            words, steps = bits_at(b, [*words, word(0)], 1, 2 * type.bits), b.with_constant(ops.XOR, steps, -1)
        return from_words(b, type, _funnelled_right(b, words, steps))
    # The other side moves in two steps, since the amount may be zero.
    other = b.binary(ops.SUB, constant(type, type.bits - 1), amount)
    if op == ops.FSHL:
        high, low = b.binary(ops.SHL, high, amount), b.binary(ops.LSHR, b.with_constant(ops.LSHR, low, 1), other)
    else:
        high, low = b.binary(ops.SHL, b.with_constant(ops.SHL, high, 1), other), b.binary(ops.LSHR, low, amount)
    return b.binary(ops.OR, high, low)


def _funnelled_right(b: Lowering, words: list[Value], amount: Value) -> list[Value]:
    """The lower half of the words, after a shift by the amount modulo the width of that half."""
    count = len(words) // 2
    step = count // 2
    while step:
        words = _moved_if_set(b, words, words[step : count + 2 * step], amount, step)
        step //= 2
    return [b.make(ops.FSHR, I32, [words[index + 1], words[index], amount]) for index in range(count)]
