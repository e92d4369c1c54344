"""Products and multiply-adds of any width."""

from wavec.backend.legalise.costs import NARROW_BITS, Costs
from wavec.backend.legalise.lowering import Lowering
from wavec.backend.legalise.parts import from_words, native, sign_extended, signed_width, unsigned_width, words_of
from wavec.backend.legalise.product_sum import ProductSum, low_product
from wavec.facts.fold import signed, trailing_zeros
from wavec.ir import ops
from wavec.ir.types import I64, Type, integer
from wavec.ir.values import SCALAR, Value, constant


def multiply(b: Lowering, x: Value, y: Value) -> Value:
    return multiply_add(b, x, y, constant(x.type, 0))


def multiply_add(b: Lowering, x: Value, y: Value, z: Value) -> Value:
    """x * y + z, all of one type."""
    type = x.type
    if x.op == ops.CONST:
        x, y = y, x
    if type.words == 1:
        return _plus(b, from_words(b, type, [low_product(b, words_of(b, x)[0], words_of(b, y)[0], type.bits)]), z)
    if y.op == ops.CONST and y.imm.bit_count() == 1:
        return _plus(b, b.with_constant(ops.SHL, x, y.imm.bit_length() - 1), z)
    first, first_is_signed = _significant_words(b, x)
    second, second_is_signed = _significant_words(b, y)
    is_scalar = max(x.level, y.level) == SCALAR
    if is_scalar and type.words == 2 and len(first) + len(second) > 2 and b.has("s_mul_u64"):
        return _plus(b, from_words(b, type, words_of(b, native(b, ops.MUL, I64, [x, y]))), z)
    if y.op == ops.CONST:
        shifted = _by_shifts(b, x, y.imm, _cost(Costs(b.chip, is_scalar), len(first), len(second), type, z))
        if shifted is not None:
            return _plus(b, shifted, z)
    needed = 32 * (len(first) + len(second))
    is_extended = (first_is_signed or second_is_signed) and needed < type.bits
    total = ProductSum(b, needed if is_extended else type.bits)
    total.add_product(first, second, first_is_signed, second_is_signed)
    if is_extended:
        return _plus(b, b.convert(ops.SEXT, type, from_words(b, integer(needed), total.words())), z)
    total.add(words_of(b, z))
    return from_words(b, type, total.words())


def multiply_word(b: Lowering, value: Value) -> Value:
    """Splits a power of two off a constant factor, if a rule turns the rest into a shift and an add."""
    x, y = value.args[0], value.args[1]
    if y.op != ops.CONST or y.imm & 1 or y.imm.bit_count() < 2 or x.level == SCALAR or not b.chip.has_slow_multiply:
        return b.settle(value)
    twos = trailing_zeros(y.imm, 32)
    odd = signed(y.imm, 32) >> twos
    is_narrow = min(unsigned_width([x]), signed_width([x])) <= NARROW_BITS and signed_width([y]) <= NARROW_BITS
    if is_narrow or not (abs(odd - 1).bit_count() == 1 or (odd > 0 and (odd + 1).bit_count() == 1)):
        return b.settle(value)
    return b.with_constant(ops.SHL, b.with_constant(ops.MUL, x, odd), twos)


def multiply_high(b: Lowering, op: int, x: Value, y: Value) -> Value:
    double, extension = integer(2 * x.type.bits), ops.ZEXT if op == ops.UMULH else ops.SEXT
    product = multiply(b, b.convert(extension, double, x), b.convert(extension, double, y))
    return b.convert(ops.TRUNC, x.type, b.with_constant(ops.LSHR, product, x.type.bits))


def _plus(b: Lowering, product: Value, z: Value) -> Value:
    return product if _is_zero(z) else b.binary(ops.ADD, product, z)


def _is_zero(z: Value) -> bool:
    return z.op == ops.CONST and z.imm == 0


def _significant_words(b: Lowering, x: Value) -> tuple[list[Value], bool]:
    """The words that are no mere extension, and whether that extension is by the sign."""
    words = sign_extended(b, x) if x.op == ops.CONST else words_of(b, x)
    unsigned, signed = max(1, (unsigned_width(words) + 31) >> 5), (signed_width(words) + 31) >> 5
    return words[: min(signed, unsigned)], signed < unsigned


def _cost(costs: Costs, first: int, second: int, type: Type, z: Value) -> int:
    """Of multiplying so many words, less the adds that it saves."""
    slots = -1 if first < type.words else 0  # shifts would need the extension too
    if not costs.is_scalar and not _is_zero(z):
        slots -= type.words
    for column in range(first):
        full = max(0, min(second, type.words - 1 - column))
        slots += full * costs.full_product() + (costs.low + 1 if full < second else 0)
    return slots


def _by_shifts(b: Lowering, x: Value, factor: int, limit: int) -> Value | None:
    """The product by the sum or difference of two powers of two, if that takes fewer slots than `limit`."""
    type = x.type
    if factor == 0:
        return constant(type, 0)
    low = trailing_zeros(factor, type.bits)
    for low_sign, high_sign in ((1, 1), (-1, 1), (1, -1)):
        rest = high_sign * (factor - (low_sign << low)) & type.mask
        high = trailing_zeros(rest, type.bits)
        slots = type.words * (1 + int(low & 31 != 0) + int(rest != 0 and high & 31 != 0))
        if rest.bit_count() <= 1 and slots < limit:
            lower = b.with_constant(ops.SHL, x, low)
            higher = b.with_constant(ops.SHL, x, high) if rest else constant(type, 0)
            if high_sign < 0:
                return b.binary(ops.SUB, lower, higher)
            return b.binary(ops.ADD if low_sign > 0 else ops.SUB, higher, lower)
    return None
