"""Loads a kernel's hidden arguments together with the others, so that one wait serves them all."""

from wavec.ir import ops
from wavec.ir.module import Function
from wavec.ir.values import Block, Value
from wavec.isa.instruction import ORDERED
from wavec.isa.opcode import SMEM
from wavec.native import Final

_MAX_WORDS: Final = 6  # that hold SGPRs from the kernel's start instead


def load_arguments_early(function: Function, segment_size: int) -> None:
    """On legal IR. What lies within the segment is there on every path, and never changes."""
    entry, words = function.blocks[0], 0
    for block in function.blocks[1:]:
        for load in [value for value in block.values if _loads_argument(value, entry, segment_size)]:
            words += load.type.words
            if words > _MAX_WORDS:
                return
            block.values.remove(load)
            last = entry.values.pop()
            entry.append(load)
            entry.values.append(last)


def _loads_argument(value: Value, entry: Block, segment_size: int) -> bool:
    load = value.instruction
    if value.op != ops.INTRINSIC or load is None or load.opcode.unit != SMEM or len(value.args) != 2:
        return False
    base, displacement = value.args
    if base.op != ops.TUPLE or base.block is not entry or displacement.op != ops.UNDEF or value.flags & ops.WRITES:
        return False
    is_segment = all(word.op == ops.INPUT and word.text == "kernarg_segment_ptr" for word in base.args)
    return is_segment and load.alias != ORDERED and 0 <= load.offset <= segment_size - 4 * value.type.words
