"""Checks waits and hazards on every path of a function, whether or not any input takes it."""

from collections.abc import Iterator

from wavec.emit import elf
from wavec.emit.elf import ElfFile, Symbol
from wavec.emit.elf_reader import damaged, read_elf
from wavec.isa.chips import Chip, chip_for_elf_flags
from wavec.isa.decoder import decode
from wavec.isa.instruction import Instruction
from wavec.isa.monitor import Monitor, Objection
from wavec.isa.opcode import ENDS_FLOW
from wavec.isa.operands import CONSTANT
from wavec.isa.queries import is_call, is_return
from wavec.mir import pseudo
from wavec.mir.flow import Flow
from wavec.mir.function import CALLABLE, KERNEL, SHADER, MachineBlock, MachineFunction
from wavec.mir.interface import Interface

_RETURN_ADDRESS = 30  # a jump through other SGPRs is a tail call, and the callee waits
_PROPERTIES_OFFSET = 56  # in a kernel descriptor
_WAVE32_PROPERTY = 1 << 10
_LONGEST_JUMP_SEQUENCE = 8  # s_getpc to s_setpc, with hazard fixes in between


def check_code(code_object: bytes, chip: Chip | None = None) -> list[Objection]:
    """The objections to all functions of an ELF file. Without `chip`, it is the one that the file names."""
    return [objection for function in decode_functions(code_object, chip) for objection in check_function(function)]


def check_symbol(file: ElfFile, name: str, wave_size: int) -> list[Objection]:
    """The objections to one function, if the file defines it."""
    chip = chip_for_elf_flags(file.flags, wave_size)
    symbols = [symbol for symbol in file.symbols if symbol.name == name]
    return [objection for function in _decode_symbols(symbols, chip) for objection in check_function(function)]


def check_function(function: MachineFunction) -> list[Objection]:
    """The objections to a function whose registers are allocated, at most one for each instruction."""
    return list({id(objection.consumer): objection for objection in objections(function)}.values())


def objections(function: MachineFunction) -> Iterator[Objection]:
    """As they are found; an instruction in a loop may come more than once."""
    start = Monitor(function.chip)
    if function.kind == CALLABLE:
        start.enter_function(Instruction(pseudo.ENTRY, [], [], function.position))
    flow = Flow(function.blocks, start)
    while flow.advance():
        monitor = flow.state_at_start()
        for instruction in function.blocks[flow.index].instructions:
            objection = monitor.step(instruction)
            if instruction.target >= 0 and not is_call(instruction):
                flow.branch(instruction, monitor)
            elif is_call(instruction):
                monitor.return_from_call(instruction)
            elif is_return(instruction) and instruction.srcs[0].register == _RETURN_ADDRESS:
                objection = objection or monitor.leave_function(instruction)
            if objection is not None:
                yield objection
        if function.kind == SHADER and flow.runs_off_the_end():
            objection = monitor.leave_function(Instruction(function.chip.opcode("s_endpgm"), [], [], function.position))
            if objection is not None:
                yield objection
        flow.finish(monitor)


def decode_functions(code_object: bytes, chip: Chip | None = None) -> list[MachineFunction]:
    """The functions of an ELF file as blocks, each labelled with its address. One that never returns is a kernel."""
    file = read_elf(code_object)
    return _decode_symbols(file.symbols, chip or chip_for_elf_flags(file.flags, _wave_size(file)))


def _decode_symbols(symbols: list[Symbol], chip: Chip) -> list[MachineFunction]:
    functions = []
    for symbol in symbols:
        if symbol.type == elf.STT_FUNC and symbol.size and symbol.section is not None:
            code = _decode(symbol.section.content, symbol.offset, symbol.offset + symbol.size, chip)
            functions.append(_function_of(symbol, code, chip))
    return functions


def _wave_size(file: ElfFile) -> int:
    """That of the file's first kernel, or 0 if it has none."""
    for symbol in file.symbols:
        if symbol.name.endswith(".kd") and symbol.section is not None:
            at = symbol.offset + _PROPERTIES_OFFSET
            return 32 if int.from_bytes(symbol.section.content[at : at + 2], "little") & _WAVE32_PROPERTY else 64
    return 0


def _decode(section: bytes, address: int, end: int, chip: Chip) -> list[Instruction]:
    code = []
    while address < end:
        instruction, size = decode(section, address, chip)
        code.append(instruction)
        address += size
    return code


def _function_of(symbol: Symbol, code: list[Instruction], chip: Chip) -> MachineFunction:
    addresses = {instruction.position for instruction in code}
    for index, instruction in enumerate(code):
        if is_return(instruction):
            target = _long_branch_target(code[max(0, index - _LONGEST_JUMP_SEQUENCE) : index + 1])
            instruction.target = target if target in addresses and target != symbol.offset else -1
    targets = {instruction.target for instruction in code if instruction.target >= 0 and not is_call(instruction)}
    if not targets <= addresses | {symbol.offset + symbol.size}:
        raise damaged(f"a branch of {symbol.name} goes to no instruction of it")
    returns = any(is_return(instruction) and instruction.target < 0 for instruction in code)
    function = MachineFunction(symbol.name, CALLABLE if returns else KERNEL, chip, Interface())
    function.position = symbol.offset
    ended = True
    for instruction in code:
        if ended or instruction.position in targets:
            function.blocks.append(MachineBlock(instruction.position))
        function.blocks[-1].instructions.append(instruction)
        ended = instruction.opcode.flags & ENDS_FLOW != 0
    function.blocks.append(MachineBlock(symbol.offset + symbol.size))  # where a shader runs off its end
    return function


def _long_branch_target(sequence: list[Instruction]) -> int:
    """Where s_getpc, the addition of a constant and s_setpc go, or -1. A relocation leaves the constant 0."""
    register, pc, target = sequence[-1].srcs[0].register, -1, -1
    for instruction in sequence:
        if instruction.defs and instruction.defs[0].register == register:
            name, target = instruction.opcode.name, -1
            if name == "s_add_u32" and pc >= 0 and instruction.srcs[1].bank == CONSTANT and instruction.srcs[1].value:
                target = pc + instruction.srcs[1].value & 0xFFFFFFFF
            pc = instruction.position + 4 if name == "s_getpc_b64" else -1
    return target
