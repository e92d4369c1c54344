"""Clamp and the output modifiers.

A clamp is selected as `v_max x, x clamp`, and a product that could be an output modifier is marked `nsz`.
`backend/peephole/fold_clamp.py` then moves both into the instruction that makes x.
"""

from wavec.ir import ops
from wavec.ir.types import F16, F32, V2F16, Type
from wavec.rules.conditions import (
    because,
    dx10_clamp,
    flushes,
    ignores_signalling,
    is_constant,
    never_nan,
    never_negative,
    no,
)
from wavec.rules.fma import SCALES
from wavec.rules.language import (
    FLOATS,
    WORDS,
    Operator,
    Rule,
    T,
    Term,
    U,
    choose,
    combine,
    machine,
    named,
    once,
    rewrite,
)
from wavec.rules.signs import NEGATIONS, ROUNDINGS
from wavec.rules.terms import (
    c,
    clamp,
    fabs,
    fadd,
    fmul,
    fneg,
    foeq,
    fpext,
    fptrunc,
    maximum,
    maximumnum,
    maxnum,
    minimum,
    minimumnum,
    minnum,
    or_,
    x,
    y,
)

_TYPES = [*FLOATS, V2F16]
_has_omod = (because("output modifiers need amdgpu-ieee off", ignores_signalling), flushes())


def _clamps(label: str, least: Operator, greatest: Operator, for_nan: Term) -> list[Rule]:
    """`for_nan` says that the clamp bit makes of a NaN what the pair of operations does."""

    def to_clamp(name: str, pattern: Term, *when: Term) -> Rule:
        return rewrite(f"clamp-{label}{name}", pattern, clamp(x), *when, types=_TYPES, stages=WORDS)

    upper_first = or_(never_nan(x), for_nan) if least is minimum else never_nan(x)
    return [
        to_clamp("", least(greatest(x, 0.0), 1.0), because(for_nan.reason, or_(for_nan, never_nan(x)))),
        to_clamp("-without-nans", least(greatest(x, 0.0, flags=ops.NNAN), 1.0)),
        to_clamp("-upper-first-without-nans", greatest(least(x, 1.0, flags=ops.NNAN), 0.0)),
        to_clamp("-upper-first", greatest(least(x, 1.0), 0.0), upper_first),
        to_clamp("-upper-only", least(x, 1.0), never_negative(x), never_nan(x)),
    ]


def _clamps_of_negations() -> list[Rule]:
    """The sign moves to the sources, so that the clamp can fold. A clamp hides the sign of a zero."""
    roundings = [(ops.NAMES[rounding.op], rounding(x), mirrored(fneg(x))) for rounding, mirrored, _ in ROUNDINGS]
    return [
        combine(f"clamp-of-negated-{name}", clamp(fneg(once(operation.with_flags(0)))), clamp(negation), types=types)
        for forms, types in ((NEGATIONS, _TYPES), (roundings, FLOATS))
        for name, operation, negation in forms
    ]


def _before_output_modifiers() -> list[Rule]:
    """An output modifier has no sign and comes before any `abs`, so those move to the sources."""

    def scale(name: str, pattern: Term, result: Term, *when: Term) -> Rule:
        return combine(f"omod-{name}", pattern, result, *_has_omod, *when, types=FLOATS)

    def scaled(term: Term) -> Term:
        return fmul(term, c, flags=ops.NSZ)

    def is_factor(sign: float) -> Term:
        first, second, third = (foeq(c, sign * factor) for _, factor in SCALES)
        return or_(or_(first, second), third)

    size, sizes = scaled(fabs(once(fmul(x, y)))), fmul(fabs(x), fabs(y))
    either_sign = or_(is_factor(1.0), is_factor(-1.0))
    rules = [
        scale("after-fabs", size, scaled(sizes), is_factor(1.0)),
        scale("negative-after-fabs", size, fmul(fmul(fneg(fabs(x)), fabs(y)), fneg(c), flags=ops.NSZ), is_factor(-1.0)),
        scale("before-fneg", fneg(once(scaled(x))), fmul(x, fneg(c), flags=ops.NSZ), either_sign),
        scale("before-fabs", fabs(once(scaled(once(fmul(x, y))))), fmul(sizes, fabs(c), flags=ops.NSZ), either_sign),
    ]
    outermost = fmul(once(fmul(x, c)), y, flags=ops.REASSOC | ops.NSZ)
    rules.append(scale("last", outermost, scaled(fmul(x, y)), is_factor(1.0), no(is_constant(y))))
    for name, operation, negation in NEGATIONS[:-1]:  # for fmuladd, the proof is beyond the solver
        pattern = scaled(once(operation.with_flags(0)))
        rules.append(scale(f"negative-{name}", pattern, fmul(negation, fneg(c), flags=ops.NSZ), is_factor(-1.0)))
    return rules


def _of_type(type: Type) -> list[Rule]:
    def select_as(label: str, pattern: Term, result: Term, *when: Term) -> Rule:
        return choose(f"{label}-{type.name}", pattern, result, *when, types=[type])

    def vector(stem: str, *args: object, **modifiers: int) -> Term:
        return machine(f"v_{stem}_f{type.bits}", *args, to=T, result=0, **modifiers)

    rules = [
        select_as("clamp", clamp(x), vector("max", x, x, clamp=1)),
        select_as("omod-by-sum", fadd(x, x, flags=ops.NSZ), vector("mul", x, 2.0, nsz=1), *_has_omod),
    ]
    for name, factor in SCALES:
        marked = vector("mul", x, factor, nsz=1)
        rules.append(select_as(f"omod-{name}", fmul(x, factor, flags=ops.NSZ), marked, *_has_omod))
    return rules


def _before_rounding(name: str, half: Term, unrounded: Term) -> Rule:
    """Where halves are computed as floats, a result need not be rounded both before and after its clamp."""
    pattern = fptrunc(once(clamp(once(fpext(half)))), to=U)
    return combine(name, pattern, fptrunc(clamp(unrounded), to=U), types=[F32], others=[F16])


RULES: list[Rule] = [
    *_clamps("of-minnum", minnum, maxnum, dx10_clamp),
    *_clamps("of-minimumnum", minimumnum, maximumnum, dx10_clamp),
    *_clamps("of-minimum", minimum, maximum, because("amdgpu-dx10-clamp is on", no(dx10_clamp))),
    rewrite("clamp-twice", clamp(named(y, clamp(x))), y, types=_TYPES, stages=WORDS),
    *_clamps_of_negations(),
    _before_rounding("clamp-before-rounding", fptrunc(x, to=U), x),
    _before_rounding("clamp-before-rounding-negated", fneg(fptrunc(x, to=U)), fneg(x)),
    *_before_output_modifiers(),
    *[rule for type in FLOATS for rule in _of_type(type)],
]
