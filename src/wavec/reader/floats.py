"""The bits of a floating-point literal, in any of LLVM's spellings."""

import struct

from wavec.ir.types import BF16, F16, F32, F64, Type
from wavec.native import Final
from wavec.reader.scanner import is_hexadecimal

INVALID: Final = -1
_DOUBLE_FRACTION: Final = 52
_DOUBLE_BIAS: Final = 1023


def _fraction_bits(type: Type) -> int:
    if type is F32:
        return 23
    if type is F64:
        return _DOUBLE_FRACTION
    return 10 if type is F16 else 7


def _infinity(type: Type) -> int:
    return (type.mask >> 1) & -(1 << _fraction_bits(type))


def literal_bits(word: str, type: Type) -> int:
    """The bits of a decimal or hexadecimal literal, or INVALID."""
    if word.startswith("f0x"):
        return _hexadecimal(word[3:], type.bits)
    if word.startswith("0xH"):
        return _hexadecimal(word[3:], 16) if type is F16 else INVALID
    if word.startswith("0xR"):
        return _hexadecimal(word[3:], 16) if type is BF16 else INVALID
    double = _hexadecimal(word[2:], 64) if word.startswith("0x") and "." not in word else _decimal(word)
    return double if double == INVALID or type is F64 else _narrow(double, type)


def special_bits(word: str, payload: str, type: Type) -> int:
    """The bits of `-inf`, `+qnan`, `+nan(payload)` or `-snan(payload)`, or INVALID."""
    fraction = _fraction_bits(type)
    bits = _hexadecimal(payload.removeprefix("0x"), fraction) if payload else 0
    name = word[1:]
    if bits == INVALID or (name == "snan" and bits == 0):
        return INVALID
    if name in ("nan", "qnan"):
        bits |= 1 << (fraction - 1)
    return bits | _infinity(type) | (1 << (type.bits - 1) if word.startswith("-") else 0)


def _hexadecimal(digits: str, bits: int) -> int:
    if not is_hexadecimal(digits):
        return INVALID
    number = int(digits, 16)
    return INVALID if number >> bits else number


def _decimal(word: str) -> int:
    if "." not in word or "_" in word:
        return INVALID
    try:
        number = float.fromhex(word) if "x" in word else float(word)
    except ValueError, OverflowError:
        return INVALID
    return int.from_bytes(struct.pack("<d", number), "little")


def _narrow(double: int, type: Type) -> int:
    """Round a double to the nearest value of the type, ties to even. A NaN keeps the top of its payload."""
    sign = (double >> 63) << (type.bits - 1)
    exponent = (double >> _DOUBLE_FRACTION) & 0x7FF
    significand = double & ((1 << _DOUBLE_FRACTION) - 1)
    fraction = _fraction_bits(type)
    infinity = _infinity(type)
    dropped = _DOUBLE_FRACTION - fraction
    if exponent == 0x7FF:
        return sign | infinity | (max(significand >> dropped, 1) if significand else 0)
    if exponent == 0:
        return sign
    significand |= 1 << _DOUBLE_FRACTION
    exponent += (infinity >> (fraction + 1)) - _DOUBLE_BIAS
    if exponent < 1:
        dropped += 1 - exponent
        exponent = 1
    rounded = (significand + (1 << (dropped - 1)) - 1 + ((significand >> dropped) & 1)) >> dropped
    return sign | min(((exponent - 1) << fraction) + rounded, infinity)
