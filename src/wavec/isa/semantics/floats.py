"""Float operations that several opcodes share, in terms of the algebra."""

import struct
from functools import reduce
from operator import or_

from wavec.isa.semantics.algebra import Algebra, Term
from wavec.isa.semantics.integers import field, is_negative, ones

FRACTION_BITS = {16: 10, 32: 23, 64: 52}
_STRUCT_CODES = {16: "<e", 32: "<f", 64: "<d"}


def bits_of(value: float, width: int) -> int:
    return int.from_bytes(struct.pack(_STRUCT_CODES[width], value), "little")


def sign_bit(width: int) -> int:
    return 1 << width - 1


def infinity(width: int) -> int:
    return sign_bit(width) - (1 << FRACTION_BITS[width])


def quiet_bit(width: int) -> int:
    return 1 << FRACTION_BITS[width] - 1


def default_nan(width: int) -> int:
    return sign_bit(width) | infinity(width) | quiet_bit(width)


def bias(width: int) -> int:
    return ones(width - FRACTION_BITS[width] - 2)


def number(a: Algebra, value: float, like: Term) -> Term:
    return a.constant(bits_of(value, a.width(like)), a.width(like))


def negate(a: Algebra, x: Term) -> Term:
    return x ^ sign_bit(a.width(x))


def magnitude(a: Algebra, x: Term) -> Term:
    return x & ones(a.width(x) - 1)


def sign(a: Algebra, x: Term) -> Term:
    return x & sign_bit(a.width(x))


def biased_exponent(a: Algebra, x: Term) -> Term:
    """As a 32-bit number."""
    return a.resize(a.shift_right(magnitude(a, x), FRACTION_BITS[a.width(x)]), 32)


def is_nan(a: Algebra, x: Term) -> Term:
    return ~a.less(magnitude(a, x), infinity(a.width(x)) + 1)


def is_signalling(a: Algebra, x: Term) -> Term:
    return is_nan(a, x) & (x & quiet_bit(a.width(x)) == 0)


def is_infinite(a: Algebra, x: Term) -> Term:
    return magnitude(a, x) == infinity(a.width(x))


def is_finite(a: Algebra, x: Term) -> Term:
    return a.less(magnitude(a, x), infinity(a.width(x)))


def is_zero(a: Algebra, x: Term) -> Term:
    return magnitude(a, x) == 0


def is_tiny(a: Algebra, x: Term) -> Term:
    """Zero or denormal."""
    return x & infinity(a.width(x)) == 0


def quiet(a: Algebra, x: Term) -> Term:
    return x | quiet_bit(a.width(x))


def flush(a: Algebra, x: Term) -> Term:
    return a.select(is_tiny(a, x), sign(a, x), x)


def finite_limit(a: Algebra, x: Term) -> Term:
    """Infinities become the greatest finite numbers."""
    return a.select(is_infinite(a, x), x - 1, x)


def subtract(a: Algebra, x: Term, y: Term) -> Term:
    return a.fadd(x, negate(a, y))


def multiply_add(a: Algebra, x: Term, y: Term, z: Term) -> Term:
    """MAD: rounds twice and knows no denormals."""
    product = flush(a, a.fmul(flush(a, x), flush(a, y)))
    return flush(a, a.fadd(product, flush(a, z)))


def clamp(a: Algebra, x: Term, nan_to_zero: bool) -> Term:
    one = number(a, 1.0, x)
    limited = a.select(is_negative(a, x), 0, a.select(a.less(x, one), x, one))
    return a.select(is_nan(a, x), 0 if nan_to_zero else quiet(a, x), limited)


def ordered_choice(a: Algebra, x: Term, y: Term, greater: bool) -> Term:
    """The lesser or greater of two numbers, where -0 is less than +0."""
    x_is_less = a.less(x, y, signed=True) ^ is_negative(a, x & y)
    return a.select(x_is_less, y, x) if greater else a.select(x_is_less, x, y)


def choose_number(a: Algebra, x: Term, y: Term, greater: bool) -> Term:
    """Minimum or maximum that passes over NaNs."""
    return a.select(is_nan(a, y), x, a.select(is_nan(a, x), y, ordered_choice(a, x, y, greater)))


def choose_or_nan(a: Algebra, x: Term, y: Term, greater: bool) -> Term:
    """Minimum or maximum that hands NaNs on."""
    return a.select(is_nan(a, x), quiet(a, x), a.select(is_nan(a, y), quiet(a, y), ordered_choice(a, x, y, greater)))


def in_class(a: Algebra, x: Term, mask: Term) -> Term:
    """Mask bits: signalling NaN, quiet NaN, then -inf, -normal, -denormal, -0, +0, +denormal, +normal, +inf."""
    nan, signalling, negative = is_nan(a, x), is_signalling(a, x), is_negative(a, x)
    zero, tiny = is_zero(a, x), is_tiny(a, x)
    sizes = [zero, tiny & ~zero, is_finite(a, x) & ~tiny, is_infinite(a, x)]
    classes = [signalling, nan & ~signalling]
    classes += [size & negative for size in reversed(sizes)] + [size & ~negative for size in sizes]
    return reduce(or_, [member & (mask & 1 << bit != 0) for bit, member in enumerate(classes)])


def frexp(a: Algebra, x: Term) -> tuple[Term, Term]:
    """The fraction in [0.5, 1), and the 32-bit exponent; `x` and 0 for zeros, infinities and NaNs."""
    width = a.width(x)
    fraction_bits = FRACTION_BITS[width]
    shift = a.select(is_tiny(a, x), a.leading_zeros(magnitude(a, x)) - (width - fraction_bits - 1), 0)
    fraction = sign(a, x) | bits_of(0.5, width) | field(a, x << shift, 0, fraction_bits)
    exponent = a.select(is_tiny(a, x), 1 - a.resize(shift, 32), biased_exponent(a, x)) - (bias(width) - 1)
    special = is_zero(a, x) | ~is_finite(a, x)
    return a.select(special, x, fraction), a.select(special, 0, exponent)
