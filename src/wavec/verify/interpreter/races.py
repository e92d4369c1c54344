"""Finds the accesses whose outcome depends on the order in which lanes run.

The interpreter runs all lanes in step, which is only one of the orders allowed. It logs its accesses; those that race
are marked, and on a second run they read or write poison.
"""

from typing import NamedTuple

import numpy as np

from wavec.ir.types import Type
from wavec.verify.interpreter.data import Array, Undefined
from wavec.verify.interpreter.launch import Launch

READ, WRITE, ATOMIC_READ, ATOMIC_WRITE = range(4)
CHANGES = 1 << 15  # added to the value of a write that replaces another
_MOST_BYTES = 1 << 24


class _Access(NamedTuple):
    kind: int
    type: Type
    addresses: Array
    cells: Array  # (lanes, bytes): where in the memory's arena
    lanes: Array
    values: Array
    barriers: Array  # by wave, as is the next
    wave_barriers: Array


class AccessLog:
    def __init__(self, launch: Launch, racing: dict[int, Array]) -> None:
        self.launch = launch
        self.racing = racing
        self.accesses: list[_Access] = []
        self.logged_bytes = 0
        self.barriers: Array = np.zeros(launch.waves, np.int64)
        self.wave_barriers: Array = np.zeros(launch.waves, np.int64)

    def record(
        self, kind: int, type: Type, addresses: Array, cells: Array, lanes: Array, values: Array
    ) -> Array | None:
        """Returns the bytes of this access that raced on the run before."""
        self.logged_bytes += cells.size
        if self.logged_bytes > _MOST_BYTES:
            raise Undefined("it moves too much memory")
        self.accesses.append(_Access(kind, type, addresses, cells, lanes, values, self.barriers, self.wave_barriers))
        return self.racing.get(len(self.accesses) - 1)

    def pass_wave_barrier(self, active: Array) -> None:
        self.wave_barriers = self.wave_barriers + self.launch.by_wave(active).any(axis=1)

    def pass_barrier(self, active: Array) -> None:
        arrived = self.launch.by_wave(active).any(axis=1)
        by_group = arrived.reshape(-1, self.launch.group_waves)
        if (by_group != by_group[:, :1]).any():
            raise Undefined("only some waves reach a barrier")
        self.barriers = self.barriers + arrived
        self.pass_wave_barrier(active)

    def find_races(self, written: Array) -> dict[int, Array]:
        """The racing bytes of each access, by its number."""
        if not self.accesses:
            return {}
        all_cells = np.concatenate([access.cells.ravel() for access in self.accesses])
        kept = np.flatnonzero(written[all_cells])
        all_lanes = [np.repeat(access.lanes, access.cells.shape[1]) for access in self.accesses]
        cells, lanes = all_cells[kept], np.concatenate(all_lanes)[kept]
        shared = _differs(cells, lanes, len(written))[cells]
        if not shared.any():
            return {}
        kept = kept[shared]
        starts = np.cumsum([0] + [access.cells.size for access in self.accesses])
        numbers = np.searchsorted(starts, kept, side="right") - 1
        values = np.concatenate([access.values.ravel() for access in self.accesses])[kept]
        racing = self._racing(cells[shared], lanes[shared], values.astype(np.int64), numbers)
        marks = np.zeros(len(all_cells), bool)
        marks[kept[racing]] = True
        return {
            number: marks[starts[number] : starts[number + 1]].reshape(self.accesses[number].cells.shape)
            for number in np.unique(numbers[racing]).tolist()
        }

    def _racing(self, cells: Array, lanes: Array, values: Array, numbers: Array) -> Array:
        waves, groups = self.launch.wave[lanes], self.launch.group[lanes]
        kinds = np.array([access.kind for access in self.accesses])[numbers]
        writes = (kinds == WRITE) | (kinds == ATOMIC_WRITE)
        barriers = np.array([access.barriers for access in self.accesses])[numbers, waves]
        wave_barriers = np.array([access.wave_barriers for access in self.accesses])[numbers, waves]
        racing = _conflicts(_classes(cells), groups, values, writes)
        racing |= _conflicts(_classes(cells, groups, barriers), waves, values, writes)
        # What a whole wave does as one cannot be reordered with what one of its lanes does.
        alone = ~(self._whole_wave(cells, waves, values, numbers) & (kinds <= WRITE))
        if alone.any():
            classes = _classes(cells[alone], waves[alone], wave_barriers[alone])
            racing[alone] |= _conflicts(classes, lanes[alone], values[alone], writes[alone])
        return racing

    def _whole_wave(self, cells: Array, waves: Array, values: Array, numbers: Array) -> Array:
        classes = _classes(cells, waves, numbers)
        sizes = self.launch.by_wave(self.launch.exists).sum(axis=1)
        whole: Array = (np.bincount(classes)[classes] == sizes[waves]) & ~_differs(classes, values, len(cells))[classes]
        return whole


def _classes(*keys: Array) -> Array:
    """Small numbers that are equal just where all the keys are."""
    packed = np.ravel_multi_index(keys, [int(key.max()) + 1 for key in keys])
    return np.asarray(np.unique(packed, return_inverse=True)[1])


def _differs(classes: Array, values: Array, count: int) -> Array:
    """For each class, whether it holds more than one value."""
    sample = np.zeros(count, values.dtype)
    sample[classes] = values
    differs = np.zeros(count, bool)
    differs[classes[values != sample[classes]]] = True
    return differs


def _conflicts(classes: Array, parties: Array, values: Array, writes: Array) -> Array:
    """Which accesses race, if those of one class are unordered between parties."""
    count = len(classes)
    written = np.zeros(count, bool)
    written[classes[writes]] = True
    racing_reads = written & _differs(classes, parties, count) & _differs(classes, values, count)
    rewritten = _differs(classes[writes], values[writes] % CHANGES, count)
    racing_writes = _differs(classes[writes], parties[writes], count) & rewritten
    return np.where(writes, racing_writes[classes], racing_reads[classes])
