"""An assembly file to a relocatable object, in two passes: the first only finds where the labels are."""

import re

from wavec.assembler.instructions import assemble_instruction
from wavec.assembler.kernels import KernelBlock, parse_metadata
from wavec.assembler.statements import LABEL, Statement, read_statements, split_operands, string_bytes, symbol_name
from wavec.assembler.symbols import ASSIGNMENTS, Symbols
from wavec.emit import elf
from wavec.emit.builder import Builder
from wavec.emit.elf import Symbol
from wavec.emit.elf_writer import write_relocatable
from wavec.emit.layout import SECTION_FLAGS, os_abi_of, visibility_of
from wavec.errors import CompileError, Error, UsageError
from wavec.isa import relocations
from wavec.isa.chips import Chip, find_chip
from wavec.options import HSA_TRIPLE, check_triple_flag
from wavec.quoting import to_text
from wavec.reader.file_kinds import ASSEMBLY, refuse_other_kind

_MAX_SECTION_SIZE = 1 << 28
_INTEGER_SIZES = {".byte": 1, ".short": 2, ".2byte": 2, ".long": 4, ".int": 4, ".4byte": 4, ".quad": 8, ".8byte": 8}
_BINDINGS = {".globl": elf.STB_GLOBAL, ".global": elf.STB_GLOBAL, ".weak": elf.STB_WEAK, ".local": elf.STB_LOCAL}
_TYPES = {"@function": elf.STT_FUNC, "@object": elf.STT_OBJECT, "@notype": elf.STT_NOTYPE}
_FLAG_LETTERS = {"a": elf.SHF_ALLOC, "w": elf.SHF_WRITE, "x": elf.SHF_EXECINSTR}
# These change neither code nor data.
_REMARKS = (".ident", ".file", ".loc", ".addrsig", ".addrsig_sym", ".amd_amdgpu_isa", ".amdgcn_target")
_TARGET = re.compile(r'"(\w+-\w*-\w*)-\w*-(.+)"')


def assemble(source: bytes, mcpu: str = "", features: str = "", triple: str = "") -> bytes:
    """Whatever is not given comes from the file's directives."""
    check_triple_flag(triple)
    statements: list[Statement] = []
    try:
        statements += read_statements(source)
        return _assemble(statements, mcpu, features, triple)
    except Error:
        refuse_other_kind(source, statements[0].position if statements else len(source), ASSEMBLY)
        raise


def _assemble(statements: list[Statement], mcpu: str, features: str, triple: str) -> bytes:
    chip, triple = _choose_target(statements, mcpu, features, triple)
    first = _Pass(chip, triple, statements, None)
    first.run()
    places = {name: symbol.offset for name, symbol in first.builder.symbols.items() if symbol.is_defined}
    second = _Pass(chip, triple, statements, first.symbols)
    second.run()
    if any(second.builder.symbol(name).offset != offset for name, offset in places.items()):
        raise CompileError("a size or an alignment depends on the distance between labels")
    second.symbols.finish()
    return write_relocatable(second.builder.finish(second.metadata, second.code_object_version))


def _choose_target(statements: list[Statement], mcpu: str, features: str, triple: str) -> tuple[Chip, str]:
    if "wavefrontsize" not in features and any(s[:2] == (".amdhsa_wavefront_size32", "0") for s in statements):
        features += ",+wavefrontsize64"
    for word, rest, position in statements:
        if word in (".amdgcn_target", ".amd_amdgpu_isa"):
            match = _TARGET.fullmatch(rest)
            if match is None:
                raise CompileError(f'expected a target such as "{HSA_TRIPLE}--gfx942"', position)
            try:
                declared = find_chip(match[2], features)
            except UsageError as error:
                raise CompileError(str(error), position) from None
            if mcpu and find_chip(mcpu).name != declared.name:
                raise CompileError(f"this file is for {declared.name}, not for {mcpu}", position)
            return declared, triple or match[1]
    if not mcpu:
        raise UsageError("the file has no .amdgcn_target, so -mcpu is needed")
    return find_chip(mcpu, features), triple or HSA_TRIPLE


