"""Products, and multiply-add."""

from wavec.ir import ops
from wavec.ir.types import I32, I64
from wavec.rules.conditions import (
    chip_has,
    fits,
    fits_signed,
    is_constant,
    is_inline,
    is_scalar,
    no,
    power_of_two,
    wider_than,
)
from wavec.rules.language import (
    JUNK,
    Operator,
    Rule,
    T,
    Term,
    choose,
    combine,
    fuse,
    machine,
    named,
    once,
    rewrite,
)
from wavec.rules.terms import (
    add,
    and_,
    c,
    carry,
    ctlz,
    ctpop,
    cttz,
    e,
    lshr,
    mul,
    ne,
    or_,
    pair,
    sbfe,
    sext,
    shl,
    smad,
    smulh,
    sub,
    trunc,
    ult,
    umad,
    umad_carry,
    umulh,
    w,
    wide,
    word,
    x,
    y,
    z,
)

_LOW_24 = (1 << 24) - 1
_PAIR = [I64]
_multiply_add = Operator(ops.UMAD, T)
_product = once(mul(x, y))
_is_vector = no(and_(is_scalar(x), is_scalar(y)))

_IDENTITIES = [
    rewrite("mul-by-power-of-two", mul(x, c), shl(x, cttz(c)), power_of_two(c)),
    rewrite("mul-by-minus-one", mul(x, -1), sub(0, x)),
    rewrite("umulh-by-power-of-two", umulh(x, c), lshr(x, add(ctlz(c), 1)), power_of_two(c), ult(1, c)),
]

# A product with several users has been copied into each sum by now, if the chip's costs favour that.
_WIDE_SUMS = [
    fuse("multiply-add", add(_product, z), _multiply_add(x, y, z), wider_than(x, 32)),
    fuse(
        "multiply-add-twice",
        add(once(add(_product, once(mul(z, w)))), e),
        _multiply_add(x, y, _multiply_add(z, w, e)),
        wider_than(x, 32),
    ),
    fuse("multiply-add-of-limbs", add(once(add(_product, z)), w), _multiply_add(x, y, add(z, w)), wider_than(x, 64)),
    fuse(
        "multiply-add-carry",
        carry(_product, z, 0),
        umad_carry(trunc(x, to=I32), trunc(y, to=I32), z),
        fits(x, 32),
        fits(y, 32),
        _is_vector,
        chip_has("v_mad_u64_u32"),
        types=_PAIR,
    ),
]

_HALVES = [
    combine("low-half-of-umad", word(once(umad(x, y, wide)), imm=0), add(mul(x, y), word(wide, imm=0))),
    combine("low-half-of-smad", word(once(smad(x, y, wide)), imm=0), add(mul(x, y), word(wide, imm=0))),
    combine("high-half-of-umad", word(once(umad(x, y, wide)), imm=1), umulh(x, y), fits(wide, 0)),
    combine("high-half-of-smad", word(once(smad(x, y, wide)), imm=1), smulh(x, y), fits(wide, 0)),
    combine("low-half-of-pair-product", word(once(mul(x, y)), imm=0), mul(word(x), word(y)), types=_PAIR),
]


def _fit_24(first: Term, second: Term) -> Term:
    return or_(and_(fits(first, 24), fits(second, 24)), and_(fits_signed(first, 24), fits_signed(second, 24)))


def _by_constants() -> list[Rule]:
    """A shift and an add, where the multiply takes four slots. The legaliser has split off any power of two."""
    slow = (chip_has("has_slow_multiply"), no(is_scalar(x)), no(_fit_24(x, c)))

    def shifted(name: str, power: Term, result: Term, *when: Term) -> Rule:
        return combine(f"mul-by-{name}", mul(x, c), result, power_of_two(power), *when, *slow)

    return [
        shifted("one-above-power", sub(c, 1), add(shl(x, cttz(sub(c, 1))), x)),
        shifted("one-below-power", add(c, 1), sub(shl(x, cttz(add(c, 1))), x)),
        shifted("one-less-power", sub(1, c), sub(x, shl(x, cttz(sub(1, c)))), ult(2, ctpop(c)), ne(c, -1)),
    ]


