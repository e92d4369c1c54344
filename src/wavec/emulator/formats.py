"""Buffer loads and stores that convert between a format in memory and floats or integers in registers."""

from functools import cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from wavec.emulator.arrays import I32, U16, U32, Array
from wavec.emulator.faults import NotModelled
from wavec.emulator.memory import Piece
from wavec.emulator.transfer import Locate, load_words
from wavec.emulator.waves import Step, Waves
from wavec.isa.chips import Chip
from wavec.isa.instruction import Instruction
from wavec.isa.semantics.rounding import TOWARDS_ZERO, DirectedAlgebra

UNORM, SNORM, USCALED, SSCALED, UINT, SINT, FLOAT = 0, 1, 2, 3, 4, 5, 7
_SIGNED = (SNORM, SSCALED, SINT)
_IN_ORDER = 0o7654  # selects x, y, z and w
_ONE = 0x3F80_0000
_TRUNCATING = DirectedAlgebra(TOWARDS_ZERO, TOWARDS_ZERO)
_HALF_MAGNITUDE_BITS = 15  # floats of 10 and 11 bits are the first of these

# The bits of each component, lowest first, by data format. A format's name lists them the other way round.
_LAYOUTS = {
    1: (8,), 2: (16,), 3: (8, 8), 4: (32,), 5: (16, 16), 6: (11, 11, 10), 7: (10, 11, 11), 8: (2, 10, 10, 10),
    9: (10, 10, 10, 2), 10: (8,) * 4, 11: (32, 32), 12: (16,) * 4, 13: (32,) * 3, 14: (32,) * 4,
}  # fmt: skip


