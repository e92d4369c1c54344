"""Division and remainder by a constant. Each dividend has a whole number of words, and no more than it needs."""

from wavec.backend.legalise.costs import NARROW_BITS, Costs
from wavec.backend.legalise.lowering import Lowering
from wavec.backend.legalise.magic import Magic, fraction_factor, inverse, signed_magic, unsigned_magic
from wavec.backend.legalise.parts import from_words, signed_width, unsigned_width, words_of
from wavec.backend.legalise.product_sum import ProductSum
from wavec.backend.legalise.residues import constant_words, has_piece_sum, sum_of_pieces, sum_of_words
from wavec.facts.fold import trailing_zeros
from wavec.facts.known_bits import at_most
from wavec.ir import ops
from wavec.ir.types import I1, I32, Type, integer
from wavec.ir.values import SCALAR, Value, constant
from wavec.optimise.builder import boolean, word


def whole_words(bits: int) -> Type:
    return integer(max(32, (bits + 31) & -32))


def narrowed(b: Lowering, n: Value) -> Value:
    """Without the words that are known to be zero."""
    return b.convert(ops.TRUNC, whole_words(_bits(b, n)), n)


def bounded(b: Lowering, n: Value, bound: int) -> Value:
    """Narrowed, and marked as being at most `bound`."""
    result = b.convert(ops.TRUNC, whole_words(min(n.type.bits, bound.bit_length())), n)
    at_most(words_of(b, result)[-1], bound >> (result.type.bits - 32))
    return result


def _bits(b: Lowering, n: Value) -> int:
    return unsigned_width(words_of(b, n))


def _twos(divisor: int) -> int:
    return trailing_zeros(divisor, divisor.bit_length())


def quotient(b: Lowering, n: Value, divisor: int) -> Value:
    """It may have fewer words than `n`."""
    bits, twos = _bits(b, n), _twos(divisor)
    largest, odd = ((1 << bits) - 1) // divisor, divisor >> twos
    if largest == 0:
        return word(0)
    if odd == 1:
        return b.with_constant(ops.LSHR, n, twos)
    if largest == 1:
        return b.convert(ops.ZEXT, I32, b.compare(ops.ULE, constant(n.type, divisor), n))
    if bits - twos > 64 and odd >> 32 == 0:
        shifted = narrowed(b, b.with_constant(ops.LSHR, n, twos))
        return bounded(b, _exact_by_words(b, shifted, odd, remainder(b, shifted, odd, False)), largest)
    costs = Costs(b.chip, n.level == SCALAR)
    magic = unsigned_magic(divisor, bits, costs)
    if twos:
        after_shift = unsigned_magic(odd, bits - twos, costs)
        if after_shift.cost + n.type.words < magic.cost:
            n, magic = b.convert(ops.TRUNC, whole_words(bits - twos), b.with_constant(ops.LSHR, n, twos)), after_shift
            bits -= twos
    return bounded(b, _scaled_word(b, n, bits, magic) if n.type is I32 else _scaled_words(b, n, magic), largest)


def _scaled_word(b: Lowering, n: Value, bits: int, magic: Magic) -> Value:
    if magic.bias and bits == 32:
        is_clamped = b.chip.has_integer_clamp and n.level != SCALAR
        n = b.with_constant(ops.UADDSAT, n, 1) if is_clamped else _increment(b, b.with_constant(ops.UMIN, n, -2))
    elif magic.bias:
        n = _increment(b, n)
    if magic.shift < 32:
        return b.with_constant(ops.LSHR, b.with_constant(ops.MUL, n, magic.factor), magic.shift)
    return b.with_constant(ops.LSHR, b.with_constant(ops.UMULH, n, magic.factor), magic.shift - 32)


def _increment(b: Lowering, n: Value) -> Value:
    return b.with_constant(ops.ADD, n, 1)


def _scaled_words(b: Lowering, n: Value, magic: Magic) -> Value:
    first, second = words_of(b, n), constant_words(magic.factor)
    total = ProductSum(b, 32 * (len(first) + len(second) + 1))
    total.add(constant_words(magic.bias))
    for i in range(len(first)):
        for j in range(int(magic.skips_lowest and i == 0), len(second)):
            total.add_word_product(first[i], second[j], i + j)
    upper = total.words()[magic.shift >> 5 :]
    return b.with_constant(ops.LSHR, narrowed(b, from_words(b, integer(32 * len(upper)), upper)), magic.shift & 31)


def _exact_by_words(b: Lowering, n: Value, odd: int, rest: Value) -> Value:
    """(n - rest) / odd, which must be exact, from the lowest word up."""
    words: list[Value] = []
    borrow = boolean(False)
    for part in words_of(b, n):
        words.append(b.with_constant(ops.MUL, b.make(ops.SUBB, I32, [part, rest, borrow]), inverse(odd, 32)))
        borrow = b.make(ops.BORROW, I1, [part, rest, borrow])
        rest = b.with_constant(ops.UMULH, words[-1], odd)
    return from_words(b, n.type, words)


def exact_quotient(b: Lowering, n: Value, divisor: int, is_signed: bool) -> Value:
    """Of a multiple of the divisor, which is positive."""
    twos = _twos(divisor)
    odd, shifted = divisor >> twos, b.with_constant(ops.ASHR if is_signed else ops.LSHR, n, twos)
    if n.type.words > 2 and 1 < odd < 1 << 32:
        return _exact_by_words(b, shifted, odd, word(0))
    return b.with_constant(ops.MUL, shifted, inverse(odd, n.type.bits))


