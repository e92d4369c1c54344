"""How many registers a function may use."""

from wavec.mir.function import CALLABLE, SHADER, MachineFunction
from wavec.native import Final

# Room for the argument registers and some of each kind beyond them. A workgroup of any size still fits.
_CONVENTION_VGPRS: Final = 64
_CONVENTION_UNIFIED: Final = 96  # AGPRs may take half
_LEAST_ASKED: Final = 16  # a request for fewer leaves no room for the inputs and for spill code


def follows_convention(function: MachineFunction) -> bool:
    return function.kind == CALLABLE or bool(function.callees)


def required_waves(function: MachineFunction) -> int:
    """Waves that must fit on one SIMD: a whole workgroup has to run at once."""
    chip, interface = function.chip, function.interface
    if function.kind == SHADER and interface.convention != "amdgpu_cs":
        return interface.min_waves
    waves_in_group = -(-interface.max_workgroup_size // chip.wave_size)
    return max(interface.min_waves, -(-waves_in_group // chip.simds))


def vector_limit(function: MachineFunction) -> int:
    """In a unified file this counts VGPRs and AGPRs together."""
    chip, asked = function.chip, function.interface.max_vgprs
    limit = chip.vgprs_for_waves(required_waves(function))
    if asked:
        limit = min(limit, max(asked, _LEAST_ASKED) * (2 if chip.has_unified_registers else 1))
    if not follows_convention(function):
        return limit
    return max(limit, _CONVENTION_UNIFIED if chip.has_unified_registers else _CONVENTION_VGPRS)


def vgpr_limit(function: MachineFunction, uses_agprs: bool) -> int:
    chip, limit = function.chip, vector_limit(function)
    if uses_agprs and chip.has_unified_registers and limit <= chip.max_vgprs:
        return limit // 2 & ~3
    return min(limit, chip.max_vgprs)


def agpr_limit(function: MachineFunction, uses_agprs: bool) -> int:
    chip, limit = function.chip, vector_limit(function)
    if chip.has_unified_registers:
        return limit - vgpr_limit(function, uses_agprs)
    return min(limit, chip.max_agprs)


def sgpr_limit(function: MachineFunction) -> int:
    chip = function.chip
    if follows_convention(function):
        return chip.max_sgprs
    asked, extra = function.interface.max_sgprs, chip.extra_sgprs(True, True)
    limit = min(chip.max_sgprs, chip.sgprs_for_waves(required_waves(function)) - extra)
    return min(limit, max(asked - extra, _LEAST_ASKED)) if asked else limit
