"""Buffer instructions: addresses from a resource descriptor, with the hardware's range checks."""

import numpy as np

from wavec.emulator.arrays import I32, I64, U32, U64, WORD_MASK, Array
from wavec.emulator.faults import Fault, NotModelled
from wavec.emulator.flat import locate_in_scratch
from wavec.emulator.formats import format_step
from wavec.emulator.memory import BUFFER_BASE, SCRATCH_BASE, Piece, require, subset
from wavec.emulator.operands import reader
from wavec.emulator.transfer import transfer_step
from wavec.emulator.waves import Step, Waves
from wavec.isa.chips import Chip
from wavec.isa.instruction import Instruction
from wavec.isa.opcode import STORES

_ADD_LANE = 1 << 23
_ADDRESS_BITS = (1 << 48) - 1


def scratch_resource(address: int, chip: Chip) -> int:
    """The 128-bit descriptor of swizzled scratch: a word from each lane in turn, with no limit."""
    swizzle = 1 << (30 if chip.generation >= 11 else 31)
    index_stride = (3 if chip.wave_size == 64 else 2) << 21
    by_generation = 1 << 19 if chip.generation < 9 else 0 if chip.generation == 9 else 2 << 28
    return address | swizzle << 32 | WORD_MASK << 64 | (_ADD_LANE | index_stride | by_generation) << 96


class Resource:
    """The fields of each wave's descriptor, as int64 columns."""

    def __init__(self, words: list[Array], chip: Chip) -> None:
        low, high, self.records, self.flags = (word.astype(I64) for word in words)
        self.base = (high & 0xFFFF) << 32 | low
        self.stride = high >> 16 & 0x3FFF
        self.swizzle = high >> (30 if chip.generation >= 11 else 31)


class _Addressing:
    def __init__(self, instruction: Instruction, chip: Chip) -> None:
        vaddr, resource, soffset = instruction.srcs[:3]
        self.chip = chip
        self.vaddr = vaddr.register
        self.read_resource = reader(resource, 4)
        self.read_soffset = reader(soffset, 1)
        self.offset = instruction.offset
        self.has_index = bool(instruction.field("idxen"))
        self.has_offset = bool(instruction.field("offen"))
        self.has_pointer = bool(instruction.field("addr64"))
        self.stores = bool(instruction.opcode.flags & STORES)

    def locate(self, waves: Waves, lanes: Array | None, displacement: int, size: int) -> list[Piece]:
        resource = Resource(self.read_resource(waves), self.chip)
        soffset = self.read_soffset(waves).astype(I64)
        start = resource.base + soffset
        if self.has_pointer:
            addresses = waves.read_pair(self.vaddr) + (start + self.offset + displacement).view(U64)
            return waves.batch.memory.locate(waves.pick(addresses & _ADDRESS_BITS, lanes), lanes, size, self.stores)
        offset = waves.registers[self.vaddr + self.has_index] if self.has_offset else waves.batch.lane_ids[:, :1]
        offset = offset + U32.type(self.offset + displacement)
        if ((resource.base >= SCRATCH_BASE) & (resource.base < BUFFER_BASE - (1 << 32))).any():
            return self._locate_in_scratch(waves, lanes, size, resource, start, offset)
        index = waves.batch.lane_ids * (resource.flags & _ADD_LANE != 0).astype(I64)
        index = index + waves.registers[self.vaddr] if self.has_index else index
        offset = offset.astype(I64)
        addresses = waves.pick((start + self._place(resource, index, offset)).view(U64), lanes)
        inside = waves.pick(self._in_range(resource, index, offset, soffset, size), lanes)
        if inside.all():
            return waves.batch.memory.locate(addresses, lanes, size, self.stores)
        pieces = [Piece(None, addresses[~inside], subset(lanes, ~inside))]
        if inside.any():
            pieces += waves.batch.memory.locate(addresses[inside], subset(lanes, inside), size, self.stores)
        return pieces

    def _place(self, resource: Resource, index: Array, offset: Array) -> Array:
        linear: Array = index * resource.stride + offset
        if not resource.swizzle.any():
            return linear
        group = 8 << (resource.flags >> 21 & 3)
        element = 2 << (resource.flags >> 19 & 3 if self.chip.generation < 9 else resource.swizzle)
        swizzled = (index // group * resource.stride + offset // element * element) * group
        swizzled = swizzled + index % group * element + offset % element
        return np.where(resource.swizzle, swizzled, linear)

    def _in_range(self, resource: Resource, index: Array, offset: Array, soffset: Array, size: int) -> Array:
        """From gfx10 on, the descriptor chooses the check."""
        if self.chip.generation < 10:
            return self._in_range_by_addressing(resource, index, offset, soffset)
        records, stride, check = resource.records, resource.stride, resource.flags >> 28 & 3
        structured = (index < records) & (offset + size <= stride)
        raw = np.where((resource.swizzle != 0) & (stride != 0), structured, offset + size <= records - soffset)
        return np.where(
            check < 2, np.where(check == 0, structured, index < records), np.where(check == 2, records != 0, raw)
        )

    def _in_range_by_addressing(self, resource: Resource, index: Array, offset: Array, soffset: Array) -> Array:
        generation = self.chip.generation
        unchecked = (resource.flags & _ADD_LANE != 0) & (not self.has_index)
        by_index = (resource.stride != 0) & (self.has_index or generation < 9)
        if generation == 8:  # records are bytes unless the buffer is swizzled
            by_index, offset = by_index & (resource.swizzle != 0), index * resource.stride + offset
        position = np.where(by_index, index, offset + soffset if generation < 9 else offset)
        return np.where(unchecked, True, position < resource.records)

    def _locate_in_scratch(
        self, waves: Waves, lanes: Array | None, size: int, resource: Resource, start: Array, offset: Array
    ) -> list[Piece]:
        """The wave's part of the address counts bytes of all lanes together; the lane's part counts its own."""
        interleaved = (resource.flags & _ADD_LANE != 0) & (8 << (resource.flags >> 21 & 3) == waves.lanes)
        if self.has_index or not (interleaved & (resource.swizzle != 0)).all():
            raise Fault("accesses scratch through a descriptor that is not swizzled by lane")
        frame = start - waves.scratch_addresses()
        if (frame % (4 * waves.lanes)).any():
            raise Fault("accesses scratch at a wave offset that is not a whole number of words for each lane")
        if self.has_offset and self.chip.generation < 9:
            bases = waves.pick(waves.registers[self.vaddr], lanes).view(I32)
            require(
                bases >= 0, lanes, bases, "has the negative scratch address {}, which fails this chip's range check"
            )
        return locate_in_scratch(waves, waves.pick((frame // waves.lanes).astype(U32) + offset, lanes), lanes, size)


def buffer_step(instruction: Instruction, chip: Chip) -> Step:
    if instruction.field("tfe"):
        raise NotModelled("texture fault reporting is not modelled")
    locate = _Addressing(instruction, chip).locate
    if "_format_" in instruction.opcode.name:
        return format_step(instruction, chip, locate)
    return transfer_step(instruction, chip, locate, data_index=3, by_word=True)
