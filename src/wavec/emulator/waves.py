"""The state of many waves that execute each instruction together."""

from collections.abc import Callable, Iterator
from functools import cache

import numpy as np

from wavec.emulator.arrays import BOOL, I64, U32, Array, expand, join, lanes_to_words, mask_to_lanes, round_up, split
from wavec.emulator.memory import SCRATCH_BASE, AddressSpace, Segment
from wavec.isa.operands import EXEC, FIRST_VGPR, SCC
from wavec.isa.semantics import FloatMode

SCRATCH_WAVE_ALIGNMENT = 1024


class Batch:
    """Whole workgroups that are resident together, and their memory."""

    def __init__(
        self, memory: AddressSpace, groups: int, waves_per_group: int, lanes: int, lds_size: int, scratch_size: int
    ) -> None:
        self.memory = memory
        self.waves_per_group = waves_per_group
        self.count = groups * waves_per_group
        self.lanes = lanes
        self.lane_ids = np.arange(lanes, dtype=U32)[None]
        self.lds = Segment("LDS", lds_size, groups)
        self.scratch = Segment("scratch", scratch_size, self.count * lanes)
        self.scratch_per_wave = round_up(self.scratch.stride * lanes, SCRATCH_WAVE_ALIGNMENT)
        self.barrier_signals = np.zeros(self.count, I64)
        self.exception_flags = np.zeros((self.count, 1), U32)  # as the code has written them
        self.clock = 0


@cache
def _junk(register: int, lanes: int) -> Array:
    """Different in every register and lane, so that two unset values do not cancel.

    As a float it is of moderate size: inactive lanes compute with it, and extreme values take slow paths.
    """
    if register == SCC:
        return np.ones((1, 1), BOOL)
    seeds = np.arange(lanes if register >= FIRST_VGPR else 1, dtype=U32)[None] + U32.type(register * 64 + 1)
    junk: Array = seeds * U32.type(0x9E37_79B1) >> 8 | U32.type(0xC100_0000)
    return junk


float_mode = cache(FloatMode.from_register)


class Registers(dict[int, Array]):
    """Values by register number. Unset registers hold junk."""

    def __init__(self, lanes: int) -> None:
        self.lanes = lanes

    def __missing__(self, register: int) -> Array:
        return _junk(register, self.lanes)


class BorrowedRegisters(Registers):
    """Some waves' rows of other registers, fetched when first read."""

    def __init__(self, source: Registers, rows: Array) -> None:
        self.source = source
        self.rows = rows
        self.fetched: dict[int, Array] = {}

    def __missing__(self, register: int) -> Array:
        value = self.source[register]
        self[register] = self.fetched[register] = value = value if len(value) == 1 else value.take(self.rows, axis=0)
        return value

    def give_back(self, count: int) -> None:
        for register, value in self.items():
            if value is not self.fetched.get(register):
                old = self.source[register]
                self.source[register] = merged = expand(old, (count, max(old.shape[1], value.shape[1])))
                merged[self.rows] = value


