"""Integer and bitwise opcodes of the vector unit."""

from collections.abc import Callable
from functools import partial

from wavec.isa.semantics import integers
from wavec.isa.semantics.algebra import Algebra, Term
from wavec.isa.semantics.definition import (
    Context,
    define,
    define_in_context,
    define_packed,
    define_reversed,
    uniform,
)
from wavec.isa.semantics.integers import field, half, is_negative, join, maximum, minimum, shift_left, shift_right

_UNARY, _BINARY, _TERNARY = (uniform("u32", sources) for sources in (1, 2, 3))


def clamped(c: Context, signed: bool, operation: Callable[..., Term], *operands: Term) -> Term:
    """Arithmetic that wraps, or saturates if the clamp bit is set."""
    if not c.instruction.clamp:
        return operation(*operands)
    width = c.a.width(operands[0])
    exact = operation(*(c.a.extend(operand, 64, signed) for operand in operands))
    return c.a.resize(integers.saturate(c.a, exact, width, signed), width)


def _add(c: Context, x: Term, y: Term, signed: bool) -> Term:
    return clamped(c, signed, lambda x, y: x + y, x, y)


def _subtract(c: Context, x: Term, y: Term, signed: bool) -> Term:
    return clamped(c, signed, lambda x, y: x - y, x, y)


def _multiply_add(c: Context, x: Term, y: Term, z: Term, signed: bool) -> Term:
    return clamped(c, signed, lambda x, y, z: x * y + z, x, y, z)


def _add_with_carry(c: Context, *operands: Term) -> tuple[Term, Term]:
    total, carry = integers.add_with_carry(c.a, *operands)
    return c.a.select(carry, integers.ones(32), total) if c.instruction.clamp else total, carry


def _subtract_with_borrow(c: Context, *operands: Term) -> tuple[Term, Term]:
    difference, borrow = integers.subtract_with_borrow(c.a, *operands)
    return c.a.select(borrow, 0, difference) if c.instruction.clamp else difference, borrow


def _multiply_add_64(c: Context, x: Term, y: Term, z: Term, signed: bool) -> tuple[Term, Term]:
    """The second result is bit 64 of the exact sum."""
    a = c.a
    product = integers.wide_product(a, x, y, signed)
    total, carry = integers.add_with_carry(a, product, z)
    top = carry ^ is_negative(a, product ^ z) if signed else carry
    if not c.instruction.clamp:
        return total, top
    if signed:
        return a.select(top ^ is_negative(a, total), a.resize(top, 64) + integers.ones(63), total), top
    return a.select(top, integers.ones(64), total), top


def _median(a: Algebra, x: Term, y: Term, z: Term, signed: bool) -> Term:
    return maximum(a, minimum(a, x, y, signed), minimum(a, maximum(a, x, y, signed), z, signed), signed)


def _define_arithmetic(letter: str, width: int) -> None:
    signed, t = letter == "i", f"{letter}{width}"
    binary, ternary = uniform(f"u{width}", 2), uniform(f"u{width}", 3)
    least, greatest = partial(minimum, signed=signed), partial(maximum, signed=signed)
    define_in_context(f"v_add_nc_{t}", binary, partial(_add, signed=signed))
    define_in_context(f"v_sub_nc_{t}", binary, partial(_subtract, signed=signed))
    define(f"v_min_{t}", binary, least)
    define(f"v_max_{t}", binary, greatest)
    define(f"v_min3_{t}", ternary, lambda a, x, y, z: least(a, least(a, x, y), z))
    define(f"v_max3_{t}", ternary, lambda a, x, y, z: greatest(a, greatest(a, x, y), z))
    define(f"v_minmax_{t}", ternary, lambda a, x, y, z: greatest(a, least(a, x, y), z))
    define(f"v_maxmin_{t}", ternary, lambda a, x, y, z: least(a, greatest(a, x, y), z))
    define(f"v_med3_{t}", ternary, partial(_median, signed=signed))


