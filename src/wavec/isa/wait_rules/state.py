"""What is in flight on one path, and what the next instruction has to wait for."""

from wavec.isa import opcode as op
from wavec.isa.chips import Chip
from wavec.isa.instruction import MAY_ALIAS, READ_ONLY, Instruction
from wavec.isa.operands import FIRST_VGPR, NO_WORDS, NULL, SCC, VCC, Operand, physical
from wavec.isa.queries import branches_on_vcc, is_parameter_load, uses_gds, writes_exec
from wavec.isa.wait_rules import counters, queues
from wavec.isa.wait_rules.queues import NO_ROUTE, PLAIN_ROUTE, RAY_ROUTE, SAMPLER_ROUTE, Access, Queue
from wavec.native import Final, final

_SYSTEM_SCOPE: Final = 3
_GEOMETRY_DONE: Final = 3  # a message of s_sendmsg
# Exports keep their order within a family of targets. After the colours, families start at these:
_FAMILIES: Final = [8, 12, 20, 21, 32]  # depth, positions, primitives, dual-source blending, parameters
_FAMILIES_OF_LLVM: Final = [12, 32]


def _counter_of(kind: int, chip: Chip) -> int:
    if kind >= queues.STORE_DATA or kind == queues.PARAMETER_LOADS:
        return counters.EXP
    if kind == queues.VECTOR:
        return counters.LOAD
    if kind == queues.VECTOR_STORES:
        return counters.STORE
    if kind == queues.SAMPLES:
        return counters.SAMPLE
    if kind == queues.RAYS:
        return counters.BVH
    return counters.KM if kind >= queues.SCALAR and chip.has_split_counters else counters.DS


def _uses_sampler(instruction: Instruction) -> bool:
    opcode = instruction.opcode
    return opcode.unit == op.IMAGE and opcode.name.startswith(
        ("image_sample", "image_gather", "image_get_lod", "image_msaa")
    )


def _traces_ray(instruction: Instruction) -> bool:
    return instruction.opcode.unit == op.IMAGE and instruction.opcode.name.startswith("image_bvh")


def _vector_sources(instruction: Instruction, start: int) -> list[Operand]:
    return [source for source in instruction.srcs[start:] if source.register >= FIRST_VGPR]


