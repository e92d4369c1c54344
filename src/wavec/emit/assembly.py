"""A module as assembly, from which llvm-mc makes the same code and data as `emit.object` does."""

from wavec.emit import elf
from wavec.emit.code import ENTRY_ALIGN, end_padding
from wavec.emit.descriptor import DESCRIPTOR_SIZE
from wavec.emit.layout import SECTION_FLAGS, Layout, Routine, binding_of, section_of, visibility_of
from wavec.emit.lines import debug_directives
from wavec.emit.yaml import format_yaml
from wavec.isa.chips import Chip
from wavec.isa.instruction import Instruction
from wavec.isa.printer import format_instruction
from wavec.mir.function import Datum
from wavec.quoting import assembly_name, assembly_string


def write_assembly(layout: Layout) -> str:
    module = layout.module
    lines: list[str] = []
    if layout.os_abi == elf.OSABI_HSA:
        lines.append(f'\t.amdgcn_target "amdgcn-amd-amdhsa--{module.chip.target_id}"')
        lines.append(f"\t.amdhsa_code_object_version {module.code_object_version}")
    lines.append("\t.text")
    lines += [f"\t.file {number} {assembly_string(name)}" for number, name in enumerate(module.source_files, 1)]
    for number, routine in enumerate(layout.routines):
        lines += _routine(routine, f".LBB{number}_")
    align, word, count = end_padding(module.chip)
    if layout.pads_code_end and count:
        lines += [f"\t.p2alignl {align.bit_length() - 1}, {word:#x}", f"\t.fill {count}, 4, {word:#x}"]
    for routine in layout.routines:
        if routine.has_descriptor:
            lines += _descriptor(routine)
    for datum in module.data:
        lines += _datum(datum, layout.section_flags)
    for alias in module.aliases:
        name = assembly_name(alias.name)
        lines += _binding(name, alias.linkage, alias.visibility)
        lines.append(f"\t.set {name}, {assembly_name(alias.target)}{alias.offset:+}")
    lines += [f"\t.weak {assembly_name(name)}" for name in module.weak_references]
    config = layout.config()
    if config:
        lines += ["", _section(".AMDGPU.config"), *_words(config)]
    if module.source_files:
        lines += debug_directives(layout, f".LBB{len(layout.routines) - 1}_end")
    metadata = layout.metadata()
    if metadata:
        name = "amdgpu_metadata" if layout.os_abi == elf.OSABI_HSA else "amdgpu_pal_metadata"
        lines += ["", f"\t.{name}", *format_yaml(metadata), f"\t.end_{name}"]
    return "\n".join(lines) + "\n"


def _section(name: str, section_flags: dict[str, int] = SECTION_FLAGS) -> str:
    flags = section_flags[name]
    letters = ("a" if flags & elf.SHF_ALLOC else "") + ("w" if flags & elf.SHF_WRITE else "")
    return f'\t.section {name},"{letters}",@{"nobits" if name.startswith(".bss") else "progbits"}'


def _align(align: int) -> str:
    return f"\t.p2align {align.bit_length() - 1}"


def _words(words: list[int]) -> list[str]:
    return [f"\t.long {word:#x}" for word in words]


def _binding(name: str, linkage: str, visibility: str) -> list[str]:
    lines: list[str] = []
    binding = binding_of(linkage)
    if binding != elf.STB_LOCAL:
        lines.append(f"\t.{'weak' if binding == elf.STB_WEAK else 'globl'} {name}")
    if visibility_of(visibility) != elf.STV_DEFAULT:
        lines.append(f"\t.{visibility} {name}")
    return lines


def _symbol_head(name: str, type: str, linkage: str, visibility: str, align: int) -> list[str]:
    return [*_binding(name, linkage, visibility), _align(align), f"\t.type {name},@{type}"]


def _routine(routine: Routine, prefix: str) -> list[str]:
    function = routine.function
    chip, name = function.chip, assembly_name(function.name)
    lines = ["", *_symbol_head(name, "function", function.linkage, function.visibility, routine.align)]
    if routine.header:
        lines.append(f"\t.amdgpu_hsa_kernel {name}")
    lines += [f"{name}:", *_words(routine.header)]
    if routine.code.preamble:
        lines += [_instruction(instruction, chip, prefix) for instruction in routine.code.preamble]
        lines.append(_align(ENTRY_ALIGN))
    starts_row = {instruction for _, instruction in routine.code.rows}
    targets = {instruction.target for block in function.blocks for instruction in block.instructions}
    for block in function.blocks:
        if block.label in targets:
            lines.append(f"{prefix}{block.label}:")
        for instruction in block.instructions:
            if instruction in starts_row:
                file, line, column = function.places[instruction.position]
                lines.append(f"\t.loc {file} {line} {column}")
            lines.append(_instruction(instruction, chip, prefix))
    return [*lines, f"{prefix}end:", f"\t.size {name}, {prefix}end-{name}"]


def _instruction(instruction: Instruction, chip: Chip, prefix: str) -> str:
    label = f"{prefix}{instruction.target}" if instruction.target >= 0 else ""
    return "\t" + format_instruction(instruction, chip, label)


def _descriptor(routine: Routine) -> list[str]:
    lines = [
        "",
        _section(".rodata"),
        _align(DESCRIPTOR_SIZE),
        f"\t.amdhsa_kernel {assembly_name(routine.function.name)}",
    ]
    lines += [f"\t\t.amdhsa_{name} {value}" for name, value in routine.settings.items()]
    return [*lines, "\t.end_amdhsa_kernel"]


def _datum(datum: Datum, section_flags: dict[str, int]) -> list[str]:
    name = assembly_name(datum.name)
    lines = ["", _section(section_of(datum), section_flags)]
    lines += [*_symbol_head(name, "object", datum.linkage, datum.visibility, datum.align), f"{name}:"]
    done = 0
    for offset, target, addend in sorted(datum.pointers):
        lines += [*_bytes(datum.content[done:offset], offset - done), f"\t.quad {assembly_name(target)}{addend:+}"]
        done = offset + 8
    return [*lines, *_bytes(datum.content[done:], datum.size - done), f"\t.size {name}, {datum.size}"]


def _bytes(content: bytes, size: int) -> list[str]:
    """`content`, then zeros up to `size`."""
    content = content.rstrip(b"\0")
    lines = ["\t.byte " + ",".join([str(byte) for byte in content[at : at + 32]]) for at in range(0, len(content), 32)]
    return lines if size == len(content) else [*lines, f"\t.zero {size - len(content)}"]
