"""Finds one line of assembly for each encoding of each opcode of an instruction set."""

import re
from dataclasses import dataclass, replace
from functools import cache
from itertools import product

from wavec.isa import formats
from wavec.isa.formats import Layout, Layouts, Words
from wavec.isa.processors import LEVELS

from .llvm_mc import assemble, disassemble

REGISTER = re.compile(r"([vsa])(?:(\d+)|\[(\d+):(\d+)\])(\.[lh])?$")
V0 = 256

# llvm-mc decodes an opcode only if its unused fields hold the right values, so each is tried with several fillings.
SOURCES = [{"src0": V0, "src1": V0, "src2": V0}, {"src0": V0, "src1": V0}, {"src0": V0}, {}, {"src1": V0}]
IMAGE = [{"dmask": mask, "glc": glc, "th": glc} for mask in (1, 3) for glc in (0, 1)]
BOX_TREE = [{"dmask": 15, "unorm": 1, "r128": 1}, {"dmask": 15}]
FILLINGS: dict[int, list[dict[str, int]]] = {
    formats.SOP1: [{}, {"src0": 129}, {"src0": 125}],
    formats.SOPK: [{}, {"sdst": 124}],
    formats.VOP1: [{"src0": V0}, {}],
    formats.VOP2: [{"src0": V0}, {}],
    formats.VOPC: [{"src0": V0}],
    formats.VOP3: [*SOURCES, {"src1": V0, "src2": V0}, {"src0": V0, "src1": V0, "vdst": 126}],
    formats.VOP3P: [{**sources, "op_sel_hi": high} for sources in SOURCES[:3] for high in (7, 0)],
    formats.VOPD: [{"op_y": number} for number in range(32)],
    formats.VINTERP: SOURCES[:1],
    formats.SMEM: [{}, {"glc": 1}],
    formats.DS: [{}, {"gds": 1}],
    formats.FLAT: [
        {"saddr": saddr, **extra} for saddr in (0, 124, 125) for extra in ({}, {"glc": 1, "th": 1}, {"lds": 1})
    ],
    formats.MUBUF: [{}, {"glc": 1, "th": 1}, {"lds": 1}],
    formats.MTBUF: [{"format": 1}],
    formats.MIMG: [*IMAGE, *BOX_TREE, {"dmask": 1, "dim": 6}],
    formats.VSAMPLE: [{"dmask": 1}, {"dmask": 1, "dim": 6}],
    formats.EXP: [{"enable": 15}],
}

# llvm-mc cannot disassemble gfx6 and gfx7. They are tried with the lines of later chips, and with these.
OLD_LINES = """
v_add_i32_e64 v0, s[0:1], v0, v0; v_sub_i32_e64 v0, s[0:1], v0, v0; v_subrev_i32_e64 v0, s[0:1], v0, v0
v_add_i32_e32 v0, vcc, v0, v0; v_sub_i32_e32 v0, vcc, v0, v0; v_subrev_i32_e32 v0, vcc, v0, v0
v_lshl_b64 v[0:1], v[0:1], v0; v_lshr_b64 v[0:1], v[0:1], v0; v_ashr_i64 v[0:1], v[0:1], v0
s_dcache_inv_vol; buffer_wbinvl1_sc; s_mov_regrd_b32 s0, s0
"""
OLD_UNARY = "log_clamp_f32 rcp_clamp_f32 rcp_legacy_f32 rsq_clamp_f32 rsq_legacy_f32 rcp_clamp_f64 rsq_clamp_f64"
OLD_BINARY = (
    "min_legacy_f32 max_legacy_f32 lshr_b32 ashr_i32 lshl_b32 bfm_b32 bcnt_u32_b32 mbcnt_lo_u32_b32 mbcnt_hi_u32_b32 "
    "ldexp_f32 cvt_pkaccum_u8_f32 cvt_pknorm_i16_f32 cvt_pknorm_u16_f32 cvt_pkrtz_f16_f32 cvt_pk_u16_u32 cvt_pk_i16_i32"
)


@dataclass(frozen=True)
class Line:
    """A line of assembly, taken apart."""

    mnemonic: str
    operands: tuple[str, ...]
    modifiers: tuple[str, ...]

    def __str__(self) -> str:
        return " ".join([self.mnemonic, ", ".join(self.operands), *self.modifiers]).strip()

    def with_operand(self, index: int, text: str) -> Line:
        return replace(self, operands=(*self.operands[:index], text, *self.operands[index + 1 :]))

    def with_modifier(self, text: str) -> Line:
        return replace(self, modifiers=(*self.modifiers, text))

    @property
    def stem(self) -> str:
        return re.sub(r"_e(32|64)$", "", self.mnemonic)


@dataclass(frozen=True)
class Example:
    line: Line
    layout: Layout
    words: Words
    halves: frozenset[int]  # the operands that true16 syntax writes as v0.l

    @property
    def number(self) -> int:
        return self.words.get(self.layout.op)


def register_text(bank: str, first: int, size: int) -> str:
    return f"{bank}{first}" if size == 1 else f"{bank}[{first}:{first + size - 1}]"


