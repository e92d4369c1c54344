"""Queues of memory accesses in flight.

Several queues can share a counter. If an access in an ordered queue has n younger ones behind it, a count of n or
less proves it complete, whatever the other queues do. Of an unordered queue only a count of 0 proves anything.
"""

from wavec.isa.instruction import Instruction
from wavec.isa.operands import REGISTER_COUNT, Operand
from wavec.isa.wait_rules.counters import EXP
from wavec.native import Final, final

VECTOR: Final = 0  # loads; before gfx10 stores too, and before gfx12 samples and rays
VECTOR_STORES: Final = 1
SAMPLES: Final = 2
RAYS: Final = 3
LOCAL: Final = 4
GLOBAL_SHARE: Final = 5
PARAMETER_LOADS: Final = 6
SCALAR: Final = 7  # loads, and all else on their counter that keeps no order
REPLIES: Final = 8  # to messages
BARRIER_FLAG: Final = 9  # the SCC of s_barrier_signal_isfirst
# The queues from here on still have to read their registers, so they forbid only writes.
STORE_DATA: Final = 10
GLOBAL_SHARE_DATA: Final = 11
EXPORTS: Final = 12  # and one more for each further family of targets

# What an access does. These are tracked like registers, so that a fence can ask for the latest of a sort.
READS_MEMORY: Final = REGISTER_COUNT
WRITES_MEMORY: Final = REGISTER_COUNT + 1
USES_LDS: Final = REGISTER_COUNT + 2
USES_SCALAR_CACHE: Final = REGISTER_COUNT + 3
SENDS_DATA: Final = REGISTER_COUNT + 4
FILLS_LDS: Final = REGISTER_COUNT + 5
INVALIDATES: Final = REGISTER_COUNT + 6
READS_WRITABLE: Final = REGISTER_COUNT + 7  # a scalar load of memory that may be written after it
READS_CLASS: Final = REGISTER_COUNT + 8  # the same by alias class, which is added to this

# Two accesses of one queue write a register in order only if they take the same route.
NO_ROUTE: Final = 0
PLAIN_ROUTE: Final = 1
SAMPLER_ROUTE: Final = 2
RAY_ROUTE: Final = 3

_LONG_AGO: Final = -1 << 30


@final
class Access:
    def __init__(self, ticket: int, instruction: Instruction, route: int) -> None:
        self.ticket = ticket  # its place in the queue
        self.instruction = instruction
        self.route = route


@final
class Queue:
    def __init__(self, kind: int, counter: int, deepest: int) -> None:
        self.kind = kind
        self.counter = counter
        self.deepest = deepest  # the highest count that a wait can name
        self.ordered = kind != SCALAR
        self.issued = 0  # the newest ticket
        self.retired = _LONG_AGO  # tickets up to this one are complete
        self.holds: dict[int, Access] = {}  # the latest access to each register; it may have retired
        self.low = REGISTER_COUNT  # the held registers lie in [low, high)
        self.high = 0

    def issue(self, instruction: Instruction, effect: int, operands: list[Operand], route: int) -> Access:
        self.issued += 1
        if self.counter == EXP:  # the wave stalls rather than let this short counter overflow
            self.retire(self.deepest + 1)
        access = Access(self.issued, instruction, route)
        self.holds[effect] = access
        for operand in operands:
            if operand.register >= 0:
                end = operand.register + operand.size
                self.low = min(self.low, operand.register)
                self.high = max(self.high, end)
                for register in range(operand.register, end):
                    self.holds[register] = access
        return access

    def holder(self, register: int) -> Access | None:
        access = self.holds.get(register)
        return access if access is not None and access.ticket > self.retired else None

    def count_for(self, access: Access) -> int:
        """The highest count that proves the access complete."""
        return min(self.issued - access.ticket, self.deepest) if self.ordered else 0

    def retire(self, count: int) -> None:
        if self.ordered:
            self.retired = max(self.retired, self.issued - count)

    def copy(self) -> Queue:
        twin = Queue(self.kind, self.counter, self.deepest)
        twin.ordered, twin.issued, twin.low, twin.high = self.ordered, self.issued, self.low, self.high
        for register, access in self.holds.items():
            if access.ticket > self.retired:
                twin.holds[register] = access
        return twin

    def join(self, other: Queue) -> bool:
        changed = self.ordered and not other.ordered
        self.ordered = self.ordered and other.ordered
        self.low, self.high = min(self.low, other.low), max(self.high, other.high)
        if self.retired > _LONG_AGO:  # an old access of the other path must not pass for a retired one
            self.holds, self.retired = self.copy().holds, _LONG_AGO
        for register, theirs in other.holds.items():
            if theirs.ticket <= other.retired:
                continue
            age, route = other.count_for(theirs), theirs.route
            ours = self.holds.get(register)
            if ours is not None:
                age = min(age, self.count_for(ours))
                route = route if route == ours.route else NO_ROUTE
                if age == self.count_for(ours) and route == ours.route:
                    continue
            self.holds[register] = Access(self.issued - age, theirs.instruction, route)
            changed = True
        return changed

    def key(self) -> tuple[int, bool, frozenset[tuple[int, int, int]]]:
        held = [(each, self.count_for(access), access.route) for each, access in self.copy().holds.items()]
        return self.kind, self.ordered, frozenset(held)
