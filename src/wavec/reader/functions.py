"""Reads the body of a function, and checks what no single instruction shows."""

from wavec.errors import CompileError
from wavec.ir import ops, types
from wavec.ir.graph import analyse
from wavec.ir.values import Block, Value
from wavec.ir.verifier import find_undominated_use
from wavec.reader import scanner as token
from wavec.reader.instructions import read_instruction
from wavec.reader.metadata import read_attachments
from wavec.reader.state import Body, State


def define_value(body: Body, name: str, value: Value, position: int) -> None:
    """Bind a name, or the next number if `name` is empty."""
    name = _claim_name(body, name)
    count = len(body.values)
    body.values[name] = value
    if len(body.values) == count:
        raise CompileError(f"%{name} is defined twice", position)
    if value.position == position:
        value.name = name
    if body.awaited_values and name in body.awaited_values:
        stand_in = body.awaited_values.pop(name)
        if stand_in.type is not value.type:
            message = f"%{name} has type {value.type.name}, but is used as {stand_in.type.name}"
            raise CompileError(message, stand_in.position)
        if value.resolved() is stand_in:
            raise CompileError(f"%{name} is used before its definition", stand_in.position)
        stand_in.forward = value


def _claim_name(body: Body, name: str) -> str:
    if name == "":
        name = str(int(body.last_number) + 1)
    if ord(name[0]) <= ord("9") and len(name) < 12 and name.isdecimal():
        body.last_number = name
    return name


def read_body(state: State) -> None:
    scanner, body = state.scanner, state.body
    scanner.expect(token.OPEN_BRACE)
    _read_block(state)
    while scanner.kind != token.CLOSE_BRACE:
        if scanner.kind == token.END:
            raise scanner.expected("'}'")
        _read_block(state)
    _check_names(body)
    _check_flow(body)
    scanner.advance()


def _start_block(state: State) -> None:
    scanner, body = state.scanner, state.body
    position = scanner.start
    name = _claim_name(body, scanner.take(token.LABEL, "a label") if scanner.kind == token.LABEL else "")
    block = body.blocks.get(name)
    if block is None:
        block = body.blocks[name] = Block(name)
    elif body.awaited_blocks.pop(name, -1) < 0:
        raise CompileError(f"the block %{name} is defined twice", position)
    body.block = block
    body.function.blocks.append(block)


def _read_block(state: State) -> None:
    _start_block(state)
    scanner, body = state.scanner, state.body
    while True:
        position = scanner.start
        name = ""
        if scanner.kind == token.LOCAL:
            name = scanner.word
            scanner.advance()
            scanner.expect(token.EQUALS)
        elif scanner.kind == token.HASH and scanner.word.startswith("dbg_"):
            scanner.advance()
            scanner.skip_brackets(token.OPEN_PAREN, token.CLOSE_PAREN)
            continue
        elif scanner.kind == token.LABEL or scanner.kind == token.CLOSE_BRACE:
            raise scanner.error(f"the block %{body.block.name} does not end with a branch or a return")
        value = read_instruction(state, position)
        if scanner.kind == token.COMMA or scanner.kind == token.METADATA:
            read_attachments(state, value if value.position == position else None)
        if value.type is not types.VOID:
            define_value(body, name, value, position)
        elif name:
            raise CompileError(f"this instruction has no value to name %{name}", position)
        elif value.op >= ops.JUMP:
            return


def _check_names(body: Body) -> None:
    for name, stand_in in body.awaited_values.items():
        raise CompileError(f"unknown value %{name}", stand_in.position)
    for name, position in body.awaited_blocks.items():
        raise CompileError(f"unknown block %{name}", position)


def _check_flow(body: Body) -> None:
    function = body.function
    entry = function.blocks[0]
    if entry.preds:
        raise CompileError("nothing may branch to the entry block", entry.preds[0].values[-1].position)
    if body.has_stand_ins:
        function.apply_forwards()
    for index in range(len(body.phis)):
        _order_like_preds(body.phis[index], body.phi_sources[index])
    analyse(function)
    if body.has_stand_ins or len(body.blocks) > 1:
        use = find_undominated_use(function)
        if use is not None:
            user, used = use
            raise CompileError(f"%{used.name} is used where its definition may not have run", user.position)


def _order_like_preds(phi: Value, sources: list[Block]) -> None:
    block = phi.block
    assert block is not None
    preds = block.preds
    if sources == preds and len(preds) < 3 and (len(preds) < 2 or preds[0] is not preds[1]):
        return
    incoming: dict[Block, Value] = {}
    for index in range(len(sources)):
        arg = phi.args[index]
        if not _same_operand(incoming.setdefault(sources[index], arg), arg):
            raise CompileError(f"this phi has two values for %{sources[index].name}", phi.position)
    for pred in preds:
        if pred not in incoming:
            raise CompileError(f"this phi has no value for the predecessor %{pred.name}", phi.position)
    if len(sources) != len(preds):
        raise CompileError(f"this phi has {len(sources)} values, but {len(preds)} edges reach it", phi.position)
    phi.args = [incoming[pred] for pred in preds]


def _same_operand(left: Value, right: Value) -> bool:
    if left is right:
        return True
    if left.block is not None or left.op != right.op or left.imm != right.imm or left.text != right.text:
        return False
    return right.block is None and all(map(_same_operand, left.args, right.args))
