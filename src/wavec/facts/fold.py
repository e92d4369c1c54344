"""Operations on constants. Values are their bits, unsigned."""

import struct

from wavec.ir import ops
from wavec.ir.types import BF16, F16, F32, F64, FLOAT, Type
from wavec.native import Final

UNKNOWN: Final = -1
# For each float comparison from FOEQ on, when it holds: 1 equal, 2 greater, 4 less, 8 unordered.
_OUTCOMES: Final = (1, 6, 4, 5, 7, 8, 9, 14, 12, 13)


def signed(value: int, bits: int) -> int:
    return value - (1 << bits) if value >> (bits - 1) else value


def trailing_zeros(value: int, bits: int) -> int:
    return (value & -value).bit_length() - 1 if value else bits


def float_bits(value: float, type: Type) -> int:
    """The nearest float; for bfloat, the nearest towards zero."""
    if type is BF16:
        return float_bits(value, F32) >> 16
    return int.from_bytes(struct.pack("<e" if type is F16 else "<f" if type is F32 else "<d", value), "little")


def float_value(bits: int, type: Type) -> float:
    if type is BF16:
        return float_value(bits << 16, F32)
    layout = "<e" if type is F16 else "<f" if type is F32 else "<d"
    return float(struct.unpack(layout, bits.to_bytes(type.store_size, "little"))[0])


def fold(op: int, type: Type, source: Type, a: int, b: int, c: int) -> int:
    """The result of `op` on up to three constants, the first of type `source`, or UNKNOWN."""
    if op <= ops.SMAX:
        return _arithmetic(op, type, a, b)
    if ops.EQ <= op <= ops.SLE:
        return 1 if _compare(op, source.bits, a, b) else 0
    if op <= ops.SSUBSAT:
        return _bits(op, type, a, b, c)
    if op <= ops.FFBL:
        return _extended(op, source, a, b, c)
    if op == ops.SELECT:
        return b if a else c
    if op == ops.FNEG:
        return a ^ 1 << (type.bits - 1)
    if op == ops.FABS:
        return a & type.mask >> 1
    if ops.FOEQ <= op <= ops.CLAMP and source.kind == FLOAT:
        return _on_floats(op, source, a, b, c)
    return _convert(op, type, source, a)


def is_denormal(bits: int, type: Type) -> bool:
    return 0 < abs(float_value(bits, type)) < (2.0**-14 if type is F16 else 2.0**-1022 if type is F64 else 2.0**-126)


def _on_floats(op: int, type: Type, a: int, b: int, c: int) -> int:
    """Whatever depends on the float mode is left to the hardware."""
    if op in (ops.FCLASS, ops.LDEXP) or is_denormal(a, type) or is_denormal(b, type) or is_denormal(c, type):
        return UNKNOWN
    x, y = float_value(a, type), float_value(b, type)
    if op <= ops.FULE:
        outcome = 8 if x != x or y != y else 4 if x < y else 2 if x > y else 1
        return 1 if _OUTCOMES[op - ops.FOEQ] & outcome else 0
    if x != x or y != y or type is BF16:
        return UNKNOWN
    if ops.MINNUM <= op <= ops.MAXIMUMNUM:
        is_less = x < y or (x == y and a > b)
        return a if is_less == (op in (ops.MINNUM, ops.MINIMUM, ops.MINIMUMNUM)) else b
    if op == ops.CLAMP:
        return float_bits(min(x, 1.0), type) if x > 0 else 0
    if op == ops.CANONICALIZE:
        return a
    if op == ops.FMULADD:
        product = _rounded(x * y, type)
        return product if product == UNKNOWN else _on_floats(ops.FADD, type, product, c, 0)
    if ops.FADD <= op <= ops.FMUL:  # a double is so wide that rounding twice does no harm
        return _rounded(x + y if op == ops.FADD else x - y if op == ops.FSUB else x * y, type)
    return UNKNOWN


def _rounded(value: float, type: Type) -> int:
    if not abs(value) <= _largest(type):
        return UNKNOWN
    bits = float_bits(value, type)
    return UNKNOWN if is_denormal(bits, type) else bits


def _largest(type: Type) -> float:
    """No number up to this overflows the type."""
    return 65504.0 if type is F16 else 1e300 if type is F64 else 3e38


def _compare(op: int, bits: int, a: int, b: int) -> bool:
    if op == ops.EQ:
        return a == b
    if op == ops.NE:
        return a != b
    if op >= ops.SLT:
        a, b = signed(a, bits), signed(b, bits)
    return a < b if op in (ops.ULT, ops.SLT) else a <= b


