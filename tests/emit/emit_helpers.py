"""Machine IR to a program, and what to compare of its object."""

from wavec.emit import elf
from wavec.emit.elf_reader import read_elf, read_metadata
from wavec.emit.layout import Layout
from wavec.mir.parser import parse_machine_module
from wavec.program import Program


def emit(text):
    return Program(Layout(parse_machine_module(text)))


def summary(data):
    """All that matters in an object, whatever the order of its tables."""
    file = read_elf(data)
    sections = [section for section in file.sections if section.size and section.type != elf.SHT_NOTE]
    sections = [section for section in sections if section.name != ".comment"]
    return {
        "header": (file.os_abi, file.abi_version, file.flags),
        "metadata": read_metadata(file),
        "sections": {s.name: (s.type, s.flags, s.align, s.size, s.content) for s in sections},
        "relocations": {(s.name, r.offset): (r.type, *_target(r)) for s in sections for r in s.relocations},
        "symbols": {
            s.name: (s.section and s.section.name, s.offset, s.size, s.type, s.binding, s.visibility)
            for s in file.symbols
            if s.name and not s.name.startswith(".L") and not s.absolute
        },
    }


def _target(relocation):
    symbol = relocation.symbol
    if symbol.binding == elf.STB_LOCAL and symbol.section:
        return symbol.section.name, symbol.offset + relocation.addend
    return symbol.name, relocation.addend


def kernel_metadata(program):
    return read_metadata(read_elf(program.object()))["amdhsa.kernels"][0]
