"""Multiply-adds of floats that read halves, or write one, without a conversion.

A selection rule here folds one extension; `select/sources.py` folds any others, and finds upper halves.
"""

from wavec.ir import ops
from wavec.ir.types import F16, F32
from wavec.rules.conditions import because, chip_has, flushes, no
from wavec.rules.fma import KINDS, product, regrouped_sum
from wavec.rules.language import Operator, Rule, Term, U, choose, combine, fuse, machine, once
from wavec.rules.terms import (
    and_,
    e,
    fabs,
    fadd,
    fma,
    fmad,
    fmul,
    fmuladd,
    fneg,
    fpext,
    fptrunc,
    fsub,
    m,
    or_,
    pack,
    s,
    t,
    u,
    v,
    widen,
    x,
    y,
    z,
)

_flushes_halves = flushes(U)  # the MAD kind always does, as sources and as results
_has_mix = because(
    "this chip cannot mix halves and floats in this denormal mode",
    or_(chip_has("has_fma_mix"), and_(chip_has("has_mad_mix"), and_(flushes(), _flushes_halves))),
)


def _combine(name: str, pattern: Term, result: Term, *when: Term) -> Rule:
    return combine(name, pattern, result, *when, types=[F32], others=[F16])


def _extended(first: Term, second: Term, addend: Term, negated: bool) -> Term:
    return fmuladd(fpext(fneg(first) if negated else first), fpext(second), addend)


def _fusions(sign: str, negated: bool) -> list[Rule]:
    def signed(term: Term) -> Term:
        return fneg(term) if negated else term

    inner = product(u, v)
    plain = fadd(once(fpext(signed(inner))), e, flags=ops.CONTRACT)
    rules = [_combine(f"fuse-extended-{sign}", plain, _extended(u, v, e, negated), _has_mix)]
    for label, kind in KINDS:
        around_product = regrouped_sum(signed(once(kind(x, y, once(fpext(inner))))), e, negated)
        around_sum = regrouped_sum(once(fpext(signed(once(kind(s, t, inner))))), e, negated)
        absorbed = _extended(u, v, e, negated)
        rules += [
            _combine(f"regroup-{label}-extended-{sign}", around_product, fmuladd(signed(x), y, absorbed), _has_mix),
            _combine(f"regroup-extended-{label}-{sign}", around_sum, _extended(s, t, absorbed, negated), _has_mix),
        ]
    # Chips without 16-bit arithmetic compute a product of halves as a float, which need not be rounded first.
    unrounded = fmul(x, y, flags=ops.CONTRACT)
    rounded = fadd(signed(fpext(once(fptrunc(unrounded, to=U)))), e, flags=ops.CONTRACT)
    return [
        *rules,
        _combine(f"fuse-rounded-{sign}", rounded, fadd(signed(fmul(x, y)), e), no(chip_has("has_16bit_insts"))),
    ]


def _without_half_arithmetic(label: str, kind: Operator) -> list[Rule]:
    """These come before the legaliser, which would round each step to a half."""
    inner, flags = once(fpext(once(kind(s, t, product(u, v))))), ops.REASSOC | ops.CONTRACT
    return [
        fuse(
            f"regroup-widened-{label}-{name}",
            pattern,
            _extended(s, t, _extended(u, v, addend, negated), negated),
            no(chip_has("has_16bit_insts")),
            types=[F32],
            others=[F16],
        )
        for name, pattern, addend, negated in (
            ("add", fadd(inner, e, flags=flags), e, False),
            ("sub", fsub(inner, e, flags=flags), fneg(e), False),
            ("sub-from", fsub(e, inner, flags=flags | ops.NSZ), e, True),
        )
    ]


def _choose(name: str, pattern: Term, result: Term, *when: Term) -> Rule:
    return choose(name, pattern, result, *when, types=[F32], others=[F16])


def _sums(label: str, kind: Operator, stem: str, *when: Term) -> list[Rule]:
    opcode, name, narrowed = f"v_{stem}_mix_f32", f"{label}-as-{stem}-mix", fptrunc(once(kind(x, y, z)), to=U)
    upper = machine(f"v_{stem}_mixhi_f16_tied", x, y, z, m)
    return [
        _choose(f"{name}-factor", kind(fpext(u), y, z), machine(opcode, u, y, z, op_sel_hi=1), *when),
        _choose(f"{name}-addend", kind(x, y, fpext(u)), machine(opcode, x, y, u, op_sel_hi=4), *when),
        _choose(f"{name}lo", narrowed, machine(f"v_{stem}_mixlo_f16", x, y, z), *when),
        _choose(f"{name}hi", pack(m, once(widen(once(narrowed)))), upper, *when),
    ]


def _plain_operations(stem: str, *when: Term) -> list[Rule]:
    """x + y is x * 1 + y, and x * y is x * y - 0."""
    opcode, half = f"v_{stem}_mix_f32", once(fpext(u))
    narrowed, narrowed_sum = fptrunc(once(fmul(x, y)), to=U), fptrunc(once(fadd(x, y)), to=U)
    return [
        _choose(f"add-as-{stem}-mix", fadd(half, y), machine(opcode, u, 1.0, y, op_sel_hi=1), *when),
        _choose(f"mul-as-{stem}-mix", fmul(half, y), machine(opcode, u, y, 0.0, op_sel_hi=1, neg=4), *when),
        _choose(f"add-as-{stem}-mixlo", narrowed_sum, machine(f"v_{stem}_mixlo_f16", x, 1.0, y), *when),
        _choose(f"mul-as-{stem}-mixlo", narrowed, machine(f"v_{stem}_mixlo_f16", x, y, 0.0, neg=4), *when),
    ]


# A product of two halves is exact as a float, and no sum of such values is denormal.
_of_halves = fmul(fpext(u), fpext(v))
_mad_of_halves = machine("v_mad_mix_f32", u, v, s, op_sel_hi=7)
_EXACT = [
    ("product-fma", fma(fpext(u), fpext(v), fpext(s)), _mad_of_halves),
    ("product-fmuladd", fmuladd(fpext(u), fpext(v), fpext(s)), _mad_of_halves),
    ("product", _of_halves, machine("v_mad_mix_f32", u, v, 0.0, op_sel_hi=3, neg=4)),
    ("sum", fadd(fpext(u), fpext(v)), machine("v_mad_mix_f32", u, 1.0, v, op_sel_hi=5)),
]
_reads_halves = or_(chip_has("has_fma_mix"), chip_has("has_mad_mix"))

COMBINING: list[Rule] = [
    _combine("fneg-into-extension", fneg(once(fpext(u))), fpext(fneg(u)), _reads_halves),
    _combine("fabs-into-extension", fabs(once(fpext(u))), fpext(fabs(u)), _reads_halves),
    *_without_half_arithmetic("fma", fma),
    *_without_half_arithmetic("fmuladd", fmuladd),
    *_fusions("add", negated=False),
    *_fusions("sub", negated=True),
    _combine(
        "exact-product-fused", fadd(once(_of_halves), z), fma(fpext(u), fpext(v), z), chip_has("has_fast_fma_f32")
    ),
]

SELECTING: list[Rule] = [
    *_sums("fma", fma, "fma"),
    *_sums("fmuladd", fmuladd, "fma"),
    *_sums("fmuladd", fmuladd, "mad", flushes(), _flushes_halves),
    *_sums("mad", fmad, "mad", _flushes_halves),
    *_plain_operations("fma"),
    *_plain_operations("mad", flushes(), _flushes_halves),
    *[_choose(f"exact-{name}-as-mad-mix", pattern, result, _flushes_halves) for name, pattern, result in _EXACT],
]
