"""The shape of a launch: which lane is which work-item."""

from math import prod

import numpy as np

from wavec.verify.interpreter.data import Array

Extent = tuple[int, int, int]


class Launch:
    """`grid` counts workgroups. Each is padded to whole waves, and all their lanes stand in one row."""

    def __init__(self, grid: Extent, block: Extent, wave_size: int) -> None:
        self.grid = grid
        self.block = block
        self.wave_size = wave_size
        self.group_waves = -(-prod(block) // wave_size)
        self.group_lanes = self.group_waves * wave_size
        self.waves = prod(grid) * self.group_waves
        self.lanes = self.waves * wave_size
        self.index = np.arange(self.lanes)
        self.group, self.item = np.divmod(self.index, self.group_lanes)
        self.wave, self.lane = np.divmod(self.index, wave_size)
        self.exists: Array = self.item < prod(block)

    def item_id(self, axis: int) -> Array:
        return np.asarray(self.item // prod(self.block[:axis]) % self.block[axis])

    def group_id(self, axis: int) -> Array:
        return np.asarray(self.group // prod(self.grid[:axis]) % self.grid[axis])

    def by_wave(self, row: Array) -> Array:
        return row.reshape(self.waves, self.wave_size)

    def first_active(self, active: Array) -> Array:
        """For each lane, the first active lane of its wave."""
        first: Array = self.by_wave(active).argmax(axis=1)[self.wave] + self.index - self.lane
        return first

    def anywhere_in_wave(self, row: Array) -> Array:
        found: Array = np.any(self.by_wave(row), axis=1)[self.wave]
        return found

    def describe(self, lane: int) -> str:
        return f"workgroup {self.group[lane]}, wave {self.wave[lane] % self.group_waves}, lane {self.lane[lane]}"
