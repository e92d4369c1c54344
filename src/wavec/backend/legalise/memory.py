"""Loads and stores: cut into pieces that the chip has, each with an addressing mode."""

from __future__ import annotations

from typing import Final, final

from wavec.backend.divergence import is_read_only
from wavec.backend.legalise.addresses import Address, address_of, cast_space
from wavec.backend.legalise.lowering import NO_OPERAND, Lowering
from wavec.backend.legalise.memory_model import cache_bits, order_after, order_before
from wavec.backend.legalise.modes import buffer_operands, flat_operands, lds_base, private_base
from wavec.backend.legalise.parts import (
    bits_at,
    composite,
    elements_of,
    from_words,
    joined,
    whole,
    words_of,
    zero_extended,
)
from wavec.ir import ops, types
from wavec.ir.types import ARRAY, I32, STRUCT, VOID, Type, integer
from wavec.ir.values import DIVERGENT, SCALAR, Value
from wavec.isa.instruction import MAY_ALIAS, ORDERED, READ_ONLY, Instruction

_MAX_ROOT_STEPS: Final = 12


@final
class Access:
    """What the pieces of one load or store have in common."""

    def __init__(self, space: int, flags: int, alias: int) -> None:
        self.space = space
        self.flags = flags
        self.alias = alias
        self.cache = 0
        self.scalar = False  # may go through the scalar cache
        self.signed = False  # a narrow load that is only ever sign-extended


def describe(b: Lowering, original: Value) -> Access:
    space = original.args[0].type.space
    access = Access(types.CONSTANT if space == types.CONSTANT_32BIT else space, original.flags, _alias(b, original))
    if access.space == types.REGION or access.space > types.PRIVATE:
        b.refuse(f"memory access in address space {space}")
    access.cache = cache_bits(b, original)
    return access


def _alias(b: Lowering, original: Value) -> int:
    if original.flags & (ops.VOLATILE | ops.MONOTONIC):
        return ORDERED
    root = original.args[0]
    if original.flags & ops.INVARIANT or root.type.space in (types.CONSTANT, types.CONSTANT_32BIT):
        return READ_ONLY
    for _ in range(_MAX_ROOT_STEPS):
        if root.op not in (ops.PTRADD, ops.ADDRSPACECAST):
            break
        root = root.args[0]
    if root.op != ops.ARGUMENT or not b.function.params[root.imm].has("noalias"):
        return MAY_ALIAS
    return READ_ONLY if b.function.is_kernel and b.function.params[root.imm].has("readonly") else root.imm + 1


def pointer_of(b: Lowering, original: Value) -> Address:
    pointer, space = b.legal(original.args[0]), original.args[0].type.space
    return address_of(
        cast_space(b, pointer, space, types.CONSTANT, False) if space == types.CONSTANT_32BIT else pointer
    )


def lower_load(b: Lowering, original: Value, signed: bool) -> Value:
    access, address = describe(b, original), pointer_of(b, original)
    access.scalar, access.signed = is_read_only(original), signed
    order_before(b, original)
    result = load(b, access, address, original.type, original.imm)
    order_after(b, original)
    return result


def lower_store(b: Lowering, original: Value) -> None:
    access, address, data = describe(b, original), pointer_of(b, original), b.legal(original.args[1])
    if data.op != ops.UNDEF or access.alias == ORDERED:
        order_before(b, original)
        store(b, access, address, data, original.imm)
        order_after(b, original)


def _aligned(align: int, offset: int) -> int:
    return min(align, offset & -offset) if offset else align


def load(b: Lowering, access: Access, address: Address, type: Type, align: int) -> Value:
    if type.kind in (ARRAY, STRUCT):
        offsets = [type.offset_of(index) for index in range(type.count)]
        members = [
            load(b, access, address.moved(offset), type.member(index), _aligned(align, offset))
            for index, offset in enumerate(offsets)
        ]
        return composite(ops.AGGREGATE, type, members)
    size = type.store_size
    if access.scalar and address.lane is None and address.base.level == SCALAR:
        if align >= 4 and (size & 3 == 0 or access.space == types.CONSTANT):
            return from_words(b, type, scalar_load(b, address, type.words, access.alias))
        if access.space == types.CONSTANT and words_of(b, address.base)[0].zeros & 3 == 3:
            skipped = address.offset & 3
            words = scalar_load(b, address.moved(-skipped), (skipped + size + 3) >> 2, access.alias)
            return from_words(b, type, bits_at(b, words, 8 * skipped, type.bits))
    words = []
    done = 0
    while done < size:
        step = _piece_size(b, access, size - done, _aligned(align, done), done)
        piece = _load_piece(b, access, address.moved(done), step, _aligned(align, done), step == size)
        if done & 3:
            words[-1] = b.binary(ops.OR, words[-1], b.with_constant(ops.SHL, piece, 8 * (done & 3)))
        else:
            words += words_of(b, piece)
        done += step
    return from_words(b, type, words)


def scalar_load(b: Lowering, address: Address, count: int, alias: int) -> list[Value]:
    words: list[Value] = []
    while len(words) < count:
        left = count - len(words)
        step = 3 if left == 3 and b.chip.has_scalar_dwordx3 else min(16, 1 << (left.bit_length() - 1))
        place = address.moved(4 * len(words))
        place = place.within(b, 0, 0 if place.offset & 3 else b.chip.max_smem_offset | 3)
        template = b.instruction(f"s_load_b{32 * step}")
        template.offset, template.alias = place.offset, alias
        words += words_of(b, b.issue(template, integer(32 * step), [whole(b, place.base), NO_OPERAND], ops.READS))
    return words


