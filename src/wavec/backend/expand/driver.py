"""Finds the values that need new blocks, and has each replaced.

To add an expansion, name it in `_expansion_of`. It writes through the cursor and returns the value's replacement,
which for a void value is any value. What it writes is not looked at again.
"""

from __future__ import annotations

from collections.abc import Callable

from wavec.backend.expand.calls import expand_dynamic_alloca, expand_indirect_call
from wavec.backend.expand.cursor import Cursor
from wavec.ir import ops
from wavec.ir.module import Function, Module
from wavec.ir.values import Block, Value
from wavec.target import Target

Expansion = Callable[[Cursor, Value], Value]


def expand(module: Module, function: Function, target: Target) -> None:
    wanted: dict[Value, Expansion] = {}
    blocks: dict[Block, None] = {}
    for block in function.blocks:
        for value in block.values:
            expansion = _expansion_of(value, target)
            if expansion is not None:
                wanted[value], blocks[block] = expansion, None
    if wanted:
        cursor = Cursor(module, function, target)
        for block in blocks:
            _rewrite(cursor, block, wanted)
        function.apply_forwards()


def _expansion_of(value: Value, target: Target) -> Expansion | None:
    """Runs on every value, so test `value.op` first."""
    if value.op == ops.CALL and value.args[0].op != ops.SYMBOL:
        return expand_indirect_call
    if value.op == ops.ALLOCA and value.args[0].op != ops.CONST:
        return expand_dynamic_alloca
    return None


def _rewrite(cursor: Cursor, block: Block, wanted: dict[Value, Expansion]) -> None:
    values, succs = block.values, block.succs
    block.values, block.succs, cursor.block = [], [], block
    for value in values:
        expansion = wanted.get(value)
        if expansion is None:
            cursor.block.append(value)
            continue
        cursor.position = value.position
        value.args = [arg.resolved() for arg in value.args]
        value.forward = expansion(cursor, value)
    cursor.block.succs = succs
    for succ in succs:
        succ.preds[succ.preds.index(block)] = cursor.block
