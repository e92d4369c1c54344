"""What a kernel needs at launch, from its descriptor and metadata, Mesa's header, or .AMDGPU.config."""

import struct
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from wavec.emit import elf
from wavec.emit.descriptor import DESCRIPTOR_SIZE, read_descriptor
from wavec.emit.elf_reader import damaged
from wavec.emulator.blocks import Code
from wavec.emulator.executable import Executable
from wavec.emulator.faults import Fault
from wavec.emulator.translate import RegisterLimits
from wavec.errors import LaunchError
from wavec.isa.chips import Chip
from wavec.isa.operands import VCC

_PRELOAD_PREAMBLE = 256  # code for firmware that cannot preload; the rest skip it
_MESA_HEADER_SIZE = 256
_GRID_PREFIX = 36  # without HSA, nine words that describe the grid come before the arguments

# Registers in .AMDGPU.config.
_RESOURCES_1, _RESOURCES_2, _SCRATCH_RING, _LAST_OF_FUNCTION = 0xB848, 0xB84C, 0xB860, 8


@dataclass
class Kernel:
    name: str
    code: Code
    entry: int
    settings: dict[str, int]  # the descriptor's fields
    descriptor_address: int = 0
    metadata: dict[str, Any] = field(default_factory=dict)
    arguments_start: int = 0

    @property
    def chip(self) -> Chip:
        return self.code.chip

    @property
    def vector_registers(self) -> int:
        return (self.settings["vgpr_blocks"] + 1) * self.chip.vgpr_encoding_granule

    def occupancy(self, lds_size: int, group_size: int) -> int:
        """Waves on one SIMD. The descriptor's count of SGPRs is rounded up, so the metadata's is better."""
        sgprs = self.metadata.get(".sgpr_count", 0)
        return self.chip.occupancy(self.vector_registers, sgprs if isinstance(sgprs, int) else 0, lds_size, group_size)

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
    if name in executable.symbols and executable.symbols[name].symbol.type == elf.STT_AMDGPU_HSA_KERNEL:
        return _mesa_kernel(executable, name, strict)
    registers = _configuration(executable, name)
    if _RESOURCES_2 not in registers:
        known = ", ".join(each.removesuffix(".kd") for each in executable.symbols if each.endswith(".kd"))
        raise LaunchError(f"the code object has no kernel '{name}'" + (f"; it has {known}" if known else ""))
    return _bare_kernel(executable, name, strict, registers, wave_size)


def _code(executable: Executable, settings: dict[str, int], chip: Chip, strict: bool) -> Code:
    vgprs = agprs = (settings["vgpr_blocks"] + 1) * chip.vgpr_encoding_granule
    sgprs = VCC if chip.generation >= 10 else (settings["sgpr_blocks"] + 1) * chip.sgpr_encoding_granule
    if chip.has_unified_registers and "accum_blocks" in settings:  # only HSA says where the AGPRs start
        vgprs = min(vgprs, (settings["accum_blocks"] + 1) * 4)
        agprs -= vgprs
    return Code(executable, chip, RegisterLimits(sgprs, vgprs, agprs) if strict else RegisterLimits())


def _read_header(executable: Executable, address: int, size: int) -> tuple[bytes, dict[str, int], Chip, int]:
    """A descriptor's bytes and fields, and the chip and entry point that they select."""
    home = executable.section_at(address)
    raw = home.data[address - home.address :][:size].tobytes() if home else b""
    if len(raw) < size:
        raise damaged("the kernel's descriptor is cut short")
    settings = read_descriptor(raw[:DESCRIPTOR_SIZE], executable.chip().generation)
    entry = address + settings["entry_offset"]
    code = executable.section_at(entry)
    if code is None or not code.section.flags & elf.SHF_EXECINSTR:
        raise damaged("the kernel's entry point is not in the code")
    return raw, settings, executable.chip(32 if settings["wavefront_size32"] else 64), entry


def _hsa_kernel(executable: Executable, name: str, strict: bool) -> Kernel:
    address, _, owner = executable.symbols[f"{name}.kd"]
    _, settings, chip, entry = _read_header(executable, address, DESCRIPTOR_SIZE)
    entry += _PRELOAD_PREAMBLE if settings["user_sgpr_kernarg_preload_length"] else 0
    metadata = _kernel_metadata(executable.images[owner].metadata, name)
    return Kernel(name, _code(executable, settings, chip, strict), entry, settings, address, metadata)


def _mesa_kernel(executable: Executable, name: str, strict: bool) -> Kernel:
    """The header has the entry point and the hardware's settings where a descriptor has them, and the sizes after."""
    address = executable.address_of(name)
    raw, settings, chip, entry = _read_header(executable, address, _MESA_HEADER_SIZE)
    sizes = ("private_segment_fixed_size", "group_segment_fixed_size", "kernarg_size")
    properties, *values = struct.unpack_from("<56x3I4xI", raw)
    settings.update(zip(sizes, values), uses_dynamic_stack=properties >> 20 & 1, user_sgpr_kernarg_preload_length=0)
    del settings["accum_blocks"]
    return Kernel(name, _code(executable, settings, chip, strict), entry, settings, address)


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
    del settings["accum_blocks"]
    code = _code(executable, settings, chip, strict)
    position = _arguments_pointer(code, entry, executable.symbols[name].symbol.size, settings["user_sgpr_count"])
    settings.update(
        user_sgpr_kernarg_segment_ptr=1, user_sgpr_dispatch_ptr=position > 0, user_sgpr_queue_ptr=position > 2
    )
    return Kernel(name, code, entry, settings, arguments_start=_GRID_PREFIX)


def _arguments_pointer(code: Code, entry: int, size: int, user_sgprs: int) -> int:
    """The SGPR of the pointer to the arguments, which follows those to the dispatch packet and the queue.

    The section gives only the number of user SGPRs, padding included. So take the last pair that is read unwritten.
    """
    candidates = set(range(0, min(user_sgprs, 6), 2))
    address, last = entry, 0
    while candidates and address < entry + size:
        try:
            instruction, address = code.instruction_at(address)
        except Fault:
            break
        last = max([last, *[source.register for source in instruction.srcs if source.register in candidates]])
        candidates -= {result.register + word for result in instruction.defs for word in range(result.size)}
    return last
