"""Joins accesses that differ only in their offset: LDS pairs with two addresses, and adjacent buffer accesses.

A joined load stands where the first of its loads stood, and a joined store where the last of its stores did.
"""

from wavec.backend.accesses.shapes import of_width, plain_words, reshaped
from wavec.ir import ops
from wavec.ir.module import Function
from wavec.ir.types import I32, VOID, integer
from wavec.ir.values import Value, constant
from wavec.isa import opcode
from wavec.isa.chips import Chip
from wavec.isa.instruction import ORDERED, READ_ONLY, Instruction
from wavec.native import Final, final
from wavec.optimise.editor import Editor
from wavec.rules.matcher import have_same_args

_REACH: Final = 96  # values; moving an access further holds its registers for too long
_MAX_OPEN_GROUPS: Final = 8
_SLOTS: Final = 256  # that each offset of a pair can name


@final
class _Member:
    def __init__(self, value: Value, instruction: Instruction, words: int, place: int) -> None:
        self.value = value
        self.instruction = instruction
        self.words = words
        self.place = place
        self.offset = instruction.offset
        self.is_store = value.type is VOID
        self.is_lds = instruction.opcode.unit == opcode.LDS
        parts = 1 if self.is_lds else 2 if instruction.opcode.unit == opcode.SMEM else 3
        self.address = value.args[:parts]

    def is_like(self, other: _Member) -> bool:
        mine, theirs = self.instruction, other.instruction
        return (
            mine.opcode.unit == theirs.opcode.unit
            and self.is_store == other.is_store
            and have_same_args(self.address, other.address)
            and (mine.cache, mine.alias, mine.fields) == (theirs.cache, theirs.alias, theirs.fields)
        )

    def overlaps(self, other: _Member) -> bool:
        return self.offset < other.offset + 4 * other.words and other.offset < self.offset + 4 * self.words


def merge_neighbours(function: Function, chip: Chip) -> None:
    merger = _Merger(function, chip)
    for block in function.blocks:
        for place, value in enumerate(block.values):
            if value.op >= ops.LOAD:
                merger.visit(value, place)
    merger.editor.commit()


def _may_pass(member: _Member, value: Value) -> bool:
    """Whether an access may move across a value that is not of its group."""
    if member.instruction.alias == READ_ONLY and value.op < ops.JUMP:
        return True
    other = value.instruction
    if other is None or other.alias == ORDERED or other.opcode.flags & opcode.SIDE_EFFECT:
        return value.op <= ops.STORE and not value.flags & ops.VOLATILE  # private memory
    unit, writes = other.opcode.unit, value.flags & ops.WRITES != 0
    if unit < opcode.SMEM or (other.opcode.flags & opcode.LOADS and other.opcode.flags & opcode.STORES):
        return not writes
    return not (writes or member.is_store) or (unit != opcode.FLAT and member.is_lds != (unit == opcode.LDS))