class Component(NamedTuple):
    start: int  # in bits
    bits: int
    number: int

    @property
    def is_integer(self) -> bool:
        return self.number in (UINT, SINT)

    @property
    def greatest(self) -> int:
        return (1 << self.bits - (self.number in _SIGNED)) - 1

    def to_register(self, words: list[Array]) -> Array:
        """From the words of a whole element."""
        on_top = words[self.start // 32] << 32 - self.bits - self.start % 32
        raw: Array = ((on_top.view(I32) if self.number in _SIGNED else on_top) >> 32 - self.bits).view(U32)
        if self.is_integer or self.bits == 32:
            return raw
        if self.number == FLOAT:
            return _widen_half(raw << max(0, _HALF_MAGNITUDE_BITS - self.bits))
        scale = self.greatest if self.number in (UNORM, SNORM) else 1
        value = raw.view(I32) / scale
        converted: Array = (np.maximum(value, -1) if self.number == SNORM else value).astype(np.float32).view(U32)
        return converted

    def to_memory(self, word: Array) -> Array:
        if self.bits == 32:
            return word
        if self.number == FLOAT:
            return _narrow_to_half(word) if self.bits == 16 else _narrow_to_unsigned_float(word, self.bits)
        least = -self.greatest - (self.number != SNORM) if self.number in _SIGNED else 0
        if self.is_integer:
            value = word.view(I32) if self.number == SINT else word
        else:
            scale = self.greatest if self.number in (UNORM, SNORM) else 1
            value = np.rint(np.nan_to_num(word.view(np.float32).astype(float) * scale))
        clamped: Array = value.clip(least, self.greatest).astype(I32).view(U32)
        return clamped & (1 << self.bits) - 1


def _widen_half(word: Array) -> Array:
    return word.astype(U16).view(np.float16).astype(np.float32).view(U32)


def _narrow_to_half(word: Array) -> Array:
    return word.view(np.float32).astype(np.float16).view(U16).astype(U32)


def _truncate_to_half(word: Array) -> Array:
    half: Array = _TRUNCATING.convert(word, 16).astype(U32)
    return half


def _narrow_to_unsigned_float(word: Array, bits: int) -> Array:
    value = word.view(np.float32)
    code = _truncate_to_half(word) >> _HALF_MAGNITUDE_BITS - bits
    return np.where(np.isnan(value), (1 << bits) - 1, np.where(value > 0, code, 0)).astype(U32)


@cache
def _unified_formats(generation: int) -> list[tuple[int, int]]:
    """From gfx10 on, one number counts through the pairs of data and number format that exist."""
    integers = [UNORM, SNORM, USCALED, SSCALED, UINT, SINT]
    by_width = {8: integers, 10: integers, 11: [*integers, FLOAT], 16: [*integers, FLOAT], 32: [UINT, SINT, FLOAT]}
    fewer = {6: [FLOAT], 7: [FLOAT], 8: [UNORM, SNORM, UINT, SINT]} if generation > 10 else {}
    pairs = [(data, number) for data, widths in _LAYOUTS.items() for number in fewer.get(data, by_width[max(widths)])]
    return [(0, 0), *pairs]


def _find_format(instruction: Instruction, chip: Chip, flags: int) -> list[Component]:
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
    widths = _LAYOUTS[data]
    if kind == FLOAT and min(widths) < 10:
        raise NotModelled(f"buffer data format {data} has no floats")
    if kind in _SIGNED and 2 in widths and chip.generation < 9 and "_load_" in instruction.opcode.name:
        raise NotModelled("before gfx9, most chips lose the sign of a 2-bit component, in a way that no manual gives")
    return [Component(start, bits, kind) for start, bits in zip(accumulate(widths, initial=0), widths)]


def _size(components: list[Component]) -> int:
    return sum(component.bits for component in components) // 8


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

    def _load(self, waves: Waves, lanes: Array | None, found: list[Component], selectors: int) -> None:
        size, one = _size(found), 1 if found[0].is_integer else _ONE
        for piece in self.locate(waves, lanes, 0, size):
            values: list[Array] = [
                np.full(len(piece.offsets), constant, U32) for constant in (0, one, 0, 0, 0, 0, 0, one)
            ]
            words = load_words(piece, size)
            values[4 : 4 + len(found)] = [component.to_register(words) for component in found]
            for index, (register, shift) in enumerate(self.places):
                value = values[selectors >> 3 * index & 7]
                if self.halves:
                    kept = waves.pick(waves.registers[register], piece.lanes) & 0xFFFF0000 >> shift
                    value = self._as_half(value, found[0]) << shift | kept
                waves.write_lanes(register, value, piece.lanes)

    def _as_half(self, value: Array, component: Component) -> Array:
        if component.is_integer:
            return value & 0xFFFF
        truncates = component.bits == 32 and self.chip.generation >= 11  # the earlier manuals are silent
        return _truncate_to_half(value) if truncates else _narrow_to_half(value)

    def _store(self, waves: Waves, lanes: Array | None, found: list[Component]) -> None:
        shares_word = found[0].bits % 8 != 0
        if shares_word and len(self.places) < len(found):
            raise NotModelled("a store of only some of the components that share a word is not modelled")
        for piece in self.locate(waves, lanes, 0, _size(found)):
            if piece.memory is None:
                continue
            codes = [(each, self._code(waves, piece, each, *place)) for each, place in zip(found, self.places)]
            if shares_word:
                piece.memory.store(
                    piece.offsets, 4, [np.bitwise_or.reduce([code << each.start for each, code in codes])]
                )
            else:
                for each, code in codes:
                    piece.memory.store(piece.offsets + each.start // 8, each.bits // 8, [code])

    def _code(self, waves: Waves, piece: Piece, component: Component, register: int, shift: int) -> Array:
        value = waves.pick(waves.registers[register], piece.lanes)
        if self.halves:
            half = (value >> shift).astype(np.int16 if component.number == SINT else U16).astype(U32)
            value = half if component.is_integer else _widen_half(half)
        return component.to_memory(value)


def format_step(instruction: Instruction, chip: Chip, locate: Locate) -> Step:
    if "_lds_" in instruction.opcode.name:
        raise NotModelled("formatted loads to LDS are not modelled")
    return _FormattedAccess(instruction, chip, locate).run
