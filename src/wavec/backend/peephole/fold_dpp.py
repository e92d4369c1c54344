"""Moves a DPP permutation into the one instruction that uses it. Runs on SSA form."""

from wavec.isa import opcode
from wavec.isa.chips import Chip
from wavec.isa.forms import exchange_low_bits
from wavec.isa.instruction import Instruction
from wavec.isa.legality import operands_are_legal
from wavec.isa.opcode import Opcode
from wavec.isa.operands import CONSTANT, VGPR
from wavec.mir.function import MachineBlock, MachineFunction
from wavec.mir.queries import count_uses
from wavec.native import Final

# The first source with which each opcode gives its second.
_IDENTITIES: Final = {
    "v_add_nc_u32": 0, "v_subrev_nc_u32": 0, "v_or_b32": 0, "v_xor_b32": 0, "v_max_u32": 0,
    "v_and_b32": 0xFFFFFFFF, "v_min_u32": 0xFFFFFFFF, "v_min_i32": 0x7FFFFFFF, "v_max_i32": 0x80000000,
}  # fmt: skip
_UNSUITED: Final = opcode.COMPARE | opcode.CROSS_LANE | opcode.PACKED | opcode.TRANSCENDENTAL


def fold_dpp(function: MachineFunction) -> None:
    blocks = [block for block in function.blocks if _has_permutation(block)]
    if blocks:
        uses = count_uses(function)
        for block in blocks:
            _fold_block(block, uses, function.chip)


def _has_permutation(block: MachineBlock) -> bool:
    for instruction in block.instructions:
        if instruction.fields is not None and ("dpp_ctrl" in instruction.fields or "dpp8" in instruction.fields):
            return True
    return False


def _fold_block(block: MachineBlock, uses: list[int], chip: Chip) -> None:
    moves: dict[int, Instruction] = {}  # by result, since exec last changed
    removed: set[Instruction] = set()
    for user in block.instructions:
        if user.opcode.flags & (opcode.WRITES_EXEC | opcode.SIDE_EFFECT):
            moves.clear()
        elif user.opcode.base == "v_mov_b32":
            moves[user.defs[0].id] = user
        elif _could_permute(user):
            for place in range(2 if user.opcode.swapped else 1):
                move = moves.get(user.srcs[place].id)
                if move is not None and move.fields is not None and uses[move.defs[0].id] == 1:
                    old = moves.get(move.srcs[-1].id) if move.opcode.tied >= 0 else None
                    if _fold(user, place, move, old, chip):
                        removed.add(move)
                        if old is not None:
                            uses[old.defs[0].id] -= 1
                            removed.update([] if uses[old.defs[0].id] else [old])
                        break
    block.instructions = [instruction for instruction in block.instructions if instruction not in removed]


def _could_permute(user: Instruction) -> bool:
    chosen = user.opcode
    if chosen.flags & (opcode.HAS_DPP | _UNSUITED) != opcode.HAS_DPP or user.fields is not None or user.op_sel:
        return False
    return not chosen.has_halves and all(slot.size == 1 for slot in chosen.defs + chosen.srcs)


def _writes_every_lane(move: Instruction) -> bool:
    is_masked = move.field("row_mask", 15) & move.field("bank_mask", 15) != 15
    return not is_masked and move.field("bound_ctrl", 1) != 0


def _skipping_form(chosen: Opcode, move: Instruction, old: Instruction | None, chip: Chip) -> Opcode | None:
    """Lanes that the move skips can be skipped by its user too, if the old value would leave the other source."""
    if chosen.name not in _IDENTITIES:
        return None
    if move.opcode.tied >= 0:
        if old is None or old.fields is not None or old.srcs[0].bank != CONSTANT:
            return None
        if old.srcs[0].value != _IDENTITIES[chosen.name]:
            return None
    return chip.opcode(chosen.name + "_tied")


def _fold(user: Instruction, place: int, move: Instruction, old: Instruction | None, chip: Chip) -> bool:
    chosen = chip.find_opcode(user.opcode.swapped) if place else user.opcode
    sources = user.srcs.copy()
    sources[place] = sources[0]
    sources[0] = move.srcs[0]
    if chosen is not None and not _writes_every_lane(move):
        chosen = _skipping_form(chosen, move, old, chip) if sources[-1].bank == VGPR else None
        sources.append(sources[-1])
    if chosen is None:
        return False
    folded = Instruction(chosen, user.defs, sources)
    folded.fields, folded.clamp, folded.omod = move.fields, user.clamp, user.omod
    folded.neg = exchange_low_bits(user.neg) if place else user.neg
    folded.abs = exchange_low_bits(user.abs) if place else user.abs
    if not operands_are_legal(folded, chip):
        return False
    user.opcode, user.srcs, user.fields, user.neg, user.abs = chosen, sources, folded.fields, folded.neg, folded.abs
    return True
