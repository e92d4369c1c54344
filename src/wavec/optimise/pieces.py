"""Takes values apart and puts them together by their bytes, as a trip through memory would."""

from wavec.ir import ops, types
from wavec.ir.types import I32, POINTER, VECTOR, Type
from wavec.ir.values import Value, constant, undef
from wavec.optimise.editor import Editor


def is_plain(type: Type) -> bool:
    """Whether a value of this type is just its bytes."""
    scalar = type.scalar
    return type.kind <= VECTOR and scalar.bits % 8 == 0 and (scalar.kind != POINTER or scalar.bits <= 64)


def lowest_bit(number: int) -> int:
    return number & -number


def alignment_at(align: int, distance: int) -> int:
    """What is left of an alignment at this distance from the aligned address."""
    return lowest_bit(align | distance)


def promised_alignment(call: Value, place: int) -> int:
    """Of the pointer at this place among an intrinsic's arguments."""
    return 1 if call.site is None else int(call.site.params[place].get("align", "1"))


def _as_integers(type: Type) -> Type:
    return types.shaped_like(type, types.integer(type.scalar.bits))


def reinterpret(editor: Editor, value: Value, type: Type) -> Value:
    if value.type is type:
        return value
    if value.op == ops.CONST and type.kind < VECTOR:
        return constant(type, value.imm)
    if value.type.scalar.kind == POINTER:
        value = editor.emit(ops.PTRTOINT, _as_integers(value.type), [value])
    bits = _as_integers(type) if type.scalar.kind == POINTER else type
    if value.type is not bits:
        value = editor.emit(ops.BITCAST, bits, [value])
    return value if bits is type else editor.emit(ops.INTTOPTR, type, [value])


def extract(editor: Editor, value: Value, start: int, type: Type) -> Value:
    """The `type` that begins `start` bytes into the value."""
    size, whole = type.store_size, value.type
    if size == whole.store_size:
        return reinterpret(editor, value, type)
    if whole.kind == VECTOR:
        width = whole.scalar.store_size
        lane = start // width
        if start % width + size <= width:
            return extract(editor, _element(editor, value, lane), start % width, type)
        if start % width == 0 and size % width == 0:
            lanes = editor.emit(ops.SHUFFLE, types.vector(whole.scalar, size // width), [value, undef(whole)])
            lanes.indices = list(range(lane, lane + size // width))
            return reinterpret(editor, lanes, type)
    bits = reinterpret(editor, value, types.integer(whole.bits))
    if start:
        bits = editor.emit(ops.LSHR, bits.type, [bits, constant(bits.type, 8 * start)])
    return reinterpret(editor, editor.resize(bits, types.integer(type.bits)), type)


def _element(editor: Editor, vector: Value, lane: int) -> Value:
    if vector.op == ops.AGGREGATE:
        return vector.args[lane]
    return editor.emit(ops.EXTRACTELEMENT, vector.type.scalar, [vector, constant(I32, lane)])


def concatenate(editor: Editor, parts: list[Value], type: Type) -> Value:
    """The `type` that has the bytes of the parts, lowest first."""
    if len(parts) == 1:
        return reinterpret(editor, parts[0], type)
    element = type.scalar
    if any(part.type.bits % element.bits for part in parts):
        width = 4
        for part in parts:
            width = alignment_at(width, part.type.store_size)
        element = types.integer(8 * width)
    lanes = [
        extract(editor, part, start, element)
        for part in parts
        for start in range(0, part.type.store_size, element.store_size)
    ]
    return reinterpret(editor, editor.emit(ops.AGGREGATE, types.vector(element, len(lanes)), lanes), type)
