"""Runs an opcode's definition on registers."""

from collections.abc import Sequence

from wavec.isa.chips import Chip
from wavec.isa.instruction import Instruction
from wavec.isa.opcode import HAS_OP_SEL, Opcode
from wavec.isa.semantics import integers, modifiers
from wavec.isa.semantics.algebra import Algebra, Term
from wavec.isa.semantics.arrays import ARRAYS
from wavec.isa.semantics.definition import Context, Definition, Kind
from wavec.isa.semantics.mode import FloatMode


class Meaning:
    """What one opcode computes on one chip."""

    def __init__(self, definition: Definition, opcode: Opcode, chip: Chip) -> None:
        self.definition = definition
        self.chip = chip
        self._tied = opcode.tied
        self._sources = [kind for kind in definition.sources if kind.letter != "d"]
        self._takes_previous = len(self._sources) < len(definition.sources)
        self._writes_half = definition.results[0].width == 16 and not definition.packed
        self._keeps_high_half = self._writes_half and _keeps_high_half(opcode, chip, len(self._sources))

    def reads_destination(self, instruction: Instruction) -> bool:
        if self._takes_previous:
            return self._tied < 0
        if _is_sdwa(instruction):
            return instruction.field("dst_unused") == modifiers.PRESERVE
        return self._keeps_high_half or (self._writes_half and _writes_high_half(instruction))

    def run(
        self,
        instruction: Instruction,
        sources: Sequence[Term],
        mode: FloatMode,
        previous: Term = None,
        algebra: Algebra = ARRAYS,
    ) -> list[Term]:
        """The results, then SCC if it is written.

        `sources` are whole registers, then EXEC, SCC or VCC if the opcode computes with one. `previous` is the old
        value of the first result's register, where `reads_destination` asks for it.
        """
        context = Context(algebra, self.chip, mode, instruction)
        if len(sources) > len(self._sources):
            sources = list(sources)
            previous = sources.pop(self._tied)
        if self.definition.packed:
            return [integers.join(algebra, *(self._run_half(context, sources, high) for high in (0, 1)))]
        operands = [modifiers.plain_source(context, kind, n, sources[n]) for n, kind in enumerate(self._sources)]
        if self._takes_previous:
            operands.append(previous)
        computed = self.definition.compute(context, *operands)
        first, *others = computed if isinstance(computed, tuple) else (computed,)
        return [self._register(context, self._finished(context, first), previous), *others]

    def _run_half(self, context: Context, sources: Sequence[Term], high: int) -> Term:
        operands = [modifiers.packed_source(context, kind, n, sources[n], high) for n, kind in enumerate(self._sources)]
        return self._finished(context, self.definition.compute(context, *operands))

    def _finished(self, context: Context, result: Term) -> Term:
        kind: Kind = self.definition.results[0]
        return modifiers.float_result(context, kind, result) if kind.letter in modifiers.FLOAT_LETTERS else result

    def _register(self, context: Context, result: Term, previous: Term) -> Term:
        if 0 < self.definition.results[0].width <= 32 and _is_sdwa(context.instruction):
            return modifiers.placed_part(context, result, previous)
        if not self._writes_half:
            return result
        if _writes_high_half(context.instruction):
            return integers.insert(context.a, previous, result, 16, 16)
        if self._keeps_high_half:
            return integers.insert(context.a, previous, result, 0, 16)
        return context.a.resize(result, 32)


def _is_sdwa(instruction: Instruction) -> bool:
    return instruction.fields is not None and "dst_sel" in instruction.fields


def _writes_high_half(instruction: Instruction) -> bool:
    return bool(instruction.op_sel >> modifiers.RESULT_BIT & 1)


def _keeps_high_half(opcode: Opcode, chip: Chip, sources: int) -> bool:
    """Whether a 16-bit result leaves the rest of its register alone. If not, it clears it."""
    if opcode.name.startswith(("s_", "v_s_")):
        return False
    if chip.generation == 9:
        return "legacy" not in opcode.name and (sources == 3 or bool(opcode.flags & HAS_OP_SEL))
    return chip.generation > 9
