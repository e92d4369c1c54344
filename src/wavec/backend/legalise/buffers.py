"""Buffer intrinsics, buffer resources, and loads straight into LDS."""

from wavec.backend.forms.buffer_calls import BufferCall
from wavec.backend.legalise.addresses import Address, address_of
from wavec.backend.legalise.atomics import issue_atomic
from wavec.backend.legalise.lowering import Handler, Lowering, legal_type
from wavec.backend.legalise.memory import Access, address_operands, issue_access, load, scalar_access, store
from wavec.backend.legalise.memory_model import Ordering
from wavec.backend.legalise.modes import Buffer, fat_pointer_parts, split_constant
from wavec.backend.legalise.parts import composite, elements_of, from_words, whole, words_of, zero_extended
from wavec.ir import ops, types
from wavec.ir.offsets import signed
from wavec.ir.types import VECTOR, VOID, Type, integer
from wavec.ir.values import DIVERGENT, Value, undef
from wavec.isa.instruction import DLC, GLC, MAY_ALIAS, ORDERED, READ_ONLY, SC1, SLC
from wavec.native import Final
from wavec.optimise.builder import word

_VOLATILE: Final = 1 << 31  # in the cache policy
_LDS_LOADS: Final = {1: "u8", 2: "u16", 4: "b32", 12: "b96", 16: "b128"}


def make_resource(b: Lowering, call: Value, args: list[Value]) -> Value:
    if args[0].type.bits != 64 or call.type.words < 4:
        b.refuse(f"llvm.{call.text} from {call.args[0].type.name} to {call.type.name}")
    low, high = words_of(b, args[0])
    stride = b.with_constant(ops.SHL, zero_extended(b, args[1])[0], 16)
    resource = [low, b.binary(ops.OR, b.with_constant(ops.AND, high, 0xFFFF), stride), words_of(b, args[2])[0], args[3]]
    return from_words(b, call.type, [word(0)] * (call.type.words - 4) + resource)


def cache_policy(b: Lowering, policy: int) -> int:
    """The cache bits that an intrinsic's last argument asks for, of those that the chip has."""
    chip = b.chip
    if chip.generation >= 12:
        return policy & 0x1F
    return policy & (GLC | SLC | (DLC if chip.generation >= 10 else SC1 if chip.has_unified_registers else 0))


def _access(b: Lowering, call: Value, space: int, op: int) -> Access:
    policy = call.args[-1].imm
    is_ordered = policy & _VOLATILE != 0 or op == ops.ATOMIC or ".atomic." in call.text
    access = Access(space, ORDERED if is_ordered else MAY_ALIAS)
    access.cache = cache_policy(b, policy) & ~(GLC if op == ops.ATOMIC else 0)  # there the bit asks for a result
    if policy & _VOLATILE and op != ops.ATOMIC:
        access.order(Ordering(b, op, ops.VOLATILE, "", types.GLOBAL))
    return access


def lower_buffer_call(b: Lowering, call: Value, args: list[Value]) -> Value:
    form = BufferCall(call)
    op = ops.ATOMIC if form.atomic_kind else ops.STORE if form.resource else ops.LOAD
    access, address = _access(b, call, types.BUFFER_POINTER, op), Address(args[form.offset], None, 0)
    index = args[form.index] if form.index >= 0 else None
    access.buffer = buffer = Buffer(whole(b, args[form.resource]), index, args[form.scalar_offset])
    type = legal_type(args[0].type if form.resource else call.type)
    if args[-1].imm & (64 if b.chip.generation >= 12 else 8):
        buffer.fields["swizzled"] = 1  # adjacent offsets need not be adjacent in memory
    if form.operation.endswith(".lds"):
        return _into_lds(b, access, address, args[1], args[2].imm, args[-2].imm)
    if op == ops.ATOMIC:
        return issue_atomic(b, access, address, form.atomic_kind, args[: form.resource][::-1], call.uses > 0)
    if type.kind > VECTOR:
        b.refuse(f"a buffer access to {type.name}")
    if form.operation.startswith("tbuffer"):
        buffer.fields["format"] = args[-2].imm
    access.begin()
    result = undef(VOID)
    if form.operation.startswith("tbuffer") or form.operation.endswith(".format"):
        result = _formatted(b, access, address, type, args[0] if op == ops.STORE else None)
    elif op == ops.STORE:
        store(b, access, address, args[0], 4)
    else:
        result = load(b, access, address, type, 4)
    access.end(op == ops.LOAD)
    return result


