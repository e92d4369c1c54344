"""Cache bits, waits, write-backs and invalidates that give accesses and fences their ordering."""

from wavec.backend.legalise.cache_policies import AGENT, COMPUTE_UNIT, SPREAD_WORKGROUP, SYSTEM, WAVE, policy_of
from wavec.backend.legalise.lowering import Lowering
from wavec.ir import ops, types
from wavec.ir.ops import ORDERS_GLOBAL, ORDERS_LOCAL
from wavec.ir.types import VOID
from wavec.ir.values import Value
from wavec.isa.instruction import Instruction
from wavec.mir import pseudo
from wavec.mir.pseudo import WAIT_LDS, WAIT_LDS_FILLS, WAIT_LOADS, WAIT_SCALAR, WAIT_STORES, WAIT_UNLESS_LAST
from wavec.native import Final, final

ORDERING_FLAGS: Final = ops.VOLATILE | ops.MONOTONIC | ops.NONTEMPORAL

_SCOPES: Final = {
    "singlethread": WAVE, "wavefront": WAVE, "workgroup": COMPUTE_UNIT, "cluster": AGENT, "agent": AGENT, "": SYSTEM,
}  # fmt: skip


def wait_for(b: Lowering, accesses: int) -> None:
    if accesses:
        template = Instruction(pseudo.WAIT, [], [])
        template.offset = accesses
        b.issue(template, VOID, [], ops.WRITES)


def scope_name(scope: str) -> str:
    return scope.removesuffix("one-as").removesuffix("-")


@final
class Ordering:
    """Of one access or fence. `op` is LOAD, STORE, FENCE, or either atomic; a fence counts as flat."""

    def __init__(self, b: Lowering, op: int, flags: int, scope: str, space: int) -> None:
        self.b = b
        self.policy = policy_of(b.chip, b.module.triple)
        self.op = op
        self.flags = flags
        # Sets of ORDERS_ bits: the memory that the access may touch, and that whose accesses it orders.
        both = ORDERS_GLOBAL | ORDERS_LOCAL
        self.touched = both if space == types.FLAT else ORDERS_LOCAL if space == types.LOCAL else ORDERS_GLOBAL
        self.within_spaces = scope.endswith("one-as")
        self.ordered = self.touched if self.within_spaces else both
        self.scope = _SCOPES.get(scope_name(scope), -1)
        if self.scope < 0:
            b.refuse(f"the synchronisation scope '{scope}'")
        if space == types.PRIVATE or not flags & ops.MONOTONIC:
            self.scope = WAVE
        elif space == types.LOCAL:
            self.scope = min(self.scope, COMPUTE_UNIT)
        if self.scope == COMPUTE_UNIT and (b.chip.tgsplit or not b.chip.cumode):
            self.scope = SPREAD_WORKGROUP

    def cache_bits(self) -> int:
        policy, op = self.policy, self.op
        if self.flags & ops.MONOTONIC:
            return (policy.loads if op == ops.LOAD else policy.stores if op == ops.STORE else policy.atomics)[
                self.scope
            ]
        volatile = policy.volatile[0 if op == ops.LOAD else 1] if self.flags & ops.VOLATILE else 0
        nontemporal = policy.nontemporal[0 if op == ops.LOAD else 1] if self.flags & ops.NONTEMPORAL else 0
        # Before gfx12 the two use the same bits, and volatile wins.
        return volatile if self.flags & ops.VOLATILE and self.b.chip.generation < 12 else volatile | nontemporal

    def before(self) -> None:
        if self.scope == WAVE or not self.flags & ops.RELEASE:
            return
        write_back = self.policy.write_backs.get(self.scope)
        if write_back is not None and self.op != ops.LOAD and self.ordered & ORDERS_GLOBAL:
            self._cache_operation(write_back[0], write_back[1])
        # Scalar loads and loads into LDS keep no order with the other accesses to their memory.
        scalar = WAIT_SCALAR if self.ordered & ORDERS_GLOBAL else 0
        fills = WAIT_LDS_FILLS if self.ordered & ORDERS_LOCAL else 0
        wait_for(self.b, self._in_flight(self.ordered, WAIT_LOADS | WAIT_STORES) | scalar | fills)

    def after(self, returns: bool) -> None:
        """`returns` says whether the instruction gives a result."""
        own = WAIT_LOADS if returns else WAIT_STORES
        if self.scope == WAVE:
            wait_for(self.b, own | WAIT_UNLESS_LAST if self._is_volatile_off_chip() else 0)
        elif self.flags & ops.ACQUIRE and self.op != ops.STORE:
            if self.op != ops.FENCE:
                wait_for(self.b, self._in_flight(self.touched, own))
            elif not self.flags & ops.RELEASE:
                wait_for(self.b, self._in_flight(self.ordered, WAIT_LOADS | WAIT_STORES))
            if self.ordered & ORDERS_GLOBAL:
                self._invalidate(self.policy.invalidates.get(self.scope, []))

    def _invalidate(self, operations: list[tuple[str, int]]) -> None:
        if operations and not self.b.chip.has_split_counters:
            wait_for(self.b, WAIT_LOADS)  # a load in flight could put an old line back
        for name, bits in operations:
            self._cache_operation(name, bits)

    def _is_volatile_off_chip(self) -> bool:
        return self.flags & (ops.VOLATILE | ops.MONOTONIC) == ops.VOLATILE and self.touched != ORDERS_LOCAL

    def _in_flight(self, memories: int, vector_accesses: int) -> int:
        """The WAIT_ bits that order the accesses to these memories."""
        # One cache serves its waves in order, but from gfx10 on a release may not count on that.
        in_order = self.scope == COMPUTE_UNIT and not (self.b.chip.generation >= 10 and self.flags & ops.RELEASE)
        accesses = vector_accesses if memories & ORDERS_GLOBAL and not in_order else 0
        # LDS keeps its own order, so it needs waits only to order it against other memory.
        return accesses | (WAIT_LDS if memories & ORDERS_LOCAL and not self.within_spaces else 0)

    def _cache_operation(self, name: str, bits: int) -> None:
        template = self.b.instruction(name)
        template.cache = bits
        self.b.issue(template, VOID, [], ops.WRITES)


def lower_fence(b: Lowering, fence: Value) -> None:
    ordering = Ordering(b, ops.FENCE, fence.flags | ops.MONOTONIC, fence.text, types.FLAT)
    ordering.ordered = fence.imm or ordering.ordered
    placed = b.count
    ordering.before()
    ordering.after(False)
    if b.count == placed:  # it needs no instruction, but accesses may still not be moved across it
        b.issue(Instruction(pseudo.WAIT, [], []), VOID, [], ops.WRITES)
