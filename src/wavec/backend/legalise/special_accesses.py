"""Memory intrinsics that stand for one particular instruction, and hints that need none."""

from __future__ import annotations

from wavec.backend.legalise.addresses import address_of
from wavec.backend.legalise.atomics import issue_atomic
from wavec.backend.legalise.lowering import Handler, Lowering
from wavec.backend.legalise.memory import Access, issue_access
from wavec.backend.legalise.modes import lds_base
from wavec.backend.legalise.parts import from_words, words_of
from wavec.ir import ops, types
from wavec.ir.types import I32, VOID, integer
from wavec.ir.values import DIVERGENT, Value, undef
from wavec.isa.instruction import MAY_ALIAS, ORDERED
from wavec.native import Final

_TRANSPOSED: Final = {
    "amdgcn.ds.read.tr4.b64": "load_b64_tr_b4", "amdgcn.ds.read.tr6.b96": "load_b96_tr_b6",
    "amdgcn.ds.read.tr8.b64": "load_b64_tr_b8", "amdgcn.ds.read.tr16.b64": "load_b64_tr_b16",
    "amdgcn.global.load.tr.b64": "load_tr_b64", "amdgcn.global.load.tr.b128": "load_tr_b128",
}  # fmt: skip
_ATOMICS: Final = {"fmin.num": "fmin", "fmax.num": "fmax", "ordered.add.b64": "ordered_add"}


def _transposed_load(b: Lowering, call: Value, args: list[Value]) -> Value:
    access, address = Access(call.args[0].type.space, MAY_ALIAS), address_of(b.legal(call.args[0]))
    loaded = issue_access(b, access, address, _TRANSPOSED[call.text], integer(call.type.bits), [])
    loaded.level = DIVERGENT
    if loaded.instruction is not None and loaded.instruction.opcode.defs[0].size != call.type.words:
        b.refuse(f"llvm.{call.text} of {call.type.name} with waves of {b.chip.wave_size}")
    return from_words(b, call.type, words_of(b, loaded))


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
    **dict.fromkeys(_TRANSPOSED, _transposed_load),
    **{f"amdgcn.{space}.atomic.{name}": _named_atomic for space in ("global", "flat") for name in _ATOMICS},
    "amdgcn.ds.append": _counter,
    "amdgcn.ds.consume": _counter,
    "amdgcn.buffer.wbinvl1": _invalidate,
    "prefetch": _drop_hint,
    "amdgcn.s.prefetch.data": _drop_hint,
    "amdgcn.s.buffer.prefetch.data": _drop_hint,
}
