"""Follows one path through machine code and objects to a missing wait or hazard fix."""

from wavec.isa.chips import Chip
from wavec.isa.hazard_rules import marks as m
from wavec.isa.hazard_rules import traits as t
from wavec.isa.hazard_rules.marks import Marks, Need
from wavec.isa.hazard_rules.state import HazardState, rulebook
from wavec.isa.instruction import Instruction
from wavec.isa.printer import format_instruction
from wavec.isa.queries import branches_on_vcc
from wavec.isa.wait_rules import counters
from wavec.isa.wait_rules.state import WaitState
from wavec.native import final


@final
class Objection:
    def __init__(self, consumer: Instruction, producer: Instruction | None, reason: str, chip: Chip) -> None:
        self.consumer = consumer
        self.producer = producer
        self.reason = reason
        self.chip = chip

    def _name(self, instruction: Instruction) -> str:
        return f"`{format_instruction(instruction, self.chip).strip()}` at {instruction.position:#x}"

    def __str__(self) -> str:
        after = "" if self.producer is None else f" after {self._name(self.producer)}"
        return f"{self._name(self.consumer)}{after}: {self.reason}"


def _describe(need: Need) -> str:
    if need.remedy == m.WAIT_STATES:
        return f"{need.amount} more wait state{'s' * (need.amount > 1)}"
    if need.remedy == m.DEPENDENCY_COUNTERS:
        return f"a dependency wait of {0xFFFF & ~need.amount:#06x}"
    if need.remedy == m.STORE_COUNTER:
        return "a wait for vscnt(0)"
    return "a SALU instruction" if need.remedy == m.SCALAR_MOVE else "a VALU instruction"


@final
class Monitor:
    """The state of one path, at first that of a kernel's start. It depends on no register's value."""

    def __init__(self, chip: Chip) -> None:
        self.chip = chip
        self.waits = WaitState(chip, False)
        self.hazards = HazardState(rulebook(chip, False), Marks())

    def copy(self) -> Monitor:
        twin = Monitor(self.chip)
        twin.waits, twin.hazards = self.waits.copy(), self.hazards.copy()
        return twin

    def join(self, other: Monitor) -> bool:
        """Makes this state stand for both paths. Returns whether it changed."""
        waits_changed = self.waits.join(other.waits)
        return self.hazards.join(other.hazards) or waits_changed

    def key(self) -> object:
        """Hashable, and equal for equal states."""
        return self.waits.key(), self.hazards.marks.key()

    def step(self, instruction: Instruction) -> Objection | None:
        """Runs an instruction. After an objection it goes on as if the missing wait had been there."""
        traits = self.hazards.rules.traits(instruction)
        need = self.hazards.need(instruction, traits)
        self.hazards.step(instruction, traits)
        objection = self._step_waits(instruction, traits)
        if objection is None and need is not None:
            return Objection(instruction, need.producer, f"needs {_describe(need)}: {need.reason}", self.chip)
        return objection

    def _step_waits(self, instruction: Instruction, traits: int) -> Objection | None:
        waits = self.waits
        if traits & t.COUNTER_WAIT:
            waits.wait(max(counters.wait_of(instruction, self.chip), 0))
            return None
        objection = self._object_to(waits.need(instruction), instruction)
        if objection is None and waits.stale_vccz and branches_on_vcc(instruction):
            objection = Objection(instruction, None, "needs a write of all of vcc: vccz may be out of date", self.chip)
        waits.step(instruction)
        return objection

    def _object_to(self, wait: int, instruction: Instruction) -> Objection | None:
        if not wait:
            return None
        self.waits.wait(wait)
        counts = [
            f"{counters.counter_name(counter, self.chip)}({counters.allowed(wait, counter)})"
            for counter in range(counters.COUNTERS)
            if counters.allowed(wait, counter) != counters.UNLIMITED
        ]
        reason = f"needs a wait for {' '.join(counts)}: {self.waits.reason}"
        return Objection(instruction, self.waits.culprit, reason, self.chip)

    # For checking one function without following its calls.

    def enter_function(self, first: Instruction) -> None:
        self.waits.enter_function(first)
        self.hazards.meet_unknown_code()

    def return_from_call(self, call: Instruction) -> None:
        self.waits.return_from_call(call)
        self.hazards.meet_unknown_code()

    def leave_function(self, jump: Instruction) -> Objection | None:
        return self._object_to(self.waits.need_to_return(), jump)
