"""Float arithmetic as unknown functions that obey a few laws.

That is enough for most rules, and spares the solver the circuits of adders and multipliers. A test checks that with
the true functions in place of the unknown ones, each operation here gives just what the exact algebra gives.
"""

import z3

from wavec.isa.semantics import floats, integers
from wavec.isa.semantics.algebra import Direction
from wavec.isa.semantics.algebra import Term as Bits
from wavec.isa.semantics.floats import bits_of, is_zero, magnitude, sign
from wavec.isa.semantics.symbolic import SymbolicAlgebra, quiet_nan, uninterpreted


def in_order(x: Bits, y: Bits) -> tuple[Bits, Bits]:
    """Makes an unknown function of the two commute."""
    if x.get_id() > y.get_id():
        x, y = y, x
    return z3.If(z3.ULT(x, y), x, y), z3.If(z3.ULT(x, y), y, x)


def _literal(x: Bits) -> int | None:
    value = z3.simplify(x)
    return int(value.as_long()) if z3.is_bv_value(value) else None


class AbstractAlgebra(SymbolicAlgebra):
    def unknown(self, operation: str, width: int, *operands: Bits) -> Bits:
        self.is_exact = False
        return uninterpreted(operation, width, *operands)

    def fadd(self, x: Bits, y: Bits) -> Bits:
        small, large = (z3.RotateRight(each, 1) for each in in_order(z3.RotateLeft(x, 1), z3.RotateLeft(y, 1)))
        flip = sign(self, large)
        size = self.select(is_zero(self, small), large, self.unknown("fadd", x.size(), large ^ flip, small ^ flip))
        cancelled = self.select(floats.is_finite(self, x), 0, quiet_nan(x.size()))
        return self._or_nan(self.select(x == floats.negate(self, y), cancelled, magnitude(self, size) | flip), x, y)

    def fmul(self, x: Bits, y: Bits) -> Bits:
        sizes = magnitude(self, x), magnitude(self, y)
        size = self.unknown("fmul", x.size(), *in_order(*sizes))
        for factor, other in (sizes, sizes[::-1]):
            size = self.select(factor == bits_of(1.0, x.size()), other, size)
            size = self.select(is_zero(self, factor) & floats.is_finite(self, other), 0, size)
            if _literal(factor) == bits_of(2.0, x.size()):
                return self._with_sign_of_product(self.fadd(other, other), x, y)
        return self._with_sign_of_product(size, x, y)

    def fdiv(self, x: Bits, y: Bits) -> Bits:
        width, size = x.size(), magnitude(self, y)
        quotient = self._with_sign_of_product(self.unknown("fdiv", width, magnitude(self, x), size), x, y)
        twice_one = 2 * bits_of(1.0, width)
        is_power_of_two = (size & floats.infinity(width) == size) & (size != 0) & self.less(size, twice_one)
        return self.select(is_power_of_two, self.fmul(x, twice_one - size | sign(self, y)), quotient)

    def fma(self, x: Bits, y: Bits, z: Bits) -> Bits:
        width, sizes = x.size(), (magnitude(self, x), magnitude(self, y))
        if _literal(z) == floats.sign_bit(width):
            return self.fmul(x, y)
        if bits_of(1.0, width) in map(_literal, sizes):
            return self.fadd(self.fmul(x, y), z)
        small, large = in_order(*sizes)
        small, flip = small | sign(self, x ^ y), sign(self, z)
        # Negating the product and the addend negates the result, unless that is zero.
        total = self.unknown("fma", width, small ^ flip, large, z ^ flip)
        zero = sign(self, self.unknown("fma", width, small, large, z))
        return self._or_nan(self.select(is_zero(self, total), zero, total ^ flip), x, y, z)

    def fless(self, x: Bits, y: Bits) -> Bits:
        """Exact, and in the terms that minima and maxima use."""
        unordered = floats.is_nan(self, x) | floats.is_nan(self, y) | is_zero(self, x | y) | (x == y)
        return ~unordered & (self.less(x, y, signed=True) ^ integers.is_negative(self, x & y))

    def round_to_integral(self, x: Bits, direction: Direction) -> Bits:
        return self._or_nan(magnitude(self, self.unknown(direction, x.size(), x)) | sign(self, x), x)

    def ldexp(self, x: Bits, exponent: Bits) -> Bits:
        size = self.unknown("ldexp", x.size(), magnitude(self, x), exponent)
        return self._or_nan(magnitude(self, size) | sign(self, x), x)

    def convert(self, x: Bits, width: int) -> Bits:
        if width >= x.size():
            return super().convert(x, width)  # exact, and so cheap
        size = self.select(floats.is_tiny(self, x), 0, self.unknown("convert", width, magnitude(self, x)))
        return self._or_nan(magnitude(self, size) | self.resize(x < 0, width) << width - 1, x)

    def _with_sign_of_product(self, size: Bits, x: Bits, y: Bits) -> Bits:
        return self._or_nan(magnitude(self, size) | sign(self, x ^ y), x, y)

    def _or_nan(self, result: Bits, *operands: Bits) -> Bits:
        return z3.If(z3.Or([floats.is_nan(self, x) for x in (result, *operands)]), quiet_nan(result.size()), result)
