"""Identities of integer arithmetic and logic."""

from wavec.ir import ops
from wavec.ir.types import I32
from wavec.rules.conditions import (
    chip_has,
    is_inline,
    is_scalar,
    known_ones,
    known_zeros,
    maximum_of,
    no,
    non_negative,
    sign_mask,
    wider_than,
    width,
    within,
)
from wavec.rules.language import (
    ALL_FLOATS,
    COMBINE,
    EARLY,
    WORDS,
    Operator,
    Rule,
    T,
    Term,
    U,
    as_term,
    combine,
    fuse,
    lower,
    once,
    rewrite,
)
from wavec.rules.terms import (
    abs_,
    add,
    and_,
    ashr,
    borrow,
    c,
    carry,
    cu,
    d,
    k,
    lshr,
    mul,
    ne,
    or_,
    p,
    q,
    saddsat,
    sdiv,
    select,
    sext,
    shl,
    sle,
    slt,
    smax,
    smin,
    srem,
    ssubsat,
    sub,
    trunc,
    u,
    uaddsat,
    udiv,
    ule,
    ult,
    umax,
    umin,
    urem,
    usubsat,
    x,
    xor,
    y,
    zext,
)

_sign = ashr(x, sub(width(x), 1))
_sum, _difference = add(x, y), sub(x, y)
_fits_word = no(wider_than(x, 32))
_is_no_word = ne(width(x, I32), 32)
_needs_expanding = or_(_is_no_word, no(chip_has("has_integer_clamp")))
_needs_signed_expanding = or_(_is_no_word, no(chip_has("v_add_nc_i32")))


def _signed_overflows(name: str, saturating: Operator, result: Term, moved: Term, signs: Term) -> list[Rule]:
    """A result that `moved` against the sign of y has overflowed. Beyond a pair of words, the sign bits tell sooner."""
    by_order, by_signs = xor(slt(y, 0), moved), slt(signs, 0)
    limit = xor(ashr(result, sub(width(x), 1)), sign_mask(x))
    return [
        rewrite(f"{name}-overflow-by-signs", by_order, by_signs, wider_than(x, 64), stages=EARLY),
        lower(f"s{name}sat-by-signs", saturating(x, y), select(by_signs, limit, result), wider_than(x, 64)),
        lower(f"s{name}sat-by-order", saturating(x, y), select(by_order, limit, result), _needs_signed_expanding),
    ]


