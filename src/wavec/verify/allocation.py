"""A symbolic check that allocated code computes what its SSA form did.

`record` notes which value each operand names. `check_allocation` then works out which values each register is sure
to hold at each instruction, scalar registers along the wave's graph and vector registers along a lane's, and compares.
It shares nothing with the allocator's liveness.
"""

from dataclasses import dataclass, field

from wavec.backend.abi.convention import calls_graphics, is_preserved
from wavec.errors import InternalError
from wavec.isa.instruction import Instruction
from wavec.isa.opcode import EARLY_CLOBBER, READS_VCC
from wavec.isa.operands import CONSTANT, FIRST_TTMP, FIRST_VGPR, NULL, SYMBOL, UNDEFINED, VCC, Operand, physical
from wavec.mir import pseudo
from wavec.mir.function import MachineBlock, MachineFunction
from wavec.mir.slots import FIRST_LANE_SLOT, FIRST_STACK_SLOT, WAVE_BANKS

Name = tuple[str, int]  # ("word", id), ("constant", bits), or ("fixed", n) for the nth write to a physical operand
Names = list[Name | None]  # one for each word of an operand; None where anything will do
Contents = dict[int, frozenset[Name]]

_NOTHING: frozenset[Name] = frozenset()
_ANYWHERE = -1  # in `Contents`, the names that are undefined here, so that every register will do


@dataclass
class _Phi:
    name: Name
    sources: dict[int, Name | None]  # by the predecessor's label


@dataclass
class Claims:
    """What the SSA code says. Copies of a word, and moves of a constant, have the name of their source."""

    reads: dict[Instruction, list[Names]] = field(default_factory=dict)
    writes: dict[Instruction, list[Names]] = field(default_factory=dict)
    pins: dict[Instruction, list[int]] = field(default_factory=dict)
    phis: dict[tuple[int, bool], list[_Phi]] = field(default_factory=dict)  # by label, and whether on the wave's graph
    required: list[Instruction] = field(default_factory=list)
    labels: set[int] = field(default_factory=set)


def record(function: MachineFunction) -> Claims:
    return _Recorder(function).claims


def check_allocation(function: MachineFunction, claims: Claims) -> None:
    """Raises InternalError if an instruction may read a wrong value."""
    present = {instruction for block in function.blocks for instruction in block.instructions}
    for instruction in claims.required:
        if instruction not in present:
            raise InternalError(f"allocation of '{function.name}' lost a {instruction.opcode.name}")
    moved_across: dict[tuple[Instruction, int], frozenset[Name]] = {}
    for on_wave in (True, False):
        _Checker(function, claims, on_wave, moved_across).run()


def _sources(instruction: Instruction, mask_words: int) -> list[Operand]:
    return [*instruction.srcs, physical(VCC, mask_words)] if instruction.opcode.flags & READS_VCC else instruction.srcs


def _is_move(instruction: Instruction) -> bool:
    moves_constant = instruction.opcode.name in ("s_mov_b32", "v_mov_b32") and instruction.srcs[0].bank == CONSTANT
    return instruction.opcode is pseudo.COPY or (moves_constant and instruction.fields is None)


def _is_allocatable(register: int) -> bool:
    return 0 <= register < FIRST_TTMP or register >= FIRST_VGPR


