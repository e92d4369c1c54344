"""Random control flow that always ends: every cycle counts its trips."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

from wavec.ir.types import I1, I32, I64, Type
from wavec.verify.generator.idioms import Idioms
from wavec.verify.generator.writer import Operand, number

_DEEPEST = 3


class Edge(NamedTuple):
    block: str
    scope: list[Operand]


class Target:
    """A block that is yet to be written, and the edges to it so far."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.edges: list[Edge] = []


class Flow(Idioms, ABC):
    branchiness = 0.0
    budget = 0  # statements left
    converged = True  # the whole workgroup is here
    shared_word: Operand  # an i32 that is the same in the whole workgroup
    exits: tuple[Target, ...] = ()
    depth = 0

    @abstractmethod
    def effect(self) -> None:
        """A statement that touches memory, other lanes or other functions."""

    @abstractmethod
    def publish(self, values: list[Operand]) -> None:
        """Makes values observable before they go out of reach."""

    def index_with(self, counter: Operand) -> None:
        """Uses a small counter in addresses, where there is memory to address."""

    def statements(self, count: int) -> None:
        for _ in range(count):
            if self.budget <= 0:
                break
            self.budget -= 1
            if self.exits and self.chance(0.2):
                self._leave_early()
            elif self.depth < _DEEPEST and self.chance(self.branchiness):
                self.wants_uniform = self.chance(0.3)
                shapes = (self._if, self._if, self._loop, self._loop, self._switch, self._two_entries)
                self.random.choice(shapes)()
            elif self.chance(0.15):
                self.effect()
            elif self.chance(0.12):
                self.idiom()
            else:
                self.expression()

    def _target(self, prefix: str) -> Target:
        return Target(self.fresh(prefix))

    def _label(self, target: Target) -> str:
        target.edges.append(Edge(self.block, list(self.scope)))
        return f"label %{target.name}"

    def _jump(self, target: Target) -> None:
        self.do(f"br {self._label(target)}")

    def _branch(self, condition: Operand, if_true: Target, if_false: Target) -> None:
        condition.used = True
        self.do(f"br {condition}, {self._label(if_true)}, {self._label(if_false)}")

    def _open(self, target: Target) -> None:
        """Starts the block. In reach is what all its edges share, and phis of what they do not."""
        self.start(target.name)
        scopes = [edge.scope for edge in target.edges]
        self.scope = [each for each in scopes[0] if all(each in scope for scope in scopes[1:])]
        own = [each for scope in scopes for each in scope if each not in self.scope]
        for wanted in sorted(own, key=lambda each: not each.used)[-self.random.randint(1, 3) :]:
            self.keep(self._phi(wanted.type, target.edges, wanted))

    def _incoming(self, type: Type, edge: Edge, preferred: Operand | None = None, sure: bool = False) -> Operand:
        fitting = [each for each in edge.scope if each.type is type and (each.sure or not sure)]
        if preferred in fitting:
            return preferred
        return self.among(fitting) if fitting and self.chance(0.9) else Operand("zeroinitializer", type)

    def _phi(self, type: Type, edges: list[Edge], preferred: Operand) -> Operand:
        values = {edge.block: self._incoming(type, edge, preferred) for edge in edges}
        pairs = ", ".join(f"[ {values[edge.block].text}, %{edge.block} ]" for edge in edges)
        return self.make(type, f"phi {type.name} {pairs}", *values.values())

    def _nested(self, converged: bool, exits: tuple[Target, ...] = ()) -> None:
        """Some statements, one level down."""
        outer, first = (self.converged, self.exits), len(self.scope)
        self.converged &= converged
        self.exits += exits
        self.depth += 1
        self.statements(self.random.randint(1, 4))
        self.publish([each for each in self.scope[first:] if not each.used][:-1])
        self.depth -= 1
        self.converged, self.exits = outer

    def _leave_early(self) -> None:
        stay = self._target("stay")
        self._branch(self.keep(self.chain_of_conditions()), self.random.choice(self.exits), stay)
        self._open(stay)

    def _arms(self, arms: list[Target], after: Target, converged: bool) -> None:
        for index, arm in enumerate(arms):
            self._open(arm)
            self._nested(converged)
            falls_through = not converged and index + 1 < len(arms) and self.chance(0.15)
            self._jump(arms[index + 1] if falls_through else after)
        self._open(after)

    def _if(self) -> None:
        together = self.chance(0.2)
        if together:
            condition = self.binary("icmp ne", self.binary("and", self.shared_word, 1 << self.random.randrange(3)), 0)
        else:
            condition = self.pick(I1, sure=True) if self.chance(0.15) else self.keep(self.chain_of_conditions())
        arms, after = [self._target("arm") for _ in range(self.random.randint(1, 2))], self._target("join")
        while not together and self.chance(0.25):  # `&&` and `||` as branches
            further = self._target("test")
            self._branch(condition, further, self.random.choice([*arms, after]))
            self._open(further)
            condition = self.condition()
        self._branch(condition, arms[0], [*arms, after][1])
        self._arms(arms, after, together)

    def _switch(self) -> None:
        selector = self.binary("and", self.pick(I32, sure=True), 7)
        arms, after = [self._target("case") for _ in range(self.random.randint(2, 3))], self._target("join")
        targets = [*arms, *self.random.choices([*arms, after], k=self.random.randint(1, 3))]
        self.random.shuffle(targets)
        cases = zip(self.random.sample(range(8), len(targets) - 1), targets[1:], strict=True)
        listed = " ".join(f"i32 {case}, {self._label(target)}" for case, target in cases)
        self.do(f"switch {selector}, {self._label(targets[0])} [ {listed} ]")
        self._arms(arms, after, False)

    def _header(self, header: Target) -> tuple[Operand, Callable[[Operand], None]]:
        """Opens a cycle's entry. Returns its trip count, and what closes its phis once the last edge is there."""
        entry = header.edges[0]
        self.start(header.name)
        self.scope = list(entry.scope)
        first_line = len(self.lines)
        starts = [number(I32, 0)] + [self.among(entry.scope) for _ in range(self.random.randint(1, 3))]
        phis = [self.make(start.type, "", start, sure=self.chance(0.6) or start is starts[0]) for start in starts]
        self.scope += phis

        def close(trips: Operand) -> None:
            back = header.edges[-1]
            for line, (phi, start) in enumerate(zip(phis, starts, strict=True), first_line):
                again = trips if phi is phis[0] else self._incoming(phi.type, back, sure=phi.sure)
                again.used = True
                self.lines[line] += (
                    f"phi {phi.type.name} [ {start.text}, %{entry.block} ], [ {again.text}, %{back.block} ]"
                )

        return phis[0], close

    def _trip_limit(self, together: bool) -> Operand:
        if self.chance(0.25):
            return number(I32, self.random.randint(1, 3))
        return self.binary("and", self.shared_word if together else self.pick(I32, sure=True), 3)

    def _count_trip(self, trips: Operand, limit: Operand, again: Target, after: Target) -> Operand:
        more = self.keep(self.binary("add", trips, 1))
        self._branch(self.binary("icmp ult", trips, limit), again, after)
        return more

    def _loop(self) -> None:
        together = self.chance(0.2) and not self.exits
        limit = self._trip_limit(together)
        header, latch, after = self._target("loop"), self._target("latch"), self._target("after")
        divisor = self.divisor(self.random.choice((I32, I32, I64)), 1) if self.chance(0.2) else None
        self._jump(header)
        trips, close = self._header(header)
        if divisor:
            dividend = self.binary("add", self.pick(divisor.type), self.resize(trips, divisor.type))
            self.keep(self.divided(dividend, divisor))
        if self.chance(0.3):
            self.index_with(trips)
        self._nested(together, () if together else (after, after, latch))
        self._jump(latch)
        self._open(latch)
        close(self._count_trip(trips, limit, header, after))
        self._open(after)

    def _two_entries(self) -> None:
        """An irreducible cycle."""
        limit = self._trip_limit(False)
        halves, after = [self._target("half"), self._target("half")], self._target("after")
        self._branch(self.condition(), *halves)
        closers, counts = [], []
        for half, other in (halves, halves[::-1]):
            trips, close = self._header(half)
            self._nested(False, (after,))
            counts.append(self._count_trip(trips, limit, other, after))
            closers.append(close)
        for close, trips in zip(closers, counts[::-1], strict=True):
            close(trips)
        self._open(after)
