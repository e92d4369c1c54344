"""Calls and allocas that a wave can only do once for all its lanes."""

from __future__ import annotations

from typing import Final

from wavec.backend.divergence import is_read_only
from wavec.backend.expand.cursor import Cursor
from wavec.ir import ops
from wavec.ir.module import Function
from wavec.ir.types import I32, I64, VOID
from wavec.ir.values import Value, constant, undef

_MAX_STEPS: Final = 32


def is_plainly_uniform(function: Function, root: Value) -> bool:
    """A short search, since divergence is not known yet."""
    work = [root]
    for _ in range(_MAX_STEPS):
        value = work.pop()
        if value.op == ops.ARGUMENT:
            if not function.is_kernel and not function.params[value.imm].has("inreg"):
                return False
        elif value.op == ops.PHI or (value.op > ops.PTRADD and not (value.op == ops.LOAD and is_read_only(value))):
            return False
        work += value.args
        if not work:
            return True
    return False


def expand_indirect_call(cursor: Cursor, call: Value) -> Value:
    """Each round serves the lanes that have the same callee as the first one."""
    if is_plainly_uniform(cursor.function, call.args[0]):
        return _repeated(cursor, call, call.args)
    pointer = cursor.emit(ops.PTRTOINT, I64, [call.args[0]])
    header = cursor.begin_loop()
    first = cursor.intrinsic("amdgcn.readfirstlane", I64, [pointer], ops.CONVERGENT)
    is_served = cursor.compare(ops.EQ, pointer, first)
    waiting = cursor.begin_if(is_served)
    result = _repeated(cursor, call, [cursor.emit(ops.INTTOPTR, call.args[0].type, [first]), *call.args[1:]])
    cursor.end_if(waiting)
    if call.type is not VOID:
        result = cursor.phi([result, undef(call.type)])
    cursor.end_loop(header, is_served)
    return result


def expand_dynamic_alloca(cursor: Cursor, alloca: Value) -> Value:
    """All lanes share the stack pointer, so each gets what the greediest asks for."""
    size = alloca.args[0]
    if not is_plainly_uniform(cursor.function, size):
        size = cursor.intrinsic("amdgcn.wave.reduce.umax", I32, [size, constant(I32, 0)], ops.CONVERGENT)
    return _repeated(cursor, alloca, [size])


def _repeated(cursor: Cursor, original: Value, args: list[Value]) -> Value:
    value = cursor.emit(original.op, original.type, args, original.imm, original.flags)
    value.site = original.site
    return value
