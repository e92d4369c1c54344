"""Flat, global and scratch instructions."""

from wavec.emulator.arrays import U32, U64, Array, uniform
from wavec.emulator.faults import Fault
from wavec.emulator.memory import PRIVATE_APERTURE, SHARED_APERTURE, Piece, subset
from wavec.emulator.operands import reader
from wavec.emulator.transfer import Locate, transfer_step
from wavec.emulator.transposes import transposing_step
from wavec.emulator.waves import Step, Waves
from wavec.isa.chips import Chip
from wavec.isa.instruction import Instruction
from wavec.isa.opcode import FLAT, GLOBAL, STORES
from wavec.isa.operands import ABSENT, FLAT_SCRATCH, NULL

# On gfx7 and gfx8, scratch is found by its offset from a base that the kernel cannot see.
SCRATCH_QUEUE_OFFSET = 0x10000


def flat_step(instruction: Instruction, chip: Chip) -> Step:
    unit = instruction.opcode.unit
    make = _global_locator if unit == GLOBAL else _flat_locator if unit == FLAT else _scratch_locator
    if "_tr_" in instruction.opcode.name:
        return transposing_step(instruction, chip, make(instruction, chip), 0)
    return transfer_step(instruction, chip, make(instruction, chip), data_index=2, by_word=False)


def flat_scratch_value(waves: Waves, chip: Chip) -> Array:
    """What FLAT_SCRATCH must hold before a flat or scratch instruction can reach scratch."""
    if chip.generation >= 9:
        return waves.scratch_addresses().astype(U64)
    value: Array = (waves.scratch_offsets() + SCRATCH_QUEUE_OFFSET) >> 8 << 32 | waves.batch.scratch.stride
    return value.astype(U64)


def locate_in_scratch(waves: Waves, offsets: Array, lanes: Array | None, size: int) -> list[Piece]:
    return waves.batch.scratch.locate(offsets, waves.pick(waves.scratch_bases(), lanes), lanes, size)


def _check_flat_scratch(waves: Waves, chip: Chip) -> None:
    if not chip.has_architected_flat_scratch:
        if (waves.read_pair(FLAT_SCRATCH) != flat_scratch_value(waves, chip)).any():
            raise Fault("accesses scratch, but flat_scratch does not point to this wave's scratch")


def _global_locator(instruction: Instruction, chip: Chip) -> Locate:
    vaddr, saddr = instruction.srcs[:2]
    has_base = saddr.bank != ABSENT and saddr.register != NULL
    read_vector, read_base = reader(vaddr, 1 if has_base else 2), reader(saddr, 2)
    by_lane = "_addtid" in instruction.opcode.name
    offset, stores = uniform(instruction.offset, U64), bool(instruction.opcode.flags & STORES)

    def locate(waves: Waves, lanes: Array | None, displacement: int, size: int) -> list[Piece]:
        addresses = 4 * waves.batch.lane_ids if by_lane else read_vector(waves)
        if has_base:
            addresses = addresses + (read_base(waves) + offset)
        elif instruction.offset:
            addresses = addresses + offset
        return waves.batch.memory.locate(waves.pick(addresses, lanes), lanes, size, stores)

    return locate


def _scratch_locator(instruction: Instruction, chip: Chip) -> Locate:
    read_vector, read_scalar = (reader(source, 1) for source in instruction.srcs[:2])
    offset = uniform(instruction.offset)

    def locate(waves: Waves, lanes: Array | None, displacement: int, size: int) -> list[Piece]:
        _check_flat_scratch(waves, chip)
        return locate_in_scratch(
            waves, waves.pick(read_scalar(waves) + offset + read_vector(waves), lanes), lanes, size
        )

    return locate


def _flat_locator(instruction: Instruction, chip: Chip) -> Locate:
    read = reader(instruction.srcs[0], 2)
    offset = U64.type((instruction.offset if chip.max_flat_offset else 0) % (1 << 64))
    stores = bool(instruction.opcode.flags & STORES)

    def locate(waves: Waves, lanes: Array | None, displacement: int, size: int) -> list[Piece]:
        bases = waves.pick(read(waves), lanes)
        addresses = bases + offset
        if int(bases.max()) < SHARED_APERTURE:
            return waves.batch.memory.locate(addresses, lanes, size, stores)
        # The aperture is chosen before the instruction's offset is added.
        shared, private = (bases >> 32 == aperture >> 32 for aperture in (SHARED_APERTURE, PRIVATE_APERTURE))
        pieces = []
        if shared.any():
            chosen = subset(lanes, shared)
            lds_bases = waves.pick(waves.lds_bases(), chosen)
            pieces += waves.batch.lds.locate(addresses[shared].astype(U32), lds_bases, chosen, size)
        if private.any():
            _check_flat_scratch(waves, chip)
            pieces += locate_in_scratch(waves, addresses[private].astype(U32), subset(lanes, private), size)
        if (rest := ~(shared | private)).any():
            pieces += waves.batch.memory.locate(addresses[rest], subset(lanes, rest), size, stores)
        return pieces

    return locate