def _define_products(letter: str) -> None:
    signed = letter == "i"

    def low_24(a: Algebra, *factors: Term) -> list[Term]:
        return [field(a, factor, 0, 24, signed) for factor in factors]

    def mad_16(c: Context, x: Term, y: Term, z: Term) -> Term:
        return _multiply_add(c, c.a.extend(x, 32, signed), c.a.extend(y, 32, signed), z, signed)

    def high_24(a: Algebra, x: Term, y: Term) -> Term:
        x, y = low_24(a, x, y)
        return integers.high_product(a, x, y, signed)

    def mad_24(c: Context, x: Term, y: Term, z: Term) -> Term:
        x, y = low_24(c.a, x, y)
        return _multiply_add(c, x, y, z, signed)

    t = f"{letter}32_{letter}"
    define_in_context(
        f"v_mul_{t}24", _BINARY, lambda c, x, y: clamped(c, signed, lambda x, y: x * y, *low_24(c.a, x, y))
    )
    define(f"v_mul_hi_{t}24", _BINARY, high_24)
    define_in_context(f"v_mad_{t}24", _TERNARY, mad_24)
    define_in_context(f"v_mad_{t}16", "u32 <- u16 u16 u32", mad_16)
    define_in_context(
        f"v_mad_{letter}16 v_mad_legacy_{letter}16", uniform("u16", 3), partial(_multiply_add, signed=signed)
    )
    define(f"v_mul_hi_{letter}32", _BINARY, partial(integers.high_product, signed=signed))
    define_in_context(f"v_mad_{letter}64_{letter}32", "u64 c <- u32 u32 u64", partial(_multiply_add_64, signed=signed))
    define(f"v_bfe_{letter}32", _TERNARY, lambda a, x, at, length: integers.bit_field(a, x, at, length & 31, signed))


def _truth_table(c: Context, x: Term, y: Term, z: Term) -> Term:
    table = c.instruction.field("bitop3")
    result = c.a.constant(0, c.a.width(x))
    for row in range(8):
        if table >> row & 1:
            result = result | (x if row & 4 else ~x) & (y if row & 2 else ~y) & (z if row & 1 else ~z)
    return result


def _define_logic(width: int) -> None:
    u, b = f"u{width}", f"b{width}"
    define(f"v_not_{b}", uniform(u, 1), lambda a, x: ~x)
    define(f"v_and_{b}", uniform(u, 2), lambda a, x, y: x & y)
    define(f"v_or_{b}", uniform(u, 2), lambda a, x, y: x | y)
    define(f"v_xor_{b}", uniform(u, 2), lambda a, x, y: x ^ y)
    define_in_context(f"v_bitop3_{b}", uniform(u, 3), _truth_table)
    define(f"v_cndmask_{b}", f"{u} <- x{width} x{width} c", lambda a, x, y, chosen: a.select(chosen, y, x))
    define(f"v_mul_lo_{u}", uniform(u, 2), lambda a, x, y: x * y)


def _define_moves_and_shifts(width: int) -> None:
    signature = f"u{width} <- u{width} u{min(width, 32)}"
    define(f"v_mov_b{width}", f"u{width} <- x{width}", lambda a, x: x)
    shifts: dict[str, Callable[..., Term]] = {
        "lshl_b": shift_left,
        "lshr_b": shift_right,
        "ashr_i": partial(shift_right, signed=True),
    }
    for name, shift in shifts.items():
        define(f"v_{name}{width}", signature, shift)
        define_reversed(f"v_{name.replace('_', 'rev_')}{width}", like=f"v_{name}{width}")


def _align(a: Algebra, high: Term, low: Term, amount: Term) -> Term:
    return a.resize(shift_right(a, join(a, low, high), amount & 31), 32)


def _permuted_byte(a: Algebra, data: Term, selector: Term) -> Term:
    byte = a.resize(shift_right(a, data, selector << 3), 32)
    sign = -(a.resize(shift_right(a, data, selector << 4 | 15), 32) & 1)
    special = a.select(a.less(selector, 12), sign, -a.resize(selector != 12, 32))
    return a.select(a.less(selector, 8), byte, special) & 255


def _permute(a: Algebra, high: Term, low: Term, selectors: Term) -> Term:
    data = join(a, low, high)
    return integers.pack([_permuted_byte(a, data, selector) for selector in integers.fields(a, selectors, 8)], 8)


def _average_bytes(a: Algebra, *operands: Term) -> Term:
    columns = zip(*(integers.fields(a, operand, 8) for operand in operands), strict=True)
    return integers.pack([a.shift_right(x + y + (z & 1), 1) for x, y, z in columns], 8)