class Waves:
    """Waves of one batch that are at the same instruction, in the same mode."""

    def __init__(self, batch: Batch, ids: Array, registers: Registers, mode_bits: int) -> None:
        self.batch = batch
        self.ids = ids  # each wave's number in the batch
        self.count = len(ids)
        self.lanes = batch.lanes
        self.shape = (self.count, self.lanes)
        self.registers = registers
        self.set_mode(mode_bits)
        # Other forms of a register's value, each valid while the register still holds the words beside it.
        self._pairs: dict[int, tuple[Array, Array, Array]] = {}
        self._masks: dict[int, tuple[Array, Array, Array]] = {}
        self._last_mask_word = self.lanes // 32 - 1
        self.exec_changed()

    def set_mode(self, bits: int) -> None:
        self.mode_bits = bits
        self.mode = float_mode(bits)
        self.differing_modes: Array | None = None  # each wave's, once they have chosen unlike ones and must part

    def exec_changed(self) -> None:
        self.active = self.read_mask(EXEC)
        self.all_active = np.count_nonzero(self.active) == self.active.size
        if self.all_active:
            self.active = self.active[:1]
        self._blend: Array | None = None
        self._active_lanes: Array | None = None

    def active_lanes(self) -> Array | None:
        """Indices into the flattened (waves, lanes), or None for all."""
        if self._active_lanes is None and not self.all_active:
            self._active_lanes = expand(self.active, self.shape).reshape(-1).nonzero()[0]
        return self._active_lanes

    def pick(self, value: Array, lanes: Array | None) -> Array:
        """A value's elements for these lanes, in one dimension."""
        flat = (value if value.shape == self.shape else expand(value, self.shape)).reshape(-1)
        return flat if lanes is None else flat.take(lanes)

    def write_active(self, register: int, value: Array) -> None:
        if not self.all_active:
            if self._blend is None:
                self._blend = -self.active.astype(U32)
            old = self.registers[register]
            value = (old ^ value) & self._blend
            value ^= old
        self.registers[register] = value

    def write_lanes(self, register: int, values: Array, lanes: Array | None) -> None:
        """The inverse of `pick`."""
        if lanes is None:
            self.registers[register] = values.reshape(self.shape)
        else:
            self.registers[register] = merged = expand(self.registers[register], self.shape)
            merged.reshape(-1)[lanes] = values

    def read_pair(self, register: int) -> Array:
        low, high = self.registers[register], self.registers[register + 1]
        known = self._pairs.get(register)
        if known is None or known[0] is not low or known[1] is not high:
            known = self._pairs[register] = low, high, join(low, high)
        return known[2]

    def write_pair(self, register: int, value: Array) -> None:
        low, high = split(value)
        if register >= FIRST_VGPR and not self.all_active:
            self.write_active(register, low)
            self.write_active(register + 1, high)
        else:
            self.registers[register], self.registers[register + 1] = low, high
            self._pairs[register] = low, high, value

    def read_mask(self, register: int) -> Array:
        low, high = self.registers[register], self.registers[register + self._last_mask_word]
        known = self._masks.get(register)
        if known is None or known[0] is not low or known[1] is not high:
            known = self._masks[register] = (
                low,
                high,
                mask_to_lanes(self.read_pair(register) if self.lanes > 32 else low),
            )
        return known[2]

    def write_mask(self, register: int, lanes: Array) -> None:
        """Inactive lanes get zero."""
        if not self.all_active or lanes.shape[1] != self.lanes:
            lanes = lanes & self.active
        words = lanes_to_words(lanes)
        low = high = self.registers[register] = words[:, :1]
        if self.lanes > 32:
            high = self.registers[register + 1] = words[:, 1:]
        self._masks[register] = low, high, lanes

    def lds_bases(self) -> Array:
        bases: Array = self.ids[:, None] // self.batch.waves_per_group * self.batch.lds.stride
        return bases

    def scratch_bases(self) -> Array:
        bases: Array = (self.ids[:, None] * self.lanes + self.batch.lane_ids) * self.batch.scratch.stride
        return bases

    def scratch_offsets(self) -> Array:
        """Where the hardware would put each wave's scratch, from SCRATCH_BASE."""
        return self.ids[:, None] * self.batch.scratch_per_wave

    def scratch_addresses(self) -> Array:
        return self.scratch_offsets() + SCRATCH_BASE

    def part(self, rows: Array, mode_bits: int) -> Waves:
        """Some of these waves. What they write arrives here on `merge`."""
        return Waves(self.batch, self.ids[rows], BorrowedRegisters(self.registers, rows), mode_bits)

    def merge(self, part: Waves) -> None:
        if isinstance(part.registers, BorrowedRegisters):
            part.registers.give_back(self.count)

    def by_value(self, scalar: Array) -> Iterator[tuple[int, Waves]]:
        """Each value that a scalar has, with the waves that have it."""
        values = sorted(set(scalar[:, 0].tolist()))
        if len(values) == 1:
            yield values[0], self
            return
        for value in values:
            part = self.part(np.flatnonzero(scalar == value), self.mode_bits)
            yield value, part
            self.merge(part)
        self.exec_changed()


Step = Callable[[Waves], None]
