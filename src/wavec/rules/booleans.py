"""Comparisons, and logic on their results."""

from wavec.ir import ops
from wavec.ir.types import I1, I32, I64, Type
from wavec.rules.conditions import fits, maximum_of, no, non_negative, power_of_two, within
from wavec.rules.language import (
    EARLY,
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
    abs_,
    add,
    and_,
    ashr,
    c,
    cttz,
    cu,
    d,
    eq,
    foeq,
    fole,
    folt,
    fone,
    ford,
    fueq,
    fule,
    fult,
    fune,
    funo,
    k,
    lshr,
    mul,
    ne,
    or_,
    p,
    q,
    r,
    saddsat,
    sbfe,
    select,
    sle,
    slt,
    smax,
    smin,
    ssubsat,
    sub,
    trunc,
    uaddsat,
    ule,
    ult,
    umax,
    umin,
    usubsat,
    x,
    xor,
    y,
    z,
)

_BOOLEAN = [I1]
# Each comparison, and its opposite on the same arguments.
_OPPOSITES = [
    (eq(x, y), ne(x, y)),
    (ne(x, y), eq(x, y)),
    (ult(x, y), ule(y, x)),
    (ule(x, y), ult(y, x)),
    (slt(x, y), sle(y, x)),
    (sle(x, y), slt(y, x)),
]
_FLOAT_OPPOSITES = [
    (foeq(x, y), fune(x, y)),
    (fune(x, y), foeq(x, y)),
    (fone(x, y), fueq(x, y)),
    (fueq(x, y), fone(x, y)),
    (folt(x, y), fule(y, x)),
    (fule(x, y), folt(y, x)),
    (fole(x, y), fult(y, x)),
    (fult(x, y), fole(y, x)),
    (ford(x, y), funo(x, y)),
    (funo(x, y), ford(x, y)),
]


def _inverted(pairs: list[tuple[Term, Term]], types: list[Type]) -> list[Rule]:
    return [combine(f"not-{ops.NAMES[test.op]}", xor(once(test), 1), opposite, types=types) for test, opposite in pairs]


def _comparisons(operator: Operator, name: str, scalar_name: str, kind: str) -> list[Rule]:
    label, wide = ops.NAMES[operator.op], [I64]
    scalar_pair = machine(f"s_cmp_{scalar_name}_u64", x, y)
    return [
        choose(f"scalar-{label}", operator(x, y), machine(f"s_cmp_{scalar_name}_{kind}32", x, y)),
        choose(f"vector-{label}", operator(x, y), machine(f"v_cmp_{name}_{kind}32", x, y)),
        choose(f"vector-{label}-64", operator(x, y), machine(f"v_cmp_{name}_{kind}64", x, y), types=wide),
        *([choose(f"scalar-{label}-64", operator(x, y), scalar_pair, types=wide)] if operator in (eq, ne) else []),
    ]


def _on_masks(name: str, pattern: Term, opcode: str, *args: Term) -> Rule:
    return choose(name, pattern, machine(f"{opcode}_mask", *args, to=I1), types=_BOOLEAN)


