"""Puts the bodies of functions in place of calls to them."""

from wavec.ir import ops, types
from wavec.ir.copy import copy_blocks
from wavec.ir.edit import add_phi, jump, split_block
from wavec.ir.graph import analyse
from wavec.ir.module import Function, Module
from wavec.ir.values import Attributes, Block, CallSite, Value, constant, undef
from wavec.native import Final, final
from wavec.optimise.call_graph import direct_calls, is_discardable
from wavec.optimise.unit import Unit

# A call costs a GPU dearly: it fixes registers, and hides address spaces and uniformity.
_SMALL_CALLEE: Final = 500
_LARGE_CALLER: Final = 50_000
# Even `alwaysinline` stops when so much has been copied, or a few lines could grow without bound.
_COPIES_FOR_ANY_MODULE: Final = 500_000
_COPIES_FOR_EACH_VALUE: Final = 8
_CONVENTIONS: Final = ("ccc", "fastcc", "coldcc", "spir_func", "amdgpu_gfx")
_REPLACEABLE: Final = ("weak", "linkonce", "extern_weak")
_MODES: Final = ("denormal-fp-math", "denormal-fp-math-f32", "amdgpu-ieee", "amdgpu-dx10-clamp", "strictfp")
_OWN_FRAME: Final = ("returnaddress", "frameaddress", "stacksave", "addressofreturnaddress")


def _size(function: Function) -> int:
    return sum([len(block.values) for block in function.blocks])


@final
class Inliner:
    """Is given the functions with callees first, so each body that it copies has been optimised."""

    def __init__(self, module: Module) -> None:
        self.done: set[Function] = set()
        self.sizes: dict[Function, int] = {}  # of callees; -1 if they cannot be inlined
        self.call_counts: dict[str, int] = {}
        self.budget = _COPIES_FOR_ANY_MODULE
        for function in module.functions.values():
            self.budget += _COPIES_FOR_EACH_VALUE * _size(function)
            for call in direct_calls(function):
                self.call_counts[call.args[0].text] = self.call_counts.get(call.args[0].text, 0) + 1

    def inline_calls(self, unit: Unit) -> bool:
        caller = unit.function
        size = _size(caller)
        chosen: list[tuple[Value, Function]] = []
        for call in direct_calls(caller) if self.call_counts else []:
            callee = unit.module.functions.get(call.args[0].text)
            if callee is not None and self._may_inline(call, caller, callee) and self._pays(unit, call, callee, size):
                chosen.append((call, callee))
                size += self.sizes[callee]
                self.budget -= self.sizes[callee]
        self.done.add(caller)
        if not chosen:
            return False
        allocas: list[Value] = []
        for call, callee in reversed(chosen):  # from the end, so that each split moves only a few values
            _inline(caller, call, callee, allocas)
        entry = caller.blocks[0]
        for alloca in allocas:
            alloca.block = entry
        entry.values = allocas + entry.values
        caller.apply_forwards()
        analyse(caller)
        unit.is_raw = True
        return True

    def _may_inline(self, call: Value, caller: Function, callee: Function) -> bool:
        if callee not in self.done or callee.result is not call.type:
            return False
        if [argument.type for argument in callee.arguments] != [arg.type for arg in call.args[1:]]:
            return False
        for name in _MODES:
            mode = callee.attributes.get(name)
            if mode != caller.attributes.get(name) and not mode.startswith("dynamic"):
                return False
        if callee not in self.sizes:
            self.sizes[callee] = _size(callee) if _is_movable(callee) else -1
        return 0 <= self.sizes[callee] <= self.budget

    def _pays(self, unit: Unit, call: Value, callee: Function, caller_size: int) -> bool:
        site, attributes, size = call.site, callee.attributes, self.sizes[callee]
        assert site is not None
        if site.attributes.has("noinline"):
            return False
        if attributes.has("alwaysinline") or site.attributes.has("alwaysinline"):
            return True
        # clang -O0 marks every function `noinline optnone`, which says nothing of the author's wishes.
        if unit.target.options.opt_level == 0 or (attributes.has("noinline") and not attributes.has("optnone")):
            return False
        is_only_call = is_discardable(callee) and self.call_counts[callee.name] == 1
        return (size <= _SMALL_CALLEE or is_only_call) and caller_size + size < _LARGE_CALLER


def _is_movable(callee: Function) -> bool:
    if callee.convention not in _CONVENTIONS or callee.linkage in _REPLACEABLE:
        return False
    for block in callee.blocks:
        for value in block.values:
            if value.op == ops.ALLOCA and (block.index > 0 or value.args[0].op != ops.CONST):
                return False
            if value.op == ops.INTRINSIC and value.text in _OWN_FRAME:
                return False
            if value.op == ops.CALL and value.args[0].text == callee.name:
                return False
    return True


def _inline(caller: Function, call: Value, callee: Function, allocas: list[Value]) -> None:
    block = call.block
    assert block is not None
    place = len(block.values) - 1
    while block.values[place] is not call:
        place -= 1
    rest = split_block(caller, block, place + 1)
    block.values.pop()
    mapping: dict[Value, Value] = {}
    for argument, attributes, arg in zip(callee.arguments, callee.params, call.args[1:]):
        mapping[argument] = _private_copy(block, arg, attributes, allocas) if attributes.has("byval") else arg
    body = copy_blocks(callee.blocks, mapping, {})
    caller.blocks += body
    allocas += [value for value in body[0].values if value.op == ops.ALLOCA]
    body[0].values = [value for value in body[0].values if value.op != ops.ALLOCA]
    jump(block, body[0], call.position)
    results: list[Value] = []
    for copy in body:
        if copy.values[-1].op == ops.RETURN:
            results += copy.values.pop().args
            jump(copy, rest, call.position)
    call.forward = add_phi(rest, call.type, results, call.position) if results else undef(call.type)


def _private_copy(block: Block, pointer: Value, attributes: Attributes, allocas: list[Value]) -> Value:
    """What a `byval` parameter points to is the callee's own."""
    pointee = attributes.pointee
    assert pointee is not None
    size = constant(types.I32, pointee.size)
    align = int(attributes.get("align", str(pointee.align)))
    own = Value(ops.ALLOCA, types.pointer(types.PRIVATE), [size], align, 0, pointer.position)
    allocas.append(own)
    args = [own, pointer, size, constant(types.I1, 0)]
    copy = block.append(Value(ops.INTRINSIC, types.VOID, args, 0, ops.READS | ops.WRITES, pointer.position))
    none = Attributes({})
    copy.text, copy.site = "memcpy", CallSite("ccc", none, none, [Attributes({"align": str(align)}), none, none, none])
    return own if own.type is pointer.type else block.append(Value(ops.ADDRSPACECAST, pointer.type, [own]))
