"""Reads a module: its functions, variables and other top-level entities."""

from wavec.errors import CompileError
from wavec.ir import ops, types
from wavec.ir.module import Alias, Function, Module, Variable
from wavec.ir.values import NO_ARGS, Value
from wavec.native import Final
from wavec.reader import limits, metadata
from wavec.reader import scanner as token
from wavec.reader.attributes import (
    apply_range_attribute,
    read_attributes,
    read_convention,
    read_function_attributes,
    read_group_definition,
)
from wavec.reader.file_kinds import check_triple, refuse_other_kind
from wavec.reader.finish import finish_module
from wavec.reader.functions import define_value, read_body
from wavec.reader.operands import read_alignment, read_constant
from wavec.reader.scanner import Scanner
from wavec.reader.state import Body, State
from wavec.reader.type_syntax import (
    check_passable,
    check_value_size,
    read_address_space,
    read_type,
    read_type_definition,
)
from wavec.reader.varargs import add_list_parameter

_LINKAGES: Final = frozenset((
    "private", "internal", "available_externally", "linkonce", "linkonce_odr", "weak", "weak_odr", "common",
    "appending", "extern_weak", "external",
))  # fmt: skip
_VISIBILITIES: Final = frozenset(("default", "hidden", "protected"))
_WITHOUT_EFFECT: Final = frozenset((
    "dso_local", "dso_preemptable", "dllimport", "dllexport", "unnamed_addr", "local_unnamed_addr",
    "externally_initialized", "no_sanitize_address", "no_sanitize_hwaddress",
))  # fmt: skip
_UNSUPPORTED: Final = ("thread_local", "ifunc", "gc", "prefix", "prologue", "personality")


def read_module(text: bytes) -> Module:
    """Read and check LLVM IR. Each function comes back analysed, so without its unreachable blocks."""
    if len(text) > limits.FILE_BYTES:
        raise CompileError(f"a file may have at most {limits.FILE_BYTES >> 20} MiB")
    state = State(text)
    scanner = state.scanner
    first_token = -1
    try:
        scanner.advance()
        first_token = scanner.start
        while scanner.kind != token.END:
            _read_entity(state)
    except CompileError:
        refuse_other_kind(text, scanner.start if first_token < 0 else first_token)
        raise
    finish_module(state)
    return state.module


def _read_entity(state: State) -> None:
    scanner = state.scanner
    position = scanner.start
    if scanner.kind == token.METADATA:
        metadata.read_definition(state)
    elif scanner.kind == token.GLOBAL:
        _read_global(state)
    elif scanner.kind == token.LOCAL:
        name = scanner.take(token.LOCAL, "a name")
        scanner.expect(token.EQUALS)
        scanner.expect_word("type")
        earlier = state.types.get(name)  # a use further up may have read this very definition
        if read_type_definition(state, name) is not earlier and earlier is not None:
            raise CompileError(f"the type %{name} is defined twice", position)
    elif scanner.accept_word("define"):
        _read_function(state, position, True)
    elif scanner.accept_word("declare"):
        _read_function(state, position, False)
    elif scanner.accept_word("attributes"):
        read_group_definition(state)
    elif scanner.accept_word("target") or scanner.at_word("source_filename"):
        _read_setting(state)
    elif scanner.kind == token.WORD and scanner.word.startswith("$"):
        _skip_comdat_definition(scanner)
    elif scanner.at_word("module"):
        raise scanner.error("module-level assembly is not supported")
    else:
        raise scanner.expected("a function, a global variable or metadata")


def _read_setting(state: State) -> None:
    scanner = state.scanner
    if scanner.word not in ("triple", "datalayout", "source_filename"):
        raise scanner.expected("'triple' or 'datalayout'")
    name = scanner.take(token.WORD, "a word")
    scanner.expect(token.EQUALS)
    position = scanner.start
    setting = scanner.take_text()
    if name == "triple":
        check_triple(setting, position)
        state.module.triple = "" if setting.startswith("unknown") else setting


def _skip_comdat_definition(scanner: Scanner) -> None:
    scanner.advance()
    scanner.accept(token.STRING)
    scanner.expect(token.EQUALS)
    scanner.expect_word("comdat")
    scanner.take(token.WORD, "a kind of comdat")


def _skip_qualifiers(scanner: Scanner) -> None:
    while scanner.kind == token.WORD and scanner.word in _WITHOUT_EFFECT:
        scanner.advance()
    if scanner.kind == token.WORD and scanner.word in _UNSUPPORTED:
        raise scanner.error(f"{scanner.word} is not supported")


def _read_choice(scanner: Scanner, choices: frozenset[str], default: str) -> str:
    choice = scanner.take(token.WORD, "a word") if scanner.kind == token.WORD and scanner.word in choices else default
    _skip_qualifiers(scanner)
    return choice


def _accept_comdat(scanner: Scanner) -> bool:
    if not scanner.accept_word("comdat"):
        return False
    if scanner.kind == token.OPEN_PAREN:
        scanner.skip_brackets(token.OPEN_PAREN, token.CLOSE_PAREN)
    return True


