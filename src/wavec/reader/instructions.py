"""Reads one instruction."""

from wavec.errors import CompileError
from wavec.ir import ops, types
from wavec.ir.type_rules import member_at
from wavec.ir.values import Block, Value, constant
from wavec.native import Final
from wavec.reader import limits, memory
from wavec.reader import scanner as token
from wavec.reader.calls import read_call
from wavec.reader.operands import (
    BINARY_OPS,
    CAST_OPS,
    checked,
    read_cast,
    read_constant,
    read_element_address,
    read_flags,
    read_next_operand,
    read_operand,
    read_typed_operand,
    splat,
)
from wavec.reader.state import State
from wavec.reader.type_syntax import check_value_size, read_sized_type, read_type

_KEYWORDS: Final = BINARY_OPS | CAST_OPS | {
    "icmp": ops.EQ, "fcmp": ops.FOEQ, "fneg": ops.FNEG, "freeze": ops.FREEZE, "select": ops.SELECT, "phi": ops.PHI,
    "extractelement": ops.EXTRACTELEMENT, "insertelement": ops.INSERTELEMENT, "shufflevector": ops.SHUFFLE,
    "extractvalue": ops.EXTRACTVALUE, "insertvalue": ops.INSERTVALUE, "getelementptr": ops.PTRADD,
    "alloca": ops.ALLOCA, "load": ops.LOAD, "store": ops.STORE, "atomicrmw": ops.ATOMIC, "cmpxchg": ops.CMPXCHG,
    "fence": ops.FENCE, "call": ops.CALL, "tail": ops.CALL, "musttail": ops.CALL, "notail": ops.CALL, "br": ops.BRANCH,
    "switch": ops.SWITCH, "ret": ops.RETURN, "unreachable": ops.UNREACHABLE,
}  # fmt: skip
_UNSUPPORTED: Final = (
    "invoke", "landingpad", "resume", "catchswitch", "catchpad", "catchret", "cleanuppad", "cleanupret", "callbr",
    "indirectbr", "va_arg",
)  # fmt: skip

# A negative entry is that comparison with its arguments swapped.
_INTEGER_PREDICATES: Final = {
    "eq": ops.EQ, "ne": ops.NE, "ult": ops.ULT, "ule": ops.ULE, "slt": ops.SLT, "sle": ops.SLE,
    "ugt": -ops.ULT, "uge": -ops.ULE, "sgt": -ops.SLT, "sge": -ops.SLE,
}  # fmt: skip
_FLOAT_PREDICATES: Final = {
    "oeq": ops.FOEQ, "one": ops.FONE, "olt": ops.FOLT, "ole": ops.FOLE, "ord": ops.FORD, "uno": ops.FUNO,
    "ueq": ops.FUEQ, "une": ops.FUNE, "ult": ops.FULT, "ule": ops.FULE, "ogt": -ops.FOLT, "oge": -ops.FOLE,
    "ugt": -ops.FULT, "uge": -ops.FULE, "true": ops.CONST, "false": ops.CONST,
}  # fmt: skip


def read_instruction(state: State, position: int) -> Value:
    """Append an instruction to the block, and give its value. Only a value with this `position` is new."""
    scanner = state.scanner
    word = scanner.word
    op = _KEYWORDS.get(word) if scanner.kind == token.WORD else None
    if op is None:
        if scanner.kind == token.WORD and word in _UNSUPPORTED:
            raise scanner.error(f"the instruction {word} is not supported")
        raise scanner.expected("an instruction")
    scanner.advance()
    if op == ops.CALL and word != "call":
        scanner.expect_word("call")
    value = _read_computation(state, op, position) if op < ops.ALLOCA else _read_effect(state, op, position)
    if value.position == position and value.block is None:
        if value.type.kind >= types.VECTOR:
            check_value_size(value.type, position)
        if ops.LOAD <= value.op <= ops.CMPXCHG and value.args[0].type.kind != types.POINTER:  # later, a word will do
            raise CompileError(f"{ops.NAMES[value.op]} cannot take {value.args[0].type.name} for an address", position)
        state.body.block.append(checked(value))
    return value


def _read_computation(state: State, op: int, position: int) -> Value:
    scanner = state.scanner
    flags = read_flags(scanner)
    if op <= ops.ASHR or ops.FADD <= op <= ops.FREM:
        type = read_type(state)
        left = read_operand(state, type)
        scanner.expect(token.COMMA)
        return Value(op, type, [left, read_operand(state, type)], 0, flags, position)
    if op == ops.PTRADD:
        return read_element_address(state, state.body.block, flags, position)
    if op <= ops.FOEQ:
        return _read_comparison(state, _INTEGER_PREDICATES if op == ops.EQ else _FLOAT_PREDICATES, flags, position)
    if op == ops.PHI:
        return _read_phi(state, flags, position)
    first = read_typed_operand(state)
    if ops.TRUNC <= op <= ops.ADDRSPACECAST:
        return read_cast(state, op, first, flags, position)
    value = Value(op, first.type, [first], 0, flags, position)
    if op >= ops.SELECT:
        _read_other_operands(state, value)
    return value


