"""Floating-point formats. Every number of each is held exactly by a float64."""

import math

import numpy as np

from wavec.ir import types
from wavec.ir.types import Type
from wavec.isa.chips import Chip
from wavec.verify.interpreter.data import Array, Data, Unsupported

# The least slack. It frees only a zero's sign or a NaN's payload.
TINY = 5e-324


class Format:
    def __init__(self, type: Type, fraction_bits: int) -> None:
        self.type = type
        self.width = type.bits
        self.fraction_bits = fraction_bits
        self.max_exponent = (1 << (type.bits - fraction_bits - 2)) - 1
        self.sign = 1 << (type.bits - 1)
        self.infinity = self.sign - (1 << fraction_bits)
        self.quiet = 1 << (fraction_bits - 1)
        self.min_normal = math.ldexp(1.0, 1 - self.max_exponent)
        self.largest = math.ldexp(2.0 - 2.0**-fraction_bits, self.max_exponent)

    def decode(self, bits: Array) -> Array:
        if self.type is types.BF16:
            return SINGLE.decode(bits << np.uint64(16))
        size = self.width // 8
        return bits.astype(f"u{size}").view(f"f{size}").astype(np.float64)

    def encode(self, numbers: Array) -> Array:
        """Rounds to nearest, ties to even."""
        if self.type is types.BF16:
            step = self.ulp(numbers)
            return SINGLE.encode(np.rint(numbers / step) * step) >> np.uint64(16)
        size = self.width // 8
        return numbers.astype(f"f{size}").view(f"u{size}").astype(np.uint64)

    def rounded(self, numbers: Array) -> Array:
        return self.decode(self.encode(numbers))

    def ulp(self, numbers: Array) -> Array:
        exponent = np.frexp(np.fmin(np.fmax(np.abs(numbers), self.min_normal), self.largest))[1]
        step: Array = np.ldexp(1.0, exponent - 1 - self.fraction_bits)
        return step

    def is_signalling(self, bits: Array) -> Array:
        magnitude = bits & np.uint64(self.sign - 1)
        return (magnitude > self.infinity) & (magnitude < self.infinity + self.quiet)

    def settled(self, data: Data) -> Data:
        """Without slack that reaches no other number, such as that of a product which only fusing leaves unrounded."""
        if data.slack is None:
            return data
        moot = (data.slack > TINY) & (data.slack <= self.ulp(self.decode(data.bits)) / 2)
        return Data(data.bits, data.poison, np.where(moot, 0.0, data.slack))

    def from_integers(self, numbers: Array, width: int) -> Array:
        """Float64 numbers that round to this format as the integers do."""
        if width <= 53:
            return numbers.astype(np.float64)
        converted: Array = np.frompyfunc(self._from_integer, 1, 1)(numbers.astype(object))
        return converted.astype(np.float64)

    def _from_integer(self, number: int) -> float:
        if self.width == 64:
            return _quotient(number, 1)
        excess = max(0, abs(number).bit_length() - 53)
        kept = number >> excess << excess
        return _quotient(kept | (kept != number) << excess, 1)

    def fused(self, a: Array, b: Array, c: Array) -> Array:
        """Float64 numbers that round to this format as the exact a * b + c does."""
        if self.width < 64:
            return _sum_rounded_to_odd(a * b, c)
        product = a * b
        (a_high, a_low), (b_high, b_low) = _halves(a), _halves(b)
        product_rest = a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low
        total, total_rest = _exact_sum(product, c)
        trivial = (a == 0) | (b == 0) | ~np.isfinite(a) | ~np.isfinite(b)
        result = np.where(trivial, product + c, total + _sum_rounded_to_odd(total_rest, product_rest))
        exponents = np.maximum(abs(np.frexp(a)[1]), abs(np.frexp(b)[1]))
        extreme = ~trivial & ((exponents > 400) | ~(abs(c) < 2.0**900))  # the steps above may overflow or underflow
        result[extreme] = list(map(_fused_double, *[x[extreme].tolist() for x in (a, b, c)]))
        return result


def _halves(x: Array) -> tuple[Array, Array]:
    """Two numbers of 26 bits that add up to x."""
    scaled = x * (2.0**27 + 1)
    high = scaled - (scaled - x)
    return high, x - high


def _exact_sum(a: Array, b: Array) -> tuple[Array, Array]:
    """The rounded sum, and what rounding lost."""
    total = a + b
    share = total - a
    return total, (a - (total - share)) + (b - share)


def _sum_rounded_to_odd(a: Array, b: Array) -> Array:
    """A second, coarser rounding of this gives what one rounding of the exact sum would."""
    total, lost = _exact_sum(a, b)
    nudge = np.isfinite(total) & (lost != 0) & (total.view(np.uint64) & np.uint64(1) == 0)
    return np.where(nudge, np.nextafter(total, np.copysign(np.inf, lost)), total)


def _quotient(numerator: int, denominator: int) -> float:
    try:
        return numerator / denominator
    except OverflowError:
        return math.inf if numerator > 0 else -math.inf


def _fused_double(a: float, b: float, c: float) -> float:
    if not math.isfinite(c):
        return c
    (a_top, a_bottom), (b_top, b_bottom), (c_top, c_bottom) = (x.as_integer_ratio() for x in (a, b, c))
    return _quotient(a_top * b_top * c_bottom + c_top * a_bottom * b_bottom, a_bottom * b_bottom * c_bottom)


HALF = Format(types.F16, 10)
BFLOAT = Format(types.BF16, 7)
SINGLE = Format(types.F32, 23)
DOUBLE = Format(types.F64, 52)
FORMATS = (HALF, BFLOAT, SINGLE, DOUBLE)
_CARRIERS = {format.type: format for format in FORMATS} | {types.I32: SINGLE, types.I64: DOUBLE}


def carried_format(type: Type) -> Format | None:
    """The format that slack refers to in this type. An i32 or i64 keeps the slack of a float that it only moves."""
    return _CARRIERS.get(type.scalar)


def format_of(type: Type) -> Format:
    format = carried_format(type)
    if format is None:
        raise Unsupported(f"arithmetic on {type.name}")
    return format


def travels_as_single(type: Type, chip: Chip) -> bool:
    """Without 16-bit instructions, calls pass each 16-bit float converted to a float, which may change a NaN."""
    return chip.generation < 8 and type.scalar in (types.F16, types.BF16)
