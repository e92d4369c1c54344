"""Turns the comparisons that only narrow exec at the end of a block into v_cmpx."""

from wavec.backend.tidying.dead_scalars import EXEC_BITS, SCC_BIT, register_bits, scalar_reads, scalar_writes
from wavec.isa.chips import Chip
from wavec.isa.instruction import Instruction
from wavec.isa.legality import operands_are_legal
from wavec.isa.opcode import COMPARE
from wavec.isa.operands import EXEC, SGPR, Operand
from wavec.isa.queries import overlap
from wavec.mir.function import MachineBlock
from wavec.mir.queries import first_branch
from wavec.native import Final

_REACH: Final = 24  # how far back a mask's definition is looked for


def compare_into_exec(chip: Chip, block: MachineBlock, live_out: int) -> None:
    code, end = block.instructions, first_branch(block) - 1
    if end < 1 or chip.has_cmpx_errata or not _is_and(code[end], chip) or live_out & SCC_BIT:
        return
    update = code[end]
    if update.defs[0].register != EXEC or update.srcs[0].register != EXEC:
        return
    comparisons: list[int] = []
    replaced: list[int] = []
    work = [(end, update.srcs[1])]
    while work:
        user, mask = work.pop()
        index = _definition(code, user, end, mask, live_out, chip)
        if index >= 0 and _is_and(code[index], chip) and not any(_reads_scc(each) for each in code[index + 1 : end]):
            work += [(index, source) for source in code[index].srcs]
        elif index >= 0 and _has_cmpx(code[index], chip):
            comparisons.append(index)
        else:
            return
        if index in replaced:
            return
        replaced.append(index)
    if not all(_keeps_its_sources(code, index, end, replaced) for index in comparisons):
        return
    is_saved = any(each.srcs and each.srcs[0].register == EXEC for each in code[max(0, end - _REACH) : end])
    # One alone is no shorter than a saveexec, and before gfx10 a load after it has to wait.
    if len(comparisons) == 1 and (is_saved or chip.cmpx_writes_sgpr):
        return
    narrowing = [_as_cmpx(code[index], chip) for index in sorted(comparisons)]
    if chip.cmpx_writes_sgpr:
        for each in narrowing:
            each.defs = [update.srcs[1]]
        if any(overlap([update.srcs[1]], each.srcs) for each in narrowing[1:]):
            return
    if not all(operands_are_legal(each, chip) for each in narrowing):
        return
    block.instructions = [code[index] for index in range(end) if index not in replaced] + narrowing + code[end + 1 :]


def _is_and(instruction: Instruction, chip: Chip) -> bool:
    return instruction.opcode.name == ("s_and_b32" if chip.mask_words == 1 else "s_and_b64")


def _reads_scc(instruction: Instruction) -> bool:
    return scalar_reads(instruction, 0) & SCC_BIT != 0


def _definition(code: list[Instruction], user: int, end: int, mask: Operand, live_out: int, chip: Chip) -> int:
    """The index of what makes `mask` for `user` alone, under the same exec; or -1."""
    if mask.bank != SGPR or mask.register >= EXEC:
        return -1
    lanes = (1 << chip.mask_words) - 1
    bits = unwritten = register_bits(mask.register, lanes)
    for index in range(user, end + 1):
        if index > user and scalar_reads(code[index], lanes) & unwritten:
            return -1
        unwritten &= ~scalar_writes(code[index])
    if live_out & unwritten:
        return -1
    for index in range(user - 1, max(-1, end - _REACH), -1):
        writes = scalar_writes(code[index])
        if writes & bits:
            return index if writes & ~SCC_BIT == bits else -1
        if writes & EXEC_BITS or scalar_reads(code[index], lanes) & bits:
            break
    return -1


def _cmpx_name(comparison: Instruction) -> str:
    return "v_cmpx" + comparison.opcode.name.removeprefix("v_cmp")


def _has_cmpx(comparison: Instruction, chip: Chip) -> bool:
    is_plain = comparison.opcode.flags & COMPARE != 0 and not comparison.fields
    return is_plain and chip.find_opcode(_cmpx_name(comparison)) is not None


def _keeps_its_sources(code: list[Instruction], index: int, end: int, replaced: list[int]) -> bool:
    return not any(overlap(code[each].defs, code[index].srcs) for each in range(index + 1, end) if each not in replaced)


def _as_cmpx(comparison: Instruction, chip: Chip) -> Instruction:
    narrowing = Instruction(chip.opcode(_cmpx_name(comparison)), [], comparison.srcs, comparison.position)
    narrowing.neg, narrowing.abs, narrowing.op_sel = comparison.neg, comparison.abs, comparison.op_sel
    return narrowing
