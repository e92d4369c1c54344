"""Intrinsics that have no IR operation of their own."""

from __future__ import annotations

from wavec.backend.legalise import inputs
from wavec.backend.legalise.lowering import Lowering
from wavec.backend.legalise.matrix import lower_matrix
from wavec.ir import ops
from wavec.ir.types import VOID
from wavec.ir.values import Value, undef
from wavec.isa.instruction import Instruction
from wavec.mir import pseudo
from wavec.optimise.builder import word


def lower_intrinsic(b: Lowering, call: Value, args: list[Value]) -> Value:
    name = call.text.removeprefix("amdgcn.")
    if name.startswith("workitem.id."):
        return inputs.workitem_id(b, "xyz".index(name[-1]))
    if name.startswith("workgroup.id."):
        return inputs.workgroup_id(b, "xyz".index(name[-1]))
    if name in ("dispatch.ptr", "queue.ptr", "dispatch.id", "kernarg.segment.ptr"):
        return inputs.input_pair(b, name.replace(".", "_"))
    if name == "implicitarg.ptr":
        return inputs.implicit_arguments(b)
    if name == "s.barrier":
        _barrier(b)
        return undef(VOID)
    if name.startswith(("wmma.", "mfma.")):
        return lower_matrix(b, call, args)
    return b.refuse(f"llvm.{call.text}")


def _barrier(b: Lowering) -> None:
    if b.function.is_kernel and b.target.max_workgroup_size <= b.chip.wave_size:
        b.issue(Instruction(pseudo.SCHEDULE_BARRIER, [], []), VOID, [], ops.WRITES)  # one wave meets only itself
    elif b.has("s_barrier_signal"):
        b.effect("s_barrier_signal", [word(-1)])
        b.effect("s_barrier_wait", [word(0xFFFF)])
    else:
        b.effect("s_barrier", [])
