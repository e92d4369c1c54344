"""Arithmetic on arrays that rounds up, down or towards zero, and which opcodes obey the rounding mode."""

import re
from collections.abc import Callable
from fractions import Fraction

import numpy as np

from wavec.isa.chips import Chip
from wavec.isa.opcode import Opcode
from wavec.isa.semantics import floats
from wavec.isa.semantics.algebra import Term
from wavec.isa.semantics.arrays import ARRAYS, ArrayAlgebra, as_float, as_signed

# As the MODE register numbers them.
NEAREST_EVEN, UP, DOWN, TOWARDS_ZERO = range(4)

_BEYOND_EVERY_RANGE = 4096  # as an exponent

# The manuals say that float arithmetic obeys the mode. These opcodes have a rounding of their own.
_OWN_ROUNDING = re.compile(r"._(cvt_pk_rtz|cvt_nearest|cvt_pk_f16_f32|dot2_f16_f16|dot2_bf16_bf16|dot4_f32)")
# Of these they do not say whether or how.
_UNSTATED = re.compile(r"v_(s_)?(rcp|rsq|sqrt|exp|log|sin|cos|div|cvt_norm|cvt_pk_norm|cvt_pk_u8|cvt_pkaccum)_")
# Nor which of the two fields these obey.
_EITHER_FIELD = re.compile(r"v_(cvt_f32_f64|fma_mix|mad_mix)")


class DirectedAlgebra(ArrayAlgebra):
    """Takes the nearest float, and moves to its neighbour in the lanes where the exact result asks for that.

    No opcode divides, so `fdiv` is left as it is.
    """

    def __init__(self, single: int, half_and_double: int) -> None:
        self._directions = {16: half_and_double, 32: single, 64: half_and_double}

    def fadd(self, x: Term, y: Term) -> Term:
        return self.fma(x, floats.number(self, 1.0, x), y)

    def fmul(self, x: Term, y: Term) -> Term:
        return self._directed(super().fmul(x, y), lambda x, y: x * y, as_float(x), as_float(y))

    def fma(self, x: Term, y: Term, z: Term) -> Term:
        nearest = super().fma(x, y, z)
        if self._directions[self.width(x)] == DOWN:  # terms that cancel give -0
            mirrored = floats.negate(self, super().fma(floats.negate(self, x), y, floats.negate(self, z)))
            nearest = np.where(floats.is_zero(self, nearest), mirrored, nearest)
        return self._directed(nearest, lambda x, y, z: x * y + z, as_float(x), as_float(y), as_float(z))

    def ldexp(self, x: Term, exponent: Term) -> Term:
        power = as_signed(exponent).clip(-_BEYOND_EVERY_RANGE, _BEYOND_EVERY_RANGE)
        return self._directed(super().ldexp(x, exponent), lambda x, n: x * Fraction(2) ** n, as_float(x), power)

    def convert(self, x: Term, width: int) -> Term:
        return self._directed(super().convert(x, width), Fraction, as_float(x))

    def integer_to_float(self, x: Term, width: int, signed: bool) -> Term:
        return self._directed(super().integer_to_float(x, width, signed), Fraction, as_signed(x) if signed else x)

    def _directed(self, nearest: Term, compute: Callable[..., Fraction], *operands: Term) -> Term:
        direction = self._directions[self.width(nearest)]
        if direction == NEAREST_EVEN:
            return nearest
        spread = np.broadcast_arrays(*operands)
        finite = np.logical_and.reduce([np.isfinite(operand) for operand in spread])
        rows = zip(as_float(nearest)[finite].tolist(), *(operand[finite].tolist() for operand in spread), strict=True)
        steps = np.zeros(nearest.shape, np.int8)
        steps[finite] = [_step(rounded, compute(*map(Fraction, row)), direction) for rounded, *row in rows]
        return nearest + steps.astype(nearest.dtype)


def _step(nearest: float, exact: Fraction, direction: int) -> int:
    """What to add to the bits of the nearest float. They count magnitudes, from zero through infinity."""
    if direction == (UP if exact > 0 else DOWN):
        return int(abs(nearest) < abs(exact))
    return -int(abs(nearest) > abs(exact))


def algebra_for(opcode: Opcode, chip: Chip, rounding: int) -> ArrayAlgebra | None:
    """What an opcode computes with under the four rounding bits of MODE, or None if the manuals leave that open."""
    name = opcode.base
    if not rounding or _OWN_ROUNDING.match(name):
        return ARRAYS
    half_and_double, single = divmod(rounding, 4)
    if name.startswith("v_dot2") and "_f32_" in name:  # only CDNA's manuals say that these ignore the mode
        return ARRAYS if chip.generation < 10 else None
    if _UNSTATED.match(name):
        return None if (single if name.endswith("f32") else half_and_double) else ARRAYS
    if _EITHER_FIELD.match(name) and single != half_and_double:
        return None
    return DirectedAlgebra(single, half_and_double)
