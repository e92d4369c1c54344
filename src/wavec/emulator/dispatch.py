"""A launch as the hardware sees it: its shape, its packet, and what each wave starts with."""

import math
import struct
from collections.abc import Sequence

import numpy as np

from wavec.emulator.arrays import U8, U32, U64, Array, lanes_to_words, split, uniform
from wavec.emulator.buffers import scratch_resource
from wavec.emulator.flat import SCRATCH_QUEUE_OFFSET
from wavec.emulator.kernels import Kernel
from wavec.emulator.memory import PRIVATE_APERTURE, SCRATCH_BASE, SHARED_APERTURE, AddressSpace
from wavec.emulator.waves import Batch, Registers, Waves
from wavec.errors import LaunchError
from wavec.isa.chips import Chip
from wavec.isa.operands import EXEC, FIRST_TTMP, FIRST_VGPR
from wavec.mir.interface import SYSTEM_INPUTS, USER_INPUTS

Shape = int | Sequence[int]


def _three_sizes(name: str, shape: Shape) -> tuple[int, ...]:
    sizes = list(shape) if isinstance(shape, tuple | list | np.ndarray) else [shape]
    if not 1 <= len(sizes) <= 3 or not all(isinstance(size, int | np.integer) and size >= 1 for size in sizes):
        raise LaunchError(f"{name} must be one to three positive integers, not {shape!r}")
    return (*map(int, sizes), 1, 1)[:3]  # type: ignore[arg-type]


