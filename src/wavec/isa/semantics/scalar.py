"""Integer opcodes of the scalar unit. The last result, where it is a truth value, is SCC."""

from collections.abc import Callable
from functools import partial

from wavec.isa.semantics import integers
from wavec.isa.semantics.algebra import Algebra, Term
from wavec.isa.semantics.definition import define, uniform
from wavec.isa.semantics.integers import field, half, is_negative, join, ones, shift_left, shift_right

_LOGIC: dict[str, Callable[[Term, Term], Term]] = {
    "and": lambda x, y: x & y,
    "or": lambda x, y: x | y,
    "xor": lambda x, y: x ^ y,
    "nand": lambda x, y: ~(x & y),
    "nor": lambda x, y: ~(x | y),
    "xnor": lambda x, y: ~(x ^ y),
    "and_not0": lambda x, y: ~x & y,
    "or_not0": lambda x, y: ~x | y,
    "and_not1": lambda x, y: x & ~y,
    "or_not1": lambda x, y: x | ~y,
}


def _define_with_nonzero_flag(name: str, signature: str, compute: Callable[..., Term]) -> None:
    def flagged(a: Algebra, *sources: Term) -> tuple[Term, Term]:
        result = compute(a, *sources)
        return result, result != 0

    define(name, signature.replace("<-", "c <-"), flagged)


def _define_logic(name: str, operation: Callable[[Term, Term], Term], width: int) -> None:
    def change_exec(a: Algebra, x: Term, exec: Term, save: bool) -> tuple[Term, Term, Term]:
        changed = operation(x, exec)
        return exec if save else changed, changed, changed != 0

    u = f"u{width}"
    _define_with_nonzero_flag(f"s_{name}_b{width}", uniform(u, 2), lambda a, x, y: operation(x, y))
    define(f"s_{name}_saveexec_b{width}", f"{u} {u} c <- {u} {u}", partial(change_exec, save=True))
    define(f"s_{name}_wrexec_b{width}", f"{u} {u} c <- {u} {u}", partial(change_exec, save=False))


def _bit(a: Algebra, index: Term, like: Term) -> Term:
    return shift_left(a, a.constant(1, a.width(like)), index)


def _bit_field(a: Algebra, x: Term, place: Term, signed: bool) -> Term:
    return integers.bit_field(a, x, place, field(a, place, 16, 7), signed)


def _quads(a: Algebra, x: Term) -> list[Term]:
    return [a.resize(quad != 0, a.width(x)) for quad in integers.fields(a, x, 4)]


def _define_bit_operations(width: int) -> None:
    u, b = f"u{width}", f"b{width}"
    flagged = _define_with_nonzero_flag
    for name, operation in _LOGIC.items():
        _define_logic(name, operation, width)
    define(f"s_mov_{b}", uniform(u, 1), lambda a, x: x)
    define(f"s_cmov_{b}", f"{u} <- {u} c d", lambda a, x, scc, old: a.select(scc, x, old))
    define(f"s_cselect_{b}", f"{u} <- {u} {u} c", lambda a, x, y, scc: a.select(scc, x, y))
    flagged(f"s_not_{b}", uniform(u, 1), lambda a, x: ~x)
    flagged(f"s_lshl_{b}", f"{u} <- {u} u32", shift_left)
    flagged(f"s_lshr_{b}", f"{u} <- {u} u32", shift_right)
    flagged(f"s_ashr_i{width}", f"{u} <- {u} u32", partial(shift_right, signed=True))
    flagged(f"s_bfe_u{width}", f"{u} <- {u} u32", partial(_bit_field, signed=False))
    flagged(f"s_bfe_i{width}", f"{u} <- {u} u32", partial(_bit_field, signed=True))
    define(f"s_bfm_{b}", f"{u} <- u32 u32", partial(integers.bit_mask, width=width))
    define(f"s_brev_{b}", uniform(u, 1), lambda a, x: a.reverse_bits(x))
    flagged(f"s_bcnt1_i32_{b}", f"u32 <- {u}", lambda a, x: a.resize(a.count_ones(x), 32))
    flagged(f"s_bcnt0_i32_{b}", f"u32 <- {u}", lambda a, x: a.resize(a.count_ones(~x), 32))
    define(f"s_ctz_i32_{b}", f"u32 <- {u}", integers.first_one_from_bottom)
    define(f"s_ff0_i32_{b}", f"u32 <- {u}", lambda a, x: integers.first_one_from_bottom(a, ~x))
    define(f"s_clz_i32_{u}", f"u32 <- {u}", integers.first_one_from_top)
    define("s_cls_i32" if width == 32 else "s_cls_i32_i64", f"u32 <- {u}", integers.first_unlike_sign)
    define(f"s_bitset0_{b}", f"{u} <- u32 d", lambda a, index, old: old & ~_bit(a, index, old))
    define(f"s_bitset1_{b}", f"{u} <- u32 d", lambda a, index, old: old | _bit(a, index, old))
    define(f"s_bitcmp0_{b}", f"c <- {u} u32", lambda a, x, index: shift_right(a, x, index) & 1 == 0)
    define(f"s_bitcmp1_{b}", f"c <- {u} u32", lambda a, x, index: shift_right(a, x, index) & 1 != 0)
    flagged(f"s_quadmask_{b}", uniform(u, 1), lambda a, x: integers.pack(_quads(a, x), 1))
    flagged(f"s_wqm_{b}", uniform(u, 1), lambda a, x: integers.pack(_quads(a, x), 4) * 15)


