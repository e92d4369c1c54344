"""Finds the values that need new blocks, and has each replaced.

To add an expansion, name it in `_expansion_of`. It writes through the cursor and returns the value's replacement,
which for a void value is any value. What it writes is not looked at again.
"""

from wavec.backend.expand.cursor import Cursor, Expansion, replace_all
from wavec.backend.expand.divide import expand_division, needs_blocks
from wavec.backend.expand.masked import expand_masked
from wavec.backend.expand.quads import expand_quads
from wavec.backend.expand.remainder import expand_remainder
from wavec.backend.expand.transfers import TRANSFERS, expand_transfer
from wavec.errors import CompileError
from wavec.ir import ops
from wavec.ir.module import Function, Module
from wavec.ir.types import VECTOR
from wavec.ir.values import Value
from wavec.native import Final
from wavec.target import Target

_MOST_ELEMENTS: Final = 512  # all are live in the blocks of each, so the work grows with their square


def expand(module: Module, function: Function, target: Target) -> None:
    if target.is_shader:
        expand_quads(Cursor(module, function, target))
    wanted: dict[Value, Expansion] = {}
    for block in function.blocks:
        for value in block.values:
            expansion = _expansion_of(value)
            if expansion is not None:
                _check_length(value)
                wanted[value] = expansion
    if wanted:
        replace_all(Cursor(module, function, target), wanted)


def _check_length(value: Value) -> None:
    for each in [value, *value.args]:
        if each.type.kind == VECTOR and each.type.count > _MOST_ELEMENTS:
            message = f"this takes a branch for each element, so its vectors may have at most {_MOST_ELEMENTS}"
            raise CompileError(message, value.position)


def _expansion_of(value: Value) -> Expansion | None:
    """Runs on every value, so test `value.op` first."""
    if ops.UDIV <= value.op <= ops.SREM:
        return expand_division if needs_blocks(value) else None
    if value.op == ops.INTRINSIC and value.text in TRANSFERS:
        return expand_transfer
    if value.op == ops.FREM and not value.flags & ops.AFN:
        return expand_remainder
    if value.op == ops.INTRINSIC and value.text.startswith("masked."):
        return expand_masked
    return None
