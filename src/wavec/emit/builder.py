"""An ELF file under construction, for the compiler and the assembler."""

from librt.strings import BytesWriter

from wavec.emit import elf
from wavec.emit.code import pad_code
from wavec.emit.descriptor import DESCRIPTOR_SIZE, ENTRY_OFFSET_AT, descriptor_words, write_words
from wavec.emit.elf import ElfFile, Relocation, Section, Symbol, align_up
from wavec.emit.elf_writer import note_section, pad
from wavec.emit.msgpack import pack
from wavec.isa import relocations
from wavec.isa.chips import Chip
from wavec.native import final


@final
class Builder:
    def __init__(self, chip: Chip, os_abi: int) -> None:
        self.chip = chip
        self.file = ElfFile(os_abi, 0, chip.elf_flags)
        self.symbols: dict[str, Symbol] = {}
        self.section = Section(".text", elf.SHT_PROGBITS, elf.SHF_ALLOC | elf.SHF_EXECINSTR, 4)
        self.out = BytesWriter()
        self.sections = {".text": (self.section, self.out)}

    def switch_to(self, name: str, flags: int) -> None:
        if name not in self.sections:
            type = elf.SHT_NOBITS if name.startswith(".bss") else elf.SHT_PROGBITS
            self.sections[name] = Section(name, type, flags, 1), BytesWriter()
        self.section, self.out = self.sections[name]

    def offset(self) -> int:
        return self.section.size + len(self.out)

    def reserve(self, size: int) -> None:
        """Append zeros."""
        if self.section.type == elf.SHT_NOBITS:
            self.section.size += size
        else:
            pad(self.out, len(self.out) + size)

    def align(self, align: int) -> None:
        self.section.align = max(self.section.align, align)
        if self.section.flags & elf.SHF_EXECINSTR:
            self.reserve(-self.offset() % min(align, 4))
            pad_code(self.out, align)
        else:
            self.reserve(align_up(self.offset(), align) - self.offset())

    def symbol(self, name: str) -> Symbol:
        """Undefined until `define` is called."""
        symbol = self.symbols.get(name)
        if symbol is None:
            symbol = self.symbols[name] = Symbol(name)
        return symbol

    def define(self, name: str) -> Symbol:
        symbol = self.symbol(name)
        symbol.section, symbol.offset = self.section, self.offset()
        return symbol

    def relocate(self, offset: int, type: int, name: str, addend: int) -> None:
        self.section.relocations.append(Relocation(offset, type, self.symbol(name), addend))

    def add_descriptor(self, name: str, settings: dict[str, int]) -> None:
        """The descriptor takes over the kernel's linkage, and the kernel's code can no longer be preempted."""
        kernel, descriptor = self.symbol(name), self.define(name + ".kd")
        descriptor.type, descriptor.size = elf.STT_OBJECT, DESCRIPTOR_SIZE
        descriptor.binding, descriptor.visibility = kernel.binding, kernel.visibility
        if kernel.visibility == elf.STV_DEFAULT:
            kernel.visibility = elf.STV_PROTECTED
        self.relocate(descriptor.offset + ENTRY_OFFSET_AT, relocations.R_REL64, name, ENTRY_OFFSET_AT)
        write_words(self.out, descriptor_words(settings, self.chip))

    def finish(self, metadata: dict[str, object], code_object_version: int) -> ElfFile:
        file = self.file
        is_hsa = file.os_abi == elf.OSABI_HSA
        for section, out in self.sections.values():
            section.size += len(out)
            section.content = out.getvalue()
            file.sections.append(section)
        if metadata:
            flags = elf.SHF_ALLOC if is_hsa else 0
            file.sections.append(note_section(b"AMDGPU", elf.NT_AMDGPU_METADATA, pack(metadata), flags))
        if is_hsa:
            file.abi_version = code_object_version - 2
        else:
            file.flags = self.chip.elf_machine | int(self.chip.xnack) << 8 | int(self.chip.sramecc) << 9
        file.symbols = list(self.symbols.values())
        return file
