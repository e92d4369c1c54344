"""Describes scalar and vector ALU opcodes by asking llvm-mc what each operand takes."""

import re
from collections.abc import Callable

from wavec.isa import formats

from . import facts
from .discover import Example, Line, register_of, register_text
from .rows import Row, Slot

Probe = Callable[[Line], bytes | None]
SHORT_FORMATS = (formats.VOP1, formats.VOP2, formats.VOPC)
CARRY_OUT = re.compile(r"v_\w+_co_|v_div_scale|v_mad_[iu]64")
CARRY_IN = re.compile(r"v_cndmask|v_\w+_co_ci_")
DPP_CONTROLS = ("quad_perm:[1,0,3,2]", "row_newbcast:1")


def size_of(operand: str) -> int:
    register = register_of(operand)
    return register[2] if register else 1


def _banks(examples: list[Example], index: int, probe: Probe) -> str:
    line = examples[0].line
    operand = line.operands[index]
    size, half = size_of(operand), ".l" * operand.endswith(".l")
    trials = {"v": register_text("v", 32 * index + 2, size) + half, "s": register_text("s", 0, size)}
    trials |= {"a": register_text("a", 32 * index + 2, size), "c": "1"}
    banks = "".join(bank for bank, text in trials.items() if probe(line.with_operand(index, text)))
    forms = [example.line for example in examples if len(example.line.operands) == len(line.operands)]
    takes_literal = [probe(form.with_operand(index, "0x4321")) for form in forms]
    return "s" * (operand in ("m0", "null") and "s" not in banks) + banks + "l" * any(takes_literal)


def _source_type(name: str, source: int, line: Line, index: int, probe: Probe) -> str:
    """The constants that are inline tell the 16-bit and packed types apart."""
    guess = facts.guess_type(name, source, size_of(line.operands[index]))
    plain = probe(line.with_operand(index, "1"))
    trials = ("0x3c00", "0x3f80", "0xffff", "0x87654321")
    half, brain, minus_one, wide = (probe(line.with_operand(index, text)) for text in trials)
    if plain is None or size_of(line.operands[index]) > 1:
        return guess
    narrow = minus_one is not None and len(minus_one) == len(plain)
    for kind, code in (("f16", half), ("bf16", brain)):
        if code is not None and len(code) == len(plain):
            return kind if narrow else "packed_" + kind
    if wide is None and minus_one is not None:  # only 16 bits of literal
        return "f16" if guess == "f16" else "i16"
    return guess if guess in ("f32", "i16", "packed_i16") else "bits"


def _one_hot(key: str, position: int, length: int) -> str:
    return f"{key}:[{','.join('01'[at == position] for at in range(length))}]"


def _changes(line: Line, modifier: str, probe: Probe) -> int:
    """The bits of the encoding that the modifier flips; 0 if it is refused."""
    plain, modified = probe(line), probe(line.with_modifier(modifier))
    return int.from_bytes(plain, "little") ^ int.from_bytes(modified, "little") if plain and modified else 0


def _source(name: str, examples: list[Example], source: int, index: int, probe: Probe) -> Slot:
    example = examples[0]
    line, format = example.line, example.layout.format
    operand = line.operands[index]
    if operand == "0x1234":
        return Slot("literal", "field", "1", "cl")
    if operand.startswith("attr") or operand == "p10":
        return Slot("attr" if operand != "p10" else "parameter", "field", "1", "c")
    if format in (formats.SOPP, formats.SOPK):
        is_register = register_of(operand) or operand == "null"
        return Slot("sdst", "bits", str(size_of(operand)), "s") if is_register else Slot("simm16", "field", "1", "c")
    role = "src1" if format == formats.VINTRP or (source == 2 and "mk_" in name) else f"src{source}"
    if "(" in operand:
        return Slot(role, "field", "1", "c")
    if source == 2 and CARRY_IN.match(name):
        return Slot(role, "mask", "1", "s")
    slot = Slot(role, _source_type(name, source, line, index, probe), str(size_of(operand)), "")
    slot.banks, slot.half = _banks(examples, index, probe), index in example.halves
    if facts.UNRELIABLE_CONSTANTS.match(f"{name} {source}"):
        slot.banks = slot.banks.rstrip("cl")
    if format == formats.VOP3P and "_mix" not in name:
        negates = _changes(line, _one_hot("neg_lo", source, len(line.operands) - 1), probe)
        slot.modifiers = bool(negates) and slot.type != "packed_i16"
    elif format in (formats.VOP3, formats.VOP3P, formats.VINTERP):
        slot.modifiers = probe(line.with_operand(index, "-" + operand)) is not None
    return slot


