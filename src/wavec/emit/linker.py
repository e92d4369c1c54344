"""Turn a relocatable object into the shared object that an HSA runtime loads."""

import struct

from wavec.emit import elf
from wavec.emit.elf import ElfFile, Relocation, Section, Symbol, align_up
from wavec.emit.elf_writer import StringTable, number_sections, relocation_table, symbol_table, write_file
from wavec.emit.relocate import RELATIVE, add_offset_table, apply_relocation
from wavec.errors import CompileError
from wavec.isa import relocations
from wavec.native import Final, final
from wavec.quoting import to_bytes

_PAGE: Final = 0x1000
_SEGMENT_LAYOUT: Final = "<IIQQQQQQ"
_PT_LOAD: Final = 1
_PT_DYNAMIC: Final = 2
_PT_NOTE: Final = 4
_PT_PHDR: Final = 6
_PT_GNU_STACK: Final = 0x6474E551
_READ: Final = 4
_READ_EXECUTE: Final = 5
_READ_WRITE: Final = 6

_DT_HASH: Final = 4
_DT_STRTAB: Final = 5
_DT_SYMTAB: Final = 6
_DT_RELA: Final = 7
_DT_RELASZ: Final = 8
_DT_RELAENT: Final = 9
_DT_STRSZ: Final = 10
_DT_SYMENT: Final = 11


def link(file: ElfFile) -> bytes:
    """Uses up `file`. Undefined symbols are left for the runtime to find."""
    add_offset_table(file)
    for symbol in file.symbols:
        if symbol.visibility == elf.STV_HIDDEN and symbol.is_defined:
            symbol.binding = elf.STB_LOCAL
    loaded = [section for section in file.sections if section.flags & elf.SHF_ALLOC]
    notes = [section for section in loaded if section.type == elf.SHT_NOTE]
    dynamic = _DynamicTables(file, loaded)
    loaded = notes + dynamic.sections + [section for section in loaded if section.type != elf.SHT_NOTE]
    loaded.sort(key=_rank)
    sections = loaded + [section for section in file.sections if not section.flags & elf.SHF_ALLOC]
    number_sections(sections)
    segments = _lay_out(loaded, notes, dynamic.dynamic)
    dynamic.fill(_resolve(sections))
    strings = StringTable()
    symbols = symbol_table(".symtab", elf.SHT_SYMTAB, file.symbols, strings)
    sections.append(symbols)
    symbols.link = len(sections) + 1
    return write_file(file, elf.ET_DYN, sections, strings, b"".join(segments), len(segments))


def _permissions(section: Section) -> int:
    return (
        _READ_WRITE if section.flags & elf.SHF_WRITE else _READ_EXECUTE if section.flags & elf.SHF_EXECINSTR else _READ
    )


def _rank(section: Section) -> tuple[int, bool]:
    return _permissions(section), section.type == elf.SHT_NOBITS


def _segment(type: int, permissions: int, sections: list[Section], align: int) -> bytes:
    first, last = sections[0], sections[-1]
    file_end = max([section.address + len(section.content) for section in sections if section.content], default=0)
    sizes = max(file_end - first.address, 0), last.address + last.size - first.address
    return struct.pack(_SEGMENT_LAYOUT, type, permissions, first.offset, first.address, first.address, *sizes, align)


def _lay_out(loaded: list[Section], notes: list[Section], dynamic: Section) -> list[bytes]:
    """Give each section its address and file offset; return the program headers."""
    groups: dict[int, list[Section]] = {}
    for section in loaded:
        groups.setdefault(_permissions(section), []).append(section)
    header_count = len(groups) + len(notes) + 3
    headers = Section("", 0, 0, 8, bytes(header_count * struct.calcsize(_SEGMENT_LAYOUT)))
    headers.offset = headers.address = elf.FILE_HEADER_SIZE
    segments = [_segment(_PT_PHDR, _READ, [headers], 8)]
    offset = headers.offset + headers.size
    gap = 0  # of an address over its file offset; it grows so that no two segments share a page
    for permissions, group in groups.items():
        align = max([_PAGE] + [section.align for section in group])
        gap = 0 if permissions == _READ else align_up(gap + 1, align)
        for section in group:
            section.offset = align_up(offset, section.align)
            section.address = section.offset + gap
            offset = section.offset + section.size
            if section.type == elf.SHT_NOBITS:
                section.offset = 0
        file_start = [Section("", 0, 0, 1)] if permissions == _READ else []
        segments.append(_segment(_PT_LOAD, permissions, file_start + group, align))
    segments.append(_segment(_PT_DYNAMIC, _READ_WRITE, [dynamic], 8))
    segments.append(_segment(_PT_GNU_STACK, _READ_WRITE, [Section("", 0, 0, 1)], 0))
    return segments + [_segment(_PT_NOTE, _READ, [note], 4) for note in notes]


