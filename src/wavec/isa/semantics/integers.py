"""Integer operations that several opcodes share, in terms of the algebra."""

from collections.abc import Sequence
from functools import reduce
from operator import or_

from wavec.isa.semantics.algebra import Algebra, Term


def ones(width: int) -> int:
    return (1 << width) - 1


def is_negative(a: Algebra, x: Term) -> Term:
    return a.less(x, 0, signed=True)


def field(a: Algebra, x: Term, start: int, length: int, signed: bool = False) -> Term:
    """Some bits of `x`, extended to its width."""
    spare = a.width(x) - length
    if signed:
        return a.shift_right(x << spare - start, spare, signed=True)
    return (a.shift_right(x, start) if start else x) & ones(length)


def fields(a: Algebra, x: Term, length: int, signed: bool = False) -> list[Term]:
    return [field(a, x, start, length, signed) for start in range(0, a.width(x), length)]


def half(a: Algebra, x: Term, high: int) -> Term:
    width = a.width(x) // 2
    return a.resize(a.shift_right(x, width) if high else x, width)


def join(a: Algebra, low: Term, high: Term) -> Term:
    width = a.width(low)
    return a.resize(low, 2 * width) | a.resize(high, 2 * width) << width


def pack(parts: Sequence[Term], length: int) -> Term:
    """Each part is as wide as the result, and fits in `length` bits."""
    return reduce(or_, [part << length * index for index, part in enumerate(parts)])


def insert(a: Algebra, into: Term, part: Term, start: int, length: int) -> Term:
    mask = ones(length) << start
    return into & (ones(a.width(into)) ^ mask) | a.resize(part, a.width(into)) << start & mask


def amount_for(a: Algebra, x: Term, amount: Term) -> Term:
    """A shift reads only as many bits of its amount as it needs."""
    return a.resize(amount, a.width(x)) & a.width(x) - 1


def shift_left(a: Algebra, x: Term, amount: Term) -> Term:
    return x << amount_for(a, x, amount)


def shift_right(a: Algebra, x: Term, amount: Term, signed: bool = False) -> Term:
    return a.shift_right(x, amount_for(a, x, amount), signed)


def bit_mask(a: Algebra, length: Term, start: Term, width: int = 32) -> Term:
    return shift_left(a, shift_left(a, a.constant(1, width), length) - 1, start)


def bit_field(a: Algebra, x: Term, start: Term, length: Term, signed: bool) -> Term:
    """A field that reaches beyond the top of `x` ends there."""
    width = a.width(x)
    shifted = shift_right(a, x, start, signed)
    spare = a.select(a.less(length, width), -length, 0)
    return a.select(length == 0, 0, shift_right(a, shift_left(a, shifted, spare), spare, signed))


def minimum(a: Algebra, x: Term, y: Term, signed: bool = False) -> Term:
    return a.select(a.less(x, y, signed), x, y)


def maximum(a: Algebra, x: Term, y: Term, signed: bool = False) -> Term:
    return a.select(a.less(x, y, signed), y, x)


def absolute(a: Algebra, x: Term) -> Term:
    return a.select(is_negative(a, x), -x, x)


def saturate(a: Algebra, x: Term, length: int, signed: bool) -> Term:
    """The signed number `x`, limited to what `length` bits hold."""
    least = -(1 << length - 1) if signed else 0
    low, high = a.constant(least, a.width(x)), a.constant(least + ones(length), a.width(x))
    return minimum(a, maximum(a, x, low, signed=True), high, signed=True)


def wide_product(a: Algebra, x: Term, y: Term, signed: bool) -> Term:
    width = 2 * a.width(x)
    return a.extend(x, width, signed) * a.extend(y, width, signed)


def high_product(a: Algebra, x: Term, y: Term, signed: bool) -> Term:
    return half(a, wide_product(a, x, y, signed), high=True)


def add_with_carry(a: Algebra, x: Term, y: Term, carry: Term | None = None) -> tuple[Term, Term]:
    total = x + y
    if carry is None:
        return total, a.less(total, x)
    result = total + a.resize(carry, a.width(x))
    return result, a.less(total, x) | a.less(result, total)


def subtract_with_borrow(a: Algebra, x: Term, y: Term, borrow: Term | None = None) -> tuple[Term, Term]:
    if borrow is None:
        return x - y, a.less(x, y)
    return x - y - a.resize(borrow, a.width(x)), a.less(x, y) | (x == y) & borrow


def trailing_zeros(a: Algebra, x: Term) -> Term:
    return a.leading_zeros(a.reverse_bits(x))


def first_one_from_top(a: Algebra, x: Term) -> Term:
    return a.select(x == 0, ones(32), a.resize(a.leading_zeros(x), 32))


def first_one_from_bottom(a: Algebra, x: Term) -> Term:
    return first_one_from_top(a, a.reverse_bits(x))


def first_unlike_sign(a: Algebra, x: Term) -> Term:
    return first_one_from_top(a, x ^ a.shift_right(x, a.width(x) - 1, signed=True))
