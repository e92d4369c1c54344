"""Pointers, kept as the parts that memory instructions add for free."""

from wavec.backend.legalise.inputs import aperture
from wavec.backend.legalise.lowering import Lowering
from wavec.backend.legalise.parts import composite, from_words, native, signed_width, words_of
from wavec.facts.fold import signed
from wavec.facts.known_bits import maximum
from wavec.ir import ops, types
from wavec.ir.types import I32, I64
from wavec.ir.values import SCALAR, Value, constant
from wavec.native import Final, final
from wavec.optimise.builder import word
from wavec.optimise.linear import is_exact
from wavec.target import numbers_in

_MAX_TERMS: Final = 8
_LDS_REACH: Final = 1 << 16  # of an instruction's offset


@final
class Address:
    """base + zext(lane) + offset. Only a scalar 64-bit base comes with a `lane`."""

    def __init__(self, base: Value, lane: Value | None, offset: int) -> None:
        self.base = base
        self.lane = lane
        self.offset = offset

    def value(self) -> Value:
        if self.lane is None and self.offset == 0:
            return self.base
        pointer = composite(ops.PTRADD, self.base.type, [self.base] if self.lane is None else [self.base, self.lane])
        pointer.imm = self.offset
        return pointer

    def moved(self, distance: int) -> Address:
        return Address(self.base, self.lane, self.offset + distance)

    def without_lane(self, b: Lowering) -> Address:
        return (
            self
            if self.lane is None
            else Address(summed(b, Address(self.base, self.lane, 0).value()), None, self.offset)
        )

    def within(self, b: Lowering, least: int, most: int) -> Address:
        """The same address with an offset in this range. Neighbours get the same base, which is then shared."""
        if least <= self.offset <= most:
            return self
        offset = self.offset % (1 << ((most + 1).bit_length() - 1))
        return Address(b.with_constant(ops.ADD, self.base, self.offset - offset), self.lane, offset)


def address_of(pointer: Value) -> Address:
    if pointer.op != ops.PTRADD:
        return Address(pointer, None, 0)
    return Address(pointer.args[0], pointer.args[1] if len(pointer.args) > 1 else None, pointer.imm)


def summed(b: Lowering, pointer: Value) -> Value:
    """A pointer as a plain integer."""
    return from_words(b, pointer.type, words_of(b, pointer)) if pointer.op == ops.PTRADD else pointer


def add_to_pointer(b: Lowering, pointer: Value, index: Value, scale: int) -> Value:
    type, address = pointer.type, address_of(pointer)
    if type.bits > 128:  # a buffer pointer, whose lowest word is the offset
        words = words_of(b, pointer)
        return from_words(b, type, [summed(b, add_to_pointer(b, words[0], index, scale)), *words[1:]])
    if type is not I32 and type is not I64:
        b.refuse(f"arithmetic on a {type.bits}-bit pointer")
    if index.op == ops.CONST:
        address.offset = signed((address.offset + signed(index.imm, index.type.bits) * scale) & type.mask, type.bits)
        return address.value()
    if type is I32:
        distance = b.with_constant(ops.MUL, b.convert(ops.SEXT, I32, index), scale)
        if address.base.op == ops.CONST and address.base.imm < _LDS_REACH:  # where a variable lies
            return Address(distance, None, address.offset + address.base.imm).value()
        return Address(b.binary(ops.ADD, address.base, distance), None, address.offset).value()
    index = b.convert(ops.SEXT, I64, index)
    return (_in_lane(b, address, index, scale) or _in_base(b, address, index, scale)).value()


def _in_lane(b: Lowering, address: Address, index: Value, scale: int) -> Address | None:
    """Add a divergent index in the 32-bit part, if it fits there."""
    if index.level == SCALAR or address.base.level != SCALAR or scale < 0:
        return None
    low, high = words_of(b, index)
    lane = address.lane or word(0)
    if maximum(high) == 0 and maximum(lane) + maximum(low) * scale < 1 << 32:
        return Address(address.base, b.binary(ops.ADD, lane, b.with_constant(ops.MUL, low, scale)), address.offset)
    if b.chip.has_full_rate_64 or (maximum(high) and signed_width([low, high]) > 32):
        return None
    # The scalar terms of a sum go to the base, if the sum cannot wrap.
    is_signed = maximum(high) != 0
    terms = _exact_terms(low, is_signed)
    varying = [term for term in terms if term.level != SCALAR]
    if len(varying) == len(terms) or maximum(lane) + sum([maximum(term) for term in varying]) * scale >= 1 << 31:
        return None
    fixed = [term for term in terms if term.level == SCALAR]
    if len(fixed) > 1 and is_signed:
        return None
    distance = b.convert(ops.SEXT if is_signed else ops.ZEXT, I64, _sum(b, fixed))
    base = b.binary(ops.ADD, address.base, b.with_constant(ops.MUL, distance, scale))
    return Address(base, b.binary(ops.ADD, lane, b.with_constant(ops.MUL, _sum(b, varying), scale)), address.offset)


def _exact_terms(total: Value, is_signed: bool) -> list[Value]:
    terms: list[Value] = []
    work = [total]
    while work:
        value = work.pop()
        opens = value.op in (ops.ADD, ops.OR) and value.level != SCALAR and len(terms) < _MAX_TERMS
        if opens and is_exact(value, ops.SEXT if is_signed else ops.ZEXT):
            work += value.args
        else:
            terms.append(value)
    return terms


def _sum(b: Lowering, terms: list[Value]) -> Value:
    total = terms[0]
    for term in terms[1:]:
        total = b.binary(ops.ADD, total, term)
    return total


def _in_base(b: Lowering, address: Address, index: Value, scale: int) -> Address:
    if index.level != SCALAR:
        address = address.without_lane(b)
    words = words_of(b, index)
    if b.chip.has_full_rate_64 and max(index.level, address.base.level) != SCALAR and 0 < scale < 1 << 31:
        if maximum(words[1]) == 0 or signed_width(words) <= 32:
            op = ops.SMAD if maximum(words[1]) else ops.UMAD
            return Address(native(b, op, I64, [words[0], word(scale), address.base]), address.lane, address.offset)
    return Address(b.make(ops.UMAD, I64, [index, constant(I64, scale), address.base]), address.lane, address.offset)


def cast_space(b: Lowering, pointer: Value, source: int, target: int, may_be_null: bool) -> Value:
    segments, old, new = (types.LOCAL, types.PRIVATE), types.pointer(source).bits, types.pointer(target).bits
    if old == new == 64:
        return pointer
    if source == types.BUFFER_RESOURCE and new > old:
        return from_words(b, types.pointer(target), [word(0)] * ((new - old) // 32) + words_of(b, pointer))
    low = words_of(b, pointer)[0]
    if source in segments and target == types.FLAT:
        flat = from_words(b, I64, [low, aperture(b, source)])
        return b.select(b.compare(ops.NE, low, word(-1)), flat, constant(I64, 0)) if may_be_null else flat
    if source == types.FLAT and target in segments:
        return b.select(b.compare(ops.NE, summed(b, pointer), constant(I64, 0)), low, word(-1)) if may_be_null else low
    if old == 64 and target == types.CONSTANT_32BIT:
        return low
    if source == types.CONSTANT_32BIT and new == 64:
        high = numbers_in(b.function, "amdgpu-32bit-address-high-bits")
        return from_words(b, I64, [low, word(high[0] if high else 0)])
    return b.refuse(f"a cast from address space {source} to {target}")
