"""Products, and 64-bit multiply-add."""

from wavec.rules.conditions import fits, fits_signed, power_of_two
from wavec.rules.language import choose, machine, once, rewrite
from wavec.rules.terms import (
    add,
    c,
    ctlz,
    cttz,
    lshr,
    mul,
    shl,
    smad,
    smulh,
    sub,
    ult,
    umad,
    umad_carry,
    umulh,
    wide,
    x,
    y,
    z,
)

_unsigned_24 = (fits(x, 24), fits(y, 24))
_signed_24 = (fits_signed(x, 24), fits_signed(y, 24))

RULES = [
    rewrite("mul-by-power-of-two", mul(x, c), shl(x, cttz(c)), power_of_two(c)),
    rewrite("mul-by-minus-one", mul(x, -1), sub(0, x)),
    rewrite("umulh-by-power-of-two", umulh(x, c), lshr(x, add(ctlz(c), 1)), power_of_two(c), ult(1, c)),
    choose("mad-u24", add(once(mul(x, y)), z), machine("v_mad_u32_u24", x, y, z), *_unsigned_24),
    choose("mad-i24", add(once(mul(x, y)), z), machine("v_mad_i32_i24", x, y, z), *_signed_24),
    choose("mul-u24", mul(x, y), machine("v_mul_u32_u24", x, y), *_unsigned_24),
    choose("mul-i24", mul(x, y), machine("v_mul_i32_i24", x, y), *_signed_24),
    choose("mulh-u24", umulh(x, y), machine("v_mul_hi_u32_u24", x, y), *_unsigned_24),
    choose("scalar-mul", mul(x, y), machine("s_mul_i32", x, y)),
    choose("scalar-umulh", umulh(x, y), machine("s_mul_hi_u32", x, y)),
    choose("scalar-smulh", smulh(x, y), machine("s_mul_hi_i32", x, y)),
    choose("vector-mul", mul(x, y), machine("v_mul_lo_u32", x, y)),
    choose("vector-umulh", umulh(x, y), machine("v_mul_hi_u32", x, y)),
    choose("vector-smulh", smulh(x, y), machine("v_mul_hi_i32", x, y)),
    choose("umad", umad(x, y, wide), machine("v_mad_u64_u32", x, y, wide)),
    choose("umad-carry", umad_carry(x, y, wide), machine("v_mad_u64_u32", x, y, wide, result=1)),
    choose("smad", smad(x, y, wide), machine("v_mad_i64_i32", x, y, wide)),
]
