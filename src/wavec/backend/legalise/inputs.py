"""Values that the hardware or the caller supplies: ids, and pointers to what the launch set up."""

from wavec.backend.legalise.lowering import NO_OPERAND, Lowering
from wavec.backend.legalise.parts import from_words, whole, words_of
from wavec.backend.legalise.pinned import Pinned
from wavec.ir import ops, types
from wavec.ir.types import I32, I64, Type, align_up
from wavec.ir.values import Value
from wavec.isa.instruction import READ_ONLY
from wavec.isa.operands import FIRST_TTMP, FIRST_VGPR, PRIVATE_BASE, SHARED_BASE
from wavec.mir.function import CALLABLE, KERNEL, SHADER
from wavec.mir.interface import PRELOADED
from wavec.native import Final
from wavec.optimise.builder import word

# Where a called function finds what its kernel was given.
PASSED_IN: Final = {
    "dispatch_ptr": 4, "queue_ptr": 6, "implicitarg_ptr": 8, "dispatch_id": 10,
    "workgroup_id_x": 12, "workgroup_id_y": 13, "workgroup_id_z": 14,
}  # fmt: skip
PASSED_WORKITEM_IDS: Final = FIRST_VGPR + 31
HIDDEN_APERTURES: Final = {types.PRIVATE: 192, types.LOCAL: 196}
HIDDEN_QUEUE: Final = 200
_QUEUE_APERTURES: Final = {types.PRIVATE: 68, types.LOCAL: 64}  # where they are before code object version 5


def _input(b: Lowering, name: str, index: int, zeros: int = 0) -> Value:
    if b.output.kind == SHADER:
        b.refuse(f"{name} in a shader")
    if b.output.kind == KERNEL:
        return b.input(name, index, zeros=zeros)
    if name not in PASSED_IN:
        return word(0)  # as LLVM has it: a function does not know its kernel's arguments
    return b.register_input(PASSED_IN[name] + index, zeros)


def input_pair(b: Lowering, name: str) -> Value:
    return from_words(b, I64, [_input(b, name, 0, 3 if name.endswith("_ptr") else 0), _input(b, name, 1)])


def header_size(b: Lowering) -> int:
    """Where there is no operating system, the grid's sizes come before a kernel's arguments."""
    return 0 if b.system in ("amdhsa", "amdpal", "mesa3d") else 36


def hidden_offset(b: Lowering) -> int:
    """Where a kernel's hidden arguments start."""
    explicit = b.interface.arguments
    return align_up(explicit[-1].offset + explicit[-1].size, 8 if b.is_hsa else 4) if explicit else header_size(b)


def load_input(b: Lowering, pointer: Value, offset: int, type: Type) -> Value:
    """From a table that the launch set up."""
    template = b.instruction(f"s_load_b{type.bits}")
    template.offset, template.alias = offset, READ_ONLY
    if pointer.op == ops.PTRADD and pointer.imm + offset <= b.chip.max_smem_offset:
        template.offset, pointer = pointer.imm + offset, pointer.args[0]
    return b.issue(template, type, [whole(b, pointer), NO_OPERAND], ops.READS)


def queue_pointer(b: Lowering) -> Value:
    if b.linkage.code_object_version < 5:
        return input_pair(b, "queue_ptr")
    return load_input(b, implicit_arguments(b), HIDDEN_QUEUE, I64)


def implicit_arguments(b: Lowering) -> Value:
    if b.output.kind != KERNEL:
        return input_pair(b, "implicitarg_ptr")
    b.uses_hidden_arguments = True
    return b.make(ops.PTRADD, I64, [input_pair(b, "kernarg_segment_ptr"), word(hidden_offset(b))], 1)


def workgroup_id(b: Lowering, dimension: int) -> Value:
    name = "workgroup_id_" + "xyz"[dimension]
    if not b.chip.has_architected_sgprs:
        return _input(b, name, 0)
    b.forced_inputs.append(name)
    if dimension == 0:
        return b.register_input(FIRST_TTMP + 9)
    return b.make(ops.UBFE, I32, [b.register_input(FIRST_TTMP + 7), word(16 * dimension - 16), word(16)])


