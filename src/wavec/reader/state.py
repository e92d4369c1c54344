"""What the parts of the reader share: the scanner, and the names that are in scope."""

from wavec.errors import CompileError
from wavec.ir.module import Function, Module
from wavec.ir.types import VOID, Type
from wavec.ir.values import Attributes, Block, Value
from wavec.native import Final, final
from wavec.reader import limits
from wavec.reader.scanner import Scanner

NO_ATTRIBUTES: Final = Attributes({})  # shared, so never changed


@final
class NodeUse:
    """A use of a metadata node, which is mostly defined later: by `name`, or else written out at `position`."""

    def __init__(self, kind: str, name: str, position: int) -> None:
        self.kind = kind
        self.name = name
        self.position = position


@final
class Body:
    """The names inside one function."""

    def __init__(self, function: Function) -> None:
        self.function = function
        self.block = Block("")
        self.values: dict[str, Value] = {}
        self.awaited_values: dict[str, Value] = {}  # stand-ins for values that are used before their definition
        self.has_stand_ins = False
        self.symbols: dict[str, Value] = {}
        self.blocks: dict[str, Block] = {}
        self.awaited_blocks: dict[str, int] = {}  # the position of each one's first use
        self.phis: list[Value] = []
        self.phi_sources: list[list[Block]] = []
        self.list_parameter: Value | None = None  # points to the variable arguments
        self.last_number = "-1"  # the latest name that is a number


@final
class State:
    def __init__(self, source: bytes) -> None:
        self.scanner = Scanner(source)
        self.module = Module()
        self.body = Body(Function("", VOID, 0))
        self.depth = 0
        self.fixed_parameters = -1  # if the type just read was that of a function with `...`: how many precede it
        self.types: dict[str, Type] = {}
        self.type_depths: dict[Type, int] = {}
        self.type_positions: dict[str, int] | None = None
        self.aliases: dict[str, Value] = {}
        self.groups: dict[str, Attributes] = {}
        self.nodes: dict[str, int] = {}  # the position of each metadata node
        self.named_nodes: dict[str, list[NodeUse]] = {}
        # Uses that can be settled only at the end of the file.
        self.symbols: list[Value] = []
        self.calls: list[Value] = []
        self.group_uses: list[tuple[Attributes, Attributes]] = []
        self.value_nodes: list[tuple[Value, NodeUse]] = []
        self.function_nodes: list[tuple[Function, NodeUse]] = []

    def descend(self) -> None:
        self.depth += 1
        if self.depth > limits.NESTING:
            raise CompileError(f"types and constants may nest at most {limits.NESTING} deep", self.scanner.start)

    def ascend(self) -> None:
        self.depth -= 1
