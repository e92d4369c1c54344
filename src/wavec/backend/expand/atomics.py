"""Atomic operations that are no single instruction: compare-and-swap loops, parts of words, and private memory."""

from wavec.backend.expand.cursor import Cursor
from wavec.backend.forms.memory_forms import atomic_name, is_trusted, kind_of, memory_prefix
from wavec.backend.legalise.memory_model import scope_name
from wavec.errors import CompileError
from wavec.ir import ops, types
from wavec.ir.offsets import index_type
from wavec.ir.types import F32, I1, I32, INTEGER, POINTER, VOID, Type
from wavec.ir.values import Value, constant
from wavec.native import Final

BINARY_OPS: Final = {
    "add": ops.ADD, "sub": ops.SUB, "and": ops.AND, "or": ops.OR, "xor": ops.XOR, "max": ops.SMAX, "min": ops.SMIN,
    "umax": ops.UMAX, "umin": ops.UMIN, "usub_sat": ops.USUBSAT, "fadd": ops.FADD, "fsub": ops.FSUB,
    "fmax": ops.MAXNUM, "fmin": ops.MINNUM, "fmaximum": ops.MAXIMUM, "fminimum": ops.MINIMUM,
}  # fmt: skip
_UNSAFE_FLOAT_ATOMICS: Final = ops.NO_FINE_GRAINED | ops.NO_REMOTE | ops.IGNORE_DENORMALS


def expand_atomic(c: Cursor, atomic: Value) -> Value:
    """Takes an ATOMIC or CMPXCHG that is in no block, and whose `uses` are counted."""
    type, space = atomic.args[1].type, atomic.args[0].type.space
    if is_one_instruction(c, atomic):
        return _place(c, atomic)
    if type.bits not in (8, 16, 32, 64) or atomic.imm < type.size:
        what = f"an atomic operation on {type.name} with alignment {atomic.imm}"
        raise CompileError(f"{what} is not supported", c.position)
    if space == types.PRIVATE:
        return _without_atomicity(c, atomic)
    if _may_miss_scratch(atomic):
        return _by_space(c, atomic, types.PRIVATE, types.FLAT)
    kind = kind_of(atomic)
    if kind == "sub" and type.bits >= 32:
        return _place(
            c, _variant(atomic, "add", [atomic.args[0], c.binary(ops.SUB, constant(type, 0), atomic.args[1])])
        )
    if space == types.FLAT and kind == "fadd" and type is F32 and _is_native(c, atomic, types.GLOBAL):
        if atomic.flags & ops.NOT_PRIVATE:
            return _by_space(c, atomic, types.LOCAL, types.GLOBAL)
        return _by_space(c, atomic, types.PRIVATE, types.FLAT)
    return _on_part_of_word(c, atomic) if type.bits < 32 else _swap_loop(c, atomic, atomic.args[0], None)


def is_one_instruction(c: Cursor, atomic: Value) -> bool:
    space = atomic.args[0].type.space
    if space == types.PRIVATE or atomic.imm < atomic.args[1].type.size or _may_miss_scratch(atomic):
        return False
    return _is_native(c, atomic, space)


def _may_miss_scratch(atomic: Value) -> bool:
    """A flat atomic of 64 bits does nothing if its address is private."""
    is_wide = atomic.args[1].type.bits == 64
    return is_wide and atomic.args[0].type.space == types.FLAT and not atomic.flags & ops.NOT_PRIVATE


def _is_native(c: Cursor, atomic: Value, space: int) -> bool:
    kind, type, flags = kind_of(atomic), atomic.args[1].type, atomic.flags
    if not atomic_name(c.chip, memory_prefix(c.chip, space, "amdhsa" in c.module.triple), kind, type, atomic.uses > 0):
        return kind == "cmpxchg" and type.bits in (32, 64)  # the legaliser refuses it
    if c.target.denormals(F32) == 0:
        flags |= ops.IGNORE_DENORMALS
    if kind.startswith("f") and c.function.attributes.get("amdgpu-unsafe-fp-atomics") == "true":
        flags |= _UNSAFE_FLOAT_ATOMICS
    return space == types.LOCAL or is_trusted(c.chip, kind, type, flags, not scope_name(atomic.text))


def _variant(atomic: Value, kind: str, args: list[Value]) -> Value:
    """Another operation with the same ordering."""
    type = args[1].type
    if kind == "cmpxchg":
        new = Value(ops.CMPXCHG, types.struct([type, I1]), args, type.size, atomic.flags, atomic.position)
    else:
        new = Value(ops.ATOMIC, type, args, type.size, atomic.flags, atomic.position)
        new.indices = [ops.ATOMIC_KINDS.index(kind)]
    new.text, new.uses = atomic.text, atomic.uses
    return new


def _place(c: Cursor, atomic: Value) -> Value:
    return c.block.append(_variant(atomic, kind_of(atomic), atomic.args.copy()))


