"""The address operands of each kind of memory instruction."""

from __future__ import annotations

from typing import Final

from wavec.backend.frame import MAX_OFFSET
from wavec.backend.legalise.addresses import Address
from wavec.backend.legalise.lowering import NO_OPERAND, Lowering
from wavec.backend.legalise.parts import joined, whole, words_of
from wavec.ir import ops
from wavec.ir.values import SCALAR, Value
from wavec.isa.instruction import Instruction
from wavec.optimise.builder import word
from wavec.optimise.known_bits import is_non_negative

_RAW_FORMAT: Final = 0xF000  # of the last word of a buffer resource
_TRANSLATED: Final = 1 << 24  # HSA addresses go through the host's page tables


def flat_operands(b: Lowering, template: Instruction, address: Address, is_global: bool) -> list[Value]:
    chip = b.chip
    if is_global and address.base.level == SCALAR:
        place = address.within(b, chip.min_global_offset, chip.max_global_offset)
        template.offset = place.offset
        return [place.lane or word(0), whole(b, place.base)]
    if is_global:
        place = address.within(b, chip.min_global_offset, chip.max_global_offset)
    else:
        place = address.within(b, chip.min_flat_offset, chip.max_flat_offset).without_lane(b)
    template.offset = place.offset
    return [whole(b, place.base), NO_OPERAND]


def buffer_operands(b: Lowering, template: Instruction, address: Address) -> list[Value]:
    """For global memory on chips that reach it through a resource."""
    place = address.within(b, 0, b.chip.max_buffer_offset)
    template.offset = place.offset
    if place.base.level != SCALAR:
        base, vaddr = [word(0), word(0)], whole(b, place.base)
    else:
        base, vaddr = words_of(b, place.base), NO_OPERAND if place.lane is None else joined(b, [place.lane, word(0)])
    if vaddr is not NO_OPERAND:
        template.fields = {"addr64": 1}
    return [vaddr, joined(b, [*base, word(-1), word(_RAW_FORMAT | (_TRANSLATED if b.is_hsa else 0))]), word(0)]


def lds_base(b: Lowering, address: Address, most: int) -> Address:
    if address.base.op == ops.CONST:
        address = Address(word(0), None, address.base.imm + address.offset)
    if b.chip.lds_offset_needs_positive_base and not is_non_negative(address.base):
        most = 0
    return address.within(b, 0, most)


def private_base(b: Lowering, address: Address) -> Address:
    """Scratch checks the base alone against its bounds, so a base that may be negative takes no offset."""
    return address.within(b, 0, MAX_OFFSET if is_non_negative(address.base) else 0)