def _results(name: str, example: Example) -> list[Slot]:
    operands, format = example.line.operands, example.layout.format
    if format in (formats.SOPP, formats.SOPC) or not operands:
        return []
    size = size_of(operands[0])
    if name.startswith("s_"):
        reads_only = re.match(
            r"s_(cmpk|setreg|setpc|rfe|cbranch|wait|version|set_gpr|barrier|wakeup|sleep|alloc)", name
        )
        return [] if reads_only else [Slot("sdst", facts.guess_type(name, -1, size), str(size), "s")]
    if name.startswith("v_cmp"):
        return [Slot("vdst", "mask", "1", "s")] if len(operands) == 3 else []
    result = Slot("vdst", facts.guess_type(name, -1, size), str(size), operands[0][0], half=0 in example.halves)
    return [result, Slot("sdst", "mask", "1", "s")] if CARRY_OUT.match(name) else [result]


def _modifier_traits(name: str, row: Row, examples: list[Example], level: int, probe: Probe) -> list[str]:
    line, format = examples[0].line, examples[0].layout.format
    clamp_field_is_taken = level < 800 and len(row.defs) == 2
    traits = ["clamp"] * (bool(_changes(line, "clamp", probe)) and not clamp_field_is_taken)
    traits += ["omod"] * bool(_changes(line, "mul:2", probe))
    if format == formats.VOP3P and re.match(r"v_pk_|v_dot2_f32|v_dot2_[iu]32|v_\w+_mix", name):
        traits += ["packed"] * bool(_changes(line, _one_hot("op_sel", 0, len(row.srcs)), probe))
    elif format in (formats.VOP3, formats.VOP3P, formats.VINTERP):
        flipped = [_changes(line, _one_hot("op_sel", at, max(at + 1, 2)), probe) >> 11 & 15 for at in range(4)]
        if any(flipped):
            bits = "".join(str(mask.bit_length() - 1) if mask else "-" for mask in flipped)
            traits.append("op_sel=" + bits.rstrip("-"))
        traits += ["byte_sel"] * bool(_changes(line, "byte_sel:1", probe))
        traits += ["only_halves"] * any(operand.endswith(".l") for operand in line.operands)
        traits += ["halves"] * (level // 100 == 11 and bool(examples[0].halves))
    dpp = [
        probe(Line(example.line.mnemonic.removesuffix("_e32"), example.line.operands, (control,)))
        for example in examples
        for control in DPP_CONTROLS
    ]
    if level < 910 and any(slot.size == "2" and slot.type != "mask" for slot in row.defs + row.srcs):
        dpp = []  # llvm-mc takes some of these, but the hardware moves only 32 bits
    short = examples[-1].line
    sdwa = probe(Line(short.stem + "_sdwa", short.operands, ()))
    return traits + ["dpp"] * (any(dpp) and bool(row.srcs)) + ["sdwa"] * (sdwa is not None and bool(row.srcs))


def _fix_matrix_banks(row: Row, level: int) -> None:
    """The result and the accumulator share one bank bit, so neither can be probed alone."""
    row.defs[0].banks = "a" if level == 908 else "va"
    if row.name.startswith("v_mfma"):
        row.srcs[2].banks = "a" if level == 908 else "vac"  # gfx908 misreads an inline accumulator
    if row.name.endswith("f8f6f4"):
        row.srcs[0].size = row.srcs[1].size = "?"


def describe_alu(name: str, examples: list[Example], level: int, probe: Probe) -> Row:
    """`examples` has one line for each encoding, the widest first."""
    example = examples[0]
    is_control = example.layout.format == formats.SOPP or facts.CONTROL.match(name)
    row = Row(name, "control" if is_control else "salu" if name.startswith("s_") else "valu", _results(name, example))
    operands = example.line.operands[: -1 if re.match(facts.FLAGS["branch"], name) else None]
    for index in range(len(row.defs), len(operands)):
        row.srcs.append(_source(name, examples, index - len(row.defs), index, probe))
    if example.layout.format == formats.VOP3 and name.startswith("v_interp"):  # the attribute sits in src0
        row.srcs[:2] = row.srcs[1], row.srcs[0]
        row.srcs[1].role = "src1"
    if re.match(r"v_s?mfma", name):
        _fix_matrix_banks(row, level)
    if name.startswith("v_"):
        row.traits += _modifier_traits(name, row, examples, level, probe)
    if facts.EXCHANGES.match(name):
        row.defs.append(Slot("src0", "bits", "1", "v"))
    accumulates = facts.ACCUMULATES.match(name) and example.layout.format != formats.VINTERP
    if accumulates or facts.EXCHANGES.match(name):
        result = row.defs[0]
        row.traits.append(f"tied={len(row.srcs)}")
        row.srcs.append(Slot("tied", result.type, result.size, result.banks))
    row.traits += ["side_effect"] * bool(is_control)
    return row
