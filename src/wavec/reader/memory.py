"""Reads the instructions that touch memory."""

from wavec.errors import CompileError
from wavec.ir import ops, types
from wavec.ir.spelling import ORDERINGS
from wavec.ir.values import Value, constant
from wavec.reader import scanner as token
from wavec.reader.operands import read_alignment, read_next_operand, read_typed_operand
from wavec.reader.scanner import Scanner
from wavec.reader.state import State
from wavec.reader.type_syntax import read_address_space, read_sized_type


def read_access(state: State, op: int, position: int) -> Value:
    """A load or a store."""
    scanner = state.scanner
    atomic = scanner.accept_word("atomic")
    flags = _read_volatile(scanner)
    if op == ops.LOAD:
        type = read_sized_type(state)
        access = Value(op, type, [read_next_operand(state)], type.align, flags, position)
    else:
        stored = read_typed_operand(state)
        access = Value(op, types.VOID, [read_next_operand(state), stored], stored.type.align, flags, position)
    if atomic:
        _read_scope_and_ordering(scanner, access)
        if access.flags & (ops.RELEASE if op == ops.LOAD else ops.ACQUIRE) and not access.flags & ops.SEQ_CST:
            raise CompileError(f"an atomic {ops.NAMES[op]} cannot have this ordering", position)
    return _with_alignment(scanner, access)


def read_atomic(state: State, position: int) -> Value:
    scanner = state.scanner
    flags = _read_volatile(scanner)
    if scanner.kind != token.WORD or scanner.word not in ops.ATOMIC_KINDS:
        raise scanner.expected("an atomic operation")
    kind = ops.ATOMIC_KINDS.index(scanner.take(token.WORD, "a word"))
    args = [read_typed_operand(state), read_next_operand(state)]
    atomic = Value(ops.ATOMIC, args[1].type, args, args[1].type.size, flags, position)
    atomic.indices = [kind]
    _read_scope_and_ordering(scanner, atomic)
    return _with_alignment(scanner, atomic)


def read_compare_exchange(state: State, position: int) -> Value:
    scanner = state.scanner
    scanner.accept_word("weak")
    flags = _read_volatile(scanner)
    args = [read_typed_operand(state), read_next_operand(state), read_next_operand(state)]
    type = args[1].type
    exchange = Value(ops.CMPXCHG, types.struct([type, types.I1]), args, type.size, flags, position)
    _read_scope_and_ordering(scanner, exchange)
    exchange.flags |= _read_ordering(scanner)
    return _with_alignment(scanner, exchange)


def read_fence(state: State, position: int) -> Value:
    fence = Value(ops.FENCE, types.VOID, [], 0, 0, position)
    _read_scope_and_ordering(state.scanner, fence)
    if not fence.flags & (ops.ACQUIRE | ops.RELEASE):
        raise CompileError("a fence must acquire or release", position)
    return fence


def read_alloca(state: State, position: int) -> Value:
    scanner = state.scanner
    type = read_sized_type(state)
    count = constant(types.I32, 1)
    align, space = type.align, types.FLAT
    while scanner.accept(token.COMMA) and scanner.kind != token.METADATA:
        if scanner.accept_word("align"):
            align = read_alignment(scanner)
        elif scanner.at_word("addrspace"):
            space = read_address_space(scanner)
        else:
            count = read_typed_operand(state)
    if space not in (types.FLAT, types.PRIVATE):
        raise CompileError(f"an alloca cannot be in address space {space}", position)
    size = _size_in_bytes(state, count, type.size, position)
    return Value(ops.ALLOCA, types.pointer(space), [size], align, 0, position)


def _size_in_bytes(state: State, count: Value, stride: int, position: int) -> Value:
    if count.type.kind != types.INTEGER:
        raise CompileError(f"the count of an alloca must be an integer, not {count.type.name}", position)
    if count.op == ops.CONST:
        if (count.imm * stride) >> 32:
            raise CompileError("an alloca must be smaller than 4 GiB", position)
        return constant(types.I32, count.imm * stride)
    block = state.body.block
    if count.type is not types.I32:
        count = block.append(Value(ops.TRUNC if count.type.bits > 32 else ops.ZEXT, types.I32, [count], 0, 0, position))
    if stride == 1:
        return count
    return block.append(Value(ops.MUL, types.I32, [count, constant(types.I32, stride)], 0, 0, position))


def _read_volatile(scanner: Scanner) -> int:
    return ops.VOLATILE if scanner.accept_word("volatile") else 0


def _read_scope_and_ordering(scanner: Scanner, value: Value) -> None:
    if scanner.accept_word("syncscope"):
        scanner.expect(token.OPEN_PAREN)
        value.text = scanner.take_text()
        scanner.expect(token.CLOSE_PAREN)
    elif scanner.accept_word("singlethread"):
        value.text = "singlethread"
    value.flags |= _read_ordering(scanner)


def _read_ordering(scanner: Scanner) -> int:
    if scanner.kind != token.WORD or scanner.word not in ORDERINGS:
        raise scanner.expected("an ordering")
    return ORDERINGS[scanner.take(token.WORD, "a word")]


def _with_alignment(scanner: Scanner, access: Value) -> Value:
    if scanner.accept(token.COMMA) and scanner.kind != token.METADATA:
        scanner.expect_word("align")
        access.imm = read_alignment(scanner)
    return access
