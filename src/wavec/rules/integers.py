"""Selection of the remaining integer instructions."""

from wavec.ir import ops
from wavec.ir.types import BF16, F16, F32, I32
from wavec.rules.conditions import chip_has, is_inline, is_scalar, no
from wavec.rules.language import Operator, Rule, Term, choose, combine, machine, once
from wavec.rules.terms import (
    abs_,
    add,
    and_,
    bitreverse,
    c,
    ctpop,
    d,
    ffbh,
    ffbl,
    or_,
    p,
    pair,
    saddsat,
    select,
    shl,
    sle,
    smax,
    smin,
    ssubsat,
    sub,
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


def _both(name: str, pattern: Term, scalar: str, vector: str, *args: object) -> list[Rule]:
    return [
        choose(f"scalar-{name}", pattern, machine(scalar, *args)),
        choose(f"vector-{name}", pattern, machine(vector, *args)),
    ]


def _three(outer: Operator, inner: Operator, opcode: str, name: str = "") -> Rule:
    return choose(name or opcode[2:-4].replace("_", "-"), outer(once(inner(x, y)), z), machine(opcode, x, y, z))


def _scalars_first(operator: Operator) -> Rule:
    """One instruction could not read both scalars, and the scalar unit has time to spare."""
    when = [
        chip_has("reads_one_scalar"),
        is_scalar(z),
        is_scalar(y),
        no(is_scalar(x)),
        no(is_inline(y)),
        no(is_inline(z)),
    ]
    name = f"{ops.NAMES[operator.op]}-scalars-first"
    return combine(name, operator(once(operator(x, y)), z), operator(x, operator(y, z)), *when)


_distance = sub(once(umax(x, y)), once(umin(x, y)))
_ONE_WORD = [I32, F32, F16, BF16]

RULES: list[Rule] = [
    *[_scalars_first(operator) for operator in (add, or_, xor)],
    _three(add, add, "v_add3_u32"),
    _three(add, shl, "v_lshl_add_u32"),
    *[choose(f"scalar-lshl{n}-add", add(once(shl(x, n)), y), machine(f"s_lshl{n}_add_u32", x, y)) for n in range(1, 5)],
    choose("add-ctpop", add(once(ctpop(x)), y), machine("v_bcnt_u32_b32", x, y)),
    choose("scalar-xnor", xor(once(xor(x, y)), -1), machine("s_xnor_b32", x, y)),
    choose("vector-xnor", xor(once(xor(x, y)), -1), machine("v_xnor_b32", x, y)),
    choose("scalar-nand", xor(once(and_(x, y)), -1), machine("s_nand_b32", x, y)),
    choose("scalar-nor", xor(once(or_(x, y)), -1), machine("s_nor_b32", x, y)),
    choose("vector-or-not", or_(x, once(xor(y, -1))), machine("v_bfi_b32", y, x, -1)),
    *[
        choose(f"med3-{kind}-{name}", pattern, machine(f"v_med3_{kind}32", x, c, d), at_most(c, d))
        for kind, low, high, at_most in (("u", umin, umax, ule), ("i", smin, smax, sle))
        for name, pattern in (("max-first", low(once(high(x, c)), d)), ("min-first", high(once(low(x, d)), c)))
    ],
    *[
        choose(f"median-{kind}-{name}", pattern, machine(f"v_med3_{kind}32", x, y, z))
        for kind, low, high in (("u", umin, umax), ("i", smin, smax))
        for name, pattern in (
            ("max-last", high(once(low(x, y)), once(low(once(high(x, y)), z)))),
            ("min-last", low(once(high(x, y)), once(high(once(low(x, y)), z)))),
        )
    ],
    *[
        _three(outer, inner, opcode, opcode[2:].replace("_", "-"))
        for outer, inner, opcode in (
            (umax, umin, "v_minmax_u32"),
            (umin, umax, "v_maxmin_u32"),
            (smax, smin, "v_minmax_i32"),
            (smin, smax, "v_maxmin_i32"),
        )
    ],
    choose("distance", _distance, machine("v_sad_u32", x, y, 0)),
    combine(
        "distance-by-select", select(once(ult(y, x)), once(sub(x, y)), once(sub(y, x))), sub(umax(x, y), umin(x, y))
    ),
    choose("add-distance", add(once(_distance), z), machine("v_sad_u32", x, y, z)),
    choose("scalar-ffbl-64", umin(once(ffbl(x)), once(or_(once(ffbl(y)), 32))), machine("s_ctz_i32_b64", pair(x, y))),
    choose("scalar-ffbh-64", umin(once(ffbh(y)), once(or_(once(ffbh(x)), 32))), machine("s_clz_i32_u64", pair(x, y))),
    choose("scalar-ctpop-64", add(once(ctpop(x)), once(ctpop(y))), machine("s_bcnt1_i32_b64", pair(x, y))),
    _three(add, xor, "v_xad_u32"),
    _three(or_, or_, "v_or3_b32"),
    _three(or_, shl, "v_lshl_or_b32"),
    _three(or_, and_, "v_and_or_b32"),
    _three(xor, xor, "v_xor3_b32"),
    *[
        choose(f"{ops.NAMES[operator.op]}3", operator(once(operator(x, y)), z), machine(opcode, x, y, z))
        for operator, opcode in ((umin, "v_min3_u32"), (umax, "v_max3_u32"), (smin, "v_min3_i32"), (smax, "v_max3_i32"))
    ],
    choose("scalar-and-not", and_(x, xor(y, -1)), machine("s_and_not1_b32", x, y)),
    choose("scalar-or-not", or_(x, xor(y, -1)), machine("s_or_not1_b32", x, y)),
    choose("vector-and-not", and_(x, once(xor(y, -1))), machine("v_bfi_b32", y, 0, x)),
    *_both("not", xor(x, -1), "s_not_b32", "v_not_b32", x),
    *_both("add", add(x, y), "s_add_i32", "v_add_nc_u32", x, y),
    *_both("sub", sub(x, y), "s_sub_i32", "v_sub_nc_u32", x, y),
    choose("vector-add-with-carry-out", add(x, y), machine("v_add_co_u32", x, y)),
    choose("vector-sub-with-borrow-out", sub(x, y), machine("v_sub_co_u32", x, y)),
    *_both("and", and_(x, y), "s_and_b32", "v_and_b32", x, y),
    *_both("or", or_(x, y), "s_or_b32", "v_or_b32", x, y),
    *_both("xor", xor(x, y), "s_xor_b32", "v_xor_b32", x, y),
    *_both("umin", umin(x, y), "s_min_u32", "v_min_u32", x, y),
    *_both("umax", umax(x, y), "s_max_u32", "v_max_u32", x, y),
    *_both("smin", smin(x, y), "s_min_i32", "v_min_i32", x, y),
    *_both("smax", smax(x, y), "s_max_i32", "v_max_i32", x, y),
    *_both("ffbh", ffbh(x), "s_clz_i32_u32", "v_clz_i32_u32", x),
    *_both("ffbl", ffbl(x), "s_ctz_i32_b32", "v_ctz_i32_b32", x),
    *_both("bitreverse", bitreverse(x), "s_brev_b32", "v_bfrev_b32", x),
    choose("scalar-ctpop", ctpop(x), machine("s_bcnt1_i32_b32", x)),
    choose("vector-ctpop", ctpop(x), machine("v_bcnt_u32_b32", x, 0)),
    choose("scalar-abs", abs_(x), machine("s_abs_i32", x)),
    choose("vector-abs", abs_(x), machine("v_max_i32", x, machine("v_sub_nc_u32", 0, x))),
    choose("vector-abs-with-borrow-out", abs_(x), machine("v_max_i32", x, machine("v_sub_co_u32", 0, x))),
    choose("uaddsat", uaddsat(x, y), machine("v_add_nc_u32", x, y, clamp=1)),
    choose("usubsat", usubsat(x, y), machine("v_sub_nc_u32", x, y, clamp=1)),
    choose(
        "uaddsat-with-carry-out", uaddsat(x, y), machine("v_add_co_u32", x, y, clamp=1), chip_has("has_integer_clamp")
    ),
    choose(
        "usubsat-with-borrow-out", usubsat(x, y), machine("v_sub_co_u32", x, y, clamp=1), chip_has("has_integer_clamp")
    ),
    choose("saddsat", saddsat(x, y), machine("v_add_nc_i32", x, y, clamp=1)),
    choose("ssubsat", ssubsat(x, y), machine("v_sub_nc_i32", x, y, clamp=1)),
    choose("scalar-select", select(p, x, y), machine("s_cselect_b32", x, y, p), types=_ONE_WORD),
    choose("vector-select", select(p, x, y), machine("v_cndmask_b32", y, x, p), types=_ONE_WORD),
]
