"""Removal of values that nothing needs."""

from itertools import count

from wavec.ir import ops
from wavec.ir.module import Function
from wavec.ir.values import Value
from wavec.native import Final, final

_SWEEPS: Final = count(1)  # each has a number of its own, so that no walk is needed to clear the last one's marks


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
    """Also applies forwards, and counts each remaining value's `uses`; those of constants mean nothing."""
    for argument in function.arguments:
        argument.uses = 0
    sweep = _Sweep()
    doubtful: list[list[Value]] = []
    for block in reversed(function.blocks):
        if sweep.visit(block.values):
            doubtful.append(block.values)
        if block.phis and sweep.visit(block.phis):
            doubtful.append(block.phis)
    for values in doubtful:
        sweep.drop_dead(values)


@final
class _Sweep:
    """One walk from last to first. A value that it has passed as unused may still be revived, as by a loop's phi."""

    def __init__(self) -> None:
        self.number: int = next(_SWEEPS)
        self.revived: list[Value] = []

    def visit(self, values: list[Value]) -> bool:
        """Says whether any of them seems dead."""
        doubtful = False
        for value in reversed(values):
            if value.sweep != self.number:
                value.uses = 0
                if value.forward is not None or not has_effect(value):
                    value.sweep, doubtful = -self.number, True
                    continue
                value.sweep = self.number
            self._use_args(value)
            while self.revived:
                self._use_args(self.revived.pop())
        return doubtful

    def _use_args(self, user: Value) -> None:
        args = user.args
        for index in range(len(args)):
            arg = args[index]
            if arg.forward is not None:
                arg = args[index] = arg.resolved()
            if arg.sweep == self.number:
                arg.uses += 1
                continue
            if arg.sweep == -self.number:
                self.revived.append(arg)
            arg.sweep, arg.uses = self.number, 1

    def drop_dead(self, values: list[Value]) -> None:
        kept = 0
        for value in values:
            if value.sweep == self.number:
                values[kept] = value
                kept += 1
        del values[kept:]
