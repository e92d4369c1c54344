"""Which operations the scalar unit can do, as the selection rules say."""

from wavec.ir import ops
from wavec.ir.values import Value
from wavec.isa.opcode import SALU
from wavec.rules.matcher import Matcher


def has_scalar_form(selector: Matcher, value: Value) -> bool:
    """Whether `value` stays scalar when its arguments are."""
    if value.op >= ops.TUPLE or value.op in (ops.BITCAST, ops.FREEZE):
        return value.op != ops.MACHINE or selector.target.chip.opcode(value.text).unit == SALU
    for candidate in reversed(selector.index.candidates(value.op)):  # the plainest rules come last
        if candidate.is_scalar and selector.fits(candidate, value):
            return True
    return False
