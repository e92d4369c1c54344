"""Which functions refer to which."""

from wavec.ir import ops
from wavec.ir.module import Function, Module
from wavec.ir.values import Value
from wavec.native import Final

_DISCARDABLE: Final = ("internal", "private", "linkonce", "linkonce_odr", "available_externally")


def is_discardable(function: Function) -> bool:
    return function.linkage in _DISCARDABLE and not function.is_kernel


def direct_calls(function: Function) -> list[Value]:
    return [
        value
        for block in function.blocks
        for value in block.values
        if value.op == ops.CALL and value.args[0].op == ops.SYMBOL
    ]


def callees_first(module: Module) -> list[Function]:
    """The defined functions, each after those that it calls, except where they recurse."""
    order: dict[Function, None] = {}
    entered: set[Function] = set()
    stack = [function for function in module.functions.values() if function.blocks][::-1]
    while stack:
        function = stack[-1]
        if function in entered:
            order[stack.pop()] = None
            continue
        entered.add(function)
        for call in direct_calls(function):
            callee = module.functions.get(call.args[0].text)
            if callee is not None and callee.blocks and callee not in entered:
                stack.append(callee)
    return list(order)


def remove_unused_functions(module: Module) -> None:
    functions = module.functions
    work = [function for function in functions.values() if not is_discardable(function)]
    if len(work) == len(functions) or not any(function.blocks for function in work):
        return
    used = {function.name for function in work}
    operands = module.constants_outside_code()
    while work or operands:
        if not operands:
            operands = _constant_operands(work.pop())
            continue
        operand = operands.pop()
        operands += operand.args
        if operand.op == ops.SYMBOL and operand.text in functions and operand.text not in used:
            used.add(operand.text)
            work.append(functions[operand.text])
    module.functions = {name: function for name, function in functions.items() if name in used}


def _constant_operands(function: Function) -> list[Value]:
    return [
        arg
        for block in function.blocks
        for value in block.phis + block.values
        for arg in value.args
        if arg.block is None and arg.op != ops.CONST
    ]
