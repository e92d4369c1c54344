"""Reads metadata. Most of it is never needed, so a node is parsed only when something asks for it."""

from wavec.errors import CompileError
from wavec.ir import ops, types
from wavec.ir.offsets import signed
from wavec.ir.spelling import METADATA_FLAGS
from wavec.ir.values import NO_ARGS, Value
from wavec.native import Final
from wavec.reader import scanner as token
from wavec.reader.attributes import apply_ranges
from wavec.reader.operands import read_constant, read_typed_operand
from wavec.reader.scanner import Scanner
from wavec.reader.state import NodeUse, State
from wavec.reader.type_syntax import read_type

_NODES_WITH_CONTENT: Final = ("range", "fpmath", "noalias.addrspace", "mmra")
_FENCED_MEMORY: Final = {"global": ops.ORDERS_GLOBAL, "local": ops.ORDERS_LOCAL}


def read_node_use(scanner: Scanner, kind: str) -> NodeUse:
    position = scanner.start
    return NodeUse(kind, _skip_node(scanner), position)


def _skip_node(scanner: Scanner) -> str:
    """Step over a node, and give its number if it is only a reference."""
    scanner.accept_word("distinct")
    if scanner.accept(token.BANG):
        scanner.skip_brackets(token.OPEN_BRACE, token.CLOSE_BRACE)
        return ""
    name = scanner.take(token.METADATA, "a metadata node")
    if scanner.kind != token.OPEN_PAREN:
        return name
    scanner.skip_brackets(token.OPEN_PAREN, token.CLOSE_PAREN)
    return ""


def read_definition(state: State) -> None:
    """`!0 = ...` or `!name = ...`."""
    scanner = state.scanner
    position = scanner.start
    name = scanner.take(token.METADATA, "a name")
    scanner.expect(token.EQUALS)
    if name.isdigit():
        if name in state.nodes:
            raise CompileError(f"!{name} is defined twice", position)
        state.nodes[name] = scanner.start
        end = scanner.line_end(scanner.start)
        last = scanner.data[end - 1]
        if (last == token.CLOSE_BRACE or last == token.CLOSE_PAREN) and scanner.data[end + 1] == token.BANG:
            scanner.seek(end)
        else:
            _skip_node(scanner)
        return
    uses = state.named_nodes.setdefault(name, [])
    scanner.expect(token.BANG)
    scanner.expect(token.OPEN_BRACE)
    first = True
    while scanner.list_continues(token.CLOSE_BRACE, first):
        uses.append(read_node_use(scanner, name))
        first = False


def read_attachments(state: State, value: Value | None) -> None:
    """The `, !kind !node` pairs after an instruction. The instruction may have taken the first comma."""
    scanner = state.scanner
    while scanner.accept(token.COMMA) or scanner.kind == token.METADATA:
        kind = scanner.take(token.METADATA, "a metadata attachment")
        if value is not None and kind in _NODES_WITH_CONTENT:
            state.value_nodes.append((value, read_node_use(scanner, kind)))
            continue
        _skip_node(scanner)
        if value is not None and ops.LOAD <= value.op <= ops.CMPXCHG:
            value.flags |= METADATA_FLAGS.get(kind, 0)


def read_argument(state: State) -> Value:
    """What follows the type `metadata` in a call."""
    scanner = state.scanner
    value = Value(ops.METADATA, types.METADATA, NO_ARGS, 0, 0, scanner.start)
    if scanner.kind == token.BANG and scanner.text.startswith('"', scanner.end):
        scanner.advance()
        value.text = scanner.take_text()
    elif scanner.kind in (token.BANG, token.METADATA):
        state.value_nodes.append((value, read_node_use(scanner, "")))
    else:
        read_typed_operand(state)
    return value


def _items(state: State, use: NodeUse) -> list[Value]:
    """The items of a tuple. A string is a METADATA value, and so is a nested node, without text."""
    position = state.nodes.get(use.name) if use.name else use.position
    if position is None:
        raise CompileError(f"unknown metadata !{use.name}", use.position)
    scanner = state.scanner
    scanner.seek(position)
    scanner.accept_word("distinct")
    items: list[Value] = []
    if scanner.accept(token.BANG):
        scanner.expect(token.OPEN_BRACE)
        while scanner.list_continues(token.CLOSE_BRACE, not items):
            items.append(_read_item(state))
    return items


def _read_item(state: State) -> Value:
    scanner = state.scanner
    if scanner.kind != token.BANG and scanner.kind != token.METADATA and not scanner.at_word("null"):
        return read_constant(state, read_type(state))
    item = Value(ops.METADATA, types.METADATA, NO_ARGS)
    if scanner.kind == token.BANG and scanner.text.startswith('"', scanner.end):
        scanner.advance()
        item.text = scanner.take_text()
    elif not scanner.accept_word("null"):
        item.position = scanner.start
        item.name = _skip_node(scanner)
    return item


def _texts(items: list[Value]) -> list[str]:
    """Integers in decimal, strings as they are, and the `undef` of a type hint as its type."""
    return [
        str(signed(item)) if item.op == ops.CONST else item.type.name if item.op == ops.UNDEF else item.text
        for item in items
    ]


def apply_metadata(state: State) -> None:
    """Give values, functions and the module what their nodes say."""
    parsed: dict[str, list[Value]] = {}
    for value, use in state.value_nodes:
        items = parsed.get(use.name) if use.name else None
        if items is None:
            items = parsed[use.name] = _items(state, use)
        if use.kind == "mmra":
            _apply_relaxations(state, value, items)
        elif items:
            _apply_to_value(value, use.kind, items)
    for function, use in state.function_nodes:
        function.metadata[use.kind] = _texts(_items(state, use))
    flags = state.module.flags
    for use in state.named_nodes.get("llvm.module.flags", []):
        texts = _texts(_items(state, use))
        if len(texts) == 3:
            flags[texts[1]] = texts[2]
    for use in state.named_nodes.get("opencl.ocl.version", [])[:1]:
        flags[use.kind] = ",".join(_texts(_items(state, use)))
    for use in state.named_nodes.get("llvm.printf.fmts", []):
        state.module.printf_formats += _texts(_items(state, use))[:1]


def _apply_relaxations(state: State, value: Value, items: list[Value]) -> None:
    """The node is one tag, which is a pair of strings, or a list of tags."""
    if value.op == ops.FENCE:
        nested = [_items(state, NodeUse("mmra", item.name, item.position)) for item in items if item.position]
        for tag in nested or [items]:
            if len(tag) == 2 and tag[0].text == "amdgpu-synchronize-as":
                value.imm |= _FENCED_MEMORY.get(tag[1].text, 0)


def _apply_to_value(value: Value, kind: str, items: list[Value]) -> None:
    if kind == "range":
        apply_ranges(value, _texts(items))
    elif kind == "fpmath":
        if value.op in (ops.FDIV, ops.SQRT) and items[0].type is types.F32:
            value.imm = _tenths(items[0].imm)
    elif kind == "noalias.addrspace":
        if any(items[index].imm <= types.PRIVATE < items[index + 1].imm for index in range(0, len(items) - 1, 2)):
            value.flags |= ops.NOT_PRIVATE
    else:
        value.text = items[0].text


def _tenths(float_bits: int) -> int:
    """Ten times a positive float, rounded down."""
    exponent = min((float_bits >> 23) - 127, 23)
    return 0 if float_bits >> 31 else (10 * (float_bits & 0x7FFFFF | 0x800000)) >> (23 - exponent)
