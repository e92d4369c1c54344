"""Fused multiply-add.

Where the flags allow either rounding, these rules make an FMULADD, and selection turns that into the kind that the
chip prefers. A difference arrives here as the sum of a negation.
"""

from wavec.ir import ops
from wavec.ir.types import BF16, F16, F32, I32, Type
from wavec.rules.conditions import because, chip_has, flushes, has_one_use, ieee_mode, is_inline, may_fuse, no, width
from wavec.rules.language import (
    FLOAT_PAIRS,
    FLOATS,
    WORDS,
    Operator,
    Rule,
    T,
    Term,
    as_term,
    choose,
    combine,
    lower,
    machine,
    once,
    rewrite,
)
from wavec.rules.terms import (
    and_,
    c,
    e,
    eq,
    f,
    fabs,
    fadd,
    fma,
    fmad,
    fmul,
    fmuladd,
    fneg,
    fole,
    g,
    ne,
    or_,
    w,
    x,
    y,
    z,
)

_width = width(as_term(0, T), I32)
_has_mad = or_(and_(eq(_width, 32), chip_has("has_mad_f32")), and_(eq(_width, 16), chip_has("v_mad_f16")))
_has_fma = or_(ne(_width, 32), chip_has("has_fast_fma_f32"))
_has_fast_form = because(
    "FMA is slow on this chip, and MAD would flush denormals", or_(_has_fma, and_(_has_mad, flushes()))
)
_has_type = or_(ne(_width, 16), chip_has("has_16bit_insts"))
_TYPES = [*FLOATS, *FLOAT_PAIRS]
_REGROUP = ops.REASSOC | ops.CONTRACT

SCALES = (("double", 2.0), ("quadruple", 4.0), ("halve", 0.5))  # also those of output modifiers
KINDS = (("fma", fma), ("fmuladd", fmuladd), ("mad", fmad))


def product(first: Term, second: Term) -> Term:
    """One that may be fused, and that nothing else uses."""
    return once(fmul(first, second, flags=ops.CONTRACT))


def regrouped_sum(first: Term, second: Term, negated: bool = False) -> Term:
    """A sum that may be regrouped. Moving a negation inwards can change the sign of a zero."""
    return fadd(first, second, flags=_REGROUP | (ops.NSZ if negated else 0))


def _fusions(prefix: str, shared: bool) -> list[Rule]:
    def forms(name: str, kind: Operator, flags: int, when: list[Term], types: list[Type]) -> list[Rule]:
        term = fmul(x, y, flags=flags | ops.ONLY_SUMMED) if shared else once(fmul(x, y, flags=flags))
        return [
            combine(f"{name}-{prefix}add", fadd(term, z, flags=flags), kind(x, y, z), *when, types=types),
            combine(f"{name}-{prefix}sub", fadd(fneg(term), z, flags=flags), kind(fneg(x), y, z), *when, types=types),
        ]

    # MAD rounds just as a product and a sum do, so it needs no permission.
    return [
        *forms("fuse", fmuladd, ops.CONTRACT, [_has_fast_form], _TYPES),
        *forms("mad", fmad, 0, [flushes(), _has_mad], [F16, F32]),
    ]


def _regroupings(label: str, kind: Operator) -> list[Rule]:
    def regroup(name: str, addend: Term, absorbed: Term, negated: bool = False) -> Rule:
        inner = once(kind(x, y, addend))
        pattern = regrouped_sum(fneg(inner) if negated else inner, e, negated)
        result = fmuladd(fneg(x) if negated else x, y, absorbed)
        return combine(f"regroup-{label}-{name}", pattern, result, _has_fast_form, types=types)

    types = [F16, F32] if kind is fmad else _TYPES
    inner = product(z, w)
    nested = once(kind(z, w, product(f, g)))
    return [
        regroup("add", inner, fmuladd(z, w, e)),
        regroup("sub", inner, fmuladd(fneg(z), w, e), negated=True),
        regroup("negated-product", fneg(inner), fmuladd(fneg(z), w, e)),
        regroup("nested", nested, fmuladd(z, w, fmuladd(f, g, e))),
    ]


def _unfused_regroupings() -> list[Rule]:
    """MAD rounds each product anyway, so among MADs `reassoc` is enough."""
    inner = once(fmad(x, y, once(fmul(z, w))))
    added, subtracted = fadd(inner, e, flags=ops.REASSOC), fadd(fneg(inner), e, flags=ops.REASSOC | ops.NSZ)
    return [
        combine("regroup-unfused-add", added, fmad(x, y, fmad(z, w, e)), _has_mad, types=[F16, F32]),
        combine("regroup-unfused-sub", subtracted, fmad(fneg(x), y, fmad(fneg(z), w, e)), _has_mad, types=[F16, F32]),
    ]


def _distributions() -> list[Rule]:
    flags = _REGROUP | ops.NSZ | ops.NINF
    return [
        combine(
            f"distribute-{name}",
            fmul(once(fadd(x, one, flags=ops.CONTRACT)), y, flags=flags),
            fmuladd(x, y, addend),
            _has_fast_form,
            types=_TYPES,
        )
        for name, one, addend in (("one", 1.0, y), ("minus-one", -1.0, fneg(y)))
    ]


