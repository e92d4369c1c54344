"""All that the assembly and the object of a module have in common, worked out once."""

from __future__ import annotations

from typing import Final, final

from wavec.emit import elf
from wavec.emit.code import ENTRY_ALIGN, encode_function
from wavec.emit.descriptor import kernel_settings
from wavec.emit.graphics import mesa_config, mesa_kernel_header, pal_metadata
from wavec.emit.metadata import hsa_metadata
from wavec.emit.resources import Resources, sum_resources
from wavec.errors import CompileError, UsageError
from wavec.mir.function import CALLABLE, KERNEL, Datum, MachineModule

# The flags of each section that we write, by its name.
SECTION_FLAGS: Final = {
    ".text": elf.SHF_ALLOC | elf.SHF_EXECINSTR,
    ".rodata": elf.SHF_ALLOC,
    ".data.rel.ro": elf.SHF_ALLOC | elf.SHF_WRITE,
    ".data": elf.SHF_ALLOC | elf.SHF_WRITE,
    ".bss": elf.SHF_ALLOC | elf.SHF_WRITE,
    ".AMDGPU.config": 0,
}
_OS_ABIS: Final = {"amdhsa": elf.OSABI_HSA, "amdpal": elf.OSABI_PAL, "mesa3d": elf.OSABI_MESA}
_VISIBILITIES: Final = {"hidden": elf.STV_HIDDEN, "protected": elf.STV_PROTECTED}


@final
class Routine:
    """A function, ready to be written."""

    def __init__(self, resources: Resources, os_abi: int, code_object_version: int) -> None:
        function = resources.function
        is_kernel = function.kind == KERNEL
        self.function = function
        self.resources = resources
        self.code = encode_function(function)
        self.align = 4 if function.kind == CALLABLE else ENTRY_ALIGN
        self.has_descriptor = is_kernel and os_abi == elf.OSABI_HSA
        self.settings: dict[str, int] = {}
        if function.kind != CALLABLE:
            self.settings = kernel_settings(resources, len(self.code.content), code_object_version)
        self.header = mesa_kernel_header(resources, self.settings) if is_kernel and os_abi == elf.OSABI_MESA else []


@final
class Layout:
    def __init__(self, module: MachineModule) -> None:
        self.module = module
        self.os_abi = os_abi_of(module.triple)
        version = module.code_object_version
        if module.chip.is_generic and version < 6:
            raise UsageError(f"{module.chip.name} needs code object version 6")
        self.routines = [Routine(resources, self.os_abi, version) for resources in sum_resources(module)]
        self.pads_code_end = self.os_abi in (elf.OSABI_HSA, elf.OSABI_PAL) and bool(self.routines)
        _check_names(self)

    def metadata(self) -> dict[str, object]:
        """Empty for the systems that have none."""
        if self.os_abi == elf.OSABI_HSA:
            return hsa_metadata(self.module, [routine.resources for routine in self.routines if routine.has_descriptor])
        if self.os_abi == elf.OSABI_PAL:
            return pal_metadata(
                [(routine.resources, routine.settings) for routine in self.routines if routine.settings]
            )
        return {}

    def config(self) -> list[int]:
        """The words of .AMDGPU.config."""
        words: list[int] = []
        if self.os_abi in (elf.OSABI_NONE, elf.OSABI_MESA):
            for routine in self.routines:
                if routine.settings:
                    words += mesa_config(routine.resources, routine.settings)
        return words


def os_abi_of(triple: str) -> int:
    parts = triple.split("-")
    return _OS_ABIS.get(parts[2], elf.OSABI_NONE) if len(parts) > 2 else elf.OSABI_NONE


def binding_of(linkage: str) -> int:
    if linkage in ("internal", "private"):
        return elf.STB_LOCAL
    return elf.STB_GLOBAL if linkage in ("external", "appending") else elf.STB_WEAK


def visibility_of(visibility: str) -> int:
    return _VISIBILITIES.get(visibility, elf.STV_DEFAULT)


def section_of(datum: Datum) -> str:
    if datum.constant:
        return ".data.rel.ro" if datum.pointers else ".rodata"
    return ".data" if datum.pointers or datum.content.strip(b"\0") else ".bss"


def _check_names(layout: Layout) -> None:
    defined: set[str] = set()
    for routine in layout.routines:
        position = routine.function.position
        _define(routine.function.name, position, defined)
        if routine.has_descriptor:
            _define(routine.function.name + ".kd", position, defined)
        for _, operand in routine.code.symbol_uses:
            _check_name(operand.symbol, position)
    for datum in layout.module.data:
        _define(datum.name, 0, defined)
        for _, name, _ in datum.pointers:
            _check_name(name, 0)


def _define(name: str, position: int, defined: set[str]) -> None:
    _check_name(name, position)
    if name in defined:
        raise CompileError(f"the symbol {name!r} is defined twice", position)
    defined.add(name)


def _check_name(name: str, position: int) -> None:
    """Assembly has no way to write these, or keeps them for sections and labels."""
    is_reserved = name in ("", ".") or name in SECTION_FLAGS or name.startswith(".L")
    if is_reserved or "\0" in name or "\n" in name or "\r" in name:
        raise CompileError(f"{name!r} cannot be the name of a symbol", position)
