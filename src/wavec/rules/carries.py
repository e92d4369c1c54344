"""Carry chains, however they are spelt."""

from wavec.ir import ops
from wavec.ir.types import I64
from wavec.rules.conditions import chip_has, fits, is_constant, is_inline, no, wider_than, width
from wavec.rules.language import (
    EARLY,
    FUSE,
    WORD,
    WORDS,
    Rule,
    T,
    Term,
    as_term,
    choose,
    fuse,
    machine,
    named,
    once,
    rewrite,
)
from wavec.rules.terms import (
    add,
    addc,
    and_,
    ashr,
    borrow,
    c,
    carry,
    cm,
    eq,
    lshr,
    ne,
    or_,
    p,
    pair,
    select,
    shl,
    sub,
    subb,
    u,
    ule,
    ult,
    v,
    w,
    x,
    xor,
    y,
    z,
    zext,
)


def _bit(condition: Term) -> Term:
    return select(condition, as_term(1, T), 0)


def _ones(condition: Term) -> Term:
    return select(condition, as_term(-1, T), 0)


# A carry that is written as a comparison.
_COMPARISONS = [
    rewrite("sum-below-term", ult(add(x, y), x), carry(x, y, 0), stages=EARLY),
    rewrite("term-within-sum", ule(x, add(x, y)), xor(carry(x, y, 0), 1), stages=EARLY),
    rewrite("term-above-room", ult(xor(y, -1), x), carry(x, y, 0), stages=EARLY),
    rewrite("difference-above-minuend", ult(x, sub(x, y)), borrow(x, y, 0), stages=EARLY),
    rewrite("increment-below-term", ult(addc(x, 0, p), x), carry(x, 0, p), stages=EARLY),
    rewrite("increment-below-bit", ult(addc(x, 0, p), _bit(p)), carry(x, 0, p), stages=EARLY),
    rewrite("increment-to-zero", and_(eq(addc(x, 0, p), 0), p), carry(x, 0, p), stages=EARLY),
    rewrite("decrement-above-minuend", ult(x, subb(x, 0, p)), borrow(x, 0, p), stages=EARLY),
    rewrite("below-bit", ult(x, _bit(p)), borrow(x, 0, p), stages=EARLY),
    rewrite("zero-and-bit", and_(eq(once(named(z, sub(x, y))), 0), p), borrow(z, 0, p), stages=EARLY),
]


def _borrows_in(label: str, less: Term, at_most: Term, equal: Term, unequal: Term, borrowed: Term) -> list[Rule]:
    """An order that a flag decides where the two sides are equal."""
    return [
        rewrite(f"{label}-{name}", pattern, borrowed, types=WORD, stages=WORDS)
        for name, pattern in (
            ("less-or-tied", or_(less, and_(equal, p))),
            ("tie-or-less", select(equal, p, less)),
            ("less-unless-tied", select(unequal, less, p)),
            ("at-most-or-less", select(p, at_most, less)),
        )
    ]


_pairs, _pair_less = (pair(x, z), pair(y, w)), borrow(z, w, borrow(x, y, 0))
_pair_at_most = xor(borrow(w, z, borrow(y, x, 0)), 1)
_ORDERS = [
    *_borrows_in("word", ult(x, y), ule(x, y), eq(x, y), ne(x, y), borrow(x, y, p)),
    *_borrows_in("pair", _pair_less, _pair_at_most, eq(*_pairs), ne(*_pairs), borrow(z, w, borrow(x, y, p))),
    rewrite("sum-borrows-from-term", borrow(addc(x, y, p), x, p), carry(x, y, p), types=WORD, stages=WORDS),
    rewrite("minuend-borrows-from-difference", borrow(x, subb(x, y, p), p), borrow(x, y, p), types=WORD, stages=WORDS),
]


def _from_top_bits(name: str, bits: Term, carried: Term) -> Rule:
    """A carry that is worked out from the top bits of the terms and the result."""
    return rewrite(f"{name}-from-top-bits", lshr(bits, c), _bit(carried), eq(c, sub(width(x), 1)), stages=EARLY)


_TOP_BITS = [
    *[
        _from_top_bits(name, or_(and_(x, y), and_(or_(x, y), xor(total, -1))), carried)
        for name, total, carried in (
            ("first-carry", add(x, y), carry(x, y, 0)),
            ("carry", addc(add(x, y), 0, p), carry(x, y, p)),
        )
    ],
    *[
        _from_top_bits(name, or_(and_(xor(x, -1), y), and_(xor(xor(x, y), -1), difference)), borrowed)
        for name, difference, borrowed in (
            ("first-borrow", sub(x, y), borrow(x, y, 0)),
            ("borrow", subb(sub(x, y), 0, p), borrow(x, y, p)),
        )
    ],
]

