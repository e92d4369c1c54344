"""Joins words into webs so that groups, tied operands and phis need no copies, and plans the copies that remain."""

from wavec.backend.registers.gathered import GatheredGroups
from wavec.backend.registers.liveness import Life, Liveness, shared_source
from wavec.backend.registers.ranges import Ranges
from wavec.backend.registers.webs import Web, Webs
from wavec.backend.tidying.shorten import reusable_source
from wavec.isa.chips import Chip
from wavec.isa.instruction import Instruction
from wavec.isa.opcode import EARLY_CLOBBER, HAS_SHORT, LANE_MASK, SIDE_EFFECT, STORES, VALU, WRITES_EXEC
from wavec.isa.operands import NO_WORDS, SGPR, VGPR, Operand, group
from wavec.mir import pseudo
from wavec.mir.function import MachineBlock
from wavec.mir.queries import phi_preds, words_of
from wavec.native import Final, final

_FLIGHT: Final = 300  # points for which a load is taken to be in flight


def alignment(operand: Operand, chip: Chip) -> int:
    if operand.size == 1:
        return 1
    if operand.bank == SGPR:
        return 2 if operand.size == 2 else 4
    return 2 if chip.needs_aligned_vgprs else 1


@final
class Use:
    """A source that has to be in certain registers. `operand` is what the instruction reads in the end."""

    def __init__(self, instruction: Instruction, index: int, point: int) -> None:
        self.instruction = instruction
        self.index = index
        self.point = point
        self.operand = instruction.srcs[index]
        self.copy_defs = NO_WORDS
        self.copy_srcs = NO_WORDS

    def add_copy(self, target: Operand, source: Operand) -> None:
        if not self.copy_defs:
            self.copy_defs, self.copy_srcs = [], []
        self.copy_defs.append(target)
        self.copy_srcs.append(source)


@final
class _Wishes:
    """What the blocks of one loop depth ask for, the strongest first."""

    def __init__(self) -> None:
        self.ties: list[Use] = []
        self.groups: list[Use] = []
        self.moves: list[Operand] = []  # in pairs


