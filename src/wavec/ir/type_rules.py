"""The types that each operation takes and gives."""

from wavec.ir import ops, types
from wavec.ir.types import FLOAT, I1, I32, I64, INTEGER, POINTER, VECTOR, Type
from wavec.ir.values import Value
from wavec.native import Final

_ANY: Final = -1


def _argument_counts() -> list[int]:
    counts = [2] * len(ops.NAMES)
    groups = (
        (0, (*range(ops.CONST, ops.METADATA + 1), ops.INPUT, ops.FENCE, ops.JUMP, ops.UNREACHABLE)),
        (1, (ops.ABS, *range(ops.CTPOP, ops.BITREVERSE + 1), ops.FFBH, ops.FFBL, ops.FNEG, ops.FABS, ops.SQRT,
             *range(ops.FLOOR, ops.CANONICALIZE + 1), *range(ops.EXP, ops.COS + 1), *range(ops.CLAMP, ops.FREEZE + 1),
             ops.EXTRACTVALUE, ops.WORD, ops.WIDEN, ops.NARROW, ops.HOLD, ops.LOAD, ops.BRANCH)),
        (3, (ops.FSHL, ops.FSHR, *range(ops.ADDC, ops.BORROW + 1), *range(ops.UMAD, ops.SBFE + 1), ops.FMA,
             ops.FMULADD, ops.FMAD, ops.SELECT, ops.INSERTELEMENT, ops.CMPXCHG)),
        (_ANY, (ops.PHI, ops.AGGREGATE, ops.TUPLE, ops.MACHINE, ops.CALL, ops.INTRINSIC, ops.ASM, ops.SWITCH,
                ops.RETURN, ops.ALLOCA)),
    )  # fmt: skip
    for count, group in groups:
        for op in group:
            counts[op] = count
    return counts


_ARGUMENT_COUNTS: Final = _argument_counts()


def type_fault(value: Value) -> str:
    """What is wrong with the types of this value and its arguments, or nothing."""
    count = _ARGUMENT_COUNTS[value.op]
    if (count == _ANY or count == len(value.args)) and _types_fit(value):
        return ""
    taken = ", ".join([arg.type.name for arg in value.args[:8]])
    given = "" if value.type is types.VOID else f" and give {value.type.name}"
    return f"{ops.NAMES[value.op]} cannot take ({taken}){given}"


def member_at(type: Type, path: list[int]) -> Type:
    """The type at a path into arrays and structs; void if there is none."""
    for index in path:
        if (type.kind != types.ARRAY and type.kind != types.STRUCT) or index >= type.count:
            return types.VOID
        type = type.member(index)
    return type


def _all_are(args: list[Value], type: Type) -> bool:
    for arg in args:
        if arg.type is not type:
            return False
    return True


def _same_shape(left: Type, right: Type) -> bool:
    if left.kind == VECTOR:
        return right.kind == VECTOR and left.count == right.count
    return right.kind != VECTOR


def _is_like(type: Type, shape: Type, kind: int) -> bool:
    return type.scalar.kind == kind and _same_shape(type, shape)


def _types_fit(value: Value) -> bool:
    op, type, args = value.op, value.type, value.args
    if op <= ops.METADATA:
        return op != ops.CONST or (type.mask != 0 and 0 <= value.imm <= type.mask)
    if op <= ops.FFBL:
        return _integer_types_fit(op, type, args)
    if op <= ops.FCLASS:
        return (
            type.scalar is I1 and _same_shape(type, args[0].type) and _comparison_fits(op, args[0].type, args[1].type)
        )
    if op == ops.LDEXP:
        return type.scalar.kind == FLOAT and args[0].type is type and _is_like(args[1].type, type, INTEGER)
    if op <= ops.CLAMP:
        return type.scalar.kind == FLOAT and _all_are(args, type)
    if op <= ops.FREEZE:
        return _cast_fits(op, args[0].type, type)
    if op <= ops.PTRADD:
        return _structure_fits(value)
    return _word_types_fit(value) if op <= ops.INPUT else _effect_fits(value)


def _integer_types_fit(op: int, type: Type, args: list[Value]) -> bool:
    if type.scalar.kind != INTEGER:
        return False
    if ops.SHL <= op <= ops.ASHR:  # after legalising, every shift is by an i32
        return args[0].type is type and (args[1].type is type or args[1].type is I32)
    if ops.ADDC <= op <= ops.BORROW:
        result = args[0].type if op <= ops.SUBB else I1
        return type is result and args[0].type is args[1].type and args[2].type is I1
    if ops.UMAD <= op <= ops.UMAD_CARRY and not (op == ops.UMAD and args[0].type is type):
        result = I1 if op == ops.UMAD_CARRY else I64
        return type is result and args[0].type is I32 and args[1].type is I32 and args[2].type is I64
    return _all_are(args, type) and (op != ops.BSWAP or type.scalar.bits % 16 == 0)


