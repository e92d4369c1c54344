"""Outside HSA, a driver is told which values to put in which hardware registers: Mesa by a list, PAL by metadata."""

from wavec.emit.descriptor import PROPERTIES, RSRC1, RSRC2, descriptor_words
from wavec.emit.elf import align_up
from wavec.emit.resources import Resources, scratch_granule
from wavec.mir.function import SHADER
from wavec.native import Final

# By calling convention: PAL's name for the stage, and the address of its PGM_RSRC1 register. RSRC2 follows it.
_STAGES: Final = {
    "amdgpu_ps": ("ps", 0xB028),
    "amdgpu_vs": ("vs", 0xB128),
    "amdgpu_gs": ("gs", 0xB228),
    "amdgpu_es": ("es", 0xB328),
    "amdgpu_hs": ("hs", 0xB428),
    "amdgpu_ls": ("ls", 0xB528),
}
_COMPUTE: Final = ("cs", 0xB848)
_COMPUTE_TMPRING_SIZE: Final = 0xB860
_SPI_TMPRING_SIZE: Final = 0x286E8
_SPI_PS_INPUT_ENA: Final = 0x286CC
_SPI_PS_INPUT_ADDR: Final = 0x286D0
_SPILLED_SGPRS: Final = 4  # not registers, but Mesa reads them from the same list
_SPILLED_VGPRS: Final = 8
_REGISTER_COUNT_BITS: Final = 0x3FF
_WORKGROUP_ID_BITS: Final = 0x380
_FLOAT_MODE_BITS: Final = 0xFFFC00
_MEM_ORDERED_BITS: Final = {"ps": 1 << 25, "vs": 1 << 27, "gs": 1 << 25, "hs": 1 << 24}
_WGP_MODE_BITS: Final = {"gs": 1 << 27, "hs": 1 << 26}
# Where PAL is told that a stage has waves of 32: a register, and its bit.
_WAVE32_BITS: Final = {
    "cs": (0xB800, 1 << 15),
    "ps": (0x286D8, 1 << 15),
    "hs": (0x28B54, 1 << 21),
    "gs": (0x28B54, 1 << 22),
    "vs": (0x28B54, 1 << 23),
}


def mesa_config(resources: Resources, settings: dict[str, int]) -> list[int]:
    """The words of .AMDGPU.config for one function: pairs of a register and its value."""
    function = resources.function
    stage, address = _STAGES.get(function.interface.convention, _COMPUTE)
    rsrc1, rsrc2 = _compute_registers(resources, settings)
    ring = -(-resources.scratch * function.chip.wave_size // scratch_granule(function.chip)) << 12
    if stage == "cs":
        words = [address, rsrc1, address + 4, rsrc2, _COMPUTE_TMPRING_SIZE, ring]
    else:
        words = [address, rsrc1 & _REGISTER_COUNT_BITS, _SPI_TMPRING_SIZE, ring]
    if stage == "ps":
        enabled, allocated = function.interface.pixel_inputs, function.interface.allocated_pixel_inputs
        words += [address + 4, _extra_lds(resources), _SPI_PS_INPUT_ENA, enabled, _SPI_PS_INPUT_ADDR, allocated]
    return [*words, _SPILLED_SGPRS, function.spilled_sgprs, _SPILLED_VGPRS, function.spilled_vgprs]


def mesa_kernel_header(resources: Resources, settings: dict[str, int]) -> list[int]:
    """The words of amd_kernel_code_t, which comes before a kernel's code."""
    chip, interface = resources.function.chip, resources.function.interface
    digits = chip.name.removeprefix("gfx")
    minor, stepping = (int(digits[-2], 16), int(digits[-1], 16)) if digits[:-1].isdigit() else (0, 0)
    inputs = descriptor_words(settings, chip)[PROPERTIES] & 0x7FF
    words = [0] * 64
    words[0:5] = [1, 2, 1 | chip.generation << 16, minor | stepping << 16, 256]  # versions, then the entry's offset
    words[12:14] = _compute_registers(resources, settings)
    words[14] = inputs | 1 << 17 | 1 << 19 | resources.dynamic_stack << 20 | chip.xnack << 22  # 64-bit pointers
    words[15:19] = [resources.scratch, interface.lds_size, 0, interface.kernarg_size]
    words[21] = resources.scalar_registers() | resources.vector_registers() << 16
    log_align, log_wave = max(interface.kernarg_align, 16).bit_length() - 1, chip.wave_size.bit_length() - 1
    words[25:27] = [log_align | 4 << 8 | 4 << 16 | log_wave << 24, 0xFFFFFFFF]  # and no calling convention
    return words


def pal_metadata(entries: list[tuple[Resources, dict[str, int]]]) -> dict[str, object]:
    stages: dict[str, dict[str, str | int]] = {}
    registers: dict[int, int] = {}
    for resources, settings in entries:
        stage, address = _STAGES.get(resources.function.interface.convention, _COMPUTE)
        stages["." + stage] = {
            ".entry_point": f"_amdgpu_{stage}_main",
            ".entry_point_symbol": resources.function.name,
            ".scratch_memory_size": align_up(resources.scratch, 16),
            ".sgpr_count": max(resources.scalar_registers(), 1),
            ".vgpr_count": max(resources.vector_registers(), 1),
        }
        if resources.function.chip.has_agprs:
            stages["." + stage][".agpr_count"] = resources.agprs
        for register, value in _pal_registers(resources, settings, stage, address):
            registers[register // 4] = registers.get(register // 4, 0) | value
    return {"amdpal.pipelines": [{".hardware_stages": stages, ".registers": registers}]}


def _pal_registers(resources: Resources, settings: dict[str, int], stage: str, address: int) -> list[tuple[int, int]]:
    chip = resources.function.chip
    rsrc1, rsrc2 = _compute_registers(resources, settings)
    registers = [_WAVE32_BITS[stage]] if chip.wave_size == 32 and stage in _WAVE32_BITS else []
    if stage != "cs":
        rsrc1 &= _REGISTER_COUNT_BITS | _FLOAT_MODE_BITS
        rsrc1 |= _MEM_ORDERED_BITS.get(stage, 0) if chip.generation >= 10 else 0
        rsrc1 |= 0 if chip.cumode else _WGP_MODE_BITS.get(stage, 0)
        rsrc2 &= 1
    if stage == "ps":
        interface = resources.function.interface
        rsrc2 |= _extra_lds(resources)
        registers += [(_SPI_PS_INPUT_ENA, interface.pixel_inputs)]
        registers += [(_SPI_PS_INPUT_ADDR, interface.allocated_pixel_inputs)]
    return [(address, rsrc1), (address + 4, rsrc2), *registers]


def _compute_registers(resources: Resources, settings: dict[str, int]) -> list[int]:
    """COMPUTE_PGM_RSRC1 and 2, with the parts that HSA's firmware would fill in."""
    words = descriptor_words(settings, resources.function.chip)
    if resources.function.kind == SHADER and resources.function.chip.has_architected_sgprs:
        words[RSRC2] |= _WORKGROUP_ID_BITS  # they cost no SGPRs
    return [words[RSRC1], words[RSRC2] | _lds_blocks(resources) << 15]


def _lds_blocks(resources: Resources) -> int:
    return -(-resources.function.interface.lds_size // resources.function.chip.lds_granule)


def _extra_lds(resources: Resources) -> int:
    blocks = _lds_blocks(resources)
    return ((blocks + 1) // 2 if resources.function.chip.generation >= 11 else blocks) << 8
