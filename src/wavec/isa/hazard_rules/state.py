"""The hazards that are open on one path."""

from wavec.isa.chips import Chip
from wavec.isa.hazard_rules import errata_gfx10, errata_gfx11
from wavec.isa.hazard_rules import traits as t
from wavec.isa.hazard_rules.distances import Distances
from wavec.isa.hazard_rules.marks import Hazard, Marks, Need
from wavec.isa.hazard_rules.replay import Replay
from wavec.isa.instruction import Instruction
from wavec.isa.opcode import Opcode
from wavec.native import Final, final


def _hazards_of(chip: Chip, cautious: bool) -> list[Hazard]:
    hazards: list[Hazard] = []
    if chip.generation < 10:
        hazards.append(Distances(chip, cautious))
    if chip.xnack:
        hazards.append(Replay(chip, cautious))
    if 1010 <= chip.level < 1030:
        hazards.append(errata_gfx10.ScalarWriteAfterVectorMemory(cautious))
        hazards.append(errata_gfx10.VectorWriteAfterScalarMemory(chip))
        hazards.append(errata_gfx10.ExecWriteAfterScalarRead())
        hazards.append(errata_gfx10.BranchBetweenLdsAndVectorMemory(chip))
    if chip.generation == 10:
        hazards.append(errata_gfx10.DenormalModeAfterAtomic())
    if chip.has_wmma:
        hazards.append(errata_gfx11.MatrixChain())
    if chip.level == 1100:
        hazards.append(errata_gfx11.TranscendentalUse(cautious))
    if chip.generation == 11 and chip.wave_size == 64:
        hazards.append(errata_gfx11.PartialForwarding(cautious))
        hazards.append(errata_gfx11.MaskForwarding(chip))
    if chip.has_sgpr_forwarding_bug:
        hazards.append(errata_gfx11.PairForwarding(chip))
    if chip.generation >= 10 and (cautious or chip.level != 1030):
        hazards.append(errata_gfx10.PermuteAfterCompare())  # last, since its fix reads a VGPR that others may guard
    return hazards


@final
class Rulebook:
    """The hazards of one chip. `cautious` adds what wavec's own code keeps to and LLVM's does not."""

    def __init__(self, chip: Chip, cautious: bool) -> None:
        self.chip = chip
        self.hazards = _hazards_of(chip, cautious)
        self.known: dict[Opcode, int] = {}

    def traits(self, instruction: Instruction) -> int:
        opcode = instruction.opcode
        traits = self.known.get(opcode)
        if traits is None:
            traits = self.known.setdefault(opcode, t.opcode_traits(opcode, self.chip))
        return traits | t.modifier_traits(instruction)


_rulebooks: Final[dict[tuple[Chip, bool], Rulebook]] = {}


def rulebook(chip: Chip, cautious: bool) -> Rulebook:
    found = _rulebooks.get((chip, cautious))
    return _rulebooks.setdefault((chip, cautious), Rulebook(chip, cautious)) if found is None else found


@final
class HazardState:
    def __init__(self, rules: Rulebook, marks: Marks) -> None:
        self.rules = rules
        self.marks = marks

    def copy(self) -> HazardState:
        return HazardState(self.rules, self.marks.copy())

    def join(self, other: HazardState) -> bool:
        return self.marks.join(other.marks)

    def meet_unknown_code(self) -> None:
        """At the start of a callable function and after a call."""
        if self.rules.chip.generation >= 12:
            self.marks.pairs = errata_gfx11.ALL_PAIRS

    def need(self, instruction: Instruction, traits: int) -> Need | None:
        """One thing that has to come before the instruction. There may be more after that one."""
        if self.marks.kinds:
            for hazard in self.rules.hazards:
                need = hazard.need(self.marks, instruction, traits)
                if need is not None:
                    return need
        return None

    def step(self, instruction: Instruction, traits: int) -> None:
        marks = self.marks
        if traits & t.JUMP:  # as in LLVM's convention, a call or return outlasts what `need` did not ask for
            marks.drop(-1)
        elif self.rules.chip.generation < 11:
            marks.tick(instruction.srcs[0].value + 1 if traits & t.NOP else 1)
        elif traits & t.VALU:
            marks.tick(1)
        for hazard in self.rules.hazards:
            hazard.step(marks, instruction, traits)
