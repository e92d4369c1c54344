"""Calls, in LLVM's conventions."""

from wavec.backend.legalise import convention, inputs, stack
from wavec.backend.legalise.convention import ON_STACK, Places
from wavec.backend.legalise.lowering import Lowering, legal_type
from wavec.backend.legalise.parts import from_words, words_of
from wavec.backend.legalise.pinned import Pinned
from wavec.errors import CompileError
from wavec.ir import ops
from wavec.ir.module import Function
from wavec.ir.types import I8, I32, VOID, vector
from wavec.ir.values import DIVERGENT, Attributes, CallSite, Value, undef
from wavec.isa.operands import FIRST_VGPR, SGPR, Operand, physical
from wavec.mir import pseudo
from wavec.mir.function import CALLABLE, SHADER
from wavec.native import Final

_COPY_STEP: Final = 16
_FREE_PAIRS: Final = (4, 6, 10, 16, 18, 20, 22, 24, 26, 28, 46)  # SGPRs that no function has to preserve


def lower_call(b: Lowering, call: Value) -> Value:
    """The callee is the same in all lanes, as `expand.by_divergence` sees to."""
    site, target = call.site, _without_casts(call.args[0])
    assert site is not None
    if target.op == ops.UNDEF or (target.op == ops.CONST and target.imm == 0):
        return undef(legal_type(call.type))
    is_graphics = site.convention == "amdgpu_gfx"
    b.output.callees.append(_name_of_callee(b, call))
    pinned, places = Pinned(), Places(b, is_graphics)
    pinned.take(Operand(SGPR, 2), words_of(b, b.legal(call.args[0])))
    room: Value | None = None
    if convention.returns_in_memory(b, call.type, is_graphics):
        room = stack.reserve(b, call.type.size, call.type.align)
        pinned.take_in(places.next_register(False), room)
    else:
        pinned.results = [physical(FIRST_VGPR + n) for n in range(len(convention.register_types(b, call.type)))]
    _pass_everything(b, call, site, places, pinned)
    words = pinned.issue(b, pseudo.CALL, DIVERGENT, {"amdgpu_gfx": 1} if is_graphics else None)
    if room is not None:
        return stack.load_private(b, room, 0, call.type, call.type.align)
    if call.type is VOID:
        return undef(VOID)
    convention.note_extension(words, call.type, site.result)
    return convention.from_registers(b, call.type, words)


def is_tail_call(b: Lowering, call: Value, last: Value) -> bool:
    """Whether the callee can return to our caller: that takes a call which needs neither our frame nor the stack."""
    site, function = call.site, b.function
    if call.op != ops.CALL or site is None or last.op != ops.RETURN or (last.args and last.args[0] is not call):
        return False
    if b.output.kind != CALLABLE or "amdgpu_gfx" in (site.convention, function.convention):
        return False
    if b.output.frame_size or b.output.dynamic_stack or _without_casts(call.args[0]).op <= ops.UNDEF:
        return False
    if any(function.result_attributes.has(name) and not site.result.has(name) for name in ("zeroext", "signext")):
        return False
    places, callee = Places(b, False), _callee_of(b, call)
    for index in range(len(site.params)):
        attributes, type = _attributes_of(site, callee, index), call.args[index + 1].type
        count = len(convention.register_types(b, type))
        if attributes.has("byval") or ON_STACK in places.registers_for(type, count, attributes):
            return False
    return not convention.returns_in_memory(b, call.type, False)


def lower_tail_call(b: Lowering, call: Value) -> Value:
    """A RETURN that leaves the arguments in place of results. `imm` is the register of the address that it goes to."""
    assert call.site is not None
    b.output.tail_callees.append(_name_of_callee(b, call))
    pinned = Pinned()
    _pass_everything(b, call, call.site, Places(b, False), pinned)
    registers = [place.register for place in pinned.sources]
    target = next(each for each in _FREE_PAIRS if each not in registers and each + 1 not in registers)
    jump = Value(ops.RETURN, VOID, pinned.words + words_of(b, b.legal(call.args[0])), target, 0, call.position)
    jump.indices = [*registers, target, target + 1]
    return convention.with_return_address(b, jump)


def _name_of_callee(b: Lowering, call: Value) -> str:
    callee = _callee_of(b, call)
    assert call.site is not None
    _check_callable(b, call.site, callee)
    return "" if callee is None else callee.name


def _pass_everything(b: Lowering, call: Value, site: CallSite, places: Places, pinned: Pinned) -> None:
    for name in inputs.PASSED_IN:
        if _may_read(b, call, name):
            inputs.pass_on(b, name, pinned)
    dimensions = workitem_ids_needed(b, call)
    if dimensions:
        pinned.take_in(inputs.PASSED_WORKITEM_IDS, inputs.packed_workitem_ids(b, dimensions))
    callee = _callee_of(b, call)
    stacked: dict[int, Value] = {}
    for index in range(len(site.params)):
        _pass(b, call.args[index + 1], _attributes_of(site, callee, index), places, pinned, stacked)
    while stacked:
        start = next(iter(stacked))
        run: list[Value] = []
        while start + 4 * len(run) in stacked:
            run.append(stacked.pop(start + 4 * len(run)))
        data = from_words(b, vector(I32, len(run)), run)
        stack.store_private(b, stack.stack_address(b, "outgoing", 0, 4), start, data, 4)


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
    if b.output.kind == SHADER and site.convention != "amdgpu_gfx":
        raise CompileError("a shader can call only amdgpu_gfx functions", b.position)


def _attributes_of(site: CallSite, callee: Function | None, index: int) -> Attributes:
    """Those of the call and those of the callee both count."""
    own = site.params[index]
    if callee is None or len(callee.params) != len(site.params) or not callee.params[index].table:
        return own
    return Attributes({**callee.params[index].table, **own.table}, own.pointee or callee.params[index].pointee)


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


def _pass(
    b: Lowering, argument: Value, attributes: Attributes, places: Places, pinned: Pinned, stacked: dict[int, Value]
) -> None:
    value = b.legal(argument)
    if attributes.has("byval") and attributes.pointee is not None:
        align = convention.alignment_of(attributes)
        copy = stack.stack_address(b, "outgoing", places.next_bytes(attributes.pointee.size, align), 4)
        _copy(b, copy, value, attributes.pointee.size, align)
        return
    parts = convention.to_registers(b, argument.type, value, attributes)
    for part, register in zip(parts, places.registers_for(value.type, len(parts), attributes)):
        offset = places.next_bytes(4, 4) if register == ON_STACK else 0
        if part.op == ops.UNDEF:
            continue
        if register == ON_STACK:
            stacked[offset] = part
        else:
            pinned.take_in(register, part)


def _copy(b: Lowering, target: Value, source: Value, size: int, align: int) -> None:
    for offset in range(0, size, _COPY_STEP):
        count = min(_COPY_STEP, size - offset)
        type = vector(I8, count) if count & 3 else vector(I32, count >> 2)
        stack.store_private(b, target, offset, stack.load_private(b, source, offset, type, min(align, 4)), 4)
