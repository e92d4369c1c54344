"""Loads and stores: cut into pieces that the chip has, each with an addressing mode."""

from wavec.backend.abi.frame import MAX_OFFSET
from wavec.backend.flow.divergence import is_read_only
from wavec.backend.forms.memory_forms import memory_prefix, takes_any_alignment
from wavec.backend.legalise.addresses import Address, address_of, cast_space, summed
from wavec.backend.legalise.lowering import Lowering
from wavec.backend.legalise.memory_model import ORDERING_FLAGS, Ordering
from wavec.backend.legalise.modes import (
    Buffer,
    addr64_operands,
    buffer_operands,
    checks_base_alone,
    fat_pointer_parts,
    flat_operands,
    lds_base,
    private_base,
    scalar_operands,
)
from wavec.backend.legalise.parts import (
    bits_at,
    composite,
    elements_of,
    from_words,
    joined,
    words_of,
    zero_extended,
)
from wavec.facts.known_bits import is_non_negative
from wavec.ir import ops, types
from wavec.ir.offsets import signed
from wavec.ir.types import ARRAY, I32, STRUCT, VOID, Type, integer
from wavec.ir.values import DIVERGENT, SCALAR, Value
from wavec.isa import opcode
from wavec.isa.instruction import MAY_ALIAS, ORDERED, READ_ONLY, Instruction
from wavec.native import Final, final
from wavec.optimise.builder import word

_MAX_ROOT_STEPS: Final = 12


@final
class Access:
    """What the pieces of one load or store have in common."""

    def __init__(self, space: int, alias: int) -> None:
        self.space = space
        self.alias = alias
        self.cache = 0
        self.scalar = False  # may go through the scalar cache
        self.signed = False  # a narrow load that is only ever sign-extended
        self.has_valid_base = False  # the address without its offset is in bounds
        self.ordering: Ordering | None = None
        self.buffer: Buffer | None = None  # the address is then an offset into it

    def order(self, ordering: Ordering) -> None:
        self.ordering = ordering
        self.cache |= ordering.cache_bits()

    def begin(self) -> None:
        if self.ordering is not None:
            self.ordering.before()

    def end(self, returns: bool) -> None:
        if self.ordering is not None:
            self.ordering.after(returns)


def describe(b: Lowering, original: Value) -> tuple[Access, Address]:
    pointer, space = _legal_pointer(b, original.args[0]), original.args[0].type.space
    if space == types.CONSTANT_32BIT:
        pointer, space = cast_space(b, pointer, space, types.CONSTANT, False), types.CONSTANT
    access = Access(space, _alias(b, original))
    if space in (types.BUFFER_POINTER, types.BUFFER_STRIDED):
        access.buffer, pointer = fat_pointer_parts(b, pointer)
    elif space == types.REGION:
        b.refuse("access to the global data share (address space 2)")
    elif space > types.PRIVATE:
        b.refuse(f"memory access in address space {space}")
    if original.flags & ORDERING_FLAGS:
        access.order(Ordering(b, original.op, original.flags, original.text, space))
    address = address_of(pointer)
    if checks_base_alone(b.chip, space) and not is_non_negative(address.base):
        address, access.has_valid_base = _from_valid_base(b, original.args[0], 0, MAX_OFFSET), True
    elif space == types.FLAT and address.offset and b.chip.max_flat_offset:
        # The base alone chooses between LDS, scratch and global memory, so it may not lie before its aperture.
        address = _from_valid_base(b, original.args[0], b.chip.min_flat_offset, I32.mask)
    return access, address


def _legal_pointer(b: Lowering, pointer: Value) -> Value:
    """A constant that was added to the address as an integer can be the instruction's offset too."""
    total = pointer.args[0] if pointer.op == ops.INTTOPTR else pointer
    if total.op == ops.ADD and total.args[1].op == ops.CONST and total.type.bits == pointer.type.bits <= 64:
        return Address(summed(b, b.legal(total.args[0])), None, signed(total.args[1])).value()
    return b.legal(pointer)


def _from_valid_base(b: Lowering, pointer: Value, least: int, most: int) -> Address:
    """The address as a distance from a pointer into the same object."""
    distance = 0
    while pointer.op == ops.PTRADD and pointer.flags & (ops.INBOUNDS | ops.NUW) and pointer.args[1].op == ops.CONST:
        step = signed(pointer.args[1]) * pointer.imm
        if not least <= distance + step <= most or (step < 0 and not pointer.flags & ops.INBOUNDS):
            break
        pointer, distance = pointer.args[0], distance + step
    return Address(summed(b, b.legal(pointer)), None, distance)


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


