"""Buffer loads and stores that convert between a format in memory and floats or integers in registers."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

import numpy as np

from wavec.emulator.arrays import I32, U16, U32, Array
from wavec.emulator.faults import NotModelled
from wavec.emulator.transfer import Locate, load_words
from wavec.emulator.waves import Step, Waves
from wavec.isa.chips import Chip
from wavec.isa.instruction import Instruction

UNORM, SNORM, USCALED, SSCALED, UINT, SINT, FLOAT = 0, 1, 2, 3, 4, 5, 7
_SIGNED = (SNORM, SSCALED, SINT)
_IN_ORDER = 0o7654  # selects x, y, z and w
_ONE = 0x3F80_0000

# (bits of each component, components), by data format. Those with components of mixed widths are left out.
_LAYOUTS = {
    1: (8, 1), 2: (16, 1), 3: (8, 2), 4: (32, 1), 5: (16, 2), 10: (8, 4), 11: (32, 2), 12: (16, 4), 13: (32, 3),
    14: (32, 4),
}  # fmt: skip


class Format(NamedTuple):
    bits: int
    components: int
    number: int

    @property
    def is_integer(self) -> bool:
        return self.number in (UINT, SINT)

    @property
    def greatest(self) -> int:
        return (1 << self.bits - (self.number in _SIGNED)) - 1

    def to_register(self, raw: Array) -> Array:
        """From a component that is already extended to 32 bits."""
        if self.is_integer or self.bits == 32:
            return raw
        if self.number == FLOAT:
            return _widen_half(raw)
        scale = self.greatest if self.number in (UNORM, SNORM) else 1
        value = raw.view(I32) / scale
        converted: Array = (np.maximum(value, -1) if self.number == SNORM else value).astype(np.float32).view(U32)
        return converted

    def to_memory(self, word: Array) -> Array:
        if self.bits == 32:
            return word
        if self.number == FLOAT:
            return _narrow_to_half(word)
        least = -self.greatest - (self.number != SNORM) if self.number in _SIGNED else 0
        if self.is_integer:
            value = word.view(I32) if self.number == SINT else word
        else:
            scale = self.greatest if self.number in (UNORM, SNORM) else 1
            value = np.rint(np.nan_to_num(word.view(np.float32).astype(float) * scale))
        clamped: Array = value.clip(least, self.greatest).astype(I32).view(U32)
        return clamped


def _widen_half(word: Array) -> Array:
    return word.astype(U16).view(np.float16).astype(np.float32).view(U32)


def _narrow_to_half(word: Array) -> Array:
    return word.view(np.float32).astype(np.float16).view(U16).astype(U32)


@cache
def _unified_formats(generation: int) -> list[tuple[int, int]]:
    """From gfx10 on, one number counts through the pairs of data and number format that exist."""
    integers = [UNORM, SNORM, USCALED, SSCALED, UINT, SINT]
    by_width = {8: integers, 16: [*integers, FLOAT], 32: [UINT, SINT, FLOAT]}
    mixed = {6: 7, 7: 7, 8: 6, 9: 6} if generation == 10 else {6: 1, 7: 1, 8: 4, 9: 6}
    pairs = [(0, 0)]
    for data in range(1, 15):
        pairs += [
            (data, number) for number in (by_width[_LAYOUTS[data][0]] if data in _LAYOUTS else range(mixed[data]))
        ]
    return pairs


def _find_format(instruction: Instruction, chip: Chip, flags: int) -> Format:
    typed = instruction.opcode.name.startswith("tbuffer")
    if chip.generation >= 10:
        number = instruction.field("format", 1) if typed else flags >> 12 & (127 if chip.generation == 10 else 63)
        pairs = _unified_formats(chip.generation)
        data, kind = pairs[number] if number < len(pairs) else (0, 0)
    elif typed:
        kind, data = divmod(instruction.field("format", 1), 16)
    else:
        data, kind = flags >> 15 & 15, flags >> 12 & 7
    if data not in _LAYOUTS:
        raise NotModelled(f"buffer data format {data} is not modelled")
    return Format(*_LAYOUTS[data], kind)


class _FormattedAccess:
    def __init__(self, instruction: Instruction, chip: Chip, locate: Locate) -> None:
        name = instruction.opcode.name
        self.instruction, self.chip, self.locate = instruction, chip, locate
        self.stores, self.halves = "_store_" in name, "_d16" in name
        first = (instruction.srcs[3] if self.stores else instruction.defs[0]).register
        packs = self.halves and not chip.has_unpacked_d16
        # The register and bit position of each component.
        self.places = [
            (first + index // 2, 16 * (index & 1 or "_hi" in name)) if packs else (first + index, 0)
            for index in range(len(name.rpartition("_")[2]))
        ]

    def run(self, waves: Waves) -> None:
        for flags, part in waves.by_value(waves.registers[self.instruction.srcs[1].register + 3]):
            lanes = part.active_lanes()
            if lanes is None or len(lanes):
                found = _find_format(self.instruction, self.chip, flags)
                if self.stores:
                    self._store(part, lanes, found)
                else:
                    self._load(part, lanes, found, _IN_ORDER if self.instruction.opcode.name[0] == "t" else flags)

    def _load(self, waves: Waves, lanes: Array | None, found: Format, selectors: int) -> None:
        size, one = found.bits // 8, 1 if found.is_integer else _ONE
        for piece in self.locate(waves, lanes, 0, size * found.components):
            values: list[Array] = [
                np.full(len(piece.offsets), constant, U32) for constant in (0, one, 0, 0, 0, 0, 0, one)
            ]
            for index in range(found.components):
                component = piece._replace(offsets=piece.offsets + index * size)
                values[4 + index] = found.to_register(load_words(component, size, found.number in _SIGNED)[0])
            for index, (register, shift) in enumerate(self.places):
                value = values[selectors >> 3 * index & 7]
                if self.halves:
                    half = value & 0xFFFF if found.is_integer else _narrow_to_half(value)
                    value = half << shift | waves.pick(waves.registers[register], piece.lanes) & 0xFFFF0000 >> shift
                waves.write_lanes(register, value, piece.lanes)

    def _store(self, waves: Waves, lanes: Array | None, found: Format) -> None:
        size = found.bits // 8
        for memory, offsets, chosen in self.locate(waves, lanes, 0, size * found.components):
            for index, (register, shift) in enumerate(self.places[: found.components] if memory else []):
                value = waves.pick(waves.registers[register], chosen)
                if self.halves:
                    half = (value >> shift).astype(np.int16 if found.number == SINT else U16).astype(U32)
                    value = half if found.is_integer else _widen_half(half)
                assert memory is not None
                memory.store(offsets + index * size, size, [found.to_memory(value)])


def format_step(instruction: Instruction, chip: Chip, locate: Locate) -> Step:
    if "_lds_" in instruction.opcode.name:
        raise NotModelled("formatted loads to LDS are not modelled")
    return _FormattedAccess(instruction, chip, locate).run
