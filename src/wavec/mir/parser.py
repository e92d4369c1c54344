"""Machine IR from text. docs/machine-ir.md describes the text and its defaults."""

import struct

from wavec.errors import CompileError, UsageError
from wavec.isa import operands
from wavec.isa.chips import Chip, find_chip
from wavec.isa.instruction import Instruction
from wavec.isa.opcode import BRANCH, PSEUDO
from wavec.isa.operands import Operand
from wavec.mir import pseudo, slots
from wavec.mir.function import Datum, MachineBlock, MachineFunction, MachineModule
from wavec.mir.interface import Interface, KernelArgument
from wavec.mir.syntax import (
    BANK_LETTERS,
    CONVENTIONS,
    EDGE_LISTS,
    KINDS,
    NAMED_REGISTERS,
    REGISTER_FILES,
    SLOT_FILES,
    default_edges,
    property_names,
)
from wavec.mir.tokens import Line
from wavec.native import Final, final
from wavec.options import HSA_TRIPLE
from wavec.quoting import to_bytes

_PSEUDOS: Final = {opcode.name: opcode for opcode in pseudo.ALL}
_BANKS: Final = {letter: bank for bank, letter in BANK_LETTERS.items()}
_MAX_OPERAND_WORDS: Final = 32
_MAX_NUMBER_DIGITS: Final = 7  # of a word or a block; passes keep tables that these numbers index


def parse_machine_module(text: str | bytes, chip: Chip | None = None) -> MachineModule:
    """`chip` is for a text that has no `chip` line."""
    raw = to_bytes(text) if isinstance(text, str) else text
    try:
        return _module(_lines(raw), chip)
    except CompileError as error:
        raise error.locate("<input>", raw) from None


def parse_machine_function(text: str | bytes, chip: Chip | None = None) -> MachineFunction:
    """The last function of a text."""
    functions = parse_machine_module(text, chip).functions
    if not functions:
        raise CompileError("there is no function")
    return functions[-1]


def _lines(text: bytes) -> list[Line]:
    lines: list[Line] = []
    body = text.removeprefix(b"\xef\xbb\xbf")
    position = len(text) - len(body)
    for raw in body.split(b"\n"):
        lines.append(Line(raw, position))
        position += len(raw) + 1
    return [line for line in lines if line.tokens]


def _module(lines: list[Line], chip: Chip | None) -> MachineModule:
    if lines and lines[0].accept("chip"):
        module = _module_head(lines.pop(0))
    elif chip is not None:
        module = MachineModule(chip, HSA_TRIPLE)
    else:
        raise CompileError("machine IR starts with a line such as 'chip gfx1100'")
    starts = [n for n, line in enumerate(lines) if n == 0 or line.peek() in KINDS or line.peek() == "data"]
    for start, end in zip(starts, starts[1:] + [len(lines)]):
        if lines[start].accept("data"):
            module.data.append(_datum(lines[start], lines[start + 1 : end]))
        else:
            module.functions.append(_FunctionParser(module.chip).parse(lines[start:end]))
    return module


def _module_head(line: Line) -> MachineModule:
    name = line.take_string()
    try:
        chip = find_chip(name, _optional_string(line, "features", ""))
    except UsageError as error:
        raise line.error(str(error)) from None
    module = MachineModule(chip, _optional_string(line, "triple", HSA_TRIPLE))
    while line.peek():
        _property(line, [module])
    return module


def _optional_string(line: Line, name: str, default: str) -> str:
    if not line.accept(name):
        return default
    line.expect("=")
    return line.take_string()


def _datum(head: Line, pointers: list[Line]) -> Datum:
    datum = Datum(head.take_symbol(), 0, 1)
    while head.peek():
        _property(head, [datum])
    datum.size = max(datum.size, len(datum.content))
    for line in pointers:
        line.expect("pointer")
        datum.pointers.append((line.take_number(), line.take_symbol(), line.take_number()))
    return datum


def _property(line: Line, holders: list[object]) -> None:
    """Read `name=value`, or a flag's bare name, into the first holder that has it."""
    name = line.take("a property")
    for holder in holders:
        if name in property_names(holder):
            setattr(holder, name, _property_value(line, name, getattr(holder, name)))
            return
    raise line.error(f"unknown property '{name}'")


def _property_value(line: Line, name: str, default: object) -> object:
    if isinstance(default, bool) and line.peek() != "=":
        return True
    line.expect("=")
    if isinstance(default, list):
        items = line.take_list()
        return [line.number(item) for item in items] if name == "required_workgroup_size" else items
    if isinstance(default, bytes):
        return line.take_bytes()
    value = line.take_scalar()
    if type(value) is not type(default):
        raise line.error(f"'{name}' takes a value of type {type(default).__name__}")
    return value


