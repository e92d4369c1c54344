"""What a kernel needs at launch, from its descriptor and metadata, or from .AMDGPU.config."""

from __future__ import annotations

import struct
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from wavec.emit import elf
from wavec.emit.descriptor import DESCRIPTOR_SIZE, read_descriptor
from wavec.emit.elf_reader import damaged
from wavec.emulator.arrays import round_up
from wavec.emulator.blocks import Code
from wavec.emulator.executable import Executable
from wavec.emulator.faults import Fault
from wavec.emulator.paths import Paths
from wavec.emulator.translate import RegisterLimits
from wavec.errors import LaunchError
from wavec.isa.chips import Chip
from wavec.isa.operands import VCC

_PRELOAD_PREAMBLE = 256  # code for firmware that cannot preload; the rest skip it
_GRID_PREFIX = 36  # without HSA, nine words that describe the grid come before the arguments

# Registers in .AMDGPU.config.
_RESOURCES_1, _RESOURCES_2, _SCRATCH_RING, _LAST_OF_FUNCTION = 0xB848, 0xB84C, 0xB860, 8


@dataclass
class Kernel:
    name: str
    code: Code
    paths: Paths
    entry: int
    descriptor_address: int
    settings: dict[str, int]  # the descriptor's fields
    metadata: dict[str, Any]
    arguments_start: int

    @property
    def chip(self) -> Chip:
        return self.code.chip

    @property
    def mode_bits(self) -> int:
        fields = {
            "float_round_mode_32": 0, "float_round_mode_16_64": 2, "float_denorm_mode_32": 4,
            "float_denorm_mode_16_64": 6, "dx10_clamp": 8, "ieee_mode": 9, "fp16_overflow": 23,
        }  # fmt: skip
        return sum(self.settings.get(name, 0) << position for name, position in fields.items())


@lru_cache(maxsize=64)
def find_kernel(executable: Executable, name: str, strict: bool, wave_size: int) -> Kernel:
    """`wave_size` is for kernels without a descriptor, whose file does not record it."""
    if f"{name}.kd" in executable.symbols:
        return _hsa_kernel(executable, name, strict)
    registers = _configuration(executable, name)
    if _RESOURCES_2 not in registers:
        known = ", ".join(each.removesuffix(".kd") for each in executable.symbols if each.endswith(".kd"))
        raise LaunchError(f"the code object has no kernel '{name}'" + (f"; it has {known}" if known else ""))
    return _bare_kernel(executable, name, strict, registers, wave_size)


def _register_limits(settings: dict[str, int], chip: Chip) -> RegisterLimits:
    vectors = (settings["vgpr_blocks"] + 1) * chip.vgpr_encoding_granule
    sgprs = VCC if chip.generation >= 10 else (settings["sgpr_blocks"] + 1) * chip.sgpr_encoding_granule
    if not chip.has_unified_registers:
        return RegisterLimits(sgprs, vectors, vectors)
    vgprs = min(vectors, (settings["accum_blocks"] + 1) * 4)
    return RegisterLimits(sgprs, vgprs, vectors - vgprs)


def _hsa_kernel(executable: Executable, name: str, strict: bool) -> Kernel:
    address, _, owner = executable.symbols[f"{name}.kd"]
    home = executable.section_at(address)
    raw = home.data[address - home.address :][:DESCRIPTOR_SIZE].tobytes() if home else b""
    if len(raw) < DESCRIPTOR_SIZE:
        raise damaged(f"the descriptor of '{name}' is cut short")
    generation = executable.chip().generation
    settings = read_descriptor(raw, generation)
    chip = executable.chip(32 if settings.get("wavefront_size32") else 64)
    entry = (address + settings["entry_offset"]) % (1 << 64)
    code_section = executable.section_at(entry)
    if code_section is None or not code_section.section.flags & elf.SHF_EXECINSTR:
        raise damaged(f"the entry point of '{name}' is not in the code")
    entry += _PRELOAD_PREAMBLE if settings.get("user_sgpr_kernarg_preload_length") else 0
    code = Code(executable, chip, _register_limits(settings, chip) if strict else None)
    metadata = _kernel_metadata(executable.images[owner].metadata, name)
    return Kernel(name, code, Paths(chip), entry, address, settings, metadata, 0)


