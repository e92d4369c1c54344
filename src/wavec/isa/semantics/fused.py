"""Fused multiply-add on numpy arrays, rounded once. numpy has none of its own."""

import math
from fractions import Fraction

import numpy as np

from wavec.isa.semantics.algebra import Term

_SPLITTER = 2.0**27 + 1
# Between these bounds no step of the double-precision method overflows or underflows.
_SMALL, _LARGE = 2.0**-450, 2.0**450


def fused_multiply_add(x: Term, y: Term, z: Term) -> Term:
    if x.dtype == np.float64:
        return _fma_64(x, y, z)
    product = np.multiply(x, y, dtype=np.float64)  # exact
    total = product + z
    result = total.astype(x.dtype)
    if x.dtype == np.float32 and _may_round_twice(total, result):
        return _add_to_odd(product, z.astype(np.float64)).astype(np.float32)
    return result


def scaled_multiply_add(x: Term, y: Term, z: Term, exponent: Term) -> Term:
    """(x * y + z) * 2 ** exponent, rounded once even if the result is denormal."""
    result = fused_multiply_add(x, y, z)
    if not exponent.any():
        return result
    return _redo_exactly(result, exponent != 0, x, y, z, exponent)


def _may_round_twice(total: Term, result: Term) -> bool:
    """Only if the double lies midway between two floats; denormal floats have their midpoints elsewhere."""
    midway = total.view(np.uint64).astype(np.uint32) << 3 == 0x80000000
    return bool(midway.any() or ((np.abs(result) <= 2.0**-126) & (total != 0)).any())


def _two_sum(x: Term, y: Term) -> tuple[Term, Term]:
    total = x + y
    part = total - x
    return total, (x - (total - part)) + (y - part)


def _add_to_odd(x: Term, y: Term) -> Term:
    """An inexact sum goes to the neighbour whose last bit is set, so that a later rounding still sees it."""
    total, error = _two_sum(x, y)
    move = (np.abs(error) > 0) & (total.view(np.uint64) & 1 == 0)
    return np.where(move, np.nextafter(total, np.copysign(np.inf, error)), total)


def _split(x: Term) -> tuple[Term, Term]:
    scaled = x * _SPLITTER
    high = scaled - (scaled - x)
    return high, x - high


def _fma_64(x: Term, y: Term, z: Term) -> Term:
    """The method of Boldo and Melquiond: an exact product, an exact sum, and their errors added to odd."""
    product = x * y
    (x_high, x_low), (y_high, y_low) = _split(x), _split(y)
    product_error = x_high * y_high - product + x_high * y_low + x_low * y_high + x_low * y_low
    total, sum_error = _two_sum(z, product)
    result = total + _add_to_odd(sum_error, product_error)
    ordinary = _moderate(x) & _moderate(y) & (_moderate(z) | (z == 0))
    if ordinary.all():
        return result
    finite_factors = np.isfinite(x) & np.isfinite(y)
    result = np.where(ordinary, result, np.where(finite_factors & np.isinf(z), z, total))
    return _redo_exactly(result, ~ordinary & (x != 0) & (y != 0), x, y, z, np.zeros(1, np.int32))


def _moderate(x: Term) -> Term:
    size = np.abs(x)
    return (size > _SMALL) & (size < _LARGE)


def _redo_exactly(result: Term, chosen: Term, x: Term, y: Term, z: Term, exponent: Term) -> Term:
    chosen = chosen & np.isfinite(x) & np.isfinite(y) & np.isfinite(z)
    result, chosen, *operands = np.broadcast_arrays(result, chosen, x, y, z, exponent)
    result = result.copy()
    rows = zip(*(operand[chosen].tolist() for operand in operands), strict=True)
    result[chosen] = [_exact(result.dtype != np.float64, *row) for row in rows]
    return result


def _exact(to_odd: bool, x: float, y: float, z: float, exponent: int) -> float:
    value = (Fraction(x) * Fraction(y) + Fraction(z)) * Fraction(2) ** exponent
    if value == 0:
        return x * y + z
    try:
        nearest = float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf
    if to_odd and nearest != value and nearest / math.ulp(nearest) % 2 == 0:
        return math.nextafter(nearest, math.inf if value > nearest else -math.inf)
    return nearest