def _add_signed(a: Algebra, x: Term, y: Term) -> tuple[Term, Term]:
    total = x + y
    return total, is_negative(a, (total ^ x) & (total ^ y))


def _subtract_signed(a: Algebra, x: Term, y: Term) -> tuple[Term, Term]:
    difference = x - y
    return difference, is_negative(a, (x ^ y) & (difference ^ x))


def _shift_and_add(a: Algebra, x: Term, y: Term, shift: int) -> tuple[Term, Term]:
    total = (a.resize(x, 64) << shift) + a.resize(y, 64)
    return a.resize(total, 32), half(a, total, high=True) != 0


def _choose(a: Algebra, x: Term, y: Term, signed: bool, greater: bool) -> tuple[Term, Term]:
    first = a.less(y, x, signed) if greater else a.less(x, y, signed)
    return a.select(first, x, y), first


def _pack(a: Algebra, x: Term, y: Term, halves: str) -> Term:
    return join(a, half(a, x, halves[0] == "h"), half(a, y, halves[1] == "h"))


def _replicate(a: Algebra, x: Term) -> Term:
    wide = a.resize(x, 64)
    return integers.pack([field(a, wide, bit, 1) for bit in range(32)], 2) * 3


def short_constant(a: Algebra, k: Term, signed: bool = True) -> Term:
    return field(a, k, 0, 16, signed=True) if signed else k & ones(16)


_define_bit_operations(32)
_define_bit_operations(64)

define("s_add_u32", "u32 c <- u32 u32", integers.add_with_carry)
define("s_addc_u32", "u32 c <- u32 u32 c", integers.add_with_carry)
define("s_sub_u32", "u32 c <- u32 u32", integers.subtract_with_borrow)
define("s_subb_u32", "u32 c <- u32 u32 c", integers.subtract_with_borrow)
define("s_add_i32", "u32 c <- u32 u32", _add_signed)
define("s_sub_i32", "u32 c <- u32 u32", _subtract_signed)
define("s_add_nc_u64", uniform("u64", 2), lambda a, x, y: x + y)
define("s_sub_nc_u64", uniform("u64", 2), lambda a, x, y: x - y)
define("s_mul_i32", uniform("u32", 2), lambda a, x, y: x * y)
define("s_mul_u64", uniform("u64", 2), lambda a, x, y: x * y)
_define_with_nonzero_flag("s_abs_i32", uniform("u32", 1), integers.absolute)
_define_with_nonzero_flag("s_absdiff_i32", uniform("u32", 2), lambda a, x, y: integers.absolute(a, x - y))
for _shift in (1, 2, 3, 4):
    define(f"s_lshl{_shift}_add_u32", "u32 c <- u32 u32", partial(_shift_and_add, shift=_shift))
for _type, _signed in (("u32", False), ("i32", True)):
    define(f"s_mul_hi_{_type}", uniform("u32", 2), partial(integers.high_product, signed=_signed))
    define(f"s_min_{_type}", "u32 c <- u32 u32", partial(_choose, signed=_signed, greater=False))
    define(f"s_max_{_type}", "u32 c <- u32 u32", partial(_choose, signed=_signed, greater=True))
for _halves in ("ll", "lh", "hl", "hh"):
    define(f"s_pack_{_halves}_b32_b16", uniform("u32", 2), partial(_pack, halves=_halves))

define("s_sext_i32_i8", uniform("u32", 1), lambda a, x: field(a, x, 0, 8, signed=True))
define("s_sext_i32_i16 s_movk_i32", uniform("u32", 1), short_constant)
define("s_bitreplicate_b64_b32", "u64 <- u32", _replicate)
define("s_cmovk_i32", "u32 <- u32 c d", lambda a, k, scc, old: a.select(scc, short_constant(a, k), old))
define("s_addk_i32", "u32 c <- u32 d", lambda a, k, old: _add_signed(a, old, short_constant(a, k)))
define("s_mulk_i32", "u32 <- u32 d", lambda a, k, old: old * short_constant(a, k))
