"""Where each virtual word is live: scalar words on the wave's graph, vector words on a lane's.

Points are numbered in block order. Phis are at a block's start. Each instruction has an even point, at which its
sources end and its results start, and the odd point before it is kept for the copies that it may need.
"""

from wavec.backend.registers.ranges import Ranges, add_range
from wavec.backend.registers.stretches import find_stretches
from wavec.isa.chips import ENABLED, Chip
from wavec.isa.instruction import Instruction
from wavec.isa.opcode import EARLY_CLOBBER, LANE_MASK, LDS, LOADS, MATRIX, READS_SCC, READS_VCC, SMEM, VALU, WRITES_SCC
from wavec.isa.operands import CONSTANT, FIRST_TTMP, FIRST_VGPR, SCC, SGPR, VCC, VGPR, Operand
from wavec.mir import pseudo
from wavec.mir.function import MachineBlock, MachineFunction
from wavec.mir.queries import phi_preds
from wavec.mir.slots import WAVE_BANKS
from wavec.native import final


def shared_source(instruction: Instruction) -> int:
    """The source that has the registers of the first result, or -1. A matrix accumulator counts as one."""
    opcode = instruction.opcode
    index = 2 if opcode.tied < 0 and opcode.flags & MATRIX else opcode.tied
    if not 0 <= index < len(instruction.srcs) or not instruction.defs:
        return -1
    source, result = instruction.srcs[index], instruction.defs[0]
    return index if source.register < 0 and source.bank == result.bank and source.size == result.size else -1


def scc_liveness(instructions: list[Instruction]) -> list[bool]:
    """Whether SCC is live just before each instruction."""
    live = False
    before = [False] * len(instructions)
    for index in range(len(instructions) - 1, -1, -1):
        flags = instructions[index].opcode.flags
        live = flags & READS_SCC != 0 or (live and not flags & WRITES_SCC)
        for source in instructions[index].srcs:
            live |= source.register == SCC
        before[index] = live
    return before


@final
class Life(Ranges):
    """Where one virtual word that has a definition is live."""

    def __init__(self, word: Operand, definition: Instruction, block: int, start: int, end: int) -> None:
        super().__init__(start, end)
        self.word = word
        self.definition = definition
        self.block = block
        self.defined_at = start  # stays as it is when the ranges become a web's
        self.used = False
        self.reads = 0  # less those that take its constant instead
        self.first_use = 0
        self.leaves_block = False  # before anything reads it
        self.far_uses: list[int] | None = None  # block and end of the last use in each other block

    def copied_from(self) -> Operand | None:
        """The source, if the definition is a plain move."""
        definition = self.definition
        if definition.opcode is pseudo.COPY:
            return definition.srcs[definition.defs.index(self.word)]
        name = definition.opcode.name
        if (name == "v_mov_b32" or name == "s_mov_b32") and definition.fields is None:
            return definition.srcs[0]
        return None

    def constant(self) -> Operand | None:
        source = self.copied_from()
        return source if source is not None and source.bank == CONSTANT else None


@final
class Span:
    """The points of one block."""

    def __init__(self, block: MachineBlock, start: int, lane_start: int) -> None:
        self.block = block
        self.start = start
        self.lane_start = lane_start  # takes in the blocks without lanes before this one, so that ranges join up
        self.end = start + 2 + 2 * len(block.instructions)
        self.has_lanes = block.has_lanes
        self.sgprs = 0  # words that are live before its first instruction
        self.vgprs = 0
        # For the walk from a word's uses to its definition. The first two hold the id of the last word to be so.
        self.live_in = -1
        self.live_out = -1
        self.last_use = 0
        self.live_until = 0  # if it is live out: the block at the end of the longest stretch from here
        self.next_to_visit: Span | None = None

    def length(self) -> int:
        """In instructions."""
        return (self.end - self.start) // 2 - 1

    def count(self, bank: int, change: int) -> None:
        if bank == VGPR:
            self.vgprs += change
        elif bank == SGPR:
            self.sgprs += change


