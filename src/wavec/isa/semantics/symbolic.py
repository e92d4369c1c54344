"""The algebra on z3 terms, for proofs. z3 knows one NaN, so arithmetic gives one quiet NaN for all."""

from collections.abc import Callable

import z3

from wavec.isa.semantics import floats
from wavec.isa.semantics.algebra import Algebra, Direction, Term

_DIRECTIONS = {"floor": z3.RTN, "ceil": z3.RTP, "trunc": z3.RTZ, "rint": z3.RNE}
_WIDE_EXPONENT_BITS = 16  # so many that scaling any float by 2 ** ±_LARGEST_SCALE is exact
_LARGEST_SCALE = 4096


def _sort(width: int) -> Term:
    return z3.FPSort(width - 1 - floats.FRACTION_BITS[width], floats.FRACTION_BITS[width] + 1)


def _float(x: Term) -> Term:
    return z3.fpBVToFP(x, _sort(x.size()))


def quiet_nan(width: int) -> Term:
    return z3.BitVecVal(floats.infinity(width) | floats.quiet_bit(width), width)


def _bits(x: Term) -> Term:
    return z3.If(z3.fpIsNaN(x), quiet_nan(x.ebits() + x.sbits()), z3.fpToIEEEBV(x))


def uninterpreted(name: str, width: int, *operands: Term) -> Term:
    sorts = [operand.sort() for operand in operands]
    return z3.Function(f"{name}.{width}", *sorts, z3.BitVecSort(width))(*operands)


class SymbolicAlgebra(Algebra):
    def __init__(self) -> None:
        self.is_exact = True  # no function was left uninterpreted, so a model is a true counterexample

    def constant(self, value: int, width: int) -> Term:
        return z3.BitVecVal(value, width)

    def width(self, x: Term) -> int:
        return int(x.size())

    def resize(self, x: Term, width: int) -> Term:
        if z3.is_bool(x):
            return z3.If(x, self.constant(1, width), self.constant(0, width))
        extra = width - x.size()
        return x if extra == 0 else z3.ZeroExt(extra, x) if extra > 0 else z3.Extract(width - 1, 0, x)

    def sign_extend(self, x: Term, width: int) -> Term:
        return x if width == x.size() else z3.SignExt(width - x.size(), x)

    def select(self, condition: Term, if_true: Term, if_false: Term) -> Term:
        if isinstance(if_true, int):
            if_true = self.constant(if_true, if_false.size())
        return z3.If(condition, if_true, if_false)

    def less(self, x: Term, y: Term, signed: bool = False) -> Term:
        return x < y if signed else z3.ULT(x, y)

    def shift_right(self, x: Term, amount: Term, signed: bool = False) -> Term:
        return x >> amount if signed else z3.LShR(x, amount)

    def divide(self, x: Term, y: Term) -> tuple[Term, Term]:
        return z3.UDiv(x, y), z3.URem(x, y)

    def count_ones(self, x: Term) -> Term:
        def count(high: int, low: int) -> Term:
            if high == low:
                return z3.Extract(low, low, x)
            middle, width = (high + low) // 2, (high - low + 1).bit_length()
            return self.resize(count(high, middle + 1), width) + self.resize(count(middle, low), width)

        return self.resize(count(x.size() - 1, 0), x.size())

    def leading_zeros(self, x: Term) -> Term:
        width = x.size()
        count = self.constant(width, width.bit_length())
        for bit in range(width):
            count = self.select(z3.Extract(bit, bit, x) == 1, width - 1 - bit, count)
        return self.resize(count, width)

    def reverse_bits(self, x: Term) -> Term:
        return x if x.size() == 1 else z3.Concat(*(z3.Extract(bit, bit, x) for bit in range(x.size())))

    def fadd(self, x: Term, y: Term) -> Term:
        return _bits(z3.fpAdd(z3.RNE(), _float(x), _float(y)))

    def fmul(self, x: Term, y: Term) -> Term:
        return _bits(z3.fpMul(z3.RNE(), _float(x), _float(y)))

    def fdiv(self, x: Term, y: Term) -> Term:
        return _bits(z3.fpDiv(z3.RNE(), _float(x), _float(y)))

    def fma(self, x: Term, y: Term, z: Term) -> Term:
        return _bits(z3.fpFMA(z3.RNE(), _float(x), _float(y), _float(z)))

    def fless(self, x: Term, y: Term) -> Term:
        return z3.fpLT(_float(x), _float(y))

    def fequal(self, x: Term, y: Term) -> Term:
        return z3.fpEQ(_float(x), _float(y))

    def round_to_integral(self, x: Term, direction: Direction) -> Term:
        return _bits(z3.fpRoundToIntegral(_DIRECTIONS[direction](), _float(x)))

    def ldexp(self, x: Term, exponent: Term) -> Term:
        value = _float(x)
        wide = z3.FPSort(_WIDE_EXPONENT_BITS, value.sbits())
        limited = z3.If(
            exponent > _LARGEST_SCALE, _LARGEST_SCALE, z3.If(exponent < -_LARGEST_SCALE, -_LARGEST_SCALE, exponent)
        )
        biased = self.resize(limited, _WIDE_EXPONENT_BITS) + (1 << _WIDE_EXPONENT_BITS - 1) - 1
        power = z3.fpFP(self.constant(0, 1), biased, self.constant(0, value.sbits() - 1))
        return _bits(z3.fpFPToFP(z3.RNE(), z3.fpMul(z3.RNE(), z3.fpFPToFP(z3.RNE(), value, wide), power), value.sort()))

    def convert(self, x: Term, width: int) -> Term:
        return _bits(z3.fpFPToFP(z3.RNE(), _float(x), _sort(width)))

    def float_to_integer(self, x: Term, width: int, signed: bool) -> Term:
        value = z3.fpFPToFP(z3.RNE(), _float(x), z3.Float64())
        least = -(1 << width - 1) if signed else 0
        beyond = least + (1 << width)
        whole = (z3.fpToSBV if signed else z3.fpToUBV)(z3.RTZ(), _float(x), z3.BitVecSort(width))
        whole = self.select(value >= z3.FPVal(beyond, None, z3.Float64()), beyond - 1, whole)
        whole = self.select(value <= z3.FPVal(least, None, z3.Float64()), least, whole)
        return self.select(z3.fpIsNaN(value), 0, whole)

    def integer_to_float(self, x: Term, width: int, signed: bool) -> Term:
        return _bits((z3.fpSignedToFP if signed else z3.fpUnsignedToFP)(z3.RNE(), x, _sort(width)))

    def opaque(self, name: str, width: int, compute: Callable[..., Term], *operands: Term) -> Term:
        self.is_exact = False
        return uninterpreted(name, width, *operands)
