"""Gives each web its registers: wishes first, then the wide webs, then single words in program order."""

from wavec.backend.abi.convention import calls_graphics, is_preserved, must_restore
from wavec.backend.registers.coalesce import Coalescing
from wavec.backend.registers.ranges import Ranges, count_up_to
from wavec.backend.registers.register_file import FOREVER, RegisterFile
from wavec.backend.registers.register_limits import follows_convention
from wavec.backend.registers.sgpr_pairs import SgprPairs
from wavec.backend.registers.webs import Web
from wavec.isa.operands import SGPR, VCC, Operand
from wavec.mir import pseudo
from wavec.mir.function import CALLABLE
from wavec.native import Final, final

_ROOMY: Final = 16  # with fewer registers in use, any but the lowest is likely to cost one more


@final
class Assignment:
    def __init__(self, coalescing: Coalescing, generous: bool) -> None:
        self.coalescing = coalescing
        self.webs = coalescing.webs
        self.function = coalescing.function
        self.calls = coalescing.liveness.calls
        self._by_bank: dict[int, list[Web]] = {}
        self._calls_plain = self._calls_graphics = False
        self._sort_webs()
        self._pairs: SgprPairs | None = None
        if generous and coalescing.valu_sgprs and not follows_convention(self.function):
            self._pairs = SgprPairs(coalescing)
        if self.calls:
            self._find_conventions()

    def web_count(self, bank: int) -> int:
        return len(self._by_bank.get(bank, []))

    def fill(self, file: RegisterFile) -> bool:
        """Places every web of the file's bank, or stops at the first for which there is no room."""
        webs = self._by_bank.get(file.bank)
        if webs is None:
            return True
        self._place_pinned(file)
        if file.bank == SGPR:
            self._place_in_vcc(file)
        demanding = [web for web in webs if len(web.columns) > 1 or self._crosses_call(web)]
        demanding.sort(key=_widest_then_earliest)
        pairs = self._pairs if file.bank == SGPR else None
        for web in demanding + webs:
            if web.register < 0 and not self._follow(web, file):
                if not (pairs is not None and pairs.place(web, file)) and not self._place_lowest(web, file):
                    return False
            if pairs is not None:
                pairs.note(web)
        return True

    def _sort_webs(self) -> None:
        for life in self.coalescing.liveness.lives:
            self._list_web_of(life.word)
        for word in self.coalescing.fresh_words:
            self._list_web_of(word)

    def _list_web_of(self, word: Operand) -> None:
        web = self.webs.by_id[word.id]
        if web is not None and not web.is_listed:
            web.is_listed = True
            listed = self._by_bank.get(web.bank)
            if listed is None:
                self._by_bank[web.bank] = [web]
            else:
                listed.append(web)

    def _find_conventions(self) -> None:
        for block in self.function.blocks:
            for instruction in block.instructions:
                if instruction.opcode is pseudo.CALL:
                    self._calls_graphics |= calls_graphics(instruction)
                    self._calls_plain |= not calls_graphics(instruction)

    def _place_pinned(self, file: RegisterFile) -> None:
        pins = self.coalescing.pins
        for index in range(0, len(pins), 2):
            word, wanted = pins[index], pins[index + 1].register
            web = self.webs.by_id[word.id]
            if web is not None and web.bank == file.bank and web.register < 0:
                self._try(web, file, wanted - self.webs.column[word.id])

    def _place_in_vcc(self, file: RegisterFile) -> None:
        """Taking the masks that end first gets the most of them in."""
        masks: list[Web] = []
        for word in self.coalescing.masks:
            web = self.webs.by_id[word.id]
            if web is not None and len(web.columns) == self.function.chip.mask_words and web.columns[0].end:
                masks.append(web)
        masks.sort(key=_end)
        pairs, is_clean = self._pairs, True
        for web in masks:
            if web.register < 0 and (is_clean or pairs is None or not pairs.is_better_than_vcc(web)):
                if self._try(web, file, VCC) and web.feeds_valu:
                    is_clean = False

    def _follow(self, web: Web, file: RegisterFile) -> bool:
        leader = web.follows
        if leader is None or leader.bank != web.bank or len(web.columns) > 1:
            return False
        return self._try(web, file, self.webs.register_of(leader))

    def _try(self, web: Web, file: RegisterFile, register: int) -> bool:
        index, width = register - file.first, len(web.columns)
        in_vcc = register == VCC and width == self.function.chip.mask_words
        if index < 0 or (index + width > file.limit and not in_vcc):
            return False
        if not web.is_aligned(index) or not file.fits(web, index) or not self._survives_calls(web, register):
            return False
        file.place(web, index)
        return True

    def _place_lowest(self, web: Web, file: RegisterFile) -> bool:
        fallback = -1
        index = file.next_fit(web, 0, file.limit)
        while index >= 0:
            register = file.first + index
            if self._survives_calls(web, register):
                if self.function.kind != CALLABLE or not self._costs_a_save(web, file, index):
                    break
                if fallback < 0:
                    fallback = index
            index = file.next_fit(web, index + 1, file.limit)
        if index < 0:
            index = fallback
        if index >= 0:
            file.place(web, self._suit_partner(web, file, index))
        return index >= 0

    def _suit_partner(self, web: Web, file: RegisterFile, lowest: int) -> int:
        """A register of the other parity than the partner's, if that takes no more registers in all."""
        partner = web.partner
        if partner is None or len(web.columns) > 1 or file.count < _ROOMY or follows_convention(self.function):
            return lowest
        other = self.webs.register_of(partner)
        index = lowest
        while other >= 0 and index >= 0 and not (index ^ other) & 1:
            index = file.next_fit(web, index + 1, file.count)
        return index if index >= 0 else lowest

    def _costs_a_save(self, web: Web, file: RegisterFile, first: int) -> bool:
        for index in range(first, first + len(web.columns)):
            if must_restore(self.function, file.first + index) and not (index < file.count and file.is_used(index)):
                return True
        return False

    def _crosses_call(self, web: Web) -> bool:
        return bool(self.calls) and self._column_crosses_call(web.columns[0])

    def _column_crosses_call(self, ranges: Ranges) -> bool:
        bounds = ranges.as_bounds()
        for index in range(0, len(bounds), 2):
            following = count_up_to(self.calls, bounds[index])
            if following < len(self.calls) and self.calls[following] < bounds[index + 1]:
                return True
        return False

    def _survives_calls(self, web: Web, register: int) -> bool:
        if not self.calls:
            return True
        for ranges in web.columns:
            clobbered = self._calls_plain and not is_preserved(register, self.function.chip, False)
            clobbered |= self._calls_graphics and not is_preserved(register, self.function.chip, True)
            if clobbered and self._column_crosses_call(ranges):
                return False
            register += 1
        return True


def _widest_then_earliest(web: Web) -> int:
    return web.start - len(web.columns) * FOREVER


def _end(web: Web) -> int:
    return web.columns[0].end
