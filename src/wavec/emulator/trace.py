"""The trace: a line for each instruction of each wave, with the values that it left."""

from collections.abc import Callable
from typing import TextIO

from wavec.emulator.arrays import expand
from wavec.emulator.waves import Waves
from wavec.isa.instruction import Instruction
from wavec.isa.opcode import WRITES_EXEC, WRITES_SCC
from wavec.isa.operands import EXEC, FIRST_AGPR, FIRST_VGPR, FLAT_SCRATCH, M0, NULL, SCC, VCC

_SPECIAL_NAMES = {
    VCC: "vcc_lo", VCC + 1: "vcc_hi", M0: "m0", EXEC: "exec_lo", EXEC + 1: "exec_hi", SCC: "scc",
    FLAT_SCRATCH: "flat_scratch_lo", FLAT_SCRATCH + 1: "flat_scratch_hi",
}  # fmt: skip


def register_name(register: int) -> str:
    if register >= FIRST_VGPR:
        return f"a{register - FIRST_AGPR}" if register >= FIRST_AGPR else f"v{register - FIRST_VGPR}"
    return _SPECIAL_NAMES.get(register, f"s{register}")


def _written(instruction: Instruction, waves: Waves) -> list[int]:
    results = [*instruction.defs, *(instruction.dual.defs if instruction.dual else [])]
    registers = [each.register + word for each in results if each.register != NULL for word in range(each.size)]
    if instruction.opcode.flags & WRITES_EXEC and EXEC not in registers:
        registers += range(EXEC, EXEC + waves.lanes // 32)
    return [*registers, SCC] if instruction.opcode.flags & WRITES_SCC else registers


def _show(register: int, values: list[int], active: list[bool]) -> str:
    """A vector register shows each lane, with a dash for an inactive one, unless the active ones agree."""
    if register == SCC:
        return str(int(values[0]))
    shown = {value for value, on in zip(values, active, strict=True) if on or register < FIRST_VGPR}
    if len(shown) == 1:
        return f"{shown.pop():#x}"
    lanes = " ".join(f"{value:#x}" if on else "-" for value, on in zip(values, active, strict=True))
    return f"[{lanes.rstrip(' -')}]"


def print_instruction(
    stream: TextIO, text: str, instruction: Instruction, waves: Waves, name_wave: Callable[[int], str]
) -> None:
    values = {each: expand(waves.registers[each], waves.shape).tolist() for each in _written(instruction, waves)}
    for row, active in enumerate(expand(waves.active, waves.shape).tolist()):
        results = ", ".join(
            f"{register_name(each)} = {_show(each, rows[row], active)}" for each, rows in values.items()
        )
        print(f"{name_wave(int(waves.ids[row]))}: {text}" + (f"  ; {results}" if results else ""), file=stream)
