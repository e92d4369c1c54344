"""What a vector memory instruction does once its addresses are known: load, store, or update atomically."""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from wavec.emulator.arrays import I32, U32, Array, join, split
from wavec.emulator.atomics import Operation, apply_in_order, find_operation
from wavec.emulator.faults import NotModelled
from wavec.emulator.memory import Piece, require
from wavec.emulator.waves import Step, Waves
from wavec.isa.chips import Chip
from wavec.isa.instruction import Instruction
from wavec.isa.operands import M0

# (waves, lanes, displacement, size) -> where those lanes find `size` bytes, `displacement` past their address
Locate = Callable[[Waves, Array | None, int, int], list[Piece]]

_WIDTH = re.compile(r"_([buif])(\d+)(?=_|$)")
_ATOMIC = re.compile(r"(?:ds|\w+_atomic)_(\w+?)_([buif]\d+|bf16)$")
_ATOMIC_SYNONYMS = {"storexchg": "swap", "cmpstore": "cmpswap", "cmpst": "cmpswap"}
_NOT_MODELLED = ("_src2_", "_bvh_")


class Part(NamedTuple):
    """A run of bytes that an instruction moves, and the first register that holds them."""

    displacement: int
    size: int
    register: int


class Width(NamedTuple):
    size: int
    signed: bool


def width_of(name: str) -> Width:
    match = _WIDTH.search(name)
    if match is None or any(word in name for word in _NOT_MODELLED):
        raise NotModelled("this memory instruction is not modelled")
    return Width(int(match[2]) // 8, match[1] == "i")


def load_words(piece: Piece, size: int, signed: bool = False) -> list[Array]:
    if piece.memory is None:
        return [np.zeros(len(piece.offsets), U32)] * -(-size // 4)
    words = piece.memory.load(piece.offsets, size)
    if signed:
        return [((words[0] << 32 - 8 * size).view(I32) >> 32 - 8 * size).view(U32)]
    return words


def _for_active_lanes(action: Callable[[Waves, Array | None], None]) -> Step:
    def step(waves: Waves) -> None:
        lanes = waves.active_lanes()
        if lanes is None or len(lanes):
            action(waves, lanes)

    return step


def load_step(instruction: Instruction, chip: Chip, locate: Locate, parts: list[Part]) -> Step:
    name = instruction.opcode.name
    signed, is_half, shift = width_of(name).signed, "_d16" in name, 16 if "_hi" in name else 0
    kept = U32.type(0xFFFF0000 >> shift if chip.d16_loads_keep_other_half else 0)

    def load(waves: Waves, lanes: Array | None) -> None:
        # Find every address first: the results may overwrite the registers that hold them.
        located = [(part, piece) for part in parts for piece in locate(waves, lanes, part.displacement, part.size)]
        for part, piece in located:
            for register, word in enumerate(load_words(piece, part.size, signed), part.register):
                if is_half:
                    word = (word & 0xFFFF) << shift | waves.pick(waves.registers[register], piece.lanes) & kept
                waves.write_lanes(register, word, piece.lanes)

    return _for_active_lanes(load)


def store_step(instruction: Instruction, locate: Locate, parts: list[Part]) -> Step:
    is_high = "_hi" in instruction.opcode.name

    def store(waves: Waves, lanes: Array | None) -> None:
        for displacement, size, register in parts:
            for memory, offsets, chosen in locate(waves, lanes, displacement, size):
                if memory is not None:
                    words = [waves.pick(waves.registers[register + word], chosen) for word in range(-(-size // 4))]
                    memory.store(offsets, size, [words[0] >> 16] if is_high else words)

    return _for_active_lanes(store)


def load_to_lds_step(instruction: Instruction, locate: Locate, parts: list[Part]) -> Step:
    """Each lane's data goes to its own slot after the address in m0."""
    size, signed = width_of(instruction.opcode.name)
    slot = 4 if size <= 4 else 16

    def load(waves: Waves, lanes: Array | None) -> None:
        lds = waves.batch.lds
        slots = (waves.registers[M0] & 0x3FFFF) + instruction.offset % (1 << 32) + waves.batch.lane_ids * slot
        for displacement, part_size, _ in parts:
            for piece in locate(waves, lanes, displacement, part_size):
                words = load_words(piece, part_size, signed)
                offsets, bases = (
                    waves.pick(slots + displacement, piece.lanes),
                    waves.pick(waves.lds_bases(), piece.lanes),
                )
                lds.store(lds.locate(offsets, bases, piece.lanes, 4 * len(words))[0].offsets, 4 * len(words), words)

    return _for_active_lanes(load)


class Atomic:
    """The operation that an atomic opcode names."""

    def __init__(self, name: str) -> None:
        match = _ATOMIC.match(re.sub("_rtn|_2addr|_stride64", "", name))
        found = match and find_operation(_ATOMIC_SYNONYMS.get(match[1], match[1]), match[2])
        if not found:
            raise NotModelled("this atomic operation is not modelled")
        self.operation: Operation = found[0]
        self.dtype = found[1]
        self.size = self.dtype.itemsize

    def apply(self, piece: Piece, words: list[Array]) -> list[Array]:
        """`words` are those of all operands, for the piece's lanes. Returns the words that were in memory."""
        if piece.memory is None:
            return load_words(piece, self.size)
        offsets = piece.offsets
        require(offsets % self.size == 0, piece.lanes, offsets, "is atomic, and misaligned at offset {}")
        values = words if self.size == 4 else [join(*pair) for pair in zip(words[::2], words[1::2], strict=True)]
        operands = [value.view(self.dtype) for value in values]
        found = apply_in_order(self.operation, piece.memory.typed(self.dtype), offsets // self.size, operands)
        return [found.view(U32)] if self.size == 4 else list(split(found))


def atomic_step(instruction: Instruction, locate: Locate, updates: list[tuple[int, list[int]]]) -> Step:
    """Each update is a displacement and the registers of its operands."""
    atomic = Atomic(instruction.opcode.name)
    first = instruction.defs[0].register if instruction.defs else None

    def update(waves: Waves, lanes: Array | None) -> None:
        results = []
        for index, (displacement, registers) in enumerate(updates):
            for piece in locate(waves, lanes, displacement, atomic.size):
                found = atomic.apply(piece, [waves.pick(waves.registers[each], piece.lanes) for each in registers])
                results += [(word, value, piece.lanes) for word, value in enumerate(found, index * len(found))]
        if first is not None:
            for word, value, chosen in results:
                waves.write_lanes(first + word, value, chosen)

    return _for_active_lanes(update)


def transfer_step(instruction: Instruction, chip: Chip, locate: Locate, data_index: int, by_word: bool) -> Step:
    """A flat, global, scratch or buffer instruction. With `by_word`, each word has an address of its own."""
    name = instruction.opcode.name
    if "_atomic_" in name:
        data = instruction.srcs[data_index]
        return atomic_step(instruction, locate, [(0, list(range(data.register, data.register + data.size)))])
    size = width_of(name).size
    stores, to_lds = "_store_" in name, "_lds_" in name
    first = 0 if to_lds else (instruction.srcs[data_index] if stores else instruction.defs[0]).register
    parts = [Part(0, size, first)]
    if by_word and size > 4:
        parts = [Part(4 * word, 4, first + word) for word in range(size // 4)]
    if to_lds and stores:
        raise NotModelled("stores from LDS are not modelled")
    if to_lds:
        return load_to_lds_step(instruction, locate, parts)
    return store_step(instruction, locate, parts) if stores else load_step(instruction, chip, locate, parts)