RULES: list[Rule] = [
    rewrite("add-zero", add(x, 0), x, stages=EARLY | WORDS | COMBINE),
    rewrite("add-constants", add(once(add(x, c)), d), add(x, add(c, d)), stages=EARLY | COMBINE),
    rewrite("add-negated", add(x, sub(0, y)), sub(x, y)),
    rewrite("add-undoes-sub", add(sub(x, y), y), x),
    rewrite("sub-zero", sub(x, 0), x),
    rewrite("sub-self", sub(x, x), 0),
    rewrite("sub-undoes-add", sub(add(x, y), y), x),
    rewrite("sub-undoes-sub", sub(x, sub(x, y)), y),
    rewrite("and-self", and_(x, x), x),
    rewrite("and-changes-nothing", and_(x, c), x, within(maximum_of(x), c)),
    rewrite("and-constants", and_(and_(x, c), d), and_(x, and_(c, d))),
    rewrite("and-drops-or", and_(or_(x, y), c), and_(x, c), within(c, known_zeros(y))),
    rewrite("and-drops-mask", and_(xor(and_(x, c), d), k), and_(xor(x, d), k), within(k, c)),
    rewrite("or-self", or_(x, x), x),
    rewrite("or-changes-nothing", or_(x, c), x, within(c, known_ones(x))),
    rewrite("xor-zero", xor(x, 0), x),
    rewrite("xor-self", xor(x, x), 0),
    rewrite("xor-constants", xor(xor(x, c), d), xor(x, xor(c, d))),
    rewrite("umin-changes-nothing", umin(x, c), x, ule(maximum_of(x), c)),
    rewrite("abs-of-non-negative", abs_(x), x, non_negative(x)),
    rewrite("select-true", select(1, x, y), x),
    rewrite("select-false", select(0, x, y), y),
    rewrite("select-same", select(p, x, x), x),
    rewrite("select-inverted", select(xor(p, 1), x, y), select(p, y, x)),
    rewrite("float-select-true", select(1, x, y), x, types=ALL_FLOATS),
    rewrite("float-select-false", select(0, x, y), y, types=ALL_FLOATS),
    rewrite("float-select-inverted", select(xor(p, 1), x, y), select(p, y, x), types=ALL_FLOATS),
    rewrite("zext-of-flag", zext(p), select(p, as_term(1, T), 0), stages=EARLY),
    rewrite("sext-of-flag", sext(p), select(p, as_term(-1, T), 0), stages=EARLY),
    rewrite("zext-of-chosen", zext(select(p, cu, 0)), select(p, zext(cu), 0), stages=EARLY),
    rewrite("sext-of-chosen", sext(select(p, cu, 0)), select(p, sext(cu), 0), stages=EARLY),
    rewrite("trunc-of-chosen", trunc(select(p, cu, 0)), select(p, trunc(cu), 0), stages=EARLY),
    *[
        rewrite(f"{ops.NAMES[op.op]}-of-chosen", op(select(p, c, d), k), select(p, op(c, k), op(d, k)))
        for op in (and_, shl, lshr, ashr)
    ],
    *[
        rewrite(
            f"{ops.NAMES[op.op]}-{name}-chosen",
            op(*sides(once(select(p, c, d)))),
            select(p, op(*sides(c)), op(*sides(d))),
            stages=EARLY,
        )
        for name, sides, operators in (
            ("of", lambda side: (side, k), (mul, udiv, sdiv, urem, srem)),
            ("by", lambda side: (k, side), (udiv, sdiv, urem, srem, shl, lshr, ashr)),
        )
        for op in operators
    ],
    *[
        combine(
            f"{ops.NAMES[op.op]}-of-chosen",
            op(once(select(p, c, d)), k),
            select(p, op(c, k), op(d, k)),
            is_inline(c),
            is_inline(d),
            ult(add(op(c, k), 16), 81),
            ult(add(op(d, k), 16), 81),
        )
        for op in (add, or_, xor)
    ],
    *[
        rewrite(f"{ops.NAMES[outer.op]}-beyond-{ops.NAMES[inner.op]}", outer(inner(x, c), d), d, order)
        for outer, inner, order in (
            (umin, umax, ule(d, c)),
            (umax, umin, ule(c, d)),
            (smin, smax, sle(d, c)),
            (smax, smin, sle(c, d)),
        )
    ],
    fuse("product-of-successor", mul(once(add(x, 1)), y), add(mul(x, y), y), no(wider_than(x, 24)), no(is_scalar(y))),
    rewrite("negated-chosen", sub(0, select(p, c, d)), select(p, sub(0, c), sub(0, d))),
    rewrite("either-bit", or_(select(p, c, 0), select(q, c, 0)), select(or_(p, q), c, 0)),
    rewrite("one-bit", xor(select(p, c, 0), select(q, c, 0)), select(xor(p, q), c, 0)),
    rewrite("masked-by-flag", and_(x, once(select(p, as_term(-1, T), 0))), select(p, x, 0), stages=COMBINE),
    rewrite("scaled-by-flag", mul(x, select(p, as_term(1, T), 0)), select(p, x, 0), stages=EARLY),
    *[
        rewrite(f"{ops.NAMES[result.op]}-from-{ops.NAMES[test.op]}", select(test(x, y), *sides), result, _fits_word)
        for test, low, high in ((ult, umin, umax), (ule, umin, umax), (slt, smin, smax), (sle, smin, smax))
        for sides, result in (((x, y), low(x, y)), ((y, x), high(x, y)))
    ],
    rewrite("sext-of-non-negative", sext(u), zext(u), non_negative(u), stages=EARLY),
    rewrite("trunc-undoes-zext", trunc(zext(x, to=U)), x, stages=EARLY),
    rewrite("trunc-undoes-sext", trunc(sext(x, to=U)), x, stages=EARLY),
    lower("abs-by-sign", abs_(x), sub(xor(x, _sign), _sign), wider_than(x, 32)),
    lower("abs-of-narrow", abs_(x), trunc(abs_(sext(x, to=I32))), no(wider_than(x, 31))),
    lower("uaddsat-by-carry", uaddsat(x, y), select(carry(x, y, 0), -1, add(x, y)), _needs_expanding),
    lower("usubsat-by-borrow", usubsat(x, y), select(borrow(x, y, 0), 0, sub(x, y)), _needs_expanding),
    *_signed_overflows("add", saddsat, _sum, slt(_sum, x), and_(xor(_sum, x), xor(_sum, y))),
    *_signed_overflows("sub", ssubsat, _difference, slt(x, _difference), and_(xor(_difference, x), xor(x, y))),
]
