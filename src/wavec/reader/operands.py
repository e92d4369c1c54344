"""Reads operands: local values, constants and constant expressions."""

from wavec.errors import CompileError
from wavec.ir import ops, types
from wavec.ir.spelling import FLAGS
from wavec.ir.type_rules import type_fault
from wavec.ir.types import Type
from wavec.ir.values import NO_ARGS, Block, Value, constant, undef
from wavec.native import Final
from wavec.reader import floats, limits
from wavec.reader import scanner as token
from wavec.reader.addresses import element_address
from wavec.reader.scanner import Scanner, is_hexadecimal
from wavec.reader.state import State
from wavec.reader.type_syntax import check_value_size, is_sized, read_sized_type, read_type

BINARY_OPS: Final = {ops.NAMES[op]: op for op in (*range(ops.ADD, ops.ASHR + 1), *range(ops.FADD, ops.FREM + 1))}
CAST_OPS: Final = {ops.NAMES[op]: op for op in range(ops.TRUNC, ops.ADDRSPACECAST + 1)} | {"ptrtoaddr": ops.PTRTOINT}

_UNSUPPORTED: Final = ("blockaddress", "dso_local_equivalent", "no_cfi", "ptrauth", "icmp", "fcmp", "select")
_SPECIAL_FLOATS: Final = ("inf", "nan", "qnan", "snan")


def read_typed_operand(state: State) -> Value:
    return read_operand(state, read_type(state))


def read_next_operand(state: State) -> Value:
    state.scanner.expect(token.COMMA)
    return read_typed_operand(state)


def read_operand(state: State, type: Type) -> Value:
    scanner = state.scanner
    if scanner.kind != token.LOCAL:
        if type.kind >= types.VECTOR:
            check_value_size(type, scanner.start)
        return read_constant(state, type)
    value = state.body.values.get(scanner.word)
    if value is None:
        value = _stand_in(state, type)
    if value.type is not type:
        raise scanner.error(f"%{scanner.word} has type {value.type.name}, but is used as {type.name}")
    scanner.advance()
    return value


def _stand_in(state: State, type: Type) -> Value:
    body, name = state.body, state.scanner.word
    value = body.awaited_values.get(name)
    if value is None:
        value = body.awaited_values[name] = Value(ops.UNDEF, type, NO_ARGS, 0, 0, state.scanner.start)
        body.has_stand_ins = True
    return value


def read_flags(scanner: Scanner) -> int:
    flags = 0
    while scanner.kind == token.WORD:
        flag = FLAGS.get(scanner.word)
        if flag is None:
            break
        flags |= flag
        scanner.advance()
    return flags


def read_alignment(scanner: Scanner) -> int:
    position = scanner.start
    align = scanner.take_count("an alignment", limits.ALIGNMENT)
    if align == 0 or align & (align - 1):
        raise CompileError("an alignment must be a power of two", position)
    return align


def checked(value: Value) -> Value:
    fault = type_fault(value)
    if fault:
        raise CompileError(fault, value.position)
    return value


def read_constant(state: State, type: Type) -> Value:
    scanner = state.scanner
    if scanner.kind == token.INTEGER and type.kind == types.INTEGER:
        value = constant(type, scanner.number)
    elif scanner.kind == token.GLOBAL and type.kind == types.POINTER:
        value = _symbol(state, scanner.word, type, scanner.start)
    elif scanner.kind == token.WORD:
        return _read_worded_constant(state, type)
    else:
        return _read_aggregate(state, type)
    scanner.advance()
    return value


def _symbol(state: State, name: str, type: Type, position: int) -> Value:
    """The uses in one function share a value, so that addresses made from it can be shared too."""
    value = state.body.symbols.get(name)
    if value is None or value.type is not type:
        value = state.body.symbols[name] = Value(ops.SYMBOL, type, NO_ARGS, 0, 0, position)
        value.text = name
        state.symbols.append(value)
    return value


def zero(type: Type) -> Value:
    return constant(type, 0) if type.kind <= types.POINTER else Value(ops.ZERO, type, NO_ARGS)


def splat(type: Type, element: Value) -> Value:
    return Value(ops.AGGREGATE, type, [element] * type.count) if type.kind == types.VECTOR else element


def _mismatch(scanner: Scanner, type: Type) -> CompileError:
    return scanner.expected(f"a value of type {type.name}")


