"""Fuses a copy of exec with the update of exec that follows it."""

from wavec.backend.tidying.dead_scalars import EXEC_BITS, scalar_reads, scalar_writes
from wavec.isa.chips import Chip
from wavec.isa.instruction import Instruction
from wavec.isa.opcode import SALU
from wavec.isa.operands import EXEC, SGPR, VCC
from wavec.mir.function import MachineBlock
from wavec.native import Final

# For each operation, the saving form when exec is its first source, and when exec is its second.
_SAVING: Final = {
    "s_and": ("s_and", "s_and"),
    "s_or": ("s_or", "s_or"),
    "s_xor": ("s_xor", "s_xor"),
    "s_and_not1": ("s_and_not0", "s_and_not1"),
}
_REACH: Final = 8  # how far back the copy is looked for


def fuse_exec_updates(chip: Chip, block: MachineBlock) -> None:
    fused: list[Instruction] = []
    for instruction in block.instructions:
        if instruction.opcode.unit == SALU and len(instruction.srcs) == 2 and _writes_exec(instruction, chip):
            if fused and _read_in_place_of_exec(instruction, fused[-1], chip):
                fused.pop()
            index = _find_copy_of_exec(fused, chip)
            if index >= 0 and _save_in(instruction, fused[index], chip):
                del fused[index]
        fused.append(instruction)
    block.instructions = fused


def _writes_exec(instruction: Instruction, chip: Chip) -> bool:
    defs = instruction.defs
    return len(defs) == 1 and defs[0].register == EXEC and defs[0].size == chip.mask_words


def _read_in_place_of_exec(update: Instruction, before: Instruction, chip: Chip) -> bool:
    """If `before` only restores exec for the update's sake, let that read the saved mask instead."""
    if before.opcode.name != f"s_mov_b{chip.wave_size}" or not _writes_exec(before, chip):
        return False
    saved = before.srcs[0]
    if update.opcode.name[:-4] not in _SAVING or saved.bank != SGPR:
        return False
    update.srcs = [saved if source.register == EXEC else source for source in update.srcs]
    return True


def _find_copy_of_exec(code: list[Instruction], chip: Chip) -> int:
    """The index of a recent copy of exec that could as well come at the end of `code`, or -1."""
    name, lanes = f"s_mov_b{chip.wave_size}", (1 << chip.mask_words) - 1
    touched = 0
    for index in range(len(code) - 1, max(-1, len(code) - 1 - _REACH), -1):
        instruction = code[index]
        writes = scalar_writes(instruction)
        if writes & EXEC_BITS:
            break
        copies_exec = instruction.opcode.name == name and instruction.srcs[0].register == EXEC
        if copies_exec and instruction.defs[0].register <= VCC and not writes & touched:
            return index
        touched |= writes | scalar_reads(instruction, lanes)
    return -1


def _save_in(update: Instruction, copy: Instruction, chip: Chip) -> bool:
    forms = _SAVING.get(update.opcode.name[:-4])
    saved = copy.defs[0]
    is_exec = [source.register == EXEC or source.register == saved.register for source in update.srcs]
    if forms is None or is_exec[0] == is_exec[1]:
        return False
    opcode = chip.find_opcode(f"{forms[0] if is_exec[0] else forms[1]}_saveexec_b{chip.wave_size}")
    if opcode is None:
        return False
    update.opcode, update.defs, update.srcs = opcode, [saved], [update.srcs[1 if is_exec[0] else 0]]
    return True
