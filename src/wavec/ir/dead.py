"""Removal of values that nothing needs."""

from __future__ import annotations

from wavec.ir import ops
from wavec.ir.module import Function
from wavec.ir.values import Value


def has_effect(value: Value) -> bool:
    """Whether the value has to stay even if nothing uses it."""
    op = value.op
    if op <= ops.ALLOCA:
        return False
    if op == ops.LOAD:
        return value.flags & (ops.VOLATILE | ops.MONOTONIC) != 0
    if ops.CALL <= op <= ops.ASM:
        return value.flags & ops.WRITES != 0
    return True


def remove_dead_values(function: Function) -> None:
    """Also counts each remaining value's `uses`; those of constants mean nothing."""
    for argument in function.arguments:
        argument.uses = 0
    for block in function.blocks:
        for value in block.phis:
            value.uses = 0
        for value in block.values:
            value.uses = 0
    work: list[Value] = []
    for block in function.blocks:
        for value in block.values:
            if has_effect(value):
                work.append(value)
    while work:
        for arg in work.pop().args:
            arg.uses += 1
            if arg.uses == 1 and arg.block is not None and not has_effect(arg):
                work.append(arg)
    for block in function.blocks:
        if block.phis:
            block.phis = [phi for phi in block.phis if phi.uses]
        block.values = [value for value in block.values if value.uses or has_effect(value)]
