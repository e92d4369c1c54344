"""Values that are too wide, narrow or composite to be legal, and their parts.

Such a value stands in no block. It is an AGGREGATE of its elements, a TUPLE of its words, or a PTRADD of the
parts of an address. The bits of the last word that lie above the type's width may hold anything.
"""

from wavec.backend.legalise.lowering import legal_type
from wavec.facts.known_bits import maximum, sign_bits
from wavec.ir import ops
from wavec.ir.types import ARRAY, F32, FLOAT, I1, I8, I32, I64, STRUCT, VECTOR, Type, integer
from wavec.ir.values import Value, constant, undef
from wavec.native import Final
from wavec.optimise.builder import Builder, word

ROUND_TO_BFLOATS: Final = "v_cvt_pk_bf16_f32"


def composite(op: int, type: Type, parts: list[Value]) -> Value:
    value = Value(op, type, parts)
    for part in parts:
        value.level = max(value.level, part.level)
    return value


def from_words(b: Builder, type: Type, words: list[Value]) -> Value:
    if type is I32:
        return words[0]
    if type is I1:
        return b.compare(ops.NE, b.with_constant(ops.AND, words[0], 1), word(0))
    if type.kind == FLOAT:
        return _float_from_words(b, type, words)
    if type.kind == VECTOR:
        return composite(ops.TUPLE, type, words)
    bits = 0
    for index, part in enumerate(words):
        if part.op != ops.CONST:
            return words[0] if type.bits == 32 else composite(ops.TUPLE, legal_type(type), words)
        bits |= part.imm << 32 * index
    return constant(legal_type(type), bits)


def _float_from_words(b: Builder, type: Type, words: list[Value]) -> Value:
    first = words[0]
    if type.bits == 64:
        return _tuple(b, type, words)
    if first.op == (ops.BITCAST if type is F32 else ops.WIDEN) and first.args[0].type is type:
        return first.args[0]
    return b.settle(Value(ops.BITCAST if type is F32 else ops.NARROW, type, [first], 0, 0, b.position))


def _tuple(b: Builder, type: Type, words: list[Value]) -> Value:
    source = words[0].args[0] if words[0].op == ops.WORD else None
    if source is not None and source.type is type:
        unchanged = [part.op == ops.WORD and part.args[0] is source and part.imm == n for n, part in enumerate(words)]
        if all(unchanged):
            return source
    return b.settle(Value(ops.TUPLE, type, words.copy(), 0, 0, b.position))


def joined(b: Builder, words: list[Value]) -> Value:
    """Words as one legal operand."""
    return words[0] if len(words) == 1 else _tuple(b, integer(32 * len(words)), words)


def whole(b: Builder, value: Value) -> Value:
    """Any value as one legal operand."""
    is_legal = value.type is I32 or value.type is I1 or value.type.kind == FLOAT
    if value.block is not None or (is_legal and value.op != ops.PTRADD):
        return value
    return joined(b, words_of(b, value))


def native(b: Builder, op: int, type: Type, args: list[Value]) -> Value:
    """An operation that the chip has on pairs of words."""
    return b.settle(Value(op, type, [whole(b, arg) for arg in args], 0, 0, b.position))


def words_of(b: Builder, value: Value) -> list[Value]:
    """Do not change the list."""
    type, op = value.type, value.op
    if op == ops.PTRADD:
        return words_of(b, _sum_of_address(b, value))
    if type is I32:
        return [value]
    if op == ops.TUPLE:
        return value.args
    if op in (ops.CONST, ops.ZERO):
        return [word(value.imm >> 32 * index) for index in range(type.words)]
    if op == ops.UNDEF:
        return [undef(I32)] * type.words
    if op == ops.AGGREGATE:
        return _packed(b, value.args, type.scalar.bits)
    if type is I1:
        return [b.select(value, word(1), word(0))]
    if type.words > 1:
        return [b.settle(Value(ops.WORD, I32, [value], index, 0, b.position)) for index in range(type.words)]
    if op in (ops.BITCAST, ops.NARROW):
        return value.args
    return [b.settle(Value(ops.BITCAST if type.bits == 32 else ops.WIDEN, I32, [value], 0, 0, b.position))]


def _sum_of_address(b: Builder, address: Value) -> Value:
    total = address.args[0]
    if len(address.args) > 1:
        total = b.binary(ops.ADD, total, from_words(b, I64, [address.args[1], word(0)]))
    return b.with_constant(ops.ADD, total, address.imm) if address.imm else total


def zero_extended(b: Builder, value: Value) -> list[Value]:
    """The words, with zeros above the type's width."""
    words, used = words_of(b, value), value.type.bits & 31
    return [*words[:-1], b.with_constant(ops.AND, words[-1], (1 << used) - 1)] if used else words


def sign_extended(b: Builder, value: Value) -> list[Value]:
    if value.type is I1:
        return [b.select(value, word(-1), word(0))]
    words, used = words_of(b, value), value.type.bits & 31
    return [*words[:-1], b.make(ops.SBFE, I32, [words[-1], word(0), word(used)])] if used else words


def unsigned_width(words: list[Value]) -> int:
    """How many bits the number may need."""
    for index in range(len(words) - 1, -1, -1):
        if maximum(words[index]):
            return 32 * index + maximum(words[index]).bit_length()
    return 0