def _pack_moves(c: Context, x: Term, y: Term) -> Term:
    return join(c.a, half(c.a, x, c.instruction.op_sel & 1), half(c.a, y, c.instruction.op_sel & 2))


def next_random(a: Algebra, x: Term) -> Term:
    return x << 1 ^ a.shift_right(x, 31) * 197


for _letter in "ui":
    _define_arithmetic(_letter, 16)
    _define_arithmetic(_letter, 32)
    _define_products(_letter)
    for _name in ("add_nc", "sub_nc", "min", "max", "mad"):
        define_packed(f"v_pk_{_name.removesuffix('_nc')}_{_letter}16", like=f"v_{_name}_{_letter}16")
for _width in (16, 32):
    _define_logic(_width)
for _width in (16, 32, 64):
    _define_moves_and_shifts(_width)
for _name in ("mul_lo_u16", "lshlrev_b16", "lshrrev_b16", "ashrrev_i16"):
    define_packed(f"v_pk_{_name}", like=f"v_{_name}")

define_in_context("v_add_co_u32", "u32 c <- u32 u32", _add_with_carry)
define_in_context("v_add_co_ci_u32", "u32 c <- u32 u32 c", _add_with_carry)
define_in_context("v_sub_co_u32", "u32 c <- u32 u32", _subtract_with_borrow)
define_in_context("v_sub_co_ci_u32", "u32 c <- u32 u32 c", _subtract_with_borrow)
for _name in ("nc_u32", "co_u32", "co_ci_u32", "nc_u16"):
    define_reversed(f"v_subrev_{_name}", like=f"v_sub_{_name}")

define("v_accvgpr_read_b32 v_accvgpr_write_b32 v_accvgpr_mov_b32", _UNARY, lambda a, x: x)
define_in_context("v_pk_mov_b32", uniform("u64", 2), _pack_moves)
define("v_mul_lo_i32", _BINARY, lambda a, x, y: x * y)
define("v_xnor_b32", _BINARY, lambda a, x, y: ~(x ^ y))
define("v_or3_b32", _TERNARY, lambda a, x, y, z: x | y | z)
define("v_xor3_b32", _TERNARY, lambda a, x, y, z: x ^ y ^ z)
define("v_and_or_b32", _TERNARY, lambda a, x, y, z: x & y | z)
define("v_bfi_b32", _TERNARY, lambda a, mask, x, y: mask & x | ~mask & y)
define("v_add3_u32", _TERNARY, lambda a, x, y, z: x + y + z)
define("v_xad_u32", _TERNARY, lambda a, x, y, z: (x ^ y) + z)
define("v_lshl_or_b32", _TERNARY, lambda a, x, amount, z: shift_left(a, x, amount) | z)
define("v_lshl_add_u32", _TERNARY, lambda a, x, amount, z: shift_left(a, x, amount) + z)
define("v_add_lshl_u32", _TERNARY, lambda a, x, y, amount: shift_left(a, x + y, amount))
# The hardware supports amounts up to 4 only. Greater ones count as 0 here, so that no code can lean on them.
define(
    "v_lshl_add_u64",
    "u64 <- u64 u32 u64",
    lambda a, x, amount, z: shift_left(a, x, a.select(a.less(amount & 7, 5), amount & 7, 0)) + z,
)
define("v_alignbit_b32", "u32 <- u32 u32 u16", _align)
define("v_alignbyte_b32", "u32 <- u32 u32 u16", lambda a, high, low, amount: _align(a, high, low, amount << 3))
define("v_perm_b32", _TERNARY, _permute)
define("v_lerp_u8", _TERNARY, _average_bytes)
define("v_bfm_b32", _BINARY, integers.bit_mask)
define("v_bcnt_u32_b32", _BINARY, lambda a, x, y: a.count_ones(x) + y)
define("v_bfrev_b32", _UNARY, lambda a, x: a.reverse_bits(x))
define("v_clz_i32_u32", _UNARY, integers.first_one_from_top)
define("v_ctz_i32_b32", _UNARY, integers.first_one_from_bottom)
define("v_cls_i32", _UNARY, integers.first_unlike_sign)
define("v_prng_b32", _UNARY, next_random)
