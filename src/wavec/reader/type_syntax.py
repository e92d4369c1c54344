"""Reads types. A typed pointer, such as `float addrspace(1)*`, is read as the plain pointer."""

from wavec.errors import CompileError
from wavec.ir import types
from wavec.ir.types import Type
from wavec.native import Final
from wavec.reader import limits
from wavec.reader import scanner as token
from wavec.reader.scanner import Scanner
from wavec.reader.state import State

_FLAT_POINTER: Final = types.pointer(types.FLAT)
_POINTERS: Final = [types.pointer(space) for space in range(types.BUFFER_STRIDED + 1)]
_OPAQUE: Final = Type("opaque", types.OTHER, 0, 1)  # also a named type while its definition is being read
_SIMPLE: Final = {
    simple.name: simple
    for simple in (
        types.VOID, types.LABEL, types.METADATA, types.TOKEN, types.I1, types.I8, types.I16, types.I32, types.I64,
        types.F16, types.BF16, types.F32, types.F64, _FLAT_POINTER, _OPAQUE,
    )
}  # fmt: skip
_UNSUPPORTED: Final = ("fp128", "x86_fp80", "ppc_fp128", "x86_amx", "x86_mmx", "target")


def is_sized(type: Type) -> bool:
    return type.kind != types.VOID_KIND and type.kind != types.OTHER


def check_passable(type: Type, position: int) -> None:
    """For what a function takes or gives. Only intrinsics deal in tokens and metadata."""
    if type.kind == types.OTHER:
        raise CompileError(f"a value of type {type.name} cannot be passed or returned", position)


def check_value_size(type: Type, position: int) -> None:
    if type.size > limits.VALUE_BYTES or type.pieces > limits.VALUE_PIECES:
        message = f"a value may have at most {limits.VALUE_BYTES} bytes and {limits.VALUE_PIECES} members"
        raise CompileError(message, position)


def read_type(state: State) -> Type:
    """A type. Of a function type, only the result is kept."""
    scanner = state.scanner
    type = _SIMPLE.get(scanner.word) if scanner.kind == token.WORD else None
    if type is None:
        type = _read_compound(state)
    else:
        scanner.advance()
        if type is _FLAT_POINTER and scanner.at_word("addrspace"):
            type = _pointer(read_address_space(scanner))
    fixed = -1
    while True:
        if scanner.accept(token.STAR):
            type, fixed = _FLAT_POINTER, -1
        elif scanner.at_word("addrspace"):
            type, fixed = _pointer(read_address_space(scanner)), -1
            scanner.expect(token.STAR)
        elif scanner.accept(token.OPEN_PAREN):
            fixed = _skip_parameters(scanner)
        else:
            state.fixed_parameters = fixed
            return type


def _skip_parameters(scanner: Scanner) -> int:
    """Of a function type. Returns how many come before `...`, or -1 if there is none."""
    commas, fixed = 0, -1
    while not scanner.accept(token.CLOSE_PAREN):
        if scanner.kind == token.END:
            raise scanner.expected("')'")
        if scanner.kind == token.OPEN_PAREN:
            scanner.skip_brackets(token.OPEN_PAREN, token.CLOSE_PAREN)
        elif scanner.kind == token.OPEN_BRACE:
            scanner.skip_brackets(token.OPEN_BRACE, token.CLOSE_BRACE)
        elif scanner.accept(token.COMMA):
            commas += 1
        elif scanner.accept_word("..."):
            fixed = commas
        else:
            scanner.advance()
    return fixed


def read_sized_type(state: State) -> Type:
    position = state.scanner.start
    type = read_type(state)
    if not is_sized(type):
        raise CompileError(f"expected a type with a size, found {type.name}", position)
    return type


def read_address_space(scanner: Scanner) -> int:
    """An optional `addrspace(N)`."""
    if not scanner.accept_word("addrspace"):
        return types.FLAT
    scanner.expect(token.OPEN_PAREN)
    space = scanner.take_count("an address space", limits.ADDRESS_SPACE)
    scanner.expect(token.CLOSE_PAREN)
    return space


def _pointer(space: int) -> Type:
    return _POINTERS[space] if space < len(_POINTERS) else types.pointer(space)


