"""ELF tables and headers as bytes, and the relocatable object made of them."""

from librt.strings import BytesWriter, write_i64_le, write_u16_le, write_u32_le

from wavec.emit import elf
from wavec.emit.elf import ElfFile, Relocation, Section, Symbol, align_up
from wavec.errors import CompileError
from wavec.native import Final, final
from wavec.quoting import to_bytes

_MAX_SECTIONS: Final = 30_000  # with a table of relocations for each, their numbers still fit in 16 bits


@final
class StringTable:
    def __init__(self) -> None:
        self.out = BytesWriter()
        self.out.append(0)

    def add(self, name: str) -> int:
        if not name:
            return 0
        start = len(self.out)
        self.out.write(name.encode() if name.isascii() else to_bytes(name))
        self.out.append(0)
        return start


def write_relocatable(file: ElfFile) -> bytes:
    has_addends = file.os_abi == elf.OSABI_HSA
    if not has_addends:
        _move_addends_into_place(file)
    sections = list(file.sections)
    number_sections(sections)
    strings = StringTable()
    symbols = symbol_table(".symtab", elf.SHT_SYMTAB, file.symbols, strings)
    sections.append(symbols)
    for section in file.sections:
        if section.relocations:
            table = relocation_table(section.name, elf.SHF_INFO_LINK, section.relocations, has_addends)
            table.link = len(file.sections) + 1
            table.info = section.index
            sections.append(table)
    symbols.link = len(sections) + 1
    return write_file(file, elf.ET_REL, sections, strings, b"", 0)


def _move_addends_into_place(file: ElfFile) -> None:
    """Outside HSA, loaders expect the addend in the word to be patched, and local symbols as section offsets."""
    starts: dict[Section, Symbol] = {}
    for section in file.sections:
        content = bytearray(section.content)
        for relocation in section.relocations:
            home = relocation.symbol.section
            if home is not None and relocation.symbol.binding == elf.STB_LOCAL:
                relocation.addend += relocation.symbol.offset
                relocation.symbol = starts.setdefault(home, Symbol("", home))
            elf.patch(content, relocation, relocation.addend)
        section.content = bytes(content)
    for start in starts.values():
        start.type, start.binding = elf.STT_SECTION, elf.STB_LOCAL
        file.symbols.append(start)


def number_sections(sections: list[Section]) -> None:
    if len(sections) > _MAX_SECTIONS:
        raise CompileError(f"an object may have at most {_MAX_SECTIONS} sections")
    for index, section in enumerate(sections):
        section.index = index + 1


def symbol_table(name: str, type: int, symbols: list[Symbol], strings: StringTable) -> Section:
    """Sets each symbol's `index`. ELF wants the local ones first."""
    out = BytesWriter()
    out.write(bytes(elf.SYMBOL_SIZE))
    for symbol in symbols:
        if symbol.binding == elf.STB_LOCAL:
            _write_symbol(out, symbol, strings)
    first_global = len(out) // elf.SYMBOL_SIZE
    for symbol in symbols:
        if symbol.binding != elf.STB_LOCAL:
            _write_symbol(out, symbol, strings)
    table = Section(name, type, elf.SHF_ALLOC if type == elf.SHT_DYNSYM else 0, 8, out.getvalue())
    table.info = first_global
    table.entry_size = elf.SYMBOL_SIZE
    return table


def _write_symbol(out: BytesWriter, symbol: Symbol, strings: StringTable) -> None:
    symbol.index = len(out) // elf.SYMBOL_SIZE
    write_u32_le(out, strings.add(symbol.name))
    out.append(symbol.binding << 4 | symbol.type)
    out.append(symbol.visibility)
    section = symbol.section
    write_u16_le(out, section.index if section is not None else elf.SHN_ABS if symbol.absolute else 0)
    _write_wrapped(out, symbol.address)
    write_i64_le(out, symbol.size)


def _write_wrapped(out: BytesWriter, number: int) -> None:
    """Users' offsets count modulo 2**64."""
    out.write((number % (1 << 64)).to_bytes(8, "little"))