@final
class WaitState:
    """`cautious` is for code that is being compiled. It assumes the worst of what machine code does not show:
    which flat accesses reach LDS, which LDS a load straight into LDS fills, and which scalar loads a store overwrites.
    It also keeps to rules that LLVM's code breaks.
    """

    def __init__(self, chip: Chip, cautious: bool) -> None:
        self.chip = chip
        self.cautious = cautious
        self.queues: list[Queue] = []  # only those with something in flight
        self.inherited = 0  # a wait that is owed whatever comes next
        self.stale_vccz = False  # the hardware's "VCC is zero" flag may disagree with VCC
        # Why the last `need` was not 0.
        self.culprit: Instruction | None = None
        self.reason = ""

    def copy(self) -> WaitState:
        twin = WaitState(self.chip, self.cautious)
        for queue in self.queues:
            twin.queues.append(queue.copy())
        twin.inherited, twin.stale_vccz = self.inherited, self.stale_vccz
        return twin

    def join(self, other: WaitState) -> bool:
        inherited = counters.both(self.inherited, other.inherited)
        changed = inherited != self.inherited or (other.stale_vccz and not self.stale_vccz)
        self.inherited, self.stale_vccz = inherited, self.stale_vccz or other.stale_vccz
        for queue in other.queues:
            if self._queue(queue.kind).join(queue):
                changed = True
        return changed

    def key(self) -> object:
        return self.inherited, self.stale_vccz, frozenset([queue.key() for queue in self.queues])

    # The calling convention: a callee waits for all but stores, both when it starts and before it returns.

    def enter_function(self, first: Instruction) -> None:
        self.return_from_call(first)
        self.inherited = counters.everything_but_stores(self.chip)

    def return_from_call(self, call: Instruction) -> None:
        self.queues = []
        if self.chip.has_store_counter:
            self._queue(queues.VECTOR_STORES).issue(call, queues.WRITES_MEMORY, NO_WORDS, NO_ROUTE)

    def need_to_return(self) -> int:
        return counters.both(
            self.inherited, self._drain(~(1 << counters.STORE), "the caller expects it to be complete")
        )

    # What an instruction needs.

    def need(self, instruction: Instruction) -> int:
        """The weakest wait that lets an instruction, itself no wait, go ahead."""
        if self.inherited:
            self.culprit, self.reason = None, "a function starts, and a GWS instruction ends, with a full wait"
            return counters.both(self.inherited, self._need_of_own_accesses(instruction))
        return self._need_of_own_accesses(instruction) if self.queues else 0

    def need_for(self, effect: int, reason: str) -> int:
        """The weakest wait that completes all accesses with an effect, such as READS_MEMORY."""
        wait = 0
        for queue in self.queues:
            access = queue.holder(effect)
            if access is not None:
                wait = counters.both(wait, self._blame(queue, access, reason))
        return wait

    def _blame(self, queue: Queue, access: Access, reason: str) -> int:
        self.culprit, self.reason = access.instruction, reason
        return counters.at_most(queue.counter, queue.count_for(access))

    def _drain(self, counter_bits: int, reason: str) -> int:
        wait = 0
        for queue in self.queues:
            for effect in range(queues.READS_MEMORY, queues.INVALIDATES):
                access = queue.holder(effect)
                if access is not None and counter_bits >> queue.counter & 1:
                    wait = counters.both(wait, self._blame(queue, access, reason))
        return wait

    def _need_of_own_accesses(self, instruction: Instruction) -> int:
        wait = 0
        for queue in self.queues:
            if queue.kind == queues.PARAMETER_LOADS and instruction.opcode.name.startswith("v_interp"):
                queue.retire(instruction.field("wait_exp"))  # it has this wait built in
            access = self._latest_conflict(queue, instruction, None)
            if instruction.dual is not None:
                access = self._latest_conflict(queue, instruction.dual, access)
            if access is not None:
                held = "has yet to read" if queue.kind >= queues.STORE_DATA else "has yet to write"
                wait = counters.both(wait, self._blame(queue, access, f"it {held} a register of this instruction"))
        if instruction.opcode.unit != op.VALU and instruction.opcode.unit != op.SALU:
            wait = counters.both(wait, self._need_of_memory_order(instruction))
            if self.cautious and instruction.opcode.flags & op.STORES:
                wait = counters.both(wait, self._need_of_scalar_loads(instruction))
        return wait

    def _need_of_scalar_loads(self, store: Instruction) -> int:
        """A scalar load takes another path to memory, so a later store could overtake it."""
        reason = "this store may overwrite what it reads"
        if store.opcode.unit == op.LDS or store.opcode.unit == op.SCRATCH:
            return 0
        if store.alias <= MAY_ALIAS:
            return self.need_for(queues.READS_WRITABLE, reason)
        of_any_class = self.need_for(queues.READS_CLASS + MAY_ALIAS, reason)
        return of_any_class or self.need_for(queues.READS_CLASS + store.alias, reason)

    def _latest_conflict(self, queue: Queue, instruction: Instruction, latest: Access | None) -> Access | None:
        flags = instruction.opcode.flags
        if queue.kind == queues.BARRIER_FLAG and flags & (op.READS_SCC | op.WRITES_SCC):
            return queue.holder(SCC)
        if queue.kind < queues.STORE_DATA:
            for index, source in enumerate(instruction.srcs):
                held = 0 <= source.register < queue.high and source.register + source.size > queue.low
                if held and not self._only_keeps(instruction, index):
                    latest = _latest_holder(queue, source.register, source.size, -1, latest)
            if flags & op.READS_VCC and queue.kind >= queues.SCALAR:
                latest = _latest_holder(queue, VCC, self.chip.mask_words, -1, latest)
        elif queue.kind != queues.STORE_DATA and writes_exec(instruction):  # exports read exec late
            return queue.holder(queues.SENDS_DATA)
        for result in instruction.defs:
            if result.register < queue.high and result.register + result.size > queue.low:
                route = self._route_through(queue, instruction)
                latest = _latest_holder(queue, result.register, result.size, route, latest)
        return latest

    def _only_keeps(self, instruction: Instruction, index: int) -> bool:
        """From gfx11 on, a load into half a register does not read the other half."""
        opcode = instruction.opcode
        return index == opcode.tied and opcode.flags & (op.LOADS | op.STORES) == op.LOADS and self.chip.generation >= 11

    def _route_through(self, queue: Queue, instruction: Instruction) -> int:
        """The route of the earlier accesses that are sure to write before this one does, or -1."""
        unit = instruction.opcode.unit
        if unit == op.LDS:
            in_order = queue.kind == queues.LOCAL and not uses_gds(instruction) and not is_parameter_load(instruction)
        else:
            vector = op.FLAT <= unit <= op.IMAGE and not self._may_reach_lds(instruction)
            in_order = queue.kind == queues.VECTOR and vector
        route = self._route(instruction) if in_order else NO_ROUTE
        return -1 if route == NO_ROUTE else route

    def _route(self, instruction: Instruction) -> int:
        if instruction.opcode.unit == op.LDS:
            return PLAIN_ROUTE
        if self.chip.has_split_counters:
            return NO_ROUTE
        if _uses_sampler(instruction):
            short_cut = self.chip.level == 1150 or (self.cautious and self.chip.runs_on_gfx1150)  # for some samples
            return NO_ROUTE if short_cut else SAMPLER_ROUTE
        return RAY_ROUTE if _traces_ray(instruction) else PLAIN_ROUTE

    def _may_reach_lds(self, instruction: Instruction) -> bool:
        """gfx7 and gfx8 use flat instructions for global memory too."""
        if instruction.opcode.unit != op.FLAT:
            return False
        return self.chip.has_global or (self.cautious and not instruction.field("global"))

    def _need_of_memory_order(self, instruction: Instruction) -> int:
        chip, opcode = self.chip, instruction.opcode
        if opcode.unit == op.CONTROL:
            if chip.level < 910 and opcode.name == "s_barrier":
                return self._drain(-1, "this chip cannot recover from a memory fault in a barrier")
            if chip.generation < 11 and opcode.name.startswith("s_sendmsg"):
                if instruction.srcs[0].value & 15 == _GEOMETRY_DONE:
                    return self._drain(1 << counters.LOAD, "the geometry shader's output must be complete")
            if chip.generation < 9 and opcode.name == "s_trap":
                return self.need_for(queues.USES_SCALAR_CACHE, "the trap handler reads the queue's address")
            if self.stale_vccz and chip.generation < 8 and branches_on_vcc(instruction):
                return self.need_for(queues.USES_SCALAR_CACHE, "a scalar load can corrupt vccz")
        elif opcode.unit == op.LDS or (opcode.unit == op.FLAT and not chip.has_split_counters):
            if self.cautious:
                return self.need_for(queues.FILLS_LDS, "it has yet to write LDS")
        elif chip.has_split_counters and opcode.flags & (op.LOADS | op.STORES) == op.STORES:
            if instruction.cache >> 3 & 3 == _SYSTEM_SCOPE and self.cautious:
                return self._drain(~(1 << counters.DS | 1 << counters.EXP), "a store of system scope can overtake it")
        return 0

    # What an instruction changes.

    def wait(self, wait: int) -> None:
        remaining: list[Queue] = []
        for queue in self.queues:
            count = counters.allowed(wait, queue.counter)
            if count != 0:
                remaining.append(queue)
                if count != counters.UNLIMITED:
                    queue.retire(count)
        self.queues = remaining
        if self.inherited:
            for counter in range(counters.COUNTERS):
                if counters.allowed(wait, counter) == 0:
                    self.inherited &= ~counters.at_most(counter, 0)

    def step(self, instruction: Instruction) -> None:
        """Issues an instruction that is no wait."""
        unit = instruction.opcode.unit
        if unit > op.VALU:
            self._issue(instruction)
        elif unit == op.CONTROL and instruction.opcode.flags & op.SIDE_EFFECT:
            self._issue_control(instruction)
        if self.chip.generation < 10:
            self._track_vccz(instruction)

    def _track_vccz(self, instruction: Instruction) -> None:
        """Only a write of all of VCC sets the flag, and before gfx8 a scalar load in flight can spoil it."""
        for result in instruction.defs:
            if result.register == VCC or result.register == VCC + 1:
                self.stale_vccz = result.size != 2 or instruction.opcode.unit == op.SMEM
        if self.chip.generation < 8:
            for queue in self.queues:
                if queue.kind == queues.SCALAR and queue.holder(queues.USES_SCALAR_CACHE) is not None:
                    self.stale_vccz = True

    def _queue(self, kind: int) -> Queue:
        for queue in self.queues:
            if queue.kind == kind:
                return queue
        counter = _counter_of(kind, self.chip)
        self.queues.append(Queue(kind, counter, counters.ceiling(counter, self.chip) - 1))
        return self.queues[-1]

    def _issue_control(self, instruction: Instruction) -> None:
        name = instruction.opcode.name
        if name.startswith("s_sendmsg") or name == "s_get_barrier_state":
            kind = queues.REPLIES if name.startswith("s_sendmsg_rtn") else queues.SCALAR
            self._queue(kind).issue(instruction, queues.SENDS_DATA, instruction.defs, NO_ROUTE)
        elif name == "s_barrier_signal_isfirst":
            self._queue(queues.BARRIER_FLAG).issue(instruction, queues.SENDS_DATA, [physical(SCC)], NO_ROUTE)
        elif name == "s_barrier_wait":  # the barrier completes only after the answer to this wave's signal
            self.queues = [queue for queue in self.queues if queue.kind != queues.BARRIER_FLAG]

    def _issue(self, instruction: Instruction) -> None:
        unit, results = instruction.opcode.unit, instruction.defs
        if unit == op.SMEM:
            if not instruction.opcode.name.startswith("s_prefetch"):
                held = NO_WORDS if results and results[0].register == NULL else results
                queue = self._queue(queues.SCALAR)
                access = queue.issue(instruction, queues.USES_SCALAR_CACHE, held, NO_ROUTE)
                if self.cautious and instruction.alias != READ_ONLY and instruction.opcode.flags & op.LOADS:
                    queue.holds[queues.READS_WRITABLE] = access
                    queue.holds[queues.READS_CLASS + max(instruction.alias, MAY_ALIAS)] = access
        elif unit == op.EXPORT:
            target = instruction.field("target")
            families = _FAMILIES if self.cautious else _FAMILIES_OF_LLVM
            kind = queues.EXPORTS + len([first for first in families if first <= target])
            self._queue(kind).issue(instruction, queues.SENDS_DATA, instruction.srcs, NO_ROUTE)
        elif unit != op.LDS:
            self._issue_vector_memory(instruction)
        elif is_parameter_load(instruction):
            self._queue(queues.PARAMETER_LOADS).issue(instruction, queues.SENDS_DATA, results, NO_ROUTE)
        elif uses_gds(instruction):
            self._queue(queues.GLOBAL_SHARE).issue(instruction, queues.USES_LDS, results, NO_ROUTE)
            sources = _vector_sources(instruction, 0)
            self._queue(queues.GLOBAL_SHARE_DATA).issue(instruction, queues.SENDS_DATA, sources, NO_ROUTE)
            if instruction.opcode.name.startswith("ds_gws"):
                self.inherited = counters.everything_but_stores(self.chip)
        else:
            self._queue(queues.LOCAL).issue(instruction, queues.USES_LDS, results, PLAIN_ROUTE)

    def _issue_vector_memory(self, instruction: Instruction) -> None:
        chip, results = self.chip, instruction.defs
        effect = self._effect(instruction)
        if effect < 0:
            return
        if results and instruction.field("lwe") and not instruction.field("tfe"):  # its status word has no operand
            results = [physical(results[0].register, results[0].size + 1)]
        kind = queues.VECTOR
        if effect == queues.WRITES_MEMORY and chip.has_store_counter:
            kind = queues.VECTOR_STORES
        elif chip.has_split_counters and _uses_sampler(instruction):
            kind = queues.SAMPLES
        elif chip.has_split_counters and _traces_ray(instruction):
            kind = queues.RAYS
        queue = self._queue(kind)
        access = queue.issue(instruction, effect, results, self._route(instruction))
        if effect == queues.FILLS_LDS:
            queue.holds[queues.READS_MEMORY] = access
        elif instruction.opcode.flags & op.STORES:
            queue.holds[queues.WRITES_MEMORY] = access
            if chip.generation == 6:
                data = _vector_sources(instruction, 1)
                self._queue(queues.STORE_DATA).issue(instruction, queues.SENDS_DATA, data, NO_ROUTE)
        if self._may_reach_lds(instruction):
            local = self._queue(queues.LOCAL)
            local.issue(instruction, queues.USES_LDS, results, NO_ROUTE)
            if chip.generation < 10:  # the half with nothing to do reports back early
                queue.ordered = local.ordered = False

    def _effect(self, instruction: Instruction) -> int:
        """What a vector memory instruction does, or -1 if no counter is known to count it."""
        if instruction.defs:
            return queues.READS_MEMORY
        name = instruction.opcode.name
        if "_load_" in name:
            return queues.FILLS_LDS
        if name == "global_inv":
            return queues.INVALIDATES
        return -1 if "inv" in name and name.startswith("buffer") else queues.WRITES_MEMORY


def _latest_holder(queue: Queue, first: int, size: int, harmless_route: int, latest: Access | None) -> Access | None:
    for register in range(first, first + size):
        access = queue.holder(register)
        if access is not None and access.route != harmless_route and (latest is None or access.ticket > latest.ticket):
            latest = access
    return latest
