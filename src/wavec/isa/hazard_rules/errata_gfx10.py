"""The errata of gfx10. All but the last two are gfx10.1's alone."""

from wavec.isa import opcode as op
from wavec.isa.chips import Chip
from wavec.isa.hazard_rules import marks as m
from wavec.isa.hazard_rules import traits as t
from wavec.isa.hazard_rules.marks import FOREVER, Hazard, Marks, Need
from wavec.isa.instruction import Instruction
from wavec.isa.operands import EXEC, M0, NULL, SGPR, Operand, physical
from wavec.isa.queries import writes_exec
from wavec.isa.wait_rules import counters
from wavec.native import Final, final

_VECTOR_MEMORY_READ: Final = 1 << 0
_SCALAR_MEMORY_READ: Final = 1 << 1
_EXEC_READ: Final = 1 << 2
_LDS_USED: Final = 1 << 3
_VMEM_USED: Final = 1 << 4
_LDS_THEN_BRANCH: Final = 1 << 5
_VMEM_THEN_BRANCH: Final = 1 << 6
_FLOAT_ATOMIC: Final = 1 << 7
_COMPARE_WROTE_EXEC: Final = 1 << 23  # shared with gfx11


def _scalar_results(instruction: Instruction) -> list[Operand]:
    results = [result for result in instruction.defs if result.bank == SGPR and result.register != NULL]
    if instruction.opcode.flags & op.WRITES_EXEC:
        results.append(physical(EXEC, 2))
    return results


def _waits_for_all(instruction: Instruction, traits: int, counter: int, chip: Chip) -> bool:
    if not traits & t.COUNTER_WAIT:
        return False
    return counters.allowed(max(counters.wait_of(instruction, chip), 0), counter) == 0


@final
class ScalarWriteAfterVectorMemory(Hazard):
    def __init__(self, cautious: bool) -> None:
        self.cautious = cautious  # LLVM overlooks that s_and_saveexec and its like write exec

    def need(self, marks: Marks, instruction: Instruction, traits: int) -> Need | None:
        if traits & (t.SALU | t.SMEM | t.JUMP) and marks.kinds & _VECTOR_MEMORY_READ:
            mark = marks.find_on(
                _VECTOR_MEMORY_READ, _scalar_results(instruction) if self.cautious else instruction.defs
            )
            if mark is not None:
                return Need(m.DEPENDENCY_COUNTERS, m.VM_VSRC, mark, "vector memory has yet to read this SGPR")
        return None

    def step(self, marks: Marks, instruction: Instruction, traits: int) -> None:
        if traits & (t.VMEM | t.LDS):
            marks.add_operands(_VECTOR_MEMORY_READ, instruction.srcs, SGPR, FOREVER, instruction)
            marks.add(_VECTOR_MEMORY_READ, EXEC, 2, FOREVER, instruction)
            if instruction.opcode.flags & op.READS_M0 or traits & (t.SENDS_M0 | t.INDEXES_BY_M0):
                marks.add(_VECTOR_MEMORY_READ, M0, 1, FOREVER, instruction)
        elif (
            traits & t.VALU
            or (traits & t.DEPENDENCY_WAIT and m.zeroed_fields(instruction) & m.VM_VSRC)
            or (traits & t.COUNTER_WAIT and instruction.opcode.name == "s_waitcnt" and instruction.srcs[0].value == 0)
        ):
            marks.drop(_VECTOR_MEMORY_READ)


@final
class VectorWriteAfterScalarMemory(Hazard):
    def __init__(self, chip: Chip) -> None:
        self.chip = chip

    def need(self, marks: Marks, instruction: Instruction, traits: int) -> Need | None:
        mark = marks.find_on(_SCALAR_MEMORY_READ, instruction.defs) if traits & t.VALU else None
        return None if mark is None else Need(m.SCALAR_MOVE, 0, mark, "a scalar load has yet to read this SGPR")

    def step(self, marks: Marks, instruction: Instruction, traits: int) -> None:
        if traits & t.SMEM:
            marks.add_operands(_SCALAR_MEMORY_READ, instruction.srcs, SGPR, FOREVER, instruction)
        elif traits & t.SALU or _waits_for_all(instruction, traits, counters.DS, self.chip):
            marks.drop(_SCALAR_MEMORY_READ)


