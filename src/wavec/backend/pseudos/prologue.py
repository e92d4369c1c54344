"""What a function does on entry and exit: scratch set-up in kernels and shaders, saves in callable functions."""

from wavec.backend.abi import frame
from wavec.backend.abi.convention import (
    BASE_POINTER,
    FIRST_SPARE_SGPR,
    FRAME_POINTER,
    RETURN_ADDRESS,
    SCRATCH_RESOURCE,
    STACK_ALIGN,
    STACK_POINTER,
    must_restore,
)
from wavec.backend.pseudos.lowering import Lowering
from wavec.backend.pseudos.parallel_copy import lower_copy
from wavec.backend.registers.spare import CYCLE
from wavec.isa.chips import Chip
from wavec.isa.instruction import Instruction
from wavec.isa.operands import EXEC, FIRST_VGPR, FLAT_SCRATCH, OFF, Operand, immediate, physical, symbol
from wavec.mir.function import KERNEL, MachineFunction
from wavec.mir.slots import FIRST_LANE_SLOT, FIRST_STACK_SLOT, location
from wavec.native import Final, final

_HW_REG_FLAT_SCRATCH: Final = 20 | 31 << 11  # all 32 bits of the low half; the high half is the next register
_OLD_FRAME_POINTER: Final = FIRST_SPARE_SGPR + 3
_OLD_EXEC: Final = FIRST_SPARE_SGPR + 4


