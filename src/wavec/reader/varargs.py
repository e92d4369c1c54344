"""Variable arguments, made ordinary as they are read: they lie on the caller's stack, and a last argument points there.

A `va_list` is a flat pointer to the next one. Front ends step through it themselves.
"""

from wavec.errors import CompileError
from wavec.ir import ops, types
from wavec.ir.module import Function
from wavec.ir.types import I32, VOID, align_up
from wavec.ir.values import NO_ARGS, Attributes, CallSite, Value, constant
from wavec.native import Final
from wavec.reader.state import NO_ATTRIBUTES, Body
from wavec.reader.type_syntax import check_value_size

_SLOT_ALIGN: Final = 4
_LIST: Final = types.pointer(types.FLAT)
_IN_FRAME: Final = types.pointer(types.PRIVATE)


def add_list_parameter(body: Body, position: int) -> None:
    function = body.function
    if function.is_kernel:
        raise CompileError("a kernel cannot take variable arguments", position)
    body.list_parameter = Value(ops.ARGUMENT, _LIST, NO_ARGS, len(function.arguments), 0, position)
    function.arguments.append(body.list_parameter)
    function.params.append(Attributes({}))


def pass_as_list(body: Body, call: Value, site: CallSite, fixed: int) -> None:
    """Replaces the arguments after the first `fixed` ones."""
    position = call.position
    if len(site.params) < fixed:
        raise CompileError(f"this call needs at least {fixed} arguments", position)
    area, size = _new_alloca(body.function, position), 0
    for argument, attributes in zip(call.args[fixed + 1 :], site.params[fixed:]):
        argument = _value_passed(body, argument, attributes, position)
        slot = body.block.append(Value(ops.PTRADD, _IN_FRAME, [area, constant(I32, size)], 1, ops.INBOUNDS, position))
        body.block.append(Value(ops.STORE, VOID, [slot, argument], _SLOT_ALIGN, 0, position))
        size = align_up(size + argument.type.size, _SLOT_ALIGN)
    area.args = [constant(I32, size)]
    call.args[fixed + 1 :] = [body.block.append(Value(ops.ADDRSPACECAST, _LIST, [area], 0, 0, position))]
    site.params[fixed:] = [NO_ATTRIBUTES]


def _value_passed(body: Body, argument: Value, attributes: Attributes, position: int) -> Value:
    type, is_in_memory = attributes.pointee, attributes.has("byval") or attributes.has("byref")
    if type is None or not is_in_memory or argument.type.kind != types.POINTER:
        return argument
    check_value_size(type, position)
    return body.block.append(Value(ops.LOAD, type, [argument], int(attributes.get("align", "1")), 0, position))


def _new_alloca(function: Function, position: int) -> Value:
    """In the entry block, so that a call in a loop takes its room once."""
    area = Value(ops.ALLOCA, _IN_FRAME, NO_ARGS, _SLOT_ALIGN, 0, position)
    area.block = entry = function.blocks[0]
    entry.values.insert(0, area)
    return area


def set_list(body: Body, call: Value) -> Value:
    """The store that `llvm.va_start` or `llvm.va_copy` comes to."""
    start = body.list_parameter
    if call.text == "va_copy":
        start = body.block.append(Value(ops.LOAD, _LIST, [call.args[1]], _SLOT_ALIGN, 0, call.position))
    if start is None:
        raise CompileError("llvm.va_start needs a function with variable arguments", call.position)
    return Value(ops.STORE, VOID, [call.args[0], start], _SLOT_ALIGN, 0, call.position)
