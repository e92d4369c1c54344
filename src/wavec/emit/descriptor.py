"""The 64-byte kernel descriptor, to and from the settings that `.amdhsa_` directives name."""

from librt.strings import BytesWriter, write_u32_le

from wavec.emit.elf import align_up
from wavec.emit.resources import Resources
from wavec.isa.chips import Chip
from wavec.mir.interface import USER_INPUTS, FloatMode
from wavec.native import Final

DESCRIPTOR_SIZE: Final = 64
ENTRY_OFFSET_AT: Final = 16
# Numbers of 32-bit words.
RSRC3: Final = 11
RSRC1: Final = 12
RSRC2: Final = 13
PROPERTIES: Final = 14

# Name: word, lowest bit, width, and the first and last generation that has it.
FIELDS: Final[dict[str, tuple[int, int, int, int, int]]] = {
    "group_segment_fixed_size": (0, 0, 32, 6, 12),
    "private_segment_fixed_size": (1, 0, 32, 6, 12),
    "kernarg_size": (2, 0, 32, 6, 12),
    "accum_blocks": (RSRC3, 0, 6, 9, 9),
    "tg_split": (RSRC3, 16, 1, 9, 9),
    "shared_vgpr_count": (RSRC3, 0, 4, 10, 11),
    "inst_pref_size": (RSRC3, 4, 8, 11, 12),
    "vgpr_blocks": (RSRC1, 0, 6, 6, 12),
    "sgpr_blocks": (RSRC1, 6, 4, 6, 9),
    "float_round_mode_32": (RSRC1, 12, 2, 6, 12),
    "float_round_mode_16_64": (RSRC1, 14, 2, 6, 12),
    "float_denorm_mode_32": (RSRC1, 16, 2, 6, 12),
    "float_denorm_mode_16_64": (RSRC1, 18, 2, 6, 12),
    "dx10_clamp": (RSRC1, 21, 1, 6, 11),
    "round_robin_scheduling": (RSRC1, 21, 1, 12, 12),
    "ieee_mode": (RSRC1, 23, 1, 6, 11),
    "fp16_overflow": (RSRC1, 26, 1, 9, 12),
    "workgroup_processor_mode": (RSRC1, 29, 1, 10, 12),
    "memory_ordered": (RSRC1, 30, 1, 10, 12),
    "forward_progress": (RSRC1, 31, 1, 10, 12),
    # One bit, whose name depends on whether the chip has architected flat scratch.
    "enable_private_segment": (RSRC2, 0, 1, 6, 12),
    "system_sgpr_private_segment_wavefront_offset": (RSRC2, 0, 1, 6, 12),
    "user_sgpr_count": (RSRC2, 1, 5, 6, 12),
    "system_sgpr_workgroup_id_x": (RSRC2, 7, 1, 6, 12),
    "system_sgpr_workgroup_id_y": (RSRC2, 8, 1, 6, 12),
    "system_sgpr_workgroup_id_z": (RSRC2, 9, 1, 6, 12),
    "system_sgpr_workgroup_info": (RSRC2, 10, 1, 6, 12),
    "system_vgpr_workitem_id": (RSRC2, 11, 2, 6, 12),
    "exception_fp_ieee_invalid_op": (RSRC2, 24, 1, 6, 12),
    "exception_fp_denorm_src": (RSRC2, 25, 1, 6, 12),
    "exception_fp_ieee_div_zero": (RSRC2, 26, 1, 6, 12),
    "exception_fp_ieee_overflow": (RSRC2, 27, 1, 6, 12),
    "exception_fp_ieee_underflow": (RSRC2, 28, 1, 6, 12),
    "exception_fp_ieee_inexact": (RSRC2, 29, 1, 6, 12),
    "exception_int_div_zero": (RSRC2, 30, 1, 6, 12),
    "user_sgpr_private_segment_buffer": (PROPERTIES, 0, 1, 6, 12),
    "user_sgpr_dispatch_ptr": (PROPERTIES, 1, 1, 6, 12),
    "user_sgpr_queue_ptr": (PROPERTIES, 2, 1, 6, 12),
    "user_sgpr_kernarg_segment_ptr": (PROPERTIES, 3, 1, 6, 12),
    "user_sgpr_dispatch_id": (PROPERTIES, 4, 1, 6, 12),
    "user_sgpr_flat_scratch_init": (PROPERTIES, 5, 1, 6, 12),
    "user_sgpr_private_segment_size": (PROPERTIES, 6, 1, 6, 12),
    "wavefront_size32": (PROPERTIES, 10, 1, 10, 12),
    "uses_dynamic_stack": (PROPERTIES, 11, 1, 6, 12),
    "user_sgpr_kernarg_preload_length": (PROPERTIES, 16, 7, 9, 9),
    "user_sgpr_kernarg_preload_offset": (PROPERTIES, 23, 9, 9, 9),
}
# Directives that are no field themselves, and the fields that are worked out from them.
COUNTS: Final = (
    "next_free_vgpr",
    "next_free_sgpr",
    "accum_offset",
    "reserve_vcc",
    "reserve_flat_scratch",
    "reserve_xnack_mask",
)
DERIVED_FIELDS: Final = ("vgpr_blocks", "sgpr_blocks", "accum_blocks")