class Dispatch:
    def __init__(self, chip: Chip, memory: AddressSpace, grid: Shape, block: Shape) -> None:
        self.chip = chip
        self.memory = memory
        self.grid, self.block = _three_sizes("grid", grid), _three_sizes("block", block)
        self.work_items = [groups * size for groups, size in zip(self.grid, self.block, strict=True)]
        self.groups, self.group_size = math.prod(self.grid), math.prod(self.block)
        if self.group_size > chip.max_workgroup_size:
            raise LaunchError(f"a block of {self.group_size} work-items is over the limit of {chip.max_workgroup_size}")
        if max(self.work_items) >= 1 << 32 or self.groups >= 1 << 62:
            raise LaunchError(f"the grid {self.grid} has more work-items than a dispatch can count")
        if chip.has_architected_sgprs and max(self.grid[1:]) > 1 << 16:
            raise LaunchError(f"the grid {self.grid} has over 65536 workgroups in y or z, the limit of {chip.name}")
        self.waves_per_group = -(-self.group_size // chip.wave_size)
        self.dimensions = max([axis + 1 for axis in range(3) if self.work_items[axis] > 1], default=1)
        apertures = struct.pack("<64x2I184x", SHARED_APERTURE >> 32, PRIVATE_APERTURE >> 32)
        self.queue = self.add_constants("the queue", apertures)

    def add_constants(self, name: str, data: bytes) -> int:
        return self.memory.allocate(name, np.frombuffer(data, U8))

    def add_packet(self, lds_size: int, scratch_size: int, descriptor: int, arguments: int) -> int:
        fields = (2, self.dimensions, *self.block, *self.work_items, scratch_size, lds_size, descriptor, arguments)
        return self.add_constants("the dispatch packet", struct.pack("<5H2x5I2Q16x", *fields))

    def hidden_arguments(self, dynamic_lds: int) -> dict[str, int]:
        return {
            **{f"block_count_{axis}": groups for axis, groups in zip("xyz", self.grid, strict=True)},
            **{f"group_size_{axis}": size for axis, size in zip("xyz", self.block, strict=True)},
            "grid_dims": self.dimensions,
            "dynamic_lds_size": dynamic_lds,
            "private_base": PRIVATE_APERTURE >> 32,
            "shared_base": SHARED_APERTURE >> 32,
            "queue_ptr": self.queue,
        }

    def name_wave(self, first_group: int, wave: int) -> str:
        group, number = divmod(wave, self.waves_per_group)
        z, y, x = np.unravel_index(first_group + group, self.grid[::-1])
        return f"workgroup ({x}, {y}, {z}) wave {number}"

    def group_ids(self, first_group: int, batch: Batch) -> list[Array]:
        groups = first_group + np.arange(batch.count)[:, None] // self.waves_per_group
        ids = np.unravel_index(groups, self.grid[::-1])[::-1]
        return [axis.astype(U32) if size > 1 else uniform(0) for axis, size in zip(ids, self.grid, strict=True)]

    def items(self, batch: Batch) -> Array:
        """Each lane's number in its workgroup."""
        rows = 1 if self.waves_per_group == 1 else batch.count
        items: Array = np.arange(rows, dtype=U32)[:, None] % self.waves_per_group * batch.lanes + batch.lane_ids
        return items

    def item_ids(self, batch: Batch) -> list[Array]:
        items, (x, y, _) = self.items(batch), self.block
        return [items % x, items // x % y, items // (x * y)]

    def new_waves(self, batch: Batch, mode_bits: int, active: Array | None = None) -> Waves:
        registers = Registers(batch.lanes)
        masks = lanes_to_words(self.items(batch) < self.group_size if active is None else active)
        registers[EXEC + 1] = uniform(0)
        for word in range(batch.lanes // 32):
            registers[EXEC + word] = masks[:, word : word + 1]
        return Waves(batch, np.arange(batch.count), registers, mode_bits)


def pack_item_ids(ids: list[Array]) -> Array:
    packed: Array = sum((each << 10 * axis for axis, each in enumerate(ids)), uniform(0))
    return packed


def pointer_words(address: int) -> list[Array]:
    return list(split(uniform(address, U64)))


class KernelInputs:
    """Sets the registers that a kernel's descriptor asks for."""

    def __init__(self, kernel: Kernel, dispatch: Dispatch, arguments: bytes, lds_size: int, scratch_size: int) -> None:
        self.kernel, self.dispatch, self.chip = kernel, dispatch, kernel.chip
        address = dispatch.add_constants("the kernel's arguments", arguments)
        packet = dispatch.add_packet(lds_size, scratch_size, kernel.descriptor_address, address)
        flat_scratch = SCRATCH_BASE if self.chip.generation >= 9 else scratch_size << 32 | SCRATCH_QUEUE_OFFSET
        values = {
            "private_segment_buffer": scratch_resource(SCRATCH_BASE, self.chip),
            "dispatch_ptr": packet,
            "queue_ptr": dispatch.queue,
            "kernarg_segment_ptr": address,
            "dispatch_id": 0,
            "flat_scratch_init": flat_scratch,
            "private_segment_size": scratch_size,
        }
        words: list[int] = []
        for name, size in USER_INPUTS:
            if kernel.settings.get(f"user_sgpr_{name}"):
                words += [values[name] >> 32 * word for word in range(size)]
        first, count = (kernel.settings.get(f"user_sgpr_kernarg_preload_{part}", 0) for part in ("offset", "length"))
        words += np.frombuffer(arguments, U32)[first : first + count].tolist()
        self.user_sgprs = dict(enumerate(map(uniform, words[: kernel.settings["user_sgpr_count"]])))

    def start(self, first_group: int, batch: Batch) -> Waves:
        waves = self.dispatch.new_waves(batch, self.kernel.mode_bits)
        waves.registers.update(self.user_sgprs)
        self._set_system_sgprs(waves, self.dispatch.group_ids(first_group, batch))
        ids = self.dispatch.item_ids(batch)[: self.kernel.settings["system_vgpr_workitem_id"] + 1]
        waves.registers.update(
            enumerate([pack_item_ids(ids)] if self.chip.has_packed_work_item_ids else ids, FIRST_VGPR)
        )
        return waves

    def _set_system_sgprs(self, waves: Waves, group_ids: list[Array]) -> None:
        settings, size = self.kernel.settings, self.dispatch.waves_per_group
        number = (waves.ids[:, None] % size).astype(U32)
        values: list[Array | None] = [*group_ids, (number == 0).astype(U32) << 31 | number << 20 | size, None]
        if self.chip.has_architected_sgprs:
            set_architected_sgprs(waves, group_ids, number)
            values[:3] = None, None, None
        if not self.chip.has_architected_flat_scratch:
            values[-1] = waves.scratch_offsets().astype(U32)
        enabled = [settings.get(f"system_sgpr_{name}") for name in SYSTEM_INPUTS]
        loaded = [value for value, wanted in zip(values, enabled, strict=True) if wanted and value is not None]
        waves.registers.update(enumerate(loaded, settings["user_sgpr_count"]))


def set_architected_sgprs(waves: Waves, group_ids: list[Array], wave_number: Array) -> None:
    x, y, z = group_ids
    waves.registers.update({FIRST_TTMP + 9: x, FIRST_TTMP + 7: z << 16 | y, FIRST_TTMP + 8: wave_number << 25})
