"""Selection of the remaining float instructions."""

from wavec.ir import ops
from wavec.ir.types import F16, F32, F64, I32, Type
from wavec.rules.conditions import ieee_mode, no, quiet
from wavec.rules.language import Operator, Rule, T, Term, as_term, choose, machine
from wavec.rules.terms import (
    canonicalize,
    ceil,
    fabs,
    fadd,
    fclass,
    floor,
    fmul,
    fneg,
    foeq,
    fole,
    folt,
    fone,
    ford,
    fpext,
    fptosi,
    fptoui,
    fptrunc,
    fsub,
    ftrunc,
    fueq,
    fule,
    fult,
    fune,
    funo,
    ldexp,
    m,
    maxnum,
    minnum,
    pair,
    rint,
    sitofp,
    u,
    uitofp,
    word,
    x,
    y,
)

_ARITHMETIC = ((fadd, "add"), (fmul, "mul"))
_ROUNDING = ((floor, "floor"), (ceil, "ceil"), (ftrunc, "trunc"), (rint, "rndne"))
_TESTS = (
    (foeq, "eq"), (fone, "lg"), (folt, "lt"), (fole, "le"), (ford, "o"), (funo, "u"),
    (fueq, "nlg"), (fune, "neq"), (fult, "nge"), (fule, "ngt"),
)  # fmt: skip


def _of_type(type: Type) -> list[Rule]:
    def select_as(label: str, pattern: Term, result: Term, *when: Term) -> Rule:
        return choose(f"{label}-{type.name}", pattern, result, *when, types=[type])

    def vector(stem: str, *args: Term) -> Term:
        return machine(f"v_{stem}_f{type.bits}", *args)

    def plain(pattern: Term, stem: str) -> Rule:
        return select_as(ops.NAMES[pattern.op], pattern, vector(stem, *pattern.args))

    rules = [plain(operator(x, y), stem) for operator, stem in _ARITHMETIC]
    rules += [plain(operator(x), stem) for operator, stem in _ROUNDING]
    rules += [plain(operator(x, y), f"cmp_{stem}") for operator, stem in _TESTS]
    rules += [
        plain(fclass(x, m), "cmp_class"),
        select_as("fsub", fsub(x, y), vector("add", x, fneg(y)) if type is F64 else vector("sub", x, y)),
        select_as("canonicalize", canonicalize(x), vector("mul", as_term(1.0, T), x)),
    ]
    for operator, stem in ((minnum, "min"), (maxnum, "max")):
        # In IEEE mode a signalling NaN would win, so it is made quiet first.
        quiet_x, quiet_y = vector("max", x, x), vector("max", y, y)
        rules += [
            select_as(f"{stem}-without-nans", operator(x, y, flags=ops.NNAN), vector(stem, x, y)),
            select_as(f"{stem}-outside-ieee", operator(x, y), vector(stem, x, y), no(ieee_mode)),
            select_as(f"{stem}-of-quiet", operator(x, y), vector(stem, x, y), quiet(x), quiet(y)),
            select_as(f"{stem}-of-one-quiet", operator(x, y), vector(stem, quiet_x, y), quiet(y)),
            select_as(stem, operator(x, y), vector(stem, quiet_x, quiet_y)),
        ]
    return rules


def _signs(type: Type) -> list[Rule]:
    def changed(opcode: str, bits: int) -> Term:
        if type is F64:
            return pair(word(x, imm=0), machine(opcode, word(x, imm=1), bits, to=I32), to=T)
        return machine(opcode, x, bits)

    sign, rules = 1 << (type.bits - 1 & 31), []
    for label, pattern, stem, bits in (
        ("fneg-of-fabs", fneg(fabs(x)), "or", sign),
        ("fneg", fneg(x), "xor", sign),
        ("fabs", fabs(x), "and", sign - 1),
    ):
        rules.append(choose(f"scalar-{label}-{type.name}", pattern, changed(f"s_{stem}_b32", bits), types=[type]))
        rules.append(choose(f"vector-{label}-{type.name}", pattern, changed(f"v_{stem}_b32", bits), types=[type]))
    return rules


def _conversion(operator: Operator, result: Type, source: Type, suffix: str) -> Rule:
    name = f"{ops.NAMES[operator.op]}-{source.name}-to-{result.name}"
    return choose(name, operator(u), machine(f"v_cvt_{suffix}", u), types=[result], others=[source])


RULES = [
    *_of_type(F16),
    *_of_type(F32),
    *_of_type(F64),
    *_signs(F16),
    *_signs(F32),
    *_signs(F64),
    choose("ldexp-float", ldexp(x, m), machine("v_ldexp_f32", x, m), types=[F32]),
    choose("ldexp-double", ldexp(x, m), machine("v_ldexp_f64", x, m), types=[F64]),
    _conversion(fpext, F32, F16, "f32_f16"),
    _conversion(fpext, F64, F32, "f64_f32"),
    _conversion(fptrunc, F16, F32, "f16_f32"),
    _conversion(fptrunc, F32, F64, "f32_f64"),
    _conversion(fptoui, I32, F32, "u32_f32"),
    _conversion(fptoui, I32, F64, "u32_f64"),
    _conversion(fptosi, I32, F32, "i32_f32"),
    _conversion(fptosi, I32, F64, "i32_f64"),
    _conversion(uitofp, F32, I32, "f32_u32"),
    _conversion(uitofp, F64, I32, "f64_u32"),
    _conversion(sitofp, F32, I32, "f32_i32"),
    _conversion(sitofp, F64, I32, "f64_i32"),
]