def _is_for_the_runtime(section: Section, relocation: Relocation) -> bool:
    return relocation.type == relocations.R_ABS64 and section.flags & elf.SHF_ALLOC != 0


def _resolve(sections: list[Section]) -> list[Relocation]:
    """Apply the relocations that do not depend on the load address, and return the others."""
    left: list[Relocation] = []
    for section in sections:
        content = bytearray(section.content)
        for relocation in section.relocations:
            symbol, address = relocation.symbol, section.address + relocation.offset
            if not _is_for_the_runtime(section, relocation):
                _check_resolvable(section, relocation)
                apply_relocation(content, section, relocation, 0)
            elif symbol.binding == elf.STB_LOCAL or (symbol.is_defined and symbol.visibility != elf.STV_DEFAULT):
                left.append(
                    Relocation(address, relocations.R_RELATIVE64, Symbol(""), symbol.address + relocation.addend)
                )
            else:
                left.append(Relocation(address, relocations.R_ABS64, symbol, relocation.addend))
        section.content = bytes(content)
    return left


def _check_resolvable(section: Section, relocation: Relocation) -> None:
    symbol = relocation.symbol
    if not symbol.is_defined:
        raise CompileError(f"a code object cannot be made, because '{symbol.name}' is not defined")
    if relocation.type not in RELATIVE and not symbol.absolute and section.flags & elf.SHF_ALLOC:
        raise CompileError(f"a code object cannot hold the absolute address of '{symbol.name}' in 32 bits")


@final
class _DynamicTables:
    """Made twice: first for their sizes, then, once there are addresses, for their contents."""

    def __init__(self, file: ElfFile, loaded: list[Section]) -> None:
        self.exported = [symbol for symbol in file.symbols if symbol.binding != elf.STB_LOCAL]
        strings = StringTable()
        self.symbols = symbol_table(".dynsym", elf.SHT_DYNSYM, self.exported, strings)
        self.hash = Section(".hash", elf.SHT_HASH, elf.SHF_ALLOC, 4, _hash_table(self.exported))
        self.hash.entry_size = 4
        self.strings = Section(".dynstr", elf.SHT_STRTAB, elf.SHF_ALLOC, 1, strings.out.getvalue())
        pending = [item for section in loaded for item in section.relocations if _is_for_the_runtime(section, item)]
        self.relocations = relocation_table(".dyn", elf.SHF_ALLOC, pending)
        self.dynamic = Section(".dynamic", elf.SHT_DYNAMIC, elf.SHF_ALLOC | elf.SHF_WRITE, 8, self.entries())
        self.dynamic.entry_size = 16
        self.sections = [self.symbols, self.hash, self.strings, self.dynamic] + [self.relocations] * bool(pending)

    def fill(self, relocations: list[Relocation]) -> None:
        self.symbols.content = symbol_table("", elf.SHT_DYNSYM, self.exported, StringTable()).content
        self.relocations.content = relocation_table("", 0, relocations).content
        self.dynamic.content = self.entries()
        self.symbols.link = self.dynamic.link = self.strings.index
        self.hash.link = self.relocations.link = self.symbols.index

    def entries(self) -> bytes:
        pairs = [(_DT_SYMTAB, self.symbols.address), (_DT_SYMENT, elf.SYMBOL_SIZE), (_DT_HASH, self.hash.address)]
        pairs += [(_DT_STRTAB, self.strings.address), (_DT_STRSZ, self.strings.size)]
        if self.relocations.size:
            pairs += [(_DT_RELA, self.relocations.address), (_DT_RELASZ, self.relocations.size)]
            pairs.append((_DT_RELAENT, elf.RELOCATION_SIZE))
        return b"".join([struct.pack("<QQ", tag, value) for tag, value in [*pairs, (0, 0)]])


def _hash_table(symbols: list[Symbol]) -> bytes:
    count = len(symbols) + 1
    buckets, chains = [0] * count, [0] * count
    for symbol in symbols:
        bucket = _hash(symbol.name) % count
        chains[symbol.index], buckets[bucket] = buckets[bucket], symbol.index
    return struct.pack(f"<{2 * count + 2}I", count, count, *buckets, *chains)


def _hash(name: str) -> int:
    """The hash function of the System V ABI."""
    value = 0
    for byte in to_bytes(name):
        value = (value << 4) + byte
        value = (value ^ value >> 24 & 0xF0) & 0x0FFFFFFF
    return value
