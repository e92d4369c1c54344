"""16-bit integer instructions, which need no extension of their sources.

Selection tries a pattern under `narrow` on any word whose upper half nothing reads.
"""

from wavec.ir import ops
from wavec.ir.types import F16, I32
from wavec.rules.conditions import chip_has, fits, fits_signed, no, wider_than, width
from wavec.rules.language import Operator, Rule, T, Term, as_term, choose, lower, machine, once
from wavec.rules.terms import (
    abs_,
    add,
    and_,
    cm,
    cn,
    eq,
    lshr,
    m,
    mul,
    n,
    narrow,
    ne,
    o,
    saddsat,
    sbfe,
    sext,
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
    zext,
)

_unsigned, _signed = and_(m, 0xFFFF), sbfe(m, 0, 16)


def _low_half(name: str, pattern: Term, result: Term, *when: Term) -> Rule:
    return choose(f"{name}-of-halves", narrow(pattern), result, *when, types=[F16])


def _comparisons(operator: Operator, name: str, kind: str) -> list[Rule]:
    extended, fitting = (_signed, fits_signed(n, 16)) if kind == "i" else (_unsigned, fits(n, 16))
    label, opcode = f"{ops.NAMES[operator.op]}-of-{kind}16", f"v_cmp_{name}_{kind}16"
    rules = [choose(label, operator(extended, n), machine(opcode, m, n), fitting)]
    if operator not in (eq, ne):
        rules.append(choose(f"{label}-second", operator(n, extended), machine(opcode, n, m), fitting))
    return rules


def _extremes(kind: str, low: Operator, high: Operator) -> list[Rule]:
    """Of three sources. Only where the first has to be extended do they gain over the 32-bit instructions."""
    first, fit = (_signed, fits_signed) if kind == "i" else (_unsigned, fits)
    patterns = {
        "min3": low(once(low(first, n)), o),
        "max3": high(once(high(first, n)), o),
        "med3": high(once(low(first, n)), once(low(once(high(first, n)), o))),
    }
    rules = [
        _low_half(f"{name}-{kind}", pattern, machine(f"v_{name}_{kind}16", m, n, o), fit(n, 16), fit(o, 16))
        for name, pattern in patterns.items()
    ]
    bounded, when = (
        machine(f"v_med3_{kind}16", m, cm, cn),
        (fit(cm, 16), fit(cn, 16), (sle if kind == "i" else ule)(cm, cn)),
    )
    rules.append(_low_half(f"max-then-min-{kind}", low(once(high(first, cm)), cn), bounded, *when))
    rules.append(_low_half(f"min-then-max-{kind}", high(once(low(first, cn)), cm), bounded, *when))
    return rules


def _clamped(operator: Operator) -> Term:
    """A sum or difference of narrow numbers that stops at their limits."""
    largest = lshr(as_term(-1, I32), sub(33, width(x, I32)))
    return trunc(smin(smax(operator(sext(x, to=I32), sext(y, to=I32)), xor(largest, -1)), largest))


def _saturating(name: str, operator: Operator) -> Rule:
    pattern = smin(once(smax(once(operator(m, n)), 0xFFFF8000)), 0x7FFF)
    result = machine(f"v_{name}_nc_i16", m, n, clamp=1)
    return _low_half(f"s{name}sat", pattern, result, fits_signed(m, 16), fits_signed(n, 16))


_is_narrow = no(wider_than(x, 30))
_adds_set_carry = no(chip_has("v_add_nc_u32"))  # nor has such a chip packed arithmetic
_wide_x, _wide_y = zext(x, to=I32), zext(y, to=I32)

RULES: list[Rule] = [
    lower(
        "narrow-uaddsat", uaddsat(x, y), trunc(umin(add(_wide_x, _wide_y), zext(as_term(-1, T), to=I32))), _is_narrow
    ),
    lower("narrow-usubsat", usubsat(x, y), trunc(usubsat(_wide_x, _wide_y)), _is_narrow),
    lower("narrow-saddsat", saddsat(x, y), _clamped(add), _is_narrow),
    lower("narrow-ssubsat", ssubsat(x, y), _clamped(sub), _is_narrow),
    _low_half(
        "uaddsat", umin(once(add(m, n)), 0xFFFF), machine("v_add_nc_u16", m, n, clamp=1), fits(m, 16), fits(n, 16)
    ),
    _low_half("usubsat", usubsat(m, n), machine("v_sub_nc_u16", m, n, clamp=1), fits(m, 16), fits(n, 16)),
    _saturating("add", add),
    _saturating("sub", sub),
    _low_half("mad", add(once(mul(m, n)), o), machine("v_mad_u16", m, n, o), _adds_set_carry),
    _low_half("add", add(m, n), machine("v_add_nc_u16", m, n), _adds_set_carry),
    _low_half("sub", sub(m, n), machine("v_sub_nc_u16", m, n), _adds_set_carry),
    _low_half("mul", mul(m, n), machine("v_mul_lo_u16", m, n), _adds_set_carry),
    *_extremes("u", umin, umax),
    *_extremes("i", smin, smax),
    _low_half("umin", umin(_unsigned, n), machine("v_min_u16", m, n), fits(n, 16)),
    _low_half("umax", umax(_unsigned, n), machine("v_max_u16", m, n), fits(n, 16)),
    _low_half("smin", smin(_signed, n), machine("v_min_i16", m, n), fits_signed(n, 16)),
    _low_half("smax", smax(_signed, n), machine("v_max_i16", m, n), fits_signed(n, 16)),
    _low_half("abs", abs_(_signed), machine("v_max_i16", m, machine("v_sub_nc_u16", 0, m))),
    *[
        choose(f"{name}-clears-upper-half", and_(once(pattern), 0xFFFF), result, chip_has("zeroes_high_16"))
        for name, pattern, result in (
            ("add", add(m, n), machine("v_add_nc_u16", m, n)),
            ("sub", sub(m, n), machine("v_sub_nc_u16", m, n)),
        )
    ],
    *_comparisons(eq, "eq", "u"),
    *_comparisons(ne, "ne", "u"),
    *_comparisons(ult, "lt", "u"),
    *_comparisons(ule, "le", "u"),
    *_comparisons(slt, "lt", "i"),
    *_comparisons(sle, "le", "i"),
]
