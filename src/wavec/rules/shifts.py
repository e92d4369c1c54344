"""Shifts and rotates, on the unit that their divergence calls for."""

from wavec.ir import ops
from wavec.ir.types import I32, I64
from wavec.rules.conditions import fits, is_scalar, no, non_negative, sign_bits, width, within
from wavec.rules.language import EARLY, WORD, Operator, Rule, T, Term, as_term, choose, combine, machine, once, rewrite
from wavec.rules.terms import (
    add,
    and_,
    ashr,
    c,
    cm,
    d,
    eq,
    fshl,
    fshr,
    lshr,
    m,
    n,
    or_,
    pair,
    shl,
    sub,
    ult,
    umin,
    wide,
    word,
    x,
    xor,
    y,
    z,
)

_PAIR = [I64]


def _selections(operator: Operator, stem: str, kind: str) -> list[Rule]:
    label = ops.NAMES[operator.op]
    scalar, vector = f"s_{stem}_{kind}32", f"v_{stem}rev_{kind}32"
    masked, wide_masked = operator(x, and_(y, c)), operator(x, and_(m, 63))
    return [
        choose(f"scalar-{label}-masked", masked, machine(scalar, x, y), within(as_term(31, T), c)),
        choose(f"vector-{label}-masked", masked, machine(vector, y, x), within(as_term(31, T), c)),
        choose(f"scalar-{label}", operator(x, y), machine(scalar, x, y)),
        choose(f"vector-{label}", operator(x, y), machine(vector, y, x)),
        choose(f"scalar-{label}-64-masked", wide_masked, machine(f"s_{stem}_{kind}64", x, m), types=_PAIR),
        choose(f"vector-{label}-64-masked", wide_masked, machine(f"v_{stem}rev_{kind}64", m, x), types=_PAIR),
        choose(f"vector-{label}-64-masked-value-first", wide_masked, machine(f"v_{stem}_{kind}64", x, m), types=_PAIR),
        choose(f"scalar-{label}-64", operator(x, m), machine(f"s_{stem}_{kind}64", x, m), types=_PAIR),
        choose(f"vector-{label}-64", operator(x, m), machine(f"v_{stem}rev_{kind}64", m, x), types=_PAIR),
        choose(f"vector-{label}-64-value-first", operator(x, m), machine(f"v_{stem}_{kind}64", x, m), types=_PAIR),
    ]


def _funnelled(amount: Term) -> Term:
    return word(machine("s_lshr_b64", pair(y, x), amount, to=I64), imm=0)


_low, _high = word(wide, imm=0), word(wide, imm=1)
_within_word = ult(sub(cm, 1), 31)
_complementary = (ult(c, width(x)), ult(d, width(x)), eq(c, sub(width(x), d)), eq(and_(width(x, I32), 31), 0))
_in_range = (ult(c, width(x)), ult(d, sub(width(x), c)))
_part_of_word = ult(sub(c, 1), 31)


def _halves_of_right_shifts(operator: Operator) -> list[Rule]:
    label, shifted = ops.NAMES[operator.op], once(operator(wide, m))
    return [
        combine(f"low-word-of-{label}", word(shifted, imm=0), fshr(_high, _low, m), fits(m, 5), no(is_scalar(wide))),
        combine(f"high-word-of-{label}", word(shifted, imm=1), operator(_high, m), fits(m, 5)),
    ]


RULES: list[Rule] = [
    rewrite("shl-by-zero", shl(x, 0), x),
    rewrite("lshr-by-zero", lshr(x, 0), x),
    rewrite("ashr-by-zero", ashr(x, 0), x),
    rewrite("shl-twice", shl(shl(x, c), d), shl(x, add(c, d)), *_in_range),
    rewrite("lshr-twice", lshr(lshr(x, c), d), lshr(x, add(c, d)), *_in_range),
    rewrite("ashr-twice", ashr(ashr(x, c), d), ashr(x, umin(add(c, d), 31)), types=WORD),
    rewrite("lshr-undoes-shl", lshr(shl(x, c), c), and_(x, lshr(-1, c))),
    rewrite("shl-undoes-lshr", shl(lshr(x, c), c), and_(x, shl(-1, c))),
    rewrite("shl-of-smaller-lshr", shl(lshr(x, c, flags=ops.EXACT), d), shl(x, sub(d, c)), ult(c, d), stages=EARLY),
    rewrite("ashr-of-non-negative", ashr(x, y), lshr(x, y), non_negative(x)),
    rewrite("ashr-of-sign", ashr(x, y), x, eq(sign_bits(x), 32), types=WORD),
    rewrite("fshr-by-zero", fshr(x, y, 0), y),
    rewrite("fshr-of-zero-high", fshr(0, y, z), lshr(y, and_(z, 31)), types=WORD),
    rewrite("fshr-of-zero-low", fshr(x, 0, c), shl(x, sub(32, c)), _part_of_word, types=WORD),
    rewrite("fshr-of-sign", fshr(ashr(y, 31), y, z), ashr(y, and_(z, 31)), types=WORD),
    rewrite("fshl-of-zero-low", fshl(x, 0, z), shl(x, and_(z, 31)), types=WORD),
    rewrite("fshl-by-constant", fshl(x, y, c), fshr(x, y, sub(32, c)), _part_of_word, types=WORD),
    rewrite("rotate-left", fshl(x, x, z), fshr(x, x, sub(0, z)), types=WORD),
    rewrite("fshl-by-variable", fshl(x, y, z), fshr(lshr(x, 1), fshr(x, y, 1), xor(z, -1)), types=WORD),
    *[
        rewrite(
            f"funnel-from-{ops.NAMES[join.op]}",
            join(shl(x, c), lshr(y, d)),
            fshr(x, y, d),
            *_complementary,
            stages=EARLY,
        )
        for join in (or_, add, xor)
    ],
    *[
        rewrite(
            f"funnel-{name}-{ops.NAMES[join.op]}",
            join(once(join(once(inner), z)), once(outer)),
            join(fshr(x, y, d), z),
            *_complementary,
            stages=EARLY,
        )
        for join in (or_, add, xor)
        for name, inner, outer in (("around", shl(x, c), lshr(y, d)), ("back-around", lshr(y, d), shl(x, c)))
    ],
    combine("low-word-of-pair", word(pair(m, n), imm=0), m),
    combine("high-word-of-pair", word(pair(m, n), imm=1), n),
    combine("low-word-of-shl", word(once(shl(wide, m)), imm=0), shl(_low, m), fits(m, 5)),
    combine("high-word-of-shl", word(once(shl(wide, cm)), imm=1), fshr(_high, _low, sub(32, cm)), _within_word),
    *_halves_of_right_shifts(lshr),
    *_halves_of_right_shifts(ashr),
    choose("add-lshl", shl(once(add(x, y)), z), machine("v_add_lshl_u32", x, y, z)),
    choose("lshl-or-constant", shl(once(or_(x, c)), d), machine("v_lshl_or_b32", x, d, shl(c, d)), ult(d, 32)),
    *_selections(shl, "lshl", "b"),
    *_selections(lshr, "lshr", "b"),
    *_selections(ashr, "ashr", "i"),
    choose("scalar-fshr-by-constant", fshr(x, y, c), _funnelled(and_(c, 31))),
    choose("scalar-fshr", fshr(x, y, z), _funnelled(machine("s_and_b32", z, 31))),
    choose("fshr-masked", fshr(x, y, and_(z, 31)), machine("v_alignbit_b32", x, y, z)),
    choose("fshr", fshr(x, y, z), machine("v_alignbit_b32", x, y, z)),
]
