"""A module as a relocatable object."""

from wavec.emit import elf
from wavec.emit.builder import Builder
from wavec.emit.code import end_padding, pad_code
from wavec.emit.descriptor import DESCRIPTOR_SIZE, write_words
from wavec.emit.elf import Symbol
from wavec.emit.elf_writer import write_relocatable
from wavec.emit.layout import SECTION_FLAGS, Layout, Routine, binding_of, section_of, visibility_of
from wavec.emit.lines import write_debug_sections
from wavec.isa import relocations
from wavec.mir.function import Datum


def write_object(layout: Layout) -> bytes:
    module = layout.module
    builder = Builder(module.chip, layout.os_abi)
    for routine in layout.routines:
        _add_routine(builder, routine)
    if layout.pads_code_end:
        align, word, count = end_padding(module.chip)
        pad_code(builder.out, align, word)
        builder.out.write(word.to_bytes(4, "little") * count)
    for routine in layout.routines:  # before any data, because some loaders look for it at the start of .rodata
        if routine.has_descriptor:
            _switch_to(builder, ".rodata", DESCRIPTOR_SIZE)
            builder.add_descriptor(routine.function.name, routine.settings)
    for datum in module.data:
        _add_datum(builder, datum, layout.section_flags)
    for alias in module.aliases:
        target, symbol = builder.symbol(alias.target), _define(builder, alias.name, alias.linkage, alias.visibility)
        symbol.section, symbol.offset, symbol.type = target.section, target.offset + alias.offset, target.type
        symbol.size = target.size
    for name in module.weak_references:
        builder.symbol(name).binding = elf.STB_WEAK
    config = layout.config()
    if config:
        _switch_to(builder, ".AMDGPU.config", 1)
        write_words(builder.out, config)
    if module.source_files:
        write_debug_sections(builder, layout)
    return write_relocatable(builder.finish(layout.metadata(), module.code_object_version))


def _switch_to(builder: Builder, section: str, align: int) -> None:
    builder.switch_to(section, SECTION_FLAGS[section])
    builder.align(align)


def _define(builder: Builder, name: str, linkage: str, visibility: str) -> Symbol:
    symbol = builder.define(name)
    symbol.binding, symbol.visibility = binding_of(linkage), visibility_of(visibility)
    return symbol


def _add_routine(builder: Builder, routine: Routine) -> None:
    function = routine.function
    builder.align(routine.align)
    symbol = _define(builder, function.name, function.linkage, function.visibility)
    symbol.type = elf.STT_AMDGPU_HSA_KERNEL if routine.header else elf.STT_FUNC
    write_words(builder.out, routine.header)
    start = builder.offset()
    builder.out.write(routine.code.content)
    symbol.size = builder.offset() - symbol.offset
    for offset, operand in routine.code.symbol_uses:
        builder.relocate(
            start + offset, relocations.RELOCATION_TYPES[operand.relocation], operand.symbol, operand.value
        )


def _add_datum(builder: Builder, datum: Datum, section_flags: dict[str, int]) -> None:
    section = section_of(datum)
    builder.switch_to(section, section_flags[section])
    builder.align(datum.align)
    symbol = _define(builder, datum.name, datum.linkage, datum.visibility)
    symbol.type, symbol.size = elf.STT_OBJECT, datum.size
    if builder.section.type != elf.SHT_NOBITS:
        builder.out.write(datum.content)
    builder.reserve(symbol.offset + datum.size - builder.offset())
    for offset, name, addend in datum.pointers:
        builder.relocate(symbol.offset + offset, relocations.R_ABS64, name, addend)
