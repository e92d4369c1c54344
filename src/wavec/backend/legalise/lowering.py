"""The state of legalising one function, and the ways to make values that are already legal."""

from wavec.backend.abi.linkage import Linkage
from wavec.errors import CompileError
from wavec.ir import ops
from wavec.ir.module import Function, Module
from wavec.ir.types import F16, I32, POINTER, VOID, Type, integer
from wavec.ir.values import DIVERGENT, SCALAR, UNIFORM_VECTOR, Value, undef
from wavec.isa.instruction import Instruction
from wavec.isa.opcode import Opcode
from wavec.isa.operands import FIRST_VGPR, SGPR
from wavec.mir.function import MachineFunction
from wavec.native import Callable, Final, NoReturn
from wavec.optimise.builder import Builder
from wavec.rules.language import WORDS
from wavec.target import Target

NO_OPERAND: Final = undef(VOID)  # becomes `off`


def legal_type(type: Type) -> Type:
    return integer(type.bits) if type.kind == POINTER else type


class Lowering(Builder):
    """`make` takes any type, and splits it. `settle` and the methods here take only legal values."""

    def __init__(
        self, module: Module, function: Function, output: MachineFunction, target: Target, linkage: Linkage
    ) -> None:
        super().__init__(target, WORDS, function.blocks[0])
        self.module = module
        self.function = function
        self.output = output
        self.interface = output.interface
        self.linkage = linkage
        self.system = output.interface.system
        self.is_hsa = self.system == "amdhsa"
        self.addresses: dict[str, Value] = {}  # of symbols
        self.result_address: Value | None = None  # of a result that is too large for registers
        self.inputs: dict[tuple[str, int], Value] = {}
        self.forced_inputs: list[str] = []  # to enable though no INPUT names them
        self.roots: dict[Value, Value] = {}  # the SQRT that each expanded square root stands for
        self.uses_hidden_arguments = False
        self.reads_images = False

    def legal(self, value: Value) -> Value:
        """What stands for a value of the original function."""
        raise NotImplementedError

    def refuse(self, what: str) -> NoReturn:
        raise CompileError(f"{what} is not supported on {self.chip.name}", self.position)

    def has(self, opcode: str) -> bool:
        return self.chip.find_opcode(opcode) is not None

    def computes_in(self, type: Type) -> bool:
        """Whether the chip has arithmetic on this float type."""
        return type.bits > 16 or (type is F16 and self.chip.has_16bit_insts)

    def opcode(self, name: str) -> Opcode:
        found = self.chip.find_opcode(name)
        if found is None:
            self.refuse(name)
        return found

    def input(self, name: str, index: int = 0, level: int = SCALAR, zeros: int = 0) -> Value:
        """A word that the function starts with: one of `mir.interface`'s inputs, or register `index` if unnamed."""
        found = self.inputs.get((name, index))
        if found is None:
            found = self.inputs[name, index] = Value(ops.INPUT, I32, [], index, 0, self.function.position)
            found.text, found.level, found.zeros = name, level, zeros
            found.id, found.block = self.count, self.function.blocks[0]
            self.count += 1
        return found

    def register_input(self, register: int, zeros: int = 0) -> Value:
        return self.input("", register, SCALAR if register < FIRST_VGPR else DIVERGENT, zeros)

    def issue(self, template: Instruction, type: Type, args: list[Value], flags: int = 0) -> Value:
        """A machine instruction with these sources, which stays where it is. It is divergent if any source is."""
        value = Value(ops.INTRINSIC, type, args, 0, flags, self.position)
        value.text, value.instruction = template.opcode.name, template
        defs = template.opcode.defs
        if defs and not defs[0].banks & SGPR:
            value.level = DIVERGENT if any(arg.level == DIVERGENT for arg in args) else UNIFORM_VECTOR
        return self.append(value)

    def instruction(self, name: str) -> Instruction:
        """A template for `issue`."""
        return Instruction(self.opcode(name), [], [])

    def effect(self, name: str, args: list[Value]) -> Value:
        return self.issue(self.instruction(name), VOID, args, ops.WRITES)


Handler = Callable[[Lowering, Value, list[Value]], Value]  # of an intrinsic: takes the call and its legalised arguments