def workitem_id(b: Lowering, dimension: int) -> Value:
    if b.output.kind == SHADER:
        b.refuse("a work-item id in a shader")
    sizes = [(1 << b.target.max_workitem_id(each).bit_length()) - 1 for each in range(3)]
    if b.output.kind == KERNEL and not b.chip.has_packed_work_item_ids:
        return b.register_input(FIRST_VGPR + dimension, I32.mask ^ sizes[dimension])
    possible = sum([sizes[each] << 10 * each for each in range(b.interface.workitem_ids)])
    if b.output.kind == KERNEL:  # the two upper bits are unspecified once there are several ids
        packed = b.register_input(FIRST_VGPR, (I32.mask if possible < 1024 else I32.mask >> 2) ^ possible)
    else:
        packed = b.register_input(PASSED_WORKITEM_IDS)
        b.forced_inputs.append("workitem_id_" + "xyz"[dimension])
    return b.make(ops.UBFE, I32, [packed, word(10 * dimension), word(max(1, sizes[dimension].bit_length()))])


def packed_workitem_ids(b: Lowering, dimensions: int) -> Value:
    """Ten bits for each, as a callee expects them."""
    ids = [workitem_id(b, each) for each in range(dimensions)]
    if b.output.kind == CALLABLE or b.chip.has_packed_work_item_ids:
        return b.register_input(PASSED_WORKITEM_IDS if b.output.kind == CALLABLE else FIRST_VGPR)
    packed = ids[0]
    for each in range(1, dimensions):
        packed = b.binary(ops.OR, packed, b.with_constant(ops.SHL, ids[each], 10 * each))
    return packed


def pass_on(b: Lowering, name: str, call: Pinned) -> None:
    """Gives a callee one of PASSED_IN."""
    if name.startswith("workgroup_id"):
        id = workgroup_id(b, "xyz".index(name[-1]))
        if not b.chip.has_architected_sgprs:  # or else the callee finds it where the hardware put it
            call.take_in(PASSED_IN[name], id)
        return
    pair = implicit_arguments(b) if name == "implicitarg_ptr" else input_pair(b, name)
    for index, part in enumerate(words_of(b, pair)):
        call.take_in(PASSED_IN[name] + index, part)


def note_inputs(b: Lowering) -> None:
    """Once the function is legal: a kernel has to enable those that it reads, and a caller to pass them."""
    used = [value for value in b.inputs.values() if value.uses]
    if b.output.kind == KERNEL:
        b.interface.inputs = list(
            dict.fromkeys([value.text for value in used if value.text not in ("", PRELOADED)] + b.forced_inputs)
        )
        b.interface.padded_sgprs = b.chip.max_user_sgprs if b.chip.has_user_sgpr_init_bug else 0
    elif b.output.kind == CALLABLE:
        registers = [value.imm for value in used] if b.function.convention != "amdgpu_gfx" else []
        names = [name for name, first in PASSED_IN.items() if first in registers or _is_pair_in(first, registers)]
        b.interface.inputs = list(dict.fromkeys(names + b.forced_inputs))
        if b.function.linkage in ("external", "internal", "private"):
            b.linkage.interfaces[b.function.name] = b.interface


def _is_pair_in(first: int, registers: list[int]) -> bool:
    return first < PASSED_IN["workgroup_id_x"] and first + 1 in registers


def aperture(b: Lowering, space: int) -> Value:
    """The upper word of flat pointers into LDS or scratch."""
    sets_up_flat_scratch = b.output.kind == KERNEL and b.chip.has_flat and not b.chip.has_architected_flat_scratch
    if space == types.PRIVATE and sets_up_flat_scratch:
        b.forced_inputs.append("flat_scratch_init")
    if b.chip.has_aperture_registers:
        source = Value(ops.INPUT, I64, [], SHARED_BASE if space == types.LOCAL else PRIVATE_BASE)
        return words_of(b, b.issue(b.instruction("s_mov_b64"), I64, [source]))[1]
    if b.linkage.code_object_version < 5:
        return load_input(b, queue_pointer(b), _QUEUE_APERTURES[space], I32)
    return load_input(b, implicit_arguments(b), HIDDEN_APERTURES[space], I32)
