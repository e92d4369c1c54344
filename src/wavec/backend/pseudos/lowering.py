"""Writes the real instructions for moves between any two places, and for addresses in the frame."""

from wavec.backend.abi import frame
from wavec.backend.abi.convention import BASE_POINTER, FRAME_POINTER, STACK_POINTER
from wavec.backend.registers.spare import ADDRESS, TRANSFER, SpareRegisters
from wavec.isa.constants import is_inline
from wavec.isa.instruction import Instruction
from wavec.isa.operands import AGPR, CONSTANT, OFF, SGPR, SYMBOL, VGPR, Operand, immediate, physical, symbol
from wavec.mir.function import CALLABLE, MachineFunction
from wavec.mir.slots import FIRST_LANE_SLOT, FIRST_STACK_SLOT, LANE_SLOT, STACK_SLOT
from wavec.native import final


def is_frame_symbol(operand: Operand) -> bool:
    return operand.bank == SYMBOL and operand.relocation in frame.RELOCATIONS


@final
class Lowering:
    def __init__(self, function: MachineFunction, spare: SpareRegisters) -> None:
        self.function = function
        self.chip = function.chip
        self.spare = spare
        self.code: list[Instruction] = []
        self.position = function.position
        self.scc_is_live = False
        self.all_lanes_active = False  # in a callee's saves and restores, where SCC is free
        self.first_spill = function.frame_size + 3 & ~3
        if function.spilled_vgprs:
            function.frame_size = self.first_spill + 4 * function.spilled_vgprs

    def emit(self, name: str, defs: list[Operand], srcs: list[Operand]) -> None:
        self.code.append(Instruction(self.chip.opcode(name), defs, srcs, self.position))

    def move(self, target: Operand, source: Operand) -> None:
        """One word. SCC stays as it is."""
        if target.bank == SGPR:
            self._move_to_sgpr(target, source)
        elif target.bank == VGPR:
            self._move_to_vgpr(target, source)
        elif target.bank == AGPR:
            self._move_to_agpr(target, source)
        elif target.bank == LANE_SLOT:
            slot = target.register - FIRST_LANE_SLOT
            holder, lane = self.spare.lane_vgpr(slot), immediate(slot % self.chip.wave_size)
            self.emit("v_writelane_b32", [holder], [self._through(SGPR, source), lane, holder])
        else:
            self.store(
                self._slot_offset(target), source if self._goes_to_memory(source) else self._through(VGPR, source)
            )

    def move_to_or_from_stack(self, target: Operand, source: Operand, count: int) -> bool:
        """Several words at once. A buffer resource interleaves the lanes word by word, so it cannot."""
        registers, slot = (source, target) if target.bank == STACK_SLOT else (target, source)
        if slot.bank != STACK_SLOT or not (registers.bank == VGPR or self._goes_to_memory(registers)):
            return False
        if not self.chip.has_architected_flat_scratch or (self.chip.needs_aligned_vgprs and registers.register & 1):
            return False
        if slot is target:
            self.store(self._slot_offset(slot), physical(registers.register, count))
        else:
            self.load(physical(registers.register, count), self._slot_offset(slot))
        return True

    def load(self, target: Operand, offset: int) -> None:
        self._access_frame(f"load_b{32 * target.size}", offset, [target], [])

    def store(self, offset: int, source: Operand) -> None:
        self._access_frame(f"store_b{32 * source.size}", offset, [], [source])

    def _move_to_sgpr(self, target: Operand, source: Operand) -> None:
        if source.bank == LANE_SLOT:
            slot = source.register - FIRST_LANE_SLOT
            self.emit("v_readlane_b32", [target], [self.spare.lane_vgpr(slot), immediate(slot % self.chip.wave_size)])
        elif is_frame_symbol(source):
            self._frame_address(target, source)
        else:
            self.emit("s_mov_b32", [target], [source])

    def _move_to_vgpr(self, target: Operand, source: Operand) -> None:
        if source.bank == STACK_SLOT:
            self.load(target, self._slot_offset(source))
        elif source.bank == AGPR:
            self.emit("v_accvgpr_read_b32", [target], [source])
        elif is_frame_symbol(source) and self._base_of(source) is None:
            self.emit("v_mov_b32", [target], [immediate(source.value & 0xFFFFFFFF)])
        elif source.bank == LANE_SLOT or is_frame_symbol(source):
            self.emit("v_mov_b32", [target], [self._through(SGPR, source)])
        else:
            self.emit("v_mov_b32", [target], [source])

    def _move_to_agpr(self, target: Operand, source: Operand) -> None:
        unified = self.chip.has_unified_registers
        if source.bank == AGPR and unified:
            self.emit("v_accvgpr_mov_b32", [target], [source])
        elif source.bank == STACK_SLOT and unified:
            self.load(target, self._slot_offset(source))
        else:
            slot = self.chip.opcode("v_accvgpr_write_b32").srcs[0]
            direct = source.bank == CONSTANT and is_inline(source.value, slot, self.chip)
            self.emit("v_accvgpr_write_b32", [target], [source if direct else self._through(VGPR, source)])

    def _goes_to_memory(self, source: Operand) -> bool:
        return source.bank == AGPR and self.chip.has_unified_registers

    def _through(self, bank: int, source: Operand) -> Operand:
        if source.bank == bank:
            return source
        temporary = self.spare.sgpr(TRANSFER) if bank == SGPR else self.spare.vgpr(TRANSFER)
        self.move(temporary, source)
        return temporary

    def _slot_offset(self, slot: Operand) -> int:
        return self.first_spill + 4 * (slot.register - FIRST_STACK_SLOT)

    def _base_of(self, address: Operand) -> Operand | None:
        """The register that a frame symbol counts from. A kernel's frame is at 0."""
        if address.relocation == "outgoing":
            return physical(STACK_POINTER)
        if self.function.kind != CALLABLE:
            return None
        if address.relocation == "arguments" and frame.is_realigned(self.function):
            return physical(BASE_POINTER)
        return physical(FRAME_POINTER if frame.has_frame_pointer(self.function) else STACK_POINTER)

    def _frame_address(self, target: Operand, address: Operand) -> None:
        base, scale = self._base_of(address), frame.stack_scale(self.chip)
        offset = immediate(address.value & 0xFFFFFFFF)
        if base is None or (scale == 1 and offset.value == 0):
            self.emit("s_mov_b32", [target], [offset if base is None else base])
            return
        if self.scc_is_live:
            self.emit("s_cselect_b32", [self.spare.sgpr(ADDRESS)], [immediate(1), immediate(0)])
        if scale > 1:
            self.emit("s_lshr_b32", [target], [base, immediate(scale.bit_length() - 1)])
        if offset.value:
            self.emit("s_add_i32", [target], [target if scale > 1 else base, offset])
        if self.scc_is_live:
            self.emit("s_cmp_lg_u32", [], [self.spare.sgpr(ADDRESS), immediate(0)])

    def _access_frame(self, suffix: str, offset: int, defs: list[Operand], data: list[Operand]) -> None:
        access = frame.stack_access(self.function, suffix, symbol("", "frame", offset), 0, defs, data)
        access.position = self.position
        self.resolve_access(access)

    def resolve_access(self, access: Instruction) -> None:
        """Emits a `stack_access` whose address is a frame symbol."""
        flat = self.chip.has_architected_flat_scratch
        index = 1 if flat else 2
        address, base = access.srcs[index], self._base_of(access.srcs[index])
        access.srcs[index] = base if base is not None else OFF if flat else immediate(0)
        access.offset += address.value
        if access.offset > frame.MAX_OFFSET and base is not None and self.all_lanes_active:
            # A VGPR cannot hold the offset here: its inactive lanes belong to the caller.
            far, access.srcs[index] = access.offset & ~frame.MAX_OFFSET, self.spare.sgpr(ADDRESS)
            self.emit("s_add_i32", [access.srcs[index]], [base, immediate(far * frame.stack_scale(self.chip))])
            access.offset -= far
        elif not 0 <= access.offset <= frame.MAX_OFFSET:
            access.srcs[0] = self.spare.vgpr(ADDRESS)
            self.emit("v_mov_b32", [access.srcs[0]], [immediate(access.offset & 0xFFFFFFFF)])
            access.offset = 0
            access.fields = None if flat else {"offen": 1}
        self.code.append(access)