def _formatted(b: Lowering, access: Access, address: Address, type: Type, data: Value | None) -> Value:
    is_half = type.scalar.bits == 16
    count = type.count if is_half else type.words
    if count > 4 or not (is_half or type.scalar.bits % 32 == 0):
        b.refuse(f"a formatted buffer access to {type.name}")
    name = f"{'d16_' if is_half else ''}format_{'xyzw'[:count]}"
    spread = is_half and count > 1 and b.chip.has_unpacked_d16  # each half has a register of its own
    if data is not None:
        words = [words_of(b, each)[0] for each in elements_of(b, data)] if spread else words_of(b, data)
        return issue_access(b, access, address, "store_" + name, VOID, words)
    loaded = issue_access(b, access, address, "load_" + name, integer(32 * (count if spread else type.words)), [])
    if spread:
        return composite(ops.AGGREGATE, type, [from_words(b, type.scalar, [each]) for each in words_of(b, loaded)])
    return from_words(b, type, words_of(b, loaded))


def lower_scalar_buffer_load(b: Lowering, call: Value, args: list[Value]) -> Value:
    resource, offset, type = whole(b, args[0]), args[1], legal_type(call.type)
    access = Access(types.BUFFER_POINTER, READ_ONLY)
    access.cache = cache_policy(b, args[2].imm)
    if offset.level == DIVERGENT or (type.store_size < 4 and not b.has("s_buffer_load_u8")):
        access.buffer = Buffer(resource, None, word(0))
        return load(b, access, Address(offset, None, 0), type, 4)
    place = split_constant(offset, True)
    register = None if place.base.op == ops.CONST else place.base
    if b.chip.generation < 12:
        access.cache &= GLC | DLC if b.chip.generation >= 8 else 0
    return from_words(b, type, scalar_access(b, access, Address(resource, register, place.offset), type.store_size))


def lower_load_to_lds(b: Lowering, call: Value, args: list[Value]) -> Value:
    space = call.args[0].type.space
    access, pointer = _access(b, call, space, ops.LOAD), b.legal(call.args[0])
    if space == types.BUFFER_POINTER:
        access.buffer, pointer = fat_pointer_parts(b, pointer)
    elif space != types.GLOBAL:
        b.refuse(f"a load into LDS from address space {space}")
    return _into_lds(b, access, address_of(pointer), args[1], args[2].imm, signed(args[3]))


def _into_lds(b: Lowering, access: Access, address: Address, target: Value, size: int, offset: int) -> Value:
    """The instruction's offset moves both addresses, so it cannot take a constant from one of them."""
    if size not in _LDS_LOADS:
        b.refuse(f"a load of {size} bytes into LDS")
    chip, buffer = b.chip, access.buffer
    template = b.instruction(f"{'global' if buffer is None else 'buffer'}_load_lds_{_LDS_LOADS[size]}")
    if not (chip.min_global_offset <= offset <= chip.max_global_offset if buffer is None else 0 <= offset < 4096):
        address, target, offset = address.moved(offset), b.with_constant(ops.ADD, target, offset), 0
    if buffer is not None:
        buffer.takes_constant = False
    args = address_operands(b, access, template, address.within(b, 0, 0))
    template.offset = offset
    access.begin()
    issued = b.issue(template, VOID, [*args, target], ops.WRITES)
    access.end(True)
    return issued


HANDLERS: Final[dict[str, Handler]] = {
    "amdgcn.raw": lower_buffer_call,
    "amdgcn.struct": lower_buffer_call,
    "amdgcn.s.buffer.load": lower_scalar_buffer_load,
    "amdgcn.make.buffer.rsrc": make_resource,
    "amdgcn.global.load.lds": lower_load_to_lds,
    "amdgcn.load.to.lds": lower_load_to_lds,
}
