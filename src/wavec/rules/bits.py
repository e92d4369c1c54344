"""Bit fields, halves and bytes."""

from wavec.ir import ops
from wavec.ir.types import BF16, F16
from wavec.rules.conditions import fits, power_of_two, sign_bits, within
from wavec.rules.language import COMBINE, WORD, WORDS, Rule, choose, combine, machine, once, rewrite
from wavec.rules.terms import (
    add,
    and_,
    ashr,
    bswap,
    c,
    ctpop,
    d,
    eq,
    k,
    lshr,
    m,
    narrow,
    ne,
    or_,
    p,
    pack,
    sbfe,
    select,
    shl,
    sub,
    ubfe,
    ule,
    ult,
    x,
    xor,
    y,
    z,
)

_low_mask = (power_of_two(add(d, 1)), ult(c, 32), ule(add(c, ctpop(d)), 32))
_field = or_(c, shl(d, 16))
_is_field = (ult(c, 32), ult(sub(d, 1), 31), ule(add(c, d), 32))
_swapped_pairs = machine(
    "v_bfi_b32", 0x00FF00FF, machine("v_alignbit_b32", x, x, 24), machine("v_alignbit_b32", x, x, 8)
)
_majority = machine("v_bfi_b32", machine("v_xor_b32", x, y), z, y)

