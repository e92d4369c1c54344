"""llvm.amdgcn.fmed3 and llvm.amdgcn.cvt.pkrtz."""

from wavec.backend.legalise.lowering import Handler, Lowering
from wavec.backend.legalise.parts import native
from wavec.facts.float_facts import never_nan
from wavec.facts.fold import float_bits, float_value
from wavec.ir import ops
from wavec.ir.types import F32, V2F16
from wavec.ir.values import SCALAR, Value, constant
from wavec.native import Final


def _median(b: Lowering, call: Value, args: list[Value]) -> Value:
    type = call.type
    args = [constant(type, 0) if arg.op == ops.UNDEF else arg for arg in args]
    if all(arg.op == ops.CONST and never_nan(arg) for arg in args):
        ranked = sorted([(float_value(arg.imm, type), arg.imm) for arg in args])
        return constant(type, ranked[1][1])
    limits = [0, float_bits(1.0, type)]
    for index, x in enumerate(args):
        if sorted([arg.imm for arg in args[:index] + args[index + 1 :] if arg.op == ops.CONST]) != limits:
            continue
        if x.op == ops.CONST and not never_nan(x):
            return constant(type, 0)  # with a NaN among them, the median is the least number
        if b.target.mode.dx10_clamp or call.flags & ops.NNAN or never_nan(x):
            return b.unary(ops.CLAMP, x, call.flags & ops.FAST)
    if b.has(f"v_med3_f{type.bits}"):
        return b.machine(f"v_med3_f{type.bits}", type, args)
    median = b.machine("v_med3_f32", F32, [native(b, ops.FPEXT, F32, [arg]) for arg in args])
    return native(b, ops.FPTRUNC, type, [median])


def _pack_toward_zero(b: Lowering, call: Value, args: list[Value]) -> Value:
    is_scalar = b.chip.has_scalar_floats and max(args[0].level, args[1].level) == SCALAR
    return b.machine("s_cvt_pk_rtz_f16_f32" if is_scalar else "v_cvt_pk_rtz_f16_f32", V2F16, args)


HANDLERS: Final[dict[str, Handler]] = {"amdgcn.fmed3": _median, "amdgcn.cvt.pkrtz": _pack_toward_zero}
