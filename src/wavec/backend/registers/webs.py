"""Webs: words that get their registers together, each at a fixed distance from the others."""

from wavec.backend.registers.ranges import Ranges
from wavec.isa.operands import NO_WORDS, Operand
from wavec.native import Final, final

# Webs that overlap only in part may join up to this width. Beyond it, a copy is cheaper than the fragments.
_FREE_WIDTH: Final = 4


@final
class Web:
    """Each column becomes one register, and holds the ranges of all the words that share it."""

    def __init__(self, bank: int, columns: list[Ranges], start: int) -> None:
        self.bank = bank
        self.columns = columns
        self.start = start
        self.founder: Operand | None = None  # its first word
        self.others = NO_WORDS
        self.align = 1
        self.phase = 0  # the first register is `phase` modulo `align`
        self.register = -1
        self.is_listed = False
        self.feeds_valu = False  # some word of it is among `Coalescing.valu_sgprs`
        # What the founder wishes for.
        self.follows: Operand | None = None  # the word whose register would allow a shorter encoding
        self.partner: Operand | None = None  # the result of an instruction that its own could issue with

    def admit(self, word: Operand) -> None:
        if self.founder is None:
            self.founder = word
        elif self.others:
            self.others.append(word)
        else:
            self.others = [word]

    def size(self) -> int:
        return 0 if self.founder is None else 1 + len(self.others)

    def is_aligned(self, register: int) -> bool:
        return register % self.align == self.phase

    def require_alignment(self, column: int, align: int) -> bool:
        """Puts the column on a multiple of `align`, unless that goes against what is required already."""
        if (self.phase + column) % min(align, self.align):
            return False
        if align > self.align:
            self.align, self.phase = align, -column % align
        return True


@final
class Webs:
    def __init__(self, word_count: int) -> None:
        self.by_id: list[Web | None] = [None] * word_count  # None for a word without a definition
        self.column = [0] * word_count

    def put(self, word: Operand, web: Web, column: int) -> None:
        while word.id >= len(self.by_id):
            self.by_id.append(None)
            self.column.append(0)
        self.by_id[word.id] = web
        self.column[word.id] = column
        web.admit(word)

    def register_of(self, word: Operand) -> int:
        web = self.by_id[word.id]
        return -1 if web is None or web.register < 0 else web.register + self.column[word.id]

    def join_words(self, first: Operand, second: Operand) -> None:
        """Gives two words one register, if nothing stands in the way."""
        if first.id < 0 or second.id < 0 or first.bank != second.bank:
            return
        one, other = self.by_id[first.id], self.by_id[second.id]
        if one is not None and other is not None and one is not other:
            self.join(one, other, self.column[first.id] - self.column[second.id])

    def join(self, one: Web, other: Web, shift: int) -> bool:
        """Makes column 0 of `other` column `shift` of `one`, if it can. Either web may be the one that remains."""
        if other.size() > one.size():
            one, other, shift = other, one, -shift
        if not _can_join(one, other, shift):
            return False
        if shift < 0:
            self._widen_left(one, -shift)
            shift = 0
        one.require_alignment(shift - other.phase, other.align)
        for index, ranges in enumerate(other.columns):
            if shift + index == len(one.columns):
                one.columns.append(ranges)
            else:
                one.columns[shift + index].add_all(ranges)
        if other.founder is not None:
            self.put(other.founder, one, self.column[other.founder.id] + shift)
        for word in other.others:
            self.put(word, one, self.column[word.id] + shift)
        one.start = min(one.start, other.start)
        return True

    def _widen_left(self, web: Web, count: int) -> None:
        web.columns = [Ranges(0, 0) for _ in range(count)] + web.columns
        web.phase = (web.phase - count) % web.align
        if web.founder is not None:
            self.column[web.founder.id] += count
        for word in web.others:
            self.column[word.id] += count


def _can_join(one: Web, other: Web, shift: int) -> bool:
    width, other_width = len(one.columns), len(other.columns)
    if max(width, shift + other_width) - min(0, shift) > max(max(width, other_width), _FREE_WIDTH):
        return False
    if (one.phase + shift - other.phase) % min(one.align, other.align):
        return False
    for index in range(max(0, shift), min(width, shift + other_width)):
        if one.columns[index].overlaps(other.columns[index - shift]):
            return False
    return True
