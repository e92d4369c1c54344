"""LDS instructions."""

import numpy as np

from wavec.emulator.arrays import I32, I64, U32, Array
from wavec.emulator.atomics import apply_in_order
from wavec.emulator.faults import Fault, NotModelled
from wavec.emulator.memory import Piece, require
from wavec.emulator.operands import Reader, reader, writer
from wavec.emulator.transfer import Locate, Part, atomic_step, load_step, load_words, store_step, width_of
from wavec.emulator.transposes import transposing_step
from wavec.emulator.waves import Step, Waves
from wavec.isa.chips import Chip
from wavec.isa.instruction import Instruction
from wavec.isa.operands import M0, Operand

_DIRECT_TYPES = {0: (1, False), 1: (2, False), 2: (4, False), 4: (1, True), 5: (2, True)}  # (size, signed)


def lds_step(instruction: Instruction, chip: Chip) -> Step:
    name = instruction.opcode.name
    if instruction.field("gds"):
        raise NotModelled("GDS is not modelled")
    if name in ("ds_append", "ds_consume"):
        return _counter_step(instruction)
    if name == "lds_direct_load":
        return _direct_step(instruction)
    size, displacements = places_of(instruction)
    if "_addtid" in name:
        data, locate = instruction.srcs, _locator(_address_by_lane, chip)
    else:
        data, locate = instruction.srcs[1:], _locator(reader(instruction.srcs[0]), chip)
    if "_tr_" in name:
        return transposing_step(instruction, chip, locate, instruction.offset)
    if name.startswith("ds_load"):
        first = instruction.defs[0].register
        parts = [Part(at, size, first + index * size // 4) for index, at in enumerate(displacements)]
        return load_step(instruction, chip, locate, parts)
    if name.startswith("ds_store_"):
        parts = [Part(at, size, operand.register) for at, operand in zip(displacements, data)]
        return store_step(instruction, locate, parts)
    if "_2addr" in name:
        return atomic_step(instruction, locate, [(at, _registers([each])) for at, each in zip(displacements, data)])
    expected_comes_first = name.startswith("ds_cmpst_")
    return atomic_step(
        instruction, locate, [(instruction.offset, _registers(data[:: -1 if expected_comes_first else 1]))]
    )


def places_of(instruction: Instruction) -> tuple[int, list[int]]:
    """The size of each access of a lane, and how far each lies from the lane's address."""
    name = instruction.opcode.name
    size = width_of(name.replace("bf16", "b32").replace("f16", "b32")).size
    if "_2addr" not in name:
        return size, [instruction.offset]
    scale = size * (64 if "_stride64" in name else 1)
    return size, [(instruction.offset & 255) * scale, (instruction.offset >> 8) * scale]


def _registers(operands: list[Operand]) -> list[int]:
    return [operand.register + word for operand in operands for word in range(operand.size)]


def _address_by_lane(waves: Waves) -> Array:
    return (waves.registers[M0] & 0xFFFF) + 4 * waves.batch.lane_ids


def _locator(read_address: Reader, chip: Chip) -> Locate:
    def locate(waves: Waves, lanes: Array | None, displacement: int, size: int) -> list[Piece]:
        offsets = waves.pick(read_address(waves) + U32.type(displacement), lanes)
        pieces = waves.batch.lds.locate(offsets, waves.pick(waves.lds_bases(), lanes), lanes, size)
        if chip.lds_needs_m0:
            limits = waves.pick(waves.registers[M0], lanes)
            require(offsets + size <= limits, lanes, limits, "accesses LDS beyond the limit of {} bytes in m0")
        if not chip.unaligned_lds:
            aligned = offsets % (16 if size == 12 else size) == 0
            require(aligned, lanes, offsets, "accesses LDS at offset {}, which is misaligned for this chip")
        if chip.lds_offset_needs_positive_base:
            bases = waves.pick(read_address(waves), lanes).view(I32)
            require(
                bases >= 0, lanes, bases, "has the negative LDS address {}, which no offset makes good on this chip"
            )
        return pieces

    return locate


def _direct_step(instruction: Instruction) -> Step:
    """m0 gives an address and a type. The value goes to every quad that has an active lane."""

    def step(everyone: Waves) -> None:
        for m0, waves in everyone.by_value(everyone.registers[M0]):
            if m0 & 3 or m0 >> 16 & 7 not in _DIRECT_TYPES:
                raise Fault(f"finds no aligned address and type in m0, which is {m0:#x}")
            size, signed = _DIRECT_TYPES[m0 >> 16 & 7]
            lanes = np.flatnonzero(waves.pick(waves.active, None).reshape(-1, 4).any(axis=1).repeat(4))
            if len(lanes):
                offsets, bases = np.full(len(lanes), m0 & 0xFFFF, U32), waves.pick(waves.lds_bases(), lanes)
                (piece,) = waves.batch.lds.locate(offsets, bases, lanes, size)
                waves.write_lanes(instruction.defs[0].register, load_words(piece, size, signed)[0], lanes)

    return step


def _counter_step(instruction: Instruction) -> Step:
    """ds_append and ds_consume move a counter by the number of active lanes."""
    operation = np.add if instruction.opcode.name == "ds_append" else np.subtract
    write = writer(instruction.defs[0])

    def step(waves: Waves) -> None:
        lds, first_lanes = waves.batch.lds, np.arange(waves.count, dtype=I64) * waves.lanes
        offsets = waves.pick((waves.registers[M0] & 0xFFFF) + instruction.offset, first_lanes)
        (piece,) = lds.locate(offsets, waves.lds_bases()[:, 0], first_lanes, 4)
        counts = waves.pick(waves.active.sum(axis=1, keepdims=True, dtype=U32), first_lanes)
        write(waves, apply_in_order(operation, lds.words, piece.offsets >> 2, [counts])[:, None])

    return step