def _read_compound(state: State) -> Type:
    scanner = state.scanner
    position = scanner.start
    if scanner.kind == token.WORD:
        return _read_integer_type(scanner)
    state.descend()
    if scanner.kind == token.LOCAL:
        type = _named_type(state, scanner.word)
        scanner.advance()
    elif scanner.accept(token.OPEN_ANGLE):
        type = _read_struct(state, True) if scanner.kind == token.OPEN_BRACE else _read_vector(state)
        scanner.expect(token.CLOSE_ANGLE)
    elif scanner.accept(token.OPEN_SQUARE):
        count = scanner.take_count("an array's length", limits.TYPE_BYTES)
        scanner.expect_word("x")
        type = types.array(read_sized_type(state), count)
        scanner.expect(token.CLOSE_SQUARE)
    elif scanner.kind == token.OPEN_BRACE:
        type = _read_struct(state, False)
    else:
        raise scanner.expected("a type")
    state.ascend()
    if type.size > limits.TYPE_BYTES:
        raise CompileError(f"a type may have at most {limits.TYPE_BYTES} bytes", position)
    if type.kind >= types.ARRAY and type not in state.type_depths:  # named types nest without brackets
        depth = state.type_depths[type] = 1 + max([0, *[state.type_depths.get(member, 0) for member in type.members]])
        if depth > limits.NESTING:
            raise CompileError(f"types may nest at most {limits.NESTING} deep", position)
    return type


def _read_integer_type(scanner: Scanner) -> Type:
    word = scanner.word
    if word in _UNSUPPORTED:
        raise scanner.error(f"the type {word} is not supported")
    if not word.startswith("i") or not word[1:].isdigit():
        raise scanner.expected("a type")
    if len(word) > 10 or not 1 <= int(word[1:]) <= limits.INTEGER_BITS:
        raise scanner.error(f"an integer type may have 1 to {limits.INTEGER_BITS} bits")
    scanner.advance()
    return types.integer(int(word[1:]))


def _read_vector(state: State) -> Type:
    scanner = state.scanner
    position = scanner.start
    if scanner.at_word("vscale"):
        raise scanner.error("scalable vectors are not supported")
    count = scanner.take_count("a vector's length", limits.VECTOR_LENGTH)
    scanner.expect_word("x")
    element = read_type(state)
    if count == 0 or not types.INTEGER <= element.kind <= types.POINTER:
        raise CompileError("a vector holds one or more integers, floats or pointers", position)
    return types.vector(element, count)


def _read_struct(state: State, packed: bool) -> Type:
    scanner = state.scanner
    scanner.advance()
    fields: list[Type] = []
    spelling = 0
    while scanner.list_continues(token.CLOSE_BRACE, not fields):
        field = read_sized_type(state)
        fields.append(field)
        spelling += len(field.name)
        if spelling > limits.TYPE_SPELLING:
            raise scanner.error(f"written out in full, a type may have at most {limits.TYPE_SPELLING} characters")
    return types.struct(fields, packed)


def read_type_definition(state: State, name: str) -> Type:
    """What follows `%name = type`."""
    state.types[name] = _OPAQUE
    type = state.types[name] = read_type(state)
    return type


def _named_type(state: State, name: str) -> Type:
    """The type that the current token names. Its definition may be further down the file."""
    known = state.types.get(name)
    if known is not None:
        return known
    scanner = state.scanner
    use = scanner.start
    if state.type_positions is None:
        state.type_positions = _find_definitions(scanner)
    definition = state.type_positions.get(name)
    if definition is None:
        raise CompileError(f"unknown type %{name}", use)
    scanner.seek(use)
    scanner.advance()
    type = _OPAQUE
    if scanner.kind != token.STAR and not scanner.at_word("addrspace"):  # a pointee may well contain its user
        scanner.seek(definition)
        type = read_type_definition(state, name)
    scanner.seek(use)
    return type


def _find_definitions(scanner: Scanner) -> dict[str, int]:
    positions: dict[str, int] = {}
    text = scanner.text
    found = text.find("type")
    while found >= 0:
        line = text.rfind("\n", 0, found) + 1
        if text[line:found].lstrip().startswith("%"):
            scanner.seek(line)
            name = scanner.take(token.LOCAL, "a name")
            if scanner.accept(token.EQUALS) and scanner.accept_word("type"):
                positions[name] = scanner.start
        found = text.find("type", scanner.line_end(found))
    return positions
