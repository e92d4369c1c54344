"""Vectors and aggregates, member by member."""

from wavec.backend.legalise.float_division import constant_reciprocal
from wavec.backend.legalise.lowering import Lowering, legal_type
from wavec.backend.legalise.packed import packed_operation
from wavec.backend.legalise.parts import composite, element_of, elements_of, from_words, native, words_of
from wavec.ir import ops
from wavec.ir.types import I32, I64, VECTOR, Type
from wavec.ir.values import Value, constant, undef
from wavec.optimise.builder import word


def each_element(b: Lowering, op: int, type: Type, args: list[Value], imm: int, flags: int) -> Value:
    if op == ops.FDIV and type.scalar.bits <= 32:  # a product can be packed
        inverses = [constant_reciprocal(each, flags) for each in elements_of(b, args[1])]
        factors = [inverse for inverse in inverses if inverse is not None]
        if len(factors) == type.count and b.computes_in(type.scalar):
            op, args, imm = ops.FMUL, [args[0], composite(ops.AGGREGATE, type, factors)], 0
    packed = packed_operation(b, op, type, args, flags)
    if packed is not None:
        return packed
    columns = [elements_of(b, arg) if arg.type.kind == VECTOR else [arg] * type.count for arg in args]
    scalar = legal_type(type.scalar)
    results = [b.make(op, scalar, [column[index] for column in columns], imm, flags) for index in range(type.count)]
    return composite(ops.AGGREGATE, type, results)


def rearrange(b: Lowering, original: Value, args: list[Value]) -> Value:
    """The operations from EXTRACTELEMENT to INSERTVALUE."""
    op = original.op
    if op == ops.EXTRACTELEMENT:
        return _extract(b, args[0], b.convert(ops.ZEXT, I32, args[1]))
    if op == ops.INSERTELEMENT:
        return _insert(b, args[0], args[1], b.convert(ops.ZEXT, I32, args[2]))
    if op == ops.SHUFFLE:
        return composite(ops.AGGREGATE, original.type, [_pick(b, args, index) for index in original.indices])
    if op == ops.INSERTVALUE:
        return _replace_member(b, args[0], original.indices, args[1])
    member = args[0]
    for index in original.indices:
        member = element_of(b, member, index)
    return member


def _pick(b: Lowering, vectors: list[Value], index: int) -> Value:
    type = vectors[0].type
    if not 0 <= index < type.count * len(vectors):
        return undef(legal_type(type.scalar))
    return element_of(b, vectors[index // type.count], index % type.count)


def _extract(b: Lowering, vector: Value, index: Value) -> Value:
    if index.op == ops.CONST:
        return _pick(b, [vector], index.imm)
    if _shares_words(vector):
        bits = vector.type.scalar.bits
        start = b.with_constant(ops.SHL, index, bits.bit_length() - 1)
        home = _choose(b, words_of(b, vector), index, 32 // bits)
        return from_words(b, vector.type.scalar, [b.binary(ops.LSHR, home, b.with_constant(ops.AND, start, 31))])
    return _choose(b, elements_of(b, vector), index, 1)


def _shares_words(vector: Value) -> bool:
    """Whether its elements already lie several to a word."""
    return vector.type.scalar.bits in (8, 16) and vector.op not in (ops.AGGREGATE, ops.BYTES)


def _choose(b: Lowering, elements: list[Value], index: Value, bit: int) -> Value:
    """The element that the bits of the index from `bit` upwards name."""
    while len(elements) > 1:
        odd = b.compare(ops.NE, b.with_constant(ops.AND, index, bit), word(0))
        pairs = [elements[start : start + 2] for start in range(0, len(elements), 2)]
        elements = [b.select(odd, pair[-1], pair[0]) for pair in pairs]
        bit *= 2
    return elements[0]


def _insert(b: Lowering, vector: Value, element: Value, index: Value) -> Value:
    if index.op != ops.CONST and _shares_words(vector):
        return _insert_by_mask(b, vector, element, index)
    elements = elements_of(b, vector)
    if index.op != ops.CONST:
        elements = [b.select(b.compare(ops.EQ, index, word(n)), element, old) for n, old in enumerate(elements)]
    elif index.imm < len(elements):
        elements[index.imm] = element
    return composite(ops.AGGREGATE, vector.type, elements)


def _insert_by_mask(b: Lowering, vector: Value, element: Value, index: Value) -> Value:
    type, words = vector.type.scalar, words_of(b, vector)
    start = b.with_constant(ops.SHL, index, type.bits.bit_length() - 1)
    if len(words) == 2:
        masks = words_of(b, native(b, ops.SHL, I64, [constant(I64, type.mask), b.with_constant(ops.AND, start, 63)]))
    else:
        masks = [b.binary(ops.SHL, word(type.mask), b.with_constant(ops.AND, start, 31))]
    if len(words) > 2:
        place = b.with_constant(ops.LSHR, start, 5)
        masks = [b.select(b.compare(ops.EQ, place, word(n)), masks[0], word(0)) for n in range(len(words))]
    copies = words_of(b, composite(ops.AGGREGATE, vector.type, [element] * (32 // type.bits)))[0]
    blends = [
        b.binary(ops.OR, b.binary(ops.AND, mask, copies), b.binary(ops.AND, b.with_constant(ops.XOR, mask, -1), old))
        for mask, old in zip(masks, words)
    ]
    return composite(ops.TUPLE, vector.type, blends)


def _replace_member(b: Lowering, aggregate: Value, path: list[int], member: Value) -> Value:
    members = elements_of(b, aggregate)
    members[path[0]] = _replace_member(b, members[path[0]], path[1:], member) if len(path) > 1 else member
    return composite(ops.AGGREGATE, aggregate.type, members)
