"""Calls, in LLVM's conventions."""

from __future__ import annotations

from typing import Final

from wavec.backend.legalise import convention, inputs, stack
from wavec.backend.legalise.convention import ON_STACK, Places
from wavec.backend.legalise.lowering import Lowering, legal_type
from wavec.backend.legalise.parts import words_of
from wavec.backend.legalise.pinned import Pinned
from wavec.errors import CompileError
from wavec.ir import ops
from wavec.ir.module import Function
from wavec.ir.types import I8, I32, VOID, vector
from wavec.ir.values import DIVERGENT, Attributes, CallSite, Value, undef
from wavec.isa.operands import FIRST_VGPR, SGPR, Operand, physical
from wavec.mir import pseudo
from wavec.mir.function import SHADER

_COPY_STEP: Final = 16


def lower_call(b: Lowering, call: Value) -> Value:
    """The callee is the same in all lanes, as the expansion of indirect calls sees to. A tail call returns here."""
    site, target = call.site, _without_casts(call.args[0])
    assert site is not None
    if target.op == ops.UNDEF or (target.op == ops.CONST and target.imm == 0):
        return undef(legal_type(call.type))
    callee = _callee_of(b, call)
    is_graphics = site.convention == "amdgpu_gfx"
    _check_callable(b, site, callee)
    b.output.callees.append("" if callee is None else callee.name)
    pinned = Pinned()
    pinned.take(Operand(SGPR, 2), words_of(b, b.legal(call.args[0])))
    for name in inputs_needed(b, call):
        inputs.pass_on(b, name, pinned)
    dimensions = workitem_ids_needed(b, call)
    if dimensions:
        pinned.take_in(inputs.PASSED_WORKITEM_IDS, inputs.packed_workitem_ids(b, dimensions))
    places = Places(b, is_graphics)
    room: Value | None = None
    if convention.returns_in_memory(b, call.type, is_graphics):
        room = stack.reserve(b, call.type.size, call.type.align)
        pinned.take_in(places.next_register(False), room)
    else:
        pinned.results = [physical(FIRST_VGPR + n) for n in range(len(convention.register_types(b, call.type)))]
    for index in range(len(site.params)):
        _pass(b, b.legal(call.args[index + 1]), _attributes_of(site, callee, index), places, pinned)
    words = pinned.issue(b, pseudo.CALL, DIVERGENT, {"amdgpu_gfx": 1} if is_graphics else None)
    if room is not None:
        return stack.load_private(b, room, 0, call.type, call.type.align)
    if call.type is VOID:
        return undef(VOID)
    convention.note_extension(words, call.type, site.result)
    return convention.from_registers(b, call.type, words)


def _without_casts(target: Value) -> Value:
    while target.op in (ops.BITCAST, ops.ADDRSPACECAST):
        target = target.args[0]
    return target


def _callee_of(b: Lowering, call: Value) -> Function | None:
    target = _without_casts(call.args[0])
    return b.module.functions.get(target.text) if target.op == ops.SYMBOL else None


def _check_callable(b: Lowering, site: CallSite, callee: Function | None) -> None:
    for name in (site.convention, site.convention if callee is None else callee.convention):
        if name not in convention.CALLABLE_CONVENTIONS:
            raise CompileError(f"a function of the convention {name} cannot be called", b.position)
    if callee is not None and callee.variadic:
        b.refuse("a call with variable arguments")
    if b.output.kind == SHADER and site.convention != "amdgpu_gfx":
        raise CompileError("a shader can call only amdgpu_gfx functions", b.position)


def _attributes_of(site: CallSite, callee: Function | None, index: int) -> Attributes:
    """Those of the call and those of the callee both count."""
    own = site.params[index]
    if callee is None or len(callee.params) != len(site.params) or not callee.params[index].table:
        return own
    return Attributes({**callee.params[index].table, **own.table}, own.pointee or callee.params[index].pointee)


def inputs_needed(b: Lowering, call: Value) -> list[str]:
    """Of `inputs.PASSED_IN`."""
    return [name for name in inputs.PASSED_IN if _may_read(b, call, name)]


def workitem_ids_needed(b: Lowering, call: Value) -> int:
    """In how many dimensions."""
    return max([0] + [n + 1 for n in range(3) if _may_read(b, call, "workitem_id_" + "xyz"[n])])


def _may_read(b: Lowering, call: Value, name: str) -> bool:
    site, callee = call.site, _callee_of(b, call)
    assert site is not None
    if site.convention == "amdgpu_gfx" or b.function.convention == "amdgpu_gfx" or b.output.kind == SHADER:
        return False
    if callee is not None and callee.name in b.linkage.interfaces:
        return name in b.linkage.interfaces[callee.name].inputs
    promise = "amdgpu-no-" + name.replace("_", "-")
    promised = site.attributes.has(promise) or b.function.attributes.has(promise)
    return not promised and (callee is None or not callee.attributes.has(promise))


def _pass(b: Lowering, value: Value, attributes: Attributes, places: Places, pinned: Pinned) -> None:
    if attributes.has("byval") and attributes.pointee is not None:
        align = convention.alignment_of(attributes)
        copy = stack.stack_address(b, "outgoing", places.next_bytes(attributes.pointee.size, align), 4)
        _copy(b, copy, value, attributes.pointee.size, align)
        return
    for part in convention.to_registers(b, value, attributes):
        register = places.next_register(attributes.has("inreg"))
        offset = places.next_bytes(4, 4) if register == ON_STACK else 0
        if part.op == ops.UNDEF:
            continue
        if register == ON_STACK:
            stack.store_private(b, stack.stack_address(b, "outgoing", 0, 4), offset, part, 4)
        else:
            pinned.take_in(register, part)


def _copy(b: Lowering, target: Value, source: Value, size: int, align: int) -> None:
    for offset in range(0, size, _COPY_STEP):
        count = min(_COPY_STEP, size - offset)
        type = vector(I8, count) if count & 3 else vector(I32, count >> 2)
        stack.store_private(b, target, offset, stack.load_private(b, source, offset, type, min(align, 4)), 4)
