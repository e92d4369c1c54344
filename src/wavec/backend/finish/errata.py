"""Errata that are avoided by rewriting an instruction, not by waiting in front of it."""

from wavec.isa import opcode as op
from wavec.isa.chips import Chip
from wavec.isa.hazard_rules.marks import VM_VSRC
from wavec.isa.instruction import Instruction
from wavec.isa.operands import FIRST_VGPR, VGPR, Operand, immediate, physical
from wavec.isa.queries import is_parameter_load
from wavec.isa.wait_rules import counters
from wavec.isa.wait_rules.counters import control
from wavec.mir.function import KERNEL, SHADER, MachineFunction
from wavec.native import Final

_WIDE_SHIFTS: Final = ("v_lshlrev_b64", "v_lshrrev_b64", "v_ashrrev_i64")
_NORMAL_PRIORITY: Final = 2


def avoid_errata(function: MachineFunction) -> None:
    if function.chip.level == 910 and function.vgprs % 8 == 0:
        _move_shift_amounts(function)
    if function.chip.generation == 11 and function.kind != KERNEL:
        _guard_parameter_loads(function)
    if function.chip.runs_on_gfx1150 and function.kind != KERNEL:
        _yield_after_exports(function)
    if function.chip.generation >= 12:
        _guard_wave_controls(function)


def _move_shift_amounts(function: MachineFunction) -> None:
    """On gfx90a a 64-bit shift also reads the VGPR after its amount, and goes wrong if the wave does not own it."""
    last = FIRST_VGPR + function.vgprs - 1
    for block in function.blocks:
        out: list[Instruction] = []
        for instruction in block.instructions:
            if instruction.srcs and instruction.srcs[0].register == last and instruction.opcode.name in _WIDE_SHIFTS:
                out += _shift_with_low_amount(instruction, function.chip)
            else:
                out.append(instruction)
        block.instructions = out


def _shift_with_low_amount(shift: Instruction, chip: Chip) -> list[Instruction]:
    """Swaps the last pair of VGPRs with one that the shift does not use, and back."""
    high, low = shift.srcs[0].register - 1, FIRST_VGPR
    while low in (shift.defs[0].register, shift.srcs[1].register):
        low += 2

    def renamed(operand: Operand) -> Operand:
        if operand.bank != VGPR or operand.register < high:
            return operand
        return physical(operand.register - high + low, operand.size)

    swaps: list[Instruction] = []
    for half in (0, 1, 0, 1):
        one, other = physical(low + half), physical(high + half)
        swaps.append(Instruction(chip.opcode("v_swap_b32"), [one, other], [other, one], shift.position))
    moved = Instruction(shift.opcode, [renamed(shift.defs[0])], [renamed(each) for each in shift.srcs], shift.position)
    drain = counters.wait_instructions(counters.everything_but_stores(chip), chip, shift.position)
    return [*drain, *swaps[:2], moved, *swaps[2:]]


def _guard_parameter_loads(function: MachineFunction) -> None:
    """On gfx11 they can overwrite a VGPR that a memory instruction has yet to read, unless the VALU ran since."""
    for block in function.blocks:
        out: list[Instruction] = []
        unread = block is not function.blocks[0] or function.kind != SHADER
        for instruction in block.instructions:
            unit = instruction.opcode.unit
            if is_parameter_load(instruction):
                if unread:
                    out.append(control(function.chip, "s_waitcnt_depctr", 0xFFFF & ~VM_VSRC, instruction.position))
                unread = False
            elif unit == op.VALU or unit >= op.LDS:
                unread = unit != op.VALU and unit != op.EXPORT
            out.append(instruction)
        block.instructions = out


def _guard_wave_controls(function: MachineFunction) -> None:
    """On gfx12, s_getreg misses a change of state just before it, and a lone wave skips its barrier's signal."""
    chip = function.chip
    for block in function.blocks:
        code = block.instructions
        for index in range(len(code) - 1, -1, -1):
            if code[index].opcode.unit != op.CONTROL:
                continue
            name, position = code[index].opcode.name, code[index].position
            if name == "s_barrier_signal_isfirst":  # a wave that skips it is the first
                code.insert(index, Instruction(chip.opcode("s_cmp_eq_u32"), [], [immediate(0)] * 2, position))
            elif name == "s_setprio" or name == "s_sethalt":
                if index + 1 == len(code) or code[index + 1].opcode.name == "s_getreg_b32":
                    code.insert(index + 1, control(chip, "s_nop", 0, position))


def _yield_after_exports(function: MachineFunction) -> None:
    """gfx11.5 can hang unless a shader runs at a raised priority and lowers it while its exports go out."""
    chip, exports = function.chip, False
    for block in function.blocks:
        out: list[Instruction] = []
        for index, instruction in enumerate(block.instructions):
            out.append(instruction)
            after = block.instructions[index + 1].opcode if index + 1 < len(block.instructions) else None
            if instruction.opcode.unit == op.EXPORT and (after is None or after.unit != op.EXPORT):
                out += _pause(chip, after is not None and after.name == "s_endpgm", instruction.position)
                exports = True
        block.instructions = out
    if function.kind == SHADER and (exports or function.callees):
        function.blocks[0].instructions.insert(0, control(chip, "s_setprio", _NORMAL_PRIORITY, function.position))


def _pause(chip: Chip, at_end: bool, position: int) -> list[Instruction]:
    pause = [control(chip, "s_setprio", 0, position)]
    if not at_end:
        pause += counters.wait_instructions(counters.at_most(counters.EXP, 0), chip, position)
    pause += [control(chip, "s_nop", 0, position), control(chip, "s_nop", 0, position)]
    return pause if at_end else [*pause, control(chip, "s_setprio", _NORMAL_PRIORITY, position)]