_USER_SETTINGS: Final = {name: "user_sgpr_" + name for name, _ in USER_INPUTS}
_WAVE_OFFSET: Final = "system_sgpr_private_segment_wavefront_offset"
_PREFETCH_GRANULE: Final = 128


def mode_settings(mode: FloatMode, chip: Chip) -> dict[str, int]:
    """With a default FloatMode, these are also what the assembler assumes, but for float_denorm_mode_32."""
    settings = {"float_denorm_mode_32": mode.f32_denormals, "float_denorm_mode_16_64": mode.f16_f64_denormals}
    if chip.has_ieee_mode:
        settings["dx10_clamp"] = int(mode.dx10_clamp)
        settings["ieee_mode"] = int(mode.ieee)
    if chip.has_unified_registers:
        settings["tg_split"] = int(chip.tgsplit)
    if chip.generation >= 10:
        settings["wavefront_size32"] = int(chip.wave_size == 32)
        settings["workgroup_processor_mode"] = int(not chip.cumode)
        settings["memory_ordered"] = 1
        settings["forward_progress"] = 1
    return settings


def kernel_settings(resources: Resources, code_size: int, code_object_version: int) -> dict[str, int]:
    """Every directive that a kernel needs; those left out are 0 by default."""
    chip, interface = resources.function.chip, resources.function.interface
    settings = {
        "group_segment_fixed_size": interface.lds_size,
        "private_segment_fixed_size": resources.scratch,
        "kernarg_size": interface.kernarg_size,
        "user_sgpr_count": interface.input_register(""),
        "system_sgpr_workgroup_id_x": 0,
        "system_vgpr_workitem_id": max(interface.workitem_ids - 1, 0),
        "next_free_vgpr": max(resources.vector_registers(), 1),
        "next_free_sgpr": resources.sgprs,
        "reserve_vcc": int(resources.uses_vcc),
    }
    for name in interface.inputs:
        settings[_USER_SETTINGS.get(name) or "system_sgpr_" + name] = 1
    # The bit also asks the hardware for scratch, and a runtime sets none up for a size of 0. Code that was written
    # before the size was known may still read the wave's offset, but then reaches no memory with it.
    settings.pop(_WAVE_OFFSET, 0)
    if resources.scratch > 0 or resources.dynamic_stack:
        settings["enable_private_segment" if chip.has_architected_flat_scratch else _WAVE_OFFSET] = 1
    if chip.has_flat and not chip.has_architected_flat_scratch:
        settings["reserve_flat_scratch"] = int(resources.uses_flat_scratch())
    if interface.preloaded_words:
        settings["user_sgpr_kernarg_preload_length"] = interface.preloaded_words
    if code_object_version >= 5:
        settings["uses_dynamic_stack"] = int(resources.dynamic_stack)
    if chip.has_unified_registers:
        settings["accum_offset"] = align_up(max(resources.vgprs, 1), 4)
    if chip.generation >= 11:
        settings["inst_pref_size"] = min(-(-code_size // _PREFETCH_GRANULE), max_prefetch_size(chip))
    settings.update(mode_settings(interface.mode, chip))
    return settings


def max_prefetch_size(chip: Chip) -> int:
    """On gfx11 the two upper bits of the field turn on traps."""
    return 63 if chip.generation == 11 else 255


def descriptor_words(settings: dict[str, int], chip: Chip) -> list[int]:
    words = [0] * (DESCRIPTOR_SIZE // 4)
    for name, value in settings.items():
        if value and name in FIELDS:
            _place(words, name, value)
    _place(words, "vgpr_blocks", _blocks(settings["next_free_vgpr"], chip.vgpr_encoding_granule))
    if chip.generation < 10:
        extra = chip.extra_sgprs(settings["reserve_vcc"] != 0, settings.get("reserve_flat_scratch", 0) != 0)
        sgprs = allocated_sgprs(settings["next_free_sgpr"] + extra, chip)
        _place(words, "sgpr_blocks", _blocks(sgprs, chip.sgpr_encoding_granule))
    if chip.has_unified_registers:
        _place(words, "accum_blocks", _blocks(settings["accum_offset"], 4))
    return words


def allocated_sgprs(needed: int, chip: Chip) -> int:
    return 96 if chip.has_sgpr_init_bug else needed


def _blocks(count: int, granule: int) -> int:
    return max(count - 1, 0) // granule


def _place(words: list[int], name: str, value: int) -> None:
    field = FIELDS[name]
    words[field[0]] |= value << field[1]


def write_words(out: BytesWriter, words: list[int]) -> None:
    for word in words:
        write_u32_le(out, word)


def read_descriptor(raw: bytes, generation: int) -> dict[str, int]:
    """Every name in FIELDS, 0 if the generation lacks it, and `entry_offset`."""
    fields = {"entry_offset": int.from_bytes(raw[ENTRY_OFFSET_AT : ENTRY_OFFSET_AT + 8], "little", signed=True)}
    bits = int.from_bytes(raw, "little")
    for name, (word, shift, width, first, last) in FIELDS.items():
        fields[name] = bits >> 32 * word + shift & (1 << width) - 1 if first <= generation <= last else 0
    return fields
