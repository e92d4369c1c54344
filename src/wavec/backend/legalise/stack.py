"""The stack: allocas, and the arguments that no register holds."""

from wavec.backend.abi.convention import STACK_ALIGN, STACK_POINTER
from wavec.backend.abi.frame import stack_scale
from wavec.backend.legalise import memory
from wavec.backend.legalise.addresses import address_of
from wavec.backend.legalise.lowering import Lowering
from wavec.backend.legalise.parts import words_of
from wavec.backend.legalise.pinned import Pinned
from wavec.ir import ops, types
from wavec.ir.types import I32, Type, align_up
from wavec.ir.values import SCALAR, Value
from wavec.isa.instruction import MAY_ALIAS
from wavec.mir import pseudo
from wavec.native import Final
from wavec.optimise.builder import word

_BEYOND_THE_STACK: Final = 0xFFE00000


def stack_address(b: Lowering, area: str, offset: int, align: int) -> Value:
    """An ALLOCA of no arguments: `imm` bytes into one of the areas in `frame.RELOCATIONS`."""
    address = Value(ops.ALLOCA, I32, [], offset, 0, b.position)
    address.text, address.zeros = area, _BEYOND_THE_STACK | (align - 1)
    return b.append(address)


def reserve(b: Lowering, size: int, align: int) -> Value:
    output = b.output
    offset = align_up(output.frame_size, align)
    output.frame_size = offset + size
    output.frame_align = max(output.frame_align, align)
    return stack_address(b, "frame", offset, align)


def load_private(b: Lowering, pointer: Value, offset: int, type: Type, align: int) -> Value:
    return memory.load(b, memory.Access(types.PRIVATE, MAY_ALIAS), address_of(pointer).moved(offset), type, align)


def store_private(b: Lowering, pointer: Value, offset: int, data: Value, align: int) -> None:
    memory.store(b, memory.Access(types.PRIVATE, MAY_ALIAS), address_of(pointer).moved(offset), data, align)


def lower_alloca(b: Lowering, alloca: Value) -> Value:
    """Its size is the same in all lanes, as the expansion of dynamic allocas sees to."""
    size = b.legal(alloca.args[0])
    if size.op == ops.CONST and b.block.loop is None:
        return reserve(b, max(size.imm, 1), alloca.imm)  # an empty one still needs a frame to point into
    start = save_stack(b)
    if alloca.imm > STACK_ALIGN:
        start = _aligned_up(b, start, alloca.imm)
    restore_stack(b, b.binary(ops.ADD, start, _aligned_up(b, size, STACK_ALIGN)))
    return start


def _aligned_up(b: Lowering, value: Value, align: int) -> Value:
    return b.with_constant(ops.AND, b.with_constant(ops.ADD, value, align - 1), -align)


def _scale_bits(b: Lowering) -> Value:
    return word(stack_scale(b.chip).bit_length() - 1)


def save_stack(b: Lowering) -> Value:
    """The stack pointer as a lane's address."""
    b.output.dynamic_stack = True
    pointer = b.issue(b.instruction("s_mov_b32"), I32, [Value(ops.INPUT, I32, [], STACK_POINTER)], ops.READS)
    pointer.zeros = 1 << 31 | STACK_ALIGN * stack_scale(b.chip) - 1
    return b.binary(ops.LSHR, pointer, _scale_bits(b))


def restore_stack(b: Lowering, address: Value) -> None:
    b.output.dynamic_stack = True
    pinned = Pinned()
    pinned.take_in(STACK_POINTER, b.binary(ops.SHL, words_of(b, address)[0], _scale_bits(b)))
    pinned.issue(b, pseudo.SCHEDULE_BARRIER, SCALAR)
