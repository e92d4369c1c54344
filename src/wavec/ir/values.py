"""Values and blocks.

There are no use lists. A pass replaces a value by setting its `forward`, and `Function.apply_forwards`
then rewrites every use in one sweep.
"""

from wavec.ir import ops
from wavec.ir.types import Type
from wavec.isa.instruction import Instruction
from wavec.native import Final, final

# Where a value can be computed. Each level includes the ones before it.
SCALAR: Final = 0
UNIFORM_VECTOR: Final = 1  # the same in all lanes, but made by the vector unit
DIVERGENT: Final = 2

# Shared by the values that have none, so never change them in place.
NO_ARGS: Final[list[Value]] = []
NO_INDICES: Final[list[int]] = []


@final
class Attributes:
    """Attributes by name: `inreg` maps to "", `align 4` to "4", and `"a"="b"` to "b"."""

    def __init__(self, table: dict[str, str], pointee: Type | None = None) -> None:
        self.table = table
        self.pointee = pointee  # of byref, byval or sret

    def has(self, name: str) -> bool:
        return name in self.table

    def get(self, name: str, default: str = "") -> str:
        return self.table.get(name, default)


@final
class CallSite:
    def __init__(self, convention: str, attributes: Attributes, result: Attributes, params: list[Attributes]) -> None:
        self.convention = convention
        self.attributes = attributes
        self.result = result
        self.params = params
        self.constraints = ""  # of inline assembly


@final
class Value:
    def __init__(self, op: int, type: Type, args: list[Value], imm: int = 0, flags: int = 0, position: int = 0) -> None:
        self.op = op
        self.type = type
        self.args = args
        self.imm = imm
        self.flags = flags
        self.position = position  # byte offset in the source
        self.name = ""
        self.text = ""
        self.indices = NO_INDICES
        self.site: CallSite | None = None
        self.instruction: Instruction | None = None  # after legalising: the opcode and modifiers to use
        self.block: Block | None = None
        self.forward: Value | None = None
        self.id = -1  # any pass may number the values for its own tables
        self.uses = 0  # valid after `remove_dead_values`
        self.sweep = 0  # the last one of `remove_dead_values` to find it used, or negated, to pass it unused
        self.level = SCALAR
        self.zeros = 0  # bits known to be 0; the reader sets them from ranges
        self.ones = 0
        self.sign_bits = 1  # leading bits known to be equal

    def resolved(self) -> Value:
        value = self
        while value.forward is not None:
            value = value.forward
        return value

    def __repr__(self) -> str:
        return f"<{ops.NAMES[self.op]} {self.type.name} {self.name or self.text or self.imm}>"


@final
class Block:
    """An edge that a terminator names twice stands twice in `succs` and in `preds`."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.phis: list[Value] = []
        self.values: list[Value] = []  # the last one is the terminator
        self.preds: list[Block] = []
        self.succs: list[Block] = []
        # Set by `ir.graph.analyse`.
        self.index = -1
        self.dominator: Block | None = None
        self.enter = 0
        self.leave = 0
        self.loop: Loop | None = None
        self.place = 0  # set by `normalise`: among the preds of its successor, if that has several

    def append(self, value: Value) -> Value:
        value.block = self
        (self.phis if value.op == ops.PHI else self.values).append(value)
        return value

    def dominates(self, other: Block) -> bool:
        return self.enter <= other.enter < self.leave

    def __repr__(self) -> str:
        return f"<block {self.name or self.index}>"


@final
class Loop:
    """A natural loop. Its blocks are `function.blocks[header.index : end]`."""

    def __init__(self, header: Block) -> None:
        self.header = header
        self.end = 0
        self.parent: Loop | None = None
        self.depth = 1
        self.divergent = False  # lanes may leave it at different times

    def contains(self, block: Block) -> bool:
        return self.header.index <= block.index < self.end


def constant(type: Type, bits: int) -> Value:
    value = Value(ops.CONST, type, NO_ARGS, bits & type.mask)
    value.ones = value.imm
    value.zeros = value.imm ^ type.mask
    return value


def undef(type: Type) -> Value:
    return Value(ops.UNDEF, type, NO_ARGS)


def intrinsic_call(name: str, type: Type, args: list[Value], flags: int, position: int) -> Value:
    """`name` has no `llvm.` and no type suffixes."""
    value = Value(ops.INTRINSIC, type, args, 0, flags, position)
    value.text, value.site = name, CallSite("ccc", Attributes({}), Attributes({}), [Attributes({}) for _ in args])
    return value
