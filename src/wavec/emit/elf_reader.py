"""Read an AMDGPU ELF file from any compiler, linked or not. Damage is refused with a LaunchError."""

import struct

from wavec.emit import elf
from wavec.emit.elf import ElfFile, Relocation, Section, Symbol, align_up
from wavec.emit.msgpack import unpack
from wavec.errors import LaunchError
from wavec.native import Any, Final
from wavec.quoting import to_text

_MAX_IMAGE_SIZE: Final = 1 << 30
_TABLES: Final = (0, elf.SHT_SYMTAB, elf.SHT_DYNSYM, elf.SHT_STRTAB, elf.SHT_RELA, elf.SHT_REL)


def damaged(what: str) -> LaunchError:
    return LaunchError(f"damaged code object: {what}")


def read_elf(data: bytes) -> ElfFile:
    if not data.startswith(elf.MAGIC):
        raise LaunchError("not a code object: it is no 64-bit little-endian ELF file")
    header = _slice(data, 0, elf.FILE_HEADER_SIZE, "the ELF header")
    os_abi, abi_version, type, machine, table, flags, count, names = struct.unpack("<7xBB7xHH20xQI8xHH", header)
    if machine != elf.EM_AMDGPU:
        raise LaunchError(f"not a code object: this ELF file is for machine {machine}, not for an AMD GPU")
    if type not in (elf.ET_REL, elf.ET_DYN):
        raise damaged(f"ELF type {type} is neither relocatable nor shared")
    file = ElfFile(os_abi, abi_version, flags)
    file.type = type
    sections = _sections(data, table, count, names)
    if type == elf.ET_REL:
        for section in sections:
            section.address = 0
    file.sections = [section for section in sections if section.type not in _TABLES]
    tables = {s.index: _symbols(s, sections) for s in sections if s.type in (elf.SHT_SYMTAB, elf.SHT_DYNSYM)}
    file.symbols = max(tables.values(), key=len, default=[])[1:]  # .symtab has all that .dynsym has, and more
    for section in sections:
        if section.type in (elf.SHT_RELA, elf.SHT_REL) and (type == elf.ET_REL or section.flags & elf.SHF_ALLOC):
            _attach_relocations(section, tables.get(section.link, []), sections, type == elf.ET_DYN)
    return file


def read_metadata(file: ElfFile) -> dict[str, Any]:
    """The msgpack note; empty if there is none."""
    for section in file.sections:
        at = 0
        while section.type == elf.SHT_NOTE and at < section.size:
            name_size, size, type = struct.unpack("<III", _slice(section.content, at, 12, "a note"))
            start = at + 12 + align_up(name_size, 4)
            if type == elf.NT_AMDGPU_METADATA and section.content.startswith(b"AMDGPU", at + 12):
                try:
                    metadata = unpack(_slice(section.content, start, size, "the metadata"))
                except ValueError as error:
                    raise damaged(f"the metadata {error}") from None
                if not isinstance(metadata, dict):
                    raise damaged("the metadata is not a map")
                return metadata
            at = start + align_up(size, 4)
    return {}


def _slice(data: bytes, start: int, size: int, what: str) -> bytes:
    if start + size > len(data):
        raise damaged(f"{what} is cut short")
    return data[start : start + size]


def _string(table: Section, start: int) -> str:
    end = table.content.find(b"\0", start)
    if end < 0:
        raise damaged("a name lies outside its string table")
    return to_text(table.content[start:end])


def _section_at(sections: list[Section], index: int) -> Section:
    if index >= len(sections):
        raise damaged(f"there is no section {index}")
    return sections[index]


def _sections(data: bytes, table: int, count: int, names_index: int) -> list[Section]:
    headers = _slice(data, table, count * elf.SECTION_HEADER_SIZE, "the section table")
    sections: list[Section] = []
    names: list[int] = []
    total = 0
    for name, type, flags, address, offset, size, link, info, align in struct.iter_unpack("<IIQQQQIIQ8x", headers):
        total += size + align
        if align > elf.MAX_ALIGN or align & (align - 1):
            raise damaged(f"section {len(sections)} has an impossible alignment")
        if max(total, address + size) > _MAX_IMAGE_SIZE:
            raise LaunchError(f"the code object is damaged, or takes more than {_MAX_IMAGE_SIZE >> 30} GiB of memory")
        content = b"" if type == elf.SHT_NOBITS else _slice(data, offset, size, f"section {len(sections)}")
        section = Section("", type, flags, max(align, 1), content)
        section.size, section.address, section.link, section.info = size, address, link, info
        section.index = len(sections)
        sections.append(section)
        names.append(name)
    strings = _section_at(sections, names_index)
    for section, name in zip(sections, names):
        section.name = _string(strings, name)
    return sections


def _entries(table: Section, layout: str) -> list[tuple[int, ...]]:
    if table.size % struct.calcsize(layout):
        raise damaged(f"{table.name} ends in the middle of an entry")
    return list(struct.iter_unpack(layout, table.content))


def _symbols(table: Section, sections: list[Section]) -> list[Symbol]:
    strings = _section_at(sections, table.link)
    symbols: list[Symbol] = []
    for name, info, other, home, value, size in _entries(table, "<IBBHQQ"):
        section = _section_at(sections, home) if 0 < home < 0xFF00 else None
        symbol = Symbol(_string(strings, name), section, value if section is None else value - section.address, size)
        symbol.absolute = home == elf.SHN_ABS or not symbols
        symbol.type, symbol.binding, symbol.visibility = info & 15, info >> 4, other & 3
        symbols.append(symbol)
    return symbols


def _attach_relocations(table: Section, symbols: list[Symbol], sections: list[Section], linked: bool) -> None:
    has_addends = table.type == elf.SHT_RELA
    for entry in _entries(table, "<QIIq" if has_addends else "<QII"):
        address, type, index = entry[0], entry[1], entry[2]
        home = _section_holding(sections, address) if linked else _section_at(sections, table.info)
        offset, width = address - home.address, elf.relocation_width(type)
        place = _slice(home.content, offset, width, "the place of a relocation")
        if index >= len(symbols):
            raise damaged(f"a relocation names symbol {index}, which is not there")
        addend = entry[3] if has_addends else int.from_bytes(place, "little", signed=True)
        home.relocations.append(Relocation(offset, type, symbols[index], addend))


def _section_holding(sections: list[Section], address: int) -> Section:
    for section in sections:
        if section.flags & elf.SHF_ALLOC and section.address <= address < section.address + section.size:
            return section
    raise damaged("a relocation lies outside every section")