def _kernel_metadata(metadata: dict[str, Any], name: str) -> dict[str, Any]:
    kernels = metadata.get("amdhsa.kernels", [])
    if not _is_list_of(kernels, dict):
        raise damaged("the metadata's list of kernels is malformed")
    found: dict[str, Any] = next((each for each in kernels if each.get(".symbol") == f"{name}.kd"), {})
    arguments = found.get(".args", [])
    if not (
        _is_list_of(arguments, dict)
        and _is_list_of([each.get(".value_kind") for each in arguments], str)
        and _is_list_of([each.get(key) for each in arguments for key in (".offset", ".size")], int)
        and _is_list_of([each.get(".pointee_align", 1) for each in arguments], int)
        and _is_list_of(found.get(".reqd_workgroup_size", []), int)
        and isinstance(found.get(".max_flat_workgroup_size", 0), int)
    ):
        raise damaged(f"the metadata of '{name}' is malformed")
    return found


def _is_list_of(value: object, kind: type) -> bool:
    return isinstance(value, list) and all(isinstance(item, kind) for item in value)


def _configuration(executable: Executable, name: str) -> dict[int, int]:
    """The section holds (register, value) pairs for each function in turn, with no names."""
    if name not in executable.symbols:
        return {}
    _, symbol, owner = executable.symbols[name]
    file = executable.files[owner]
    starts = sorted({each.address for each in file.symbols if each.type == elf.STT_FUNC and each.section})
    content = b"".join(section.content for section in file.sections if section.name == ".AMDGPU.config")
    groups: list[dict[int, int]] = [{}]
    for register, value in struct.iter_unpack("<II", content[: len(content) & -8]):
        groups[-1][register] = value
        if register == _LAST_OF_FUNCTION:
            groups.append({})
    return dict(zip(starts, groups)).get(symbol.address, {})


def _bare_kernel(executable: Executable, name: str, strict: bool, registers: dict[int, int], wave_size: int) -> Kernel:
    chip, entry = executable.chip(wave_size), executable.address_of(name)
    raw = struct.pack("<48x2I8x", registers.get(_RESOURCES_1, 0), registers[_RESOURCES_2])
    settings = read_descriptor(raw, chip.generation)
    scratch_granule = 256 if chip.generation >= 11 else 1024
    settings["private_segment_fixed_size"] = (registers.get(_SCRATCH_RING, 0) >> 12) * scratch_granule // chip.wave_size
    settings["group_segment_fixed_size"] = (registers[_RESOURCES_2] >> 15 & 0x1FF) * chip.lds_granule
    limits = _register_limits(settings, chip)
    if chip.has_unified_registers:  # the section does not say where the AGPRs start
        limits = RegisterLimits(limits.sgprs, limits.vgprs + limits.agprs, limits.vgprs + limits.agprs)
    code = Code(executable, chip, limits if strict else None)
    pairs = _input_pairs(code, entry, executable.symbols[name].symbol.size, settings["user_sgpr_count"])
    for input_name in (("kernarg_segment_ptr",), ("kernarg_segment_ptr", "dispatch_ptr"), _ALL_POINTERS)[pairs - 1]:
        settings[f"user_sgpr_{input_name}"] = int(settings["user_sgpr_count"] > 0)
    return Kernel(name, code, Paths(chip), entry, 0, settings, {}, _GRID_PREFIX)


_ALL_POINTERS = ("dispatch_ptr", "queue_ptr", "kernarg_segment_ptr")


def _input_pairs(code: Code, entry: int, size: int, user_sgprs: int) -> int:
    """How many SGPR pairs there are up to the arguments' pointer, which follows the dispatch and queue pointers.

    The section gives only the number of user SGPRs, padding included. So take the last pair that is read unwritten.
    """
    candidates = set(range(0, min(user_sgprs, 6), 2))
    address, last = entry, 0
    while candidates and address < entry + round_up(size, 4):
        try:
            instruction, address = code.instruction_at(address)
        except Fault:
            break
        last = max([last, *[source.register for source in instruction.srcs if source.register in candidates]])
        candidates -= {result.register + word for result in instruction.defs for word in range(result.size)}
    return last // 2 + 1
