"""Prints IR as text. What the reader made comes out as valid LLVM IR that reads back the same."""

from wavec.ir.module import Alias, Function, Module, Variable
from wavec.ir.value_printer import ValuePrinter, attribute_text, identifier, quoted, spaced


def print_module(module: Module) -> str:
    parts = [f"target triple = {quoted(module.triple)}\n"] if module.triple else []
    parts += [_print_variable(variable) for variable in module.variables.values()]
    parts += [_print_alias(alias) for alias in module.aliases]
    parts += [print_function(function) for function in module.functions.values()]
    if module.flags:
        parts.append(_print_flags(module.flags))
    return "\n".join(parts)


def print_function(function: Function) -> str:
    printer = ValuePrinter()
    lines = [_header(function, printer)]
    for block in function.blocks:
        lines.append(f"{printer.label(block)}:")
        for value in block.phis + block.values:
            lines += ["  " + line for line in printer.instruction(value, block)]
    if function.blocks:
        lines.append("}")
    return "\n".join(lines) + "\n"


def _unless(default: str, word: str) -> str:
    return "" if word == default else word


def _header(function: Function, printer: ValuePrinter) -> str:
    params = [
        spaced(argument.type.name, attribute_text(attributes), printer.operand(argument))
        for argument, attributes in zip(function.arguments, function.params)
    ]
    return spaced(
        "define" if function.blocks else "declare",
        _unless("external", function.linkage),
        _unless("default", function.visibility),
        _unless("ccc", function.convention),
        attribute_text(function.result_attributes),
        f"{function.result.name} @{identifier(function.name)}({', '.join(params)})",
        attribute_text(function.attributes),
        " ".join([f"!{kind} {_tuple(items)}" for kind, items in function.metadata.items()]),
        "{" if function.blocks else "",
    )


def _tuple(items: list[str]) -> str:
    listed = [f"i32 {item}" if item.removeprefix("-").isdecimal() else "!" + quoted(item) for item in items]
    return "!{" + ", ".join(listed) + "}"


def _print_variable(variable: Variable) -> str:
    initialiser = variable.initialiser
    text = spaced(
        f"@{identifier(variable.name)} =",
        variable.linkage if initialiser is None else _unless("external", variable.linkage),
        _unless("default", variable.visibility),
        f"addrspace({variable.space})",
        "constant" if variable.constant else "global",
        variable.type.name if initialiser is None else ValuePrinter().typed(initialiser),
    )
    section = f", section {quoted(variable.section)}" if variable.section else ""
    return f"{text}{section}, align {variable.align}\n"


def _print_alias(alias: Alias) -> str:
    head = spaced(
        f"@{identifier(alias.name)} =", _unless("external", alias.linkage), _unless("default", alias.visibility)
    )
    return f"{head} alias i8, {ValuePrinter().typed(alias.target)}\n"


def _print_flags(flags: dict[str, str]) -> str:
    nodes: list[str] = []
    named: dict[str, list[str]] = {}
    for name, setting in flags.items():
        is_version = name == "opencl.ocl.version"
        named.setdefault(name if is_version else "llvm.module.flags", []).append(f"!{len(nodes)}")
        nodes.append(f"!{len(nodes)} = {_tuple(setting.split(',') if is_version else ['1', name, setting])}\n")
    return "".join([f"!{name} = !{{{', '.join(uses)}}}\n" for name, uses in named.items()] + nodes)
