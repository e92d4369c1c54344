"""Machine IR to text that `mir.parser` reads back. Whatever has its default value is left out."""

from wavec.isa.instruction import Instruction
from wavec.isa.operands import ABSENT, CONSTANT, SYMBOL, UNDEFINED, Operand
from wavec.mir import pseudo, slots
from wavec.mir.function import Datum, MachineBlock, MachineFunction, MachineModule
from wavec.mir.interface import FloatMode, Interface, KernelArgument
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
from wavec.native import Final
from wavec.options import HSA_TRIPLE
from wavec.quoting import is_plain_name, to_bytes

_REGISTER_NAMES: Final = {place: name for name, place in NAMED_REGISTERS.items()}
_PLAIN_INSTRUCTION: Final = Instruction(pseudo.COPY, [], [])
_INSTRUCTION_PROPERTIES: Final = property_names(_PLAIN_INSTRUCTION)


def print_machine_module(module: MachineModule) -> str:
    head = ["chip", module.chip.name]
    if module.chip.switches:
        features = [("+" if enabled else "-") + name for name, enabled in module.chip.switches.items()]
        head.append(f"features={_value(','.join(features))}")
    if module.triple != HSA_TRIPLE:
        head.append(f"triple={_value(module.triple)}")
    head += _properties(module, MachineModule(module.chip, ""))
    parts = [" ".join(head) + "\n"]
    parts += [_datum(datum) for datum in module.data]
    parts += [print_machine_function(function) for function in module.functions]
    return "\n".join(parts)


def print_machine_function(function: MachineFunction) -> str:
    interface = function.interface
    plain = MachineFunction("", function.kind, function.chip, Interface())
    plain.interface.convention = CONVENTIONS[function.kind]
    plain.allocated = not function.allocated  # always written, so that the parser does not guess
    head = [KINDS[function.kind], "@" + _value(function.name), *_properties(function, plain)]
    head += _properties(interface, plain.interface) + _properties(interface.mode, FloatMode())
    lines = [" ".join(head)] + [_argument(argument) for argument in interface.arguments]
    lines += [f"  detail {key}={_value(value)}" for key, value in interface.details.items()]
    defaults = {which: default_edges(function, which) for which in EDGE_LISTS}
    for index, block in enumerate(function.blocks):
        head = [f"bb{block.label}:", *_properties(block, MachineBlock(0))]
        for which in EDGE_LISTS:
            edges: list[MachineBlock] = getattr(block, which)
            if edges != defaults[which][index]:
                head.append(f"{which}={_value([f'bb{other.label}' for other in edges])}")
        lines.append(" ".join(head))
        lines += ["  " + print_instruction(instruction) for instruction in block.phis + block.instructions]
    return "\n".join(lines) + "\n"


def print_instruction(instruction: Instruction) -> str:
    parts: list[str] = []
    if instruction.defs:
        parts += [", ".join([print_operand(operand) for operand in instruction.defs]), "="]
    parts.append(instruction.opcode.name)
    sources = [print_operand(operand) for operand in instruction.srcs]
    if instruction.target >= 0:
        sources.append(f"bb{instruction.target}")
    if sources:
        parts.append(", ".join(sources))
    parts += _changed(instruction, _PLAIN_INSTRUCTION, _INSTRUCTION_PROPERTIES)
    if instruction.fields:
        parts += [f".{name}={value}" for name, value in instruction.fields.items()]
    if instruction.dual is not None:
        parts += ["::", print_instruction(instruction.dual)]
    return " ".join(parts)


def print_operand(operand: Operand) -> str:
    if operand.words:
        words = "{" + " ".join([print_operand(word) for word in operand.words]) + "}"
        return words if operand.register < 0 else f"{words}@{_register(operand.register, 1)}"
    if operand.bank == CONSTANT:
        return _value(operand.value) + ("" if operand.size == 1 else f":{operand.size}")
    if operand.bank == SYMBOL:
        return f'@{_value(operand.symbol)}("{operand.relocation}" {operand.value})'
    if operand.bank == ABSENT:
        return "off"
    if operand.bank == UNDEFINED:
        return "undef"
    if operand.id >= 0:
        return f"%{BANK_LETTERS[operand.bank]}{operand.id}"
    for name, bank in SLOT_FILES.items():
        if operand.bank == bank:
            return f"{name}[{operand.register - slots.first_register(bank)}]"
    return _register(operand.register, operand.size)


def _register(register: int, size: int) -> str:
    for letter, (first, count) in REGISTER_FILES.items():
        if first <= register < first + count:
            number = register - first
            numbered = f"{letter}{number}" if size == 1 else f"{letter}[{number}:{number + size - 1}]"
            return _REGISTER_NAMES.get((register, size), numbered)
    return f"r{register}"


def _argument(argument: KernelArgument) -> str:
    parts = ["  argument", _value(argument.name), str(argument.offset), str(argument.size), _value(argument.kind)]
    return " ".join(parts + [f"{key}={_value(value)}" for key, value in argument.details.items()])


def _datum(datum: Datum) -> str:
    lines = [" ".join(["data", "@" + _value(datum.name), *_properties(datum, Datum("", 0, 1))])]
    lines += [f"  pointer {offset} @{_value(name)} {addend}" for offset, name, addend in datum.pointers]
    return "\n".join(lines) + "\n"


def _properties(holder: object, plain: object) -> list[str]:
    return _changed(holder, plain, property_names(plain))


def _changed(holder: object, plain: object, names: list[str]) -> list[str]:
    return [
        f"{name}={_value(getattr(holder, name))}" for name in names if getattr(holder, name) != getattr(plain, name)
    ]


def _value(value: object) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int):
        return str(value) if value <= 4096 else hex(value)
    if isinstance(value, list):
        return "(" + " ".join([_value(item) for item in value]) + ")"
    if isinstance(value, str):
        return value if is_plain_name(value) and value not in ("true", "false") else _value(to_bytes(value))
    assert isinstance(value, bytes)
    return '"' + "".join([chr(b) if 32 <= b < 127 and b not in b'"\\' else f"\\{b:02X}" for b in value]) + '"'
