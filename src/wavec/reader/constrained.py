"""llvm.experimental.constrained.*. Float traps are off, so one that rounds to nearest is the plain operation."""

from wavec.errors import CompileError
from wavec.ir import ops
from wavec.ir.spelling import INTRINSIC_OPS
from wavec.ir.values import Value
from wavec.native import Final

CONSTRAINED: Final = "experimental.constrained."


def relax(call: Value, name: str) -> Value:
    """`name` is what follows CONSTRAINED."""
    settings = [arg.text for arg in call.args if arg.op == ops.METADATA]
    if any(setting.startswith("round.") and setting != "round.tonearest" for setting in settings):
        call.op, call.text = ops.INTRINSIC, CONSTRAINED + name
        call.flags |= ops.READS  # the rounding mode
        return call
    call.args = [arg for arg in call.args if arg.op != ops.METADATA]
    if name in ("fcmp", "fcmps"):
        _make_comparison(call, settings[0])
    elif name in INTRINSIC_OPS or name in ops.NAMES:
        call.op = INTRINSIC_OPS[name] if name in INTRINSIC_OPS else ops.NAMES.index(name)
    else:
        call.op, call.text = ops.INTRINSIC, name
        return call
    call.site = None
    return call


def _make_comparison(call: Value, predicate: str) -> None:
    if predicate[1:] in ("gt", "ge"):
        predicate = predicate.replace("g", "l")
        call.args.reverse()
    if "f" + predicate not in ops.NAMES[ops.FOEQ : ops.FCLASS]:
        raise CompileError(f"unknown float comparison '{predicate}'", call.position)
    call.op = ops.NAMES.index("f" + predicate)