@final
class _Merger:
    def __init__(self, function: Function, chip: Chip) -> None:
        self.chip = chip
        self.editor = Editor(function)
        self.groups: list[list[_Member]] = []

    def visit(self, value: Value, place: int) -> None:
        member = _member(value, place)
        if member is None and not self.groups:
            return
        kept: list[list[_Member]] = []
        for group in self.groups:
            first = group[0]
            if place - first.place > _REACH or (len(self.groups) > _MAX_OPEN_GROUPS and group is self.groups[0]):
                self._merge(group)
            elif member is not None and member.is_like(first) and not any(member.overlaps(each) for each in group):
                group.append(member)
                kept.append(group)
                member = None
            elif _may_pass(first, value):
                kept.append(group)
            else:
                self._merge(group)
        self.groups = kept if member is None else [*kept, [member]]

    def _merge(self, group: list[_Member]) -> None:
        if len(group) < 2:
            return
        by_offset = {member.offset: member for member in group}
        members = [by_offset[offset] for offset in sorted(by_offset)]
        if group[0].is_lds:
            for words in (1, 2):
                self._pair([member for member in members if member.words == words])
        else:
            self._join_runs(members)

    def _pair(self, members: list[_Member]) -> None:
        far: list[list[_Member]] = []
        index = 0
        while index + 1 < len(members):
            pair = members[index : index + 2]
            size, low, high = 4 * pair[0].words, pair[0].offset, pair[1].offset
            if self._place_pair(pair, None, 0):
                index += 1
            elif (low | high) % size == 0 and high - low < _SLOTS * size:
                far.append(pair)
                index += 1
            index += 1
        self._rebase(far)

    def _rebase(self, pairs: list[list[_Member]]) -> None:
        """Pairs whose offsets are too large share a new base, if the addition is paid for by the accesses saved."""
        while pairs and not self.chip.lds_offset_needs_positive_base:
            start, base = pairs[0][0].offset, pairs[0][0].address[0]
            near = [pair for pair in pairs if pair[1].offset - start < _SLOTS * 4 * pair[0].words]
            pairs = pairs[len(near) :]
            if len(near) < 2 or base.op <= ops.UNDEF:
                continue
            self.editor.anchor = _outermost([member for pair in near for member in pair], False).value
            moved = self.editor.emit(ops.ADD, I32, [base, constant(I32, start)])
            moved.level = base.level
            for pair in near:
                self._place_pair(pair, moved, start)

    def _place_pair(self, pair: list[_Member], base: Value | None, start: int) -> bool:
        first = pair[0]
        size, low, high = 4 * first.words, first.offset - start, pair[1].offset - start
        for stride, infix in ((size, ""), (64 * size, "stride64_")):
            if (low | high) % stride == 0 and high < _SLOTS * stride:
                paired = self.chip.opcode(f"ds_{'store' if first.is_store else 'load'}_2addr_{infix}b{8 * size}")
                data = [member.value.args[1] for member in pair] if first.is_store else []
                args = [base or first.address[0], *data, *first.value.args[2 if first.is_store else 1 :]]
                self._replace(pair, reshaped(first.instruction, paired, low // stride | high // stride << 8), args)
                return True
        return False

    def _join_runs(self, members: list[_Member]) -> None:
        start = 0
        while start < len(members):
            first, end, words = members[start], start + 1, members[start].words
            joined = first.instruction.opcode
            for index in range(start + 1, len(members)):
                if members[index].offset != first.offset + 4 * words or words >= 16:
                    break
                words += members[index].words
                wider = of_width(self.chip, first.instruction, words)
                if wider is not None:
                    joined, end = wider, index + 1
            if end > start + 1:
                run = members[start:end]
                data = [self._data(run)] if first.is_store else []
                self._replace(run, reshaped(first.instruction, joined, first.offset), first.address + data)
            start = end

    def _data(self, run: list[_Member]) -> Value:
        self.editor.anchor = _outermost(run, True).value
        return self._tuple([word for member in run for word in self._words(member.value.args[-1])])

    def _replace(self, members: list[_Member], instruction: Instruction, args: list[Value]) -> None:
        editor, first = self.editor, members[0]
        editor.anchor = _outermost(members, first.is_store).value
        type = VOID if first.is_store else integer(32 * sum([member.words for member in members]))
        merged = editor.emit(ops.INTRINSIC, type, args, 0, first.value.flags)
        merged.text, merged.instruction, merged.level = instruction.opcode.name, instruction, first.value.level
        words = [] if first.is_store else self._words(merged)
        for member in members:
            part, words = words[: member.words], words[member.words :]
            if first.is_store:
                editor.remove(member.value)
            else:
                editor.replace(member.value, part[0] if len(part) == 1 else self._tuple(part))

    def _words(self, value: Value) -> list[Value]:
        if value.type.words == 1:
            return [value]
        if value.op == ops.TUPLE:
            return value.args
        words = [self.editor.emit(ops.WORD, I32, [value], index) for index in range(value.type.words)]
        for word in words:
            word.level = value.level
        return words

    def _tuple(self, words: list[Value]) -> Value:
        whole = self.editor.emit(ops.TUPLE, integer(32 * len(words)), words)
        whole.level = max([word.level for word in words])
        return whole


def _member(value: Value, place: int) -> _Member | None:
    instruction = value.instruction
    if instruction is None or not instruction.opcode.name.startswith(("ds_", "buffer_", "s_buffer_")):
        return None
    words = plain_words(value)
    return _Member(value, instruction, words, place) if words else None


def _outermost(members: list[_Member], last: bool) -> _Member:
    found = members[0]
    for member in members[1:]:
        if (member.place > found.place) == last:
            found = member
    return found
