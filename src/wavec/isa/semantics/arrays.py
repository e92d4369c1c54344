"""The algebra on numpy arrays, which the emulator runs over many waves and lanes at once."""

from collections.abc import Callable
from typing import Any

import numpy as np

from wavec.isa.semantics.algebra import Algebra, Direction, Term
from wavec.isa.semantics.fused import fused_multiply_add

# By size in bytes.
UNSIGNED: dict[int, Any] = {size: np.dtype(f"u{size}") for size in (1, 2, 4, 8)}
_SIGNED: dict[int, Any] = {size: np.dtype(f"i{size}") for size in (1, 2, 4, 8)}
_FLOAT: dict[int, Any] = {size: np.dtype(f"f{size}") for size in (2, 4, 8)}


def as_float(x: Term) -> Term:
    return x.view(_FLOAT[x.itemsize])


def as_signed(x: Term) -> Term:
    return x.view(_SIGNED[x.itemsize])


def as_bits(x: Term) -> Term:
    return x.view(UNSIGNED[x.itemsize])


class ArrayAlgebra(Algebra):
    def constant(self, value: int, width: int) -> Term:
        return np.array([value & (1 << width) - 1], UNSIGNED[width >> 3])

    def width(self, x: Term) -> int:
        return int(8 * x.itemsize)

    def resize(self, x: Term, width: int) -> Term:
        return x.astype(UNSIGNED[width >> 3], copy=False)

    def sign_extend(self, x: Term, width: int) -> Term:
        return as_signed(x).astype(UNSIGNED[width >> 3])

    def select(self, condition: Term, if_true: Term, if_false: Term) -> Term:
        # A blend has no branch to mispredict, so on mixed conditions it is several times faster than `where`.
        difference = if_true ^ if_false
        return if_false ^ (difference * condition)

    def less(self, x: Term, y: Term, signed: bool = False) -> Term:
        if signed:
            return as_signed(x) < (y if isinstance(y, int) else as_signed(y))
        return x < y

    def shift_right(self, x: Term, amount: Term, signed: bool = False) -> Term:
        if signed:
            return as_bits(as_signed(x) >> (amount if isinstance(amount, int) else as_signed(amount)))
        return x >> amount

    def divide(self, x: Term, y: Term) -> tuple[Term, Term]:
        return x // y, x % y

    def count_ones(self, x: Term) -> Term:
        return np.bitwise_count(x).astype(x.dtype)

    def leading_zeros(self, x: Term) -> Term:
        step = 1
        while step < self.width(x):
            x = x | x >> step
            step *= 2
        return self.count_ones(~x)

    def reverse_bits(self, x: Term) -> Term:
        x = x.byteswap()
        for step, byte in ((4, 0x0F), (2, 0x33), (1, 0x55)):
            mask = int.from_bytes(bytes([byte] * x.itemsize))
            x = (x & mask) << step | x >> step & mask
        return x

    def fadd(self, x: Term, y: Term) -> Term:
        return as_bits(as_float(x) + as_float(y))

    def fmul(self, x: Term, y: Term) -> Term:
        return as_bits(as_float(x) * as_float(y))

    def fdiv(self, x: Term, y: Term) -> Term:
        return as_bits(as_float(x) / as_float(y))

    def fma(self, x: Term, y: Term, z: Term) -> Term:
        return as_bits(fused_multiply_add(as_float(x), as_float(y), as_float(z)))

    def fless(self, x: Term, y: Term) -> Term:
        return as_float(x) < as_float(y)

    def fequal(self, x: Term, y: Term) -> Term:
        return as_float(x) == as_float(y)

    def round_to_integral(self, x: Term, direction: Direction) -> Term:
        return as_bits(_quieted(getattr(np, direction)(as_float(x))))

    def ldexp(self, x: Term, exponent: Term) -> Term:
        return as_bits(np.ldexp(as_float(x), as_signed(exponent)))

    def convert(self, x: Term, width: int) -> Term:
        return as_bits(_quieted(as_float(x).astype(_FLOAT[width >> 3])))

    def float_to_integer(self, x: Term, width: int, signed: bool) -> Term:
        least = -(1 << width - 1) if signed else 0
        value = np.clip(as_float(x).astype(np.float64), least, least + (1 << width) - 1)
        return np.where(value == value, value, 0).astype(np.int64).astype(UNSIGNED[width >> 3])

    def integer_to_float(self, x: Term, width: int, signed: bool) -> Term:
        return as_bits((as_signed(x) if signed else x).astype(_FLOAT[width >> 3]))

    def opaque(self, name: str, width: int, compute: Callable[..., Term], *operands: Term) -> Term:
        return compute(*operands)


def _quieted(x: Term) -> Term:
    return x * 1


ARRAYS = ArrayAlgebra()