def _align(size: int, alignment: int) -> int:
    return -(-size // alignment) * alignment


def _add_to_address(lowering: Lowering, target: int, base: int, offset: Operand) -> None:
    lowering.emit("s_add_u32", [physical(target)], [physical(base), offset])
    lowering.emit("s_addc_u32", [physical(target + 1)], [physical(base + 1), immediate(0)])


def set_up_lanes(lowering: Lowering) -> None:
    """In a shader. It comes before any copy of an input, which would miss the lanes that it adds."""
    function = lowering.function
    interface, size = function.interface, function.chip.mask_words
    lanes, bits = physical(EXEC, size), 32 * size
    if interface.initial_lanes >= 0:
        for index in range(size):
            lowering.move(physical(EXEC + index), immediate(interface.initial_lanes >> 32 * index & 0xFFFFFFFF))
    if interface.lane_count_input >= 0:
        count, field = physical(interface.first_free_sgpr()), immediate(interface.lane_count_shift | 7 << 16)
        function.sgprs = max(function.sgprs, count.register + 1)
        lowering.emit("s_bfe_u32", [count], [physical(interface.lane_count_input), field])
        lowering.emit(f"s_bfm_b{bits}", [lanes], [count, immediate(0)])
        lowering.emit("s_cmp_eq_u32", [], [count, immediate(bits)])  # s_bfm takes its width modulo that
        lowering.emit(f"s_cselect_b{bits}", [lanes], [immediate((1 << bits) - 1, size), lanes])
    if interface.live_lanes >= 0:
        function.sgprs = max(function.sgprs, interface.live_lanes + size)
        lowering.emit(f"s_mov_b{bits}", [physical(interface.live_lanes, size)], [lanes])
        lowering.emit(f"s_wqm_b{bits}", [lanes], [lanes])


def set_up_scratch(lowering: Lowering, code: list[Instruction]) -> None:
    """In a kernel or shader. `code` starts with the copy that moves its inputs away from where the resource goes."""
    function = lowering.function
    interface = function.interface
    wave_offset = physical(_wave_offset(function))
    function.sgprs = max(function.sgprs, wave_offset.register + 1, 4)
    if "flat_scratch_init" in interface.inputs:
        _set_up_flat_scratch(lowering, interface.input_register("flat_scratch_init"), wave_offset)
    if frame.is_given_scratch_resource(function):
        _add_to_address(lowering, SCRATCH_RESOURCE, SCRATCH_RESOURCE, wave_offset)
        return
    copy = code.pop(0)
    copy.defs.append(physical(SCRATCH_RESOURCE + 3))
    copy.srcs.append(wave_offset)
    if interface.system == "amdpal":
        copy.defs.append(physical(SCRATCH_RESOURCE))
        copy.srcs.append(physical(8 if _is_merged_shader(function) else 0))
    lower_copy(lowering, copy)
    if interface.system == "amdpal":
        _load_scratch_resource(lowering)
    else:
        _build_scratch_resource(lowering)


def _is_merged_shader(function: MachineFunction) -> bool:
    """From gfx9 on these run together with the stage before them, and their system SGPRs come first."""
    return function.chip.generation >= 9 and function.interface.convention in ("amdgpu_hs", "amdgpu_gs")


def _wave_offset(function: MachineFunction) -> int:
    if function.kind == KERNEL:
        return function.interface.input_register(frame.WAVE_OFFSET)
    return 5 if _is_merged_shader(function) else function.interface.shader_sgprs


def _set_up_flat_scratch(lowering: Lowering, initial: int, wave_offset: Operand) -> None:
    low, high = physical(initial), physical(initial + 1)
    if lowering.chip.generation >= 10:
        _add_to_address(lowering, initial, initial, wave_offset)
        lowering.emit("s_setreg_b32", [], [immediate(_HW_REG_FLAT_SCRATCH), low])
        lowering.emit("s_setreg_b32", [], [immediate(_HW_REG_FLAT_SCRATCH + 1), high])
    elif lowering.chip.generation == 9:
        _add_to_address(lowering, FLAT_SCRATCH, initial, wave_offset)
    else:  # a size, then an offset in units of 256 bytes
        lowering.emit("s_mov_b32", [physical(FLAT_SCRATCH)], [high])
        lowering.emit("s_add_i32", [low], [low, wave_offset])
        lowering.emit("s_lshr_b32", [physical(FLAT_SCRATCH + 1)], [low, immediate(8)])


def _load_scratch_resource(lowering: Lowering) -> None:
    """From PAL's global table. The resource's first word holds half its address, and the last the wave's offset."""
    function = lowering.function
    words = [physical(SCRATCH_RESOURCE + index) for index in range(4)]
    wave_offset = lowering.spare.sgpr(CYCLE)
    lowering.move(wave_offset, words[3])
    high = function.interface.table_address_high
    if high < 0:
        lowering.emit("s_getpc_b64", [physical(SCRATCH_RESOURCE + 2, 2)], [])
    lowering.move(words[1], words[3] if high < 0 else immediate(high))
    lowering.emit("s_load_b128", [physical(SCRATCH_RESOURCE, 4)], [physical(SCRATCH_RESOURCE, 2), OFF])
    lowering.code[-1].offset = 16 if function.interface.convention == "amdgpu_cs" else 0
    if function.chip.wave_size == 32:  # the driver's index stride is for 64 lanes
        lowering.emit("s_and_b32", [words[3]], [words[3], immediate(0xFFFFFFFF ^ 1 << 21)])
    _add_to_address(lowering, SCRATCH_RESOURCE, SCRATCH_RESOURCE, wave_offset)


def _build_scratch_resource(lowering: Lowering) -> None:
    """The driver fills in the resource's address. The wave's offset is in the resource's last word."""
    words = [physical(SCRATCH_RESOURCE + index) for index in range(4)]
    lowering.move(words[0], symbol("SCRATCH_RSRC_DWORD0", "abs32@lo"))
    lowering.move(words[1], symbol("SCRATCH_RSRC_DWORD1", "abs32@lo"))
    _add_to_address(lowering, SCRATCH_RESOURCE, SCRATCH_RESOURCE, words[3])
    lowering.move(words[2], immediate(0xFFFFFFFF))
    lowering.move(words[3], immediate(_scratch_format(lowering.chip)))


def _scratch_format(chip: Chip) -> int:
    """The last word of a buffer resource that interleaves the lanes word by word."""
    per_lane = 1 << 23 | (3 if chip.wave_size == 64 else 2) << 21  # adds the lane number; the index stride
    if chip.generation >= 10:
        return per_lane | 3 << 28 | 1 << 24 | 22 << 12  # raw bounds, resource level 1, a 32-bit format
    if chip.generation == 9:
        return per_lane
    return per_lane | 1 << 19 | (0xF000 if chip.generation < 8 else 0)  # elements of four bytes; a data format


def set_up_stack_pointer(lowering: Lowering) -> None:
    function = lowering.function
    function.frame_size = _align(function.frame_size, STACK_ALIGN)
    function.sgprs = max(function.sgprs, STACK_POINTER + 1)
    lowering.move(physical(STACK_POINTER), immediate(function.frame_size * frame.stack_scale(function.chip)))


@final
class CalleeFrame:
    """Made once the body is lowered, when it is known which registers the function overwrites."""

    def __init__(self, lowering: Lowering, overwritten: set[int]) -> None:
        self.lowering = lowering
        self.function = function = lowering.function
        self.scale = frame.stack_scale(function.chip)
        self.has_frame_pointer = frame.has_frame_pointer(function)
        self.is_realigned = frame.is_realigned(function)
        registers = [r for r in sorted(overwritten) if r != STACK_POINTER and must_restore(function, r)]
        if function.callees:
            registers += [RETURN_ADDRESS, RETURN_ADDRESS + 1]
        if self.is_realigned:
            registers.append(BASE_POINTER)
        if self.has_frame_pointer:
            registers.append(_OLD_FRAME_POINTER)
        self.saves: list[tuple[Operand, Operand]] = []  # register and slot
        for register in registers:
            self.saves.append((physical(register), self._new_slot(register)))
        self.whole_wave_offset = _align(function.frame_size, 4)
        function.frame_size = self.whole_wave_offset + 4 * len(lowering.spare.lane_vgprs)
        if self.has_frame_pointer:
            padding = function.frame_align if self.is_realigned else 0
            function.frame_size = _align(function.frame_size, STACK_ALIGN) + padding
        if lowering.spare.lane_vgprs:
            function.sgprs = max(function.sgprs, _OLD_EXEC + 2)
        if function.frame_size:
            function.sgprs = max(function.sgprs, STACK_POINTER + 1)

    def _new_slot(self, register: int) -> Operand:
        function = self.function
        if register < FIRST_VGPR:
            function.sgprs = max(function.sgprs, register + 1)
            self.lowering.spare.lane_vgpr(function.spilled_sgprs)
            function.spilled_sgprs += 1
            return location(FIRST_LANE_SLOT + function.spilled_sgprs - 1)
        function.spilled_vgprs += 1
        function.frame_size = self.lowering.first_spill + 4 * function.spilled_vgprs
        return location(FIRST_STACK_SLOT + function.spilled_vgprs - 1)

    def enter(self) -> None:
        lowering, stack = self.lowering, physical(STACK_POINTER)
        if self.has_frame_pointer:
            lowering.move(physical(_OLD_FRAME_POINTER), physical(FRAME_POINTER))
            self._set_frame_pointer()
        self._in_all_lanes(True)
        for register, slot in self.saves:
            lowering.move(slot, register)
        if self.is_realigned:
            lowering.move(physical(BASE_POINTER), stack)
        if self.has_frame_pointer:
            lowering.emit("s_add_i32", [stack], [stack, immediate(self.function.frame_size * self.scale)])

    def leave(self) -> None:
        lowering = self.lowering
        if self.has_frame_pointer:
            lowering.move(physical(STACK_POINTER), physical(BASE_POINTER if self.is_realigned else FRAME_POINTER))
        for register, slot in self.saves:
            lowering.move(register, slot)
        self._in_all_lanes(False)
        if self.has_frame_pointer:
            lowering.move(physical(FRAME_POINTER), physical(_OLD_FRAME_POINTER))

    def _set_frame_pointer(self) -> None:
        lowering, pointer = self.lowering, physical(FRAME_POINTER)
        if self.is_realigned:
            alignment = self.function.frame_align * self.scale
            lowering.emit("s_add_i32", [pointer], [physical(STACK_POINTER), immediate(alignment - 1)])
            lowering.emit("s_and_b32", [pointer], [pointer, immediate(-alignment & 0xFFFFFFFF)])
        else:
            lowering.move(pointer, physical(STACK_POINTER))

    def _in_all_lanes(self, saving: bool) -> None:
        """v_writelane reaches inactive lanes, which belong to the caller in every VGPR."""
        lowering, size = self.lowering, self.function.chip.mask_words
        if not lowering.spare.lane_vgprs:
            return
        old_exec, bits = physical(_OLD_EXEC, size), 32 * size
        lowering.emit(f"s_or_saveexec_b{bits}", [old_exec], [immediate((1 << bits) - 1, size)])
        lowering.all_lanes_active = True
        for index, register in enumerate(lowering.spare.lane_vgprs):
            if saving:
                lowering.store(self.whole_wave_offset + 4 * index, register)
            else:
                lowering.load(register, self.whole_wave_offset + 4 * index)
        lowering.all_lanes_active = False
        lowering.emit(f"s_mov_b{bits}", [physical(EXEC, size)], [old_exec])
