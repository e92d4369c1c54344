"""Intrinsics that are plain arithmetic, or whose results are partly known."""

from wavec.facts.known_bits import maximum
from wavec.ir import ops
from wavec.ir.types import I1, INTEGER, Type, integer
from wavec.ir.values import Value, constant
from wavec.native import Final
from wavec.optimise.builder import Builder, hash_of_args

WORKITEM_IDS: Final = ("amdgcn.workitem.id.x", "amdgcn.workitem.id.y", "amdgcn.workitem.id.z")
_OVERFLOWING: Final = {"add": ops.ADD, "sub": ops.SUB, "mul": ops.MUL}
_LOWER_COUNTS: Final = ("amdgcn.mbcnt.lo", "v_mbcnt_lo_u32_b32")
_UNSHARED: Final = ops.READS | ops.WRITES | ops.CONVERGENT


def simplify_intrinsic(builder: Builder, value: Value) -> Value:
    name = value.text
    if name in WORKITEM_IDS:
        largest = builder.target.max_workitem_id(WORKITEM_IDS.index(name))
        if largest == 0:
            return constant(value.type, 0)
        value.zeros |= value.type.mask & -(1 << largest.bit_length())
    elif name == "amdgcn.wavefrontsize":
        return constant(value.type, builder.chip.wave_size)
    elif name in INTEGER_FORMULAS and value.args[0].type.kind == INTEGER:
        results = INTEGER_FORMULAS[name](builder, name, value.type, value.args)
        return results[0] if len(results) == 1 else builder.make(ops.AGGREGATE, value.type, results)
    elif name.startswith("amdgcn.mbcnt."):
        bound_lane_count(value, name[-2:], builder.chip.wave_size)
    return builder.append(value) if value.flags & _UNSHARED else _shared(builder, value)


def _shared(builder: Builder, call: Value) -> Value:
    """The call, or an equal one that dominates it."""
    key = ~hash_of_args(sum(call.text.encode()), call.args)  # the builder's own keys are not negative
    earlier = builder.table.get(key)
    if earlier is not None and earlier.text == call.text and earlier.flags == call.flags:
        if all(arg.op != ops.METADATA for arg in call.args) and builder.may_reuse(earlier, call):
            return earlier
    builder.table[key] = call
    return builder.append(call)


def bound_lane_count(count: Value, half: str, wave_size: int) -> None:
    """Notes the leading zeros of an mbcnt."""
    start = count.args[1]
    is_second_half = half == "hi" and start.op == ops.INTRINSIC and start.text in _LOWER_COUNTS
    if is_second_half:
        largest = maximum(start.args[1]) + wave_size - 1
    else:
        largest = maximum(start) + (32 if half == "lo" and wave_size == 64 else 31)
    count.zeros |= count.type.mask & -(1 << largest.bit_length())


def _with_overflow(builder: Builder, name: str, type: Type, args: list[Value]) -> list[Value]:
    a, b = args[0], args[1]
    op, type = _OVERFLOWING[name[1:4]], a.type
    result, zero = builder.binary(op, a, b), constant(type, 0)
    if op == ops.MUL:
        high = builder.binary(ops.UMULH if name[0] == "u" else ops.SMULH, a, b)
        expected = zero if name[0] == "u" else builder.with_constant(ops.ASHR, result, type.bits - 1)
        return [result, builder.compare(ops.NE, high, expected)]
    if name[0] == "u":
        return [result, builder.make(ops.CARRY if op == ops.ADD else ops.BORROW, I1, [a, b, constant(I1, 0)])]
    moved = builder.compare(ops.SLT, result, a) if op == ops.ADD else builder.compare(ops.SLT, a, result)
    return [result, builder.binary(ops.XOR, builder.compare(ops.SLT, b, zero), moved)]


def _three_way_comparison(builder: Builder, name: str, type: Type, args: list[Value]) -> list[Value]:
    less = ops.ULT if name[0] == "u" else ops.SLT
    above = builder.convert(ops.ZEXT, type, builder.compare(less, args[1], args[0]))
    return [builder.select(builder.compare(less, args[0], args[1]), constant(type, -1), above)]


def _saturating_shift(builder: Builder, name: str, type: Type, args: list[Value]) -> list[Value]:
    shifted = builder.binary(ops.SHL, args[0], args[1])
    restored = builder.binary(ops.LSHR if name[0] == "u" else ops.ASHR, shifted, args[1])
    limit = constant(type, -1)
    if name[0] == "s":
        limit = builder.with_constant(ops.XOR, builder.with_constant(ops.ASHR, args[0], type.bits - 1), type.mask >> 1)
    return [builder.select(builder.compare(ops.EQ, restored, args[0]), shifted, limit)]


def _fixed_point(builder: Builder, name: str, type: Type, args: list[Value]) -> list[Value]:
    """In twice the width, where nothing overflows. Products round down, and quotients towards zero."""
    is_signed, scale, wide = name[0] == "s", args[2].imm, integer(2 * type.bits)
    a, b = (builder.convert(ops.SEXT if is_signed else ops.ZEXT, wide, arg) for arg in args[:2])
    if name[1:4] == "mul":
        result = builder.with_constant(ops.ASHR if is_signed else ops.LSHR, builder.binary(ops.MUL, a, b), scale)
    else:
        result = builder.binary(ops.SDIV if is_signed else ops.UDIV, builder.with_constant(ops.SHL, a, scale), b)
    if name.endswith(".sat") and is_signed:
        result = builder.with_constant(ops.SMIN, result, type.mask >> 1)
        result = builder.with_constant(ops.SMAX, result, ~(type.mask >> 1))
    elif name.endswith(".sat"):
        result = builder.with_constant(ops.UMIN, result, type.mask)
    return [builder.convert(ops.TRUNC, type, result)]


# Each takes scalars, and gives the results of the intrinsic's signed or unsigned form.
INTEGER_FORMULAS: Final = {
    sign + stem: formula
    for stems, formula in (
        ("add.with.overflow sub.with.overflow mul.with.overflow", _with_overflow),
        ("cmp", _three_way_comparison),
        ("shl.sat", _saturating_shift),
        ("mul.fix mul.fix.sat div.fix div.fix.sat", _fixed_point),
    )
    for stem in stems.split()
    for sign in "su"
}
