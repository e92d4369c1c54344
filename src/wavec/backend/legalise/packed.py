"""Vectors of narrow elements, a word or a pair at a time."""

from wavec.backend.legalise.lowering import Lowering
from wavec.backend.legalise.parts import composite, element_of, words_of
from wavec.ir import ops
from wavec.ir.types import BF16, F16, F32, I16, V2F16, V2F32, V2I16, Type
from wavec.ir.values import SCALAR, Value, constant
from wavec.native import Final
from wavec.optimise.builder import word

_ON_INTEGERS: Final = (
    ops.ADD, ops.SUB, ops.MUL, ops.SHL, ops.LSHR, ops.ASHR, ops.UMIN, ops.UMAX, ops.SMIN, ops.SMAX, ops.ABS,
    ops.UADDSAT, ops.USUBSAT, ops.SADDSAT, ops.SSUBSAT,
)  # fmt: skip
_ON_FLOATS: Final = (ops.FADD, ops.FSUB, ops.FMUL, ops.FMA, ops.FMULADD)
_ON_HALVES: Final = (ops.MINNUM, ops.MAXNUM, ops.MINIMUMNUM, ops.MAXIMUMNUM, ops.CANONICALIZE, ops.CLAMP)


def packed_operation(b: Lowering, op: int, type: Type, args: list[Value], flags: int) -> Value | None:
    """None if the operation is better done element by element."""
    if type.count < 2:
        return None
    if ops.AND <= op <= ops.XOR:
        return _bitwise(b, op, type, args)
    if op in (ops.FNEG, ops.FABS):
        return _sign(b, op, type, args[0])
    if op == ops.COPYSIGN:
        return _copy_signs(b, type, args[0], args[1])
    if op in (ops.MINIMUM, ops.MAXIMUM) and flags & ops.NNAN:
        op = ops.MINNUM if op == ops.MINIMUM else ops.MAXNUM
    pair = _pair_type(b, op, type.scalar, args)
    if pair is None:
        return None
    results: list[Value] = []
    # The spare half of an odd vector's last word may take part, since integers raise no exceptions.
    fills_pairs = pair is V2I16 and all(arg.op != ops.AGGREGATE for arg in args)
    for index in range(type.words if fills_pairs else type.count // 2):
        sources = [_pair_of(b, pair, arg, index) for arg in args]
        results.append(b.settle(Value(op, pair, sources, 0, flags, b.position)))
    if type is pair:
        return results[0]
    if type.count & 1 and not fills_pairs:
        results.append(b.make(op, type.scalar, [element_of(b, arg, type.count - 1) for arg in args], 0, flags))
    return composite(ops.TUPLE, type, [part for result in results for part in words_of(b, result)])


def _is_scattered(vector: Value) -> bool:
    """Whether its elements would have to be gathered into words."""
    return vector.op == ops.AGGREGATE and any(element.op > ops.UNDEF for element in vector.args)


def _bitwise(b: Lowering, op: int, type: Type, args: list[Value]) -> Value | None:
    if not 1 < type.scalar.bits < 32 or (_is_scattered(args[0]) and _is_scattered(args[1])):
        return None
    first, second = words_of(b, args[0]), words_of(b, args[1])
    return composite(ops.TUPLE, type, [b.binary(op, first[index], second[index]) for index in range(len(first))])


def _sign(b: Lowering, op: int, type: Type, vector: Value) -> Value | None:
    """Other signs stay with their elements, where each user can still take them as modifiers."""
    if type.scalar is BF16 and not _is_scattered(vector):
        change, bits = (ops.XOR, 0x80008000) if op == ops.FNEG else (ops.AND, 0x7FFF7FFF)
        return composite(ops.TUPLE, type, [b.with_constant(change, part, bits) for part in words_of(b, vector)])
    if op == ops.FNEG and _is_legal_pair(vector) and _pair_type(b, ops.FADD, type.scalar, []) is type:
        return b.settle(Value(op, type, [vector], 0, 0, b.position))
    return None


def _copy_signs(b: Lowering, type: Type, sizes: Value, signs: Value) -> Value | None:
    if type.scalar.bits != 16 or signs.type.bits != type.bits or (_is_scattered(sizes) and _is_scattered(signs)):
        return None
    words = [
        b.binary(ops.OR, b.with_constant(ops.AND, size, 0x7FFF7FFF), b.with_constant(ops.AND, sign, 0x80008000))
        for size, sign in zip(words_of(b, sizes), words_of(b, signs))
    ]
    return composite(ops.TUPLE, type, words)


def _pair_type(b: Lowering, op: int, element: Type, args: list[Value]) -> Type | None:
    if not b.chip.has_packed_insts or (op == ops.FMULADD and b.target.options.fp_contract == "off"):
        return None
    if element is F16:
        hands_on_nans = op in (ops.MINIMUM, ops.MAXIMUM) and b.has("v_pk_minimum_f16")
        return V2F16 if op in _ON_FLOATS or op in _ON_HALVES or hands_on_nans else None
    if element is F32:
        is_packable = b.chip.has_packed_f32 and op in _ON_FLOATS
        return V2F32 if is_packable and not any(_folds_by_element(arg) for arg in args) else None
    is_vector_work = element is I16 and op in _ON_INTEGERS and any(arg.level != SCALAR for arg in args)
    return V2I16 if is_vector_work else None


def _folds_by_element(vector: Value) -> bool:
    """Whether instructions on single floats could absorb what makes the elements."""
    if vector.op != ops.AGGREGATE:
        return False
    first = vector.args[0]
    is_splat = all(element is first for element in vector.args)
    return not is_splat and (first.op in (ops.FMUL, ops.FABS) or (first.op == ops.FPEXT and first.args[0].type is F16))


def _is_legal_pair(vector: Value) -> bool:
    return vector.type.count == 2 and (vector.block is not None or vector.op == ops.CONST)


def _pair_of(b: Lowering, pair: Type, vector: Value, index: int) -> Value:
    if _is_legal_pair(vector):
        return vector
    if vector.op != ops.AGGREGATE:
        return _from_words(b, pair, words_of(b, vector)[index * pair.words : (index + 1) * pair.words])
    low, high = vector.args[2 * index], vector.args[2 * index + 1]
    low, high = high if low.op == ops.UNDEF else low, low if high.op == ops.UNDEF else high
    if low.op == ops.FNEG and high.op == ops.FNEG:
        plain = _pair_of(b, pair, composite(ops.AGGREGATE, pair, [low.args[0], high.args[0]]), 0)
        return b.settle(Value(ops.FNEG, pair, [plain], 0, 0, b.position))
    return _from_words(b, pair, words_of(b, composite(ops.AGGREGATE, pair, [low, high])))


def _from_words(b: Lowering, pair: Type, words: list[Value]) -> Value:
    words = [word(0) if part.op == ops.UNDEF else part for part in words]
    first, last = words[0], words[-1]
    if first.op == ops.CONST and last.op == ops.CONST:
        return constant(pair, first.imm | last.imm << 32)
    if pair.words == 1:
        is_cast = first.op == ops.BITCAST and first.args[0].type is pair
        return first.args[0] if is_cast else b.settle(Value(ops.BITCAST, pair, [first], 0, 0, b.position))
    if first.op == ops.WORD and last.op == ops.WORD and first.args[0] is last.args[0]:
        if first.args[0].type is pair and first.imm < last.imm:
            return first.args[0]
    return b.settle(Value(ops.TUPLE, pair, words, 0, 0, b.position))
