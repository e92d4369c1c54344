"""Chooses SGPRs on gfx12, where every write to a pair that the VALU has ever read costs an s_wait_alu.

SGPRs do not limit occupancy there. So what the VALU reads gets pairs of its own, and the rest share those left clean.
"""

from wavec.backend.registers.coalesce import Coalescing
from wavec.backend.registers.register_file import RegisterFile
from wavec.backend.registers.webs import Web
from wavec.isa.operands import VCC
from wavec.native import Final, final

_KEPT_CLEAN: Final = 24  # SGPRs


@final
class SgprPairs:
    def __init__(self, coalescing: Coalescing) -> None:
        self.exposed = [False] * (VCC // 2)
        self.loops = [span for span in coalescing.liveness.spans if span.block.loop_depth]
        self.spare = (VCC - _KEPT_CLEAN) // 2  # pairs, if each web that the VALU reads had one
        for word in coalescing.valu_sgprs:
            web = coalescing.webs.by_id[word.id]
            if web is not None and not web.feeds_valu:
                web.feeds_valu = True
                self.spare -= 1
        self.fresh = _KEPT_CLEAN  # no pair from there up to here is clean

    def is_better_than_vcc(self, mask: Web) -> bool:
        """A pair of its own saves the wait, unless a loop writes it again."""
        if self.spare < 0 or not mask.feeds_valu:
            return False
        for span in self.loops:
            if span.start <= mask.start < span.end:
                return False
        return True

    def place(self, web: Web, file: RegisterFile) -> bool:
        """Wide webs are left to the usual choice: they mostly come from loads, whose writes are no hazard."""
        if len(web.columns) > 2:
            return False
        if not web.feeds_valu:
            return self._place_from(0, False, web, file)
        while self.fresh < VCC and self.exposed[self.fresh >> 1]:
            self.fresh += 2
        return self._place_from(self.fresh, False, web, file) or self._place_from(0, True, web, file)

    def note(self, web: Web) -> None:
        if web.feeds_valu:
            for register in range(web.register, min(VCC, web.register + len(web.columns))):
                self.exposed[register >> 1] = True

    def _place_from(self, lowest: int, exposed: bool, web: Web, file: RegisterFile) -> bool:
        index = file.next_fit(web, lowest, file.limit)
        while index >= 0 and self.exposed[index >> 1] != exposed:
            index = file.next_fit(web, (index | 1) + 1, file.limit)
        if index >= 0:
            file.place(web, index)
        return index >= 0