RULES: list[Rule] = [
    rewrite("and-true", and_(p, 1), p, types=_BOOLEAN),
    rewrite("or-false", or_(p, 0), p, types=_BOOLEAN),
    rewrite("xor-false", xor(p, 0), p, types=_BOOLEAN),
    rewrite("not-not", xor(xor(p, 1), 1), p, types=_BOOLEAN),
    rewrite("choose-true", select(1, q, r), q, types=_BOOLEAN),
    rewrite("choose-false", select(0, q, r), r, types=_BOOLEAN),
    # Words are never poison, so these are plain logic.
    rewrite("choose-and", select(p, q, 0), and_(p, q), types=_BOOLEAN, stages=WORDS),
    rewrite("choose-or", select(p, 1, q), or_(p, q), types=_BOOLEAN, stages=WORDS),
    rewrite("choose-and-not", select(p, 0, q), and_(xor(p, 1), q), types=_BOOLEAN, stages=WORDS),
    rewrite("choose-or-not", select(p, q, 1), or_(xor(p, 1), q), types=_BOOLEAN, stages=WORDS),
    *[
        combine(f"{name}-{ops.NAMES[test.op]}", pattern, result)
        for test, low, high in ((ult, umin, umax), (ule, umin, umax), (slt, smin, smax), (sle, smin, smax))
        for name, pattern, result in (
            ("below-both", and_(once(test(x, y)), once(test(x, z))), test(x, low(y, z))),
            ("above-both", and_(once(test(y, x)), once(test(z, x))), test(high(y, z), x)),
        )
    ],
    *[
        combine(f"{name}-{ops.NAMES[test.op]}", pattern, result)
        for test, low, high in ((ult, umin, umax), (ule, umin, umax), (slt, smin, smax), (sle, smin, smax))
        for name, pattern, result in (
            ("below-either", or_(once(test(x, y)), once(test(x, z))), test(x, high(y, z))),
            ("above-either", or_(once(test(y, x)), once(test(z, x))), test(low(y, z), x)),
        )
    ],
    rewrite("eq-self", eq(x, x), 1),
    rewrite("ne-self", ne(x, x), 0),
    rewrite("ult-self", ult(x, x), 0),
    rewrite("ule-self", ule(x, x), 1),
    rewrite("slt-self", slt(x, x), 0),
    rewrite("sle-self", sle(x, x), 1),
    rewrite("eq-never", eq(x, c), 0, no(within(c, maximum_of(x)))),
    rewrite("ne-always", ne(x, c), 1, no(within(c, maximum_of(x)))),
    rewrite("ult-always", ult(x, c), 1, ult(maximum_of(x), c)),
    rewrite("ult-never", ult(c, x), 0, ule(maximum_of(x), c)),
    rewrite("ult-zero", ult(x, 0), 0),
    rewrite("slt-zero-never", slt(x, 0), 0, non_negative(x)),
    rewrite("eq-of-xor", eq(xor(x, y), 0), eq(x, y), stages=WORDS),
    rewrite("ne-of-xor", ne(xor(x, y), 0), ne(x, y), stages=WORDS),
    rewrite("test-of-chosen", ne(select(p, c, 0), 0), p, ne(c, 0)),
    rewrite("inverse-test-of-chosen", eq(select(p, c, 0), 0), xor(p, 1), ne(c, 0)),
    *[
        rewrite(
            f"{ops.NAMES[test.op]}-of-chosen", test(select(p, c, d), k), select(p, test(c, k), test(d, k)), stages=WORDS
        )
        for test in (eq, ne, ult, slt)
    ],
    *[
        rewrite(
            f"{ops.NAMES[test.op]}-to-chosen", test(k, select(p, c, d)), select(p, test(k, c), test(k, d)), stages=WORDS
        )
        for test in (ult, slt)
    ],
    *_inverted(_OPPOSITES, [I32, I64]),
    *_inverted(_FLOAT_OPPOSITES, FLOATS),
    lower("boolean-uaddsat", uaddsat(p, q), or_(p, q), types=_BOOLEAN),
    lower("boolean-saddsat", saddsat(p, q), or_(p, q), types=_BOOLEAN),
    lower("boolean-usubsat", usubsat(p, q), and_(p, xor(q, 1)), types=_BOOLEAN),
    lower("boolean-ssubsat", ssubsat(p, q), and_(p, xor(q, 1)), types=_BOOLEAN),
    lower("boolean-abs", abs_(p), p, types=_BOOLEAN),
    rewrite("flag-from-chosen", trunc(select(p, cu, 0), to=I1), p, eq(and_(cu, 1), 1), stages=EARLY, types=_BOOLEAN),
    lower("boolean-sub", sub(p, q), xor(p, q), types=_BOOLEAN),
    *[
        combine(
            f"{ops.NAMES[logic.op]}-of-bit-tests",
            logic(once(ne(once(and_(x, c)), 0)), once(ne(once(and_(y, c)), 0))),
            ne(and_(logic(x, y), c), 0),
            power_of_two(c),
        )
        for logic in (and_, or_, xor)
    ],
    combine("both-zero", and_(once(eq(x, 0)), once(eq(y, 0))), eq(or_(x, y), 0)),
    combine("either-not-zero", or_(once(ne(x, 0)), once(ne(y, 0))), ne(or_(x, y), 0)),
    combine("bit-as-number", select(ne(x, 0), as_term(1, T), 0), x, fits(x, 1)),
    combine("bit-as-mask", select(once(ne(once(and_(x, 1)), 0)), as_term(-1, T), 0), sbfe(x, 0, 1)),
    combine("sign-as-number", select(once(slt(x, 0)), as_term(1, T), 0), lshr(x, 31)),
    combine("sign-as-mask", select(once(slt(x, 0)), as_term(-1, T), 0), ashr(x, 31)),
    lower("boolean-add", add(p, q), xor(p, q), types=_BOOLEAN),
    lower("boolean-mul", mul(p, q), and_(p, q), types=_BOOLEAN),
    lower("boolean-ne", ne(p, q), xor(p, q), types=_BOOLEAN),
    lower("boolean-eq", eq(p, q), xor(xor(p, q), 1), types=_BOOLEAN),
    choose("scalar-bit-set", ne(once(and_(x, c)), 0), machine("s_bitcmp1_b32", x, cttz(c)), power_of_two(c)),
    *[
        choose(f"scalar-{name}-sets-flag", ne(once(logic(x, y)), 0), machine(f"s_{name}_b32", x, y, result=1))
        for name, logic in (("and", and_), ("or", or_))
    ],
    choose("scalar-bit-clear", eq(once(and_(x, c)), 0), machine("s_bitcmp0_b32", x, cttz(c)), power_of_two(c)),
    *_comparisons(eq, "eq", "eq", "u"),
    *_comparisons(ne, "ne", "lg", "u"),
    *_comparisons(ult, "lt", "lt", "u"),
    *_comparisons(ule, "le", "le", "u"),
    *_comparisons(slt, "lt", "lt", "i"),
    *_comparisons(sle, "le", "le", "i"),
    _on_masks("mask-and-not", and_(p, xor(q, 1)), "s_and_not1", p, q),
    _on_masks("mask-or-not", or_(p, xor(q, 1)), "s_or_not1", p, q),
    _on_masks("mask-xnor", xor(once(xor(p, q)), 1), "s_xnor", p, q),
    _on_masks("mask-nand", xor(once(and_(p, q)), 1), "s_nand", p, q),
    _on_masks("mask-nor", xor(once(or_(p, q)), 1), "s_nor", p, q),
    _on_masks("mask-and", and_(p, q), "s_and", p, q),
    _on_masks("mask-or", or_(p, q), "s_or", p, q),
    _on_masks("mask-xor", xor(p, q), "s_xor", p, q),
    _on_masks(
        "mask-select",
        select(p, q, r),
        "s_or",
        machine("s_and_mask", p, q, to=I1),
        machine("s_and_not1_mask", r, p, to=I1),
    ),
]
