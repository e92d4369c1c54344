"""Run a batch to its end.

The waves at the lowest address run next, together, until they part, reach other waves or meet a barrier. So waves
that took different branches meet again where the branches do.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TextIO

import numpy as np

from wavec.emulator.arrays import BOOL, I64, Array
from wavec.emulator.blocks import Block, Code
from wavec.emulator.control import ENDED
from wavec.emulator.faults import BadAccess, Fault, NotModelled
from wavec.emulator.paths import START
from wavec.emulator.timing.profile import Recorder
from wavec.emulator.trace import print_instruction
from wavec.emulator.waves import Waves
from wavec.errors import KernelFault, LaunchError
from wavec.isa.instruction import Instruction
from wavec.isa.printer import format_instruction

DEFAULT_MAX_STEPS = 2_000_000
# After so many blocks the waves that have waited longest get a turn, in case the others are waiting for them.
_TIME_SLICE = 512
_NEVER = np.iinfo(I64).max


@dataclass
class Execution:
    """What the batches of one launch share."""

    code: Code
    strict: bool
    max_steps: int
    trace: TextIO | None
    lockstep: bool = True  # if not, each wave of a workgroup runs to its barrier before the next one starts
    keeps_final_registers: bool = False
    recorder: Recorder | None = None
    on_progress: Callable[[], None] = lambda: None
    visits: Counter[Block] = field(default_factory=Counter)  # by waves
    lane_instructions: int = 0


class Scheduler:
    def __init__(self, execution: Execution, waves: Waves, entry: int, name_wave: Callable[[int], str]) -> None:
        self.execution = execution
        self.everyone = waves
        self.batch = waves.batch
        self.name_wave = name_wave
        self.addresses = np.full(waves.count, entry, I64)
        self.modes = np.full(waves.count, waves.mode_bits, I64)
        self.path_states = np.full(waves.count, START, I64)
        self.steps = np.zeros(waves.count, I64)
        self.last_turn = np.zeros(waves.count, I64)
        self.barriers_reached = np.zeros(waves.count, I64)
        self.waiting = np.zeros(waves.count, BOOL)
        self.blocks_left = _TIME_SLICE
        self.current: Instruction | None = None

    def run(self) -> None:
        work_items = self.everyone.active.sum(axis=1)
        with np.errstate(all="ignore"):
            while self.addresses.any():
                self._take_turn(*self._choose())
        self.execution.lane_instructions += int((self.steps * work_items).sum())

    def _choose(self) -> tuple[Array, int]:
        """The waves to run, and the address at which they would overtake others."""
        addresses = np.where(self._runnable(), self.addresses, _NEVER)
        starving = self.blocks_left <= 0
        if starving:
            self.blocks_left = _TIME_SLICE
            self.execution.on_progress()
        elif not self.execution.lockstep:
            numbers = self.everyone.ids % self.batch.waves_per_group
            addresses[numbers > numbers[addresses < _NEVER].min()] = _NEVER
        leader = np.where(addresses < _NEVER, self.last_turn, _NEVER).argmin() if starving else addresses.argmin()
        rows = ((addresses == addresses[leader]) & (self.modes == self.modes[leader])).nonzero()[0]
        addresses[rows] = _NEVER
        return rows, _NEVER if starving else int(addresses.min())

    def _runnable(self) -> Array:
        alive = self.addresses != ENDED
        if self.waiting.any():
            # A wave that has ended holds no barrier up.
            signals = np.where(alive, self.batch.barrier_signals, _NEVER)
            completed = signals.reshape(-1, self.batch.waves_per_group).min(axis=1).repeat(self.batch.waves_per_group)
            self.waiting &= self.barriers_reached > completed
        runnable: Array = alive & ~self.waiting
        if not runnable.any():
            wave = int(alive.argmax())
            self.current = self.execution.code.instruction_at(int(self.addresses[wave]) - 4)[0]
            raise self._error(Fault("waits at a barrier that cannot complete: not every wave signals it"), wave)
        return runnable

    def _take_turn(self, rows: Array, limit: int) -> None:
        mode_bits = int(self.modes[rows[0]])
        if len(rows) == self.everyone.count:
            waves = self.everyone
            waves.set_mode(mode_bits)
            waves.exec_changed()
        else:
            waves = self.everyone.part(rows, mode_bits)
        try:
            self._run_blocks(waves, limit)
        except BadAccess as access:
            row, lane = divmod(access.index, waves.lanes)
            raise self._error(access, int(rows[row]), lane) from None
        except Fault as fault:
            raise self._error(fault, int(rows[0]), int(waves.active[0].argmax())) from None
        self.modes[rows] = waves.mode_bits if waves.differing_modes is None else waves.differing_modes
        self.last_turn[rows] = self.batch.clock
        if self.execution.keeps_final_registers or self.addresses[rows].any():
            self.everyone.merge(waves)

    def _run_blocks(self, waves: Waves, limit: int) -> None:
        execution, rows = self.execution, waves.ids
        paths = execution.code.paths if execution.strict else None
        state = paths.join(frozenset(self.path_states[rows].tolist())) if paths else START
        destination: int | Array = int(self.addresses[rows[0]])
        steps, allowed = 0, execution.max_steps - int(self.steps[rows].max())
        while isinstance(destination, int) and waves.differing_modes is None:
            block = self._block_at(destination, waves)
            if paths:
                state, objection = paths.after(block, block.instructions, state)
                if objection:
                    self._execute(block, waves, stop=objection.consumer)
                    self.current = objection.consumer
                    raise Fault(self._explain(objection.reason, objection.producer))
            destination = self._execute(block, waves)
            execution.visits[block] += waves.count
            steps += len(block.instructions)
            self.batch.clock += len(block.instructions)
            self.blocks_left -= 1
            if steps > allowed:
                raise Fault(f"has not ended after {execution.max_steps:,} instructions; max_steps sets this limit")
            if block.waits_at_barrier and self.batch.waves_per_group > 1:
                self.barriers_reached[rows] += 1
                self.waiting[rows] = True
                break
            if self.blocks_left <= 0 or (isinstance(destination, int) and not ENDED < destination < limit):
                break
        self.addresses[rows] = destination
        self.path_states[rows] = state
        self.steps[rows] += steps

    def _block_at(self, address: int, waves: Waves) -> Block:
        try:
            return self.execution.code.block_at(address, waves.mode_bits)
        except Fault:
            self.batch.memory.refuse_undefined(address)
            raise

    def _execute(self, block: Block, waves: Waves, stop: Instruction | None = None) -> int | Array:
        if self.execution.trace or self.execution.recorder or stop:
            self._execute_slowly(block, waves, stop)
        else:
            for step, self.current in block.steps:
                step(waves)
        if block.instructions:
            self.current = block.instructions[-1]
        return block.following if block.jump is None or stop else block.jump(waves)

    def _execute_slowly(self, block: Block, waves: Waves, stop: Instruction | None) -> None:
        steps = {instruction: step for step, instruction in block.steps}
        recorder = self.execution.recorder
        if recorder:
            recorder.enter(block, waves)
        for self.current in block.instructions[: block.instructions.index(stop) if stop else None]:
            if recorder:
                recorder.before(self.current, waves)
            if self.current in steps:
                steps[self.current](waves)
            if self.execution.trace:
                print_instruction(self.execution.trace, self._show(self.current), self.current, waves, self.name_wave)

    def _show(self, instruction: Instruction) -> str:
        code = self.execution.code
        return f"{code.executable.describe(instruction.position)}: {format_instruction(instruction, code.chip).strip()}"

    def _explain(self, reason: str, producer: Instruction | None) -> str:
        return reason if producer is None else f"{reason} (after {self._show(producer)})"

    def _error(self, cause: Exception, wave: int, lane: int = 0) -> KernelFault | LaunchError:
        where = "at the entry" if self.current is None else self._show(self.current)
        if isinstance(cause, NotModelled):
            return LaunchError(f"cannot run {where}: {cause}")
        return KernelFault(f"{where}: {cause}, in {self.name_wave(wave)}, lane {lane}")
