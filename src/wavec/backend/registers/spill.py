"""Lowers the pressure on one bank by keeping words elsewhere, and keeps the code in SSA form.

One sweep in block order evicts the word whose next use is furthest off wherever too many are live. An evicted word
gets a *home*: its constant, or a word of another bank that is written once, after the definition. From the eviction
on, phis and copies read the home, and other instructions read a reload that lasts to the end of its block at most.
"""

from wavec.backend.abi.convention import is_preserved
from wavec.backend.registers.liveness import Life, Liveness
from wavec.isa.instruction import Instruction
from wavec.isa.operands import Operand, group
from wavec.mir import pseudo
from wavec.mir.function import MachineBlock, MachineFunction
from wavec.mir.queries import phi_preds, words_of
from wavec.mir.slots import LANE_SLOT, STACK_SLOT, first_register
from wavec.native import Final, final

_NEVER: Final = 1 << 28


def spill(function: MachineFunction, bank: int, home_bank: int, limit: int, round: int) -> int:
    """Each `round` lets fewer words cross calls. Returns the most words that one instruction needs at once."""
    first = first_register(bank)
    preserved = len([index for index in range(limit) if is_preserved(first + index, function.chip, False)])
    liveness = Liveness(function)
    sweep = _Sweep(liveness, bank, home_bank, limit, max(0, preserved - 3) * (7 - round) // 6)
    for block in function.blocks:
        sweep.visit(block)
    reloader = _Reloader(liveness, sweep.candidates, home_bank)
    reloader.run()
    if home_bank == LANE_SLOT:
        function.spilled_sgprs += reloader.homes
    elif home_bank == STACK_SLOT:
        function.spilled_vgprs += reloader.homes
    return sweep.need


@final
class _Candidate:
    def __init__(self, life: Life, home_bank: int) -> None:
        self.life = life
        self.uses: list[int] = []  # points of the instructions that need it in a register
        self.passed = 0  # how many of them the sweep has left behind
        self.last_use = -1
        self.next_use = _NEVER
        self.needed_at = -1  # the point of the last instruction that the sweep saw read or write it
        self.seat = -1  # in the sweep's list of residents
        self.cut = _NEVER  # uses after this point do not read the word itself
        self.evictions: list[int] = []
        source = life.copied_from()
        self.home = source if source is not None and source.id >= 0 and source.bank == home_bank else life.constant()
        self.needs_store = self.home is None
        self.stays = False  # whether anything still reads the word itself
        self.reload: Operand | None = None
        self.reloaded_at = -1

    def add_use(self, point: int) -> None:
        self.uses.append(point)
        self.next_use = min(self.next_use, point)

    def pass_use(self) -> None:
        self.passed += 1
        self.last_use = self.next_use
        self.next_use = self.uses[self.passed] if self.passed < len(self.uses) else _NEVER


@final
class _Sweep:
    def __init__(self, liveness: Liveness, bank: int, home_bank: int, limit: int, call_limit: int) -> None:
        self.liveness = liveness
        self.limit = limit
        self.call_limit = call_limit
        self.need = 0
        self.candidates: list[_Candidate | None] = [None] * liveness.function.word_count
        self.residents: list[_Candidate] = []
        self.arrivals: dict[int, list[_Candidate]] = {}
        self.departures: dict[int, list[_Candidate]] = {}
        self.loops: list[tuple[int, int]] = []  # start and end of the loops around the sweep, the outermost first
        for life in liveness.lives:
            if life.word.bank == bank:
                self._add_candidate(_Candidate(life, home_bank))
        for block in liveness.function.blocks:
            point = liveness.spans[block.index].start
            for instruction in block.instructions:
                point += 2
                for candidate in self._needed_by(instruction):
                    candidate.add_use(point)

    def _add_candidate(self, candidate: _Candidate) -> None:
        self.candidates[candidate.life.word.id] = candidate
        ranges = candidate.life.as_bounds()
        for index in range(0, len(ranges), 2):
            self.arrivals.setdefault(ranges[index], []).append(candidate)
            self.departures.setdefault(ranges[index + 1], []).append(candidate)

    def _among(self, operands: list[Operand]) -> list[_Candidate]:
        found: list[_Candidate] = []
        for operand in operands:
            if operand.words:
                found += self._among(operand.words)
            elif operand.id >= 0 and (candidate := self.candidates[operand.id]) is not None:
                found.append(candidate)
        return found

    def _needed_by(self, instruction: Instruction) -> list[_Candidate]:
        return [] if instruction.opcode is pseudo.COPY else self._among(instruction.srcs)

    def visit(self, block: MachineBlock) -> None:
        point, end = self.liveness.spans[block.index].start, self.liveness.spans[block.index].end
        self._track_loops(block, point)
        self._advance(point)
        self._evict_down_to(self.limit, point, point)
        for instruction in block.instructions:
            point += 2
            self._step(instruction, point, end)
        self._advance(end - 1)

    def _track_loops(self, block: MachineBlock, start: int) -> None:
        while self.loops and self.loops[-1][1] <= start:
            self.loops.pop()
        latch = max([pred.index for pred in block.preds + block.lane_preds], default=-1)
        if latch >= block.index:
            self.loops.append((start, self.liveness.spans[latch].end))

    def _step(self, instruction: Instruction, point: int, block_end: int) -> None:
        sources, results = self._needed_by(instruction), self._among(instruction.defs)
        self.need = max(self.need, len(sources), len(results))
        self._advance(point - 1)
        for candidate in sources:
            candidate.needed_at = point
            candidate.pass_use()
            if candidate.cut != _NEVER:
                self._seat(candidate)
        if instruction.opcode is not pseudo.COPY:
            for candidate in results:
                candidate.needed_at = point
        self._evict_down_to(self.limit, point - 1, point)
        for candidate in sources:
            candidate.needed_at = -1
            if candidate.cut != _NEVER and candidate.next_use >= block_end:
                self._unseat(candidate)
        self._advance(point)
        self._evict_down_to(self.call_limit if instruction.opcode is pseudo.CALL else self.limit, point, point)

    def _advance(self, point: int) -> None:
        if point in self.departures:
            for candidate in self.departures[point]:
                if candidate.cut == _NEVER:
                    self._unseat(candidate)
        if point in self.arrivals:
            for candidate in self.arrivals[point]:
                if candidate.cut == _NEVER:
                    self._seat(candidate)

    def _seat(self, candidate: _Candidate) -> None:
        if candidate.seat < 0:
            candidate.seat = len(self.residents)
            self.residents.append(candidate)

    def _unseat(self, candidate: _Candidate) -> None:
        if candidate.seat >= 0:
            last = self.residents.pop()
            if last is not candidate:
                last.seat = candidate.seat
                self.residents[last.seat] = last
            candidate.seat = -1

    def _evict_down_to(self, limit: int, point: int, instruction_point: int) -> None:
        while len(self.residents) > limit:
            victim: _Candidate | None = None
            best = -1
            for candidate in self.residents:
                if candidate.needed_at != instruction_point:
                    gain = self._gain(candidate, point)
                    if gain > best:
                        victim, best = candidate, gain
            if victim is None:
                return
            self._evict(victim, point)

    def _gain(self, candidate: _Candidate, point: int) -> int:
        """How long the register would be free, weighted by how little the eviction costs."""
        distance = candidate.next_use - point
        if self.loops:
            start, end = self.loops[-1]
            last_use = candidate.last_use
            if last_use > start or candidate.life.start >= start:
                distance = min(distance, end - point + (last_use - start if candidate.life.start < start else 0))
            elif point + distance >= end:
                distance += _NEVER  # the loop does not touch it
        if candidate.home is not None:
            return distance * 8
        return distance * 2 if candidate.cut != _NEVER else distance

    def _evict(self, victim: _Candidate, point: int) -> None:
        self._unseat(victim)
        victim.evictions.append(point)
        victim.cut = min(victim.cut, point)
        for start, _ in self.loops:
            if start > victim.life.start:  # any use in this loop would keep the word live all through it
                victim.cut = min(victim.cut, start)
                break


@final
class _Reloader:
    def __init__(self, liveness: Liveness, candidates: list[_Candidate | None], home_bank: int) -> None:
        self.liveness = liveness
        self.function = liveness.function
        self.candidates = candidates
        self.homes = 0
        for candidate in candidates:
            if candidate is not None and candidate.cut != _NEVER:
                candidate.evictions.reverse()
                if candidate.home is None:
                    candidate.home = self.function.new_word(home_bank)
                    self.homes += 1

    def run(self) -> None:
        for block in self.function.blocks:
            self._add_reloads(block)
        for block in self.function.blocks:
            self._add_stores(block)

    def _evicted(self, word: Operand) -> _Candidate | None:
        candidate = self.candidates[word.id] if 0 <= word.id < len(self.candidates) else None
        return candidate if candidate is not None and candidate.cut != _NEVER else None

    def _word_or_home(self, word: Operand, point: int) -> Operand:
        candidate = self._evicted(word)
        if candidate is None:
            return word
        if point <= candidate.cut and candidate.needs_store:
            candidate.stays = True
            return word
        assert candidate.home is not None
        return candidate.home

    def _add_reloads(self, block: MachineBlock) -> None:
        spans = self.liveness.spans
        for phi in block.phis:
            ends = [spans[pred.index].end for pred in phi_preds(block, phi)]
            phi.srcs = [self._word_or_home(word, end) for word, end in zip(phi.srcs, ends)]
        start = point = spans[block.index].start
        instructions: list[Instruction] = []
        for instruction in block.instructions:
            point += 2
            if instruction.opcode is pseudo.COPY:
                instruction.srcs = [self._word_or_home(word, point) for word in instruction.srcs]
            else:
                copy = Instruction(pseudo.COPY, [], [], instruction.position)
                instruction.srcs = [self._in_registers(source, start, point, copy) for source in instruction.srcs]
                if copy.defs:
                    instructions.append(copy)
            instructions.append(instruction)
        block.instructions = instructions

    def _in_registers(self, operand: Operand, block_start: int, point: int, copy: Instruction) -> Operand:
        if operand.words:
            return group([self._in_registers(word, block_start, point, copy) for word in operand.words])
        candidate = self._evicted(operand)
        if candidate is None:
            return operand
        if point <= candidate.cut:
            candidate.stays = True
            return operand
        while candidate.evictions and candidate.evictions[-1] < point:
            candidate.evictions.pop()
            candidate.reload = None
        if candidate.reload is None or candidate.reloaded_at < block_start:
            assert candidate.home is not None
            candidate.reload, candidate.reloaded_at = self.function.new_word(operand.bank), point
            copy.defs.append(candidate.reload)
            copy.srcs.append(candidate.home)
        return candidate.reload

    def _add_stores(self, block: MachineBlock) -> None:
        instructions: list[Instruction] = []
        stores = Instruction(pseudo.COPY, [], [], block.instructions[0].position)
        for phi in block.phis:
            self._store_results(phi, True, stores)
        for instruction in block.instructions:
            if stores.defs:
                instructions.append(stores)
                stores = Instruction(pseudo.COPY, [], [], instruction.position)
            is_copy = instruction.opcode is pseudo.COPY
            self._store_results(instruction, is_copy, stores)
            if is_copy or not self._is_replaced_move(instruction):
                instructions.append(instruction)
        block.instructions = instructions

    def _store_results(self, instruction: Instruction, can_write_home: bool, stores: Instruction) -> None:
        for index, result in enumerate(instruction.defs):
            for word in words_of(result):
                candidate = self._evicted(word)
                if candidate is None or candidate.home is None or not candidate.needs_store:
                    continue
                if can_write_home and not candidate.stays:
                    instruction.defs[index] = candidate.home
                else:
                    stores.defs.append(candidate.home)
                    stores.srcs.append(word)

    def _is_replaced_move(self, instruction: Instruction) -> bool:
        candidate = self._evicted(instruction.defs[0]) if len(instruction.defs) == 1 else None
        return candidate is not None and not candidate.needs_store and not candidate.stays
