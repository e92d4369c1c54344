"""The address operands of each kind of memory instruction."""

from wavec.backend.abi.frame import MAX_OFFSET
from wavec.backend.legalise.addresses import Address
from wavec.backend.legalise.lowering import NO_OPERAND, Lowering
from wavec.backend.legalise.parts import from_words, joined, whole, words_of
from wavec.facts.known_bits import is_non_negative
from wavec.ir import ops, types
from wavec.ir.types import I32, I64
from wavec.ir.values import SCALAR, Value
from wavec.isa.chips import Chip
from wavec.isa.instruction import Instruction
from wavec.native import Final, final
from wavec.optimise.builder import word
from wavec.optimise.linear import is_exact
from wavec.rules.matcher import have_same_args

_LARGEST_INLINE: Final = 64
_RAW_FORMAT: Final = 0xF000  # of the last word of a buffer resource
_TRANSLATED: Final = 1 << 24  # HSA addresses go through the host's page tables


def flat_operands(b: Lowering, template: Instruction, address: Address, is_global: bool) -> list[Value]:
    chip = b.chip
    if is_global and address.lane is None:
        address = _with_word_offset(b, address, 1)
    if is_global and address.base.level == SCALAR:
        if address.lane is None and chip.max_global_offset < address.offset < 1 << 32:
            near = address.offset & chip.max_global_offset  # the vector operand has to be set anyway
            address = Address(address.base, word(address.offset - near), near)
        place = address.within(b, chip.min_global_offset, chip.max_global_offset)
        template.offset = place.offset
        return [place.lane or word(0), whole(b, place.base)]
    if is_global:
        place = address.within(b, chip.min_global_offset, chip.max_global_offset)
    else:
        place = address.without_lane(b).within(b, chip.min_flat_offset, chip.max_flat_offset)
    template.offset = place.offset
    return [whole(b, place.base), NO_OPERAND]


def addr64_operands(b: Lowering, template: Instruction, address: Address) -> list[Value]:
    """For global memory on chips that reach it through a resource."""
    most = b.chip.max_buffer_offset
    far = address.offset & ~most if 0 <= address.offset < 1 << 32 else 0
    place = address.moved(-far).within(b, 0, most)
    template.offset = place.offset
    if place.base.level != SCALAR:
        ways = _scalar_and_rest(place.base)
        base, vaddr = (ways[0][:2], joined(b, ways[0][2:])) if ways else ([word(0), word(0)], whole(b, place.base))
    else:
        base, vaddr = words_of(b, place.base), NO_OPERAND if place.lane is None else joined(b, [place.lane, word(0)])
    if vaddr is not NO_OPERAND:
        template.fields = {"addr64": 1}
    return [
        vaddr,
        joined(b, [*base, word(-1), word(_RAW_FORMAT | (_TRANSLATED if b.is_hsa else 0))]),
        _buffer_soffset(b, word(far)),
    ]


@final
class Buffer:
    """The operands of a buffer access other than its vector offset."""

    def __init__(self, resource: Value, index: Value | None, scalar_offset: Value) -> None:
        self.resource = resource
        self.index = index
        self.scalar_offset = scalar_offset
        self.fields: dict[str, int] = {}
        self.takes_constant = True  # a constant in the vector offset may move to the instruction


def fat_pointer_parts(b: Lowering, pointer: Value) -> tuple[Buffer, Value]:
    """A buffer pointer is an offset, in the strided form an index, and then a resource."""
    words = words_of(b, pointer)
    return Buffer(joined(b, words[-4:]), words[1] if len(words) == 6 else None, word(0)), words[0]


def split_constant(offset: Value, exact: bool) -> Address:
    """A word as a sum with a constant that is not negative. An `exact` sum does not wrap."""
    if offset.op == ops.CONST:
        return Address(word(0), None, offset.imm)
    if offset.op in (ops.ADD, ops.OR) and offset.args[1].op == ops.CONST and offset.args[1].imm < 1 << 31:
        if is_exact(offset, ops.ZEXT) or (offset.op == ops.ADD and not exact):
            return Address(offset.args[0], None, offset.args[1].imm)
    return Address(offset, None, 0)


