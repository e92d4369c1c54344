"""Sends each intrinsic that has no IR operation of its own to the module for its family."""

from wavec.backend.legalise import (
    arithmetic,
    buffers,
    environment,
    float_environment,
    float_intrinsics,
    generic,
    graphics,
    images,
    lanes,
    matrix,
    medians,
    small_floats,
    special_accesses,
    wave_control,
)
from wavec.backend.legalise.lowering import Handler, Lowering
from wavec.ir.values import Value
from wavec.native import Final

# By name without `llvm.`, or by its first dotted words. The longest key that fits wins.
_HANDLERS: Final[dict[str, Handler]] = {
    **buffers.HANDLERS,
    **special_accesses.HANDLERS,
    **environment.HANDLERS,
    **float_environment.HANDLERS,
    **float_intrinsics.HANDLERS,
    **arithmetic.HANDLERS,
    **generic.HANDLERS,
    **graphics.HANDLERS,
    **images.HANDLERS,
    **lanes.HANDLERS,
    **matrix.HANDLERS,
    **medians.HANDLERS,
    **small_floats.HANDLERS,
    **wave_control.HANDLERS,
}


def lower_intrinsic(b: Lowering, call: Value, args: list[Value]) -> Value:
    name = call.text
    while name:
        handler = _HANDLERS.get(name)
        if handler is not None:
            return handler(b, call, args)
        name = name.rpartition(".")[0]
    return b.refuse(f"llvm.{call.text}")
