"""What each relocation computes, for the linker and the loader."""

from wavec.emit import elf
from wavec.emit.elf import ElfFile, Relocation, Section, Symbol
from wavec.isa import relocations
from wavec.native import Final

ABSOLUTE: Final = (
    relocations.R_ABS32_LO,
    relocations.R_ABS32_HI,
    relocations.R_ABS32,
    relocations.R_ABS64,
    relocations.R_RELATIVE64,
)
RELATIVE: Final = (relocations.R_REL32, relocations.R_REL64, relocations.R_REL32_LO, relocations.R_REL32_HI)
_HIGH_HALVES: Final = (relocations.R_ABS32_HI, relocations.R_REL32_HI)
_THROUGH_GOT: Final = {
    relocations.R_GOTPCREL: relocations.R_REL32,
    relocations.R_GOTPCREL32_LO: relocations.R_REL32_LO,
    relocations.R_GOTPCREL32_HI: relocations.R_REL32_HI,
}


def add_offset_table(file: ElfFile) -> None:
    """Give the file a .got if it needs one, and make the relocations that go through it plain relative ones."""
    table = Section(".got", elf.SHT_PROGBITS, elf.SHF_ALLOC | elf.SHF_WRITE, 8)
    entries: dict[Symbol, Symbol] = {}
    for section in file.sections:
        for relocation in section.relocations:
            if relocation.type in _THROUGH_GOT:
                if relocation.symbol not in entries:
                    table.relocations.append(Relocation(table.size, relocations.R_ABS64, relocation.symbol, 0))
                    entries[relocation.symbol] = Symbol("", table, table.size)
                    table.size += 8
                relocation.type = _THROUGH_GOT[relocation.type]
                relocation.symbol = entries[relocation.symbol]
    if entries:
        table.content = bytes(table.size)
        file.sections.append(table)


def apply_relocation(content: bytearray, section: Section, relocation: Relocation, base: int) -> None:
    """Patch a copy of the section's content for an image that starts at `base`."""
    symbol = relocation.symbol
    value = symbol.address + relocation.addend
    if symbol.section is not None or relocation.type == relocations.R_RELATIVE64:
        value += base
    if relocation.type in RELATIVE:
        value -= base + section.address + relocation.offset
    if relocation.type in _HIGH_HALVES:
        value >>= 32
    elf.patch(content, relocation, value)