def relocation_table(name: str, flags: int, relocations: list[Relocation], has_addends: bool = True) -> Section:
    out = BytesWriter()
    for relocation in relocations:
        write_i64_le(out, relocation.offset)
        write_u32_le(out, relocation.type)
        write_u32_le(out, relocation.symbol.index)
        if has_addends:
            _write_wrapped(out, relocation.addend)
    prefix, type = (".rela", elf.SHT_RELA) if has_addends else (".rel", elf.SHT_REL)
    table = Section(prefix + name, type, flags, 8, out.getvalue())
    table.entry_size = elf.RELOCATION_SIZE if has_addends else elf.RELOCATION_SIZE - 8
    return table


def note_section(owner: bytes, type: int, content: bytes, flags: int) -> Section:
    out = BytesWriter()
    write_u32_le(out, len(owner) + 1)
    write_u32_le(out, len(content))
    write_u32_le(out, type)
    out.write(owner)
    pad(out, align_up(len(out) + 1, 4))
    out.write(content)
    pad(out, align_up(len(out), 4))
    return Section(".note", elf.SHT_NOTE, flags, 4, out.getvalue())


def pad(out: BytesWriter, size: int) -> None:
    if size > len(out):
        out.write(bytes(size - len(out)))


def write_file(
    file: ElfFile, type: int, sections: list[Section], strings: StringTable, segments: bytes, segment_count: int
) -> bytes:
    """Appends .strtab, which names the sections too. A section whose `offset` is 0 goes wherever it fits."""
    string_section = Section(".strtab", elf.SHT_STRTAB, 0, 1)
    sections.append(string_section)
    names = [strings.add(section.name) for section in sections]
    string_section.content = strings.out.getvalue()
    string_section.size = len(string_section.content)

    end = elf.FILE_HEADER_SIZE + len(segments)
    for section in sections:
        if section.offset == 0:
            section.offset = align_up(end, section.align)
        end = max(end, section.offset + len(section.content))
    table_offset = align_up(end, 8)

    out = BytesWriter()
    _write_file_header(out, file, type, table_offset, segment_count, len(segments), len(sections) + 1)
    out.write(segments)
    for section in sections:
        if section.content:
            pad(out, section.offset)
            out.write(section.content)
    pad(out, table_offset + elf.SECTION_HEADER_SIZE)
    for index, section in enumerate(sections):
        _write_section_header(out, section, names[index])
    return out.getvalue()


def _write_file_header(
    out: BytesWriter, file: ElfFile, type: int, table_offset: int, segments: int, segment_bytes: int, sections: int
) -> None:
    out.write(elf.MAGIC)
    out.append(file.os_abi)
    out.append(file.abi_version)
    pad(out, 16)
    write_u16_le(out, type)
    write_u16_le(out, elf.EM_AMDGPU)
    write_u32_le(out, 1)  # version
    write_i64_le(out, 0)  # entry point
    write_i64_le(out, elf.FILE_HEADER_SIZE if segments else 0)
    write_i64_le(out, table_offset)
    write_u32_le(out, file.flags)
    write_u16_le(out, elf.FILE_HEADER_SIZE)
    write_u16_le(out, segment_bytes // segments if segments else 0)
    write_u16_le(out, segments)
    write_u16_le(out, elf.SECTION_HEADER_SIZE)
    write_u16_le(out, sections)
    write_u16_le(out, sections - 1)  # the one that holds their names


def _write_section_header(out: BytesWriter, section: Section, name: int) -> None:
    write_u32_le(out, name)
    write_u32_le(out, section.type)
    write_i64_le(out, section.flags)
    write_i64_le(out, section.address)
    write_i64_le(out, section.offset)
    write_i64_le(out, section.size)
    write_u32_le(out, section.link)
    write_u32_le(out, section.info)
    write_i64_le(out, section.align)
    write_i64_le(out, section.entry_size)
