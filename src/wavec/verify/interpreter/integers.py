"""Integer operations, at any width."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from wavec.ir import ops
from wavec.ir.values import Value
from wavec.verify.interpreter.context import Context, Handler, exact
from wavec.verify.interpreter.data import Array, Data, signed, unsigned, wrapped

Binary = Callable[[Any, Any], Any]


def _width(value: Value) -> int:
    return value.args[0].type.scalar.bits


def _numbers(bits: Array, width: int, is_signed: bool, room: int) -> Array:
    return signed(bits, width, room) if is_signed else unsigned(bits, room)


def _bounds(width: int, is_signed: bool) -> tuple[int, int]:
    least = -(1 << (width - 1)) if is_signed else 0
    return least, least + (1 << width) - 1


def _overflows(combine: Binary, a: Array, b: Array, width: int, is_signed: bool) -> Array:
    room = 2 * width - is_signed if combine is operator.mul else width + 1
    result = combine(_numbers(a, width, is_signed, room), _numbers(b, width, is_signed, room))
    least, most = _bounds(width, is_signed)
    outside: Array = (result < least) | (result > most)
    return outside


def _arithmetic(combine: Binary) -> Handler:
    def compute(value: Value, a: Array, b: Array) -> Data:
        width = _width(value)
        result = Data(wrapped(combine(a, b), width))
        for flag in (ops.NUW, ops.NSW):
            if value.flags & flag:
                result = result.poisoned(_overflows(combine, a, b, width, flag == ops.NSW))
        return result

    return exact(compute)


def _with_overflow(combine: Binary, is_signed: bool) -> Handler:
    result = exact(lambda value, a, b: wrapped(combine(a, b), _width(value)))
    flag = exact(lambda value, a, b: wrapped(_overflows(combine, a, b, _width(value), is_signed), 1))

    def handle(*args: Any) -> Any:
        return [result(*args), flag(*args)]

    return handle


def _on_numbers(compute: Callable[..., Any], is_signed: bool = False, growth: int = 1) -> Handler:
    """`compute(width, *numbers)` sees unbounded integers. Its results need up to `growth` times the width."""

    def on_bits(value: Value, *args: Array) -> Array:
        width = _width(value)
        room = max(growth * width + 1, value.type.scalar.bits)
        numbers = [
            _numbers(bits, arg.type.scalar.bits, is_signed, room) for bits, arg in zip(args, value.args, strict=True)
        ]
        return wrapped(compute(width, *numbers), value.type.scalar.bits)

    return exact(on_bits)


def _per_element(compute: Callable[..., int]) -> Handler:
    """`compute(width, *numbers)` sees one element at a time."""

    def on_bits(value: Value, *args: Array) -> Data:
        result = np.frompyfunc(compute, 1 + len(args), 1)(_width(value), *[bits.astype(object) for bits in args])
        zero_is_poison = value.flags & ops.ZERO_POISON
        return Data(wrapped(result, value.type.scalar.bits)).poisoned(args[0] == 0 if zero_is_poison else None)

    return exact(on_bits)


def _division(is_signed: bool, remainder: bool) -> Handler:
    def compute(value: Value, a: Array, b: Array) -> Data:
        width = _width(value)
        top, bottom = (_numbers(bits, width, is_signed, width) for bits in (a, np.where(b == 0, b + 1, b)))
        quotient = abs(top) // abs(bottom) * np.where((top < 0) != (bottom < 0), -1, 1)
        rest = top - quotient * bottom
        result = Data(wrapped(rest if remainder else quotient, width))
        return result.poisoned(rest != 0 if value.flags & ops.EXACT else None)

    divide = exact(compute)

    def handle(context: Context, value: Value, a: Data, b: Data) -> Any:
        context.forbid(b.bits == 0, "a divisor is zero")
        if is_signed:
            width = _width(value)
            context.forbid((a.bits == 1 << (width - 1)) & (b.bits == (1 << width) - 1), "a division overflows")
        return divide(context, value, a, b)

    return handle


def _shift(value: Value, a: Array, b: Array) -> Data:
    width = _width(value)
    too_far = b >= width
    places = b % width

    def arithmetic_right(bits: Array) -> Array:
        return wrapped(signed(bits, width) >> places.astype(np.int64 if width <= 64 else object), width)

    if value.op == ops.SHL:
        result = wrapped(a << places, width)
        if value.flags & ops.NUW:
            too_far |= result >> places != a
        if value.flags & ops.NSW:
            too_far |= arithmetic_right(result) != a
    else:
        result = a >> places if value.op == ops.LSHR else arithmetic_right(a)
        if value.flags & ops.EXACT:
            too_far |= wrapped(result << places, width) != a
    return Data(result).poisoned(too_far)


def _funnel_shift(value: Value, high: Array, low: Array, amount: Array) -> Array:
    width = _width(value)
    places = amount % width
    left = places if value.op == ops.FSHL else (width - places) % width
    mixed = wrapped(high << left | low >> 1 >> (width - 1 - left), width)
    return mixed if value.op == ops.FSHL else np.where(places == 0, low, mixed)


def _or(value: Value, a: Array, b: Array) -> Data:
    return Data(a | b).poisoned(a & b != 0 if value.flags & ops.DISJOINT else None)


def _abs(value: Value, a: Array) -> Data:
    width = _width(value)
    result = Data(wrapped(abs(signed(a, width)), width))
    return result.poisoned(a == 1 << (width - 1) if value.flags & ops.NSW else None)


def _trunc(value: Value, a: Array) -> Data:
    width = value.type.scalar.bits
    result = Data(wrapped(a, width))
    if value.flags & ops.NUW:
        result = result.poisoned(a >> width != 0)
    if value.flags & ops.NSW:
        result = result.poisoned(signed(a, _width(value)) != signed(result.bits, width))
    return result


def _zext(value: Value, a: Array) -> Data:
    negative = a >> (_width(value) - 1) != 0 if value.flags & ops.NNEG else None
    return Data(wrapped(a, value.type.scalar.bits)).poisoned(negative)


def _compare(test: Binary, is_signed: bool = False) -> Handler:
    def compute(value: Value, a: Array, b: Array) -> Array:
        sign = 1 << (_width(value) - 1)
        return wrapped(test(a ^ sign, b ^ sign) if is_signed else test(a, b), 1)

    return exact(compute)


def _saturating(combine: Binary, is_signed: bool, growth: int = 1) -> Handler:
    return _on_numbers(lambda width, a, b: np.clip(combine(a, b), *_bounds(width, is_signed)), is_signed, growth)


def _three_way(_width: int, a: Array, b: Array) -> Array:
    return (a > b).astype(np.int64) - (a < b)


def _low_24(numbers: Array, is_signed: bool) -> Array:
    return _numbers(wrapped(numbers, 24), 24, is_signed, 48)


def _multiply_24(is_signed: bool, shift: int) -> Handler:
    return _on_numbers(lambda _, a, b: _low_24(a, is_signed) * _low_24(b, is_signed) >> shift)


def _bit_field(is_signed: bool) -> Handler:
    def extract(width: int, number: int, offset: int, size: int) -> int:
        size %= width
        if is_signed:
            number -= number >> (width - 1) << width
        field = number >> offset % width & ((1 << size) - 1)
        return field - (field >> (size - 1) << size) if is_signed and size else field

    return _per_element(extract)


def _trailing_zeros(number: int) -> int:
    return (number & -number).bit_length() - 1


def _leading_sign_bits(width: int, number: int) -> int:
    magnitude = number ^ ((1 << width) - 1) if number >> (width - 1) else number
    return width - magnitude.bit_length() if magnitude else -1


def _permute_bytes(_width: int, high: int, low: int, selectors: int) -> int:
    pool = (high << 32 | low).to_bytes(8, "little")
    pool += bytes(255 * (byte >> 7) for byte in pool[1::2]) + b"\0\xff"
    return int.from_bytes(bytes(pool[min(selector, 13)] for selector in selectors.to_bytes(4, "little")), "little")


def _fields(bits: Array, total: int, width: int, is_signed: bool) -> Array:
    """The fields of packed integers, one to a row."""
    pieces = [wrapped(row >> place, width) for row in bits for place in range(0, total, width)]
    return _numbers(np.array(pieces), width, is_signed, 48)


def _dot_product(width: int, is_signed: bool) -> Handler:
    def compute(value: Value, a: Array, b: Array, c: Array, clamp: Array) -> Array:
        products = _fields(a, _width(value), width, is_signed) * _fields(b, _width(value), width, is_signed)
        total = products.sum(axis=0) + _numbers(c, 32, is_signed, 48)
        return wrapped(np.where(clamp, np.clip(total, *_bounds(32, is_signed)), total), 32)

    return exact(compute)


def _absolute_differences(width: int, shift: int = 0) -> Handler:
    def compute(_value: Value, a: Array, b: Array, c: Array) -> Array:
        total = abs(_fields(a, 32, width, False) - _fields(b, 32, width, False)).sum(axis=0)
        return wrapped((total << shift) + unsigned(c, 32), 32)

    return exact(compute)


def _pack_clamped(is_signed: bool) -> Handler:
    def compute(_value: Value, a: Array, b: Array) -> Array:
        return wrapped(np.clip(_numbers(np.concatenate([a, b]), 32, is_signed, 32), *_bounds(16, is_signed)), 16)

    return exact(compute)


def _mixed_dot_product(width: int) -> Handler:
    """A constant before each factor says whether it is signed."""

    def compute(_value: Value, a_sign: Array, a: Array, b_sign: Array, b: Array, c: Array, clamp: Array) -> Array:
        products = _fields(a, 32, width, bool(a_sign.any())) * _fields(b, 32, width, bool(b_sign.any()))
        total = products.sum(axis=0) + _numbers(c, 32, True, 48)
        return wrapped(np.where(clamp, np.clip(total, *_bounds(32, True)), total), 32)

    return exact(compute)


def _saturating_shift(is_signed: bool) -> Handler:
    def compute(value: Value, a: Array, amount: Array) -> Data:
        width = _width(value)
        shifted = _numbers(a, width, is_signed, 128) << np.minimum(amount, width).astype(object)
        return Data(wrapped(np.clip(shifted, *_bounds(width, is_signed)), width)).poisoned(amount >= width)

    return exact(compute)


def _fixed_point(is_signed: bool, divides: bool, saturates: bool) -> Handler:
    """LLVM leaves the direction of rounding open; this is down for products, and towards zero for quotients."""

    def compute(value: Value, first: Array, second: Array, scales: Array) -> Data:
        width, scale = _width(value), int(scales[0, 0])
        a: Any = _numbers(first, width, is_signed, 128)
        b: Any = _numbers(second, width, is_signed, 128)
        result = (abs(a) << scale) // np.maximum(abs(b), 1) * np.sign(a * b) if divides else a * b >> scale
        fitting = np.clip(result, *_bounds(width, is_signed))
        return Data(wrapped(fitting, width)).poisoned((divides & (b == 0)) | ((not saturates) & (fitting != result)))

    return exact(compute)


def _bytes_of(number: int) -> bytes:
    return (number & 0xFFFFFFFF).to_bytes(4, "little")


def _averages(_width: int, a: int, b: int, rounding: int) -> int:
    triples = zip(_bytes_of(a), _bytes_of(b), _bytes_of(rounding), strict=True)
    return int.from_bytes(bytes((x + y + z % 2) // 2 for x, y, z in triples), "little")


def _masked_differences(_width: int, a: int, reference: int, total: int) -> int:
    return total + sum(abs(x - y) for x, y in zip(_bytes_of(a), _bytes_of(reference), strict=True) if y)


def _truth_table(width: int, a: int, b: int, c: int, table: int) -> int:
    return sum((table >> 4 * (a >> n & 1) + 2 * (b >> n & 1) + (c >> n & 1) & 1) << n for n in range(width))


def _quads_in(width: int, mask: int) -> list[int]:
    return [quad for quad in range(width // 4) if mask >> 4 * quad & 15]


OPERATIONS: dict[int | str, Handler] = {
    ops.ADD: _arithmetic(operator.add),
    ops.SUB: _arithmetic(operator.sub),
    ops.MUL: _arithmetic(operator.mul),
    ops.UDIV: _division(is_signed=False, remainder=False),
    ops.SDIV: _division(is_signed=True, remainder=False),
    ops.UREM: _division(is_signed=False, remainder=True),
    ops.SREM: _division(is_signed=True, remainder=True),
    ops.AND: exact(lambda _, a, b: a & b),
    ops.OR: exact(_or),
    ops.XOR: exact(lambda _, a, b: a ^ b),
    ops.SHL: exact(_shift),
    ops.LSHR: exact(_shift),
    ops.ASHR: exact(_shift),
    ops.UMIN: exact(lambda _, a, b: np.minimum(a, b)),
    ops.UMAX: exact(lambda _, a, b: np.maximum(a, b)),
    ops.SMIN: _on_numbers(lambda _, a, b: np.minimum(a, b), True),
    ops.SMAX: _on_numbers(lambda _, a, b: np.maximum(a, b), True),
    ops.ABS: exact(_abs),
    ops.FSHL: exact(_funnel_shift),
    ops.FSHR: exact(_funnel_shift),
    ops.CTPOP: _per_element(lambda _, a: a.bit_count()),
    ops.CTLZ: _per_element(lambda width, a: width - a.bit_length()),
    ops.CTTZ: _per_element(lambda width, a: _trailing_zeros(a | 1 << width)),
    ops.BSWAP: _per_element(lambda width, a: int.from_bytes(a.to_bytes(width // 8, "big"), "little")),
    ops.BITREVERSE: _per_element(lambda width, a: int(f"{a:0{width}b}"[::-1], 2)),
    ops.UADDSAT: _saturating(operator.add, False),
    ops.USUBSAT: _saturating(operator.sub, False),
    ops.SADDSAT: _saturating(operator.add, True),
    ops.SSUBSAT: _saturating(operator.sub, True),
    ops.ADDC: _on_numbers(lambda _, a, b, c: a + b + c),
    ops.SUBB: _on_numbers(lambda _, a, b, c: a - b - c),
    ops.CARRY: _on_numbers(lambda width, a, b, c: (a + b + c) >> width),
    ops.BORROW: _on_numbers(lambda _, a, b, c: a < b + c),
    ops.UMULH: _on_numbers(lambda width, a, b: a * b >> width, False, 2),
    ops.SMULH: _on_numbers(lambda width, a, b: a * b >> width, True, 2),
    ops.UMAD: _on_numbers(lambda _, a, b, c: a * b + c, False, 2),
    ops.SMAD: _on_numbers(lambda _, a, b, c: a * b + c, True, 2),
    ops.UMAD_CARRY: _on_numbers(lambda _, a, b, c: (a * b + c) >> 64, False, 2),
    ops.UBFE: _bit_field(False),
    ops.SBFE: _bit_field(True),
    ops.FFBH: _per_element(lambda width, a: width - a.bit_length() if a else -1),
    ops.FFBL: _per_element(lambda _, a: _trailing_zeros(a)),
    ops.EQ: _compare(operator.eq),
    ops.NE: _compare(operator.ne),
    ops.ULT: _compare(operator.lt),
    ops.ULE: _compare(operator.le),
    ops.SLT: _compare(operator.lt, True),
    ops.SLE: _compare(operator.le, True),
    ops.TRUNC: exact(_trunc),
    ops.ZEXT: exact(_zext),
    ops.SEXT: _on_numbers(lambda _, a: a, True),
    "uadd.with.overflow": _with_overflow(operator.add, False),
    "sadd.with.overflow": _with_overflow(operator.add, True),
    "usub.with.overflow": _with_overflow(operator.sub, False),
    "ssub.with.overflow": _with_overflow(operator.sub, True),
    "umul.with.overflow": _with_overflow(operator.mul, False),
    "smul.with.overflow": _with_overflow(operator.mul, True),
    "ucmp": _on_numbers(_three_way),
    "scmp": _on_numbers(_three_way, True),
    **{f"{sign}shl.sat": _saturating_shift(sign == "s") for sign in "su"},
    **{
        f"{sign}{stem}.fix{suffix}": _fixed_point(sign == "s", stem == "div", suffix == ".sat")
        for sign in "su"
        for stem in ("mul", "div")
        for suffix in ("", ".sat")
    },
    "amdgcn.sudot4": _mixed_dot_product(8),
    "amdgcn.sudot8": _mixed_dot_product(4),
    "amdgcn.lerp": _per_element(_averages),
    "amdgcn.msad.u8": _per_element(_masked_differences),
    "amdgcn.bitop3": _per_element(_truth_table),
    "amdgcn.s.wqm": _per_element(lambda width, a: sum(15 << 4 * quad for quad in _quads_in(width, a))),
    "amdgcn.s.quadmask": _per_element(lambda width, a: sum(1 << quad for quad in _quads_in(width, a))),
    "amdgcn.s.bitreplicate": _per_element(lambda _, a: 3 * int(f"{a:b}", 4)),
    "amdgcn.mul.u24": _multiply_24(False, 0),
    "amdgcn.mul.i24": _multiply_24(True, 0),
    "amdgcn.mulhi.u24": _multiply_24(False, 32),
    "amdgcn.mulhi.i24": _multiply_24(True, 32),
    "amdgcn.ubfe": _bit_field(False),
    "amdgcn.sbfe": _bit_field(True),
    "amdgcn.sffbh": _per_element(_leading_sign_bits),
    "amdgcn.perm": _per_element(_permute_bytes),
    "amdgcn.alignbyte": _per_element(lambda _, a, b, c: (a << 32 | b) >> 8 * (c & 3)),
    "amdgcn.sad.u8": _absolute_differences(8),
    "amdgcn.sad.hi.u8": _absolute_differences(8, 16),
    "amdgcn.sad.u16": _absolute_differences(16),
    "amdgcn.cvt.pk.u16": _pack_clamped(False),
    "amdgcn.cvt.pk.i16": _pack_clamped(True),
    **{f"amdgcn.{sign}dot{count}": _dot_product(32 // count, sign == "s") for sign in "su" for count in (2, 4, 8)},
}