def store(b: Lowering, access: Access, address: Address, data: Value, align: int) -> None:
    type = data.type
    if type.kind in (ARRAY, STRUCT):
        for index, member in enumerate(elements_of(b, data)):
            store(b, access, address.moved(type.offset_of(index)), member, _aligned(align, type.offset_of(index)))
        return
    words = zero_extended(b, data) if type.bits & 7 else words_of(b, data)
    done = 0
    while done < type.store_size:
        step = _piece_size(b, access, type.store_size - done, _aligned(align, done), done)
        piece = bits_at(b, words, 8 * done, 8 * step)
        _access(b, access, address.moved(done), f"store_b{8 * step}", VOID, piece, _aligned(align, done))
        done += step


def _piece_size(b: Lowering, access: Access, left: int, align: int, done: int) -> int:
    chip, space = b.chip, access.space
    if space == types.LOCAL:
        unaligned = chip.unaligned_lds
        most = 16 if align >= 8 else 8 if align >= 4 else 4
    elif space == types.PRIVATE:
        unaligned = chip.unaligned_scratch and chip.has_architected_flat_scratch and b.is_hsa
        most = 16 if chip.has_architected_flat_scratch else 4
    else:
        unaligned = chip.unaligned_global and b.is_hsa and (space != types.FLAT or chip.unaligned_scratch)
        most = max(4, min(16, align)) if space == types.FLAT and chip.has_lds_misaligned_bug else 16
    if (align < 4 and not (unaligned and b.is_hsa)) or done & 3:
        most = min(align, 2)
    if left >= 12 and most == 16 and left < 16 and chip.has_dwordx3 and (space != types.LOCAL or align >= 16):
        return 12
    return min(most, 1 << (left.bit_length() - 1))


def _load_piece(b: Lowering, access: Access, address: Address, size: int, align: int, alone: bool) -> Value:
    signed = access.signed and alone
    name = f"load_{'b' if size >= 4 else 'i' if signed else 'u'}{8 * size}"
    piece = _access(b, access, address, name, integer(8 * size) if size > 4 else I32, [], align)
    if size < 4 and signed:
        piece.sign_bits = 33 - 8 * size
    elif size < 4:
        piece.zeros = I32.mask & -(1 << 8 * size)
    return piece


def _access(
    b: Lowering, access: Access, address: Address, name: str, type: Type, data: list[Value], align: int
) -> Value:
    """One instruction. `name` is its opcode without the prefix of the address space."""
    flags = ops.WRITES if data or access.alias == ORDERED else ops.READS
    if access.space == types.LOCAL:
        template, args = _lds_access(b, address, name, data, align, max(type.words, len(data)))
    elif access.space == types.PRIVATE:
        return _private_access(b, access, address, name, type, data, flags)
    else:
        template, args = global_access(b, access.space, address, name)
        args += [joined(b, data)] if data else []
    template.cache, template.alias = 0 if access.space == types.LOCAL else access.cache, access.alias
    result = b.issue(template, type, args, flags)
    if access.space == types.FLAT:
        result.level = DIVERGENT
    return result


def global_access(b: Lowering, space: int, address: Address, name: str) -> tuple[Instruction, list[Value]]:
    """The instruction and address operands for flat, global or constant memory."""
    chip = b.chip
    if space != types.FLAT and chip.has_addr64 and not (b.is_hsa and chip.has_flat):
        template = b.instruction("buffer_" + name)
        return template, buffer_operands(b, template, address)
    is_global = space != types.FLAT and chip.has_global
    template = b.instruction(("global_" if is_global else "flat_") + name)
    if space != types.FLAT and not is_global:
        template.fields = {"global": 1}  # so it never counts as an LDS access
    return template, flat_operands(b, template, address, is_global)


def _lds_access(
    b: Lowering, address: Address, name: str, data: list[Value], align: int, words: int
) -> tuple[Instruction, list[Value]]:
    half = 2 * words  # in bytes
    if words in (2, 4) and (align < 4 * words or not b.has("ds_" + name)):
        place = lds_base(b, address, 254 * half if address.offset % half == 0 else 0)
        template = b.instruction(f"ds_{'store' if data else 'load'}_2addr_b{8 * half}")
        template.offset = place.offset // half * 0x101 + 0x100
        halves = [joined(b, data[: words // 2]), joined(b, data[words // 2 :])] if data else []
        return template, [place.base, *halves]
    place = lds_base(b, address, 0xFFFF)
    template = b.instruction("ds_" + name)
    template.offset = place.offset
    return template, [place.base, joined(b, data)] if data else [place.base]


def _private_access(
    b: Lowering, access: Access, address: Address, name: str, type: Type, data: list[Value], flags: int
) -> Value:
    """The selector picks the instruction, with `frame.stack_access`."""
    place = private_base(b, address)
    args = [place.base, joined(b, data)] if data else [place.base]
    value = Value(ops.STORE if data else ops.LOAD, type, args, place.offset, 0, b.position)
    value.text, value.indices, value.level = name, [access.cache, access.alias], DIVERGENT
    value.flags = ops.VOLATILE if flags & ops.WRITES else 0
    return b.append(value)
