"""With xnack, a page fault replays a whole run of memory instructions, so none may overwrite what the run reads."""

from wavec.isa import opcode as op
from wavec.isa.chips import Chip
from wavec.isa.hazard_rules import traits as t
from wavec.isa.hazard_rules.marks import WAIT_STATES, Hazard, Marks, Need
from wavec.isa.instruction import Instruction
from wavec.isa.operands import AGPR, SGPR, VGPR
from wavec.isa.queries import overlap
from wavec.native import Final, final

# These kinds lie above those of the other rules that the same chips have.
_READ: Final = 1 << 32
_WRITTEN: Final = 1 << 33
_SPOILED: Final = 1 << 34  # the run has overwritten one of its sources, so it must end here
_SCALAR_RUN: Final = 1 << 35
_VECTOR_RUN: Final = 1 << 36


@final
class Replay(Hazard):
    def __init__(self, chip: Chip, cautious: bool) -> None:
        self.units = t.SMEM | t.VMEM if chip.generation < 10 else t.SMEM
        # No more than 63 accesses are in flight. LLVM looks back only 5, and its code has to pass.
        self.reach = 63 if cautious else 5

    def need(self, marks: Marks, instruction: Instruction, traits: int) -> Need | None:
        if not traits & self.units or not marks.kinds & (_SCALAR_RUN if traits & t.SMEM else _VECTOR_RUN):
            return None
        written = marks.find(_WRITTEN)
        if written is None:
            return None
        if instruction.opcode.flags & op.STORES:
            return Need(WAIT_STATES, 1, written, "a replay after a page fault would load what this stores")
        clash = marks.find(_SPOILED) or marks.find_on(_READ, instruction.defs)
        if clash is None and overlap(instruction.defs, instruction.srcs):
            clash = written
        if clash is None:
            return None
        return Need(WAIT_STATES, 1, clash, "a replay after a page fault would read an overwritten register")

    def step(self, marks: Marks, instruction: Instruction, traits: int) -> None:
        run = 0 if not traits & self.units else _SCALAR_RUN if traits & t.SMEM else _VECTOR_RUN
        marks.drop((_SCALAR_RUN | _VECTOR_RUN) & ~run)
        if not run:
            return
        banks = SGPR if run == _SCALAR_RUN else VGPR | AGPR
        marks.add_operands(run | _READ, instruction.srcs, banks, self.reach, instruction)
        if instruction.defs:
            spoiled = _SPOILED if marks.find_on(_READ, instruction.defs) is not None else 0
            marks.add(run | _WRITTEN | spoiled, 0, 0, self.reach, instruction)
