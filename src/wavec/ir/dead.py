"""Removal of values that nothing needs."""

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
    work: list[Value] = []
    unreached = 0
    for block in function.blocks:
        for value in block.phis:
            value.uses = 0
        unreached += len(block.phis)
        for value in block.values:
            value.uses = 0
            if has_effect(value):
                work.append(value)
            else:
                unreached += 1
    while work:
        for arg in work.pop().args:
            arg.uses += 1
            if arg.uses == 1 and arg.block is not None and not has_effect(arg):
                work.append(arg)
                unreached -= 1
    for block in function.blocks:
        if not unreached:
            break
        unreached -= _drop_dead(block.phis) + _drop_dead(block.values)


def _drop_dead(values: list[Value]) -> int:
    """Returns how many went."""
    kept = 0
    for value in values:
        if value.uses or has_effect(value):
            values[kept] = value
            kept += 1
    dropped = len(values) - kept
    if dropped:
        del values[kept:]
    return dropped
