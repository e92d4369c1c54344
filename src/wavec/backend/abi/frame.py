"""Private memory: how code reaches it, and which registers and kernel inputs that takes.

Chips with architected flat scratch use scratch instructions, and their stack pointer counts bytes of one lane. The
others use buffer instructions on the resource in s[0:3], and their stack pointer counts bytes of the whole wave.
"""

from wavec.backend.abi.convention import (
    BASE_POINTER,
    FIRST_SPARE_SGPR,
    FRAME_POINTER,
    SCRATCH_RESOURCE,
    SPARE_SGPRS,
    STACK_ALIGN,
    STACK_POINTER,
)
from wavec.errors import CompileError
from wavec.isa.chips import Chip
from wavec.isa.instruction import Instruction
from wavec.isa.operands import OFF, SGPR, SYMBOL, VGPR, Operand, immediate, physical
from wavec.mir.function import CALLABLE, KERNEL, MachineFunction
from wavec.mir.interface import SYSTEM_INPUTS, USER_INPUTS, Interface
from wavec.native import Final

MAX_OFFSET: Final = 4095
WAVE_OFFSET: Final = "private_segment_wavefront_offset"
RELOCATIONS: Final = ("frame", "arguments", "outgoing")


def stack_access(
    function: MachineFunction, suffix: str, address: Operand, offset: int, defs: list[Operand], data: list[Operand]
) -> Instruction:
    """A private load or store, such as "load_b32", at `address` plus an `offset` of at most MAX_OFFSET.

    The address is a VGPR word, a frame symbol, OFF, or with architected flat scratch an SGPR word.
    """
    chip = function.chip
    vector = address if address.bank == VGPR else OFF
    if chip.has_architected_flat_scratch:
        scalar = address if address.bank & (SGPR | SYMBOL) else OFF
        access = Instruction(chip.opcode("scratch_" + suffix), defs, [vector, scalar, *data])
    else:
        scalar = address if address.bank == SYMBOL else immediate(0)
        access = Instruction(
            chip.opcode("buffer_" + suffix), defs, [vector, physical(SCRATCH_RESOURCE, 4), scalar, *data]
        )
        if address.bank == VGPR:
            access.fields = {"offen": 1}
    access.offset = offset
    return access


def stack_scale(chip: Chip) -> int:
    return 1 if chip.has_architected_flat_scratch else chip.wave_size


def has_stack_pointer(function: MachineFunction) -> bool:
    return function.kind == CALLABLE or bool(function.callees) or function.dynamic_stack


def is_realigned(function: MachineFunction) -> bool:
    return function.kind == CALLABLE and function.frame_align > STACK_ALIGN


def has_frame_pointer(function: MachineFunction) -> bool:
    return function.kind == CALLABLE and (bool(function.callees) or function.dynamic_stack or is_realigned(function))


def uses_scratch(function: MachineFunction) -> bool:
    if function.frame_size > 0 or function.spilled_vgprs > 0 or has_stack_pointer(function):
        return True
    return "flat_scratch_init" in function.interface.inputs


def uses_scratch_resource(function: MachineFunction) -> bool:
    return not function.chip.has_architected_flat_scratch and uses_scratch(function)


def is_given_scratch_resource(function: MachineFunction) -> bool:
    return function.kind == KERNEL and function.interface.system in ("amdhsa", "mesa3d")


def reserved_sgprs(function: MachineFunction) -> list[int]:
    reserved: list[int] = []
    if uses_scratch_resource(function):
        reserved.extend(range(SCRATCH_RESOURCE, SCRATCH_RESOURCE + 4))
    if has_stack_pointer(function):
        reserved.append(STACK_POINTER)
    if function.kind == CALLABLE:
        reserved.append(FRAME_POINTER)
        reserved.extend(range(FIRST_SPARE_SGPR, FIRST_SPARE_SGPR + SPARE_SGPRS))
    if is_realigned(function):
        reserved.append(BASE_POINTER)
    return reserved


def enable_scratch_inputs(function: MachineFunction) -> None:
    """Enables what a kernel needs to reach scratch, and moves the inputs that this displaces."""
    interface = function.interface
    if function.kind != KERNEL or not uses_scratch_resource(function):
        return
    needed = ["private_segment_buffer", WAVE_OFFSET] if is_given_scratch_resource(function) else [WAVE_OFFSET]
    if function.callees and function.chip.has_flat and is_given_scratch_resource(function):
        needed.append("flat_scratch_init")
    missing = [name for name in needed if name not in interface.inputs]
    if not missing:
        return
    before = _input_layout(interface)
    interface.inputs.extend(missing)
    after = _input_layout(interface)
    user_sgprs, limit = interface.input_register(""), function.chip.max_user_sgprs
    if user_sgprs > limit:
        raise CompileError(
            f"'{function.name}' needs {user_sgprs} user SGPRs, and the limit is {limit}", function.position
        )
    moved = {register: after.index(name) for register, name in enumerate(before)}
    entry, copy = function.blocks[0].instructions[:2]
    entry.defs = [_moved(operand, moved) for operand in entry.defs]
    copy.srcs = [_moved(operand, moved) for operand in copy.srcs]


def _input_layout(interface: Interface) -> list[str]:
    """A name for what each input SGPR holds."""
    layout = [f"{name}.{word}" for name, size in USER_INPUTS if name in interface.inputs for word in range(size)]
    layout.extend([f"argument.{word}" for word in range(interface.preloaded_words)])
    return layout + [name for name in SYSTEM_INPUTS if name in interface.inputs]


def _moved(operand: Operand, moved: dict[int, int]) -> Operand:
    return physical(moved[operand.register], operand.size) if operand.register in moved else operand
