"""Runs on legal IR, whose `uses` are counted, just before selection."""

from wavec.backend.accesses.halves import load_into_half
from wavec.backend.accesses.narrow import narrow_load
from wavec.backend.accesses.neighbours import merge_neighbours
from wavec.ir import ops
from wavec.ir.module import Function
from wavec.ir.values import Value
from wavec.isa.chips import Chip
from wavec.optimise.editor import Editor


def refine_accesses(function: Function, chip: Chip) -> None:
    editor = Editor(function)
    words: dict[Value, list[Value]] = {}
    for block in function.blocks:
        for value in block.values:
            if value.op == ops.WORD and value.args[0].op == ops.INTRINSIC:
                words.setdefault(value.args[0], []).append(value)
            elif value.op == ops.PACK and chip.d16_loads_keep_other_half:
                load_into_half(editor, chip, value)
    for load, taken in words.items():
        if len(taken) == load.uses and len(taken) < load.type.words:
            narrow_load(editor, chip, load, taken)
    editor.commit()
    merge_neighbours(function, chip)
