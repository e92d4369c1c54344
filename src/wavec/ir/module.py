"""Functions, global variables and the module that holds them."""

from wavec.ir.types import Type
from wavec.ir.values import NO_ARGS, Attributes, Block, Loop, Value
from wavec.native import Final, final

KERNEL_CONVENTIONS: Final = ("amdgpu_kernel", "spir_kernel")


@final
class Function:
    """A definition, or a declaration if it has no blocks."""

    def __init__(self, name: str, result: Type, position: int) -> None:
        self.name = name
        self.result = result
        self.position = position
        self.convention = "ccc"
        self.linkage = "external"
        self.visibility = "default"
        self.arguments: list[Value] = []
        self.params: list[Attributes] = []
        self.attributes = Attributes({})
        self.result_attributes = Attributes({})
        self.metadata: dict[str, list[str]] = {}  # such as reqd_work_group_size: each item as text
        self.blocks: list[Block] = []
        self.loops: list[Loop] = []  # set by `ir.graph.analyse`, outer ones first

    @property
    def is_kernel(self) -> bool:
        return self.convention in KERNEL_CONVENTIONS

    def apply_forwards(self) -> None:
        """Use each forwarded value's replacement in its place, and drop it from its block."""
        for block in self.blocks:
            if block.phis and _resolve_args(block.phis):
                block.phis = [phi for phi in block.phis if phi.forward is None]
            if _resolve_args(block.values):
                block.values = [value for value in block.values if value.forward is None]

    def discard_body(self) -> None:
        """Breaks the cycles, so that memory is freed at once. The garbage collector takes several times as long."""
        for block in reversed(self.blocks):  # users go before what they use
            for phi in block.phis:
                phi.args = NO_ARGS
            block.values.clear()
            block.phis.clear()
            block.preds.clear()
            block.succs.clear()
            block.dominator = block.loop = None


def _resolve_args(values: list[Value]) -> bool:
    """Says whether any of the values is itself forwarded."""
    any_forwarded = False
    for value in values:
        if value.forward is not None:
            any_forwarded = True
            continue
        args = value.args
        for index in range(len(args)):
            if args[index].forward is not None:
                args[index] = args[index].resolved()
    return any_forwarded


@final
class Variable:
    """A global variable; without an initialiser it is defined elsewhere."""

    def __init__(self, name: str, type: Type, space: int, position: int) -> None:
        self.name = name
        self.type = type
        self.space = space
        self.position = position
        self.linkage = "external"
        self.visibility = "default"
        self.constant = False
        self.align = type.align
        self.section = ""
        self.initialiser: Value | None = None


@final
class Alias:
    """A second name that other code objects can see. Within the module, `target` stands in its place."""

    def __init__(self, name: str, target: Value, linkage: str, visibility: str, position: int) -> None:
        self.name = name
        self.target = target
        self.linkage = linkage
        self.visibility = visibility
        self.position = position


@final
class Module:
    def __init__(self) -> None:
        self.triple = ""
        self.functions: dict[str, Function] = {}  # without intrinsics
        self.variables: dict[str, Variable] = {}
        self.aliases: list[Alias] = []
        self.retained: list[Value] = []  # the addresses that llvm.used and llvm.compiler.used list
        self.printf_formats: list[str] = []
        self.flags: dict[str, str] = {}  # llvm.module.flags, and opencl.ocl.version as "major,minor"

    def constants_outside_code(self) -> list[Value]:
        """Through these a function may be reached that no code names."""
        initialisers = [each.initialiser for each in self.variables.values() if each.initialiser is not None]
        return initialisers + [alias.target for alias in self.aliases] + self.retained

    def linkage_of(self, name: str) -> tuple[str, str]:
        """The linkage and the visibility of a variable or function."""
        if name in self.variables:
            return self.variables[name].linkage, self.variables[name].visibility
        return self.functions[name].linkage, self.functions[name].visibility