def _read_worded_constant(state: State, type: Type) -> Value:
    scanner = state.scanner
    word = scanner.word
    if (word == "poison" or word == "undef" or word == "none") and type is not types.VOID:
        value = undef(type)
    elif (word == "zeroinitializer" and is_sized(type)) or (word == "null" and type.kind == types.POINTER):
        value = zero(type)
    elif type is types.I1 and (word == "true" or word == "false"):
        value = constant(type, 1 if word == "true" else 0)
    elif type.kind == types.FLOAT and (not word[0].isalpha() or word.startswith("f0x")):
        return _read_float(scanner, type)
    elif type.kind == types.INTEGER and word.startswith(("u0x", "s0x")) and is_hexadecimal(word[3:]):
        number = int(word[3:], 16)
        value = constant(type, number - (1 << number.bit_length()) if word[0] == "s" and number else number)
    else:
        position = scanner.start
        state.descend()
        value = _read_expression(state, type)
        state.ascend()
        if value.type is not type:
            raise CompileError(f"this constant has type {value.type.name}, but is used as {type.name}", position)
        return value
    scanner.advance()
    return value


def _read_float(scanner: Scanner, type: Type) -> Value:
    word, position = scanner.word, scanner.start
    scanner.advance()
    if word[0] in "+-" and word[1:] in _SPECIAL_FLOATS:
        has_payload = scanner.kind == token.OPEN_PAREN
        payload = scanner.skip_brackets(token.OPEN_PAREN, token.CLOSE_PAREN) if has_payload else ""
        bits = floats.special_bits(word, payload, type)
    else:
        bits = floats.literal_bits(word, type)
    if bits == floats.INVALID:
        raise CompileError(f"this is no constant of type {type.name}", position)
    return constant(type, bits)


def _read_typed_constant(state: State) -> Value:
    return read_constant(state, read_type(state))


def _read_expression(state: State, type: Type) -> Value:
    scanner = state.scanner
    word, position = scanner.word, scanner.start
    if word in _UNSUPPORTED:
        raise scanner.error(f"the constant expression {word} is not supported")
    if word == "c":
        scanner.advance()
        text = scanner.take(token.STRING, "a string")
        value = Value(ops.BYTES, types.array(types.I8, len(text)), NO_ARGS, 0, 0, position)
        value.text = text
        return value
    if word != "splat" and word != "getelementptr" and word not in CAST_OPS and word not in BINARY_OPS:
        raise _mismatch(scanner, type)
    scanner.advance()
    flags = read_flags(scanner)
    if scanner.accept_word("inrange"):
        scanner.skip_brackets(token.OPEN_PAREN, token.CLOSE_PAREN)
    scanner.expect(token.OPEN_PAREN)
    if word == "getelementptr":
        value = read_element_address(state, None, flags, position)
    elif word == "splat":
        element = _read_typed_constant(state)
        value = splat(type, element) if element.type is type.scalar else element
    elif word in CAST_OPS:
        value = read_cast(state, CAST_OPS[word], _read_typed_constant(state), flags, position)
    else:
        left = _read_typed_constant(state)
        scanner.expect(token.COMMA)
        value = checked(Value(BINARY_OPS[word], type, [left, _read_typed_constant(state)], 0, flags, position))
    scanner.expect(token.CLOSE_PAREN)
    return value


def read_cast(state: State, op: int, source: Value, flags: int, position: int) -> Value:
    """What follows a cast's operand. A bitcast that changes nothing, as between typed pointers, gives `source`."""
    state.scanner.expect_word("to")
    type = read_type(state)
    if op == ops.BITCAST and type is source.type:
        return source
    return checked(Value(op, type, [source], 0, flags, position))


def read_element_address(state: State, block: Block | None, flags: int, position: int) -> Value:
    scanner = state.scanner
    type = read_sized_type(state)
    scanner.expect(token.COMMA)
    operands: list[Value] = []
    while not operands or (scanner.accept(token.COMMA) and scanner.kind != token.METADATA):
        operands.append(_read_typed_constant(state) if block is None else read_typed_operand(state))
    return element_address(block, type, operands, flags, position)


def _read_aggregate(state: State, type: Type) -> Value:
    scanner = state.scanner
    position = scanner.start
    packed = type.kind == types.STRUCT and type.name.startswith("<")
    if packed and not scanner.accept(token.OPEN_ANGLE):
        raise _mismatch(scanner, type)
    if type.kind == types.VECTOR and scanner.accept(token.OPEN_ANGLE):
        close = token.CLOSE_ANGLE
    elif type.kind == types.ARRAY and scanner.accept(token.OPEN_SQUARE):
        close = token.CLOSE_SQUARE
    elif type.kind == types.STRUCT and scanner.accept(token.OPEN_BRACE):
        close = token.CLOSE_BRACE
    else:
        raise _mismatch(scanner, type)
    state.descend()
    members: list[Value] = []
    while scanner.list_continues(close, not members):
        members.append(_read_typed_constant(state))
    state.ascend()
    if packed:
        scanner.expect(token.CLOSE_ANGLE)
    return checked(Value(ops.AGGREGATE, type, members, 0, 0, position))
