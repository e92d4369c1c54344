"""Clamp, and the sign and output modifiers.

A clamp is selected as `v_max x, x clamp`, and a product that could be an output modifier is marked `nsz`.
`backend/peephole/fold_clamp.py` then moves both into the instruction that makes x.
"""

from wavec.ir import ops
from wavec.ir.types import F16, F32, F64, I32, V2F16, Type
from wavec.rules.conditions import (
    because,
    chip_has,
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
    ALL_FLOATS,
    COMBINE,
    EARLY,
    FLOAT_PAIRS,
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
from wavec.rules.terms import (
    and_,
    bitcast,
    c,
    ceil,
    clamp,
    fabs,
    fadd,
    floor,
    fma,
    fmul,
    fmuladd,
    fneg,
    foeq,
    fpext,
    fptrunc,
    ftrunc,
    m,
    maximum,
    maximumnum,
    maxnum,
    minimum,
    minimumnum,
    minnum,
    or_,
    p,
    pair,
    rint,
    select,
    u,
    word,
    x,
    xor,
    y,
    z,
)

_TYPES = [*FLOATS, V2F16]
_SIGNED = [*ALL_FLOATS, *FLOAT_PAIRS]
# Each with its mirror image, and the opcode of that.
_ROUNDINGS = ((floor, ceil, "ceil"), (ceil, floor, "floor"), (ftrunc, ftrunc, "trunc"), (rint, rint, "rndne"))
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


def _negations() -> list[tuple[str, Term, Term]]:
    """Operations, each with one that gives its negation at no cost."""
    return [
        ("product", fmul(x, y), fmul(fneg(x), y)),
        ("sum", fadd(x, y, flags=ops.NSZ), fadd(fneg(x), fneg(y))),
        ("fma", fma(x, y, z, flags=ops.NSZ), fma(fneg(x), y, fneg(z))),
        ("fmuladd", fmuladd(x, y, z, flags=ops.NSZ), fmuladd(fneg(x), y, fneg(z))),
    ]


def _clamps_of_negations() -> list[Rule]:
    """The sign moves to the sources, so that the clamp can fold. A clamp hides the sign of a zero."""
    roundings = [(ops.NAMES[rounding.op], rounding(x), mirrored(fneg(x))) for rounding, mirrored, _ in _ROUNDINGS]
    return [
        combine(f"clamp-of-negated-{name}", clamp(fneg(once(operation.with_flags(0)))), clamp(negation), types=types)
        for forms, types in ((_negations(), _TYPES), (roundings, FLOATS))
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

    rules = [
        scale(
            "after-fabs", scaled(fabs(once(fmul(x, y)))), fmul(fmul(fabs(x), fabs(y)), c, flags=ops.NSZ), is_factor(1.0)
        )
    ]
    outermost = fmul(once(fmul(x, c)), y, flags=ops.REASSOC | ops.NSZ)
    rules.append(scale("last", outermost, scaled(fmul(x, y)), is_factor(1.0), no(is_constant(y))))
    for name, operation, negation in _negations()[:-1]:  # for fmuladd, the proof is beyond the solver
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
    # A sign reaches selection only if some user cannot take it as a modifier. Then its producer may.
    for name, operation, negation in _negations():
        stem = {ops.FMUL: "mul", ops.FADD: "add"}.get(operation.op, "fma")
        when = [chip_has("has_fast_fma_f32")] if name == "fmuladd" and type is F32 else []
        rules.append(select_as(f"fneg-into-{name}", fneg(once(operation)), vector(stem, *negation.args), *when))
    for operator, _, stem in _ROUNDINGS:
        name = f"fneg-into-{ops.NAMES[operator.op]}"
        rules.append(select_as(name, fneg(once(operator(x))), vector(stem, fneg(x))))
    return [*rules, select_as("fabs-into-product", fabs(once(fmul(x, y))), vector("mul", fabs(x), fabs(y)))]


def _into_conversions_and_selects(label: str, sign: Operator) -> list[Rule]:
    chosen = machine("v_cndmask_b32", sign(y), sign(x), p)
    rules = [choose(f"{label}-into-select", sign(once(select(p, x, y))), chosen, types=[F32])]
    for operator, to, source in ((fpext, F32, F16), (fpext, F64, F32), (fptrunc, F16, F32), (fptrunc, F32, F64)):
        name, result = f"{label}-into-{source.name}-to-{to.name}", f"v_cvt_f{to.bits}_f{source.bits}"
        rules.append(choose(name, sign(once(operator(u))), machine(result, sign(u)), types=[to], others=[source]))
    both = select(p, once(sign(x)), once(sign(y)))
    return [*rules, combine(f"{label}-out-of-select", both, sign(select(p, x, y)), types=[F16])]


def _as_bits(type: Type) -> list[Rule]:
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


def _before_rounding(name: str, half: Term, unrounded: Term) -> Rule:
    """Where halves are computed as floats, a result need not be rounded both before and after its clamp."""
    pattern = fptrunc(once(clamp(once(fpext(half)))), to=U)
    return combine(name, pattern, fptrunc(clamp(unrounded), to=U), types=[F32], others=[F16])


def _from_bits(label: str, operator: Operator, bits: int, result: Term) -> Rule:
    """Signs that the source changed with integer operations."""
    pattern = bitcast(operator(m, bits))
    return rewrite(f"{label}-from-bits", pattern, result, types=[F32], stages=WORDS)


RULES = [
    rewrite("fneg-twice", fneg(fneg(x)), x, types=_SIGNED, stages=EARLY | WORDS | COMBINE),
    rewrite("fabs-of-fneg", fabs(fneg(x)), fabs(x), types=ALL_FLOATS, stages=EARLY | WORDS | COMBINE),
    rewrite("fabs-twice", fabs(fabs(x)), fabs(x), types=ALL_FLOATS),
    _from_bits("fneg", xor, 1 << 31, fneg(bitcast(m))),
    _from_bits("fabs", and_, (1 << 31) - 1, fabs(bitcast(m))),
    *_clamps("of-minnum", minnum, maxnum, dx10_clamp),
    *_clamps("of-minimumnum", minimumnum, maximumnum, dx10_clamp),
    *_clamps("of-minimum", minimum, maximum, because("amdgpu-dx10-clamp is on", no(dx10_clamp))),
    rewrite("clamp-twice", clamp(named(y, clamp(x))), y, types=_TYPES, stages=WORDS),
    *_clamps_of_negations(),
    _before_rounding("clamp-before-rounding", fptrunc(x, to=U), x),
    _before_rounding("clamp-before-rounding-negated", fneg(fptrunc(x, to=U)), fneg(x)),
    *_before_output_modifiers(),
    *_into_conversions_and_selects("fneg", fneg),
    *_into_conversions_and_selects("fabs", fabs),
    *[rule for type in FLOATS for rule in (*_of_type(type), *_as_bits(type))],
]
