"""Reductions over the active lanes of a wave."""

from wavec.backend.expand.cursor import Cursor
from wavec.errors import CompileError
from wavec.ir import ops
from wavec.ir.types import FLOAT, I1, I32, INTEGER, Type, integer
from wavec.ir.values import DIVERGENT, Value, constant, undef
from wavec.native import Final

WAVE_REDUCE: Final = "amdgcn.wave.reduce."
_OPERATIONS: Final = {
    "add": ops.ADD, "sub": ops.ADD, "and": ops.AND, "or": ops.OR, "xor": ops.XOR,
    "min": ops.SMIN, "max": ops.SMAX, "umin": ops.UMIN, "umax": ops.UMAX,
    "fadd": ops.FADD, "fsub": ops.FADD, "fmin": ops.MINNUM, "fmax": ops.MAXNUM,
}  # fmt: skip


def expand_wave_reduce(c: Cursor, call: Value) -> Value:
    name, value = call.text.removeprefix(WAVE_REDUCE), call.args[0]
    op, type = _OPERATIONS[name], call.type
    if type.kind != (FLOAT if name[0] == "f" else INTEGER):
        raise CompileError(f"llvm.{call.text} of {type.name} is not supported", call.position)
    lanes = c.intrinsic("amdgcn.ballot", integer(c.chip.wave_size), [constant(I1, 1)], ops.CONVERGENT)
    if value.level == DIVERGENT:
        total = scan(c, op, value, lanes)[0]
    else:
        total = repeated(c, op, value, c.resize(c.emit(ops.CTPOP, lanes.type, [lanes]), I32))
    if name == "fsub":
        return c.emit(ops.FNEG, type, [total])
    return c.binary(ops.SUB, constant(type, 0), total) if name == "sub" else total


def repeated(c: Cursor, op: int, data: Value, count: Value) -> Value:
    """The operand that does the same as `count` times `data`. For the idempotent operations, `count` is not zero."""
    if op == ops.FADD:
        return c.binary(ops.FMUL, data, c.emit(ops.UITOFP, data.type, [count]))
    if op not in (ops.ADD, ops.SUB, ops.XOR):
        return data
    return c.binary(ops.MUL, data, c.resize(c.with_constant(ops.AND, count, 1) if op == ops.XOR else count, data.type))


def scan(c: Cursor, op: int, data: Value, active: Value) -> tuple[Value, Value | None]:
    """All lanes' data combined, and for each lane that of the lanes below it."""
    type = data.type
    header = c.begin_loop()
    left, total, below = c.phi([active]), c.phi([_identity(op, type)]), c.phi([undef(type)])
    lane = c.emit(ops.CTTZ, left.type, [left], 0, ops.ZERO_POISON)
    index = c.resize(lane, I32)
    below.args.append(c.intrinsic("amdgcn.writelane", type, [total, index, below], ops.CONVERGENT))
    total.args.append(c.binary(op, total, c.intrinsic("amdgcn.readlane", type, [data, index], ops.CONVERGENT)))
    left.args.append(c.binary(ops.XOR, left, c.binary(ops.SHL, constant(left.type, 1), lane)))
    c.end_loop(header, c.compare(ops.EQ, left.args[1], constant(left.type, 0)))
    return total.args[1], below.args[1]


def _identity(op: int, type: Type) -> Value:
    """For floats, the sign bit alone is minus zero, and all ones is a NaN."""
    if op in (ops.SMIN, ops.SMAX, ops.FADD):
        return constant(type, (type.mask >> 1) + (op != ops.SMIN))
    return constant(type, -1 if op in (ops.AND, ops.UMIN, ops.MINNUM, ops.MAXNUM) else 0)
