"""Barriers, waits, messages, scheduling hints and the other intrinsics that act on the wave as a whole."""

from __future__ import annotations

from typing import Final

from wavec.backend.legalise.lowering import NO_OPERAND, Lowering
from wavec.ir import ops
from wavec.ir.types import VOID
from wavec.ir.values import Value
from wavec.isa.instruction import Instruction
from wavec.mir import pseudo
from wavec.optimise.builder import word


def _barrier(b: Lowering, call: Value, args: list[Value]) -> Value:
    if b.function.is_kernel and b.target.max_workgroup_size <= b.chip.wave_size:
        b.issue(Instruction(pseudo.SCHEDULE_BARRIER, [], []), VOID, [], ops.WRITES)  # one wave meets only itself
    elif b.has("s_barrier_signal"):
        b.effect("s_barrier_signal", [word(-1)])
        b.effect("s_barrier_wait", [word(0xFFFF)])
    else:
        b.effect("s_barrier", [])
    return NO_OPERAND


HANDLERS: Final = {"amdgcn.s.barrier": _barrier}