def _is_small_number(text: str) -> bool:
    return text.isascii() and text.isdigit() and len(text) <= _MAX_NUMBER_DIGITS


def _label(line: Line, token: str) -> int:
    if not (token.startswith("bb") and _is_small_number(token[2:])):
        raise line.error(f"expected a block such as bb1, not '{token}'")
    return int(token[2:])


def _register(line: Line, token: str) -> Operand:
    if token in NAMED_REGISTERS:
        register, size = NAMED_REGISTERS[token]
        return operands.physical(register, size)
    file, _, index = token.removesuffix("]").partition("[")
    if file in SLOT_FILES and _is_small_number(index):
        return slots.location(slots.first_register(SLOT_FILES[file]) + int(index))
    bounds = token[1:].removeprefix("[").removesuffix("]").split(":")
    if token[0] in REGISTER_FILES and _is_small_number(bounds[0]) and _is_small_number(bounds[-1]):
        first, count = REGISTER_FILES[token[0]]
        low, high = int(bounds[0]), int(bounds[-1])
        if low <= high < min(count, low + _MAX_OPERAND_WORDS):
            return operands.physical(first + low, high - low + 1)
    raise line.error(f"'{token}' is not an operand")


def _constant(line: Line, token: str) -> Operand:
    digits, _, width = token.partition(":")
    size = line.number(width) if width else 1
    if not 1 <= size <= _MAX_OPERAND_WORDS:
        raise line.error(f"a constant has 1 to {_MAX_OPERAND_WORDS} words")
    if "." not in digits:
        value = line.number(digits)
        return operands.immediate(value % (1 << 32 * min(size, 2)) if value < 0 else value, size)
    try:
        bits = struct.pack("<f" if size == 1 else "<d", float(digits))
    except ValueError, OverflowError:
        raise line.error(f"'{digits}' is not a float of this size") from None
    return operands.immediate(int.from_bytes(bits, "little"), size)


def _count_registers(function: MachineFunction, operand: Operand) -> None:
    end = operand.register + operand.size
    if operand.bank == operands.VGPR:
        function.vgprs = max(function.vgprs, end - operands.FIRST_VGPR)
    elif operand.bank == operands.AGPR:
        function.agprs = max(function.agprs, end - operands.FIRST_AGPR)
    elif operand.bank == operands.SGPR and end <= operands.VCC:
        function.sgprs = max(function.sgprs, end)
    elif operand.register in (operands.VCC, operands.VCC + 1):
        function.uses_vcc = True