def _scaled_sums() -> list[Rule]:
    """Scaling by a power of two is exact, so `(x + c) * 2` needs no flags. Within these limits not even a half leaves
    its normal range on the way. Where output modifiers work, they do as well."""
    when = (fole(0.25, fabs(c)), fole(fabs(c), 8.0), or_(ieee_mode, no(flushes())), _has_fma)
    return [
        combine(f"exact-{name}-sum", fmul(once(fadd(x, c)), by), fma(x, by, fmul(c, by)), *when, types=FLOATS)
        for name, by in SCALES
    ]


def _with_literals(label: str, kind: Operator, stem: str, type: Type, *when: Term) -> list[Rule]:
    """Short forms, for chips whose long encoding has no room for a literal. Others get them after allocation."""
    when = (*when, no(chip_has("has_vop3_literal")), no(is_inline(c)))
    name, opcode = f"{label}-as-{stem}", f"v_{stem}%s_f{type.bits}"
    return [
        choose(f"{name}ak-{type.name}", kind(x, y, c), machine(opcode % "ak", x, y, c), *when, types=[type]),
        choose(f"{name}mk-{type.name}", kind(x, c, z), machine(opcode % "mk", x, c, z), *when, types=[type]),
    ]


def _as_fma(label: str, kind: Operator) -> list[Rule]:
    in_place = (no(chip_has("has_vop3_literal")), no(is_inline(c)), has_one_use(z))
    return [
        choose(f"scalar-{label}-ak", kind(x, y, c), machine("s_fmaak_f32", x, y, c), types=[F32]),
        choose(f"scalar-{label}-mk", kind(x, c, z), machine("s_fmamk_f32", x, c, z), types=[F32]),
        choose(f"scalar-{label}-float", kind(x, y, z), machine("s_fmac_f32", x, y, z), types=[F32]),
        choose(f"scalar-{label}-half", kind(x, y, z), machine("s_fmac_f16", x, y, z), types=[F16]),
        *_with_literals(label, kind, "fma", F32),
        choose(f"{label}-literal-in-place", kind(x, c, z), machine("v_fmac_f32", c, x, z), *in_place, types=[F32]),
        *[
            choose(f"{label}-{type.name}", kind(x, y, z), machine(f"v_fma_f{type.bits}", x, y, z), types=[type])
            for type in FLOATS
        ],
    ]


def _as_mad(label: str, kind: Operator, type: Type, *when: Term) -> list[Rule]:
    plain = machine(f"v_mad_f{type.bits}", x, y, z)
    return [
        *_with_literals(label, kind, "mad", type, *when),
        choose(f"{label}-as-mad-{type.name}", kind(x, y, z), plain, *when, types=[type]),
    ]


def _identities(label: str, kind: Operator) -> list[Rule]:
    def simplify(name: str, pattern: Term, result: Term, types: list[Type] = _TYPES) -> Rule:
        return rewrite(f"{label}-{name}", pattern, result, types=types, stages=WORDS)

    return [
        simplify("by-one", kind(x, 1.0, z), fadd(x, z)),
        simplify("by-minus-one", kind(x, -1.0, z), fadd(fneg(x), z)),
        simplify("by-zero", kind(x, 0.0, z, flags=ops.NNAN | ops.NSZ), z),
        simplify("plus-minus-zero", kind(x, y, -0.0), fmul(x, y)),
        simplify("of-negations", kind(fneg(x), fneg(y), z), kind(x, y, z)),
        simplify("negates-constant", kind(fneg(x), c, z), kind(x, fneg(c), z), FLOATS),
    ]


_stays_whole = and_(and_(may_fuse, _has_type), _has_fast_form)

COMBINING: list[Rule] = [
    lower("fmuladd-apart", fmuladd(x, y, z), fadd(fmul(x, y), z), no(_stays_whole), types=FLOATS),
    lower("fmuladd-of-bfloats", fmuladd(x, y, z), fadd(fmul(x, y), z), no(may_fuse), types=[BF16]),
    *_identities("fma", fma),
    *_identities("fmuladd", fmuladd),
    *_fusions("shared-", shared=True),
    *_fusions("", shared=False),
    *[rule for label, kind in KINDS for rule in _regroupings(label, kind)],
    *_unfused_regroupings(),
    *_distributions(),
    *_scaled_sums(),
]

# Without a short form of FMA, MAD is at least as fast and often smaller.
_prefers_mad = (flushes(), chip_has("has_mad_f32"), no(chip_has("v_fmac_f32")))

SELECTING: list[Rule] = [
    *_as_mad("mad", fmad, F32),
    *_as_mad("mad", fmad, F16),
    *_as_mad("fmuladd", fmuladd, F32, *_prefers_mad),
    *_as_fma("fmuladd", fmuladd),
    *_as_fma("fma", fma),
]
