"""Refuses the attributes and features that ask for something that wavec does not do."""

from wavec.backend.registers.register_limits import follows_convention
from wavec.errors import CompileError
from wavec.ir.module import Function
from wavec.mir.function import MachineFunction
from wavec.native import Final

_UNSUPPORTED: Final = (
    "amdgpu-dynamic-vgpr-block-size", "patchable-function", "patchable-function-entry", "patchable-function-prefix",
    "instrument-function-entry", "instrument-function-exit", "safestack", "sspreq",
)  # fmt: skip


def refuse_unkept_attributes(function: Function) -> None:
    for name, setting in function.attributes.table.items():
        if name in _UNSUPPORTED and setting != "0":
            raise CompileError(f"the attribute {name} is not supported", function.position)
        if name == "section" and setting != ".text" and not setting.startswith(".text."):
            raise CompileError(f"code goes into .text, and cannot go into {setting!r}", function.position)


def refuse_other_convention(function: MachineFunction) -> None:
    """Only at a call can anyone tell how the stack is reached."""
    chip = function.chip
    if chip.switches.get("enable-flat-scratch") and not chip.has_architected_flat_scratch:
        if chip.has_scratch_insts and follows_convention(function):
            message = f"the calling convention of +enable-flat-scratch is not supported on {chip.name}"
            raise CompileError(message, function.position)