def _take_new_name(state: State) -> str:
    scanner, module = state.scanner, state.module
    name = scanner.word
    if scanner.kind == token.GLOBAL and (name in module.functions or name in module.variables or name in state.aliases):
        raise scanner.error(f"@{name} is defined twice")
    return scanner.take(token.GLOBAL, "a name that starts with '@'")


def _read_global(state: State) -> None:
    scanner = state.scanner
    position = scanner.start
    name = _take_new_name(state)
    scanner.expect(token.EQUALS)
    linkage = _read_choice(scanner, _LINKAGES, "")
    visibility = _read_choice(scanner, _VISIBILITIES, "default")
    space = read_address_space(scanner)
    written_by_host = scanner.at_word("externally_initialized")
    _skip_qualifiers(scanner)
    if scanner.accept_word("alias"):
        read_type(state)
        scanner.expect(token.COMMA)
        state.aliases[name] = read_constant(state, read_type(state))
        if linkage not in ("internal", "private"):
            state.module.aliases.append(Alias(name, state.aliases[name], linkage or "external", visibility, position))
        return
    constant = scanner.accept_word("constant")
    if not constant:
        scanner.expect_word("global")
    variable = Variable(name, read_type(state), space, position)
    variable.linkage, variable.visibility = linkage or "external", visibility
    variable.constant = constant and not written_by_host
    if linkage not in ("external", "extern_weak"):
        variable.initialiser = read_constant(state, variable.type)
    _read_variable_options(state, variable)
    if name in ("llvm.global_ctors", "llvm.global_dtors") and variable.type.size:
        raise CompileError(f"{name} is not supported", position)
    if name in ("llvm.used", "llvm.compiler.used") and variable.initialiser is not None:
        state.module.retained += variable.initialiser.args
    if not name.startswith("llvm."):
        state.module.variables[name] = variable


def _read_variable_options(state: State, variable: Variable) -> None:
    scanner = state.scanner
    while scanner.accept(token.COMMA):
        if scanner.accept_word("align"):
            variable.align = read_alignment(scanner)
        elif scanner.accept_word("section"):
            variable.section = scanner.take_text()
        elif scanner.kind == token.METADATA:
            metadata.read_node_use(scanner, scanner.take(token.METADATA, "a name"))
        elif scanner.kind == token.WORD and scanner.word in _WITHOUT_EFFECT:
            scanner.advance()
        elif not _accept_comdat(scanner):
            raise scanner.expected("'align', 'section' or metadata")
    scanner.accept(token.HASH)


def _read_function(state: State, position: int, defined: bool) -> None:
    scanner = state.scanner
    while scanner.kind == token.METADATA:
        metadata.read_node_use(scanner, scanner.take(token.METADATA, "a name"))
    function = Function("", types.VOID, position)
    function.linkage = _read_choice(scanner, _LINKAGES, "external")
    function.visibility = _read_choice(scanner, _VISIBILITIES, "default")
    function.convention = read_convention(scanner)
    function.result_attributes = read_attributes(state)
    function.result = read_type(state)
    function.name = _take_new_name(state)
    state.body = Body(function)
    _read_parameters(state, function)
    _read_function_options(state, function)
    if function.is_kernel and function.result is not types.VOID:
        raise CompileError("a kernel must return void", position)
    if not function.name.startswith("llvm."):
        state.module.functions[function.name] = function
    elif defined:
        raise CompileError(f"the intrinsic {function.name} cannot be defined", position)
    if defined:
        check_passable(function.result, position)
        for argument in function.arguments:
            check_passable(argument.type, argument.position)
        while scanner.kind == token.METADATA:
            use = metadata.read_node_use(scanner, scanner.take(token.METADATA, "a name"))
            if use.kind != "dbg":
                state.function_nodes.append((function, use))
        read_body(state)


def _read_parameters(state: State, function: Function) -> None:
    scanner = state.scanner
    scanner.expect(token.OPEN_PAREN)
    while scanner.list_continues(token.CLOSE_PAREN, not function.arguments):
        position = scanner.start
        if scanner.accept_word("..."):
            add_list_parameter(state.body, position)
            scanner.expect(token.CLOSE_PAREN)
            return
        type = read_type(state)
        if type is types.VOID:
            raise CompileError("a parameter cannot be void", position)
        check_value_size(type, position)
        attributes = read_attributes(state)
        argument = Value(ops.ARGUMENT, type, NO_ARGS, len(function.arguments), 0, position)
        apply_range_attribute(argument, attributes)
        name = scanner.take(token.LOCAL, "a name") if scanner.kind == token.LOCAL else ""
        define_value(state.body, name, argument, position)
        function.arguments.append(argument)
        function.params.append(attributes)


def _read_function_options(state: State, function: Function) -> None:
    scanner = state.scanner
    _skip_qualifiers(scanner)
    read_address_space(scanner)
    read_function_attributes(state, function.attributes)
    if scanner.accept_word("section"):
        function.attributes.table["section"] = scanner.take_text()
    _accept_comdat(scanner)
    read_function_attributes(state, function.attributes)
    _skip_qualifiers(scanner)