class _Pass:
    def __init__(self, chip: Chip, triple: str, statements: list[Statement], earlier: Symbols | None) -> None:
        self.statements = statements
        self.builder = Builder(chip, os_abi_of(triple))
        self.symbols = Symbols(self.builder, statements, earlier)
        self.kernel: KernelBlock | None = None
        self.metadata: dict[str, object] = {}
        self.code_object_version = 6

    def run(self) -> None:
        for statement in self.statements:
            try:
                self.statement(statement)
            except CompileError as error:
                raise CompileError(error.message, statement.position) from None
            except RecursionError:
                raise CompileError("this is nested too deeply", statement.position) from None
        if self.kernel is not None:
            raise CompileError(".end_amdhsa_kernel is missing", self.statements[-1].position)

    def statement(self, statement: Statement) -> None:
        word, rest, _ = statement
        if self.kernel is not None:
            self.kernel_setting(self.kernel, statement)
        elif word == LABEL:
            self.symbols.define(symbol_name(rest))
        elif word in ASSIGNMENTS:
            self.symbols.assign(rest)
        elif word in (".amdgpu_metadata", ".amdgpu_pal_metadata"):
            self.metadata = parse_metadata(rest)
        elif not word.startswith("."):
            assemble_instruction(word, rest, self.symbols)
        elif word not in _REMARKS and not word.startswith(".cfi_"):
            self.directive(word, split_operands(rest))
        if self.builder.section.type == elf.SHT_NOBITS and (len(self.builder.out) or self.builder.section.relocations):
            raise CompileError(f"{self.builder.section.name} holds only zeros")

    def kernel_setting(self, kernel: KernelBlock, statement: Statement) -> None:
        if statement.word != ".end_amdhsa_kernel":
            kernel.add(statement, self.symbols)
            return
        self.symbols.define(kernel.name + ".kd")
        self.builder.add_descriptor(kernel.name, kernel.settings())
        if kernel.name in self.symbols.bound:
            self.symbols.bound.add(kernel.name + ".kd")
        self.kernel = None

    def directive(self, word: str, operands: list[str]) -> None:
        match word, operands:
            case ".text" | ".data" | ".rodata" | ".bss", []:
                self.switch_section(word, [])
            case ".section", [name, *details]:
                self.switch_section(to_text(name.strip('"').encode("latin-1")), details)
            case ".amdhsa_kernel", [name]:
                self.kernel = KernelBlock(symbol_name(name), self.builder.chip)
            case ".amdhsa_code_object_version", [version]:
                self.code_object_version = self.symbols.constant(version, 4, 6)
            case ".comm", [name, size, power]:
                self.common(symbol_name(name), self.size(size), self.power_of_two(power))
            case _:
                if not (self.data(word, operands) or self.describe_symbol(word, operands)):
                    raise CompileError(f"the directive {word} is not supported, or not with these operands")

    def switch_section(self, name: str, details: list[str]) -> None:
        usual = next((flags for known, flags in SECTION_FLAGS.items() if f"{name}.".startswith(f"{known}.")), 0)
        given = sum(
            flag for letter, flag in _FLAG_LETTERS.items() if details and letter.encode() in string_bytes(details[0])
        )
        self.builder.switch_to(name, usual | given)

    def describe_symbol(self, word: str, operands: list[str]) -> bool:
        match word, operands:
            case _, [_, *_] if word in _BINDINGS:
                for name in operands:
                    self.symbol(name).binding = _BINDINGS[word]
                    self.symbols.bound.add(symbol_name(name))
            case ".hidden" | ".protected", [name]:
                self.symbol(name).visibility = visibility_of(word[1:])
            case ".type", [name, kind] if kind in _TYPES:
                self.symbol(name).type = _TYPES[kind]
            case ".amdgpu_hsa_kernel", [name]:
                self.symbol(name).type = elf.STT_AMDGPU_HSA_KERNEL
            case ".size", [name, size]:
                self.symbol(name).size = self.size(size)
            case _:
                return False
        return True

    def data(self, word: str, operands: list[str]) -> bool:
        match word, operands:
            case _, _ if word in _INTEGER_SIZES:
                for operand in operands:
                    self.integer(operand, _INTEGER_SIZES[word])
            case ".ascii" | ".asciz" | ".string", _:
                self.builder.out.write(b"".join(string_bytes(each) + b"\0" * (word != ".ascii") for each in operands))
            case ".zero" | ".space" | ".skip", [size, *fill] if len(fill) < 2:
                self.fill(self.size(size), 1, fill[0] if fill else "0")
            case ".fill", [count, size, value]:
                width = self.symbols.constant(size, 1, 8)
                if width > 4:  # other assemblers keep only the value's low word
                    self.symbols.constant(value, 0, 0xFFFFFFFF)
                self.fill(self.size(count), width, value)
            case ".p2align" | ".p2alignl" | ".balign", [power, *fill] if len(fill) < 2:
                align = self.alignment(power) if word == ".balign" else self.power_of_two(power)
                if fill:
                    unit = 4 if word == ".p2alignl" else 1
                    self.fill(-self.builder.offset() % align // unit, unit, fill[0])
                self.builder.align(align)
            case _:
                return False
        return True

    def symbol(self, token: str) -> Symbol:
        return self.builder.symbol(symbol_name(token))

    def size(self, text: str) -> int:
        return self.symbols.constant(text, 0, _MAX_SECTION_SIZE)

    def power_of_two(self, text: str) -> int:
        return 1 << self.symbols.constant(text, 0, elf.MAX_ALIGN.bit_length() - 1)

    def alignment(self, text: str) -> int:
        align = self.symbols.constant(text, 1, elf.MAX_ALIGN)
        if align & align - 1:
            raise CompileError("an alignment is a power of two")
        return align

    def bytes_of(self, text: str, size: int) -> bytes:
        number = self.symbols.constant(text, -(1 << 8 * size - 1), (1 << 8 * size) - 1)
        return (number % (1 << 8 * size)).to_bytes(size, "little")

    def integer(self, text: str, size: int) -> None:
        value = self.symbols.evaluate(text)
        if value.symbol and size >= 4 and not value.relocation:
            kind = relocations.R_ABS64 if size == 8 else relocations.R_ABS32
            self.builder.relocate(self.builder.offset(), kind, value.symbol, value.number)
            text = "0"
        self.fill(1, size, text)

    def fill(self, count: int, size: int, text: str) -> None:
        if self.builder.offset() + count * size > _MAX_SECTION_SIZE:
            raise CompileError(f"a section holds at most {_MAX_SECTION_SIZE} bytes")
        pattern = self.bytes_of(text, size)
        if any(pattern):
            self.builder.out.write(pattern * count)
        else:
            self.builder.reserve(count * size)

    def common(self, name: str, size: int, align: int) -> None:
        current = self.builder.section.name
        self.switch_section(".bss", [])
        self.builder.align(align)
        symbol = self.symbols.define(name)
        symbol.type, symbol.size = elf.STT_OBJECT, size
        self.symbols.bound.add(name)
        self.builder.reserve(size)
        self.switch_section(current, [])