def lower_load(b: Lowering, original: Value, extends: bool) -> Value:
    access, address = describe(b, original)
    access.scalar, access.signed = is_read_only(original), extends
    _check_atomic_size(b, original, original.type)
    access.begin()
    result = load(b, access, address, original.type, original.imm)
    access.end(True)
    if original.zeros and original.type.kind == types.INTEGER and original.type.bits >= 8:  # from a stated range
        for index, part in enumerate(words_of(b, result)):
            part.zeros |= original.zeros >> 32 * index & I32.mask
    return result


def lower_store(b: Lowering, original: Value) -> None:
    access, address = describe(b, original)
    data = b.legal(original.args[1])
    _check_atomic_size(b, original, data.type)
    if data.op != ops.UNDEF or access.alias == ORDERED:
        access.begin()
        store(b, access, address, data, original.imm)
        access.end(False)


def _check_atomic_size(b: Lowering, original: Value, type: Type) -> None:
    if original.flags & ops.MONOTONIC and (type.store_size > min(8, original.imm) or type.size != type.store_size):
        b.refuse(f"an atomic access to {type.name} with alignment {original.imm}")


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
        if size < 3 and align >= size and b.has("s_load_u8"):
            return from_words(b, type, scalar_access(b, access, address, size))
        if align >= 4 and (size & 3 == 0 or access.space == types.CONSTANT):
            # Constant memory may be read up to the end of an aligned block.
            padded = size == 12 and align >= 16 and access.space == types.CONSTANT and not b.chip.has_scalar_dwordx3
            return from_words(b, type, scalar_load(b, address, type.words + padded, access.alias)[: type.words])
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
    return scalar_access(b, Access(types.CONSTANT, alias), address, 4 * count)


def scalar_access(b: Lowering, access: Access, address: Address, size: int) -> list[Value]:
    """Loads whole words, or on chips that can, one or two bytes."""
    prefix = "s_buffer_load_" if access.space == types.BUFFER_POINTER else "s_load_"
    words: list[Value] = []
    while 4 * len(words) < size:
        left = (size + 3 >> 2) - len(words)
        step = 3 if left == 3 and b.chip.has_scalar_dwordx3 else min(16, 1 << (left.bit_length() - 1))
        template = b.instruction(prefix + _load_suffix(size if size < 3 else 4 * step, access.signed))
        template.alias, template.cache = access.alias, access.cache
        args = scalar_operands(b, template, address.moved(4 * len(words)), size)
        words += words_of(b, _extended(b.issue(template, integer(32 * step), args, ops.READS), size, access.signed))
    return words


def _load_suffix(size: int, extends: bool) -> str:
    return f"{'b' if size >= 4 else 'i' if extends else 'u'}{8 * size}"


def _extended(loaded: Value, size: int, extends: bool) -> Value:
    """Notes what a narrow load leaves in the rest of its word."""
    if size < 3 and extends:
        loaded.sign_bits = 33 - 8 * size
    elif size < 3:
        loaded.zeros = I32.mask & -(1 << 8 * size)
    return loaded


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
        _piece(b, access, address.moved(done), f"store_b{8 * step}", VOID, piece, _aligned(align, done))
        done += step


def _piece_size(b: Lowering, access: Access, left: int, align: int, done: int) -> int:
    chip, space = b.chip, access.space
    if (align < 4 and not takes_any_alignment(chip, space, b.is_hsa)) or done & 3:
        most = min(align, 2)
    elif space == types.LOCAL:
        most = 8 if align == 4 or (align < 4 and chip.has_lds_misaligned_bug) else 16
    elif space == types.PRIVATE:
        most = 16 if chip.has_architected_flat_scratch else 4
    else:
        most = max(4, min(16, align)) if space == types.FLAT and chip.has_lds_misaligned_bug else 16
    if left >= 12 and most == 16 and left < 16 and chip.has_dwordx3 and (space != types.LOCAL or align >= 16):
        return 12
    return min(most, 1 << (left.bit_length() - 1))


def _load_piece(b: Lowering, access: Access, address: Address, size: int, align: int, alone: bool) -> Value:
    extends = access.signed and alone
    type = integer(8 * size) if size > 4 else I32
    return _extended(_piece(b, access, address, "load_" + _load_suffix(size, extends), type, [], align), size, extends)


def _piece(
    b: Lowering, access: Access, address: Address, name: str, type: Type, data: list[Value], align: int
) -> Value:
    if name in ("store_b8", "store_b16"):
        name, data = _narrow_store(b, access, name, data[0])
    if access.space == types.PRIVATE:
        return _private_access(b, access, address, name, type, data)
    words = max(type.words, len(data))
    if access.space == types.LOCAL and words in (2, 4) and (align < 4 * words or not b.has("ds_" + name)):
        name = f"{'store' if data else 'load'}_2addr_b{16 * words}"
    return issue_access(b, access, address, name, type, data)


