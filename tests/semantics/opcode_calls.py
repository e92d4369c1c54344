"""Calls of opcode meanings, for tests."""

import numpy as np

from wavec.isa.chips import find_chip
from wavec.isa.instruction import Instruction
from wavec.isa.opcode import LANE_MASK, READS_SCC, READS_VCC, VALU
from wavec.isa.semantics import FloatMode, meaning

KEEPING = FloatMode()


def instruction_of(opcode, **modifiers):
    instruction = Instruction(opcode, [], [])
    for name, value in modifiers.items():
        setattr(instruction, name, value)
    return instruction


def source_sizes(opcode):
    """In words; 0 for a truth value."""
    sizes = [0 if slot.type == LANE_MASK and opcode.unit == VALU else slot.size for slot in opcode.srcs]
    if "exec_" in opcode.name:
        return [*sizes, opcode.defs[0].size]
    return sizes + [0] * bool(opcode.flags & (READS_SCC | READS_VCC))


def as_register(value, size):
    if isinstance(value, np.ndarray):
        return value.view(f"u{value.itemsize}").astype(f"u{4 * size}") if size else value
    if isinstance(value, float):
        return as_register(np.array([value], f"f{4 * size}"), size)
    return np.array([value % (1 << 32 * size)], f"u{4 * size}") if size else np.array([bool(value)])


def call(mcpu, name, *sources, mode=KEEPING, previous=0xDEADBEEF, **modifiers):
    chip = find_chip(mcpu)
    opcode = chip.opcode(name)
    found, instruction = meaning(opcode, chip), instruction_of(opcode, **modifiers)
    registers = [as_register(value, size) for value, size in zip(sources, source_sizes(opcode), strict=True)]
    old = as_register(previous, 1) if found.reads_destination(instruction) else None
    with np.errstate(all="ignore"):
        return found.run(instruction, registers, mode, old)


def random_register(generator, size, count):
    if size == 0:
        return generator.random(count) < 0.5
    if size > 2:
        return [random_register(generator, 1, count) for _ in range(size)]
    edges = [0, 1, 2, 31, 32, 0x3C00, 0x7C00, 0x8000, 0xFFFF, 0x3F800000, 0x7F800000, 0x7F800001, 0x80000000, 2**32 - 1]

    def words():
        anything = generator.integers(0, 2**32, count, np.uint32)
        return np.where(generator.random(count) < 0.4, generator.choice(np.array(edges, np.uint32), count), anything)

    return words() if size == 1 else words().astype(np.uint64) << 32 | words()
