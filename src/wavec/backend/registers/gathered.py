"""Lets an instruction read the copy of a group that was put together for one shortly before it."""

from wavec.backend.registers.ranges import Ranges, count_up_to
from wavec.backend.registers.webs import Webs
from wavec.isa.operands import Operand
from wavec.native import Final, final

_REACH: Final = 48  # points; a copy takes registers for as long as it is kept


@final
class _Copy:
    def __init__(self, words: list[Operand], operand: Operand, point: int) -> None:
        self.words = words
        self.operand = operand  # has a fresh word in place of each that was copied
        self.point = point  # of its last reader


@final
class GatheredGroups:
    """Groups of one width must come in program order."""

    def __init__(self, webs: Webs) -> None:
        self.webs = webs
        self.barriers: list[int] = []  # points at which the active lanes may change
        self._latest: dict[int, _Copy] = {}  # by the id of the first word

    def note(self, words: list[Operand], operand: Operand, point: int) -> None:
        self._latest[words[0].id] = _Copy(words, operand, point)

    def keep_until(self, words: list[Operand], point: int) -> Operand | None:
        """An earlier copy of these words, if its registers can be kept for the instruction at `point`."""
        copy = self._latest.get(words[0].id)
        if copy is None or not copy.point < point <= copy.point + _REACH or copy.words != words:
            return None
        if count_up_to(self.barriers, copy.point - 1) != count_up_to(self.barriers, point):
            return None
        columns: list[Ranges] = []
        for word, held in zip(words, copy.operand.words):
            web = self.webs.by_id[held.id]
            if web is None:
                return None
            if held is not word:
                columns.append(web.columns[self.webs.column[held.id]])
        if any(column.meets(copy.point, point) for column in columns):
            return None
        for column in columns:
            column.add(copy.point, point)
        copy.point = point
        return copy.operand