_NARROWER = [
    combine(
        "subtract-multiple",
        sub(z, once(mul(x, c))),
        add(z, mul(x, sub(0, c))),
        no(is_scalar(x)),
        or_(fits_signed(x, 24), no(fits(x, 24))),
    ),
    combine(
        "low-bits-of-product",
        and_(_product, c),
        and_(mul(and_(x, _LOW_24), and_(y, _LOW_24)), c),
        fits(c, 24),
        chip_has("has_slow_multiply"),
        _is_vector,
        no(_fit_24(x, y)),
    ),
]


def _half_selections() -> list[Rule]:
    """The multiply-adds of 16 bits, where they spare a mask or an extension."""
    rules = []
    for kind, first, second, is_half in (
        ("u", and_(x, 0xFFFF), and_(y, 0xFFFF), fits(y, 16)),
        ("i", sbfe(x, 0, 16), sbfe(y, 0, 16), fits_signed(y, 16)),
    ):
        opcode = f"v_mad_{kind}32_{kind}16"
        for suffix, other, when in (("", second, []), ("-by-narrow", y, [is_half, no(is_constant(y))])):
            product = mul(once(first), other)
            rules += [
                choose(f"mad-{kind}16{suffix}", add(once(product), z), machine(opcode, x, y, z), *when),
                choose(f"mul-{kind}16{suffix}", product, machine(opcode, x, y, 0), *when),
            ]
    return rules


def _narrow_selections() -> list[Rule]:
    """The 24-bit multiplies, which need no mask or extension from 24 bits."""
    masked_x, masked_y = and_(x, _LOW_24), and_(y, _LOW_24)
    extended_x, extended_y = sbfe(x, 0, 24), sbfe(y, 0, 24)
    rules = []
    for suffix, kind, first, second, when in (
        ("-masked", "u", masked_x, masked_y, []),
        ("-half-masked", "u", masked_x, y, [fits(y, 24)]),
        ("-extended", "i", extended_x, extended_y, []),
        ("-half-extended", "i", extended_x, y, [fits_signed(y, 24)]),
        ("", "u", x, y, [fits(x, 24), fits(y, 24)]),
        ("", "i", x, y, [fits_signed(x, 24), fits_signed(y, 24)]),
    ):
        name, types, high = f"{kind}24{suffix}", f"{kind}32_{kind}24", umulh if kind == "u" else smulh
        rules += [
            choose(f"mad-{name}", add(once(mul(first, second)), z), machine(f"v_mad_{types}", x, y, z), *when),
            choose(f"mul-{name}", mul(first, second), machine(f"v_mul_{types}", x, y), *when),
            choose(f"mulh-{name}", high(first, second), machine(f"v_mul_hi_{types}", x, y), *when),
        ]
    return rules


def _low_word_of_mad(addend: Term) -> Term:
    return word(machine("v_mad_u64_u32", x, y, addend, to=I64), imm=0)


_WORD_SUMS = [
    choose(
        "add-to-upper-word",
        add(named(w, _product), named(z, word(wide, imm=1))),
        machine("v_add_nc_u32", w, z),
        chip_has("needs_aligned_vgprs"),
    ),
    choose("mad-word", add(_product, z), _low_word_of_mad(pair(z, JUNK)), _is_vector, no(is_constant(z))),
    choose("mad-word-constant", add(_product, c), _low_word_of_mad(sext(c, to=I64)), _is_vector, is_inline(c)),
]

RULES: list[Rule] = [
    *_IDENTITIES,
    *_WIDE_SUMS,
    *_HALVES,
    *_by_constants(),
    *_NARROWER,
    *_half_selections(),
    *_narrow_selections(),
    *_WORD_SUMS,
    choose("scalar-mul", mul(x, y), machine("s_mul_i32", x, y)),
    choose("scalar-mul-64", mul(x, y), machine("s_mul_u64", x, y), types=_PAIR),
    choose("scalar-umulh", umulh(x, y), machine("s_mul_hi_u32", x, y)),
    choose("scalar-smulh", smulh(x, y), machine("s_mul_hi_i32", x, y)),
    choose("vector-mul", mul(x, y), machine("v_mul_lo_u32", x, y)),
    choose("vector-umulh", umulh(x, y), machine("v_mul_hi_u32", x, y)),
    choose("vector-smulh", smulh(x, y), machine("v_mul_hi_i32", x, y)),
    choose("umad", umad(x, y, wide), machine("v_mad_u64_u32", x, y, wide)),
    choose("umad-carry", umad_carry(x, y, wide), machine("v_mad_u64_u32", x, y, wide, result=1)),
    choose("smad", smad(x, y, wide), machine("v_mad_i64_i32", x, y, wide)),
]
