"""What one instruction costs: the unit that it holds, for how long, and when its result is ready. All in cycles."""

from typing import NamedTuple

from wavec.isa import opcode as op
from wavec.isa.chips import Chip
from wavec.isa.instruction import Instruction
from wavec.isa.operands import FIRST_VGPR

VECTOR, TRANSCENDENTAL, MATRIX, SCALAR = "vector ALU", "transcendental unit", "matrix unit", "scalar ALU"
LDS, MEMORY, SCALAR_MEMORY, NO_UNIT = "LDS", "vector memory", "scalar memory", ""
HINTS = ("s_delay_alu", "s_clause", "s_code_end", "s_inst_prefetch", "s_set_inst_prefetch", "s_setprio")

TAKEN_BRANCH = 20
_MEMORY_LATENCY, _SCALAR_MEMORY_LATENCY, _LDS_LATENCY = 500, 100, 64
_MEMORY_BYTES_PER_CYCLE = 64
_VECTOR_TO_SCALAR_LATENCY = 16  # before gfx10
_VECTOR_LATENCY, _TRANSCENDENTAL_LATENCY, _SCALAR_LATENCY = 5, 10, 2  # from gfx10 on
_CYCLES_PER_WMMA_PASS = 2


class Cost(NamedTuple):
    unit: str
    issue: int  # until the wave can issue again
    busy: int  # until the unit can take another instruction
    latency: int  # from the start to the result


def issue_interval(chip: Chip) -> int:
    """Before gfx10 the SIMDs of a compute unit take turns, and a SIMD of 16 lanes needs four cycles for a wave."""
    return 4 if chip.generation < 10 else 1


def simds_sharing(unit: str, chip: Chip) -> int:
    return 1 if unit not in (LDS, MEMORY) else 4 if chip.generation < 10 else 2


def scalar_read_delay(chip: Chip) -> int:
    """How much later than the vector ALU the scalar ALU can read an SGPR that the vector ALU wrote."""
    return _VECTOR_TO_SCALAR_LATENCY - issue_interval(chip) if chip.generation < 10 else 0


def cost_of(instruction: Instruction, chip: Chip) -> Cost:
    """That of an LDS access leaves out the cycles in the banks, which depend on its addresses."""
    opcode, turn = instruction.opcode, issue_interval(chip)
    if opcode.name.startswith(HINTS):
        return Cost(NO_UNIT, 0, 0, 0)
    if opcode.name == "s_nop":
        return Cost(NO_UNIT, turn * (instruction.srcs[0].value + 1), 0, 0)
    if opcode.unit == op.VALU:
        return _vector_cost(instruction, chip)
    if opcode.unit == op.SALU:
        return Cost(SCALAR, turn, turn, max(turn, _SCALAR_LATENCY))
    if opcode.unit == op.SMEM:
        return Cost(SCALAR_MEMORY, turn, turn, _SCALAR_MEMORY_LATENCY)
    if opcode.unit == op.LDS:
        return Cost(LDS, turn, 0, _LDS_LATENCY)
    if opcode.unit > op.LDS:
        data = [each.size for each in (*instruction.defs, *instruction.srcs[2:]) if each.register >= FIRST_VGPR]
        busy = 4 * max(data, default=0) * chip.wave_size // _MEMORY_BYTES_PER_CYCLE
        return Cost(MEMORY, turn, busy, _MEMORY_LATENCY + busy)
    return Cost(NO_UNIT, turn, 0, 0)


def _vector_cost(instruction: Instruction, chip: Chip) -> Cost:
    flags, turn = instruction.opcode.flags, issue_interval(chip)
    if chip.generation < 10:
        busy = turn * instruction.opcode.cost
        return Cost(MATRIX, turn, busy, busy) if flags & op.MATRIX else Cost(VECTOR, busy, busy, busy)
    halves = chip.wave_size // 32
    busy = instruction.opcode.cost * (_CYCLES_PER_WMMA_PASS if flags & op.MATRIX else halves)
    if flags & op.TRANSCENDENTAL:
        return Cost(TRANSCENDENTAL, halves, busy, max(busy, _TRANSCENDENTAL_LATENCY))
    return Cost(VECTOR, busy, busy, busy - 1 + _VECTOR_LATENCY)