def buffer_operands(b: Lowering, template: Instruction, buffer: Buffer, address: Address) -> list[Value]:
    place = split_constant(address.base, False).moved(address.offset) if buffer.takes_constant else address
    place = place.within(b, 0, b.chip.max_buffer_offset)
    template.offset = place.offset
    fields = template.fields = buffer.fields.copy()
    parts: list[Value] = []
    if buffer.index is not None:
        fields["idxen"] = 1
        parts.append(buffer.index)
    if not _is_zero(place.base):
        fields["offen"] = 1
        parts.append(place.base)
    return [joined(b, parts) if parts else NO_OPERAND, buffer.resource, _buffer_soffset(b, buffer.scalar_offset)]


def _buffer_soffset(b: Lowering, offset: Value) -> Value:
    """The field has no room for a literal."""
    if offset.op != ops.CONST:
        return offset
    if offset.imm == 0 and not b.chip.buffer_soffset_takes_constants:
        return NO_OPERAND
    return offset if offset.imm <= _LARGEST_INLINE else b.machine("s_mov_b32", I32, [offset])


def scalar_operands(b: Lowering, template: Instruction, address: Address, size: int) -> list[Value]:
    """Here `address.lane` is a scalar offset, and the base may be a buffer resource."""
    chip, is_pointer = b.chip, address.base.type.bits == 64
    if is_pointer and (address.offset == 0 or (address.offset > 0 and chip.has_smem_register_and_offset)):
        address = _with_word_offset(b, address, min(size, 4))
    base, register, offset = address.base, address.lane, address.offset
    if 0 <= offset <= chip.max_smem_offset and offset % min(size, 4) == 0:
        if register is None or chip.has_smem_register_and_offset:
            template.offset = offset
            return [whole(b, base), register or NO_OPERAND]
    if not is_pointer:
        return [base, word(offset) if register is None else b.with_constant(ops.ADD, register, offset)]
    if offset == 0 and register is not None:
        return [whole(b, base), register]
    if register is None and 0 <= offset < 1 << 32 and offset & 3 == 0:
        return [whole(b, base), word(offset)]
    place = address.without_lane(b).within(b, 0, 0 if offset & 3 else chip.max_smem_offset | 3)
    template.offset = place.offset
    return [whole(b, place.base), NO_OPERAND]


def _scalar_and_rest(pointer: Value) -> list[list[Value]]:
    """The ways to read a pointer as a sum: the two words of a scalar term, then those of the other term."""
    if pointer.op != ops.TUPLE:
        return []
    low, high = pointer.args[0], pointer.args[1]
    if high.op != ops.ADDC or low.op not in (ops.ADD, ops.ADDC):
        return []
    carry = high.args[2]
    if (
        carry.op != ops.CARRY
        or not _is_zero(carry.args[2])
        or not have_same_args(low.args, carry.args[: len(low.args)])
    ):
        return []
    ways = [[low.args[i], high.args[j], low.args[1 - i], high.args[1 - j]] for j in (0, 1) for i in (0, 1)]
    return [way for way in ways if all(part.level == SCALAR and part.op != ops.CONST for part in way[:2])]


def _is_zero(value: Value) -> bool:
    return value.op == ops.CONST and value.imm == 0


def _with_word_offset(b: Lowering, address: Address, align: int) -> Address:
    """Undoes the addition of an aligned, unsigned word to a scalar pointer, since the instruction can do that."""
    for low, high, distance, top in _scalar_and_rest(address.base):
        if _is_zero(top) and distance.op != ops.CONST and distance.zeros & align - 1 == align - 1:
            return Address(from_words(b, I64, [low, high]), distance, address.offset)
    return address


def checks_base_alone(chip: Chip, space: int) -> bool:
    """Whether the hardware tests an address against its bounds before it adds the instruction's offset."""
    if space == types.PRIVATE:
        return chip.generation < 12
    return space == types.LOCAL and chip.lds_offset_needs_positive_base


def lds_base(b: Lowering, address: Address, most: int, is_valid: bool = False) -> Address:
    if address.base.op == ops.CONST:
        address = Address(word(0), None, address.base.imm + address.offset)
    return _with_offset(b, address, types.LOCAL, most, is_valid)


def private_base(b: Lowering, address: Address, is_valid: bool) -> Address:
    return _with_offset(b, address, types.PRIVATE, MAX_OFFSET, is_valid)


def _with_offset(b: Lowering, address: Address, space: int, most: int, is_valid: bool) -> Address:
    may_fail = checks_base_alone(b.chip, space) and (
        address.offset < 0 or not (is_valid or is_non_negative(address.base))
    )
    return address.within(b, 0, 0 if may_fail else most)
