"""What the integer operations of the IR compute, and when they give poison. Division by zero counts as poison."""

from collections.abc import Callable
from functools import partial
from operator import add, mul, sub

from wavec.ir import ops
from wavec.isa.semantics import integers
from wavec.isa.semantics.algebra import Algebra
from wavec.isa.semantics.algebra import Term as Bits
from wavec.isa.semantics.integers import absolute, is_negative


def _signed_division(a: Algebra, x: Bits, y: Bits) -> tuple[Bits, Bits]:
    size = a.divide(absolute(a, x), absolute(a, y))[0]
    quotient = a.select(is_negative(a, x) ^ is_negative(a, y), -size, size)
    return quotient, x - quotient * y


def _funnel(a: Algebra, x: Bits, y: Bits, amount: Bits, left: bool) -> Bits:
    width = a.width(x)
    amount = a.resize(a.divide(amount, a.constant(width, width))[1], 2 * width)
    both = integers.join(a, y, x)
    return integers.half(a, both << amount if left else a.shift_right(both, amount), high=left)


def _saturating(a: Algebra, x: Bits, y: Bits, operation: Callable[..., Bits], signed: bool) -> Bits:
    width = a.width(x)
    exact = operation(a.extend(x, 2 * width + 2, signed), a.extend(y, 2 * width + 2, signed))
    return a.resize(integers.saturate(a, exact, width, signed), width)


def _bit_field(a: Algebra, x: Bits, start: Bits, length: Bits, signed: bool) -> Bits:
    spare = -length + a.width(x)
    return a.shift_right(x << spare - start, spare, signed)


def _amount(a: Algebra, x: Bits, amount: Bits) -> Bits:
    return a.resize(amount, a.width(x))


INTEGER_MEANINGS: dict[int, Callable[..., Bits]] = {
    ops.ADD: lambda a, x, y: x + y,
    ops.SUB: lambda a, x, y: x - y,
    ops.MUL: lambda a, x, y: x * y,
    ops.UDIV: lambda a, x, y: a.divide(x, y)[0],
    ops.UREM: lambda a, x, y: a.divide(x, y)[1],
    ops.SDIV: lambda a, x, y: _signed_division(a, x, y)[0],
    ops.SREM: lambda a, x, y: _signed_division(a, x, y)[1],
    ops.AND: lambda a, x, y: x & y,
    ops.OR: lambda a, x, y: x | y,
    ops.XOR: lambda a, x, y: x ^ y,
    ops.SHL: lambda a, x, y: x << _amount(a, x, y),
    ops.LSHR: lambda a, x, y: a.shift_right(x, _amount(a, x, y)),
    ops.ASHR: lambda a, x, y: a.shift_right(x, _amount(a, x, y), signed=True),
    ops.UMIN: integers.minimum,
    ops.UMAX: integers.maximum,
    ops.SMIN: partial(integers.minimum, signed=True),
    ops.SMAX: partial(integers.maximum, signed=True),
    ops.ABS: absolute,
    ops.FSHL: partial(_funnel, left=True),
    ops.FSHR: partial(_funnel, left=False),
    ops.CTPOP: lambda a, x: a.count_ones(x),
    ops.CTLZ: lambda a, x: a.leading_zeros(x),
    ops.CTTZ: integers.trailing_zeros,
    ops.BSWAP: lambda a, x: integers.pack(integers.fields(a, x, 8)[::-1], 8),
    ops.BITREVERSE: lambda a, x: a.reverse_bits(x),
    ops.UADDSAT: partial(_saturating, operation=add, signed=False),
    ops.USUBSAT: partial(_saturating, operation=sub, signed=False),
    ops.SADDSAT: partial(_saturating, operation=add, signed=True),
    ops.SSUBSAT: partial(_saturating, operation=sub, signed=True),
    ops.ADDC: lambda a, x, y, carry: x + y + a.resize(carry, a.width(x)),
    ops.SUBB: lambda a, x, y, borrow: x - y - a.resize(borrow, a.width(x)),
    ops.CARRY: lambda a, x, y, carry: a.less(~x, y) | (carry != 0) & (~x == y),
    ops.BORROW: lambda a, x, y, borrow: a.less(x, y) | (borrow != 0) & (x == y),
    ops.UMULH: partial(integers.high_product, signed=False),
    ops.SMULH: partial(integers.high_product, signed=True),
    ops.UMAD: lambda a, x, y, z: a.resize(x, a.width(z)) * a.resize(y, a.width(z)) + z,
    ops.SMAD: lambda a, x, y, z: integers.wide_product(a, x, y, signed=True) + z,
    ops.UMAD_CARRY: lambda a, x, y, z: a.less(~z, integers.wide_product(a, x, y, signed=False)),
    ops.UBFE: partial(_bit_field, signed=False),
    ops.SBFE: partial(_bit_field, signed=True),
    ops.PACK: lambda a, x, y: x & 0xFFFF | y << 16,
    ops.FFBH: integers.first_one_from_top,
    ops.FFBL: integers.first_one_from_bottom,
    ops.EQ: lambda a, x, y: x == y,
    ops.NE: lambda a, x, y: x != y,
    ops.ULT: lambda a, x, y: a.less(x, y),
    ops.ULE: lambda a, x, y: ~a.less(y, x),
    ops.SLT: lambda a, x, y: a.less(x, y, signed=True),
    ops.SLE: lambda a, x, y: ~a.less(y, x, signed=True),
    ops.TUPLE: integers.join,
}