# A flag that is added as a number goes into the carry.
_CARRIES_IN = [
    rewrite("addc-without-carry", addc(x, y, 0), add(x, y)),
    rewrite("subb-without-borrow", subb(x, y, 0), sub(x, y)),
    rewrite("addc-of-zeros", addc(0, 0, p), _bit(p)),
    rewrite("subb-of-zeros", subb(0, 0, p), _ones(p)),
    rewrite("borrow-of-nothing", borrow(x, 0, 0), 0),
    rewrite("borrow-of-zeros", borrow(x, x, p), p),
    rewrite("add-bit", add(x, _bit(p)), addc(x, 0, p)),
    rewrite("add-minus-bit", add(x, _ones(p)), subb(x, 0, p)),
    rewrite("sub-bit", sub(x, _bit(p)), subb(x, 0, p)),
    rewrite("sub-minus-bit", sub(x, _ones(p)), addc(x, 0, p)),
    fuse("chosen-increment", select(p, once(add(x, 1)), x), addc(x, 0, p)),
    fuse("chosen-decrement", select(p, once(add(x, -1)), x), subb(x, 0, p)),
    rewrite("carry-of-bit", carry(x, _bit(p), 0), carry(x, 0, p)),
    rewrite("borrow-of-bit", borrow(x, _bit(p), 0), borrow(x, 0, p)),
]

# Two steps in a row never both carry, so either one's carry is that of a single step on all three terms.
_TWO_STEPS = [
    ("carry-in-last", carry(x, y, 0), carry(add(x, y), 0, p), carry(x, y, p)),
    ("carry-in-first", carry(x, 0, p), carry(addc(x, 0, p), y, 0), carry(x, y, p)),
    ("borrow-in-last", borrow(x, y, 0), borrow(sub(x, y), 0, p), borrow(x, y, p)),
    ("compared-borrow-in-last", ult(x, y), borrow(sub(x, y), 0, p), borrow(x, y, p)),
    ("borrow-in-first", borrow(x, 0, p), borrow(subb(x, 0, p), y, 0), borrow(x, y, p)),
    ("compared-borrow-in-first", borrow(x, 0, p), ult(subb(x, 0, p), y), borrow(x, y, p)),
]


def _merged(name: str, first: Term, second: Term, both: Term) -> list[Rule]:
    return [
        rewrite(f"{name}-either", or_(first, second), both),
        rewrite(f"{name}-one", xor(first, second), both),
        rewrite(f"{name}-counted", addc(_bit(first), 0, second), _bit(both)),
        rewrite(f"{name}-counted-back", addc(_bit(second), 0, first), _bit(both)),
        *([rewrite(f"{name}-owed", subb(_ones(first), 0, second), _ones(both))] if first.op == ops.BORROW else []),
    ]


# A carry that is written as the upper half of a wider sum. Of these, words need only the signed ones.
_limb = (eq(c, width(u, T)), wider_than(u, 32))
_above_limb = (ule(width(u, T), c), ult(c, width(x)))
_a, _b = zext(u), zext(v)


def _widened(name: str, total: Term, carried: Term) -> Rule:
    return rewrite(name, lshr(total, c), _bit(carried), *_limb, stages=EARLY)


def _narrowed(name: str, difference: Term, borrowed: Term) -> list[Rule]:
    rest = select(borrowed, lshr(-1, c), 0)
    return [
        rewrite(name, lshr(difference, c), rest, *_above_limb, wider_than(u, 32), stages=EARLY),
        rewrite(f"{name}-signed", ashr(difference, c), _ones(borrowed), *_above_limb, wider_than(u, 31), stages=EARLY),
    ]


_WIDENED = [
    _widened("widened-sum", add(_a, _b), carry(u, v, 0)),
    _widened("widened-increment", addc(_a, 0, p), carry(u, 0, p)),
    _widened("widened-sum-then-carry", addc(add(_a, _b), 0, p), carry(u, v, p)),
    _widened("widened-carry-then-sum", add(addc(_a, 0, p), _b), carry(u, v, p)),
    *_narrowed("widened-difference", sub(_a, _b), borrow(u, v, 0)),
    *_narrowed("widened-difference-then-borrow", subb(sub(_a, _b), 0, p), borrow(u, v, p)),
    *_narrowed("widened-borrow-then-difference", sub(subb(_a, 0, p), _b), borrow(u, v, p)),
    *_narrowed("widened-difference-of-sum", sub(_a, addc(_b, 0, p)), borrow(u, v, p)),
]

