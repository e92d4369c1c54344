"""Instructions that move data between lanes or depend on a lane's number."""

from collections.abc import Callable

import numpy as np

from wavec.emulator.arrays import U32, U64, Array, expand, join
from wavec.emulator.dpp import quad_permutation
from wavec.emulator.operands import reader, writer
from wavec.emulator.waves import Step, Waves
from wavec.isa.chips import Chip
from wavec.isa.instruction import Instruction

# (instruction, chip, waves, *sources) -> result
Function = Callable[..., Array]


def _from_lanes(waves: Waves, value: Array, sources: Array) -> Array:
    if value.shape[1] == 1:
        return value
    if len(sources) == 1:
        moved: Array = value.take(sources[0], axis=1)
    else:
        moved = value.reshape(-1).take(sources + np.arange(0, value.size, waves.lanes)[:, None])
    return moved


def _from_active_lanes(waves: Waves, value: Array, sources: Array) -> Array:
    """An inactive lane gives zero."""
    return _from_lanes(waves, value if waves.all_active else value * waves.active, sources)


def _read_lane(instruction: Instruction, chip: Chip, waves: Waves, value: Array, lane: Array) -> Array:
    return _from_lanes(waves, value, lane & waves.lanes - 1)


def _read_first_lane(instruction: Instruction, chip: Chip, waves: Waves, value: Array) -> Array:
    return _from_lanes(waves, value, waves.active.argmax(axis=1, keepdims=True))


def _count_lower_lanes(instruction: Instruction, chip: Chip, waves: Waves, mask: Array, addend: Array) -> Array:
    below = (U64.type(1) << waves.batch.lane_ids.astype(U64)) - U64.type(1)
    half = (below >> U64.type(32) if "_hi_" in instruction.opcode.name else below).astype(U32)
    total: Array = np.bitwise_count(mask & half) + addend
    return total


def _permute_rows(instruction: Instruction, chip: Chip, waves: Waves, value: Array, *more: Array) -> Array:
    """v_permlane16, v_permlanex16 and their forms that take the lane from a VGPR."""
    name, lane = instruction.opcode.name, waves.batch.lane_ids
    column = more[0] if "_var_" in name else (join(more[0], more[1]) >> (4 * (lane & 15))).astype(U32)
    sources = (lane & 48 ^ (16 if name.startswith("v_permlanex") else 0)) | column & 15
    fetches_inactive, zero_fills = instruction.op_sel & 1, instruction.op_sel & 2
    moved = _from_lanes(waves, value, sources)
    if fetches_inactive:
        return moved
    instead = 0 if zero_fills else waves.registers[instruction.defs[0].register]
    return np.where(_from_lanes(waves, waves.active, sources), moved, instead)


def _swap_halves(instruction: Instruction, chip: Chip, waves: Waves, value: Array) -> Array:
    if waves.lanes == 32:
        return waves.registers[instruction.defs[0].register]
    return _from_lanes(waves, value, waves.batch.lane_ids ^ 32)


def _addressed_lanes(instruction: Instruction, chip: Chip, waves: Waves, address: Array) -> Array:
    reach = 31 if 10 <= chip.generation <= 11 else waves.lanes - 1  # there each half of a wave64 is on its own
    lanes: Array = (address + instruction.offset) >> 2 & reach | waves.batch.lane_ids & (63 - reach)
    return lanes


def _backward_permute(instruction: Instruction, chip: Chip, waves: Waves, address: Array, value: Array) -> Array:
    fetch = _from_lanes if "_fi_" in instruction.opcode.name else _from_active_lanes
    return fetch(waves, value, _addressed_lanes(instruction, chip, waves, address))


def _forward_permute(instruction: Instruction, chip: Chip, waves: Waves, address: Array, value: Array) -> Array:
    targets = _addressed_lanes(instruction, chip, waves, address) + waves.lanes * np.arange(waves.count)[:, None]
    result, active = np.zeros(waves.shape, U32), waves.active_lanes()
    result.reshape(-1)[waves.pick(targets, active)] = waves.pick(value, active)
    return result


