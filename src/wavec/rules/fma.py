"""Fused multiply-add."""

from wavec.ir import ops
from wavec.ir.types import I32
from wavec.rules.conditions import chip_has, may_fuse, width
from wavec.rules.language import ALL_FLOATS, FLOATS, choose, combine, lower, machine, once
from wavec.rules.terms import fadd, fma, fmul, fmuladd, fneg, fsub, ne, or_, x, y, z

_product = once(fmul(x, y, flags=ops.CONTRACT))
_fma_is_fast = or_(ne(width(x, I32), 32), chip_has("has_fast_fma_f32"))

RULES = [
    lower(
        "fmuladd-fused",
        fmuladd(x, y, z),
        fma(x, y, z),
        may_fuse,
        _fma_is_fast,
        chip_has("has_16bit_insts"),
        types=FLOATS,
    ),
    lower("fmuladd-apart", fmuladd(x, y, z), fadd(fmul(x, y), z), types=ALL_FLOATS),
    combine("fuse-add", fadd(_product, z, flags=ops.CONTRACT), fma(x, y, z), _fma_is_fast, types=FLOATS),
    combine("fuse-sub", fsub(_product, z, flags=ops.CONTRACT), fma(x, y, fneg(z)), _fma_is_fast, types=FLOATS),
    combine("fuse-sub-from", fsub(z, _product, flags=ops.CONTRACT), fma(fneg(x), y, z), _fma_is_fast, types=FLOATS),
    *[
        choose(f"fma-{type.name}", fma(x, y, z), machine(f"v_fma_f{type.bits}", x, y, z), types=[type])
        for type in FLOATS
    ],
]
