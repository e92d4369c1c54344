"""Reads calls to functions, intrinsics and inline assembly."""

from wavec.errors import CompileError
from wavec.ir import ops, types
from wavec.ir.spelling import INTRINSIC_OPS, POISON_ARGUMENT
from wavec.ir.types import Type
from wavec.ir.values import Attributes, CallSite, Value, constant, undef
from wavec.native import Final
from wavec.reader import metadata
from wavec.reader import scanner as token
from wavec.reader.attributes import apply_range_attribute, read_attributes, read_convention, read_function_attributes
from wavec.reader.constrained import CONSTRAINED, relax
from wavec.reader.intrinsics import find_intrinsic
from wavec.reader.old_intrinsics import upgrade
from wavec.reader.operands import read_flags, read_operand
from wavec.reader.scanner import Scanner
from wavec.reader.state import NO_ATTRIBUTES, State
from wavec.reader.type_syntax import check_passable, read_address_space, read_type
from wavec.reader.varargs import pass_as_list, set_list

# Hints that change no result. Convergence tokens say no more than the control flow that wavec keeps anyway.
_IGNORED: Final = (
    "llvm.dbg.", "llvm.lifetime.", "llvm.assume", "llvm.experimental.noalias.scope.decl", "llvm.invariant.",
    "llvm.donothing", "llvm.sideeffect", "llvm.var.annotation", "llvm.fake.use", "llvm.experimental.convergence.",
    "llvm.va_end",
)  # fmt: skip
# No rule looks through a freeze, which is all that an arithmetic fence asks for.
_STAND_INS: Final = {"amdgcn.addrspacecast.nonnull": ops.ADDRSPACECAST, "arithmetic.fence": ops.FREEZE}
_IDENTITIES: Final = ("expect", "expect.with.probability", "launder.invariant.group", "strip.invariant.group")
_ASM_KEYWORDS: Final = ("sideeffect", "alignstack", "inteldialect", "unwind")


def read_call(state: State, position: int) -> Value:
    """What follows `call`. The result is in no block yet, and may be a constant or an older value."""
    scanner = state.scanner
    flags = read_flags(scanner)
    site = CallSite(read_convention(scanner), NO_ATTRIBUTES, read_attributes(state), [])
    space = read_address_space(scanner)
    call = Value(ops.CALL, read_type(state), [], 0, flags, position)
    call.site, fixed = site, state.fixed_parameters
    if scanner.kind == token.GLOBAL and scanner.word.startswith("llvm."):
        return _read_intrinsic_call(state, call, site)
    if scanner.accept_word("asm"):
        _read_assembly(scanner, call, site)
    else:
        call.args.append(read_operand(state, types.pointer(space)))
    _read_arguments(state, call, site)
    check_passable(call.type, position)
    for arg in call.args:
        check_passable(arg.type, position)
    if fixed >= 0 and call.op == ops.CALL:
        pass_as_list(state.body, call, site, fixed)
    _read_site_attributes(state, site)
    apply_range_attribute(call, site.result)
    state.calls.append(call)
    return call


def _read_assembly(scanner: Scanner, call: Value, site: CallSite) -> None:
    call.op = ops.ASM
    while scanner.kind == token.WORD and scanner.word in _ASM_KEYWORDS:
        if scanner.word == "sideeffect":
            call.flags |= ops.VOLATILE
        scanner.advance()
    call.text = scanner.take_text()
    scanner.expect(token.COMMA)
    site.constraints = scanner.take_text()


def _read_arguments(state: State, call: Value, site: CallSite) -> None:
    scanner = state.scanner
    scanner.expect(token.OPEN_PAREN)
    while scanner.list_continues(token.CLOSE_PAREN, not site.params):
        type = read_type(state)
        site.params.append(read_attributes(state))
        call.args.append(metadata.read_argument(state) if type is types.METADATA else read_operand(state, type))


def _read_site_attributes(state: State, site: CallSite) -> None:
    scanner = state.scanner
    if scanner.kind == token.HASH or scanner.kind == token.WORD or scanner.kind == token.STRING:
        site.attributes = Attributes({})
        read_function_attributes(state, site.attributes)
    if scanner.kind == token.OPEN_SQUARE:
        position = scanner.start
        bundles = scanner.skip_brackets(token.OPEN_SQUARE, token.CLOSE_SQUARE)
        if '"deopt"' in bundles or '"funclet"' in bundles or '"gc-' in bundles:
            raise CompileError("this operand bundle is not supported", position)


def _read_intrinsic_call(state: State, call: Value, site: CallSite) -> Value:
    scanner = state.scanner
    name_position = scanner.start
    symbol = scanner.take(token.GLOBAL, "a name")
    if symbol.startswith(_IGNORED):
        scanner.skip_brackets(token.OPEN_PAREN, token.CLOSE_PAREN)
        _read_site_attributes(state, site)
        return undef(call.type)
    _read_arguments(state, call, site)
    _read_site_attributes(state, site)
    intrinsic = find_intrinsic(symbol)
    fault = f"unknown intrinsic {symbol}" if intrinsic is None else intrinsic.fault(call.type, call.args)
    if intrinsic is None or fault:
        upgraded = upgrade(symbol, call, site, state.body.block)
        if upgraded is None:
            raise CompileError(fault, name_position)
        return upgraded
    apply_range_attribute(call, site.result)
    if intrinsic.name.startswith(CONSTRAINED):
        return relax(call, intrinsic.name.removeprefix(CONSTRAINED))
    op = INTRINSIC_OPS.get(intrinsic.name) or _STAND_INS.get(intrinsic.name)
    if op is not None:
        return _as_operation(call, op)
    call.op = ops.INTRINSIC
    call.text = intrinsic.name
    if call.text == "va_start" or call.text == "va_copy":
        return set_list(state.body, call)
    call.flags |= intrinsic.flags
    return _answer_to_query(call, call.type)


def _as_operation(call: Value, op: int) -> Value:
    call.op = op
    call.site = None
    if op in POISON_ARGUMENT and call.args.pop().imm:
        call.flags |= POISON_ARGUMENT[op]
    return call


def _answer_to_query(call: Value, type: Type) -> Value:
    """Intrinsics that ask the optimiser something get the answer that is always right."""
    name = call.text
    if name in _IDENTITIES:
        return call.args[0]
    if name == "is.constant":
        return constant(type, 1 if call.args[0].op == ops.CONST else 0)
    if name == "objectsize":
        return constant(type, 0 if call.args[1].imm else -1)
    return constant(type, 1) if name.startswith("allow.") else call


def set_call_effects(state: State) -> None:
    for call in state.calls:
        site = call.site
        assert site is not None
        effects = _effects(site.attributes)
        convergent = site.attributes.has("convergent")
        if call.op == ops.CALL and call.args[0].op == ops.SYMBOL:
            callee = state.module.functions.get(call.args[0].text)
            if callee is not None:
                effects &= _effects(callee.attributes)
                convergent = convergent or callee.attributes.has("convergent")
        if call.flags & ops.VOLATILE:
            effects = ops.READS | ops.WRITES
        # Hand-made IR seldom says `convergent`, so a callee that could hold a barrier counts as such.
        call.flags |= effects | (ops.CONVERGENT if convergent or effects & ops.WRITES else 0)


def _effects(attributes: Attributes) -> int:
    memory = attributes.get("memory", "readwrite")
    if attributes.has("noreturn"):
        return ops.READS | ops.WRITES
    if memory == "none" or attributes.has("readnone"):
        return 0
    return ops.READS if "write" not in memory or attributes.has("readonly") else ops.READS | ops.WRITES
