"""The machine code of an object as text."""

from collections.abc import Iterator

from wavec.emit import elf
from wavec.emit.descriptor import DESCRIPTOR_SIZE, read_descriptor
from wavec.emit.elf import ElfFile, Relocation, Section, Symbol
from wavec.emit.elf_reader import read_elf
from wavec.errors import Error, LaunchError, UsageError
from wavec.isa import operands, relocations
from wavec.isa.chips import Chip, chip_for_elf_flags, find_chip
from wavec.isa.decoder import decode
from wavec.isa.instruction import Instruction
from wavec.isa.opcode import BRANCH
from wavec.isa.printer import format_instruction
from wavec.quoting import assembly_name

_RELOCATION_NAMES = {kind: name for name, kind in relocations.RELOCATION_TYPES.items()}
_MESA_HEADER_SIZE = 256
_SHORTEST_FILL = 8  # so many equal words are listed as one line


def disassemble(data: bytes, mcpu: str = "", features: str = "") -> str:
    """Text that assembles to the same code."""
    file = read_elf(data)
    chip = _chip_of(file, mcpu, features)
    lines = [f"; {chip.target_id}, waves of {chip.wave_size}"]
    for number, section in enumerate(file.sections):
        if section.flags & elf.SHF_EXECINSTR:
            symbols = [symbol for symbol in file.symbols if symbol.section is section and symbol.name]
            lines += [f"\t.section {_printable(section.name)}", *_list_section(section, symbols, chip, f".L{number}_")]
    return "\n".join(lines) + "\n"


def _printable(name: str) -> str:
    return name if name.isprintable() else ascii(name)


def _chip_of(file: ElfFile, mcpu: str, features: str) -> Chip:
    try:
        name = mcpu or chip_for_elf_flags(file.flags).target_id
    except UsageError as error:
        raise LaunchError(str(error)) from None
    chip = find_chip(name, features)
    for symbol in file.symbols:
        if symbol.name.endswith(".kd") and symbol.section is not None and not features:
            raw = symbol.section.content[symbol.offset : symbol.offset + DESCRIPTOR_SIZE]
            return (
                chip
                if read_descriptor(raw, chip.generation)["wavefront_size32"]
                else find_chip(name, "+wavefrontsize64")
            )
    return chip


def _pieces(section: Section, symbols: list[Symbol], chip: Chip) -> Iterator[tuple[int, int, Instruction | None]]:
    """The start and end of each instruction, and of each word that is none."""
    headers = {symbol.offset for symbol in symbols if symbol.type == elf.STT_AMDGPU_HSA_KERNEL}
    at = data_end = 0
    while at + 4 <= len(section.content):
        data_end = at + _MESA_HEADER_SIZE if at in headers else data_end
        try:
            instruction, size = decode(section.content, at, chip) if at >= data_end else (None, 4)
            if instruction is not None:
                format_instruction(instruction, chip)  # some bits decode to operands that assembly cannot express
        except Error:
            instruction, size = None, 4
        yield at, at + size, instruction
        at += size


def _list_section(section: Section, symbols: list[Symbol], chip: Chip, prefix: str) -> Iterator[str]:
    pieces = list(_pieces(section, symbols, chip))
    starts = {start for start, _, _ in pieces}
    targets = starts & {each.target for _, _, each in pieces if each is not None and each.opcode.flags & BRANCH}
    labels: dict[int, list[str]] = {target: [f"{prefix}{target:x}"] for target in targets}
    for symbol in symbols:
        labels.setdefault(symbol.offset, []).insert(0, assembly_name(_printable(symbol.name)))
    relocations = {each.offset: each for each in section.relocations if each.type in _RELOCATION_NAMES}
    listed = 0
    for start, end, instruction in pieces:
        if start < listed:
            continue
        words = [int.from_bytes(section.content[at : at + 4], "little") for at in range(start, end, 4)]
        run = _equal_words(section.content, start, labels) if len(words) == 1 else 1
        if run >= _SHORTEST_FILL:
            text, listed = f".fill {run}, 4, {words[0]:#x}", start + 4 * run
        elif instruction is None or (instruction.opcode.flags & BRANCH and instruction.target not in targets):
            text = ".long " + ", ".join(f"{word:#010x}" for word in words)
        else:
            if end - 4 in relocations:
                _name_literal(instruction, words[-1], relocations[end - 4])
            text = format_instruction(instruction, chip, f"{prefix}{instruction.target:x}")
        yield from (f"{label}:" for label in labels.get(start, []))
        encoding = " ".join(f"{word:08x}" for word in words)
        yield f"\t{text:59} ; {section.address + start:06x}: {encoding}"


def _name_literal(instruction: Instruction, literal: int, relocation: Relocation) -> None:
    target = relocation.symbol
    name = _printable(target.name or (target.section.name if target.section else ""))
    for index, source in reversed(list(enumerate(instruction.srcs))):
        if source.bank == operands.CONSTANT and source.value == literal:
            instruction.srcs[index] = operands.symbol(name, _RELOCATION_NAMES[relocation.type], relocation.addend)
            return


def _equal_words(content: bytes, start: int, labels: dict[int, list[str]]) -> int:
    end = start + 4
    while end not in labels and content[end : end + 4] == content[start : start + 4]:
        end += 4
    return (end - start) // 4
