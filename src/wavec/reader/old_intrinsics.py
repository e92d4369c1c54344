"""Gives calls to the intrinsics of older LLVMs their present form."""

from wavec.ir import ops, types
from wavec.ir.spelling import ORDERINGS
from wavec.ir.values import Attributes, Block, CallSite, Value
from wavec.native import Final
from wavec.reader.intrinsics import find_intrinsic
from wavec.reader.operands import checked

_ATOMICS: Final = {
    "atomic.inc": "uinc_wrap", "atomic.dec": "udec_wrap", "ds.fadd": "fadd", "ds.fmin": "fmin", "ds.fmax": "fmax",
    "global.atomic.fadd": "fadd", "global.atomic.fmin": "fmin", "global.atomic.fmax": "fmax",
    "flat.atomic.fadd": "fadd", "flat.atomic.fmin": "fmin", "flat.atomic.fmax": "fmax",
    "global.atomic.csub": "usub_sat", "atomic.cond.sub": "usub_cond",
}  # fmt: skip
_BFLOAT_BITS: Final = types.vector(types.I16, 2)
_ORDERING_NUMBERS: Final = {2: "monotonic", 4: "acquire", 5: "release", 6: "acq_rel"}

# Each with its number of arguments.
_OPERATIONS: Final = {
    "ctlz": (ops.CTLZ, 1), "cttz": (ops.CTTZ, 1), "amdgcn.alignbit": (ops.FSHR, 3), "amdgcn.ldexp": (ops.LDEXP, 2),
}  # fmt: skip
_RENAMED: Final = {
    "r600.read.tidig": "amdgcn.workitem.id",
    "r600.read.tgid": "amdgcn.workgroup.id",
    "AMDGPU.barrier.local": "amdgcn.s.barrier",
    "AMDGPU.barrier.global": "amdgcn.s.barrier",
}


def _is_named(symbol: str, name: str) -> bool:
    return f"{symbol}.".startswith(f"llvm.{name}.")


def upgrade(symbol: str, call: Value, site: CallSite, block: Block) -> Value | None:
    """The new form of a call that no present intrinsic fits, if it is a known older one."""
    for name, kind in _ATOMICS.items():
        if _is_named(symbol, f"amdgcn.{name}") and len(call.args) in (2, 5):
            _make_atomic(call, kind)
            return _on_bfloats(call, block) if call.type is _BFLOAT_BITS and kind == "fadd" else call
    for name, (op, count) in _OPERATIONS.items():
        if _is_named(symbol, name) and len(call.args) == count:
            call.op, call.site = op, None
            return call
    for name, new_name in _RENAMED.items():
        symbol = symbol.replace(name, new_name)
    if symbol.startswith(("llvm.memcpy", "llvm.memmove", "llvm.memset")) and len(call.args) == 5:
        del call.args[3], site.params[3]  # the alignment, which is only a promise
    if symbol.startswith("llvm.masked.") and len(call.args) == 4:
        place = 1 if call.type is types.VOID else 0
        site.params[place] = Attributes({"align": str(call.args.pop(place + 1).imm or 1)})
        del site.params[place + 1]
    if _is_named(symbol, "amdgcn.make.buffer.rsrc") and len(call.args) == 4 and call.args[2].type is types.I32:
        call.args[2] = block.append(Value(ops.ZEXT, types.I64, [call.args[2]], 0, 0, call.position))
    intrinsic = find_intrinsic(symbol)
    if intrinsic is None or intrinsic.fault(call.type, call.args):
        return None
    call.op, call.text = ops.INTRINSIC, intrinsic.name
    call.flags |= intrinsic.flags
    return call


def _make_atomic(call: Value, kind: str) -> None:
    """The five-argument forms end with an ordering, a scope that was never obeyed, and `volatile`."""
    args = call.args
    ordering = _ORDERING_NUMBERS.get(args[2].imm, "seq_cst") if len(args) == 5 else "seq_cst"
    call.op, call.site, call.args = ops.ATOMIC, None, args[:2]
    call.indices = [ops.ATOMIC_KINDS.index(kind)]
    call.imm = call.type.align
    call.text = "agent"
    call.flags = ORDERINGS[ordering] | ops.NO_FINE_GRAINED | ops.NOT_PRIVATE
    if kind == "fadd" and call.type is types.F32:
        call.flags |= ops.IGNORE_DENORMALS
    if len(args) == 5 and args[4].imm:
        call.flags |= ops.VOLATILE


def _on_bfloats(atomic: Value, block: Block) -> Value:
    """Before LLVM had bfloat, these took and gave its bits."""
    pair = atomic.type = types.vector(types.BF16, 2)
    atomic.args[1] = block.append(checked(Value(ops.BITCAST, pair, [atomic.args[1]], 0, 0, atomic.position)))
    return Value(ops.BITCAST, _BFLOAT_BITS, [block.append(checked(atomic))], 0, 0, atomic.position)
