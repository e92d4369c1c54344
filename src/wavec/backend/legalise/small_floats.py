"""Conversions to and from floats of 8 bits and fewer, and those that round stochastically.

A result that fills part of a register goes into an older value. A constant says which part, or which part of a source.
"""

from wavec.backend.legalise.arithmetic import first_opcode, issue_as
from wavec.backend.legalise.lowering import Handler, Lowering
from wavec.ir.values import Value
from wavec.isa.opcode import HAS_SDWA
from wavec.native import Final

_BITS: Final = {"f32": 32, "f16": 16, "bf16": 16, "fp8": 8, "bf8": 8, "fp6": 6, "bf6": 6, "fp4": 4}
_COUNTS: Final = {"pk": 2, "pk32": 32, "2xpk16": 32}
_FIRST_WORD_SELECTOR: Final = 4  # of SDWA; those before it are bytes


def _name(b: Lowering, call: Value) -> str:
    return first_opcode(b, call, ["v_" + call.text.removeprefix("amdgcn.").replace(".", "_")])


def _result_part(bits: int, index: int) -> int:
    """As op_sel."""
    return (index & 3) << 2 if bits == 8 else (index & 1) << 3


def _widen(b: Lowering, call: Value, args: list[Value]) -> Value:
    template, part, is_pair = b.instruction(_name(b, call)), args[1].imm & 3, ".pk." in call.text
    if not template.opcode.flags & HAS_SDWA:
        template.op_sel = part
    elif part or (b.chip.has_fp8_widening_bug and not is_pair):
        template.fields = {"src0_sel": part + (_FIRST_WORD_SELECTOR if is_pair else 0)}
    return issue_as(b, template, call.type, args[:1])


def _narrow(b: Lowering, call: Value, args: list[Value]) -> Value:
    template = b.instruction(_name(b, call) + "_tied")
    template.op_sel = _result_part(16 if ".pk." in call.text else 8, args[3].imm)
    return issue_as(b, template, call.type, args[:3])


def _convert_by_name(b: Lowering, call: Value, args: list[Value]) -> Value:
    """gfx950's conversions have the older value first, and the source's part before the result's."""
    name = _name(b, call)
    words = name.split("_")
    count = _COUNTS.get(words[-3], 1)
    written, read = count * _BITS[words[-2]], count * _BITS[words[-1]]
    template = b.instruction(name + ("_tied" if written < 32 else ""))
    taken = len(template.opcode.srcs)
    if read < 32 and read < written:
        template.op_sel = args[taken].imm & 3
    if written >= 32:
        return issue_as(b, template, call.type, args[:taken])
    template.op_sel |= _result_part(written, args[-1].imm)
    return issue_as(b, template, call.type, [*args[1:taken], args[0]])


HANDLERS: Final[dict[str, Handler]] = {
    **{f"amdgcn.cvt.{stem}.{small}": _widen for stem in ("f32", "pk.f32") for small in ("fp8", "bf8")},
    **{f"amdgcn.cvt.{stem}.{small}.f32": _narrow for stem in ("pk", "sr") for small in ("fp8", "bf8")},
    "amdgcn.cvt.scalef32": _convert_by_name,
    "amdgcn.cvt.sr.bf16.f32": _convert_by_name,
    "amdgcn.cvt.sr.f16.f32": _convert_by_name,
}
