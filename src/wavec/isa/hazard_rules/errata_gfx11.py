"""The hazards of gfx11 and gfx12. Their marks age by VALU instructions."""

from wavec.isa import opcode as op
from wavec.isa.chips import Chip
from wavec.isa.hazard_rules import marks as m
from wavec.isa.hazard_rules import traits as t
from wavec.isa.hazard_rules.marks import FOREVER, Hazard, Marks, Need
from wavec.isa.instruction import Instruction
from wavec.isa.operands import M0, VCC, VGPR, Operand, physical
from wavec.isa.queries import branches_on_vcc, sources_of, writes_exec
from wavec.native import Final, final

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
_FIELDS: Final = [(_SALU_WROTE, m.SA_SDST), (_VALU_WROTE, m.VA_SDST), (_VALU_WROTE_VCC, m.VA_VCC)]

_SCALAR_END: Final = VCC + 2
ALL_PAIRS: Final = (1 << _SCALAR_END // 2) - 1


def _drains_valu(instruction: Instruction, traits: int) -> bool:
    return traits & t.MEMORY != 0 or (traits & t.DEPENDENCY_WAIT != 0 and m.zeroed_fields(instruction) & m.VA_VDST != 0)


def _reads_other_half(consumer: Instruction, index: int, producer: Instruction) -> bool:
    slots = consumer.opcode.srcs
    if not producer.opcode.defs[0].half or index >= len(slots) or not slots[index].half:
        return False
    return consumer.op_sel >> index & 1 != producer.op_sel >> 3 & 1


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

    def __init__(self, cautious: bool) -> None:
        self.cautious = cautious  # LLVM takes the other half of the VGPR for safe

    def need(self, marks: Marks, instruction: Instruction, traits: int) -> Need | None:
        if not traits & t.VALU or not marks.kinds & (_LAST_TRANSCENDENTAL | _PREVIOUS_TRANSCENDENTAL):
            return None
        for mark in marks.all:
            if mark.kinds & (_LAST_TRANSCENDENTAL | _PREVIOUS_TRANSCENDENTAL):
                for index, source in enumerate(sources_of(instruction)):
                    if not mark.overlaps(source):
                        continue
                    if self.cautious or not _reads_other_half(instruction, index, mark.producer):
                        return Need(m.DEPENDENCY_COUNTERS, m.VA_VDST, mark, "a transcendental result is read")
        return None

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

    def __init__(self, cautious: bool) -> None:
        self.cautious = cautious  # LLVM overlooks two VGPRs in one operand

    def need(self, marks: Marks, instruction: Instruction, traits: int) -> Need | None:
        if not traits & t.VALU or not marks.kinds & _NEW_HALF:
            return None
        for source in instruction.srcs:
            if marks.find_on(_NEW_HALF, [source]) is not None:
                others = [each for each in instruction.srcs if each.register != source.register]
                mark = marks.find_on(_OLD_HALF, instruction.srcs if self.cautious and source.size > 1 else others)
                if mark is not None:
                    return Need(m.DEPENDENCY_COUNTERS, m.VA_VDST, mark, "VGPRs written under two exec masks are read")
        return None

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

    def need(self, marks: Marks, instruction: Instruction, traits: int) -> Need | None:
        if not marks.kinds & _SCALAR_WRITES:
            return None
        if not traits & (t.VALU | t.SALU | t.JUMP) and not branches_on_vcc(instruction):
            return None
        sources = _scalar_sources(instruction, self.chip.mask_words)
        need: Need | None = None
        for kind, field in _FIELDS:
            if traits & t.JUMP:
                mark = marks.find(kind)
            else:
                mark = marks.find_on(kind, sources) if traits & t.VALU or kind == _SALU_WROTE else None
            if mark is not None:
                fields = field if need is None else field | need.amount
                need = Need(m.DEPENDENCY_COUNTERS, fields, mark, "an SGPR that the VALU has read was written again")
        if need is not None:
            need.soon = sum([field for kind, field in _FIELDS if marks.kinds & kind])
        return need

    def expose(self, marks: Marks, result: Operand, instruction: Instruction, traits: int) -> None:
        """Marks a write that the next reader may miss."""
        kind = _SALU_WROTE if traits & t.SALU else _VALU_WROTE_VCC if result.register >= VCC else _VALU_WROTE
        marks.add(kind, result.register, result.size, FOREVER, instruction)

    def settle(self, marks: Marks, instruction: Instruction, traits: int) -> None:
        """Clears the writes that the instruction waits for."""
        if not marks.kinds & _SCALAR_WRITES:
            return
        if traits & t.DEPENDENCY_WAIT:
            zeroed = m.zeroed_fields(instruction)
            for kind, field in _FIELDS:
                if zeroed & field:
                    marks.drop(kind)
        elif branches_on_vcc(instruction):
            marks.drop(_VALU_WROTE_VCC)
        elif traits & t.SALU:  # it does wait for the VALU's writes before it reads an SGPR
            for source in instruction.srcs:
                if 0 <= source.register < M0:
                    marks.drop(_VALU_WROTE_VCC if VCC <= source.register < _SCALAR_END else _VALU_WROTE)


@final
class MaskForwarding(ScalarForwarding):
    """gfx11 in wave64: the first write of an SGPR after its use as a lane mask is exposed."""

    def step(self, marks: Marks, instruction: Instruction, traits: int) -> None:
        self.settle(marks, instruction, traits)
        for result in instruction.defs:
            if result.register < _SCALAR_END and marks.find_on(_MASK_READ, [result]) is not None:
                marks.drop_within(_MASK_READ, result)
                if traits & (t.VALU | t.SALU):
                    self.expose(marks, result, instruction, traits)
        if traits & (t.DIV_FMAS | t.SELECT | t.CARRY_IN):
            mask = VCC if traits & t.DIV_FMAS else instruction.srcs[2].register
            if 0 <= mask < _SCALAR_END:
                marks.add(_MASK_READ, mask, 1, FOREVER, instruction)
                marks.add(_MASK_READ, mask + 1, 1, FOREVER, instruction)


@final
class PairForwarding(ScalarForwarding):
    """gfx12: every write to a pair of SGPRs that the VALU has ever read is exposed."""

    def step(self, marks: Marks, instruction: Instruction, traits: int) -> None:
        self.settle(marks, instruction, traits)
        if traits & t.VALU:
            for source in _scalar_sources(instruction, self.chip.mask_words):
                marks.pairs |= _pairs_of(source)
        if traits & (t.VALU | t.SALU):
            for result in instruction.defs:
                if marks.pairs & _pairs_of(result):
                    if result.register >= VCC:  # only its last write counts
                        marks.drop_within(_SCALAR_WRITES, result)
                    self.expose(marks, result, instruction, traits)
        elif traits & t.SMEM or instruction.opcode.unit == op.BUFFER or instruction.opcode.unit == op.IMAGE:
            marks.drop(_SCALAR_WRITES)