def _by_space(c: Cursor, atomic: Value, segment: int, otherwise: int) -> Value:
    """Test whether a flat address lies in `segment`."""
    test = "amdgcn.is.private" if segment == types.PRIVATE else "amdgcn.is.shared"
    other = c.begin_if(c.intrinsic(test, I1, [atomic.args[0]]))
    offset = c.emit(ops.PTRTOINT, I32, [atomic.args[0]])
    inside = _at(c, atomic, c.emit(ops.INTTOPTR, types.pointer(segment), [offset]))
    other = c.otherwise(other)
    pointer = atomic.args[0]
    outside = _at(c, atomic, c.emit(ops.ADDRSPACECAST, types.pointer(otherwise), [pointer]) if otherwise else pointer)
    c.end_if(other)
    return c.phi([outside, inside])


def _at(c: Cursor, atomic: Value, pointer: Value) -> Value:
    moved = _variant(atomic, kind_of(atomic), [pointer, *atomic.args[1:]])
    moved.flags |= ops.NOT_PRIVATE
    return expand_atomic(c, moved)


def _without_atomicity(c: Cursor, atomic: Value) -> Value:
    pointer, volatile = atomic.args[0], atomic.flags & ops.VOLATILE
    old = c.emit(ops.LOAD, atomic.args[1].type, [pointer], atomic.imm, volatile)
    c.emit(ops.STORE, VOID, [pointer, _updated(c, atomic, old)], atomic.imm, volatile)
    return _result(c, atomic, old)


def _result(c: Cursor, atomic: Value, old: Value) -> Value:
    if atomic.op == ops.ATOMIC:
        return old
    return c.emit(ops.AGGREGATE, atomic.type, [old, c.compare(ops.EQ, old, atomic.args[1])])


def _updated(c: Cursor, atomic: Value, old: Value) -> Value:
    """What the operation leaves in memory that held `old`."""
    kind, data = kind_of(atomic), atomic.args[1]
    if kind in BINARY_OPS:
        return c.binary(BINARY_OPS[kind], old, data)
    if kind == "xchg":
        return data
    if kind == "cmpxchg":
        return c.select(c.compare(ops.EQ, old, data), atomic.args[2], old)
    if kind == "nand":
        return c.with_constant(ops.XOR, c.binary(ops.AND, old, data), -1)
    if kind == "uinc_wrap":
        return c.select(c.compare(ops.ULT, old, data), c.with_constant(ops.ADD, old, 1), constant(old.type, 0))
    if kind == "udec_wrap":
        less = c.with_constant(ops.ADD, old, -1)  # from zero it wraps, and so is not below anything
        return c.binary(ops.UMIN, less, data)
    return c.select(c.compare(ops.ULT, old, data), old, c.binary(ops.SUB, old, data))


def _on_part_of_word(c: Cursor, atomic: Value) -> Value:
    pointer, shift = atomic.args[0], constant(I32, 0)
    if atomic.imm < 4:
        skipped = c.with_constant(ops.AND, c.emit(ops.PTRTOINT, I32, [pointer]), 3)
        back = c.resize(c.binary(ops.SUB, constant(I32, 0), skipped), index_type(pointer.type), ops.SEXT)
        pointer, shift = c.emit(ops.PTRADD, pointer.type, [pointer, back], 1), c.with_constant(ops.SHL, skipped, 3)
    kind, data = kind_of(atomic), atomic.args[1]
    if kind not in ("and", "or", "xor"):
        return _swap_loop(c, atomic, pointer, shift)
    widened = _insert(c, constant(I32, -1 if kind == "and" else 0), data, shift)
    return _extract(c, expand_atomic(c, _variant(atomic, kind, [pointer, widened])), data.type, shift)


def _swap_loop(c: Cursor, atomic: Value, pointer: Value, shift: Value | None) -> Value:
    """Retry until memory still holds what the new value was computed from. `shift` places a field in its word."""
    type = atomic.args[1].type
    bits = types.integer(max(32, type.bits))
    guess = c.emit(ops.LOAD, bits, [pointer], bits.size)
    header = c.begin_loop()
    expected = c.phi([guess])
    new = _insert(c, expected, _updated(c, atomic, _extract(c, expected, type, shift)), shift)
    swap = c.block.append(_variant(atomic, "cmpxchg", [pointer, expected, new]))
    found = c.member(swap, 0)
    expected.args.append(found)
    c.end_loop(header, c.member(swap, 1))
    return _result(c, atomic, _extract(c, found, type, shift))


def _extract(c: Cursor, bits: Value, type: Type, shift: Value | None) -> Value:
    if shift is not None:
        bits = c.resize(c.binary(ops.LSHR, bits, shift), types.integer(type.bits))
    return bits if type.kind == INTEGER else c.emit(ops.INTTOPTR if type.kind == POINTER else ops.BITCAST, type, [bits])


def _insert(c: Cursor, old: Value, value: Value, shift: Value | None) -> Value:
    type = value.type
    if type.kind != INTEGER:
        value = c.emit(ops.PTRTOINT if type.kind == POINTER else ops.BITCAST, types.integer(type.bits), [value])
    if shift is None:
        return value
    others = c.with_constant(ops.XOR, c.binary(ops.SHL, constant(I32, value.type.mask), shift), -1)
    return c.binary(ops.OR, c.binary(ops.AND, old, others), c.binary(ops.SHL, c.resize(value, I32), shift))