def register_of(text: str) -> tuple[str, int, int] | None:
    """The bank, first register and size."""
    found = REGISTER.match(text)
    if found is None:
        return None
    return found[1], int(found[2] or found[3]), 1 if found[2] else int(found[4]) - int(found[3]) + 1


def split_line(text: str) -> Line:
    mnemonic, _, rest = text.partition(" ")
    if mnemonic in ("exp", "export"):
        return Line(mnemonic, ("mrt0 v0", "v0", "v0", "v0"), ())
    parts = re.findall(r"(?:[^\s,(\[]|\([^)]*\)|\[(?:[^][]|\[[^]]*\])*\])+", rest)
    is_modifier = re.compile(r"\w\w+:|(glc|sc0|gds|lds|unorm|r128|high)$").match
    modifiers = tuple(part for part in parts if is_modifier(part) and not part.startswith(("op_sel", "abid", "high")))
    operands = tuple(part for part in parts if not is_modifier(part))
    if mnemonic.startswith("s_wait") and "(" in rest:
        operands = ("0",)
    return Line(mnemonic, operands, modifiers)


def _renumbered(line: Line, half: str) -> Line:
    """Gives each operand registers of its own, so that the encoding shows which field holds it."""
    is_valu = line.mnemonic.startswith("v_")
    for index, text in enumerate(line.operands):
        register = register_of(text)
        if register and not (is_valu and register[0] == "s"):  # distinct SGPRs would overfill the constant bus
            first = 16 * index + 16 if register[0] == "s" else 32 * index + 2
            line = line.with_operand(index, register_text(register[0], first, register[2]) + half * text.endswith(".l"))
    return line


def _sweep(layouts: Layouts) -> list[bytes]:
    codes = []
    for format in [format for format in layouts.rows if format < formats.DPP]:
        layout = layouts.get(format)
        for number, filling in product(range(layout.op.limit), FILLINGS.get(format, [{}])):
            words = Words(layout.mark)
            for name, value in {"op": number, **filling}.items():
                words.put(layout.field(name), value)
            if layouts.matching(words.first) is layout:
                code = b"".join(word.to_bytes(4, "little") for word in (words.first, words.second, words.third))
                codes.append(code[: 4 * layout.size])
                if format in (formats.SOPK, formats.SOP2, formats.VOP2, formats.VOPD):
                    codes.append(code[: 4 * layout.size] + b"\x34\x12\0\0")
    return list(dict.fromkeys(codes))


def _old_lines() -> list[str]:
    lines = [text.strip() for text in re.split("[;\n]", OLD_LINES) if text.strip()]
    for suffix in ("_e32", "_e64"):
        for name in OLD_UNARY.split():
            lines.append(f"v_{name}{suffix} " + ("v[0:1], v[0:1]" if name.endswith("64") else "v0, v0"))
        lines += [f"v_{name}{suffix} v0, v0, v0" for name in OLD_BINARY.split()]
    later = disassembled("gfx803", "") + disassembled("gfx1010", "+wavefrontsize64")
    signalling = [re.sub("^v_cmp", "v_cmps", text) for text in later if re.match(r"v_cmpx?_\w+_f(32|64)", text)]
    plain = [re.sub(r" dim:\w+", "", text) for text in later]
    return lines + plain + signalling


@cache
def disassembled(instruction_set: str, features: str) -> list[str]:
    level = LEVELS[instruction_set]
    if level < 800:
        return _old_lines()
    codes = _sweep(Layouts(level))
    return disassemble(instruction_set, features + ",+real-true16" * (level >= 1100), codes)


def find_examples(instruction_set: str, features: str = "") -> list[Example]:
    """Lines that llvm-mc assembles by default, as it prints them."""
    layouts = Layouts(LEVELS[instruction_set])
    lines = {}
    for text in disassembled(instruction_set, features):
        if "/*" not in text and "::" not in text:
            line = split_line(text)
            halves = frozenset(index for index, operand in enumerate(line.operands) if operand.endswith(".l"))
            lines[str(_renumbered(line, ""))] = halves
            lines[str(_renumbered(line, ".l"))] = halves
    examples = []
    for text, result in assemble(instruction_set, features, list(lines)).items():
        words = Words(*(int.from_bytes(result.code[at : at + 4], "little") for at in (0, 4, 8)))
        line = replace(split_line(text), mnemonic=result.text.split()[0])
        examples.append(Example(line, layouts.matching(words.first), words, lines[text]))
    return examples


def dual_numbers(instruction_set: str) -> dict[str, int]:
    """Each mnemonic that can be half of a dual-issue pair, with its number there."""
    layouts = Layouts(LEVELS[instruction_set])
    if formats.VOPD not in layouts.rows:
        return {}
    pairs = [text for text in disassembled(instruction_set, "") if text.startswith("v_dual_mov_b32 v0, s0 ::")]
    pairs = [text.replace("v_dual_mov_b32 v0, s0", "v_dual_mov_b32 v0, 1") for text in pairs]
    numbers = {}
    for text, result in assemble(instruction_set, "", pairs).items():
        mnemonic = text.partition(":: ")[2].split()[0].replace("v_dual_", "v_")
        first_word = Words(int.from_bytes(result.code[:4], "little"))
        numbers[mnemonic] = first_word.get(layouts.get(formats.VOPD).field("op_y"))
    return numbers
