"""The hazards of gfx11 and gfx12. Their marks age by VALU instructions."""

from __future__ import annotations

from typing import Final, final

from wavec.isa import opcode as op
from wavec.isa.chips import Chip
from wavec.isa.constants import is_inline
from wavec.isa.hazard_rules import marks as m
from wavec.isa.hazard_rules import traits as t
from wavec.isa.hazard_rules.marks import FOREVER, Hazard, Marks, Need
from wavec.isa.instruction import Instruction
from wavec.isa.operands import CONSTANT, SYMBOL, VCC, VGPR, Operand, physical
from wavec.isa.queries import sources_of, writes_exec

_MATRIX_RESULT: Final = 1 << 0
_LAST_TRANSCENDENTAL: Final = 1 << 1
_PREVIOUS_TRANSCENDENTAL: Final = 1 << 2
_WRITTEN: Final = 1 << 3
_BEFORE_EXEC: Final = 1 << 4
_OLD_HALF: Final = 1 << 5
_NEW_HALF: Final = 1 << 6
_MASK_READ: Final = 1 << 7
_SALU_WROTE: Final = 1 << 8
_VALU_WROTE: Final = 1 << 9
_VALU_WROTE_VCC: Final = 1 << 10
_SCALAR_WRITES: Final = _SALU_WROTE | _VALU_WROTE | _VALU_WROTE_VCC

