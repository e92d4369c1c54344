"""DWARF 4 line tables, and the least of a compilation unit that lets tools find them."""

from librt.strings import BytesWriter, write_u16_le, write_u32_le

from wavec.emit import elf
from wavec.emit.builder import Builder
from wavec.emit.layout import Layout, Routine
from wavec.isa import relocations
from wavec.native import Final
from wavec.quoting import assembly_name, assembly_string, to_bytes

_VERSION: Final = 4
# Instructions of one byte or more, each a statement; a line base and range; and the standard opcodes' operand counts.
_PARAMETERS: Final = bytes([1, 1, 1, 251, 14, 13, 0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1])
_COPY: Final = 1
_ADVANCE_PC: Final = 2
_ADVANCE_LINE: Final = 3
_SET_FILE: Final = 4
_SET_COLUMN: Final = 5
_SET_ADDRESS: Final = bytes([0, 9, 2])
_END_SEQUENCE: Final = bytes([0, 1, 1])
# A unit without children that has a line table, a first address, a size and a name.
_ABBREVIATIONS: Final = bytes([1, 0x11, 0, 0x10, 0x17, 0x11, 0x01, 0x12, 0x06, 0x03, 0x08, 0, 0, 0])
_UNIT_SIZE: Final = 25  # without the length and the name's characters


def write_debug_sections(builder: Builder, layout: Layout) -> None:
    files = layout.module.source_files
    first, last = builder.symbol(layout.routines[0].function.name), builder.symbol(layout.routines[-1].function.name)
    _start(builder, ".debug_abbrev").write(_ABBREVIATIONS)
    _write_line_table(builder, layout)
    out, name = _start(builder, ".debug_info"), to_bytes(files[0])
    write_u32_le(out, _UNIT_SIZE + len(name))
    write_u16_le(out, _VERSION)
    _refer(builder, ".L.debug_abbrev", 4)
    out.write(bytes([8, 1]))  # the size of addresses, and the abbreviation
    _refer(builder, ".L.debug_line", 4)
    _refer(builder, first.name, 8)
    write_u32_le(out, last.offset + last.size - first.offset)
    out.write(name + b"\0")


def debug_directives(layout: Layout, end: str) -> list[str]:
    """The same as assembly. The assembler makes the line table from `.loc`. `end` labels the end of the code."""
    name, first = layout.module.source_files[0], assembly_name(layout.routines[0].function.name)
    return [
        "",
        '\t.section .debug_abbrev,"",@progbits',
        ".Labbreviations:",
        "\t.byte " + ",".join([str(byte) for byte in _ABBREVIATIONS]),
        '\t.section .debug_info,"",@progbits',
        f"\t.long {_UNIT_SIZE + len(to_bytes(name))}",
        f"\t.short {_VERSION}",
        "\t.long .Labbreviations",
        "\t.byte 8,1",
        "\t.long .Lline_table",
        f"\t.quad {first}",
        f"\t.long {end}-{first}",
        f"\t.asciz {assembly_string(name)}",
        '\t.section .debug_line,"",@progbits',
        ".Lline_table:",
    ]


def _start(builder: Builder, section: str) -> BytesWriter:
    builder.switch_to(section, 0)
    builder.define(".L" + section).binding = elf.STB_LOCAL
    return builder.out


def _refer(builder: Builder, symbol: str, size: int) -> None:
    builder.relocate(builder.offset(), relocations.R_ABS64 if size == 8 else relocations.R_ABS32, symbol, 0)
    builder.reserve(size)


def _write_line_table(builder: Builder, layout: Layout) -> None:
    out = _start(builder, ".debug_line")
    files = b"".join([to_bytes(name) + bytes(4) for name in layout.module.source_files])  # no folder, time or size
    header = _PARAMETERS + b"\0" + files + b"\0"
    routines = [routine for routine in layout.routines if routine.code.rows]
    sequences = [_sequence(routine) for routine in routines]
    write_u32_le(out, 6 + len(header) + sum([len(_SET_ADDRESS) + 8 + len(sequence) for sequence in sequences]))
    write_u16_le(out, _VERSION)
    write_u32_le(out, len(header))
    out.write(header)
    for routine, sequence in zip(routines, sequences):
        out.write(_SET_ADDRESS)
        _refer(builder, routine.function.name, 8)
        out.write(sequence)


def _sequence(routine: Routine) -> bytes:
    out = BytesWriter()
    address, file, line = -4 * len(routine.header), 1, 1
    for offset, instruction in routine.code.rows:
        new_file, new_line, column = routine.function.places[instruction.position]
        if new_file != file:
            _operation(out, _SET_FILE, new_file)
        if new_line != line:
            _operation(out, _ADVANCE_LINE, new_line - line)
        _operation(out, _SET_COLUMN, column)
        _operation(out, _ADVANCE_PC, offset - address)
        out.append(_COPY)
        address, file, line = offset, new_file, new_line
    _operation(out, _ADVANCE_PC, len(routine.code.content) - address)
    out.write(_END_SEQUENCE)
    return out.getvalue()


def _operation(out: BytesWriter, opcode: int, operand: int) -> None:
    """The operand as a signed LEB128, which for a positive number is also its unsigned one."""
    out.append(opcode)
    while not -64 <= operand < 64:
        out.append(operand & 0x7F | 0x80)
        operand >>= 7
    out.append(operand & 0x7F)