def _comparison_fits(op: int, left: Type, right: Type) -> bool:
    kind = left.scalar.kind
    if op <= ops.SLE:
        return left is right and (kind == INTEGER or kind == POINTER)
    return kind == FLOAT and right is (I32 if op == ops.FCLASS else left)


def _cast_fits(op: int, source: Type, result: Type) -> bool:
    if op == ops.FREEZE:
        return source is result
    old, new = source.scalar, result.scalar
    if op == ops.BITCAST:
        if old.kind == POINTER or new.kind == POINTER:
            return old is new and source.bits == result.bits
        return INTEGER <= old.kind <= FLOAT and INTEGER <= new.kind <= FLOAT and source.bits == result.bits
    if not _same_shape(source, result):
        return False
    if op <= ops.FPEXT:
        kind = INTEGER if op <= ops.SEXT else FLOAT
        narrows = op == ops.TRUNC or op == ops.FPTRUNC
        return old.kind == kind and new.kind == kind and (new.bits < old.bits if narrows else new.bits > old.bits)
    if op <= ops.FPTOSI:
        return old.kind == FLOAT and new.kind == INTEGER
    if op <= ops.SITOFP:
        return old.kind == INTEGER and new.kind == FLOAT
    if op == ops.PTRTOINT:
        return old.kind == POINTER and new.kind == INTEGER
    return new.kind == POINTER and old is not new and old.kind == (INTEGER if op == ops.INTTOPTR else POINTER)


def _structure_fits(value: Value) -> bool:
    op, type, args = value.op, value.type, value.args
    if op == ops.PHI:
        return _all_are(args, type)
    if op == ops.AGGREGATE:
        if not VECTOR <= type.kind <= types.STRUCT or len(args) != type.count:
            return False
        return all(args[index].type is type.member(index) for index in range(len(args)))
    first = args[0].type
    if op == ops.EXTRACTVALUE:
        return type is not types.VOID and type is member_at(first, value.indices)
    second = args[1].type
    if op == ops.SELECT:
        return second is type and args[2].type is type and (first is I1 or first is types.shaped_like(type, I1))
    if op == ops.PTRADD:
        return type is first and type.scalar.kind == POINTER and _is_like(second, type, INTEGER)
    if op == ops.INSERTVALUE:
        return type is first and second is member_at(first, value.indices)
    if first.kind != VECTOR:
        return False
    if op == ops.EXTRACTELEMENT:
        return type is first.scalar and second.kind == INTEGER
    if op == ops.INSERTELEMENT:
        return type is first and second is first.scalar and args[2].type.kind == INTEGER
    lanes = value.indices
    return second is first and type.scalar is first.scalar and type.count == len(lanes) and max(lanes) < 2 * first.count


def _word_types_fit(value: Value) -> bool:
    op, type, args = value.op, value.type, value.args
    if op == ops.TUPLE:
        return _all_are(args, I32) and len(args) == type.words
    if op == ops.WORD:
        return type is I32 and 0 <= value.imm < args[0].type.words
    if op == ops.WIDEN:
        return type is I32 and args[0].type.bits == 16
    if op == ops.NARROW:
        return type.bits == 16 and args[0].type is I32
    return op != ops.HOLD or args[0].type is type


def _effect_fits(value: Value) -> bool:
    op, type, args = value.op, value.type, value.args
    if op == ops.BRANCH:
        return args[0].type is I1
    if op == ops.SWITCH:
        cases = {arg.imm for arg in args[1:] if arg.op == ops.CONST}
        return args[0].type.kind == INTEGER and _all_are(args, args[0].type) and len(cases) == len(args) - 1
    if not ops.LOAD <= op <= ops.CMPXCHG:
        return True
    accessed = type if op == ops.LOAD else args[1].type
    if (args[0].type.kind != POINTER and args[0].type is not I32) or not INTEGER <= accessed.kind <= types.STRUCT:
        return False
    if value.flags & ops.MONOTONIC and (accessed.kind > VECTOR or accessed.bits != 8 * accessed.size):
        return False
    if op == ops.ATOMIC:
        kind = ops.ATOMIC_KINDS[value.indices[0]]
        fits = accessed.scalar.kind == FLOAT if kind.startswith("f") else accessed.kind == INTEGER
        return type is accessed and (fits or kind == "xchg")
    return op != ops.CMPXCHG or (args[2].type is accessed and accessed.kind in (INTEGER, POINTER))
