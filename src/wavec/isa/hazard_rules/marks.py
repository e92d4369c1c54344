"""Marks that instructions leave on registers, and the form of a hazard rule.

All state of a path is its marks, so copying, joining and comparing states is the same for every rule.
"""

from wavec.isa.instruction import Instruction
from wavec.isa.operands import Operand
from wavec.native import Final, final

FOREVER: Final = 1 << 28

# Remedies.
WAIT_STATES: Final = 0  # `amount` of them
DEPENDENCY_COUNTERS: Final = 1  # `amount` holds the fields of s_waitcnt_depctr that must be 0
VECTOR_NOP: Final = 2
VECTOR_MOVE: Final = 3
SCALAR_MOVE: Final = 4
STORE_COUNTER: Final = 5

# Fields of s_waitcnt_depctr, which gfx12 calls s_wait_alu.
SA_SDST: Final = 0x0001
VA_VCC: Final = 0x0002
VM_VSRC: Final = 0x001C
VA_SDST: Final = 0x0E00
VA_VDST: Final = 0xF000


@final
class Mark:
    """Never changed once made. `kinds` are bits whose meaning belongs to the rules of one generation."""

    def __init__(self, kinds: int, first: int, end: int, life: int, until: int, producer: Instruction) -> None:
        self.kinds = kinds
        self.first = first
        self.end = end
        self.life = life  # in ticks
        self.until = until
        self.producer = producer

    def overlaps(self, operand: Operand) -> bool:
        return 0 <= operand.register < self.end and operand.register + operand.size > self.first

    def is_like(self, other: Mark) -> bool:
        same_place = self.first == other.first and self.end == other.end and self.kinds == other.kinds
        same_producer = self.producer.opcode is other.producer.opcode and self.producer.op_sel == other.producer.op_sel
        return same_place and (same_producer or self.life == FOREVER)


@final
class Marks:
    """Up to gfx10 a tick is a wait state. From gfx11 on it is a VALU instruction."""

    def __init__(self) -> None:
        self.all: list[Mark] = []
        self.kinds = 0  # of all marks
        self.clock = 0
        self.next_expiry = FOREVER
        self.pairs = 0  # a bit for each pair of SGPRs; marks too many and too lasting for the list

    def age(self, mark: Mark) -> int:
        """The ticks between the producer and the next instruction."""
        return mark.life - self.remaining(mark)

    def remaining(self, mark: Mark) -> int:
        return FOREVER if mark.life == FOREVER else mark.until - self.clock

    def tick(self, ticks: int) -> None:
        if self.next_expiry == FOREVER:
            self.clock = 0  # no mark refers to it
            return
        self.clock += ticks
        if self.clock >= self.next_expiry:
            self._rebuild(0, 0)

    def add(self, kinds: int, first: int, size: int, life: int, producer: Instruction) -> None:
        mark = Mark(kinds, first, first + size, life, FOREVER if life == FOREVER else self.clock + life, producer)
        if life == FOREVER:
            self._merge(mark)
        else:
            self._append(mark)

    def add_operands(self, kinds: int, operands: list[Operand], banks: int, life: int, producer: Instruction) -> None:
        for operand in operands:
            if operand.bank & banks:
                self.add(kinds, operand.register, operand.size, life, producer)

    def find(self, kinds: int) -> Mark | None:
        if self.kinds & kinds:
            for mark in self.all:
                if mark.kinds & kinds:
                    return mark
        return None

    def find_on(self, kinds: int, operands: list[Operand]) -> Mark | None:
        if self.kinds & kinds:
            for mark in self.all:
                if mark.kinds & kinds:
                    for operand in operands:
                        if mark.overlaps(operand):
                            return mark
        return None

    def drop(self, kinds: int) -> None:
        if self.kinds & kinds:
            self._rebuild(kinds, 0)

    def drop_within(self, kinds: int, operand: Operand) -> None:
        """Drops the marks of these kinds that the operand covers."""
        covered = self.find_on(kinds, [operand])
        if covered is not None:
            end = operand.register + operand.size
            self.all = [m for m in self.all if not (m.kinds & kinds and m.first >= operand.register and m.end <= end)]
            self._rebuild(0, 0)

    def convert(self, old: int, new: int) -> None:
        if self.kinds & old:
            self._rebuild(old, new)

    def _rebuild(self, old: int, new: int) -> None:
        """Drops what has expired, and gives marks of the `old` kinds the `new` ones, or drops them for none."""
        marks = self.all
        self.all, self.kinds, self.next_expiry = [], 0, FOREVER
        for mark in marks:
            if mark.until <= self.clock:
                continue
            if not mark.kinds & old:
                self._append(mark)
            elif new:
                self._append(Mark(new, mark.first, mark.end, mark.life, mark.until, mark.producer))

    def _append(self, mark: Mark) -> None:
        self.all.append(mark)
        self.kinds |= mark.kinds
        if mark.until < self.next_expiry:
            self.next_expiry = mark.until

    def _merge(self, mark: Mark) -> bool:
        if self.kinds & mark.kinds:
            for present in self.all:
                if present.until >= mark.until and present.is_like(mark):
                    return False
        self._append(mark)
        return True

    def copy(self) -> Marks:
        twin = Marks()
        twin.all, twin.kinds, twin.pairs = self.all.copy(), self.kinds, self.pairs
        twin.clock, twin.next_expiry = self.clock, self.next_expiry
        return twin

    def join(self, other: Marks) -> bool:
        changed = other.pairs & ~self.pairs != 0
        self.pairs |= other.pairs
        for mark in other.all:
            until = FOREVER if mark.life == FOREVER else self.clock + other.remaining(mark)
            if self._merge(Mark(mark.kinds, mark.first, mark.end, mark.life, until, mark.producer)):
                changed = True
        return changed

    def key(self) -> object:
        marks = [(m.kinds, m.first, m.end, self.remaining(m), m.producer.opcode, m.producer.op_sel) for m in self.all]
        return self.pairs, frozenset(marks)


@final
class Need:
    def __init__(self, remedy: int, amount: int, mark: Mark, reason: str) -> None:
        self.remedy = remedy
        self.amount = amount
        self.producer = mark.producer
        self.reason = reason
        self.soon = 0  # dependency counters that later instructions may need, and that one fix can cover too


class Hazard:
    """One rule, or one table of rules. It keeps nothing about a path itself."""

    def need(self, marks: Marks, instruction: Instruction, traits: int) -> Need | None:
        """What has to come before the instruction."""
        raise NotImplementedError

    def step(self, marks: Marks, instruction: Instruction, traits: int) -> None:
        """Leaves and clears marks, after the instruction's own ticks have passed."""
        raise NotImplementedError


def zeroed_fields(dependency_wait: Instruction) -> int:
    """The fields that an s_waitcnt_depctr waits to be 0."""
    bits, zeroed = dependency_wait.srcs[0].value, 0
    for field in (SA_SDST, VA_VCC, VM_VSRC, VA_SDST, VA_VDST):
        if not bits & field:
            zeroed |= field
    return zeroed