def _swizzle(instruction: Instruction, chip: Chip, waves: Waves, value: Array) -> Array:
    pattern, lane = instruction.offset, np.arange(waves.lanes)
    mask, amount = pattern & 31, pattern >> 5 & 31
    if pattern < 0x8000:
        sources = (lane & mask | amount) ^ pattern >> 10
    elif pattern < 0xC000 or chip.generation < 9:
        sources = quad_permutation(pattern, lane)
    elif pattern < 0xE000:
        sources = lane & mask | (lane + (-amount if pattern & 0x400 else amount)) & ~mask
    else:
        reversed_bits = sum((lane >> bit & 1) << 4 - bit for bit in range(5))
        sources = reversed_bits >> mask.bit_count() | lane & mask
    return _from_active_lanes(waves, value, (sources & 31 | lane & 32)[None])


_FUNCTIONS: dict[str, Function] = {
    "v_readlane_b32": _read_lane,
    "v_readfirstlane_b32": _read_first_lane,
    "v_mbcnt_lo_u32_b32": _count_lower_lanes,
    "v_mbcnt_hi_u32_b32": _count_lower_lanes,
    "v_permlane16_b32": _permute_rows,
    "v_permlanex16_b32": _permute_rows,
    "v_permlane16_var_b32": _permute_rows,
    "v_permlanex16_var_b32": _permute_rows,
    "v_permlane64_b32": _swap_halves,
    "ds_bpermute_b32": _backward_permute,
    "ds_bpermute_fi_b32": _backward_permute,
    "ds_permute_b32": _forward_permute,
    "ds_swizzle_b32": _swizzle,
}


def _write_lane_step(instruction: Instruction, chip: Chip) -> Step:
    register = instruction.defs[0].register
    value, lane = map(reader, instruction.srcs[:2])

    def step(waves: Waves) -> None:
        chosen = waves.batch.lane_ids == lane(waves) & waves.lanes - 1
        waves.registers[register] = np.where(chosen, value(waves), waves.registers[register])

    return step


def _swapped_registers(instruction: Instruction) -> tuple[int, int]:
    return instruction.defs[0].register, instruction.srcs[0].register


def _swap_step(instruction: Instruction, chip: Chip) -> Step:
    first, second = _swapped_registers(instruction)

    def step(waves: Waves) -> None:
        old = waves.registers[first]
        waves.write_active(first, waves.registers[second])
        waves.write_active(second, old)

    return step


def _swap_16_bits_step(instruction: Instruction, chip: Chip) -> Step:
    first, second = _swapped_registers(instruction)
    first_shift, second_shift = 16 * (instruction.op_sel >> 3 & 1), 16 * (instruction.op_sel & 1)

    def step(waves: Waves) -> None:
        difference = (waves.registers[first] >> first_shift ^ waves.registers[second] >> second_shift) & 0xFFFF
        waves.write_active(first, waves.registers[first] ^ difference << first_shift)
        waves.write_active(second, waves.registers[second] ^ difference << second_shift)

    return step


def _swap_rows_step(instruction: Instruction, chip: Chip) -> Step:
    """The first register's odd groups of 16 or 32 lanes change places with the second's even ones."""
    first, second = _swapped_registers(instruction)
    distance = 16 if instruction.opcode.name.startswith("v_permlane16") else 32

    def step(waves: Waves) -> None:
        lane = waves.batch.lane_ids
        left, right = (expand(waves.registers[register], waves.shape) for register in (first, second))
        waves.write_active(first, np.where(lane & distance, _from_lanes(waves, right, lane ^ distance), left))
        waves.write_active(second, np.where(lane & distance, right, _from_lanes(waves, left, lane ^ distance)))

    return step


_STEPS: dict[str, Callable[[Instruction, Chip], Step]] = {
    "v_writelane_b32": _write_lane_step,
    "v_swap_b32": _swap_step,
    "v_swap_b16": _swap_16_bits_step,
    "v_permlane16_swap_b32": _swap_rows_step,
    "v_permlane32_swap_b32": _swap_rows_step,
}


def cross_lane_step(instruction: Instruction, chip: Chip) -> Step | None:
    name = instruction.opcode.name
    if name in _STEPS:
        return _STEPS[name](instruction, chip)
    function = _FUNCTIONS.get(name)
    if function is None:
        return None
    readers, write = [reader(source) for source in instruction.srcs], writer(instruction.defs[0])
    return lambda waves: write(waves, function(instruction, chip, waves, *[read(waves) for read in readers]))
