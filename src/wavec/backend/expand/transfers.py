"""memcpy, memmove and memset, as plain accesses if they are short and as loops if not."""

from wavec.backend.expand.cursor import Cursor
from wavec.backend.forms.memory_forms import takes_any_alignment
from wavec.ir import ops, types
from wavec.ir.offsets import index_type
from wavec.ir.types import I32, I64, VOID, Type
from wavec.ir.values import Value, constant
from wavec.native import Final, final
from wavec.optimise.pieces import alignment_at, promised_alignment

TRANSFERS: Final = ("memcpy", "memcpy.inline", "memmove", "memset", "memset.inline")

_WIDEST: Final = 16
_IN_FLIGHT: Final = 8  # pieces that are loaded before the first is stored
_MOST_INLINE: Final = 16  # pieces


def expand_transfer(c: Cursor, call: Value) -> Value:
    _Transfer(c, call).write()
    return call.args[2]


@final
class _Transfer:
    def __init__(self, c: Cursor, call: Value) -> None:
        self.c = c
        self.target, self.source, self.length = call.args[0], call.args[1], call.args[2]
        self.flags = ops.VOLATILE if call.args[3].imm else 0
        self.fills = call.text.startswith("memset")
        self.target_align = promised_alignment(call, 0)
        self.source_align = _WIDEST if self.fills else promised_alignment(call, 1)
        self.overlaps = call.text == "memmove" and _may_overlap(self.target.type.space, self.source.type.space)
        self.piece = self._piece_size(self.target, self.target_align)
        sides = call.args[: 1 if self.fills else 2]
        self.unaligned = all(self._piece_size(pointer, 1) > 1 for pointer in sides)
        if self.fills:
            self.source = c.with_constant(ops.MUL, c.resize(self.source, I32), 0x01010101)
        else:
            self.piece = min(self.piece, self._piece_size(self.source, self.source_align))

    def _piece_size(self, pointer: Value, align: int) -> int:
        is_hsa = "amdhsa" in self.c.module.triple
        return _WIDEST if align >= 4 or takes_any_alignment(self.c.chip, pointer.type.space, is_hsa) else align

    def write(self) -> None:
        c, length = self.c, self.length
        if length.op == ops.CONST and length.imm <= _MOST_INLINE * self.piece:
            self._block(None, 0, length.imm, _WIDEST)
        elif not self.overlaps:
            self._in_loops(False)
        else:
            other = c.begin_if(c.compare(ops.ULT, self._comparable(self.source), self._comparable(self.target)))
            self._in_loops(True)
            other = c.otherwise(other)
            self._in_loops(False)
            c.end_if(other)

    def _comparable(self, pointer: Value) -> Value:
        if self.source.type.bits != self.target.type.bits and pointer.type.bits != 64:
            pointer = self.c.emit(ops.ADDRSPACECAST, types.pointer(types.FLAT), [pointer])
        return self.c.emit(ops.PTRTOINT, I64 if pointer.type.bits == 64 else I32, [pointer])

    def _in_loops(self, backward: bool) -> None:
        """Whole steps in one loop, and what is left over after them."""
        c, length = self.c, self.length
        known = length.op == ops.CONST
        step = self.piece * (4 if known else 1)
        if known:
            length = constant(I32 if length.imm < 1 << 31 else I64, length.imm)
            whole = constant(length.type, length.imm & -step)
        else:
            short = self.target.type.bits != 64 or (self.source.type.bits != 64 and not self.fills)
            length = c.resize(length, I32 if short or length.type.bits <= 32 else I64)
            whole = c.with_constant(ops.AND, length, -step)
        if not backward:
            self._loop(constant(length.type, 0), whole, step, False)
        if known:
            self._block(None, whole.imm, length.imm, _WIDEST)
        elif step > 1:
            self._loop(whole, length, 1, backward)
        if backward:
            self._loop(constant(length.type, 0), whole, step, True)

    def _loop(self, start: Value, end: Value, step: int, backward: bool) -> None:
        c = self.c
        skipped = None if end.op == ops.CONST else c.begin_if(c.compare(ops.NE, start, end))
        header = c.begin_loop()
        index = c.phi([end if backward else start])
        if end.op == ops.CONST:
            index.zeros = index.type.mask & -(1 << end.imm.bit_length())
        following = c.with_constant(ops.ADD, index, -step if backward else step)
        index.args.append(following)
        self._block(following if backward else index, 0, step, step)
        c.end_loop(header, c.compare(ops.EQ, following, start if backward else end))
        if skipped is not None:
            c.end_if(skipped)

    def _block(self, index: Value | None, start: int, end: int, align: int) -> None:
        """The bytes from `index + start` to `index + end`. `index` is a multiple of `align`."""
        c = self.c
        target = self._indexed(self.target, index)
        source = self.source if self.fills else self._indexed(self.source, index)
        first = start
        pending: list[tuple[int, Value]] = []
        while start < end:
            size = min(self.piece, end - start)
            rounded = 1 << (size - 1).bit_length()
            if self.unaligned and size not in (rounded, 12) and end - rounded >= first and not self.flags:
                start, size = end - rounded, rounded  # one piece that goes over some bytes again
            size = size & -4 or size & 2 or 1
            pending.append((start, self._read(source, start, size, min(align, self.source_align))))
            start += size
            if start == end or (len(pending) == _IN_FLIGHT and not self.overlaps):
                for offset, data in pending:
                    aligned = alignment_at(min(align, self.target_align), offset)
                    c.emit(ops.STORE, VOID, [c.offset(target, offset), data], aligned, self.flags)
                pending = []

    def _indexed(self, pointer: Value, index: Value | None) -> Value:
        if index is None:
            return pointer
        return self.c.emit(ops.PTRADD, pointer.type, [pointer, self.c.resize(index, index_type(pointer.type))], 1)

    def _read(self, source: Value, start: int, size: int, align: int) -> Value:
        c = self.c
        type: Type = types.vector(I32, size // 4) if size > 4 else types.integer(8 * size)
        if not self.fills:
            return c.emit(ops.LOAD, type, [c.offset(source, start)], alignment_at(align, start), self.flags)
        return c.emit(ops.AGGREGATE, type, [source] * type.count) if size > 4 else c.resize(source, type)


def _may_overlap(first: int, second: int) -> bool:
    segments = (types.LOCAL, types.PRIVATE)
    return first == second or types.FLAT in (first, second) or (first not in segments and second not in segments)
