"""One wave alone on a SIMD: when each of its instructions issues."""

from collections import Counter, defaultdict
from typing import NamedTuple

from wavec.emulator.timing import costs
from wavec.emulator.timing.costs import Cost
from wavec.isa import opcode as op
from wavec.isa.chips import Chip
from wavec.isa.instruction import Instruction
from wavec.isa.operands import EXEC, M0, NULL, REGISTER_COUNT, SCC, VCC, Operand
from wavec.isa.queries import sources_of
from wavec.isa.wait_rules import counters

# What s_waitcnt_depctr waits for is tracked like registers.
_ANY_VECTOR_RESULT, _SGPR_FROM_VECTOR, _SGPR_FROM_SCALAR = range(REGISTER_COUNT, REGISTER_COUNT + 3)
_DEPENDENCY_FIELDS = (
    (0xF000, _ANY_VECTOR_RESULT), (0x100, _ANY_VECTOR_RESULT), (0xE00, _SGPR_FROM_VECTOR), (0x2, _SGPR_FROM_VECTOR),
    (0x1, _SGPR_FROM_SCALAR),
)  # fmt: skip
_IMPLICIT_SOURCES = ((op.READS_SCC, SCC), (op.READS_VCC, VCC), (op.READS_EXEC, EXEC), (op.READS_M0, M0))
_IMPLICIT_RESULTS = ((op.WRITES_SCC, SCC), (op.WRITES_EXEC, EXEC))


class Timed(NamedTuple):
    """What the model needs of an instruction."""

    cost: Cost
    reads: list[int]
    writes: list[int]  # none for a load: a wait stands before the reader
    counter: int  # that counts it, or -1
    waits: list[tuple[int, int]]  # a counter, and how many accesses may stay in flight


def describe(instruction: Instruction, chip: Chip) -> Timed:
    opcode, cost = instruction.opcode, costs.cost_of(instruction, chip)
    reads = _registers(sources_of(instruction)) + [each for flag, each in _IMPLICIT_SOURCES if opcode.flags & flag]
    if opcode.name == "s_waitcnt_depctr":
        reads = [each for field, each in _DEPENDENCY_FIELDS if not instruction.srcs[0].value & field]
    wait = max(counters.wait_of(instruction, chip), 0)
    allowed = [(counter, counters.allowed(wait, counter)) for counter in range(counters.COUNTERS)]
    waits = [each for each in allowed if each[1] != counters.UNLIMITED]
    return Timed(cost, reads, _results(instruction), _counter(instruction, chip), waits)


def _registers(operands: list[Operand]) -> list[int]:
    return [each.register + word for each in operands if each.register not in (-1, NULL) for word in range(each.size)]


def _results(instruction: Instruction) -> list[int]:
    opcode = instruction.opcode
    if opcode.unit not in (op.SALU, op.VALU):
        return []
    results = _registers(instruction.defs + (instruction.dual.defs if instruction.dual else []))
    results += [each for flag, each in _IMPLICIT_RESULTS if opcode.flags & flag]
    if opcode.unit == op.SALU:
        return [*results, _SGPR_FROM_SCALAR]
    return [*results, _ANY_VECTOR_RESULT] + [_SGPR_FROM_VECTOR] * any(each < SCC for each in results)


def _counter(instruction: Instruction, chip: Chip) -> int:
    unit = instruction.opcode.unit
    if unit <= op.VALU:
        return -1
    if unit in (op.SMEM, op.LDS):
        return counters.KM if unit == op.SMEM and chip.has_split_counters else counters.DS
    is_store = instruction.opcode.flags & op.STORES and not instruction.defs
    return counters.STORE if is_store and chip.has_store_counter else counters.LOAD


class Timeline:
    def __init__(self, chip: Chip) -> None:
        self.now = 0
        self.busy: Counter[str] = Counter()  # cycles, by unit
        self._scalar_read_delay = costs.scalar_read_delay(chip)
        self._ready = [0] * (_SGPR_FROM_SCALAR + 1)
        self._ready_for_scalar = list(self._ready)
        self._free: dict[str, int] = defaultdict(int)
        self._in_flight: dict[int, list[int]] = defaultdict(list)  # when each access completes

    def issue(self, timed: Timed, bank_cycles: int) -> int:
        """Returns the cycles for which the wave stalled first."""
        (unit, issue, busy, latency), before = timed.cost, self.now
        ready = self._ready_for_scalar if unit == costs.SCALAR else self._ready
        start = max([self.now, *[ready[each] for each in timed.reads], *[self._wait(*each) for each in timed.waits]])
        taken = max(start, self._free[unit]) if unit else start
        if timed.counter >= 0:  # the access queues for its unit while the wave goes on
            self._in_flight[timed.counter].append(taken + bank_cycles + latency)
        else:
            start = taken
        self._free[unit] = taken + busy + bank_cycles
        self.busy[unit] += busy + bank_cycles
        delay = 0 if unit == costs.SCALAR else self._scalar_read_delay
        for register in timed.writes:
            self._ready[register], self._ready_for_scalar[register] = start + latency, start + latency + delay
        self.now = start + issue
        return start - before

    def _wait(self, counter: int, allowed: int) -> int:
        queue = self._in_flight[counter]
        awaited = max(0, len(queue) - allowed)
        done = max(queue[:awaited], default=0)
        del queue[:awaited]
        return done
