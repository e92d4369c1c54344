"""All that the assembly and the object of a module have in common, worked out once."""

from wavec.emit import elf
from wavec.emit.code import ENTRY_ALIGN, encode_function
from wavec.emit.descriptor import kernel_settings
from wavec.emit.graphics import mesa_config, mesa_kernel_header, pal_metadata
from wavec.emit.metadata import hsa_metadata
from wavec.emit.resources import Resources, sum_resources
from wavec.errors import CompileError, UsageError
from wavec.mir.function import CALLABLE, KERNEL, MAX_DATA_BYTES, Datum, MachineModule
from wavec.native import Final, final
from wavec.quoting import is_plain_name

# The flags of each section that we write, by its name.
SECTION_FLAGS: Final = {
    ".text": elf.SHF_ALLOC | elf.SHF_EXECINSTR,
    ".rodata": elf.SHF_ALLOC,
    ".data.rel.ro": elf.SHF_ALLOC | elf.SHF_WRITE,
    ".data": elf.SHF_ALLOC | elf.SHF_WRITE,
    ".bss": elf.SHF_ALLOC | elf.SHF_WRITE,
    ".AMDGPU.config": 0,
}
# Other names that start with a dot may mean something to a linker or loader.
_OPEN_SECTIONS: Final = (".data", ".rodata", ".bss", ".AMDGPU.comment.", ".hip", ".omp")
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
        self.align = max(function.align, 4 if function.kind == CALLABLE else ENTRY_ALIGN)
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
        self.section_flags = _section_flags(module.data)
        _check_names(self)
        _check_sizes(module.data)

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
    if datum.section:
        return datum.section
    if datum.constant:
        return ".data.rel.ro" if datum.pointers else ".rodata"
    return ".bss" if _is_zero(datum) else ".data"


def _section_flags(data: list[Datum]) -> dict[str, int]:
    """Ours, and those that variables name, which are writable if any of their variables must be."""
    flags = SECTION_FLAGS.copy()
    for datum in data:
        name = datum.section
        if not name:
            continue
        if not is_plain_name(name.lstrip(".")) or (name[0] == "." and not name.startswith(_OPEN_SECTIONS)):
            raise CompileError(f"a variable cannot go into the section {name!r}", datum.position)
        is_written = not datum.constant or bool(datum.pointers)
        if (is_written and name.startswith(".rodata")) or (name.startswith(".bss") and not _is_zero(datum)):
            raise CompileError(f"the section {name} cannot hold this variable", datum.position)
        needed = elf.SHF_ALLOC | (elf.SHF_WRITE if is_written or name.startswith((".data", ".bss")) else 0)
        flags[name] = flags.get(name, 0) | (0 if name.startswith(".AMDGPU.comment.") else needed)
    return flags


def _is_zero(datum: Datum) -> bool:
    return not datum.pointers and not datum.content.strip(b"\0")


def _check_alignment(align: int, position: int) -> None:
    if align > elf.MAX_ALIGN or align & align - 1:
        raise CompileError(f"a symbol's alignment is a power of two, and at most {elf.MAX_ALIGN}", position)


def _check_sizes(data: list[Datum]) -> None:
    stored = 0
    for datum in data:
        _check_alignment(datum.align, datum.position)
        stored += 0 if section_of(datum).startswith(".bss") else datum.size + datum.align - 1
        if stored > MAX_DATA_BYTES:
            message = f"constants and variables with values may take at most {MAX_DATA_BYTES >> 20} MiB"
            raise CompileError(message, datum.position)


def _check_names(layout: Layout) -> None:
    defined: set[str] = set()
    for routine in layout.routines:
        position = routine.function.position
        _define(routine.function.name, position, defined)
        _check_alignment(routine.align, position)
        if routine.has_descriptor:
            _define(routine.function.name + ".kd", position, defined)
        for _, operand in routine.code.symbol_uses:
            _check_name(operand.symbol, position)
    for datum in layout.module.data:
        _define(datum.name, datum.position, defined)
        for _, name, _ in datum.pointers:
            _check_name(name, datum.position)
    for alias in layout.module.aliases:
        if alias.target not in defined:
            raise CompileError(f"the alias {alias.name!r} names {alias.target!r}, which is not defined here")
        _define(alias.name, 0, defined)
    for datum in layout.module.data:
        if datum.section in defined:
            raise CompileError(f"{datum.section!r} names both a section and a symbol", datum.position)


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
