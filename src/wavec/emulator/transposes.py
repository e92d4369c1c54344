"""Loads that transpose a matrix: each lane reads a run of elements, and the elements change lanes."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from wavec.emulator.arrays import U8, U32, Array
from wavec.emulator.faults import NotModelled
from wavec.emulator.memory import require
from wavec.emulator.transfer import Locate, load_words, width_of
from wavec.emulator.waves import Step, Waves
from wavec.isa.chips import Chip
from wavec.isa.instruction import Instruction
from wavec.isa.opcode import LDS

_GROUP = 16  # no element leaves its group of so many lanes


class _Layout(NamedTuple):
    """With n elements in a run, lane l gets element l % n of n runs."""

    element_bits: int
    lanes: int  # how many give an address
    source: Callable[[Array, Array], Array]  # (lane in the group, item of its result) -> the lane that reads it


_LAYOUTS = {
    "ds_load_b64_tr_b16": _Layout(16, 64, lambda lane, item: 4 * item + lane // 4),
    "ds_load_b64_tr_b8": _Layout(8, 64, lambda lane, item: 2 * item + lane // 8),
    "ds_load_b64_tr_b4": _Layout(4, 64, lambda lane, item: item),
    "global_load_tr_b128": _Layout(16, 32, lambda lane, item: lane // 8 * 8 + item),
    "global_load_tr_b64": _Layout(8, 32, lambda lane, item: item // 4 * 8 + lane // 8 * 4 + item % 4),
}


def _origins(layout: _Layout, run: int, wave_size: int) -> Array:
    """For each lane and item of the result, which of all the elements that the wave has read goes there."""
    lane, item = np.indices((layout.lanes, run))
    origins = (lane - lane % _GROUP + layout.source(lane % _GROUP, item)) * run + lane % run
    # Where 32 lanes read for 64, the upper lanes take the second half of each result, as WMMA expects.
    return np.concatenate(np.hsplit(origins, wave_size // layout.lanes))


def transposing_step(instruction: Instruction, chip: Chip, locate: Locate, displacement: int) -> Step:
    name, first = instruction.opcode.name, instruction.defs[0].register
    if name not in _LAYOUTS:
        raise NotModelled("the manual does not say which lane gets which element, and other sources disagree")
    layout, size = _LAYOUTS[name], width_of(name).size
    origins = _origins(layout, 8 * size // layout.element_bits, chip.wave_size)
    alignment = size if instruction.opcode.unit == LDS else 1

    def step(waves: Waves) -> None:
        active = np.broadcast_to(waves.active, waves.shape)
        rows = np.flatnonzero(active.any(axis=1))
        if not len(rows):
            return
        lanes = rows[:, None] * waves.lanes + np.arange(waves.lanes)
        require(active[rows].ravel(), lanes.ravel(), lanes.ravel(), "transposes, which needs every lane to be active")
        runs = np.empty((active.size, size // 4), U32)
        for piece in locate(waves, lanes[:, : layout.lanes].ravel(), displacement, size):
            aligned = piece.offsets % alignment == 0
            require(aligned, piece.lanes, piece.offsets, f"transposes from an address not aligned to {size} bytes")
            runs[piece.lanes] = np.stack(load_words(piece, size), axis=1)
        bits = np.unpackbits(runs[lanes].view(U8), bitorder="little").reshape(len(rows), -1, layout.element_bits)
        words = np.packbits(bits[:, origins], bitorder="little").view(U32).reshape(lanes.size, -1)
        for register, word in enumerate(words.T, first):
            waves.write_lanes(register, word, lanes.ravel())

    return step
