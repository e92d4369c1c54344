"""Makes an address that advances with a loop's counter a pointer that each trip adds to."""

from wavec.facts.known_bits import is_non_negative
from wavec.ir import ops
from wavec.ir.edit import add_phi
from wavec.ir.offsets import index_type, signed
from wavec.ir.types import Type
from wavec.ir.values import Loop, Value, constant
from wavec.native import Final, final
from wavec.optimise.editor import Editor
from wavec.optimise.linear import WRAPPING, LinearForm, Term, keeps_extension
from wavec.optimise.loops import (
    Induction,
    add_preheaders,
    back_edge,
    blocks_of,
    find_induction,
    innermost_loops,
    is_invariant,
    preheader_of,
)
from wavec.optimise.unit import Unit

_MAX_POINTERS: Final = 8  # each holds two registers throughout the loop


@final
class _Stream:
    """An address in which one counter is all that varies."""

    def __init__(self, address: Value, form: LinearForm, term: Term, counter: Induction) -> None:
        self.address = address
        self.form = form
        self.term = term
        self.counter = counter


def reduce_strength(unit: Unit) -> bool:
    function = unit.function
    add_preheaders(function)
    editor = Editor(function)
    for loop in innermost_loops(function):
        _reduce_loop(editor, loop, _varying_addresses(unit, loop))
    return editor.commit()


def _reduce_loop(editor: Editor, loop: Loop, addresses: list[Value]) -> None:
    pointers: dict[object, tuple[Value, int]] = {}  # addresses that differ by a constant share one
    for address in addresses:
        stream = _find_stream(address, loop)
        if stream is None:
            continue
        form = stream.form
        key = form.pointer, tuple([(term.value, term.extension, term.scale) for term in form.terms])
        if key not in pointers:
            if len(pointers) == _MAX_POINTERS:
                continue
            pointers[key] = _pointer_for(editor, stream, loop), form.offset
        pointer, offset = pointers[key]
        editor.anchor = address
        editor.replace(address, editor.offset(pointer, form.offset - offset))


def _varying_addresses(unit: Unit, loop: Loop) -> list[Value]:
    """Only 64-bit ones: a narrower address costs about as much to compute as to advance."""
    found: dict[Value, bool] = {}
    for block in blocks_of(unit.function, loop):
        for value in block.values:
            if ops.LOAD <= value.op <= ops.CMPXCHG and value.args[0].type.bits == 64:
                address = value.args[0]
                while address.op == ops.PTRADD and address.args[1].op == ops.CONST:
                    address = address.args[0]
                if address.op == ops.PTRADD and not is_invariant(address, loop):
                    found.setdefault(address, not _steps_from(address, found))
    return [address for address, leads in found.items() if leads]


def _steps_from(address: Value, others: dict[Value, bool]) -> bool:
    """Whether it is one addition away from another address, as a pointer of its own would be from its last value."""
    base = address.args[0]
    return base in others or (base.op == ops.PTRADD and base.args[1].op == ops.CONST and base.args[0] in others)


def _find_stream(address: Value, loop: Loop) -> _Stream | None:
    form = LinearForm(address, loop)
    varying = [term for term in form.terms if not is_invariant(term.value, loop)]
    if len(varying) != 1 or not is_invariant(form.pointer, loop):
        return None
    term = varying[0]
    counter = find_induction(term.value, loop)
    if counter is None:
        return None
    if term.extension != WRAPPING and not keeps_extension(counter.increment, term.extension):
        other = ops.SEXT if term.extension == ops.ZEXT else ops.ZEXT
        if not (is_non_negative(term.value) and keeps_extension(counter.increment, other)):
            return None
        term.extension = other
    return _Stream(address, form, term, counter)


def _widened(editor: Editor, value: Value, extension: int, type: Type) -> Value:
    if value.op == ops.CONST:
        return constant(type, value.imm if extension == ops.ZEXT else signed(value))
    return editor.resize(value, type, extension)


def _scaled(editor: Editor, value: Value, term: Term, type: Type) -> Value:
    wide = _widened(editor, value, term.extension, type)
    if wide.op == ops.CONST:
        return constant(type, wide.imm * term.scale)
    return editor.emit(ops.MUL, type, [wide, constant(type, term.scale)])


def _pointer_for(editor: Editor, stream: _Stream, loop: Loop) -> Value:
    type = stream.address.type
    wide = index_type(type)
    editor.anchor = preheader_of(loop).values[-1]
    start = stream.form.pointer
    for term in stream.form.terms:
        value = stream.counter.start if term is stream.term else term.value
        if term.scale > 0:
            start = editor.emit(ops.PTRADD, type, [start, _widened(editor, value, term.extension, wide)], term.scale)
        else:
            start = editor.emit(ops.PTRADD, type, [start, _scaled(editor, value, term, wide)], 1)
    start = editor.offset(start, stream.form.offset)
    stride = _scaled(editor, stream.counter.step, stream.term, wide)
    back = back_edge(loop)
    pointer = add_phi(loop.header, type, [start, start], stream.address.position)
    editor.anchor = loop.header.preds[back].values[-1]
    pointer.args[back] = editor.emit(ops.PTRADD, type, [pointer, stride], 1)
    return pointer
