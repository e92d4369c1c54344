"""Records the paths of some waves of a launch, and turns them into modelled cycles."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cache
from math import gcd

from wavec.emulator.arrays import expand
from wavec.emulator.blocks import Block, Code
from wavec.emulator.operands import reader
from wavec.emulator.timing import banks, costs
from wavec.emulator.timing.timeline import Timeline, describe
from wavec.emulator.waves import Waves
from wavec.isa.instruction import Instruction
from wavec.isa.opcode import LDS
from wavec.isa.printer import format_instruction

_SAMPLED_WAVES = 16


@dataclass
class Line:
    """One instruction's share of a wave's time. The figures are means over the waves."""

    place: str
    text: str
    executions: float = 0
    issue_cycles: float = 0
    stall_cycles: float = 0  # before it issues
    bank_cycles: float = 0


@dataclass(frozen=True)
class Profile:
    cycles: float  # that each wave adds to the time of a SIMD which is kept full
    alone: float  # cycles from a wave's start to its end, with no other wave there
    occupancy: int  # waves on one SIMD
    busy: dict[str, float]  # cycles for which a wave holds each unit, times the SIMDs that share the unit
    lines: list[Line] = field(repr=False)

    def __str__(self) -> str:
        rows = [f"{'runs':>9}{'issue':>9}{'stall':>9}{'banks':>9}"]
        for line in self.lines:
            figures = (line.executions, line.issue_cycles, line.stall_cycles, line.bank_cycles)
            columns = "".join(f"{round(each, 1):9.8g}" if each else " " * 9 for each in figures)
            rows.append(f"{columns}  {line.place}: {line.text}")
        rows.append("busy: " + ", ".join(f"{unit} {cycles:.0f}" for unit, cycles in self.busy.items()))
        rows.append(
            f"modelled cycles for each wave: {self.alone:.0f} alone, {self.cycles:.0f} with {self.occupancy} on a SIMD"
        )
        return "\n".join(rows)


def overlapped(alone: float, busy: list[float], waves: int) -> float:
    """Cycles for each wave when so many run at once, by mean value analysis of the queues at the units.

    A wave that comes to a unit finds the queue that there would be with one wave fewer.
    """
    queues, cycles = [0.0] * len(busy), alone
    for count in range(1, waves + 1):
        stay = alone + sum(demand * queue for demand, queue in zip(busy, queues, strict=True))
        cycles = max([stay / count, *busy])
        queues = [demand * (1 + queue) / cycles for demand, queue in zip(busy, queues, strict=True)]
    return cycles


class Recorder:
    def __init__(self, code: Code, waves: int, waves_per_group: int) -> None:
        self.code = code
        self.first_wave = 0  # of the batch that is running
        stride = -(-waves // _SAMPLED_WAVES)
        while gcd(stride, waves_per_group) > 1:  # or it would see the same few waves of each workgroup
            stride += 1
        self._paths: dict[int, list[Block]] = {wave: [] for wave in range(0, waves, stride)}
        self._bank_cycles: dict[int, list[int]] = defaultdict(list)
        self._rows: list[tuple[int, int]] = []  # the sampled ones among the running waves: row and number
        self._describe = cache(lambda instruction: describe(instruction, code.chip))

    def enter(self, block: Block, waves: Waves) -> None:
        numbers = (waves.ids + self.first_wave).tolist()
        self._rows = [(row, wave) for row, wave in enumerate(numbers) if wave in self._paths]
        for _, wave in self._rows:
            self._paths[wave].append(block)

    def before(self, instruction: Instruction, waves: Waves) -> None:
        if instruction.opcode.unit != LDS:
            return
        chip = self.code.chip
        if not banks.has_addresses(instruction):
            for _, wave in self._rows:
                self._bank_cycles[wave].append(banks.cycles_without_conflicts(chip))
            return
        addresses, active = expand(reader(instruction.srcs[0])(waves), waves.shape), expand(waves.active, waves.shape)
        for row, wave in self._rows:
            cycles = banks.bank_cycles(instruction, addresses[row].tolist(), active[row].tolist(), chip)
            self._bank_cycles[wave].append(cycles)

    def profile(self, occupancy: int) -> Profile:
        runs = Counter((tuple(path), tuple(self._bank_cycles[wave])) for wave, path in self._paths.items())
        lines: dict[int, Line] = {}
        busy: dict[str, float] = defaultdict(float)
        alone = 0.0
        for (path, bank_cycles), waves in runs.items():
            share = waves / len(self._paths)
            timeline = self._time(path, bank_cycles, share, lines)
            alone += share * timeline.now
            for unit, cycles in (+timeline.busy).items():
                busy[unit] += share * cycles * costs.simds_sharing(unit, self.code.chip)
        overall = overlapped(alone, list(busy.values()), occupancy)
        return Profile(overall, alone, occupancy, dict(busy), [lines[address] for address in sorted(lines)])

    def _time(
        self, path: tuple[Block, ...], bank_cycles: tuple[int, ...], share: float, lines: dict[int, Line]
    ) -> Timeline:
        timeline, accesses = Timeline(self.code.chip), iter(bank_cycles)
        for block, following in zip(path, (*path[1:], None), strict=True):
            for instruction in block.instructions:
                line = lines.get(instruction.position) or lines.setdefault(
                    instruction.position, self._line(instruction)
                )
                timed = self._describe(instruction)
                in_banks = next(accesses) if instruction.opcode.unit == LDS else 0
                line.executions += share
                line.issue_cycles += share * timed.cost.issue
                line.stall_cycles += share * timeline.issue(timed, in_banks)
                line.bank_cycles += share * in_banks
            if following and following.instructions[0].position != block.following:
                penalty = costs.TAKEN_BRANCH - timed.cost.issue
                timeline.now += penalty
                line.issue_cycles += share * penalty
        return timeline

    def _line(self, instruction: Instruction) -> Line:
        code = self.code
        return Line(code.executable.describe(instruction.position), format_instruction(instruction, code.chip).strip())
