"""Instructions whose meaning `isa.semantics` gives: fetch the sources, apply it, write the results."""

from collections.abc import Callable
from typing import Any

import numpy as np

from wavec.emulator.arrays import U32, Array
from wavec.emulator.dpp import find_dpp
from wavec.emulator.faults import NotModelled
from wavec.emulator.operands import (
    CONDITIONS,
    Reader,
    Writer,
    mask_reader,
    mask_writer,
    reader,
    words_reader,
    write_scc,
    writer,
)
from wavec.emulator.waves import Step, Waves
from wavec.isa.chips import Chip
from wavec.isa.constants import is_dot_factor, is_inline
from wavec.isa.instruction import Instruction
from wavec.isa.opcode import LANE_MASK, READS_SCC, READS_VCC, VALU, WRITES_SCC, Opcode, Slot
from wavec.isa.operands import CONSTANT, EXEC, SCC, VCC, Operand, immediate, physical
from wavec.isa.semantics import matrix_meaning, meaning
from wavec.isa.semantics.rounding import algebra_for

Compute = Callable[[Waves], list[Any]]


def arithmetic_step(instruction: Instruction, chip: Chip, rounding: int) -> Step:
    compute, writers = _prepare(instruction, chip, rounding)
    if instruction.dual is not None:
        first, (second, more_writers) = compute, _prepare(instruction.dual, chip, rounding)
        compute, writers = (lambda waves: [*first(waves), *second(waves)]), writers + more_writers

    def step(waves: Waves) -> None:
        for write, result in zip(writers, compute(waves)):
            write(waves, result if type(result) is list or result.ndim == 2 else result.reshape(1, -1))

    return step


def _prepare(instruction: Instruction, chip: Chip, rounding: int) -> tuple[Compute, list[Writer]]:
    found = meaning(instruction.opcode, chip)
    if found is None:
        raise NotModelled("this instruction is not modelled")
    algebra = algebra_for(instruction.opcode, chip, rounding)
    if algebra is None:
        raise NotModelled("the manuals do not say what it gives in this rounding mode")
    run, readers = found.run, _readers(instruction, chip)
    previous = reader(instruction.defs[0]) if found.reads_destination(instruction) else None
    dpp = find_dpp(instruction, chip)

    def compute(waves: Waves) -> list[Any]:
        return run(instruction, [read(waves) for read in readers], waves.mode, previous and previous(waves), algebra)

    def compute_with_dpp(waves: Waves) -> list[Any]:
        assert dpp is not None
        sources = [read(waves) for read in readers]
        sources[0], enabled = dpp.fetch(waves, sources[0])
        results = run(instruction, sources, waves.mode, previous and previous(waves), algebra)
        return [
            result & enabled if result.dtype == bool else np.where(enabled, result, reader(instruction.defs[0])(waves))
            for result in results
        ]

    return compute if dpp is None else compute_with_dpp, _writers(instruction, chip)


def _updates_exec(instruction: Instruction) -> bool:
    return "_saveexec_" in instruction.opcode.name or "_wrexec_" in instruction.opcode.name


def _as_read(operand: Operand, slot: Slot, opcode: Opcode, chip: Chip) -> Operand:
    """From gfx11 on, an inline constant fills both halves of a dot product's factor."""
    if chip.generation < 11 or operand.bank != CONSTANT or not is_dot_factor(opcode, slot):
        return operand
    if not operand.value or not is_inline(operand.value, slot, chip):
        return operand
    if opcode.name == "v_dot2_f32_f16":
        raise NotModelled("the manuals disagree on what an inline constant means as a factor of this instruction")
    return immediate((operand.value & 0xFFFF) * 0x10001)


def _readers(instruction: Instruction, chip: Chip) -> list[Reader]:
    opcode = instruction.opcode
    readers = [
        mask_reader(operand, chip.mask_words)
        if slot.type == LANE_MASK and opcode.unit == VALU
        else reader(_as_read(operand, slot, opcode, chip), slot.size)
        for operand, slot in zip(instruction.srcs, opcode.srcs, strict=True)
    ]
    if _updates_exec(instruction):
        readers.append(reader(physical(EXEC, instruction.defs[0].size)))
    elif opcode.flags & READS_SCC:
        readers.append(CONDITIONS[SCC])
    elif opcode.flags & READS_VCC:
        readers.append(mask_reader(physical(VCC), chip.mask_words))
    return readers


def _writers(instruction: Instruction, chip: Chip) -> list[Writer]:
    opcode = instruction.opcode
    writers = [
        mask_writer(operand) if slot.type == LANE_MASK and opcode.unit == VALU else writer(operand)
        for operand, slot in zip(instruction.defs, opcode.defs, strict=True)
    ]
    if opcode.name.startswith(("v_cmpx", "v_cmpsx")):
        both = [*writers, mask_writer(physical(EXEC))]

        def write_both(waves: Waves, lanes: Array) -> None:
            for write in both:
                write(waves, lanes)

        return [write_both]
    if _updates_exec(instruction):
        writers.append(writer(physical(EXEC, instruction.defs[0].size)))
    return [*writers, write_scc] if opcode.flags & WRITES_SCC else writers


def matrix_step(instruction: Instruction, chip: Chip) -> Step:
    multiply = matrix_meaning(instruction.opcode, chip)
    if multiply is None:
        raise NotModelled("this matrix instruction is not modelled")
    readers = [_matrix_reader(instruction, index) for index in range(len(instruction.srcs))]
    first = instruction.defs[0].register

    def step(waves: Waves) -> None:
        # A matrix instruction ignores exec and the rounding mode.
        for word, value in enumerate(multiply(instruction, [read(waves) for read in readers])):
            waves.registers[first + word] = value

    return step


def _matrix_reader(instruction: Instruction, index: int) -> Reader:
    operand = instruction.srcs[index]
    read_words = words_reader(operand, instruction.opcode.srcs[index].size)
    high_word = operand.value >> 32

    def read(waves: Waves) -> Array:
        words = read_words(waves)
        stacked = np.empty((len(words), *waves.shape), U32)
        for row, word in zip(stacked, words, strict=True):
            row[...] = word
        if instruction.opcode.name.startswith("v_mfma_f64") and operand.register < 0:
            stacked[1::2] = high_word
        return stacked

    return read
