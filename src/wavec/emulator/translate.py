"""Turn one decoded instruction into a function that executes it for many waves."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from wavec.emulator.arithmetic import arithmetic_step, matrix_step
from wavec.emulator.buffers import buffer_step
from wavec.emulator.control import INDEXING, ROUNDING, control_step
from wavec.emulator.cross_lane import cross_lane_step
from wavec.emulator.faults import Fault, NotModelled
from wavec.emulator.flat import flat_step
from wavec.emulator.lds import lds_step
from wavec.emulator.scalar_memory import scalar_memory_step
from wavec.emulator.waves import Step, Waves
from wavec.isa import opcode as opcodes
from wavec.isa.chips import Chip
from wavec.isa.instruction import Instruction
from wavec.isa.operands import AGPR, FIRST_AGPR, FIRST_VGPR, M0, SGPR, VCC, VGPR, Operand, physical

_BY_UNIT: dict[int, Callable[[Instruction, Chip], Step]] = {
    opcodes.SMEM: scalar_memory_step,
    opcodes.LDS: lds_step,
    opcodes.FLAT: flat_step,
    opcodes.GLOBAL: flat_step,
    opcodes.SCRATCH: flat_step,
    opcodes.BUFFER: buffer_step,
}
_UNMODELLED_UNITS = {opcodes.IMAGE: "images are not modelled", opcodes.EXPORT: "exports are not modelled"}
_BANKS = {SGPR: ("s", 0), VGPR: ("v", FIRST_VGPR), AGPR: ("a", FIRST_AGPR)}


class RegisterLimits(NamedTuple):
    """How many registers of each bank a wave was given."""

    sgprs: int = VCC
    vgprs: int = 256
    agprs: int = 256

    def of(self, operand: Operand) -> int:
        return self.sgprs if operand.bank == SGPR else self.vgprs if operand.bank == VGPR else self.agprs

    def check(self, instruction: Instruction) -> None:
        for operand in (*instruction.defs, *instruction.srcs):
            if operand.bank in _BANKS and not VCC <= operand.register < FIRST_VGPR:
                letter, first = _BANKS[operand.bank]
                last = operand.register - first + operand.size - 1
                if last >= self.of(operand):
                    given = f"{self.of(operand)} {letter.upper()}GPRs"
                    raise Fault(f"uses {letter}{last}, but the kernel's descriptor gives it {given}")
        if instruction.dual is not None:
            self.check(instruction.dual)


def translate(instruction: Instruction, chip: Chip, following: int, limits: RegisterLimits, mode_bits: int) -> Step:
    opcode, rounding = instruction.opcode, mode_bits & ROUNDING
    if "movrel" in opcode.name or opcode.name == "v_swaprel_b32":
        return _indexed_step(_as_plain_move(instruction, chip), chip, limits, _relative_move(opcode.name), rounding)
    if mode_bits & INDEXING and opcode.unit == opcodes.VALU:
        return _indexed_step(instruction, chip, limits, _index_mode, rounding)
    return control_step(instruction, chip, following) or _data_step(instruction, chip, rounding)


def _data_step(instruction: Instruction, chip: Chip, rounding: int) -> Step:
    opcode = instruction.opcode
    if opcode.flags & opcodes.MATRIX:
        return matrix_step(instruction, chip)
    if opcode.unit in (opcodes.SALU, opcodes.VALU):
        return cross_lane_step(instruction, chip) or arithmetic_step(instruction, chip, rounding)
    if opcode.unit not in _BY_UNIT:
        raise NotModelled(_UNMODELLED_UNITS.get(opcode.unit, "this instruction is not modelled"))
    return cross_lane_step(instruction, chip) or _BY_UNIT[opcode.unit](instruction, chip)


# m0 -> how far the result and each source move
Displacements = Callable[[int], tuple[int, int, int, int]]


def _index_mode(m0: int) -> tuple[int, int, int, int]:
    index = m0 & 0xFF
    return index * (m0 >> 15 & 1), index * (m0 >> 12 & 1), index * (m0 >> 13 & 1), index * (m0 >> 14 & 1)


def _relative_move(name: str) -> Displacements:
    if name in ("v_movrelsd_2_b32", "s_movrelsd_2_b32", "v_swaprel_b32"):
        return lambda m0: (m0 >> 16 & 0x3FF, m0 & 0x3FF, 0, 0)
    moved = name.split("_")[1].removeprefix("movrel")
    return lambda m0: (m0 * ("d" in moved), m0 * ("s" in moved), 0, 0)


def _as_plain_move(instruction: Instruction, chip: Chip) -> Instruction:
    name = instruction.opcode.name
    move = instruction.copy()
    move.opcode = chip.opcode(f"{name[0]}_{'swap' if 'swap' in name else 'mov'}_{name[-3:]}")
    move.defs, move.srcs = instruction.defs[:1], instruction.srcs[:1]
    return move


def _indexed_step(
    instruction: Instruction, chip: Chip, limits: RegisterLimits, displace: Displacements, rounding: int
) -> Step:
    """An index past the wave's registers is no fault: the hardware reads the first register and drops a write."""
    bank = VGPR if instruction.opcode.unit == opcodes.VALU else SGPR
    first = _BANKS[bank][1]

    def moved(operand: Operand, distance: int) -> Operand | None:
        if operand.bank != bank or not distance:
            return operand
        number = (operand.register - first + distance) & 0xFFFF_FFFF
        return physical(first + number, operand.size) if number + operand.size <= limits.of(operand) else None

    @cache
    def step_for(distances: tuple[int, int, int, int]) -> Step | None:
        shifted = instruction.copy()
        results = [moved(operand, distances[0]) for operand in instruction.defs]
        shifted.defs = [operand for operand in results if operand]
        shifted.srcs = [
            moved(operand, distance) or physical(first, operand.size)
            for operand, distance in zip(instruction.srcs, (*distances[1:], 0))
        ]
        return _data_step(shifted, chip, rounding) if all(results) else None

    def step(waves: Waves) -> None:
        for m0, part in waves.by_value(waves.registers[M0]):
            if shifted_step := step_for(displace(m0)):
                shifted_step(part)

    return step
