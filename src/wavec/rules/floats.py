"""Identities of floats, and selection of the remaining float instructions."""

from wavec.ir import ops
from wavec.ir.types import F16, F32, F64, I32, Type
from wavec.rules.conditions import canonical, holds_half
from wavec.rules.language import (
    FLOAT_PAIRS,
    FLOATS,
    WORDS,
    Operator,
    Rule,
    Term,
    U,
    choose,
    machine,
    rewrite,
)
from wavec.rules.terms import (
    c,
    canonicalize,
    ceil,
    d,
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
    lshr,
    m,
    narrow,
    rint,
    sitofp,
    u,
    uitofp,
    x,
    y,
)

_TYPES = [*FLOATS, *FLOAT_PAIRS]
_ARITHMETIC = ((fadd, "add"), (fmul, "mul"))
_ROUNDING = ((floor, "floor"), (ceil, "ceil"), (ftrunc, "trunc"), (rint, "rndne"))
_TESTS = (
    (foeq, "eq"), (fone, "lg"), (folt, "lt"), (fole, "le"), (ford, "o"), (funo, "u"),
    (fueq, "nlg"), (fune, "neq"), (fult, "nge"), (fule, "ngt"),
)  # fmt: skip


def _of_type(type: Type, unit: str) -> list[Rule]:
    """`unit` is "v" or "s", as an opcode begins."""

    def select_as(label: str, pattern: Term, stem: str, *args: object) -> Rule:
        name = f"{'scalar-' if unit == 's' else ''}{label}-{type.name}"
        return choose(name, pattern, machine(f"{unit}_{stem}_f{type.bits}", *args), types=[type])

    def plain(pattern: Term, stem: str) -> Rule:
        return select_as(ops.NAMES[pattern.op], pattern, stem, *pattern.args)

    rules = [] if type is F64 else [select_as("fsub", fadd(x, fneg(y)), "sub", x, y)]
    rules += [plain(operator(x, y), stem) for operator, stem in _ARITHMETIC]
    rules += [plain(operator(x), stem) for operator, stem in _ROUNDING]
    rules += [plain(operator(x, y), f"cmp_{stem}") for operator, stem in _TESTS]
    rules += [plain(fclass(x, m), "cmp_class")] if unit == "v" else []
    return [*rules, select_as("canonicalize", canonicalize(x), "mul", 1.0, x)]


def _conversion(operator: Operator, result: Type, source: Type, suffix: str) -> list[Rule]:
    name = f"{ops.NAMES[operator.op]}-{source.name}-to-{result.name}"
    units = (("", "v"),) if F64 in (result, source) else (("scalar-", "s"), ("", "v"))
    return [
        choose(label + name, operator(u), machine(f"{unit}_cvt_{suffix}", u), types=[result], others=[source])
        for label, unit in units
    ]


def _identity(name: str, pattern: Term, result: object, *when: Term, types: list[Type] = _TYPES) -> Rule:
    return rewrite(name, pattern, result, *when, types=types, others=[F16], stages=WORDS)


_NO_SPECIALS = ops.NNAN | ops.NSZ
_FREE = ops.REASSOC | ops.NSZ

_IDENTITIES = [
    _identity("fsub-as-sum", fsub(x, y), fadd(x, fneg(y))),
    _identity("fadd-minus-zero", fadd(x, -0.0), x),
    _identity("fadd-zero", fadd(x, 0.0, flags=ops.NSZ), x),
    _identity("fsub-itself", fadd(x, fneg(x), flags=ops.NNAN), 0.0),
    _identity("fmul-one", fmul(x, 1.0), x),
    _identity("fmul-minus-one", fmul(x, -1.0), fneg(x)),
    _identity("fmul-zero", fmul(x, 0.0, flags=_NO_SPECIALS), 0.0),
    _identity("fmul-of-negations", fmul(fneg(x), fneg(y)), fmul(x, y)),
    _identity("fmul-negates-constant", fmul(fneg(x), c), fmul(x, fneg(c)), types=FLOATS),
    _identity("fadd-constants", fadd(fadd(x, c, flags=_FREE), d, flags=_FREE), fadd(x, fadd(c, d)), types=FLOATS),
    _identity("fmul-constants", fmul(fmul(x, c, flags=_FREE), d, flags=_FREE), fmul(x, fmul(c, d)), types=FLOATS),
    _identity("already-canonical", canonicalize(x), x, canonical(x)),
    _identity("narrowing-undoes-extension", fptrunc(fpext(u), to=U), u, types=[F32]),
    _identity("extension-undoes-narrowing", fpext(fptrunc(x, to=U)), x, holds_half(x), types=[F32]),
    *[
        _identity(f"extension-undoes-narrowing-{name}", fpext(half), whole, holds_half(x), types=[F32])
        for name, half, whole in (
            ("fneg", fneg(fptrunc(x, to=U)), fneg(x)),
            ("fabs", fabs(fptrunc(x, to=U)), fabs(x)),
            ("fneg-of-fabs", fneg(fabs(fptrunc(x, to=U))), fneg(fabs(x))),
        )
    ],
]

RULES: list[Rule] = [
    *_IDENTITIES,
    *[rule for type in (F16, F32) for rule in _of_type(type, "s")],
    *[rule for type in FLOATS for rule in _of_type(type, "v")],
    choose("scalar-extend-upper-half", fpext(narrow(lshr(m, 16), to=F16)), machine("s_cvt_hi_f32_f16", m), types=[F32]),
    choose("ldexp-float", ldexp(x, m), machine("v_ldexp_f32", x, m), types=[F32]),
    choose("ldexp-double", ldexp(x, m), machine("v_ldexp_f64", x, m), types=[F64]),
    *_conversion(fpext, F32, F16, "f32_f16"),
    *_conversion(fpext, F64, F32, "f64_f32"),
    *_conversion(fptrunc, F16, F32, "f16_f32"),
    *_conversion(fptrunc, F32, F64, "f32_f64"),
    *_conversion(fptoui, I32, F32, "u32_f32"),
    *_conversion(fptoui, I32, F64, "u32_f64"),
    *_conversion(fptosi, I32, F32, "i32_f32"),
    *_conversion(fptosi, I32, F64, "i32_f64"),
    *_conversion(uitofp, F32, I32, "f32_u32"),
    *_conversion(uitofp, F64, I32, "f64_u32"),
    *_conversion(sitofp, F32, I32, "f32_i32"),
    *_conversion(sitofp, F64, I32, "f64_i32"),
]
