"""Describes memory and export opcodes."""

import re

from wavec.isa import formats

from . import facts
from .alu import size_of
from .discover import Example, register_of
from .rows import Row, Slot

RETURN_MODIFIERS = {"glc", "sc0", "th:TH_ATOMIC_RETURN"}


def variant_of(example: Example) -> str:
    """Atomics that return a value and loads into LDS are opcodes of their own: "rtn", "lds", or else ""."""
    modifiers = set(example.line.modifiers)
    if "_atomic_" in example.line.mnemonic and modifiers & RETURN_MODIFIERS:
        return "rtn"
    return "lds" if "lds" in modifiers and "_load_" in example.line.mnemonic else ""


def _sizes_by_field(example: Example, fields: tuple[str, ...]) -> dict[str, str]:
    """The size of the register operand that each field holds."""
    bank = "s" if example.layout.format == formats.SMEM else "v"
    registers = [register_of(operand) for operand in example.line.operands]
    sizes = {register[1]: str(register[2]) for register in registers if register and register[0] == bank}
    firsts = {name: example.words.get(example.layout.field(name)) for name in fields}
    return {name: sizes[first] for name, first in firsts.items() if first in sizes}


def _scalar(row: Row, example: Example) -> None:
    sizes = _sizes_by_field(example, ("data", "base"))
    if "base" in sizes:
        row.srcs += [Slot("base", "bits", sizes["base"], "s"), Slot("soffset", "bits", "1", "so")]
    if "data" in sizes:
        _add_data(row, Slot("data", "bits", sizes["data"], "s"))


def _add_data(row: Row, data: Slot) -> None:
    """For the formats in which one field serves as both the result and the data."""
    if re.search("_store|_atomic", row.name):
        row.srcs.append(data)
    if row.name.endswith("_rtn"):
        row.traits.append(f"tied={len(row.srcs) - 1}")
    if row.name.endswith("_rtn") or not re.search("_store|_atomic", row.name):
        row.defs.append(data)


def _lds(row: Row, example: Example, data_banks: str) -> None:
    for role, size in _sizes_by_field(example, ("vdst", "vaddr", "data", "data1")).items():
        (row.defs if role == "vdst" else row.srcs).append(
            Slot(role, "bits", size, "v" if role == "vaddr" else data_banks)
        )
    if row.name == "lds_param_load":
        row.srcs.append(Slot("attr", "field", "1", "c"))


def _flat(row: Row, example: Example, data_banks: str) -> None:
    if not example.line.operands:
        return
    size, banks = {"flat": ("2", "v"), "global": ("?", "v"), "scratch": ("1", "vo")}[row.unit]
    row.srcs.append(Slot("vaddr", "bits", size, "o" if "addtid" in row.name else banks))
    row.srcs.append(Slot("saddr", "bits", "1" if row.unit == "scratch" else "2", "o" if row.unit == "flat" else "so"))
    for role, size in _sizes_by_field(example, ("vdst", "data")).items():
        (row.defs if role == "vdst" else row.srcs).append(Slot(role, "bits", size, data_banks))


def _buffer(row: Row, example: Example, data_banks: str, level: int) -> None:
    if not example.line.operands:
        return
    row.srcs.append(Slot("vaddr", "bits", "?", "vo"))
    row.srcs += [Slot("resource", "bits", "4", "s"), Slot("soffset", "bits", "1", "so" if level >= 1200 else "sco")]
    for size in _sizes_by_field(example, ("data",)).values():
        _add_data(row, Slot("data", "bits", size, data_banks))


def _image(row: Row, example: Example, data_banks: str) -> None:
    operands = example.line.operands
    row.srcs += [Slot("vaddr", "bits", "?", "v"), Slot("resource", "bits", str(size_of(operands[2])), "s")]
    row.srcs.append(Slot("sampler", "bits", "4", "s" if len(operands) == 4 else "o"))
    _add_data(row, Slot("data", "bits", "?", data_banks))


def _presets(name: str, example: Example) -> list[str]:
    """The fields that are the same in every use of the opcode."""
    names = ["lds", "untyped"]
    if name.endswith("_rtn"):
        names += ["glc", "th"]
    if "gds" in example.line.modifiers:
        names.append("gds")
    if "_bvh" in name and name.startswith("image"):
        names += ["dmask", "unorm", "r128"]
    if not example.line.operands:
        names += ["saddr"]
    values = {field: example.words.get(example.layout.field(field)) for field in names}
    return [f"{field}={value}" for field, value in values.items() if value]


def describe_memory(name: str, example: Example, level: int) -> Row:
    format = example.layout.format
    refused_by_llvm_mc = level >= 940 and name in ("global_atomic_add_f32_rtn", "global_atomic_pk_add_f16_rtn")
    data_banks = "va" if 910 <= level < 1000 and not refused_by_llvm_mc else "v"
    row = Row(name, name.partition("_")[0])
    if format == formats.SMEM:
        row.unit = "smem"
        _scalar(row, example)
    elif format in (formats.DS, formats.LDSDIR):
        row.unit = "lds"
        _lds(row, example, data_banks)
    elif format == formats.FLAT:
        _flat(row, example, data_banks)
    elif format in (formats.MUBUF, formats.MTBUF):
        row.unit = "buffer"
        _buffer(row, example, data_banks, level)
    elif format == formats.EXP:
        row.unit = "export"
        row.srcs += [Slot(f"src{index}", "bits", "1", "vo") for index in range(4)]
    else:
        _image(row, example, data_banks)
    if facts.ACCUMULATES.match(name):
        row.traits.append(f"tied={len(row.srcs)}")
        row.srcs.append(Slot("tied", "bits", "1", data_banks))
    row.traits += _presets(name, example)
    return row
