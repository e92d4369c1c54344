"""The registers that LLVM's calling conventions give a meaning to."""

from wavec.isa.chips import Chip
from wavec.isa.instruction import Instruction
from wavec.isa.operands import FIRST_AGPR, FIRST_VGPR, VCC
from wavec.mir.function import CALLABLE, MachineFunction
from wavec.mir.slots import FIRST_LANE_SLOT
from wavec.native import Final

SCRATCH_RESOURCE: Final = 0  # four SGPRs, on chips without architected flat scratch
RETURN_ADDRESS: Final = 30
STACK_POINTER: Final = 32
FRAME_POINTER: Final = 33
# The incoming stack pointer, in a frame that is realigned. LLVM's choice, s34, does not survive an amdgpu_gfx callee.
BASE_POINTER: Final = 64
STACK_ALIGN: Final = 16
# No convention passes or preserves anything in these, so a callable function keeps them for its own set-up.
FIRST_SPARE_SGPR: Final = 40
SPARE_SGPRS: Final = 6


def is_preserved(register: int, chip: Chip, graphics: bool) -> bool:
    """Whether a callee leaves the register as it was. `graphics` means the amdgpu_gfx convention."""
    if register >= FIRST_LANE_SLOT:
        return True
    if register >= FIRST_AGPR:
        return chip.has_unified_registers and register - FIRST_AGPR >= 32
    if register >= FIRST_VGPR:
        return register - FIRST_VGPR >= 40 and register & 8 != 0
    if register >= VCC:
        return False
    if graphics:
        return 4 <= register < RETURN_ADDRESS or register >= 64
    return register >= 96 or (register >= STACK_POINTER and register & 8 == 0)


def argument_sgprs(chip: Chip, graphics: bool) -> list[int]:
    """For `inreg` arguments. The scratch resource and the inputs that are passed on take the others."""
    if graphics:
        return list(range(4, RETURN_ADDRESS))
    return [*range(4 if chip.has_architected_flat_scratch else 0), *range(16, RETURN_ADDRESS)]


def calls_graphics(call: Instruction) -> bool:
    return call.field("amdgpu_gfx") != 0


def must_restore(function: MachineFunction, register: int) -> bool:
    if function.kind != CALLABLE or register >= FIRST_LANE_SLOT:
        return False
    return is_preserved(register, function.chip, function.interface.convention == "amdgpu_gfx")
