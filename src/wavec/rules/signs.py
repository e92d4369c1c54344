"""Negations and absolute values. They reach selection only if some user cannot take them as a source's modifiers."""

from wavec.ir import ops
from wavec.ir.types import F16, F32, F64, I32, V2F16, Type
from wavec.native import Callable
from wavec.rules.conditions import (
    chip_has,
)
from wavec.rules.extremes import float_instruction, is_safe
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
    choose,
    combine,
    machine,
    once,
    rewrite,
)
from wavec.rules.terms import (
    and_,
    bitcast,
    ceil,
    fabs,
    fadd,
    floor,
    fma,
    fmul,
    fmuladd,
    fneg,
    fpext,
    fptrunc,
    ftrunc,
    m,
    maxnum,
    minnum,
    n,
    o,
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

_SIGNED = [*ALL_FLOATS, *FLOAT_PAIRS]
_SIGNS: list[tuple[str, Callable[[Term], Term]]] = [
    ("fneg-of-fabs", lambda term: fneg(once(fabs(term)))),
    ("fneg", fneg),
    ("fabs", fabs),
]
# Operations, each with one that gives its negation at no cost.
NEGATIONS = [
    ("product", fmul(x, y), fmul(fneg(x), y)),
    ("sum", fadd(x, y, flags=ops.NSZ), fadd(fneg(x), fneg(y))),
    ("fma", fma(x, y, z, flags=ops.NSZ), fma(fneg(x), y, fneg(z))),
    ("fmuladd", fmuladd(x, y, z, flags=ops.NSZ), fmuladd(fneg(x), y, fneg(z))),
]
# Each with its mirror image, and the opcode of that.
ROUNDINGS = ((floor, ceil, "ceil"), (ceil, floor, "floor"), (ftrunc, ftrunc, "trunc"), (rint, rint, "rndne"))


def _into_producers(type: Type) -> list[Rule]:
    def select_as(label: str, pattern: Term, stem: str, sources: list[Term], *when: Term) -> Rule:
        return choose(f"{label}-{type.name}", pattern, float_instruction(type, stem, *sources), *when, types=[type])

    rules = []
    for name, operation, negation in NEGATIONS:
        stem = {ops.FMUL: "mul", ops.FADD: "add"}.get(operation.op, "fma")
        when = [chip_has("has_fast_fma_f32")] if name == "fmuladd" and type is F32 else []
        rules.append(select_as(f"fneg-into-{name}", fneg(once(operation)), stem, negation.args, *when))
    for operator, _, stem in ROUNDINGS:
        rules.append(select_as(f"fneg-into-{ops.NAMES[operator.op]}", fneg(once(operator(x))), stem, [fneg(x)]))
    for label, sign in _SIGNS[::2]:
        rules.append(select_as(f"{label}-into-product", sign(once(fmul(x, y))), "mul", [sign(x), fabs(y)]))
    return rules


def _into_extremes(type: Type) -> list[Rule]:
    rules = []
    for operator, opposite in ((minnum, "max"), (maxnum, "min")):
        name = f"fneg-into-{ops.NAMES[operator.op]}-{'packed' if type is V2F16 else type.name}"
        result = float_instruction(type, opposite, fneg(x), fneg(y))
        rules += [
            choose(f"{name}-without-nans", fneg(once(operator(x, y, flags=ops.NNAN))), result, types=[type]),
            choose(name, fneg(once(operator(x, y))), result, is_safe(x, y), types=[type]),
        ]
    return rules


def _into_conversions_and_selects(label: str, sign: Callable[[Term], Term]) -> list[Rule]:
    chosen = machine("v_cndmask_b32", sign(y), sign(x), p)
    rules = [choose(f"{label}-into-select", sign(once(select(p, x, y))), chosen, types=[F32])]
    for operator, to, source in ((fpext, F32, F16), (fpext, F64, F32), (fptrunc, F16, F32), (fptrunc, F32, F64)):
        name, result = f"{label}-into-{source.name}-to-{to.name}", f"v_cvt_f{to.bits}_f{source.bits}"
        rules.append(choose(name, sign(once(operator(u))), machine(result, sign(u)), types=[to], others=[source]))
    both = select(p, once(sign(x)), once(sign(y)))
    return [*rules, combine(f"{label}-out-of-select", both, sign(select(p, x, y)), types=[F16])]


def _around_selects_of_doubles(label: str, sign: Callable[[Term], Term]) -> list[Rule]:
    """The words of a double are selected apart, and the upper one takes modifiers as a float would."""

    def signed(upper: Term) -> Term:
        return sign(bitcast(upper, to=F32))

    after = sign(once(pair(m, once(select(p, n, o)), to=T)))
    chosen = pair(m, machine("v_cndmask_b32", signed(o), signed(n), p, to=I32), to=T)
    rules = [choose(f"{label}-into-select-of-doubles", after, chosen, types=[F64])]
    low, high = word(sign(x), imm=0), word(sign(x), imm=1)
    for side, sides in (("first", lambda own: (own, n)), ("second", lambda own: (n, own))):
        name = f"{label}-of-{side}-double"
        upper = machine("v_cndmask_b32", *sides(signed(word(x, imm=1)))[::-1], p, to=I32)
        rules += [
            combine(f"{name}-spares-low-word", select(p, *sides(low)), select(p, *sides(word(x, imm=0))), types=[F64]),
            choose(f"{name}-in-select", select(p, *sides(high)), upper, types=[F64]),
        ]
    return rules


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


def _from_bits(label: str, operator: Operator, bits: int, result: Term) -> Rule:
    """Signs that the source changed with integer operations."""
    pattern = bitcast(operator(m, bits))
    return rewrite(f"{label}-from-bits", pattern, result, types=[F32], stages=WORDS)


RULES: list[Rule] = [
    rewrite("fneg-twice", fneg(fneg(x)), x, types=_SIGNED, stages=EARLY | WORDS | COMBINE),
    rewrite("fabs-of-fneg", fabs(fneg(x)), fabs(x), types=ALL_FLOATS, stages=EARLY | WORDS | COMBINE),
    rewrite("fabs-twice", fabs(fabs(x)), fabs(x), types=ALL_FLOATS),
    _from_bits("fneg", xor, 1 << 31, fneg(bitcast(m))),
    _from_bits("fabs", and_, (1 << 31) - 1, fabs(bitcast(m))),
    *[rule for sign in _SIGNS for rule in _into_conversions_and_selects(*sign)],
    *[rule for sign in _SIGNS for rule in _around_selects_of_doubles(*sign)],
    *[rule for type in (*FLOATS, V2F16) for rule in _into_extremes(type)],
    *[rule for type in FLOATS for rule in (*_into_producers(type), *_as_bits(type))],
]