def _narrow_store(b: Lowering, access: Access, name: str, data: Value) -> tuple[str, list[Value]]:
    """Drops work on bits that are not stored, and takes an upper half where it lies."""
    bits = 8 if name == "store_b8" else 16
    mask = (1 << bits) - 1
    if data.op == ops.AND and data.args[1].op == ops.CONST and data.args[1].imm & mask == mask:
        data = data.args[0]
    if data.op == ops.SELECT and b.has("ds_store_b8_d16_hi"):
        data = _chosen_before_shifting(b, data)
    is_field = data.op in (ops.UBFE, ops.SBFE) and data.args[2].imm >= bits
    if (is_field or data.op in (ops.LSHR, ops.ASHR)) and data.args[1].op == ops.CONST:
        if data.args[1].imm == 0:
            data = data.args[0]
        elif data.args[1].imm == 16 and b.has("ds_store_b8_d16_hi"):
            return f"{name}_d16_hi" if access.space == types.LOCAL else f"store_d16_hi_b{bits}", data.args[:1]
    return name, [data]


def _chosen_before_shifting(b: Lowering, choice: Value) -> Value:
    """For a choice between an upper half and a 16-bit constant, which is how a float is rounded to a bfloat."""
    for place in (1, 2):
        half, fixed = choice.args[place], choice.args[3 - place]
        if half.op == ops.LSHR and half.args[1].op == fixed.op == ops.CONST and half.args[1].imm == 16:
            sides = [half.args[0], word(fixed.imm << 16)]
            return b.with_constant(ops.LSHR, b.select(choice.args[0], sides[place - 1], sides[2 - place]), 16)
    return choice


def issue_access(b: Lowering, access: Access, address: Address, name: str, type: Type, data: list[Value]) -> Value:
    """One instruction, outside private memory. `name` is its opcode without the prefix of the address space."""
    is_typed = access.buffer is not None and "format" in access.buffer.fields
    template = b.instruction(("tbuffer_" if is_typed else memory_prefix(b.chip, access.space, b.is_hsa)) + name)
    args = address_operands(b, access, template, address)
    if len(template.opcode.srcs) == len(args) + 2:
        args += [joined(b, data[: len(data) // 2]), joined(b, data[len(data) // 2 :])]
    elif data:
        args.append(joined(b, data))
    may_reach_lds = access.space == types.FLAT and b.linkage.lds.is_in_use
    if template.opcode.flags & opcode.READS_M0 or (may_reach_lds and b.chip.lds_needs_m0):
        args.append(word(-1))  # the limit of LDS addresses
    result = b.issue(template, type, args, _effect(access, data))
    if access.space == types.FLAT:
        result.level = DIVERGENT
    return result


def address_operands(b: Lowering, access: Access, template: Instruction, address: Address) -> list[Value]:
    """Also sets the template's modifiers."""
    unit = template.opcode.unit
    template.alias = access.alias
    if unit == opcode.LDS:
        return [_lds_operand(b, template, address, access.has_valid_base)]
    template.cache = access.cache
    if access.buffer is not None:
        return buffer_operands(b, template, access.buffer, address)
    if unit == opcode.BUFFER:
        return addr64_operands(b, template, address)
    if unit == opcode.FLAT and access.space != types.FLAT:
        template.fields = {"global": 1}  # so it never counts as an LDS access
    return flat_operands(b, template, address, unit == opcode.GLOBAL)


def _lds_operand(b: Lowering, template: Instruction, address: Address, is_valid: bool) -> Value:
    name = template.opcode.name
    if "_2addr_" not in name:
        place = lds_base(b, address, 0xFFFF, is_valid)
        template.offset = place.offset
        return place.base
    half = 4 if name.endswith("32") else 8
    place = lds_base(b, address, 254 * half if address.offset % half == 0 else 0, is_valid)
    template.offset = place.offset // half * 0x101 + 0x100
    return place.base


def _effect(access: Access, data: list[Value]) -> int:
    return ops.WRITES if data or access.alias == ORDERED else ops.READS


def _private_access(b: Lowering, access: Access, address: Address, name: str, type: Type, data: list[Value]) -> Value:
    """The selector picks the instruction, with `frame.stack_access`."""
    place = private_base(b, address, access.has_valid_base)
    args = [place.base, joined(b, data)] if data else [place.base]
    value = Value(ops.STORE if data else ops.LOAD, type, args, place.offset, 0, b.position)
    value.text, value.indices, value.level = name, [access.cache, access.alias], DIVERGENT
    value.flags = ops.VOLATILE if _effect(access, data) == ops.WRITES else 0
    return b.append(value)