def _arithmetic(op: int, type: Type, a: int, b: int) -> int:
    if op == ops.AND:
        return a & b
    if op == ops.OR:
        return a | b
    if op == ops.XOR:
        return a ^ b
    if op == ops.ADD:
        return (a + b) & type.mask
    if op == ops.SUB:
        return (a - b) & type.mask
    if op == ops.MUL:
        return a * b & type.mask
    if op <= ops.SREM:
        return _divide(op, type, a, b)
    if op <= ops.ASHR:
        amount = min(b, type.bits)
        if op == ops.SHL:
            return a << amount & type.mask
        return a >> amount if op == ops.LSHR else signed(a, type.bits) >> amount & type.mask
    less = _compare(ops.ULT if op <= ops.UMAX else ops.SLT, type.bits, a, b)
    return a if less == (op in (ops.UMIN, ops.SMIN)) else b


def _divide(op: int, type: Type, a: int, b: int) -> int:
    if b == 0:
        return 0  # undefined, so any result will do
    if op in (ops.SDIV, ops.SREM):
        a, b = signed(a, type.bits), signed(b, type.bits)
    quotient = abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)
    return (quotient if op <= ops.SDIV else a - quotient * b) & type.mask


def _bits(op: int, type: Type, a: int, b: int, c: int) -> int:
    bits = type.bits
    if op == ops.ABS:
        return abs(signed(a, bits))
    if op == ops.FSHL:
        return (a << bits | b) >> (bits - c % bits) & type.mask
    if op == ops.FSHR:
        return (a << bits | b) >> (c % bits) & type.mask
    if op == ops.CTPOP:
        return a.bit_count()
    if op == ops.CTLZ:
        return bits - a.bit_length()
    if op == ops.CTTZ:
        return trailing_zeros(a, bits)
    if op == ops.BSWAP:
        return int.from_bytes(a.to_bytes(type.store_size, "little"), "big")
    if op == ops.BITREVERSE:
        return int(format(a, "b").zfill(bits)[::-1], 2)
    if op <= ops.USUBSAT:
        return min(a + b, type.mask) if op == ops.UADDSAT else max(a - b, 0)
    exact = signed(a, bits) + (signed(b, bits) if op == ops.SADDSAT else -signed(b, bits))
    return max(~(type.mask >> 1), min(exact, type.mask >> 1)) & type.mask


def _extended(op: int, source: Type, a: int, b: int, c: int) -> int:
    bits, mask = source.bits, source.mask
    if op == ops.ADDC:
        return (a + b + c) & mask
    if op == ops.SUBB:
        return (a - b - c) & mask
    if op == ops.CARRY:
        return (a + b + c) >> bits
    if op == ops.BORROW:
        return 1 if a < b + c else 0
    if op == ops.UMULH:
        return a * b >> bits
    if op == ops.SMULH:
        return signed(a, bits) * signed(b, bits) >> bits & mask
    if op == ops.UMAD:
        return (a * b + c) % (1 << 64)
    if op == ops.SMAD:
        return (signed(a, 32) * signed(b, 32) + c) % (1 << 64)
    if op == ops.UMAD_CARRY:
        return (a * b + c) >> 64
    if op <= ops.SBFE:
        field = a >> b & (1 << c) - 1
        return field if op == ops.UBFE else signed(field, c) & mask
    if op == ops.PACK:
        return a & 0xFFFF | (b & 0xFFFF) << 16
    if a == 0:
        return mask
    return bits - a.bit_length() if op == ops.FFBH else trailing_zeros(a, bits)


def _convert(op: int, type: Type, source: Type, a: int) -> int:
    if op == ops.SEXT:
        return signed(a, source.bits) & type.mask
    if op in (ops.TRUNC, ops.ZEXT, ops.BITCAST, ops.PTRTOINT, ops.INTTOPTR, ops.FREEZE, ops.WIDEN, ops.NARROW):
        return a & type.mask
    if op in (ops.UITOFP, ops.SITOFP):
        whole = a if op == ops.UITOFP else signed(a, source.bits)
        return _exactly(float(whole), type) if abs(whole) < 1 << 53 else UNKNOWN
    if op in (ops.FPEXT, ops.FPTRUNC) and source.kind == FLOAT:
        value = float_value(a, source)
        return _exactly(value, type) if value == 0 or abs(value) >= 2.0**-14 else UNKNOWN  # a denormal may flush
    return UNKNOWN


def _exactly(value: float, type: Type) -> int:
    if not abs(value) <= _largest(type):
        return UNKNOWN
    bits = float_bits(value, type)
    return bits if float_value(bits, type) == value else UNKNOWN