# Only sums merge freely: the first step may have wrapped, which changes the carry out.
_SUMS = [
    rewrite(name, pattern, result, stages=FUSE | WORDS)
    for name, pattern, result in (
        ("sum-then-carry", addc(add(x, y), 0, p), addc(x, y, p)),
        ("carry-then-sum", add(addc(x, 0, p), y), addc(x, y, p)),
        ("difference-then-borrow", subb(sub(x, y), 0, p), subb(x, y, p)),
        ("borrow-then-difference", sub(subb(x, 0, p), y), subb(x, y, p)),
        ("difference-of-increment", sub(x, addc(y, 0, p)), subb(x, y, p)),
    )
]


def _pair_comparisons() -> list[Rule]:
    """The borrow of two words, where no difference is wanted, is one comparison."""
    less = borrow(z, w, once(borrow(x, y, 0)))
    rules = []
    is_cheap = chip_has("has_full_rate_64")  # then it pays even though a constant has to be put in SGPRs
    for name, when in (
        ("", [no(is_constant(x)), no(is_constant(y))]),
        ("-than-constant", [is_cheap, is_constant(y), is_constant(w)]),
        ("-of-constant", [is_cheap, is_constant(x), is_constant(z)]),
        ("-with-zero", [is_inline(y), fits(w, 0)]),
    ):
        sides = pair(x, z), pair(y, w)
        rules.append(choose(f"pair-less{name}", less, machine("v_cmp_lt_u64", *sides), *when))
        rules.append(choose(f"pair-not-less{name}", xor(once(less), 1), machine("v_cmp_ge_u64", *sides), *when))
    return rules


RULES: list[Rule] = [
    *_COMPARISONS,
    *_ORDERS,
    *_TOP_BITS,
    *_CARRIES_IN,
    *[rule for steps in _TWO_STEPS for rule in _merged(*steps)],
    *_WIDENED,
    *_SUMS,
    *_pair_comparisons(),
    choose("pair-shift-add", add(once(shl(x, cm)), y), machine("v_lshl_add_u64", x, cm, y), ule(cm, 4), types=[I64]),
    choose("scalar-pair-add", add(x, y), machine("s_add_nc_u64", x, y), types=[I64]),
    choose("pair-add", add(x, y), machine("v_lshl_add_u64", x, 0, y), types=[I64]),
    choose("scalar-first-add", addc(x, y, 0), machine("s_add_u32", x, y)),
    choose("scalar-first-carry", carry(x, y, 0), machine("s_add_u32", x, y, result=1)),
    choose("scalar-addc", addc(x, y, p), machine("s_addc_u32", x, y, p)),
    choose("scalar-carry", carry(x, y, p), machine("s_addc_u32", x, y, p, result=1)),
    choose("scalar-first-sub", subb(x, y, 0), machine("s_sub_u32", x, y)),
    choose("scalar-first-borrow", borrow(x, y, 0), machine("s_sub_u32", x, y, result=1)),
    choose("scalar-subb", subb(x, y, p), machine("s_subb_u32", x, y, p)),
    choose("scalar-borrow", borrow(x, y, p), machine("s_subb_u32", x, y, p, result=1)),
    choose("vector-first-add", addc(x, y, 0), machine("v_add_co_u32", x, y)),
    choose("vector-first-carry", carry(x, y, 0), machine("v_add_co_u32", x, y, result=1)),
    choose("vector-addc", addc(x, y, p), machine("v_add_co_ci_u32", x, y, p)),
    choose("vector-carry", carry(x, y, p), machine("v_add_co_ci_u32", x, y, p, result=1)),
    choose("vector-first-sub", subb(x, y, 0), machine("v_sub_co_u32", x, y)),
    choose("vector-first-borrow", borrow(x, y, 0), machine("v_sub_co_u32", x, y, result=1)),
    choose("vector-subb", subb(x, y, p), machine("v_sub_co_ci_u32", x, y, p)),
    choose("vector-borrow", borrow(x, y, p), machine("v_sub_co_ci_u32", x, y, p, result=1)),
]
