"""Division of up to 64 bits by a variable, through a single-precision reciprocal.

Errors are counted in u = 2**-24, the most that one rounding can change a number by. The hardware's reciprocal is
within 1 ULP, which is 2u; 3u is allowed for. `wavec prove 'reciprocal-*'` tests each method with that error.
"""

from wavec.backend.legalise.costs import NEVER, Costs
from wavec.backend.legalise.divide_by_constant import bounded, reduced_once
from wavec.backend.legalise.lowering import Lowering
from wavec.backend.legalise.multiply import multiply_add
from wavec.backend.legalise.parts import from_words, unsigned_width, words_of
from wavec.backend.legalise.reals import real
from wavec.facts.known_bits import at_most, maximum
from wavec.ir import ops
from wavec.ir.types import F32, I32, I64
from wavec.ir.values import SCALAR, Value, constant
from wavec.native import Final, final
from wavec.optimise.builder import word

SMALL_BITS: Final = 20  # of a dividend that `small_quotient` takes
_EXACT_BITS: Final = 24  # of an integer that a float holds
_DIGIT_BITS: Final = 19  # of the quotient that each estimate gets right
_U: Final = 2.0**-24
_LOWERED: Final = 1 - 16 * _U


def divide_by_variable(b: Lowering, n: Value, d: Value, wants_quotient: bool) -> Value:
    """Unsigned. Each operand has one word or two, and so has the result."""
    bits = unsigned_width(words_of(b, n))
    largest, divisors = (1 << bits) - 1, words_of(b, d)
    least_divisor = max(1, sum([part.ones << 32 * index for index, part in enumerate(divisors)]))
    is_scalar = max(n.level, d.level) == SCALAR
    if bits < 32 and d.type is I64:
        d = b.select(b.compare(ops.EQ, divisors[1], word(0)), divisors[0], word(-1))
    if bits <= SMALL_BITS:
        quotient = bounded(b, small_quotient(b, n, d, False), largest)
        rest = b.binary(ops.SUB, n, b.binary(ops.MUL, quotient, d))
    elif bits <= _EXACT_BITS:
        quotient, rest = _within_float(b, n, d)
    elif is_scalar and n.type is I32 and d.type is I32 and Costs(b.chip, True).high == 1:
        quotient, rest = _on_scalar_unit(b, n, d)
    else:
        quotient, rest = _LongDivision(b, d, largest // least_divisor, is_scalar).divide(n)
    if wants_quotient:
        return bounded(b, quotient, largest // least_divisor)
    return bounded(b, rest, min(largest, (1 << unsigned_width(divisors)) - 1))


def _reciprocal(b: Lowering, x: Value) -> Value:
    return b.machine("v_rcp_iflag_f32", F32, [x])


def small_quotient(b: Lowering, n: Value, d: Value, is_signed: bool) -> Value:
    """For words, where |n| is at most 2**20.

    The estimate is high by between u and 11u. So it is never below the quotient, and is below (|n| + 1) / |d|.
    """
    to_float = ops.SITOFP if is_signed else ops.UITOFP
    scale = b.binary(ops.FMUL, _reciprocal(b, b.convert(to_float, F32, d)), real(F32, 1 + 6 * _U))
    estimate = b.binary(ops.FMUL, b.convert(to_float, F32, n), scale)
    return b.convert(ops.FPTOSI if is_signed else ops.FPTOUI, I32, estimate)


def _within_float(b: Lowering, n: Value, d: Value) -> tuple[Value, Value]:
    """For n below 2**24.

    A Newton step makes the reciprocal exact for 1 and 2, and good to about u otherwise. The product is then off by
    at most about 1 / d, so with a half taken away it gives the quotient or one less.
    """
    divisor = b.convert(ops.UITOFP, F32, d)
    rough = _reciprocal(b, divisor)
    error = b.make(ops.FMA, F32, [b.unary(ops.FNEG, divisor), rough, real(F32, 1)])
    refined = b.make(ops.FMA, F32, [error, rough, rough])
    estimate = b.make(ops.FMA, F32, [b.convert(ops.UITOFP, F32, n), refined, real(F32, -0.5)])
    low = b.convert(ops.FPTOUI, I32, estimate)  # the estimate is above -1
    at_most(low, (1 << _EXACT_BITS) - 1)
    product = b.binary(ops.MUL, low, d)
    is_short = b.compare(ops.ULE, b.binary(ops.ADD, product, d), n)
    return b.make(ops.ADDC, I32, [low, word(0), is_short]), reduced_once(b, b.binary(ops.SUB, n, product), d)


def _on_scalar_unit(b: Lowering, n: Value, d: Value) -> tuple[Value, Value]:
    """Only a first reciprocal comes from the vector unit.

    A Newton step on integers brings it to within 2 of 2**32 / d, from below, so the quotient is at most 2 short.
    """
    inverse = _reciprocal(b, b.machine("v_cvt_f32_u32", F32, [d]))
    scaled = b.binary(ops.FMUL, inverse, real(F32, 2.0**32 * _LOWERED))
    rough = _as_scalar(b, b.convert(ops.FPTOUI, I32, scaled))
    error = b.binary(ops.MUL, b.binary(ops.SUB, word(0), d), rough)
    quotient = b.binary(ops.UMULH, n, b.binary(ops.ADD, rough, b.binary(ops.UMULH, rough, error)))
    rest = b.binary(ops.SUB, n, b.binary(ops.MUL, quotient, d))
    for _ in range(2):
        quotient = b.make(ops.SUBB, I32, [quotient, word(-1), b.compare(ops.ULT, rest, d)])  # the subtraction's borrow
        rest = reduced_once(b, rest, d)
    return quotient, rest


def _as_scalar(b: Lowering, uniform: Value) -> Value:
    if uniform.level == SCALAR:
        return uniform
    scalar = b.machine("v_readfirstlane_b32", I32, [uniform])
    scalar.level = SCALAR
    return scalar


@final
class _LongDivision:
    """Each word of the quotient is the sum of two estimates and a last correction by one.

    An estimate's roundings come to at most 9u, and the reciprocal is lowered by 16u. So no estimate is too high,
    and each leaves less than 1 + 2**-19 of the quotient.
    """

    def __init__(self, b: Lowering, d: Value, largest: int, is_scalar: bool) -> None:
        self.b = b
        self.d = d
        self.largest = largest  # of the quotient
        self.is_scalar = is_scalar
        self.scale = b.binary(ops.FMUL, _reciprocal(b, self._as_float(d)), real(F32, _LOWERED))

    def divide(self, n: Value) -> tuple[Value, Value]:
        b = self.b
        if self.largest >> 32 == 0:
            return self._word_of_quotient(n, self.largest)
        low, high = words_of(b, n)
        upper, rest = self._word_of_quotient(high, self.largest >> 32)
        lower, rest = self._word_of_quotient(from_words(b, I64, [low, rest]), (1 << 32) - 1)
        return from_words(b, I64, [lower, upper]), rest

    def _word_of_quotient(self, n: Value, largest: int) -> tuple[Value, Value]:
        """The quotient is at most `largest`, which fits a word. The remainder has the type of `n`."""
        b = self.b
        first = self._estimate(n, largest)
        rest, second = self._less_multiple(n, first), word(0)
        if largest >> _DIGIT_BITS:
            second = self._estimate(rest, (largest >> _DIGIT_BITS) + 2)
            rest = self._less_multiple(rest, second)
        type = I64 if I64 in (n.type, self.d.type) else I32
        rest, d = b.convert(ops.ZEXT, type, rest), b.convert(ops.ZEXT, type, self.d)
        quotient = b.make(ops.ADDC, I32, [first, second, b.compare(ops.ULE, d, rest)])
        return quotient, b.convert(ops.TRUNC, n.type, reduced_once(b, rest, d))

    def _as_float(self, n: Value) -> Value:
        b = self.b
        parts = [b.convert(ops.UITOFP, F32, part) for part in words_of(b, n)]
        return parts[0] if len(parts) == 1 else b.make(ops.FMULADD, F32, [parts[1], real(F32, 2.0**32), parts[0]])

    def _estimate(self, n: Value, largest: int) -> Value:
        b = self.b
        digit = b.convert(ops.FPTOUI, I32, b.binary(ops.FMUL, self._as_float(n), self.scale))
        if self.is_scalar:
            digit = _as_scalar(b, digit)
        at_most(digit, largest)
        return digit

    def _less_multiple(self, n: Value, digit: Value) -> Value:
        """n - digit * d. With the divisor negated, a multiply-add does the subtraction too."""
        b, type = self.b, n.type
        d, times = b.convert(ops.ZEXT, type, self.d), b.convert(ops.ZEXT, type, digit)
        is_narrow = type is I32 and (maximum(d) | maximum(digit)) >> _EXACT_BITS == 0
        if self.is_scalar or is_narrow or Costs(b.chip, False).mad == NEVER:
            return b.binary(ops.SUB, n, b.binary(ops.MUL, times, d))
        negated = words_of(b, b.binary(ops.SUB, constant(self.d.type, 0), self.d))
        return multiply_add(b, times, from_words(b, type, [*negated, word(-1)][: type.words]), n)
