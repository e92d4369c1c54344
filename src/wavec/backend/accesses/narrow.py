"""Shortens a load to the words that are used."""

from wavec.backend.accesses.shapes import most_offset, of_width, plain_words, reshaped
from wavec.ir.types import integer
from wavec.ir.values import Value
from wavec.isa import opcode
from wavec.isa.chips import Chip
from wavec.optimise.editor import Editor


def narrow_load(editor: Editor, chip: Chip, load: Value, taken: list[Value]) -> None:
    """`taken` are the WORD values that are all of its users."""
    instruction, words = load.instruction, plain_words(load)
    if instruction is None or not words:
        return
    first, end = min([word.imm for word in taken]), max([word.imm for word in taken]) + 1
    if instruction.offset + 4 * first > most_offset(chip, load, instruction):
        first = 0
    for count in range(end - first, words):
        start = min(first, words - count)
        narrower = of_width(chip, instruction, count)
        if narrower is not None and not (
            instruction.opcode.unit == opcode.LDS and start % count
        ):  # keeps its alignment
            load.instruction = reshaped(instruction, narrower, instruction.offset + 4 * start)
            load.type, load.text = integer(32 * count), narrower.name
            for word in taken:
                word.imm -= start
                if count == 1:
                    editor.replace(word, load)
            return
