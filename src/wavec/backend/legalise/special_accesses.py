"""Memory intrinsics that stand for one particular instruction, and hints that need none."""

from wavec.backend.legalise.addresses import address_of
from wavec.backend.legalise.atomics import issue_atomic
from wavec.backend.legalise.lowering import Handler, Lowering
from wavec.backend.legalise.memory import Access
from wavec.backend.legalise.modes import lds_base
from wavec.ir import ops, types
from wavec.ir.types import I32, VOID
from wavec.ir.values import Value, undef
from wavec.isa.instruction import ORDERED
from wavec.native import Final

_ATOMICS: Final = {"fmin.num": "fmin", "fmax.num": "fmax", "ordered.add.b64": "ordered_add"}


def _named_atomic(b: Lowering, call: Value, args: list[Value]) -> Value:
    access, address = Access(call.args[0].type.space, ORDERED), address_of(b.legal(call.args[0]))
    return issue_atomic(b, access, address, _ATOMICS[call.text.partition(".atomic.")[2]], args[1:], call.uses > 0)


def _counter(b: Lowering, call: Value, args: list[Value]) -> Value:
    """ds.append and ds.consume, whose address is in M0."""
    if call.args[0].type.space != types.LOCAL:
        b.refuse(f"llvm.{call.text} on the global data share")
    place = lds_base(b, address_of(b.legal(call.args[0])), 0xFFFF)
    template = b.instruction("ds_" + call.text.rpartition(".")[2])
    template.offset, template.alias = place.offset, ORDERED
    return b.issue(template, I32, [place.base], ops.WRITES)


def _invalidate(b: Lowering, call: Value, args: list[Value]) -> Value:
    return b.effect(call.text.removeprefix("amdgcn.").replace(".", "_"), [])


def _drop_hint(b: Lowering, call: Value, args: list[Value]) -> Value:
    return undef(VOID)


HANDLERS: Final[dict[str, Handler]] = {
    **{f"amdgcn.{space}.atomic.{name}": _named_atomic for space in ("global", "flat") for name in _ATOMICS},
    "amdgcn.ds.append": _counter,
    "amdgcn.ds.consume": _counter,
    "amdgcn.buffer.wbinvl1": _invalidate,
    "prefetch": _drop_hint,
    "amdgcn.s.prefetch.data": _drop_hint,
    "amdgcn.s.buffer.prefetch.data": _drop_hint,
}