@final
class ExecWriteAfterScalarRead(Hazard):
    def need(self, marks: Marks, instruction: Instruction, traits: int) -> Need | None:
        mark = marks.find(_EXEC_READ) if traits & t.VALU and writes_exec(instruction) else None
        return None if mark is None else Need(m.DEPENDENCY_COUNTERS, m.SA_SDST, mark, "exec has yet to be read")

    def step(self, marks: Marks, instruction: Instruction, traits: int) -> None:
        if traits & t.VALU:
            if marks.kinds & _EXEC_READ and not traits & t.READ_LANE and _scalar_results(instruction):
                marks.drop(_EXEC_READ)
        elif traits & t.DEPENDENCY_WAIT:
            if m.zeroed_fields(instruction) & m.SA_SDST:
                marks.drop(_EXEC_READ)
        elif (
            traits & (t.MEMORY | t.SENDS_M0)
            or instruction.opcode.flags & op.READS_EXEC
            or _names_exec(instruction.srcs)
        ):
            marks.add(_EXEC_READ, EXEC, 2, FOREVER, instruction)


def _names_exec(operands: list[Operand]) -> bool:
    for operand in operands:
        if operand.register == EXEC or operand.register == EXEC + 1:
            return True
    return False


@final
class BranchBetweenLdsAndVectorMemory(Hazard):
    def __init__(self, chip: Chip) -> None:
        self.chip = chip

    def need(self, marks: Marks, instruction: Instruction, traits: int) -> Need | None:
        if not traits & (t.LDS | t.VMEM):
            return None
        mark = marks.find(_VMEM_THEN_BRANCH if traits & t.LDS else _LDS_THEN_BRANCH)
        return None if mark is None else Need(m.STORE_COUNTER, 0, mark, "a branch lies between LDS and vector memory")

    def step(self, marks: Marks, instruction: Instruction, traits: int) -> None:
        accesses = traits & (t.LDS | t.VMEM) != 0
        if accesses or _waits_for_all(instruction, traits, counters.STORE, self.chip):
            marks.drop(_LDS_USED | _VMEM_USED | _LDS_THEN_BRANCH | _VMEM_THEN_BRANCH)
            if accesses:
                marks.add(_LDS_USED if traits & t.LDS else _VMEM_USED, 0, 0, FOREVER, instruction)
        elif instruction.opcode.flags & op.BRANCH:
            marks.convert(_LDS_USED, _LDS_THEN_BRANCH)
            marks.convert(_VMEM_USED, _VMEM_THEN_BRANCH)


@final
class PermuteAfterCompare(Hazard):
    """gfx11 and gfx12 have this one too."""

    def need(self, marks: Marks, instruction: Instruction, traits: int) -> Need | None:
        mark = marks.find(_COMPARE_WROTE_EXEC) if traits & t.PERMUTE else None
        return None if mark is None else Need(m.VECTOR_MOVE, 0, mark, "lanes are permuted straight after v_cmpx")

    def step(self, marks: Marks, instruction: Instruction, traits: int) -> None:
        if traits & t.VALU and not traits & t.V_NOP:
            marks.drop(_COMPARE_WROTE_EXEC)
            if instruction.opcode.flags & op.COMPARE and writes_exec(instruction):
                marks.add(_COMPARE_WROTE_EXEC, EXEC, 2, FOREVER, instruction)


@final
class DenormalModeAfterAtomic(Hazard):
    def need(self, marks: Marks, instruction: Instruction, traits: int) -> Need | None:
        if not traits & t.DENORMAL_MODE:
            return None
        mark = marks.find(_FLOAT_ATOMIC)
        if mark is None:
            return None
        return Need(m.WAIT_STATES, marks.remaining(mark), mark, "a float atomic has yet to read the denormal mode")

    def step(self, marks: Marks, instruction: Instruction, traits: int) -> None:
        if traits & (t.VALU | t.COUNTER_WAIT | t.FLOAT_ATOMIC):
            marks.drop(_FLOAT_ATOMIC)
        if traits & t.FLOAT_ATOMIC:
            marks.add(_FLOAT_ATOMIC, 0, 0, 3, instruction)