@final
class _FunctionParser:
    def __init__(self, chip: Chip) -> None:
        self.function = MachineFunction("main", 0, chip, Interface())
        self.words: dict[str, Operand] = {}
        self.blocks: dict[int, MachineBlock] = {}
        self.edges: dict[tuple[int, str], list[int]] = {}  # those that the text gives, by label and list
        self.named_labels: list[tuple[int, Line]] = []
        self.physical_operands: list[Operand] = []

    def parse(self, lines: list[Line]) -> MachineFunction:
        function = self.function
        function.position = lines[0].positions[0]
        says_if_allocated = "allocated" in lines[0].tokens
        if lines[0].peek() in KINDS:
            self.head(lines.pop(0))
        for line in lines:
            if line.accept("argument"):
                self.argument(line)
            elif line.accept("detail"):
                self.detail(line)
            elif line.peek().endswith(":"):
                self.block_head(line)
            else:
                self.add_instruction(line)
        self.number_words()
        self.connect_blocks()
        if not says_if_allocated and not self.words:
            function.allocated = True
            for operand in self.physical_operands:
                _count_registers(function, operand)
        return function

    def head(self, line: Line) -> None:
        function = self.function
        function.kind = KINDS.index(line.take(""))
        function.name = line.take_symbol()
        function.interface.convention = CONVENTIONS[function.kind]
        while line.peek():
            _property(line, [function, function.interface, function.interface.mode])

    def argument(self, line: Line) -> None:
        argument = KernelArgument(line.take_string(), line.take_number(), line.take_number(), line.take_string())
        while line.peek():
            key = line.take_string()
            line.expect("=")
            argument.details[key] = line.take_scalar()
        self.function.interface.arguments.append(argument)

    def detail(self, line: Line) -> None:
        key = line.take_string()
        line.expect("=")
        details = self.function.interface.details
        details[key] = [line.number(item) for item in line.take_list()] if line.peek() == "(" else line.take_string()

    def add_block(self, label: int) -> MachineBlock:
        block = self.blocks[label] = MachineBlock(label)
        self.function.blocks.append(block)
        self.function.label_count = max(self.function.label_count, label + 1)
        return block

    def block_head(self, line: Line) -> None:
        label = _label(line, line.take("")[:-1])
        if label in self.blocks:
            raise line.error(f"bb{label} is defined twice")
        block = self.add_block(label)
        while line.peek():
            if line.peek() in EDGE_LISTS:
                which = line.take("")
                line.expect("=")
                self.edges[label, which] = [self.named_label(line, item) for item in line.take_list()]
            else:
                _property(line, [block])

    def named_label(self, line: Line, token: str) -> int:
        label = _label(line, token)
        self.named_labels.append((label, line))
        return label

    def add_instruction(self, line: Line) -> None:
        block = self.function.blocks[-1] if self.blocks else self.add_block(0)
        instruction = self.instruction(line)
        if line.accept("::"):
            instruction.dual = self.instruction(line)
        if line.accept("::"):
            raise line.error("only two instructions can be paired")
        is_phi = instruction.opcode is pseudo.PHI or instruction.opcode is pseudo.LANE_PHI
        if is_phi:
            block.add_phi(instruction)
        else:
            block.instructions.append(instruction)

    def instruction(self, line: Line) -> Instruction:
        position = line.positions[line.next]
        defs: list[Operand] = []
        if line.peek() == "{" or line.peek(1) in (",", "="):
            defs.append(self.operand(line))
            while line.accept(","):
                defs.append(self.operand(line))
            line.expect("=")
        name = line.take("an opcode")
        opcode = _PSEUDOS.get(name) or self.function.chip.find_opcode(name)
        if opcode is None:
            raise line.error(f"{self.function.chip.name} has no opcode '{name}'")
        instruction = Instruction(opcode, defs, [], position)
        self.sources(line, instruction)
        if opcode.unit != PSEUDO and (len(defs) != len(opcode.defs) or len(instruction.srcs) != len(opcode.srcs)):
            raise CompileError(f"{name} has {len(opcode.defs)} results and {len(opcode.srcs)} sources", position)
        if (instruction.target >= 0) != bool(opcode.flags & BRANCH):
            raise CompileError("a branch names a block, and nothing else does", position)
        self.modifiers(line, instruction)
        return instruction

    def sources(self, line: Line, instruction: Instruction) -> None:
        more = line.peek() not in ("", "::") and line.peek(1) != "="
        while more:
            if line.peek().startswith("bb"):
                instruction.target = self.named_label(line, line.take(""))
            else:
                instruction.srcs.append(self.operand(line))
            more = line.accept(",")

    def modifiers(self, line: Line, instruction: Instruction) -> None:
        fields: dict[str, int] = {}
        while line.peek() not in ("", "::"):
            if line.peek().startswith("."):
                name = line.take("")[1:]
                fields[name] = line.take_number() if line.accept("=") else 1
            else:
                _property(line, [instruction])
        instruction.fields = fields or None

    def operand(self, line: Line) -> Operand:
        token = line.take("an operand")
        if token == "{":
            return self.group(line)
        if token == "@":
            name = line.take_string()
            line.expect("(")
            symbol = operands.symbol(name, line.take_string(), 0 if line.peek() == ")" else line.take_number())
            line.expect(")")
            return symbol
        if token[0] == "%":
            return self.word(line, token)
        if token in ("off", "undef"):
            return operands.OFF if token == "off" else operands.ANY_VALUE
        if token[0] in "-0123456789":
            return _constant(line, token)
        self.physical_operands.append(_register(line, token))
        return self.physical_operands[-1]

    def group(self, line: Line) -> Operand:
        words = [self.word(line, line.take("a word"))]
        while not line.accept("}"):
            line.accept(",")
            words.append(self.word(line, line.take("'}'")))
        pin = _register(line, line.take("a register")).register if line.accept("@") else -1
        return operands.group(words, pin)

    def word(self, line: Line, token: str) -> Operand:
        if token not in self.words:
            if token[0] != "%" or token[1:2] not in _BANKS:
                raise line.error(f"expected a word such as %s0, %v1 or %a2, not '{token}'")
            self.words[token] = Operand(_BANKS[token[1]], 1)
        return self.words[token]

    def number_words(self) -> None:
        """A word keeps the number in its name, unless another bank's word has taken it."""
        taken: set[int] = set()
        for token, word in self.words.items():
            if _is_small_number(token[2:]) and int(token[2:]) not in taken:
                word.id = int(token[2:])
                taken.add(word.id)
        self.function.word_count = max(taken, default=-1) + 1
        for word in self.words.values():
            if word.id < 0:
                word.id = self.function.new_word(word.bank).id

    def connect_blocks(self) -> None:
        for label, line in self.named_labels:
            if label not in self.blocks:
                raise line.error(f"there is no block bb{label}")
        self.function.renumber()
        for which in EDGE_LISTS:
            for block, default in zip(self.function.blocks, default_edges(self.function, which)):
                given = self.edges.get((block.label, which))
                setattr(block, which, default if given is None else [self.blocks[label] for label in given])