def signed_width(words: list[Value]) -> int:
    """How many bits the number may need as a signed one."""
    top = len(words) - 1
    while top > 0 and _is_sign_of(words[top], words[top - 1]):
        top -= 1
    return 32 * top + 33 - sign_bits(words[top])


def _is_sign_of(upper: Value, lower: Value) -> bool:
    if upper.op == ops.CONST:
        return (upper.imm == 0 and lower.zeros >> 31 == 1) or (upper.imm == 0xFFFFFFFF and lower.ones >> 31 == 1)
    if upper is lower:
        return sign_bits(upper) == 32
    if upper.op != ops.ASHR or upper.args[1].op != ops.CONST or upper.args[1].imm != 31:
        return False
    return upper.args[0] is lower or (lower.op == ops.ASHR and lower.args[0] is upper.args[0])


def bits_at(b: Builder, words: list[Value], start: int, count: int) -> list[Value]:
    """The words of the field of `count` bits at `start`."""
    field: list[Value] = []
    shift = start & 31
    for offset in range(0, count, 32):
        index = (start + offset) >> 5
        if shift == 0:
            field.append(words[index])
        elif shift + min(32, count - offset) <= 32:
            field.append(b.with_constant(ops.LSHR, words[index], shift))
        else:
            field.append(b.make(ops.FSHR, I32, [words[index + 1], words[index], word(shift)]))
    return field


def _packed(b: Builder, elements: list[Value], bits: int) -> list[Value]:
    if bits & 31 == 0:
        return [part for element in elements for part in words_of(b, element)]
    if bits in (8, 16):
        parts = [words_of(b, element)[0] for element in elements]
        if bits == 8:
            parts = [_two_bytes(b, parts[index : index + 2]) for index in range(0, len(parts), 2)]
        return [_two_halves(b, parts[index : index + 2]) for index in range(0, len(parts), 2)]
    total = integer(bits * len(elements))
    packed = constant(total, 0)
    for index, element in enumerate(elements):
        widened = b.convert(ops.ZEXT, total, element)
        packed = b.binary(ops.OR, packed, b.with_constant(ops.SHL, widened, bits * index))
    return words_of(b, packed)


def _two_bytes(b: Builder, parts: list[Value]) -> Value:
    if len(parts) == 1 or parts[1].op == ops.UNDEF or _continues(parts[0], parts[1], 8):
        return parts[0]
    return b.binary(ops.OR, b.with_constant(ops.AND, parts[0], 0xFF), b.with_constant(ops.SHL, parts[1], 8))


def _two_halves(b: Builder, parts: list[Value]) -> Value:
    if len(parts) == 2 and all(part.op == ops.MACHINE and part.text == ROUND_TO_BFLOATS for part in parts):
        return b.machine(ROUND_TO_BFLOATS, I32, [parts[0].args[0], parts[1].args[0]])
    return parts[0] if len(parts) == 1 or parts[1].op == ops.UNDEF else b.make(ops.PACK, I32, parts)


def _continues(lower: Value, upper: Value, bits: int) -> bool:
    """Whether `upper` is just the bits above the lowest `bits` of `lower`."""
    if upper.op != ops.LSHR or upper.args[1].op != ops.CONST:
        return False
    if upper.args[0] is lower:
        return upper.args[1].imm == bits
    shifted = lower.op == ops.LSHR and lower.args[0] is upper.args[0] and lower.args[1].op == ops.CONST
    return shifted and lower.args[1].imm + bits == upper.args[1].imm


def element_of(b: Builder, value: Value, index: int) -> Value:
    """One member of a vector, array or struct."""
    if value.op == ops.AGGREGATE:
        return value.args[index]
    type = legal_type(value.type.member(index))
    if value.op == ops.UNDEF:
        return undef(type)
    if value.op == ops.BYTES:
        return constant(I8, ord(value.text[index]))
    if value.op == ops.ZERO:
        return Value(ops.ZERO, type, []) if type.kind >= VECTOR else constant(type, 0)
    return from_words(b, type, bits_at(b, words_of(b, value), index * type.bits, type.bits))


def elements_of(b: Builder, value: Value) -> list[Value]:
    """A new list of the members; a scalar is its own only element."""
    if value.type.kind < VECTOR:
        return [value]
    return [element_of(b, value, index) for index in range(value.type.count)]


def part_types(type: Type) -> list[Type]:
    """The types of what `flatten` gives."""
    if type.kind in (ARRAY, STRUCT):
        return [part for index in range(type.count) for part in part_types(type.member(index))]
    return [I1] if type is I1 else [I32] * type.words


def flatten(b: Builder, value: Value) -> list[Value]:
    """Any value as words and booleans."""
    if value.type.kind in (ARRAY, STRUCT):
        return [part for member in elements_of(b, value) for part in flatten(b, member)]
    return [value] if value.type is I1 else words_of(b, value)


def unflatten(b: Builder, type: Type, parts: list[Value]) -> Value:
    if type.kind not in (ARRAY, STRUCT):
        return parts[0] if type is I1 else from_words(b, type, parts)
    members: list[Value] = []
    start = 0
    for index in range(type.count):
        end = start + len(part_types(type.member(index)))
        members.append(unflatten(b, type.member(index), parts[start:end]))
        start = end
    return composite(ops.AGGREGATE, type, members)