_SCALAR_END: Final = VCC + 2
ALL_PAIRS: Final = (1 << _SCALAR_END // 2) - 1


def _drains_valu(instruction: Instruction, traits: int) -> bool:
    return traits & t.MEMORY != 0 or (traits & t.DEPENDENCY_WAIT != 0 and m.zeroed_fields(instruction) & m.VA_VDST != 0)


@final
class MatrixChain(Hazard):
    def need(self, marks: Marks, instruction: Instruction, traits: int) -> Need | None:
        if not traits & t.WMMA:
            return None
        sparse = instruction.opcode.name.startswith("v_swmmac")  # its third source is the index
        mark = marks.find_on(_MATRIX_RESULT, instruction.srcs[: 3 if sparse else 2])
        return None if mark is None else Need(m.VECTOR_NOP, 0, mark, "a matrix result is multiplied at once")

    def step(self, marks: Marks, instruction: Instruction, traits: int) -> None:
        if traits & t.WMMA:
            marks.add_operands(_MATRIX_RESULT, instruction.defs, VGPR, 1, instruction)


@final
class TranscendentalUse(Hazard):
    """The result is safe after six more VALU instructions or two more transcendental ones."""

    def need(self, marks: Marks, instruction: Instruction, traits: int) -> Need | None:
        if not traits & t.VALU or not marks.kinds & (_LAST_TRANSCENDENTAL | _PREVIOUS_TRANSCENDENTAL):
            return None
        mark = marks.find_on(_LAST_TRANSCENDENTAL | _PREVIOUS_TRANSCENDENTAL, sources_of(instruction))
        return None if mark is None else Need(m.DEPENDENCY_COUNTERS, m.VA_VDST, mark, "a transcendental result is read")

    def step(self, marks: Marks, instruction: Instruction, traits: int) -> None:
        if traits & t.TRANSCENDENTAL:
            marks.drop(_PREVIOUS_TRANSCENDENTAL)
            marks.convert(_LAST_TRANSCENDENTAL, _PREVIOUS_TRANSCENDENTAL)
            marks.add_operands(_LAST_TRANSCENDENTAL, instruction.defs, VGPR, 6, instruction)
        elif _drains_valu(instruction, traits):
            marks.drop(_LAST_TRANSCENDENTAL | _PREVIOUS_TRANSCENDENTAL)


@final
class PartialForwarding(Hazard):
    """In wave64, an instruction reads two fresh VGPRs, and the SALU changed exec between their writes.

    It takes at most two VALU instructions between the writes, and at most four between the second and the read.
    """

    def need(self, marks: Marks, instruction: Instruction, traits: int) -> Need | None:
        if not traits & t.VALU or marks.find_on(_NEW_HALF, instruction.srcs) is None:
            return None
        mark = marks.find_on(_OLD_HALF, instruction.srcs)
        if mark is None or len({each.register for each in instruction.srcs if each.bank == VGPR}) < 2:
            return None
        return Need(m.DEPENDENCY_COUNTERS, m.VA_VDST, mark, "two VGPRs written under different exec masks are read")

    def step(self, marks: Marks, instruction: Instruction, traits: int) -> None:
        if traits & t.VALU:
            for result in instruction.defs:
                if result.bank == VGPR:
                    self._write(marks, result, instruction)
        elif traits & t.SALU and writes_exec(instruction):
            marks.convert(_WRITTEN, _BEFORE_EXEC)
        elif _drains_valu(instruction, traits):
            marks.drop(_WRITTEN | _BEFORE_EXEC | _OLD_HALF | _NEW_HALF)

    def _write(self, marks: Marks, result: Operand, instruction: Instruction) -> None:
        marks.drop_within(_WRITTEN | _BEFORE_EXEC | _OLD_HALF | _NEW_HALF, result)
        if marks.kinds & _BEFORE_EXEC:
            for mark in marks.all.copy():
                if mark.kinds & _BEFORE_EXEC:
                    marks.add(_OLD_HALF, mark.first, mark.end - mark.first, 5, mark.producer)
            marks.add(_NEW_HALF, result.register, result.size, 5, instruction)
        marks.add(_WRITTEN, result.register, result.size, 4, instruction)


def _scalar_sources(instruction: Instruction, mask_words: int) -> list[Operand]:
    sources = sources_of(instruction)
    return [*sources, physical(VCC, mask_words)] if instruction.opcode.flags & op.READS_VCC else sources


def _pairs_of(operand: Operand) -> int:
    if not 0 <= operand.register < _SCALAR_END:
        return 0
    return (2 << (operand.register + operand.size - 1 >> 1)) - (1 << (operand.register >> 1))


class ScalarForwarding(Hazard):
    """Once the VALU has read an SGPR, a later write of it can go unnoticed by the next reader."""

    def __init__(self, chip: Chip) -> None:
        self.chip = chip

    def is_exposed(self, marks: Marks, result: Operand) -> bool:
        raise NotImplementedError

    def note_reads(self, marks: Marks, instruction: Instruction, traits: int) -> None:
        raise NotImplementedError

    def need(self, marks: Marks, instruction: Instruction, traits: int) -> Need | None:
        if not marks.kinds & _SCALAR_WRITES or not traits & (t.VALU | t.SALU | t.JUMP):
            return None
        sources = _scalar_sources(instruction, self.chip.mask_words)
        need: Need | None = None
        for kind, field in ((_SALU_WROTE, m.SA_SDST), (_VALU_WROTE, m.VA_SDST), (_VALU_WROTE_VCC, m.VA_VCC)):
            if traits & t.JUMP:
                mark = marks.find(kind)
            else:
                mark = marks.find_on(kind, sources) if traits & t.VALU or kind == _SALU_WROTE else None
            if mark is not None:
                fields = field if need is None else field | need.amount
                need = Need(m.DEPENDENCY_COUNTERS, fields, mark, "an SGPR that the VALU has read was written again")
        return need

    def step(self, marks: Marks, instruction: Instruction, traits: int) -> None:
        if traits & t.VALU:
            self.note_reads(marks, instruction, traits)
        elif traits & t.SALU:
            self._step_scalar_reads(marks, instruction)
        else:
            self._step_waits(marks, instruction, traits)
            return
        for result in instruction.defs:
            if result.register < _SCALAR_END and self.is_exposed(marks, result):
                kind = _SALU_WROTE if traits & t.SALU else _VALU_WROTE_VCC if result.register >= VCC else _VALU_WROTE
                if result.register >= VCC:
                    marks.drop_within(_SCALAR_WRITES & ~kind, result)
                marks.add(kind, result.register, result.size, FOREVER, instruction)

    def _step_scalar_reads(self, marks: Marks, instruction: Instruction) -> None:
        """The SALU does wait for the VALU's writes before it reads."""
        if marks.kinds & (_VALU_WROTE | _VALU_WROTE_VCC):
            for source in instruction.srcs:
                if 0 <= source.register < _SCALAR_END and self.is_exposed(marks, source):
                    marks.drop(_VALU_WROTE_VCC if source.register >= VCC else _VALU_WROTE)

    def _step_waits(self, marks: Marks, instruction: Instruction, traits: int) -> None:
        if traits & t.DEPENDENCY_WAIT:
            zeroed = m.zeroed_fields(instruction)
            kinds = _SALU_WROTE if zeroed & m.SA_SDST else 0
            kinds |= _VALU_WROTE if zeroed & m.VA_SDST else 0
            marks.drop(kinds | (_VALU_WROTE_VCC if zeroed & m.VA_VCC else 0))
        elif self.chip.generation >= 12 and instruction.opcode.unit in (op.SMEM, op.BUFFER, op.IMAGE):
            marks.drop(_SCALAR_WRITES)


@final
class MaskForwarding(ScalarForwarding):
    """gfx11 in wave64: only the lane mask that the VALU read last is exposed."""

    def is_exposed(self, marks: Marks, result: Operand) -> bool:
        return marks.find_on(_MASK_READ, [result]) is not None

    def note_reads(self, marks: Marks, instruction: Instruction, traits: int) -> None:
        if marks.kinds & _MASK_READ and self._reads_scalar(instruction):
            marks.drop(_MASK_READ)
        if traits & t.DIV_FMAS:
            marks.add(_MASK_READ, VCC, 2, FOREVER, instruction)
        elif traits & (t.SELECT | t.CARRY_IN) and 0 <= instruction.srcs[2].register < _SCALAR_END:
            marks.add(_MASK_READ, instruction.srcs[2].register, 2, FOREVER, instruction)

    def _reads_scalar(self, instruction: Instruction) -> bool:
        for source, slot in zip(instruction.srcs, instruction.opcode.srcs):
            if 0 <= source.register < _SCALAR_END or source.bank == SYMBOL:
                return True
            if source.bank == CONSTANT and not is_inline(source.value, slot, self.chip):
                return True
        return False


@final
class PairForwarding(ScalarForwarding):
    """gfx12: every pair of SGPRs that the VALU has ever read is exposed."""

    def is_exposed(self, marks: Marks, result: Operand) -> bool:
        return marks.pairs & _pairs_of(result) != 0

    def note_reads(self, marks: Marks, instruction: Instruction, traits: int) -> None:
        for source in _scalar_sources(instruction, self.chip.mask_words):
            if 0 <= source.register < _SCALAR_END:
                marks.pairs |= _pairs_of(source)