def remainder(b: Lowering, n: Value, divisor: int, has_quotient: bool) -> Value:
    """It may have fewer words than `n`. `has_quotient` says that the quotient is computed anyway."""
    bits = _bits(b, n)
    largest = ((1 << bits) - 1) // divisor
    if largest == 0:
        return n
    if divisor.bit_count() == 1:
        return b.with_constant(ops.AND, n, divisor - 1)
    if largest == 1:
        return bounded(b, reduced_once(b, n, constant(n.type, divisor)), divisor - 1)
    direct = None if has_quotient and bits <= 64 else _without_quotient(b, n, bits, divisor)
    if direct is not None:
        return bounded(b, direct, divisor - 1)
    type = whole_words(divisor.bit_length())
    return bounded(
        b, less_multiple(b, type, n, b.convert(ops.ZEXT, type, quotient(b, n, divisor)), divisor), divisor - 1
    )


def less_multiple(b: Lowering, type: Type, n: Value, times: Value, divisor: int) -> Value:
    """n - times * divisor, in a type that holds the result."""
    return b.binary(ops.SUB, b.convert(ops.TRUNC, type, n), b.with_constant(ops.MUL, times, divisor))


def reduced_once(b: Lowering, n: Value, d: Value) -> Value:
    """n % d, where n is below 2 * d."""
    less = b.binary(ops.SUB, n, d)
    return b.binary(ops.UMIN, n, less) if n.type is I32 else b.select(b.compare(ops.ULT, n, d), n, less)


def _without_quotient(b: Lowering, n: Value, bits: int, divisor: int) -> Value | None:
    is_scalar, twos, words = n.level == SCALAR, _twos(divisor), words_of(b, n)
    costs = Costs(b.chip, is_scalar)
    if n.type is I32:
        fraction = _by_fraction(b, n, bits, divisor, costs)
        if fraction is not None or bits <= NARROW_BITS or costs.high == 1:
            return fraction
    if has_piece_sum(b.chip, divisor, bits, is_scalar):
        return remainder(b, sum_of_pieces(b, words, divisor, is_scalar), divisor, False)
    if bits > 32 and twos and has_piece_sum(b.chip, divisor >> twos, bits - twos, is_scalar) and divisor >> 32 == 0:
        upper = remainder(b, narrowed(b, b.with_constant(ops.LSHR, n, twos)), divisor >> twos, False)
        lower = b.with_constant(ops.AND, words[0], (1 << twos) - 1)
        return b.binary(ops.OR, b.with_constant(ops.SHL, upper, twos), lower)
    fewer = sum_of_words(b, words, divisor) if len(words) > 2 else words
    if len(fewer) == len(words):
        return None
    return remainder(b, narrowed(b, from_words(b, integer(32 * len(fewer)), fewer)), divisor, False)


def _by_fraction(b: Lowering, n: Value, bits: int, divisor: int, costs: Costs) -> Value | None:
    """The fractional part of n / divisor, times the divisor: two multiplies, if each takes one slot."""
    point = 32 if costs.high == 1 else NARROW_BITS
    factor = fraction_factor(divisor, (1 << bits) - 1, point)
    if factor == 0 or (point < 32 and (costs.is_scalar or bits > point or divisor >> 16 != 0)):
        return None
    fraction = b.with_constant(ops.AND, b.with_constant(ops.MUL, n, factor), (1 << point) - 1)
    return b.with_constant(ops.UMULH, fraction, divisor << (32 - point))


def signed_quotient(b: Lowering, n: Value, divisor: int) -> Value:
    """For a positive divisor that is no greater than the dividend's largest magnitude."""
    words = words_of(b, n)
    sign = b.with_constant(ops.ASHR, words[-1], 31)
    if divisor.bit_count() == 1:
        bias = b.with_constant(ops.AND, from_words(b, n.type, [sign] * len(words)), divisor - 1)
        return b.with_constant(ops.ASHR, b.binary(ops.ADD, n, bias), _twos(divisor))
    bits = signed_width(words)
    if n.type is I32:
        return b.binary(ops.SUB, _floor_of_scaled_word(b, n, bits, divisor), sign)
    magic = signed_magic(divisor, bits, n.type.bits)
    factor = constant_words(magic.factor)
    total = ProductSum(b, 32 * (len(words) + len(factor)))
    total.add_product(words, factor, x_is_signed=True)
    total.add_where(sign, 1 << magic.shift)
    upper = total.words()[magic.shift >> 5 :]
    scaled = b.with_constant(ops.ASHR, from_words(b, integer(32 * len(upper)), upper), magic.shift & 31)
    return b.convert(ops.SEXT, n.type, scaled)


def _floor_of_scaled_word(b: Lowering, n: Value, bits: int, divisor: int) -> Value:
    magic = signed_magic(divisor, bits, bits - 1)
    if bits + magic.factor.bit_length() <= 32 and magic.shift < 32:
        return b.with_constant(ops.ASHR, b.with_constant(ops.MUL, n, magic.factor), magic.shift)
    magic = signed_magic(divisor, bits, 32)
    high = b.with_constant(ops.SMULH, n, magic.factor)
    if magic.factor >> 31:  # it was read as negative
        high = b.binary(ops.ADD, high, n)
    return b.with_constant(ops.ASHR, high, magic.shift - 32)
