"""Replaces copies, calls, returns and frame symbols with real instructions, and adds the prologue and epilogue."""

from wavec.backend.abi import frame
from wavec.backend.abi.convention import RETURN_ADDRESS, calls_graphics, is_preserved
from wavec.backend.pseudos import prologue
from wavec.backend.pseudos.lowering import Lowering, is_frame_symbol
from wavec.backend.pseudos.parallel_copy import lower_copy
from wavec.backend.registers.liveness import scc_liveness
from wavec.backend.registers.register_limits import follows_convention
from wavec.backend.registers.spare import SpareRegisters
from wavec.errors import CompileError
from wavec.isa.instruction import Instruction
from wavec.isa.opcode import LOADS, PSEUDO, STORES
from wavec.isa.operands import Operand, physical, symbol
from wavec.mir import pseudo
from wavec.mir.function import CALLABLE, MachineBlock, MachineFunction
from wavec.mir.slots import FIRST_LANE_SLOT


def lower_pseudos(function: MachineFunction) -> None:
    """Leaves only p_wait, which is for the pass that inserts waits."""
    used: set[int] = set()
    overwritten: set[int] = set()
    if follows_convention(function):
        _find_registers(function, used, overwritten)
    lowering = Lowering(function, SpareRegisters(function, used))
    entry = function.blocks[0]
    start = _lower_entry(lowering, entry)
    for block in function.blocks:
        _lower_block(lowering, block)
    lowering.code, lowering.position = start, function.position
    if function.kind == CALLABLE:
        _add_saves(lowering, overwritten)
    elif frame.has_stack_pointer(function):
        prologue.set_up_stack_pointer(lowering)
    entry.instructions = start + entry.instructions
    _check_frame_size(function)


def _find_registers(function: MachineFunction, used: set[int], overwritten: set[int]) -> None:
    results: set[int] = set()
    for block in function.blocks:
        for instruction in block.instructions:
            _add_registers(instruction.srcs + instruction.defs, used)
            if instruction.opcode is pseudo.RETURN:
                _add_registers(instruction.srcs, results)
            elif instruction.opcode is pseudo.COPY:
                moves = zip(instruction.defs, instruction.srcs)
                _add_registers([target for target, source in moves if target is not source], overwritten)
            elif instruction.opcode is not pseudo.ENTRY:
                _add_registers(instruction.defs, overwritten)
            if instruction.opcode is pseudo.CALL:
                chip, graphics = function.chip, calls_graphics(instruction)
                overwritten.update([r for r in range(4, chip.max_sgprs) if not is_preserved(r, chip, graphics)])
    overwritten.difference_update(results, frame.reserved_sgprs(function))


def _add_registers(operands: list[Operand], registers: set[int]) -> None:
    for operand in operands:
        if 0 <= operand.register < FIRST_LANE_SLOT:
            registers.update(range(operand.register, operand.register + operand.size))


def _lower_entry(lowering: Lowering, block: MachineBlock) -> list[Instruction]:
    """Takes p_entry out of the block, and returns the code that makes scratch usable."""
    function = lowering.function
    block.instructions.pop(0)
    prologue.set_up_lanes(lowering)
    if function.kind != CALLABLE and frame.uses_scratch_resource(function):
        prologue.set_up_scratch(lowering, block.instructions)
    return lowering.code


def _lower_block(lowering: Lowering, block: MachineBlock) -> None:
    has_frame = frame.uses_scratch(lowering.function)
    scc_is_live = scc_liveness(block.instructions) if has_frame else []
    lowering.code = code = []
    for index, instruction in enumerate(block.instructions):
        if instruction.opcode.unit == PSEUDO or (has_frame and _names_frame(instruction)):
            lowering.position = instruction.position
            lowering.scc_is_live = has_frame and scc_is_live[index]
            _lower(lowering, instruction)
        else:
            code.append(instruction)
    block.instructions = code


def _names_frame(instruction: Instruction) -> bool:
    for source in instruction.srcs:
        if is_frame_symbol(source):
            return True
    return False


def _lower(lowering: Lowering, instruction: Instruction) -> None:
    opcode, function = instruction.opcode, lowering.function
    if opcode is pseudo.COPY:
        lower_copy(lowering, instruction)
    elif opcode is pseudo.ADDRESS:
        _lower_address(lowering, instruction.defs[0].register, instruction.srcs[0])
    elif opcode is pseudo.CALL:
        lowering.emit("s_swappc_b64", [physical(RETURN_ADDRESS, 2)], instruction.srcs[:1])
        function.sgprs = max(function.sgprs, RETURN_ADDRESS + 2)
    elif opcode in pseudo.ASSEMBLIES:
        from wavec.backend.pseudos.lower_assembly import lower_assembly  # the parser takes long to import

        lower_assembly(lowering, instruction)
    elif opcode is pseudo.WAIT or opcode is pseudo.RETURN:
        lowering.code.append(instruction)
    elif opcode.flags & (LOADS | STORES):
        lowering.resolve_access(instruction)
    elif opcode.unit != PSEUDO:
        lowering.move(instruction.defs[0], instruction.srcs[0])


def _lower_address(lowering: Lowering, register: int, target: Operand) -> None:
    """A relocation counts from its own literal, and s_getpc gives the address of the instruction after it."""
    low, high = physical(register), physical(register + 1)
    if target.relocation == "abs32":
        lowering.move(low, symbol(target.symbol, "abs32@lo", target.value))
        lowering.move(high, symbol(target.symbol, "abs32@hi", target.value))
        return
    addend = target.value + 4
    lowering.emit("s_getpc_b64", [physical(register, 2)], [])
    if lowering.chip.generation >= 12:  # its s_getpc does not extend the sign of the 48-bit address
        lowering.emit("s_sext_i32_i16", [high], [high])
        addend += 4
    lowering.emit("s_add_u32", [low], [low, symbol(target.symbol, target.relocation + "@lo", addend)])
    lowering.emit("s_addc_u32", [high], [high, symbol(target.symbol, target.relocation + "@hi", addend + 8)])


def _add_saves(lowering: Lowering, overwritten: set[int]) -> None:
    function = lowering.function
    callee_frame = prologue.CalleeFrame(lowering, overwritten)
    callee_frame.enter()
    for block in function.blocks:
        if block.instructions[-1].opcode is pseudo.RETURN:
            last = block.instructions.pop()
            lowering.code, lowering.position = block.instructions, last.position
            callee_frame.leave()
            lowering.emit("s_setpc_b64", [], [physical(last.field("tail_call", RETURN_ADDRESS), 2)])


def _check_frame_size(function: MachineFunction) -> None:
    chip = function.chip
    per_wave = 0x3FFFF * 256 if chip.generation >= 12 else 0x7FFF * 256 if chip.generation == 11 else 0x1FFF * 1024
    limit = per_wave // chip.wave_size
    if function.frame_size > limit:
        message = f"'{function.name}' needs {function.frame_size} bytes of stack, and the limit is {limit}"
        raise CompileError(message, function.position)
