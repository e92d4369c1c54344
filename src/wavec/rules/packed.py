"""Arithmetic on pairs: two halves or two i16 in a word, and two floats in two words.

`legalise/packed.py` cuts vectors into pairs, and `select/sources.py` folds swizzles, splats and signs.
"""

from wavec.ir import ops
from wavec.ir.types import F16, I32, V2F16, V2F32, V2I16, Type
from wavec.native import Callable
from wavec.rules.language import COMBINE, WORDS, Operator, Rule, T, Term, choose, combine, machine, once, rewrite
from wavec.rules.terms import (
    abs_,
    add,
    and_,
    ashr,
    canonicalize,
    clamp,
    fabs,
    fadd,
    fma,
    fmul,
    fmuladd,
    fneg,
    lshr,
    m,
    mul,
    narrow,
    or_,
    pack,
    pair,
    saddsat,
    shl,
    smax,
    smin,
    ssubsat,
    sub,
    u,
    uaddsat,
    umax,
    umin,
    usubsat,
    v,
    widen,
    word,
    x,
    xor,
    y,
    z,
)

_WORD_SIGNS = 0x80008000
_OF_INTEGERS = (
    (add, "add_u16", 0), (sub, "sub_u16", 0), (mul, "mul_lo_u16", 0),
    (umin, "min_u16", 0), (umax, "max_u16", 0), (smin, "min_i16", 0), (smax, "max_i16", 0),
    (uaddsat, "add_u16", 1), (usubsat, "sub_u16", 1), (saddsat, "add_i16", 1), (ssubsat, "sub_i16", 1),
)  # fmt: skip
_SHIFTS = ((shl, "lshlrev_b16"), (lshr, "lshrrev_b16"), (ashr, "ashrrev_i16"))


def _packed(stem: str, *args: object, clamp: int = 0) -> Term:
    return machine(f"v_pk_{stem}", *args, result=0, to=T, op_sel_hi=(1 << len(args)) - 1, clamp=clamp)


def _choose(type: Type, pattern: Term, result: Term, label: str = "") -> Rule:
    return choose(f"packed-{label or ops.NAMES[pattern.op]}-{type.scalar.name}", pattern, result, types=[type])


def _of_floats(type: Type) -> list[Rule]:
    suffix = f"_f{type.scalar.bits}"
    return [
        _choose(type, fadd(x, y), _packed("add" + suffix, x, y)),
        _choose(type, fmul(x, y), _packed("mul" + suffix, x, y)),
        _choose(type, fma(x, y, z), _packed("fma" + suffix, x, y, z)),
        _choose(type, fmuladd(x, y, z), _packed("fma" + suffix, x, y, z)),
        _choose(type, fneg(once(fmul(x, y))), _packed("mul" + suffix, fneg(x), y), "fneg-into-product"),
    ]


def _signs(label: str, sign: Callable[[Term], Term], operator: Operator, bits: int) -> Rule:
    pattern, result = pack(widen(sign(u)), widen(sign(v))), operator(pack(widen(u), widen(v)), bits)
    return combine(f"{label}-of-both-halves", pattern, result, others=[F16])


RULES: list[Rule] = [
    rewrite("widen-undoes-narrow", widen(narrow(m)), m, types=[F16], stages=WORDS | COMBINE),
    combine("pack-of-own-halves", pack(x, lshr(x, 16)), x),
    _signs("fneg-of-fabs", lambda half: fneg(fabs(half)), or_, _WORD_SIGNS),
    _signs("fneg", fneg, xor, _WORD_SIGNS),
    _signs("fabs", fabs, and_, _WORD_SIGNS ^ 0xFFFFFFFF),
    _choose(V2I16, add(once(mul(x, y)), z), _packed("mad_u16", x, y, z), "mad"),
    _choose(V2I16, abs_(x), _packed("max_i16", x, _packed("sub_u16", 0, x))),
    *[_choose(V2I16, operator(x, y), _packed(stem, x, y, clamp=clamps)) for operator, stem, clamps in _OF_INTEGERS],
    *[_choose(V2I16, operator(x, y), _packed(stem, y, x)) for operator, stem in _SHIFTS],
    *_of_floats(V2F16),
    *_of_floats(V2F32),
    _choose(V2F16, clamp(x), _packed("max_f16", x, x, clamp=1)),
    _choose(V2F16, canonicalize(x), _packed("mul_f16", x, 1.0)),
    _choose(V2F16, fneg(x), machine("v_xor_b32", x, _WORD_SIGNS)),
    _choose(V2F32, fneg(x), pair(*[machine("v_xor_b32", word(x, imm=n), 1 << 31, to=I32) for n in (0, 1)], to=T)),
]