RULES: list[Rule] = [
    rewrite("ubfe-as-shift-and-mask", ubfe(x, c, d), and_(lshr(x, c), sub(shl(1, d), 1)), *_is_field, types=WORD),
    rewrite("sbfe-changes-nothing", sbfe(x, 0, d), x, ult(sub(32, d), sign_bits(x)), ule(d, 32), types=WORD),
    rewrite("sbfe-of-top", sbfe(x, c, d), ashr(x, c), *_is_field, eq(add(c, d), 32), types=WORD),
    rewrite("sbfe-of-lshr", sbfe(lshr(x, c), 0, d), sbfe(x, c, d), *_is_field, types=WORD, stages=WORDS | COMBINE),
    rewrite(
        "sbfe-of-chosen",
        sbfe(select(p, c, k), 0, d),
        select(p, sbfe(c, 0, d), sbfe(k, 0, d)),
        ult(sub(d, 1), 31),
        types=WORD,
        stages=WORDS,
    ),
    rewrite("ashr-of-sbfe", ashr(sbfe(x, 0, d), c), sbfe(x, c, sub(d, c)), ult(c, d), ult(d, 32), types=WORD),
    rewrite("sbfe-of-shl", sbfe(shl(x, k), c, d), sbfe(x, sub(c, k), d), *_is_field, ule(k, c), types=WORD),
    combine(
        "sbfe-from-unequal-shifts",
        ashr(once(shl(x, c)), d),
        sbfe(x, sub(d, c), sub(32, d)),
        ult(c, d),
        ult(d, 32),
        ne(c, 0),
    ),
    combine("ubfe-from-shifts", lshr(once(shl(x, c)), d), and_(lshr(x, sub(d, c)), lshr(-1, d)), ult(c, d), ult(d, 32)),
    rewrite("sbfe-of-and", sbfe(and_(x, k), 0, d), sbfe(x, 0, d), ult(d, 32), within(sub(shl(1, d), 1), k), types=WORD),
    rewrite(
        "sbfe-from-shifts", ashr(shl(x, c), c), sbfe(x, 0, sub(32, c)), ult(sub(c, 1), 31), types=WORD, stages=WORDS
    ),
    rewrite(
        "shift-before-mask", lshr(and_(x, c), d), and_(lshr(x, d), lshr(c, d)), ult(d, 32), types=WORD, stages=WORDS
    ),
    rewrite("shl-drops-mask", shl(and_(x, c), d), shl(x, d), within(lshr(-1, d), c), ult(d, 32), types=WORD),
    rewrite("join-masked", or_(and_(x, c), and_(x, d)), and_(x, or_(c, d))),
    combine(
        "field-moved-down",
        shl(once(and_(once(lshr(x, c)), k)), d),
        and_(lshr(x, sub(c, d)), shl(k, d)),
        eq(c, d),
        ult(c, 32),
    ),
    rewrite("pack-undoes-split", pack(x, lshr(x, 16)), x, types=WORD),
    rewrite("pack-zero-high", pack(x, 0), and_(x, 0xFFFF), types=WORD),
    rewrite("pack-zero-low", pack(0, y), shl(y, 16), types=WORD),
    rewrite("pack-ignores-low-mask", pack(and_(x, 0xFFFF), y), pack(x, y), types=WORD),
    rewrite("pack-ignores-high-mask", pack(x, and_(y, 0xFFFF)), pack(x, y), types=WORD),
    rewrite("low-half-of-pack", and_(pack(x, y), c), and_(x, c), fits(c, 16), types=WORD),
    rewrite("high-half-of-pack", lshr(pack(x, y), 16), and_(y, 0xFFFF), types=WORD),
    rewrite("narrow-ignores-mask", narrow(and_(m, 0xFFFF)), narrow(m), types=[F16, BF16]),
    choose("scalar-ubfe", and_(once(lshr(x, c)), d), machine("s_bfe_u32", x, or_(c, shl(ctpop(d), 16))), *_low_mask),
    choose("vector-ubfe", and_(once(lshr(x, c)), d), machine("v_bfe_u32", x, c, ctpop(d)), *_low_mask, ne(d, -1)),
    choose("scalar-sext-8", sbfe(x, 0, 8), machine("s_sext_i32_i8", x)),
    choose("scalar-sext-16", sbfe(x, 0, 16), machine("s_sext_i32_i16", x)),
    choose("scalar-sbfe", sbfe(x, c, d), machine("s_bfe_i32", x, _field), *_is_field),
    choose("vector-sbfe", sbfe(x, c, d), machine("v_bfe_i32", x, c, d), *_is_field),
    choose("insert-by-mask", or_(once(and_(x, c)), once(and_(y, d))), machine("v_bfi_b32", c, x, y), eq(xor(c, d), -1)),
    *[
        choose(
            f"blend-by-{ops.NAMES[join.op]}",
            join(once(and_(z, x)), once(and_(xor(z, -1), y))),
            machine("v_bfi_b32", z, x, y),
        )
        for join in (or_, xor, add)
    ],
    choose("majority", or_(once(and_(x, y)), once(and_(z, once(or_(x, y))))), _majority),
    choose("majority-by-xor", xor(once(and_(x, y)), once(and_(z, once(xor(x, y))))), _majority),
    choose("majority-of-pairs", xor(once(and_(x, y)), once(xor(once(and_(x, z)), once(and_(y, z))))), _majority),
    choose("vector-field-at", and_(once(lshr(x, y)), d), machine("v_bfe_u32", x, y, ctpop(d)), power_of_two(add(d, 1))),
    choose("scalar-low-bits", xor(once(shl(-1, x)), -1), machine("s_bfm_b32", x, 0)),
    choose("vector-low-field", and_(x, once(xor(once(shl(-1, y)), -1))), machine("v_bfe_u32", x, 0, y)),
    choose("vector-low-field-by-add", and_(x, once(add(once(shl(1, y)), -1))), machine("v_bfe_u32", x, 0, y)),
    choose("choose-bits", xor(once(and_(once(xor(x, y)), z)), y), machine("v_bfi_b32", z, x, y)),
    choose("scalar-pack-high-halves", pack(lshr(x, 16), lshr(y, 16)), machine("s_pack_hh_b32_b16", x, y)),
    choose("scalar-pack-low-high", pack(x, lshr(y, 16)), machine("s_pack_lh_b32_b16", x, y)),
    choose("scalar-pack", pack(x, y), machine("s_pack_ll_b32_b16", x, y)),
    choose(
        "scalar-pack-by-shift",
        pack(x, y),
        machine("s_or_b32", machine("s_and_b32", x, 0xFFFF), machine("s_lshl_b32", y, 16)),
    ),
    choose("pack-high-low", pack(lshr(x, 16), y), machine("v_alignbit_b32", y, x, 16)),
    choose("pack-low-high", pack(x, lshr(y, 16)), machine("v_bfi_b32", 0xFFFF, x, y)),
    choose("pack-clean-low", pack(x, y), machine("v_lshl_or_b32", y, 16, x), fits(x, 16)),
    choose("pack-by-permute", pack(x, y), machine("v_perm_b32", y, x, 0x05040100)),
    choose("pack-by-align", pack(x, y), machine("v_alignbit_b32", y, machine("v_lshlrev_b32", 16, x), 16)),
    choose("bswap-by-permute", bswap(x), machine("v_perm_b32", 0, x, 0x00010203)),
    choose("bswap-by-rotates", bswap(x), _swapped_pairs),
]
