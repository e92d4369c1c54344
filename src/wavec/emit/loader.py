"""Lay a linked or relocatable object out in memory, as a runtime would."""

from wavec.emit import elf
from wavec.emit.elf import ElfFile, Section, align_up
from wavec.emit.elf_reader import read_elf, read_metadata
from wavec.emit.relocate import ABSOLUTE, RELATIVE, add_offset_table, apply_relocation
from wavec.errors import LaunchError
from wavec.native import final


@final
class Image:
    """The addresses of sections and symbols are offsets in `memory`."""

    def __init__(self, file: ElfFile) -> None:
        self.elf_flags = file.flags
        self.abi_version = file.abi_version
        self.metadata = read_metadata(file)
        self.sections = [section for section in file.sections if section.flags & elf.SHF_ALLOC]
        self.symbols = {symbol.name: symbol for symbol in file.symbols if symbol.name and symbol.section is not None}
        if file.type == elf.ET_REL:
            _place(self.sections)
        self.memory = bytearray(max([section.address + section.size for section in self.sections], default=0))


def load(data: bytes, base: int = 0) -> Image:
    """The image, relocated to run at the address `base`."""
    return load_file(read_elf(data), base)


def load_file(file: ElfFile, base: int) -> Image:
    add_offset_table(file)
    image = Image(file)
    for section in image.sections:
        image.memory[section.address : section.address + len(section.content)] = _relocated(section, base)
    return image


def _place(sections: list[Section]) -> None:
    end = 0
    for section in sections:
        section.address = align_up(end, max(section.align, 256))
        end = section.address + section.size


def _relocated(section: Section, base: int) -> bytearray:
    content = bytearray(section.content)
    for relocation in section.relocations:
        if relocation.type not in ABSOLUTE and relocation.type not in RELATIVE:
            raise LaunchError(f"relocation type {relocation.type} is not supported")
        if not relocation.symbol.is_defined and relocation.symbol.binding != elf.STB_WEAK:
            raise LaunchError(f"the code object needs the undefined symbol '{relocation.symbol.name}'")
        apply_relocation(content, section, relocation, base)
    return content