@final
class Coalescing:
    """Leaves the code as it is, so that the allocator can still spill and try again. Uses up the live ranges."""

    def __init__(self, liveness: Liveness, keeps_copies: bool) -> None:
        self.liveness = liveness
        self.function = liveness.function
        self.chip = liveness.function.chip
        self.webs = Webs(self.function.word_count)
        self.changed_uses: list[Use] = []
        self.needless: set[Instruction] = set()  # moves of constants that nothing reads any more
        self.fresh_words: list[Operand] = []
        self.pins: list[Operand] = []  # pairs of a word and the physical register that it is copied to or from
        self.masks: list[Operand] = []  # first words of lane masks, which are best in VCC
        self.valu_sgprs: list[Operand] = []  # words that the VALU reads, where that exposes later writes
        self._unpaired: Web | None = None  # the result of the last instruction that could issue with a later one
        self._wishes: list[_Wishes] = []
        self._keeps_copies = keeps_copies
        self._gathered = GatheredGroups(self.webs)
        self._wide_stores: list[Use] = []  # of their data
        self._with_junk: list[Use] = []  # of groups in which some word has no definition
        for block in self.function.blocks:
            self._scan_block(block)
        for wishes in reversed(self._wishes):
            self._grant(wishes)

    def keep_loads_undisturbed(self) -> None:
        """Writing a register waits for any load to it, even one to other lanes, or of a word that nothing reads."""
        liveness = self.liveness
        in_flight = Ranges(0, 0)
        for result in liveness.loads:
            lives = [life for word in words_of(result) if (life := liveness.by_id[word.id]) is not None]
            arrival = min([life.first_use for life in lives if life.used], default=0)
            if self._with_junk and result.bank == VGPR and arrival > in_flight.end:
                start = max(lives[0].defined_at, in_flight.end)
                in_flight.add(start, max(arrival, start + 1))
            for life in lives:
                web = self.webs.by_id[life.word.id]
                if web is not None and (not life.used or life.leaves_block):
                    ranges = web.columns[self.webs.column[life.word.id]]
                    ranges.fill(life.defined_at, min(ranges.end if life.used else arrival, life.defined_at + _FLIGHT))
        for use in self._with_junk:
            if in_flight.covers(use.point):
                self._reserve_junk(use)

    def _reserve_junk(self, use: Use) -> None:
        """Reading a register waits for a load to it too, even where any value would do."""
        words = use.operand.words
        for index, word in enumerate(words):
            web = self.webs.by_id[word.id]
            if web is not None:
                first = self.webs.column[word.id] - index
                for ranges in web.columns[first : first + len(words)]:
                    if not ranges.covers(use.point - 1):
                        ranges.add(use.point - 1, use.point)
                return

    def keep_stores_undisturbed(self) -> None:
        """The instruction after a wide store would need a nop before it could overwrite the data."""
        for use in self._wide_stores:
            for word in use.operand.words:
                web = self.webs.by_id[word.id]
                if web is not None and web.columns[self.webs.column[word.id]].covers(use.point - 1):
                    web.columns[self.webs.column[word.id]].fill(use.point - 1, use.point + 3)

    def _wishes_at(self, depth: int) -> _Wishes:
        while len(self._wishes) <= depth:
            self._wishes.append(_Wishes())
        return self._wishes[depth]

    def _scan_block(self, block: MachineBlock) -> None:
        for phi in block.phis:
            self._start_web(phi.defs[0])
            for pred, source in zip(phi_preds(block, phi), phi.srcs):
                self._wish_move(phi.defs[0], source, min(pred.loop_depth, block.loop_depth))
        wishes = self._wishes_at(block.loop_depth)
        point = self.liveness.spans[block.index].start
        self._gathered.barriers.append(point)
        for instruction in block.instructions:
            point += 2
            if instruction.opcode.flags & (SIDE_EFFECT | WRITES_EXEC):
                self._gathered.barriers.append(point)
            if instruction.opcode is pseudo.COPY:
                self._scan_copy(instruction, block.loop_depth)
            else:
                self._scan_results(instruction)
                self._scan_sources(instruction, point, wishes)

    def _scan_copy(self, copy: Instruction, depth: int) -> None:
        for result, source in zip(copy.defs, copy.srcs):
            if result.id >= 0:
                if not self._is_used(result):
                    continue
                self._start_web(result)
            self._wish_move(result, source, depth)

    def _wish_move(self, result: Operand, source: Operand, depth: int) -> None:
        if result.bank != source.bank:
            return
        if result.id >= 0 and source.id >= 0:
            self._wishes_at(depth).moves.extend((result, source))
        elif result.id >= 0:
            self.pins.extend((result, source))
        elif source.id >= 0:
            self.pins.extend((source, result))

    def _scan_results(self, instruction: Instruction) -> None:
        opcode = instruction.opcode
        index = 0
        for result in instruction.defs:
            if result.register < 0:
                if result.bank == SGPR and opcode.unit == VALU and opcode.defs[index].type == LANE_MASK:
                    if self.chip.has_null_register and not opcode.flags & HAS_SHORT and not self._is_used(result):
                        continue  # it has no web, and goes to null
                    self.masks.append(result if result.id >= 0 else result.words[0])
                self._start_web(result)
            index += 1
        web = self.webs.by_id[instruction.defs[0].id] if instruction.defs and instruction.defs[0].id >= 0 else None
        if web is not None:
            reusable = reusable_source(instruction)
            if reusable is not None and reusable.id >= 0:
                web.follows = reusable
            if self.chip.has_dual_issue and opcode.unit == VALU and (opcode.dual_number >= 0 or reusable is not None):
                self._find_partner(instruction, web)

    def _find_partner(self, instruction: Instruction, web: Web) -> None:
        """The two results of a dual-issue pair must be in an even and an odd register."""
        earlier = self._unpaired
        if earlier is None or _reads(instruction, earlier.founder):
            self._unpaired = web
        else:
            web.partner, earlier.partner = earlier.founder, web.founder
            self._unpaired = None

    def _scan_sources(self, instruction: Instruction, point: int, wishes: _Wishes) -> None:
        opcode = instruction.opcode
        shared = shared_source(instruction)
        index = 0
        for source in instruction.srcs:
            if index == shared and (index == opcode.tied or not self._outlives(source, point)):
                wishes.ties.append(Use(instruction, index, point))
            elif source.words:
                wishes.groups.append(Use(instruction, index, point))
                if source.size > 2 and source.bank == VGPR and opcode.flags & STORES and self.chip.generation <= 9:
                    self._wide_stores.append(wishes.groups[-1])
            if source.bank == SGPR and opcode.unit == VALU and self.chip.has_sgpr_forwarding_bug:
                self.valu_sgprs.extend(words_of(source))
            index += 1
        if opcode.unit == VALU and index == 3 and opcode.srcs[2].type == LANE_MASK:
            mask = instruction.srcs[2]
            if mask.id >= 0 or mask.words:
                self.masks.append(mask if mask.id >= 0 else mask.words[0])

    def _is_used(self, operand: Operand) -> bool:
        for word in words_of(operand):
            life = self.liveness.by_id[word.id]
            if life is not None and life.used:
                return True
        return False

    def _outlives(self, operand: Operand, point: int) -> bool:
        for word in words_of(operand):
            life = self.liveness.by_id[word.id]
            if life is not None and not life.covers(point):
                return False
        return True

    def _life(self, word: Operand) -> Life:
        life = self.liveness.by_id[word.id]
        assert life is not None
        return life

    def _start_web(self, result: Operand) -> None:
        if result.id >= 0:
            life = self._life(result)
            self.webs.put(result, Web(result.bank, [life], life.start), 0)
        elif result.words:
            web = Web(result.bank, [self._life(word) for word in result.words], self._life(result.words[0]).start)
            web.align = alignment(result, self.chip)
            for column, word in enumerate(result.words):
                self.webs.put(word, web, column)

    def _grant(self, wishes: _Wishes) -> None:
        for use in wishes.ties:
            self._tie(use)
        wishes.groups.sort(key=_widest_first)
        for use in wishes.groups:
            if not self._is_in_place(use.operand) and not self._repeats_changed_use(use) and not self._reuses_copy(use):
                self._gather(use)
        moves = wishes.moves
        for index in range(0, len(moves), 2):
            self.webs.join_words(moves[index], moves[index + 1])

    def _tie(self, use: Use) -> None:
        """The result is live from the copy point on, so the source can always be copied into it."""
        result = use.instruction.defs[0]
        for target, word in zip(words_of(result), words_of(use.operand)):
            self.webs.join_words(target, word)
            if self.webs.by_id[word.id] is not None:
                self._copy(use, target, word)
        use.operand = result
        self.changed_uses.append(use)

    def _copy(self, use: Use, target: Operand, word: Operand) -> None:
        webs = self.webs
        web = webs.by_id[target.id]
        if web is None or not self._lies_at(word, web, webs.column[target.id]):
            use.add_copy(target, self.constant_or(word))

    def constant_or(self, word: Operand) -> Operand:
        """The source for a copy of the word. A constant is made afresh, which may leave its first move needless."""
        life = self.liveness.by_id[word.id]
        constant = None if life is None else life.constant()
        if life is None or constant is None:
            return word
        life.reads -= 1
        if life.reads == 0 and life.definition.opcode is not pseudo.COPY:
            self.needless.add(life.definition)
        return constant

    def _lies_at(self, word: Operand, web: Web, column: int) -> bool:
        return self.webs.by_id[word.id] is web and self.webs.column[word.id] == column

    def _is_in_place(self, operand: Operand) -> bool:
        web = self.webs.by_id[operand.words[0].id]
        if web is None:
            return False
        first = column = self.webs.column[operand.words[0].id]
        for word in operand.words:
            if not self._lies_at(word, web, column):
                return False
            column += 1
        return web.require_alignment(first, alignment(operand, self.chip))

    def _repeats_changed_use(self, use: Use) -> bool:
        """Two copies of one SGPR group could overload the constant bus, so equal sources stay equal."""
        for earlier in reversed(self.changed_uses):
            if earlier.instruction is not use.instruction:
                break
            if earlier.index != shared_source(use.instruction):
                if use.instruction.srcs[earlier.index].words == use.operand.words:
                    use.operand = earlier.operand
                    self.changed_uses.append(use)
                    return True
        return False

    def _may_share_copy(self, use: Use) -> bool:
        return self._keeps_copies and use.operand.bank == VGPR and use.instruction.opcode.unit == VALU

    def _reuses_copy(self, use: Use) -> bool:
        earlier = self._gathered.keep_until(use.operand.words, use.point) if self._may_share_copy(use) else None
        if earlier is None:
            return False
        for word, held in zip(use.operand.words, earlier.words):
            if held is not word:
                self.constant_or(word)  # it is read once less
        use.operand = earlier
        self.changed_uses.append(use)
        return True

    def _gather(self, use: Use) -> None:
        """Draws the group's words into one web. Those that will not come are copied just before the instruction."""
        words, webs = use.operand.words, self.webs
        web = Web(use.operand.bank, [Ranges(0, 0) for _ in words], use.point - 1)
        web.align = alignment(use.operand, self.chip)
        first = 0  # the group's column in `web`
        for index in self._widest_webs_first(words):
            word = words[index]
            other = webs.by_id[word.id]
            assert other is not None
            origin = webs.column[word.id] - index
            if other is not web and self._leaves_room(use, other, origin) and webs.join(web, other, first - origin):
                joined = webs.by_id[word.id]
                assert joined is not None
                web, first = joined, webs.column[word.id] - index
        gathered = list(words)
        for index, word in enumerate(words):
            if webs.by_id[word.id] is not None and not self._lies_at(word, web, first + index):
                gathered[index] = fresh = self.function.new_word(word.bank)
                self.fresh_words.append(fresh)
                webs.put(fresh, web, first + index)
                web.columns[first + index].add(use.point - 1, use.point)
                self._copy(use, fresh, word)
            elif webs.by_id[word.id] is None and use.instruction.opcode.flags & EARLY_CLOBBER:
                web.columns[first + index].add(use.point - 1, use.point)  # the result must avoid even a junk word
            elif webs.by_id[word.id] is None and word.bank == VGPR:
                self._with_junk.append(use)
        if use.copy_defs:
            use.operand = group(gathered)
            self.changed_uses.append(use)
            if self._may_share_copy(use):
                self._gathered.note(words, use.operand, use.point)

    def _widest_webs_first(self, words: list[Operand]) -> list[int]:
        wide: list[int] = []
        narrow: list[int] = []
        for index, word in enumerate(words):
            web = self.webs.by_id[word.id]
            if web is not None:
                (wide if len(web.columns) > 1 else narrow).append(index)
        return wide + narrow

    def _leaves_room(self, use: Use, web: Web, origin: int) -> bool:
        """Whether, with the group at column `origin`, the web keeps strangers out of the group's registers."""
        words = use.operand.words
        for column in range(max(0, origin), min(len(web.columns), origin + len(words))):
            word = words[column - origin]
            if self.webs.by_id[word.id] is None and not use.instruction.opcode.flags & EARLY_CLOBBER:
                continue  # any register will do for a word without a definition
            if not self._lies_at(word, web, column) and web.columns[column].covers(use.point - 1):
                return False
        return True


def _reads(instruction: Instruction, word: Operand | None) -> bool:
    for source in instruction.srcs:
        if source is word:
            return True
    return False


def _widest_first(use: Use) -> int:
    return -use.operand.size
