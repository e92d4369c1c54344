"""Integer division and remainder, which the chips lack: narrows the operands, takes signs off, and picks a method."""

from wavec.backend.legalise import divide_by_constant as by_constant
from wavec.backend.legalise.divide_by_constant import narrowed, whole_words
from wavec.backend.legalise.divide_by_variable import SMALL_BITS, divide_by_variable, small_quotient
from wavec.backend.legalise.lowering import Lowering
from wavec.backend.legalise.parts import sign_extended, signed_width, words_of
from wavec.backend.legalise.residues import has_piece_sum
from wavec.facts.fold import signed
from wavec.facts.known_bits import is_non_negative
from wavec.ir import ops
from wavec.ir.types import I32
from wavec.ir.values import SCALAR, Loop, Value, constant, undef
from wavec.native import Final

HAS_QUOTIENT: Final = 1  # the `imm` of a remainder whose quotient is computed too


def divide(b: Lowering, value: Value) -> Value:
    """UDIV, SDIV, UREM or SREM."""
    x, y = value.args[0], value.args[1]
    if y.op == ops.UNDEF or (y.op == ops.CONST and y.imm == 0):
        return undef(value.type)
    start = len(b.block.values)
    result = _unsigned(b, value, x, y) if value.op in (ops.UDIV, ops.UREM) else _signed(b, value, x, y)
    if b.block.loop is not None and y.op != ops.CONST:
        _hoist_invariants(b, start)
    return result


def _wants_quotient(value: Value) -> bool:
    return value.op in (ops.UDIV, ops.SDIV)


def _unsigned(b: Lowering, value: Value, x: Value, y: Value) -> Value:
    n = narrowed(b, b.convert(ops.ZEXT, whole_words(x.type.bits), x))
    d = narrowed(b, b.convert(ops.ZEXT, whole_words(y.type.bits), y))
    if d.op != ops.CONST or d.imm == 0:
        result = divide_by_variable(b, n, d, _wants_quotient(value))
    elif not _wants_quotient(value):
        result = by_constant.remainder(b, n, d.imm, value.imm == HAS_QUOTIENT)
    elif value.flags & ops.EXACT and d.imm >> n.type.bits == 0:
        result = by_constant.exact_quotient(b, n, d.imm, False)
    else:
        result = by_constant.quotient(b, n, d.imm)
    return b.convert(ops.ZEXT, value.type, result)


def _signed(b: Lowering, value: Value, x: Value, y: Value) -> Value:
    n, d = _narrowed_signed(b, x), _narrowed_signed(b, y)
    bits = signed_width(words_of(b, n))
    if not is_non_negative(words_of(b, n)[-1]):
        if d.op == ops.CONST and _suits_signed_product(b, value, n, bits, abs(signed(d.imm, d.type.bits))):
            return _signed_by_constant(b, value, n, signed(d.imm, d.type.bits))
        if d.op != ops.CONST and d.type is I32 and bits <= SMALL_BITS + 1:
            quotient = small_quotient(b, n, d, True)
            quotient.sign_bits = max(quotient.sign_bits, 32 - bits)
            rest = b.binary(ops.SUB, n, b.binary(ops.MUL, quotient, d))
            return b.convert(ops.SEXT, value.type, quotient if _wants_quotient(value) else rest)
    n_sign, d_sign = _sign(b, n), _sign(b, d)
    magnitude = _unsigned(b, value, b.unary(ops.ABS, n), b.unary(ops.ABS, d))
    # The result may need one bit more than the dividend: the least number divided by -1.
    if bits < 32 < value.type.bits or (value.type.bits > 32 and d.type is I32 and not _wants_quotient(value)):
        magnitude = b.convert(ops.TRUNC, I32, magnitude)
    sign = b.convert(ops.SEXT, magnitude.type, b.binary(ops.XOR, n_sign, d_sign) if _wants_quotient(value) else n_sign)
    return b.convert(ops.SEXT, value.type, b.binary(ops.SUB, b.binary(ops.XOR, magnitude, sign), sign))


def _narrowed_signed(b: Lowering, x: Value) -> Value:
    return b.convert(ops.SEXT, whole_words(signed_width(sign_extended(b, x))), x)


def _sign(b: Lowering, x: Value) -> Value:
    return b.with_constant(ops.ASHR, words_of(b, x)[-1], 31)


def _suits_signed_product(b: Lowering, value: Value, n: Value, bits: int, divisor: int) -> bool:
    """Otherwise the magnitude is divided, by one of the methods that only unsigned numbers have."""
    if divisor == 0 or divisor >> (bits - 1):
        return False
    if divisor.bit_count() == 1 or value.flags & ops.EXACT or n.type is I32:
        return True
    is_alone = not _wants_quotient(value) and value.imm != HAS_QUOTIENT
    return n.type.words == 2 and not (is_alone and has_piece_sum(b.chip, divisor, bits, n.level == SCALAR))


def _signed_by_constant(b: Lowering, value: Value, n: Value, divisor: int) -> Value:
    size = abs(divisor)
    if value.flags & ops.EXACT:
        quotient = by_constant.exact_quotient(b, n, size, True)
    else:
        quotient = by_constant.signed_quotient(b, n, size)
    if _wants_quotient(value):
        quotient = b.convert(ops.SEXT, value.type, quotient)
        return quotient if divisor > 0 else b.binary(ops.SUB, constant(value.type, 0), quotient)
    type = whole_words(size.bit_length() + 1)
    rest = by_constant.less_multiple(b, type, n, b.convert(ops.TRUNC, type, quotient), size)
    return b.convert(ops.SEXT, value.type, rest)


def _hoist_invariants(b: Lowering, start: int) -> None:
    """Move what was made since `start` out of the loops that do not change it: above all the reciprocal."""
    made = b.block.values[start:]
    del b.block.values[start:]
    for value in made:
        home, loop = b.block, b.block.loop
        while loop is not None and _is_invariant(value, loop):
            before = loop.header.dominator
            if before is None or before.loop is not loop.parent:
                break
            home, loop = before, loop.parent
        value.block = home
        home.values.insert(len(home.values) - int(home is not b.block), value)


def _is_invariant(value: Value, loop: Loop) -> bool:
    for arg in value.args:
        home = arg.block
        if home is not None and home.index >= loop.header.index:
            return False
    return True