def _read_other_operands(state: State, value: Value) -> None:
    op, args = value.op, value.args
    if op != ops.EXTRACTVALUE:
        args.append(read_next_operand(state))
    if op == ops.SELECT:
        args.append(read_next_operand(state))
        value.type = args[1].type
    elif op == ops.EXTRACTELEMENT:
        value.type = value.type.scalar
    elif op == ops.INSERTELEMENT:
        args.append(read_next_operand(state))
    elif op == ops.SHUFFLE:
        value.indices = _read_mask(state)
        value.type = types.vector(value.type.scalar, len(value.indices))
    else:
        value.indices = _read_path(state)
        if op == ops.EXTRACTVALUE:
            value.type = member_at(value.type, value.indices)


def _read_comparison(state: State, predicates: dict[str, int], flags: int, position: int) -> Value:
    scanner = state.scanner
    predicate = scanner.word
    op = predicates.get(predicate) if scanner.kind == token.WORD else None
    if op is None:
        raise scanner.expected("a predicate")
    scanner.advance()
    type = read_type(state)
    left = read_operand(state, type)
    scanner.expect(token.COMMA)
    right = read_operand(state, type)
    result = types.shaped_like(type, types.I1)
    if op == ops.CONST:
        return splat(result, constant(types.I1, 1 if predicate == "true" else 0))
    return Value(abs(op), result, [left, right] if op > 0 else [right, left], 0, flags, position)


def _read_phi(state: State, flags: int, position: int) -> Value:
    scanner = state.scanner
    if state.body.block.values:
        raise CompileError("a phi must come before the other instructions of its block", position)
    phi = Value(ops.PHI, read_sized_type(state), [], 0, flags, position)
    sources: list[Block] = []
    while scanner.accept(token.OPEN_SQUARE):
        phi.args.append(read_operand(state, phi.type))
        scanner.expect(token.COMMA)
        sources.append(_read_block_name(state))
        scanner.expect(token.CLOSE_SQUARE)
        if not scanner.accept(token.COMMA):
            break
    state.body.phis.append(phi)
    state.body.phi_sources.append(sources)
    return phi


def _read_mask(state: State) -> list[int]:
    state.scanner.expect(token.COMMA)
    position = state.scanner.start
    mask = read_constant(state, read_type(state))
    lanes = (
        mask.args if mask.op == ops.AGGREGATE else [mask] * mask.type.count if mask.type.kind == types.VECTOR else []
    )
    if not lanes or mask.type.scalar is not types.I32 or any(lane.op > ops.ZERO for lane in lanes):
        raise CompileError("the mask of a shuffle must be a constant vector of i32", position)
    return [-1 if lane.op == ops.UNDEF else lane.imm for lane in lanes]


def _read_path(state: State) -> list[int]:
    scanner = state.scanner
    scanner.expect(token.COMMA)
    path: list[int] = []
    while not path or (scanner.accept(token.COMMA) and scanner.kind != token.METADATA):
        path.append(scanner.take_count("an index", limits.TYPE_BYTES))
    return path


def _read_effect(state: State, op: int, position: int) -> Value:
    if op == ops.LOAD or op == ops.STORE:
        return memory.read_access(state, op, position)
    if op == ops.CALL:
        return read_call(state, position)
    if op == ops.BRANCH:
        return _read_branch(state, position)
    if op == ops.RETURN:
        return _read_return(state, position)
    if op == ops.ALLOCA:
        return memory.read_alloca(state, position)
    if op == ops.FENCE:
        return memory.read_fence(state, position)
    if op == ops.ATOMIC:
        return memory.read_atomic(state, position)
    if op == ops.CMPXCHG:
        return memory.read_compare_exchange(state, position)
    return _read_switch(state, position) if op == ops.SWITCH else Value(op, types.VOID, [], 0, 0, position)


def _read_block_name(state: State) -> Block:
    body, position = state.body, state.scanner.start
    name = state.scanner.take(token.LOCAL, "the name of a block")
    block = body.blocks.get(name)
    if block is None:
        block = body.blocks[name] = Block(name)
        body.awaited_blocks[name] = position
    return block


def _read_edge(state: State) -> None:
    state.scanner.expect_word("label")
    source, target = state.body.block, _read_block_name(state)
    source.succs.append(target)
    target.preds.append(source)


def _read_branch(state: State, position: int) -> Value:
    scanner = state.scanner
    if scanner.at_word("label"):
        _read_edge(state)
        return Value(ops.JUMP, types.VOID, [], 0, 0, position)
    condition = read_typed_operand(state)
    for _ in range(2):
        scanner.expect(token.COMMA)
        _read_edge(state)
    return Value(ops.BRANCH, types.VOID, [condition], 0, 0, position)


def _read_switch(state: State, position: int) -> Value:
    scanner = state.scanner
    args = [read_typed_operand(state)]
    scanner.expect(token.COMMA)
    _read_edge(state)
    scanner.expect(token.OPEN_SQUARE)
    while not scanner.accept(token.CLOSE_SQUARE):
        args.append(read_typed_operand(state))
        scanner.expect(token.COMMA)
        _read_edge(state)
    return Value(ops.SWITCH, types.VOID, args, 0, 0, position)


def _read_return(state: State, position: int) -> Value:
    type_position = state.scanner.start
    type, expected = read_type(state), state.body.function.result
    if type is not expected:
        raise CompileError(f"the function returns {expected.name}, not {type.name}", type_position)
    return Value(ops.RETURN, types.VOID, [] if type is types.VOID else [read_operand(state, type)], 0, 0, position)
