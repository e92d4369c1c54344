"""Pseudo-instructions whose operands are in given banks or registers: calls and inline assembly."""

from wavec.backend.legalise.lowering import Lowering
from wavec.backend.legalise.parts import words_of
from wavec.ir import ops
from wavec.ir.types import VOID, integer
from wavec.ir.values import Value
from wavec.isa.instruction import Instruction
from wavec.isa.opcode import Opcode
from wavec.isa.operands import Operand, physical
from wavec.native import final


@final
class Pinned:
    """Builds a legal CALL, which `select.boundary.write_pinned` writes.

    The operands of its instruction are *places*: a bank, a size, and a register or -1. Its args are the words of the
    sources, and its value is the words of the first `imm` results. The other results are clobbered registers.
    """

    def __init__(self) -> None:
        self.sources: list[Operand] = []
        self.words: list[Value] = []
        self.results: list[Operand] = []
        self.clobbers: list[Operand] = []

    def take(self, place: Operand, words: list[Value]) -> None:
        self.sources.append(place)
        self.words += words

    def take_in(self, register: int, word: Value) -> None:
        self.take(physical(register), [word])

    def issue(self, b: Lowering, opcode: Opcode, level: int, fields: dict[str, int] | None = None) -> list[Value]:
        """A new list of the words of the results."""
        count = sum([place.size for place in self.results])
        # A spare word keeps words of different banks from being taken for one operand.
        spare = 1 if any(place.bank != self.results[0].bank for place in self.results) else 0
        value = Value(ops.CALL, integer(32 * (count + spare)) if count else VOID, self.words, len(self.results))
        value.flags, value.position, value.level = ops.READS | ops.WRITES, b.position, level
        value.instruction = Instruction(opcode, self.results + self.clobbers, self.sources)
        value.instruction.fields = fields
        b.append(value)
        return words_of(b, value)[:count] if count else []