class _Recorder:
    def __init__(self, function: MachineFunction) -> None:
        self.claims = Claims(labels={block.label for block in function.blocks})
        self.mask_words = function.chip.mask_words
        self.names: dict[int, Name | None] = {}
        self.fixed: dict[int, Name | None] = {}
        self.fixed_count = 0
        for block in function.blocks:
            self.fixed = {}
            self.names.update({phi.defs[0].id: ("word", phi.defs[0].id) for phi in block.phis})
            for phi in block.phis:
                if len(phi.srcs) == 1:
                    self.names[phi.defs[0].id] = self._read(phi.srcs[0])[0]
            for instruction in block.instructions:
                self._add(instruction)
        for block in function.blocks:
            self._add_phis(block)

    def _add_phis(self, block: MachineBlock) -> None:
        for phi in block.phis:
            on_wave = phi.opcode is pseudo.PHI
            preds = block.preds if on_wave else block.lane_preds
            if len(preds) > 1:
                sources = {pred.label: self._read(source)[0] for pred, source in zip(preds, phi.srcs, strict=True)}
                self.claims.phis.setdefault((block.label, on_wave), []).append(_Phi(("word", phi.defs[0].id), sources))

    def _add(self, instruction: Instruction) -> None:
        claims = self.claims
        reads = [self._read(source) for source in _sources(instruction, self.mask_words)]
        if _is_move(instruction):
            # What a copy takes from a physical register or a symbol is a value of its own.
            fresh = [source.bank == SYMBOL or source.register >= 0 for source in instruction.srcs]
            for target, names, is_fresh in zip(instruction.defs, reads, fresh, strict=True):
                self._name(target, self._fresh(target) if is_fresh else names)
            claims.writes[instruction] = [
                self._read(target) if is_fresh else [] for target, is_fresh in zip(instruction.defs, fresh, strict=True)
            ]
            return
        claims.required.append(instruction)
        claims.reads[instruction] = reads
        claims.pins[instruction] = [operand.register for operand in instruction.srcs + instruction.defs]
        claims.writes[instruction] = [self._fresh(result) for result in instruction.defs]
        for result, names in zip(instruction.defs, claims.writes[instruction], strict=True):
            self._name(result, names)

    def _read(self, operand: Operand) -> Names:
        if operand.id >= 0 or operand.words:
            return [self.names.get(word.id) for word in operand.words or [operand]]
        if operand.bank == CONSTANT:
            return [("constant", operand.value)]
        if operand.register < 0:
            return [None]
        return [self.fixed.get(operand.register + index) for index in range(operand.size)]

    def _fresh(self, result: Operand) -> Names:
        if result.id >= 0 or result.words:
            return [("word", word.id) for word in result.words or [result]]
        self.fixed_count += result.size
        return [("fixed", self.fixed_count - index) for index in range(result.size)]

    def _name(self, result: Operand, names: Names) -> None:
        for index, name in enumerate(names):
            if result.id >= 0 or result.words:
                self.names[(result.words or [result])[index].id] = name
            elif _is_allocatable(result.register + index):
                self.fixed[result.register + index] = name