def _wraps(a: Algebra, result: Bits, x: Bits, y: Bits, operation: Callable[..., Bits], signed: bool) -> Bits:
    width = 2 * a.width(x) if operation is mul else a.width(x) + 1
    return operation(a.extend(x, width, signed), a.extend(y, width, signed)) != a.extend(result, width, signed)


def _shifts_too_far(a: Algebra, result: Bits, x: Bits, amount: Bits) -> Bits:
    return ~a.less(amount, a.width(x))


def _loses_top_bits(a: Algebra, result: Bits, x: Bits, amount: Bits, signed: bool) -> Bits:
    return a.shift_right(result, _amount(a, x, amount), signed) != x


def _loses_low_bits(a: Algebra, result: Bits, x: Bits, amount: Bits) -> Bits:
    return result << _amount(a, x, amount) != x


def _is_least(a: Algebra, result: Bits, x: Bits) -> Bits:
    return x == 1 << a.width(x) - 1


def _has_no_signed_quotient(a: Algebra, result: Bits, x: Bits, y: Bits) -> Bits:
    return (y == 0) | _is_least(a, result, x) & (~y == 0)


def _is_no_field(a: Algebra, result: Bits, x: Bits, start: Bits, length: Bits) -> Bits:
    return (length == 0) | ~a.less(start, 32) | a.less(-start + 32, length)


# By operation, and by the flag that makes the promise; 0 if it needs none. Each takes the result, then the arguments.
POISON: dict[int, dict[int, Callable[..., Bits]]] = {
    **{
        op: {flag: partial(_wraps, operation=operation, signed=flag == ops.NSW) for flag in (ops.NUW, ops.NSW)}
        for op, operation in ((ops.ADD, add), (ops.SUB, sub), (ops.MUL, mul))
    },
    ops.UDIV: {0: lambda a, r, x, y: y == 0, ops.EXACT: lambda a, r, x, y: a.divide(x, y)[1] != 0},
    ops.UREM: {0: lambda a, r, x, y: y == 0},
    ops.SDIV: {0: _has_no_signed_quotient, ops.EXACT: lambda a, r, x, y: _signed_division(a, x, y)[1] != 0},
    ops.SREM: {0: _has_no_signed_quotient},
    ops.OR: {ops.DISJOINT: lambda a, r, x, y: x & y != 0},
    ops.SHL: {
        0: _shifts_too_far,
        ops.NUW: partial(_loses_top_bits, signed=False),
        ops.NSW: partial(_loses_top_bits, signed=True),
    },
    ops.LSHR: {0: _shifts_too_far, ops.EXACT: _loses_low_bits},
    ops.ASHR: {0: _shifts_too_far, ops.EXACT: _loses_low_bits},
    ops.ABS: {ops.NSW: _is_least},
    ops.CTLZ: {ops.ZERO_POISON: lambda a, r, x: x == 0},
    ops.CTTZ: {ops.ZERO_POISON: lambda a, r, x: x == 0},
    ops.UBFE: {0: _is_no_field},
    ops.SBFE: {0: _is_no_field},
    ops.TRUNC: {
        ops.NUW: lambda a, r, x: a.resize(r, a.width(x)) != x,
        ops.NSW: lambda a, r, x: a.sign_extend(r, a.width(x)) != x,
    },
    ops.ZEXT: {ops.NNEG: lambda a, r, x: is_negative(a, x)},
    ops.UITOFP: {ops.NNEG: lambda a, r, x: is_negative(a, x)},
}