@final
class Liveness:
    def __init__(self, function: MachineFunction, protect_clauses: bool = False) -> None:
        """With `protect_clauses`, the loads of a clause that xnack may replay all keep their addresses to its end."""
        self.function = function
        self.protect_clauses = protect_clauses
        self.by_id: list[Life | None] = [None] * function.word_count
        self.lives: list[Life] = []  # in order of definition
        self.spans: list[Span] = []
        self.fixed: dict[int, list[int]] = {}  # the ranges of physical registers that words could otherwise take
        self.calls: list[int] = []
        self.loads: list[Operand] = []  # their results
        self.loop_headers: list[MachineBlock] = []  # those with phis
        self._phis: list[Life] = []
        self._entered: list[int] = []  # the blocks that the walk for one word has visited
        if function.blocks[-1].wave_top < 0:
            function.renumber()
            find_stretches(function.blocks)
        self._scan_blocks()
        for life in self.lives:
            if life.far_uses is not None:
                self._spread(life, life.far_uses)
        self._sum_counts()

    def life_of(self, operand: Operand) -> Life | None:
        return self.by_id[operand.id] if operand.id >= 0 else None

    def peak(self, bank: int) -> int:
        """The most words of the bank that are live at once."""
        live = peak = 0
        for change in self.changes(bank):
            live += change
            peak = max(peak, live)
        return peak

    def changes(self, bank: int) -> list[int]:
        """By how much the number of the bank's live words grows at each point."""
        changes = [0] * (self.spans[-1].end + 1)
        for life in self.lives:
            if life.word.bank == bank:
                bounds = life.as_bounds()
                for index in range(0, len(bounds), 2):
                    changes[bounds[index]] += 1
                    changes[bounds[index + 1]] -= 1
        return changes

    def _scan_blocks(self) -> None:
        start = lane_start = 0
        for block in self.function.blocks:
            span = Span(block, start, lane_start)
            self.spans.append(span)
            if block.phis:
                self._scan_phis(block, start)
            self._scan_instructions(block, start)
            start = span.end
            if block.has_lanes:
                lane_start = start
        for block in self.loop_headers:
            self._use_phi_sources(block, True)

    def _scan_phis(self, block: MachineBlock, point: int) -> None:
        for phi in block.phis:
            self._define(phi.defs[0], phi, block.index, point, point)
            self._phis.append(self.lives[-1])
        if self._use_phi_sources(block, False):
            self.loop_headers.append(block)

    def _use_phi_sources(self, block: MachineBlock, backward: bool) -> bool:
        """Those on the back edges, or on the others. Returns whether any were left."""
        left = False
        for phi in block.phis:
            for pred, source in zip(phi_preds(block, phi), phi.srcs):
                if (pred.index >= block.index) != backward:
                    left = True
                elif source.id >= 0:
                    self._use(source, pred.index, self.spans[pred.index].end)
        return left

    def _scan_instructions(self, block: MachineBlock, point: int) -> None:
        chip, here = self.function.chip, block.index
        clause_end = 0
        for instruction in block.instructions:
            point += 2
            flags = instruction.opcode.flags
            if flags & LOADS and chip.xnack and clause_end < point:
                clause_end = self._clause_end(block, point, chip)
            shared = shared_source(instruction)
            for index, source in enumerate(instruction.srcs):
                end = point - 1 if index == shared else clause_end if clause_end > point else point
                if chip.issues_valu_twice and source.bank == SGPR and _reads_after_writing_mask(instruction, index):
                    end = point + 1
                if source.id >= 0:
                    self._use(source, here, end)
                elif source.register >= 0:
                    self._use_physical(source.register, source.size, here, end)
                else:
                    for word in source.words:
                        self._use(word, here, end)
            if flags & READS_VCC:
                self._use_physical(VCC, chip.mask_words, here, point)
            if flags & LOADS and instruction.defs:
                self.loads.append(instruction.defs[0])
            if instruction.opcode is pseudo.CALL:
                self.calls.append(point)
            start = point - 1 if shared >= 0 or flags & EARLY_CLOBBER else point
            for result in instruction.defs:
                if result.id >= 0:
                    self._define(result, instruction, here, start, point)
                elif result.register >= 0:
                    self._define_physical(result, start, point)
                else:
                    for word in result.words:
                        self._define(word, instruction, here, start, point)

    def _clause_end(self, block: MachineBlock, point: int, chip: Chip) -> int:
        """Until when the load at `point` must keep its address, or 0 if it may overwrite it."""
        instructions = block.instructions
        first = last = (point - self.spans[block.index].start) // 2 - 1
        unit = instructions[first].opcode.unit
        if unit == LDS:
            return 0
        while self.protect_clauses and last + 1 < len(instructions):
            following = instructions[last + 1].opcode
            if following.unit != unit or not following.flags & LOADS:
                break
            last += 1
        if last == first and unit != SMEM and chip.xnack_setting != ENABLED:
            return 0  # a vector load on its own faults before it writes
        return point + 2 * (last - first) + 1

    def _define(self, word: Operand, instruction: Instruction, block: int, start: int, point: int) -> None:
        life = Life(word, instruction, block, start, point + 1)
        self.by_id[word.id] = life
        self.lives.append(life)

    def _use(self, word: Operand, block: int, end: int) -> None:
        life = self.by_id[word.id]
        if life is None:
            return
        life.reads += 1
        if not life.used:
            life.used, life.first_use = True, end
            life.leaves_block = life.block != block
        if life.block == block:
            life.end = max(life.end, end)
            return
        uses = life.far_uses
        if uses is None:
            life.far_uses = [block, end]
        elif uses[-2] != block:
            uses.append(block)
            uses.append(end)
        elif uses[-1] < end:
            uses[-1] = end

    def _define_physical(self, operand: Operand, start: int, point: int) -> None:
        for register in range(operand.register, operand.register + operand.size):
            if register < FIRST_TTMP or register >= FIRST_VGPR:
                ranges = self.fixed.setdefault(register, [])
                if ranges and ranges[-1] >= start:
                    ranges[-1] = max(ranges[-1], point + 1)
                else:
                    add_range(ranges, start, point + 1)

    def _use_physical(self, first: int, size: int, block: int, end: int) -> None:
        for register in range(first, first + size):
            if register < FIRST_TTMP or register >= FIRST_VGPR:
                ranges = self.fixed.setdefault(register, [])
                if ranges and ranges[-1] > self.spans[block].start:
                    ranges[-1] = max(ranges[-1], end)
                else:
                    add_range(ranges, self.spans[block].start, end)

    def _spread(self, life: Life, uses: list[int]) -> None:
        """Gathers the blocks between the definition and the uses into ranges."""
        spans, mark, bank = self.spans, life.word.id, life.word.bank
        self._mark_paths(life, uses)
        passed = self._follow_stretch(life.block, mark, bank)
        if passed > life.block:
            life.end = spans[passed - 1].end
        start = end = life.end  # a range that is still to be added
        for here in self._entered:
            if here < passed:
                continue
            span = spans[here]
            entry = span.start if bank & WAVE_BANKS else span.lane_start
            if entry > end:
                life.add(start, end)
                start = entry
            self._count(bank, here, here + 1)
            passed = self._follow_stretch(here, mark, bank)
            end = spans[passed - 1].end if passed > here else span.last_use
        life.add(start, end)

    def _follow_stretch(self, here: int, mark: int, bank: int) -> int:
        """The first block from this one on that the word may not outlive."""
        span = self.spans[here]
        if span.live_out != mark:
            return here
        if span.live_until > here + 1:
            self._count(bank, here + 1, span.live_until)
        return span.live_until

    def _count(self, bank: int, first: int, end: int) -> None:
        """Until `_sum_counts`, a span holds only how its counts differ from those before."""
        self.spans[first].count(bank, 1)
        if end < len(self.spans):
            self.spans[end].count(bank, -1)

    def _sum_counts(self) -> None:
        for life in self._phis:
            if life.used:
                self._count(life.word.bank, life.block, life.block + 1)
        sgprs = vgprs = 0
        for span in self.spans:
            sgprs, vgprs = sgprs + span.sgprs, vgprs + span.vgprs
            span.sgprs, span.vgprs = sgprs, vgprs if span.has_lanes else 0

    def _mark_paths(self, life: Life, uses: list[int]) -> None:
        """Walks back from the uses to the definition, and lists the blocks that it visits, in order."""
        spans, mark, home = self.spans, life.word.id, life.block
        on_wave = life.word.bank & WAVE_BANKS != 0
        stack: Span | None = None
        for index in range(0, len(uses), 2):
            span = spans[uses[index]]
            if span.live_in != mark:
                span.live_in, span.last_use, span.next_to_visit = mark, 0, stack
                stack = span
            span.last_use = max(span.last_use, uses[index + 1])
        self._entered.clear()
        while stack is not None:
            block, span = stack.block, stack
            stack, span.next_to_visit = span.next_to_visit, None
            self._entered.append(block.index)
            top = block.wave_top if on_wave else block.lane_top
            # After its definition in a loop, a word is not live on the way round to the header.
            if top < block.index and (top >= home or spans[home].block.loop_depth <= block.loop_depth):
                stack = self._mark_live_out(life, max(top, home), block.index, stack)
                continue
            for pred in block.preds if on_wave else block.lane_preds:
                stack = self._mark_live_out(life, pred.index, pred.index + 1, stack)
        if len(self._entered) > 1:
            self._entered.sort()

    def _mark_live_out(self, life: Life, here: int, until: int, stack: Span | None) -> Span | None:
        """Returns the stack of blocks to visit, which may have grown."""
        span, mark = self.spans[here], life.word.id
        if span.live_out != mark or span.live_until < until:
            span.live_out, span.live_until = mark, until
        if span.live_in == mark or here <= life.block:
            return stack
        span.live_in, span.next_to_visit = mark, stack
        return span


def _reads_after_writing_mask(instruction: Instruction, index: int) -> bool:
    """The second half of a wave reads a scalar source once the first has written its part of a mask."""
    opcode = instruction.opcode
    if opcode.unit != VALU or not opcode.defs or opcode.defs[-1].type != LANE_MASK:
        return False
    return index < len(opcode.srcs) and opcode.srcs[index].type != LANE_MASK