class _Checker:
    """Follows one graph, and the registers that live on it."""

    def __init__(
        self,
        function: MachineFunction,
        claims: Claims,
        on_wave: bool,
        moved_across: dict[tuple[Instruction, int], frozenset[Name]],
    ) -> None:
        self.function = function
        self.claims = claims
        self.on_wave = on_wave
        self.exits: dict[MachineBlock, Contents] = {}
        self.moved_across = moved_across  # what the SGPR sources of copies hold, for the check of the lanes to use

    def run(self) -> None:
        blocks = [block for block in self.function.blocks if self.on_wave or block.has_lanes]
        stale = set(blocks)
        while stale:
            for block in blocks:
                if block in stale:
                    stale.remove(block)
                    contents = self._run_block(block, checking=False)
                    if contents != self.exits.get(block):
                        self.exits[block] = contents
                        stale.update(block.succs if self.on_wave else block.lane_succs)
        for block in blocks:
            self._run_block(block, checking=True)

    def _follows(self, register: int) -> bool:
        return (register < FIRST_VGPR or FIRST_LANE_SLOT <= register < FIRST_STACK_SLOT) == self.on_wave

    def _run_block(self, block: MachineBlock, checking: bool) -> Contents:
        contents = self._at_entry(block)
        for instruction in block.instructions:
            if _is_move(instruction):
                self._move(instruction, contents)
            else:
                if checking and instruction.srcs + instruction.defs:
                    self._check(block, instruction, contents)
                self._write(instruction, contents)
        return {register: names for register, names in contents.items() if names}

    def _at_entry(self, block: MachineBlock) -> Contents:
        """The names that all edges agree on. On an edge where a phi is undefined, any register may count as it."""
        phis = self.claims.phis.get((block.label, self.on_wave), [])
        edges = [self._along(p, phis) for p in (block.preds if self.on_wave else block.lane_preds) if p in self.exits]
        anywhere = frozenset.intersection(*[undefined for _, undefined in edges]) if edges else _NOTHING
        contents = {_ANYWHERE: anywhere}
        for register in {register for held, _ in edges for register in held}:
            contents[register] = frozenset.intersection(*[held.get(register, _NOTHING) | free for held, free in edges])
        return contents

    def _along(self, pred: MachineBlock, phis: list[_Phi]) -> tuple[Contents, frozenset[Name]]:
        contents = dict(self.exits[pred])
        undefined = contents.pop(_ANYWHERE, _NOTHING)
        if not phis:
            return contents, undefined
        label = pred.label if pred.label in self.claims.labels else pred.preds[0].label
        becomes: dict[Name | None, set[Name]] = {}
        for phi in phis:
            source = phi.sources[label]
            becomes.setdefault(None if source in undefined else source, set()).add(phi.name)
        redefined = {phi.name for phi in phis}
        for register, names in contents.items():
            contents[register] = (names - redefined).union(*[becomes.get(name, ()) for name in names])
        return contents, (undefined - redefined).union(becomes.get(None, ()))

    def _move(self, move: Instruction, contents: Contents) -> None:
        fresh = self.claims.writes.get(move, [])
        moved: Contents = {}
        for index, (target, source) in enumerate(zip(move.defs, move.srcs, strict=True)):
            names = self._held(move, index, source, contents)
            if source.bank != UNDEFINED and target.register != NULL and self._follows(target.register):
                own = fresh[index] if index < len(fresh) else []
                moved[target.register] = names.union([name for name in own if name is not None])
        contents.update(moved)

    def _held(self, move: Instruction, index: int, source: Operand, contents: Contents) -> frozenset[Name]:
        if source.bank == CONSTANT:
            return frozenset([("constant", source.value)])
        if source.register < 0 or not self._follows(source.register):
            return self.moved_across.get((move, index), _NOTHING)
        names = contents.get(source.register, _NOTHING)
        if source.bank & WAVE_BANKS:
            self.moved_across[move, index] = names | contents.get(_ANYWHERE, _NOTHING)
        return names

    def _write(self, instruction: Instruction, contents: Contents) -> None:
        if instruction.opcode is pseudo.CALL:
            chip, graphics = self.function.chip, calls_graphics(instruction)
            for register in list(contents):
                if register != _ANYWHERE and not is_preserved(register, chip, graphics):
                    del contents[register]
        for result, names in zip(instruction.defs, self.claims.writes.get(instruction, []), strict=True):
            if self._follows(result.register) and result.register != NULL:
                for register, name in enumerate(names, result.register):
                    contents[register] = _NOTHING if name is None else frozenset([name])

    def _check(self, block: MachineBlock, instruction: Instruction, contents: Contents) -> None:
        where = f"wrong allocation in '{self.function.name}', block {block.label}, at {instruction.opcode.name}"
        sources = _sources(instruction, self.function.chip.mask_words)
        for index, (source, names) in enumerate(zip(sources, self.claims.reads[instruction], strict=True)):
            if source.register >= 0 and self._follows(source.register):
                for register, name in enumerate(names, source.register):
                    held = contents.get(register, _NOTHING) | contents.get(_ANYWHERE, _NOTHING)
                    if name is not None and name not in held:
                        raise InternalError(f"{where}: source {index} may not hold {name[0]} {name[1]}")
        fault = _broken_constraint(instruction, self.claims.pins[instruction], self.claims.reads[instruction])
        if fault:
            raise InternalError(f"{where}: {fault}")


def _broken_constraint(instruction: Instruction, pins: list[int], reads: list[Names]) -> str:
    operands = instruction.srcs + instruction.defs
    if instruction.opcode is not pseudo.ENTRY:  # scratch inputs may displace a kernel's others
        if any(0 <= pin != operand.register for pin, operand in zip(pins, operands, strict=True)):
            return "a pinned operand has moved"
    for index, result in enumerate(instruction.defs):
        if result.register != NULL and any(_overlap(result, other) for other in instruction.defs[:index]):
            return "two results overlap"
        if instruction.opcode.flags & EARLY_CLOBBER and index == 0:
            for place, source in enumerate(instruction.srcs):
                is_accumulator = place >= 2 and (source.register, source.size) == (result.register, result.size)
                is_defined = source.register >= 0 and any(reads[place])
                if is_defined and not is_accumulator and _overlap(result, source):
                    return "the result overlaps a source"
    return ""


def _overlap(one: Operand, other: Operand) -> bool:
    return one.register < other.register + other.size and other.register < one.register + one.size
